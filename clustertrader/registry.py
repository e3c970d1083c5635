"""Finding strategies, engines and other parts by name, and spelling them out again."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from clustertrader.errors import InputError
from clustertrader.parameters import defaults_of, parameters_of, reject_unknown
from clustertrader.specs import can_spell, format_spec, parse_spec

UNSAVED = "<unsaved"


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

    def find(self, name: str | type) -> type:
        if isinstance(name, type):
            return name
        if name.startswith(UNSAVED):
            raise InputError(f"The {self.kind} {name} has parameters that text cannot hold: pass the object itself.")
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

    def build(self, name: str | type, values: Mapping[str, Any]) -> Any:
        factory = self.find(name)
        defaults, name = defaults_of(factory), getattr(name, "__name__", name)
        reject_unknown(values, defaults, f"parameter of {name}")
        for key, default in defaults.items():
            if default is inspect.Parameter.empty and key not in values:
                raise InputError(f"The {self.kind} '{name}' needs a value for '{key}'.")
        return factory(**values)

    def name_of(self, instance: object) -> str:
        factory = type(instance)
        names = {known: name for name, known in self.built_in.items()}
        return names.get(factory, f"{factory.__module__}:{factory.__qualname__}")

    def make(self, part: Any) -> Any:
        """A part from its SPEC. An object is checked, and returned as it is."""
        if isinstance(part, str):
            return self.build(*parse_spec(part))
        if isinstance(part, type) or not hasattr(part, self.method):
            raise InputError(f"{part!r} is neither a {self.kind}'s SPEC nor an object with a {self.method}() method.")
        return part

    def stored(self, part: Any) -> str:
        """Its SPEC; failing that, text that `make` refuses, so that nothing else is ever run in its place."""
        if isinstance(part, str):
            return part
        values = whole_parameters(part)
        if values is None or not all(map(can_spell, values.values())):
            return f"{UNSAVED} {type(part).__name__}>"
        return format_spec(self.name_of(part), values)


def whole_parameters(instance: object) -> dict[str, Any] | None:
    """Every constructor parameter, or None if the object keeps only some as attributes."""
    values = parameters_of(instance)
    return values if values.keys() == inspect.signature(type(instance)).parameters.keys() else None
