"""Writes reference.md from the docstrings of the public API. Run `make reference` after changing one."""

import inspect
import re
from functools import cached_property
from pathlib import Path
from types import ModuleType

import clustertrader as ct

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Python reference

Written by `make reference` from the docstrings. `help(NAME)` has each in full, with its parameters and an example.
In the examples, `market` is any market and `returns` a DataFrame of days by stocks.
`**settings` are those of [`Settings`](backtesting.md#settings).
"""


def public_names():
    """By namespace, each public class and function."""
    modules = {f"ct.{name}": getattr(ct, name) for name in ct.__all__ if isinstance(getattr(ct, name), ModuleType)}
    return {
        prefix: {name: getattr(module, name) for name in module.__all__ if _is_ours(getattr(module, name))}
        for prefix, module in ({"ct": ct} | modules).items()
    }


def _is_ours(thing):
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__.startswith("clustertrader")


def _summary(thing):
    return re.sub(r"\s+", " ", (inspect.getdoc(thing) or "").split("\n\n")[0]).replace("|", "\\|")


def _parameters(thing):
    if hasattr(thing, "params") or issubclass(thing if inspect.isclass(thing) else object, Exception):
        return ""  # backtrader's classes take theirs through a metaclass
    settings = inspect.signature(ct.Settings).parameters
    names = [name for name in inspect.signature(thing).parameters if name != "self"]
    if thing is not ct.Settings and settings.keys() <= set(names):
        names = [*(name for name in names if name not in settings), "**settings"]
    return f"({', '.join(names)})"


def _members(kind):
    """Those that our own classes define and document."""
    found = {}
    for owner in reversed([base for base in kind.__mro__ if _is_ours(base)]):
        for name, member in vars(owner).items():
            is_value = isinstance(member, property | cached_property)
            if not name.startswith("_") and (is_value or inspect.isfunction(member)) and member.__doc__:
                found[name] = (name if is_value else name + _parameters(member)), _summary(member)
    return [found[name] for name in sorted(found)]


def _table(rows):
    return "\n".join(["| Name | |", "|---|---|", *(f"| `{name}` | {summary} |" for name, summary in rows)])


def reference():
    parts = [INTRODUCTION]
    for prefix, names in public_names().items():
        rows = [(name + _parameters(thing), _summary(thing)) for name, thing in names.items()]
        parts.append(f"## {prefix}\n\n{_table(rows)}\n")
    for kind in (ct.Market, ct.Window, ct.Result, ct.PaperAccount, ct.signals.Signal):
        parts.append(f"## {kind.__name__}\n\n{_table(_members(kind))}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
