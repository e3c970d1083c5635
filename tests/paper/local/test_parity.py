"""Paper trading equals the backtest with every cost, field, schedule and step, on dirty prices."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.paper.fixtures import new_york_prices
from tests.paper.own_signals import ByField, HalfWay

pytest_plugins = ["tests.paper.fixtures"]

FIRST, LAST = 70, 106
COSTS = {"cash": 5e6, "fee_per_share": 0.005, "min_fee": 1, "sell_tax_bps": 10, "delisting_return": -0.3}


def dirty_tables():
    close, opens = new_york_prices(14, LAST + 1, seed=3)
    random = np.random.default_rng(3)
    noise = lambda: pd.DataFrame(random.uniform(0.5, 1, close.shape), close.index, close.columns)  # noqa: E731
    value = noise() * np.geomspace(2e6, 2e8, 14)[::-1]
    value.iloc[60:, -1] *= 200  # joins the most traded
    for table in (close, opens):
        table.iloc[75, 0] *= 100
        table.iloc[78:, 1] /= 4  # a split, never adjusted
        table.iloc[80:93, 2] = table.iloc[90:, 3] = table.iloc[85, 4:] = np.nan
    opens.iloc[82, 5] *= 50
    value.iloc[95:97, 6] = 0
    borrow = noise() * 300
    borrow.iloc[:, 7] = np.inf
    fields = {"traded_value": value, "spread_bps": noise() * 10, "borrow_bps": borrow, "taste": noise() - 0.3}
    factors = pd.DataFrame({"Mkt-RF": noise()["S000"] / 50 - 0.015, "RF": noise()["S000"] / 5000})
    return close, opens, fields, factors


@pytest.mark.parametrize(
    ("strategy", "top", "settings"),
    [
        ("contrarian", None, {"lot_size": 100, "band": 0.01, "risk_free": 0.03, "max_participation": 0.02}),
        (ByField(), 10, {"schedule": 4, "steps": [HalfWay(0.7)], "fill": "same-close"}),
        ("equal-weight", 10, {"schedule": "weekly", "fill": "next-close", "max_participation": "none"}),
    ],
)
def test_each_evenings_file_gives_the_backtest(paper_account, strategy, top, settings):
    close, opens, fields, factors = dirty_tables()
    if strategy != "contrarian":  # which reads the factors. For the others, the last RF holds
        factors = factors[:90]

    def market_until(date):
        known = {name: table.loc[:date] for name, table in fields.items()}
        tables = {"factors": factors.loc[:date], "fields": known, "calendar": "XNYS", "top": top}
        return ct.Market(close.loc[:date], opens.loc[:date], **tables)

    dates = close.index[FIRST:]
    result = ct.backtest(strategy, market_until(dates[-1]), start=dates[0], jobs=1, **COSTS, **settings)
    assert {"split", "undone", "stray open"} <= {finding.outcome for finding in result.market.bars.findings}
    for date in dates:
        cycle = paper_account.run(strategy, market_until(date), as_of=date, **COSTS, **settings)
        assert cycle.decided == (date in result.weights.index)
        assert not any("Restated" in note for note in cycle.notes)

    record = paper_account.record()
    np.testing.assert_allclose(record.result.equity, result.equity, rtol=1e-10)
    np.testing.assert_allclose(record.result.returns, result.returns, atol=1e-10)
    assert record.result.figures["net"]["sharpe"] == pytest.approx(result.figures["net"]["sharpe"]) and result.risk_free
    held = result.positions.iloc[-1]
    assert record.status["positions"] == pytest.approx(held[held != 0].to_dict())


@pytest.mark.parametrize("spec", ["cluster-neutral", "min-variance"])
def test_strategies_on_the_risk_model_give_the_backtest(paper_account, spec):
    market = ct.synthetic_market(stocks=30, years=1.4, seed=1)
    dates = market.dates[-24:]
    result = ct.backtest(spec, market, start=dates[0], jobs=1, target_volatility=0.05, schedule=3)
    for date in dates[::3].union(dates[-1:]):
        paper_account.run(spec, market, as_of=date, target_volatility=0.05, schedule=3)
    np.testing.assert_allclose(paper_account.record().result.equity, result.equity, rtol=1e-9)
