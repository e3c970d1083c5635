"""The ``NAME[:key=value,...]`` text that names a strategy or an engine."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from clustertrader.errors import InputError

_WORDS = {"true": True, "false": False, "none": None}


def parse_value(text: str) -> Any:
    """A number, true, false or none; anything else stays text."""
    text = text.strip()
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)


def parse_pairs(text: str) -> dict[str, str]:
    """Split ``key=value,key=value``."""
    pairs: dict[str, str] = {}
    for item in filter(str.strip, text.split(",")):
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


def format_spec(name: str, values: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`."""
    pairs = ",".join(
        f"{key}={str(value).lower() if value is None or isinstance(value, bool) else value}"
        for key, value in values.items()
    )
    return f"{name}:{pairs}" if pairs else name
