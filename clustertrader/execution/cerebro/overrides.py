"""Changes to what is not ours, which last only for a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ABSENT = object()


class Overrides:
    """Sets objects' own attributes, until `restore`."""

    def __init__(self) -> None:
        self._originals: list[tuple[Any, str, Any]] = []

    def set(self, owner: Any, **values: Any) -> None:
        for name, value in values.items():
            self._originals.append((owner, name, vars(owner).get(name, _ABSENT)))
            setattr(owner, name, value)

    def restore(self) -> None:
        while self._originals:
            owner, name, original = self._originals.pop()
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)


@contextmanager
def overridden(owner: Any, **values: Any) -> Iterator[Overrides]:
    """For the length of a block, which may override more."""
    overrides = Overrides()
    overrides.set(owner, **values)
    try:
        yield overrides
    finally:
        overrides.restore()
