"""A user's own parts. released/tuple.sql names `Picks` by this module."""

from dataclasses import dataclass

import numpy as np

import clustertrader as ct


class Picks(ct.signals.Signal):
    schedule = "daily"

    def __init__(self, names=("S000", "S001"), size=0.4):
        self.names, self.size = names, size

    def weights(self, window):
        return [self.size * (ticker in self.names) for ticker in window.tickers]


class Scored(ct.signals.Signal):
    schedule = "daily"

    def __init__(self, score):
        self.score = score

    def weights(self, window):
        return [self.score(ticker) for ticker in window.tickers]


class ByField(ct.signals.Signal):
    lookback = ct.Lookback(days=3)

    def weights(self, window):
        taste = window.field("taste").iloc[-1].fillna(0)
        return 1.2 * (taste - 0.3) / np.abs(taste - 0.3).sum()


@dataclass
class HalfWay:
    """A step that sees the holdings."""

    share: float = 0.5

    def apply(self, targets, window, holdings):
        return holdings.weights + self.share * (targets - holdings.weights)


class Broken(ct.signals.Signal):
    schedule = "daily"

    def weights(self, window):
        if window.date.day == 2:
            raise KeyError("no such\nthing")
        return [0.01] * len(window.tickers)
