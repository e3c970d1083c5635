"""Backtesting one strategy, and asking it for today's weights."""

from typing import Any

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.ledger import Ledger
from clustertrader.market import Market
from clustertrader.market.bars import Bar
from clustertrader.market.calendar import to_text
from clustertrader.parallel import Workers, one_thread
from clustertrader.portfolio.decider import Decider
from clustertrader.reports.result import Result
from clustertrader.runners.experiment import Experiment, check_market
from clustertrader.runners.run import Run
from clustertrader.runners.signatures import takes_settings
from clustertrader.signals import Signal


@takes_settings
def backtest(strategy: str | Signal, market: Market, **settings: Any) -> Result:
    """Run a strategy beside the equal-weight benchmark.

    Parameters
    ----------
    strategy
        A SPEC, such as ``"statarb:window=90"``, or a signal.
    market
        From `load_market`, `Market` or `synthetic_market`.
    **settings
        Any of `Settings`: `start`, `end`, `cash`, `cost_bps`, `schedule` and so on.

    Examples
    --------
    >>> import clustertrader as ct
    >>> result = ct.backtest("contrarian", ct.synthetic_market(20, 1), cost_bps=2)
    >>> result.returns.columns.tolist()
    ['net', 'gross', 'benchmark']
    """
    run = Run.of(strategy, settings)
    experiment = Experiment(market, [run])
    # A signal with its own sense of when to decide uses few of the dates, and fits those as it goes.
    if run.decider().schedule is not None:
        experiment.fit_ahead([run], Workers(run.settings.jobs))
    return experiment.result(run)


@takes_settings
def weights(strategy: str | Signal, market: Market, **settings: Any) -> pd.Series:
    """The non-zero target weights of an account that enters at the last close, or at `end`.

    The parameters are those of `backtest`. The series is by ticker, and is named after the date.

    Examples
    --------
    >>> import clustertrader as ct
    >>> round(float(ct.weights("equal-weight", ct.synthetic_market(20, 1)).sum()), 9)
    1.0
    """
    market, decider = enter(Run.of(strategy, settings), market)
    series = pd.Series(decider.log.weights[0], market.tickers.rename("ticker"), name=market.dates[-1])
    return series[series != 0]


def enter(run: Run, market: Market) -> tuple[Market, Decider]:
    """Make a new account's first decision, at the last close. Gives the market up to then, and the decider."""
    check_market(market)
    if run.settings.end is not None:
        market = market.until(run.settings.end)
    day = int(market.days[-1])
    if market.thin[-1]:
        raise InputError(
            f"Most stocks have no price on {to_text(day)}, so it makes no decision. Set an earlier `end=`."
        )
    decider, account = run.decider(start=day), Ledger(market, run.settings)
    row = decider.first_row(market, exactly=True)
    account.begin_session(Bar(market.bars, row))
    with one_thread():
        decider.decide(market, row, account.holdings)
    return market, decider
