"""Small things that backtrader knows but does not publish."""

from typing import Any

import backtrader as bt


def preloads(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dopreload)


def optimises(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dooptimize)


def remove_cheating_timer(cerebro: bt.Cerebro, timer: Any) -> None:
    cerebro._pretimers.remove(timer)  # Cerebro keeps timers from one run to the next


def parameter_names(owner: Any) -> list[str]:
    return list(owner.p._getkeys())


def name_of(feed: bt.AbstractDataBase) -> str:
    return str(feed._name)
