"""Small things that backtrader knows but does not publish."""

from typing import Any

import backtrader as bt


def preloads(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dopreload)


def optimises(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dooptimize)


def timer_owners(cerebro: bt.Cerebro) -> list[Any]:
    """Cerebro keeps timers from one run to the next."""
    return [timer.p.owner for timer in cerebro._pretimers]


def remove_timer(cerebro: bt.Cerebro, timer: Any) -> None:
    cerebro._pretimers.remove(timer)


def parameter_names(owner: Any) -> list[str]:
    return list(owner.p._getkeys())


def name_of(feed: bt.AbstractDataBase) -> str:
    return str(feed._name)
