"""Lets IDEs, type checkers and `help` see the settings that a function takes, without declaring them again."""

import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from clustertrader.market import Market
from clustertrader.runners.settings import Settings
from clustertrader.signals import Signal

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned", covariant=True)
Function = TypeVar("Function", bound=Callable[..., Any])


class Runner(Protocol[Keywords, Returned]):
    def __call__(
        self, strategy: str | Signal, market: Market, *args: Keywords.args, **settings: Keywords.kwargs
    ) -> Returned: ...


def shows_settings(function: Function) -> Function:
    """Put the settings in place of ``**settings`` in the signature that `help` and notebooks read."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    shown = signature.replace(parameters=[*own, *inspect.signature(Settings).parameters.values()])
    function.__signature__ = shown  # type: ignore[attr-defined]
    return function


def _taking(source: Callable[Keywords, Any]) -> Callable[[Callable[..., Returned]], Runner[Keywords, Returned]]:
    return cast(Any, shows_settings)


takes_settings = _taking(Settings)
"""`shows_settings` for a function of a strategy and a market, which type checkers then check too."""
