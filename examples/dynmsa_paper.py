"""The DynMSA paper's tables on your data: python dynmsa_paper.py PRICES SECTORS [START] [MONTHS ...]

As in the paper, only stocks with every close are used, fills are same-close and there are no costs.
That flatters every figure; `clustertrader compare` with --membership does not.
"""

import sys

import pandas as pd

import clustertrader as ct


def table_8(daily: pd.Series, benchmark: pd.Series) -> dict[str, float]:
    """On monthly returns. The paper's Sharpe ratio is annual return over volatility."""
    returns, market = ((1 + series).resample("ME").prod() - 1 for series in (daily, benchmark))
    annual, market_annual = ((1 + series).prod() ** (12 / len(series)) - 1 for series in (returns, market))
    volatility, wealth = returns.std() * 12**0.5, (1 + returns).cumprod()
    downside, beta = returns[returns < 0].std() * 12**0.5, returns.cov(market) / market.var()
    return {
        "annual return": annual,
        "volatility": volatility,
        "Sharpe": annual / volatility,
        "Sortino": annual / downside,
        "drawdown": (wealth / wealth.cummax().clip(lower=1) - 1).min(),
        "downside": downside,
        "beta": beta,
        "R squared": returns.corr(market) ** 2,
        "alpha": annual - beta * market_annual,
    }


def main(prices: str, sectors: str, start: str = "1900-01-01", *months: str) -> None:
    lookbacks = [int(number) for number in months] or [3, 6, 12, 24]
    close = ct.load_market(prices).close[start:].dropna(axis=1)
    close = close.loc[:, (close.diff() == 0).mean() < 0.1]  # stale prices would pass for diversifiers
    market = ct.Market(close, sectors=sectors)

    study = ct.clusters("dynmsa", market, lookback_months=sorted(lookbacks, key=lambda number: number != 12))
    means = study.history.groupby("lookback")[
        ["clusters", "intra", "inter", "sector_intra", "sector_inter", "ari"]
    ].mean()
    print(f"{len(market.tickers)} stocks\n\nFigures 1 to 3, as means\n{means.round(3).to_string()}")
    print(f"\nTables 2 to 4: the spectral step\n{study.spectral_step.round(4).to_string(index=False)}")
    cross_sector = study.cross_sector.drop(columns="name")[:20]
    print(f"\nTable 6: cross-sector stocks\n{cross_sector.round(2).to_string(index=False)}")

    specs = [f"dynmsa-{side}:lookback_months={number}" for side in ("bottom", "top") for number in lookbacks]
    size = min(75, len(market.tickers) // 2)
    specs = [spec if size == 75 else f"{spec},size={size}" for spec in specs]
    returns = ct.compare(specs, market, controls=False, seeds=1, fill="same-close", cost_bps=0).returns
    table = pd.DataFrame({name: table_8(series, returns["benchmark"]) for name, series in returns.items()}).T
    print(f"\nTable 8, from {returns.index[0]:%Y-%m-%d}\n{table.round(4).to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
