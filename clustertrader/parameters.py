"""Named parameters, checked against their annotations."""

import copy
import dataclasses
import difflib
import inspect
import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Protocol, Self, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from clustertrader.errors import InputError

Count = Annotated[int, msgspec.Meta(ge=1)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]

Value = TypeVar("Value")


def setting(default: Value, about: str, metavar: str | None = None, option: str | None = None) -> Value:
    """A dataclass field that is also a command-line option, by default of the same name, with `about` as its help."""
    return dataclasses.field(default=default, metadata={"about": about, "metavar": metavar, "option": option})


class Configurable:
    """Checks a dataclass's fields against their annotations, and follows scikit-learn's protocol."""

    def __post_init__(self) -> None:
        owner: Any = type(self)
        hints = hints_of(owner)
        for field in dataclasses.fields(owner):
            value = getattr(self, field.name)
            if value is not field.default or type(value) is int:  # an int may yet become a float
                object.__setattr__(self, field.name, checked(field.name, value, hints[field.name]))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also those of the estimators among them, as ``engine__k``."""
        own = parameters_of(self)
        inner = [name for name, part in own.items() if deep and hasattr(part, "fit") and hasattr(part, "get_params")]
        return own | {f"{name}__{key}": value for name in inner for key, value in own[name].get_params().items()}

    def set_params(self, **values: Any) -> Self:
        """Change parameters, nested ones too. If any is refused, nothing changes."""
        own = {name: value for name, value in values.items() if "__" not in name}
        what = f"parameter of {type(self).__name__}"
        reject_unknown(own, defaults_of(type(self)), what)
        changed = type(self)(**parameters_of(self) | own)
        reject_unknown(values.keys() - own, changed.get_params(), what)
        for part in {name.partition("__")[0] for name in values.keys() - own}:
            inner = {name.partition("__")[2]: value for name, value in values.items() if name.startswith(f"{part}__")}
            setattr(changed, part, copy.deepcopy(getattr(changed, part)).set_params(**inner))
        vars(self).update(vars(changed))
        return self


@cache
def hints_of(owner: Any) -> dict[str, Any]:
    return get_type_hints(owner, include_extras=True)


def checked(name: str, value: Any, hint: Any) -> Any:
    """`value` as the type `hint`, or an error that names it."""
    if getattr(value, "shape", None) == ():  # a numpy scalar, as optstrategy grids hold
        value = value.item()
    if isinstance(value, str) and value.lower() == "none" and type(None) in get_args(hint):
        return None  # as TOML, which has no such value, and the command line spell it
    if get_origin(hint) is tuple and get_args(hint)[1:] == (...,) and isinstance(value, str):
        value = (value,)
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{name}={value} is not a finite number.")
    if any(Protocol in getattr(option, "__bases__", ()) for option in get_args(hint)):
        return value  # any object may do, so its owner checks it
    try:
        return msgspec.convert(value, hint)
    except msgspec.ValidationError as error:
        choices = re.findall(r"'([^']+)'", " ".join(re.findall(r"Literal\[.*?\]", str(hint))))
        advice = f" Choices: {', '.join(choices)}." if choices else ""
        raise InputError(f"{name}={value!r} is not allowed: {error}.{advice}") from None


def defaults_of(factory: Callable[..., Any]) -> dict[str, Any]:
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
