"""Backtesting one strategy, and asking it for today's weights."""

from typing import Any

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.parallel import Workers
from clustertrader.reports.result import Result
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.run import Run
from clustertrader.signals import Signal


def backtest(strategy: str | Signal, market: Market, **settings: Any) -> Result:
    """Run a SPEC or a signal beside the equal-weight benchmark. The keywords are those of `Settings`."""
    run = Run.of(strategy, settings)
    experiment = Experiment(market, [run])
    # A signal with its own sense of when to decide uses few of the dates, and clusters those as it goes.
    if run.signal.keeps_to_schedule:
        experiment.cluster([run], Workers(run.settings.jobs))
    return experiment.result(run)


def weights(strategy: str | Signal, market: Market, **settings: Any) -> pd.Series:
    """The non-zero target weights of an account that enters at the last close, or at `end`.

    The series is named after that date.
    """
    run = Run.of(strategy, settings)
    if run.settings.end is not None:
        market = market.until(run.settings.end)
    day = int(market.days[-1])
    if market.thin[-1]:
        raise InputError(
            f"Most stocks have no price on {to_text(day)}, so it makes no decision. Set an earlier `end=`."
        )
    decider = run.settings.decider(run.signal, start=day)
    targets = decider.decide(market, decider.first_row(market, exactly=True))
    series = pd.Series(targets, market.tickers.rename("ticker"), name=market.dates[-1])
    return series[series != 0]
