"""The ``NAME[:key=value,...]`` text that names a strategy, an engine or another part."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from clustertrader.errors import InputError

_WORDS = {"true": True, "false": False, "none": None}
_OPENERS = tuple("([{'\"")
_NOT_LITERAL = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)


def parse_value(text: str) -> Any:
    """A number, true, false, none, or a Python literal in brackets or quotes; anything else stays text."""
    text = text.strip()
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    if text.startswith(_OPENERS):
        with suppress(*_NOT_LITERAL):
            return ast.literal_eval(text)
    return _WORDS.get(text.lower(), text)


def split_items(text: str) -> list[str]:
    """Split at the commas that are outside a literal."""
    pieces, items = text.split(","), []
    while pieces:
        start = 0 if pieces[0].lstrip().startswith(_OPENERS) else pieces[0].find("=") + 1
        ends = range(1, len(pieces) + 1) if pieces[0][start:].lstrip().startswith(_OPENERS) else ()
        values = ((end, ",".join(pieces[:end])[start:].strip()) for end in ends)
        end = next((end for end, value in values if parse_value(value) != value), 1)
        items.append(",".join(pieces[:end]))
        del pieces[:end]
    return [item.strip() for item in items if item.strip()]


def parse_pairs(text: str) -> dict[str, str]:
    """Split ``key=value,key=value``."""
    pairs: dict[str, str] = {}
    for item in split_items(text):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise InputError(f"'{item}' in '{text}' should have the form key=value.")
        if key in pairs:
            raise InputError(f"'{key}' is given twice in '{text}'.")
        pairs[key] = value
    return pairs


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split a SPEC into its name, which may be ``module:Class``, and its parameters."""
    name, pairs = spec, ""
    if "=" in spec:
        name = spec.partition("=")[0].rpartition(":")[0]
        if not name:
            raise InputError(f"'{spec}' should have the form NAME:key=value,key=value.")
        pairs = spec[len(name) + 1 :]
    values = {key.replace("-", "_"): parse_value(value) for key, value in parse_pairs(pairs).items()}
    return name.strip().rstrip(":"), values


def _plain(value: Any) -> Any:
    """With numpy's scalars as Python's, at any depth."""
    if type(value) is dict:
        return {_plain(key): _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_plain, value))
    return value.item() if getattr(value, "shape", None) == () else value


def format_value(value: Any) -> str:
    value = _plain(value)
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value and "," not in value and parse_value(value) == value:
        return value
    if type(value) is set and value:  # its order differs from one process to the next
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    return repr(value)


def can_spell(value: Any) -> bool:
    """Whether a SPEC gives `value` back whole."""
    value = _plain(value)
    if not (value is None or type(value) in (bool, int, float, str, list, tuple, set, dict)):
        return False
    again = parse_value(format_value(value))
    return type(again) is type(value) and format_value(again) == format_value(value)


def format_spec(name: str, values: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`, for values that it `can_spell`."""
    pairs = ",".join(f"{key}={format_value(value)}" for key, value in values.items())
    return f"{name}:{pairs}" if pairs else name
