"""Several strategies as one book."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from clustertrader.errors import InputError
from clustertrader.market import Lookback, Window
from clustertrader.parameters import Positive, checked
from clustertrader.signals.catalog import BUILT_IN, make_signal
from clustertrader.signals.signal import Signal, Weights


@dataclass
class Combine(Signal):
    """Several strategies as one book, in which their trades are netted.

    Each member keeps its own schedule and memory, and holds its shares of stock between its decisions. All of them
    start on the same day, on the stocks that have the longest member's look-back.

    Parameters
    ----------
    members
        Each strategy's share of equity: a mapping from SPECs, or pairs of a SPEC or signal and a share.

    Examples
    --------
    >>> import clustertrader as ct
    >>> both = Combine({"equal-weight": 0.7, "contrarian": 0.3})
    >>> round(float(ct.backtest(both, ct.synthetic_market(20, 0.2)).weights.iloc[0].sum()), 6)
    0.7
    """

    members: Any = (("min-variance", 0.5), ("cluster-neutral", 0.5))

    def __post_init__(self) -> None:
        pairs = list(self.members.items()) if isinstance(self.members, Mapping) else self.members
        if not (isinstance(pairs, Sequence) and pairs and all(_is_pair(pair) for pair in pairs)):
            raise InputError(
                f"`members=` gives each strategy's share, as {{'min-variance': 0.5, 'cluster-neutral': 0.5}}, "
                f"not {self.members!r}."
            )
        self.members = [(make_signal(member), checked("share", share, Positive)) for member, share in pairs]

    def parts(self) -> list[tuple[Signal, float]]:
        return list(self.members)

    def weights(self, window: Window) -> Weights:
        raise InputError("A Combine has no weights for one window alone: run it, or make it a member of another.")

    @property
    def lookback(self) -> Lookback:
        return reduce(or_, (member.lookback for member, _ in self.members))

    @property
    def min_stocks(self) -> int:  # type: ignore[override]
        return max(member.min_stocks for member, _ in self.members)

    def usable_stocks(self, window: Window) -> int:
        return min(member.usable_stocks(window.spanning(member.lookback)) for member, _ in self.members)

    def first_day(self) -> int | None:
        return max((day for member, _ in self.members if (day := member.first_day()) is not None), default=None)


def _is_pair(pair: object) -> bool:
    return isinstance(pair, tuple | list) and len(pair) == 2


BUILT_IN["combine"] = Combine  # here, because it needs the catalog to read its members' SPECs
