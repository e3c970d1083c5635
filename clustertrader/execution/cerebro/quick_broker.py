"""What backtrader's broker does for every position and every order, with the same outcome in fewer steps."""

from functools import cache
from typing import TypeVar

import backtrader as bt

Copied = TypeVar("Copied")


def next_bar(broker: bt.brokers.BackBroker) -> None:
    """The broker's `next`. Without orders or charges, two of its three passes only date and mark."""
    has_orders = broker.pending or broker.submitted or broker._toactivate or broker._userhist
    if has_orders or not all(map(_charges_nothing_by_night, broker.comminfo.values())):
        bt.brokers.BackBroker.next(broker)
        return
    to_time, credit = cache(bt.num2date), broker.d_credit
    for feed, position in broker.positions.items():
        if position.size:
            stamps, closes = feed.datetime, feed.close
            position.datetime = to_time(stamps.array[stamps._idx], stamps._tz)
            position.adjbase = closes.array[closes._idx]
            credit[feed] += 0.0
    broker._get_value()


def notify(broker: bt.brokers.BackBroker, order: bt.Order) -> None:
    """The broker's class's own `notify`, which queues a clone of the order."""
    if type(broker).notify is not bt.brokers.BackBroker.notify:
        type(broker).notify(broker, order)
        return
    order.executed.markpending()
    clone = _copy(order)
    clone.executed = _copy(order.executed)
    broker.notifs.append(clone)


def _copy(original: Copied) -> Copied:
    """`copy.copy` takes several times as long, by way of pickling's protocol."""
    twin = object.__new__(type(original))
    twin.__dict__ = original.__dict__.copy()
    return twin


def has_usual_bars(broker: bt.brokers.BackBroker) -> bool:
    """Whether `next_bar` would leave out none of the user's own code."""
    return _inherits(broker, bt.brokers.BackBroker, "next", "getcommissioninfo")


def _charges_nothing_by_night(scheme: bt.CommInfoBase) -> bool:
    nightly = "get_credit_interest", "_get_credit_interest", "cashadjust"
    return scheme.stocklike and not scheme.p.interest and _inherits(scheme, bt.CommInfoBase, *nightly)


def _inherits(instance: object, base: type, *methods: str) -> bool:
    return all(getattr(getattr(instance, name), "__func__", None) is getattr(base, name) for name in methods)
