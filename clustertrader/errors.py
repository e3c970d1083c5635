"""The error that users can act on."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad data or settings. The message names the cause; the command line exits with status 2."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error}). In the clustertrader checkout, run: pip install \".[{extra}]\""
        ) from error
