"""The results in docs/results.md, at default fills and costs: python strategies.py [statarb] [long] [skfolio]"""

import sys
import warnings
from dataclasses import dataclass

import pandas as pd
from common import DATA, STATARB_FACTORS, real_market, timed

import clustertrader as ct

COLUMNS = ["net_cagr", "net_volatility", "net_sharpe", "gross_sharpe", "turnover_per_day", "breakeven_bps"]


def panels():
    """Defaults were frozen on the first of these, and the others are as they came out."""
    sp500 = real_market("sp500", membership=DATA / "sp500/membership.csv")
    yield "sp500 to 2018", sp500, {"end": "2018-12-31"}
    yield "sp500 from 2019", sp500, {"start": "2019-01-02"}
    yield "statarb", real_market("statarb", factors=STATARB_FACTORS), {"start": "2019-01-02"}
    yield "delisted", real_market("delisted"), {}
    yield "nikkei225", real_market("nikkei225"), {}


def report(specs):
    for name, market, period in panels():
        comparison = ct.compare(specs, market, controls=False, seeds=1, **period)
        table = comparison.summary.set_index("strategy")[COLUMNS]
        table["against_benchmark"] = comparison.intervals.set_index("strategy")["verdict"]
        print(f"\n{name}, from {comparison.returns.index[0]:%Y-%m-%d}\n{table.round(3).to_string()}", flush=True)


@dataclass(kw_only=True)
class Skfolio(ct.signals.Signal):
    """One of skfolio's optimisers, on the same windows as cluster-risk."""

    model: str

    @property
    def lookback(self):
        return ct.Lookback(months=12)

    def weights(self, window):
        import skfolio.optimization

        returns = window.returns.loc[:, ~window.stale]
        return pd.Series(getattr(skfolio.optimization, self.model)().fit(returns).weights_, returns.columns)


def beside_skfolio():
    warnings.filterwarnings("ignore", "The covariance matrix is not positive definite")
    market = real_market("sp500", membership=DATA / "sp500/membership.csv")
    rivals = {name: Skfolio(model=name) for name in ("HierarchicalRiskParity", "InverseVolatility")}
    rows = {}
    for name, signal in (
        {"cluster-risk": "cluster-risk", "with the regime overlay": "cluster-risk:regime=true"} | rivals
    ).items():
        ct.weights(signal, market)  # imports
        seconds, result = timed(lambda signal=signal: ct.backtest(signal, market, start="2007-03-01", jobs=1))
        rows[name] = result.metrics["net"] | {"turnover": result.metrics["turnover_per_day"], "seconds": seconds}
    table = pd.DataFrame(rows | {"equal weight": result.metrics["benchmark"]}).T
    print(table[["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "seconds"]].round(3).to_string())
    whole = ct.backtest("cluster-risk", market).metrics
    print(f"Whole panel: volatility {whole['net']['volatility']:.3f} against {whole['benchmark']['volatility']:.3f}")


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["statarb", "long", "skfolio"]
    if "statarb" in wanted:
        report(
            [
                "statarb",
                "statarb-cartea",
                "statarb-steady",
                *(f"statarb-steady:engine={e}" for e in ("single", "sectors")),
            ]
        )
    if "long" in wanted:
        report(["cluster-risk", "dynmsa-bottom", "dynmsa-top"])
    if "skfolio" in wanted:
        beside_skfolio()
