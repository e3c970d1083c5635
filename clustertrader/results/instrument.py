"""One instrument, such as SPY, bought and held without costs, to show beside equal weight."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.market.reading import Source, read_index

TAKEN_NAMES = ("date", "net", "gross", "benchmark", "equal weight", "instrument")


class Instrument(NamedTuple):
    prices: pd.Series
    """Adjusted closes, named after the instrument."""
    source: str | None
    """What run.toml can say to find it again: a ticker, or a full path."""

    @classmethod
    def read(cls, source: Source, market: Market) -> Self:
        """`source` is a file, a Series of prices, or one of the market's tickers."""
        if isinstance(source, str) and source == market.index_ticker and market.index is not None:
            return cls(market.index.rename(source), source)
        if isinstance(source, str) and source in market.tickers:
            return cls(market.close[source].dropna(), source)
        path = str(Path(source).expanduser().absolute()) if isinstance(source, str | PathLike) else None
        return cls(read_index(source, market.options, "benchmark").dropna(), path)

    def returns(self, dates: pd.DatetimeIndex) -> pd.Series:
        """From each of `dates` to the next; NaN before its first price and after its last.

        Where it has no price of its own in between, as on another exchange's holiday, its last one stands.
        """
        first, last = self.prices.index[[0, -1]]
        levels = self.prices.reindex(dates, method="ffill").where(dates <= last)
        returns = (levels / levels.shift() - 1)[1:]
        if returns.isna().all():
            raise InputError(
                f"The benchmark's prices, from {first:%Y-%m-%d} to {last:%Y-%m-%d}, miss the run, which is from "
                f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."
            )
        name = str(self.prices.name)
        return returns.rename(f"{name} (held)" if name.casefold() in TAKEN_NAMES else name)


def instrument_label(returns: pd.Series) -> str:
    """Its name, with its dates where it does not cover the whole run."""
    known = returns.dropna().index
    start = f" from {known[0]:%Y-%m-%d}" if known[0] > returns.index[0] else ""
    end = f" to {known[-1]:%Y-%m-%d}" if known[-1] < returns.index[-1] else ""
    return f"{returns.name}{start}{end}"


def instrument_notes(returns: pd.Series | None) -> list[str]:
    if returns is None or not returns.hasnans:
        return []
    return [
        f"{returns.name} has prices for {returns.count():,} of the {len(returns):,} sessions. Its figures cover those."
    ]
