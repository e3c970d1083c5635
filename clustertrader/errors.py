"""The error that users can act on, and help in wording it."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad data or settings. The message names the cause; the command line exits with status 2.

    Advice names Python keywords in backticks, as `sectors=` or `date_order="dmy"`. The command line shows options.

    Examples
    --------
    >>> try:
    ...     ct.backtest("statarb", market, cost_bps=-1)
    ... except InputError as error:
    ...     print(error)
    cost_bps=-1 is not allowed: Expected `float` >= 0.0.
    """


def some(names: Sequence[str], most: int = 8) -> str:
    """The first few of a list, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error}). In the clustertrader checkout, run: pip install \".[{extra}]\""
        ) from error
