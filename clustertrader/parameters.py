"""Named, checked parameters, and the ``NAME[:key=value,...]`` text that builds objects from them."""

import dataclasses
import difflib
import inspect
import math
import pkgutil
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, Self, get_type_hints

import msgspec

from clustertrader.errors import InputError

Count = Annotated[int, msgspec.Meta(ge=1)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]

_WORDS = {"true": True, "false": False, "none": None}


class Configurable:
    """Checks a dataclass's fields against their annotations, and follows scikit-learn's protocol."""

    def __post_init__(self) -> None:
        owner: Any = type(self)
        hints = _hints(owner)
        for field in dataclasses.fields(owner):
            value = checked(field.name, getattr(self, field.name), hints[field.name])
            object.__setattr__(self, field.name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return parameters_of(self)

    def set_params(self, **values: Any) -> Self:
        reject_unknown(values, defaults_of(type(self)), f"parameter of {type(self).__name__}")
        vars(self).update(vars(type(self)(**self.get_params() | values)))
        return self


@cache
def _hints(owner: Any) -> dict[str, Any]:
    return get_type_hints(owner, include_extras=True)


def checked(name: str, value: Any, hint: Any) -> Any:
    """`value` as the type `hint`, or an error that names it."""
    if getattr(value, "shape", None) == ():  # a numpy scalar, as optstrategy grids hold
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{name}={value} is not a finite number.")
    try:
        return msgspec.convert(value, hint)
    except msgspec.ValidationError as error:
        choices = re.findall(r"'([^']+)'", " ".join(re.findall(r"Literal\[.*?\]", str(hint))))
        advice = f" Choices: {', '.join(choices)}." if choices else ""
        raise InputError(f"{name}={value!r} is not allowed: {error}.{advice}") from None


def defaults_of(factory: type) -> dict[str, Any]:
    """The named constructor parameters of a class, with their defaults."""
    return _defaults(factory)


@cache
def _defaults(factory: Any) -> dict[str, Any]:
    return {
        name: parameter.default
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def parameters_of(instance: object) -> dict[str, Any]:
    """The constructor parameters that an object keeps as attributes."""
    return {name: getattr(instance, name) for name in defaults_of(type(instance)) if hasattr(instance, name)}


def reject_unknown(given: Iterable[str], known: Iterable[str], what: str) -> None:
    """Raise for the first name that is not known, suggesting the nearest."""
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
            raise InputError(f"Unknown {what}: '{name}'.{hint} Known: {', '.join(known) or 'none'}.")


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


@dataclasses.dataclass(frozen=True)
class Registry:
    """Finds classes by built-in name, entry point or ``module:Class``."""

    kind: str
    group: str
    built_in: Mapping[str, type]
    method: str
    """What a class must have. Checked before it is called, since a SPEC may come from a file."""

    def names(self) -> list[str]:
        return [*self.built_in, *sorted(entry_points(group=self.group).names - self.built_in.keys())]

    def find(self, name: str) -> type:
        if name in self.built_in:
            return self.built_in[name]
        if ":" not in name or name.partition(":")[0] in self.built_in:
            if ":" in name:
                raise InputError(f"'{name}' should have the form NAME:key=value,key=value.")
            reject_unknown([name], self.names(), self.kind)
        try:
            found = pkgutil.resolve_name(name) if ":" in name else entry_points(group=self.group)[name].load()
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot load the {self.kind} '{name}': {error}.") from error
        if not (isinstance(found, type) and hasattr(found, self.method)):
            raise InputError(f"The {self.kind} '{name}' must be a class with a {self.method}() method.")
        return found

    def build(self, name: str, values: Mapping[str, Any]) -> Any:
        factory = self.find(name)
        defaults = defaults_of(factory)
        reject_unknown(values, defaults, f"parameter of {name}")
        for key, default in defaults.items():
            if default is inspect.Parameter.empty and key not in values:
                raise InputError(f"The {self.kind} '{name}' needs a value for '{key}'.")
        return factory(**values)

    def name_of(self, instance: object) -> str:
        factory = type(instance)
        names = {known: name for name, known in self.built_in.items()}
        return names.get(factory, f"{factory.__module__}:{factory.__qualname__}")
