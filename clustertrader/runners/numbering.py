"""Telling apart runs that were given the same name."""

from collections import Counter
from collections.abc import Iterable


def numbered_apart(names: Iterable[str]) -> list[str]:
    """A name that has come before gets its count: "peers", "peers (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
