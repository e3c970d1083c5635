"""Recognising a signal, or another part of a run, that text cannot hold."""

import hashlib
import inspect
import re
from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_days
from clustertrader.parameters import defaults_of
from clustertrader.signals import FixedWeights

Fingerprint = dict[str, str]
"""Digests: one for each day of the dated tables, which may grow, and one under `UNDATED` for all the rest."""
UNDATED = ""
DEEPEST = 8


def fingerprint_of(part: object) -> Fingerprint:
    rows: dict[str, str] = {}
    undated = _described(part, rows, DEEPEST)
    return {key: hashlib.sha256(text.encode()).hexdigest()[:12] for key, text in (rows | {UNDATED: undated}).items()}


def agree(saved: Fingerprint, given: Fingerprint, day: int) -> bool:
    """Whether they are the same as far as any decision up to `day` could tell. Old rows may have been dropped."""
    return all(saved.get(key) == digest for key, digest in given.items() if key == UNDATED or int(key) <= day)


def _described(value: object, rows: dict[str, str], depth: int) -> str:
    """Text that is the same in every process. Dated tables go into `rows` instead."""
    inner, kind = partial(_described, rows=rows, depth=depth - 1), type(value).__qualname__
    if not depth or value is None or isinstance(value, str | bytes | int | float | np.generic):
        return repr(value) if depth else kind
    if isinstance(value, FixedWeights):
        return kind + inner(value.table)
    if isinstance(value, pd.Series | pd.DataFrame):
        if not isinstance(value.index, pd.DatetimeIndex):
            return value.to_csv()
        for day, digest in _row_digests(pd.DataFrame(value)):
            rows[str(day)] = f"{rows.get(str(day), '')} {digest}"
        return kind
    if isinstance(value, np.ndarray | pd.Index):
        return repr(value.tolist())
    if isinstance(value, Mapping):
        return str(sorted((inner(key), inner(item)) for key, item in value.items()))
    if isinstance(value, set | frozenset):
        return str(sorted(map(inner, value)))
    if isinstance(value, list | tuple):
        return str(list(map(inner, value)))
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.isfunction(value):  # not its bytecode, which changes with Python
        code, cells = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
        constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
        return inner([value.__qualname__, code.co_names, constants, value.__defaults__, cells])
    if inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value):
        return str(value.__name__)
    if hasattr(value, "__dict__"):
        return kind + inner(_made_from(value))
    return re.sub(r" at 0x\w+", "", repr(value))


def _made_from(value: object) -> dict[str, object]:
    """Its constructor's parameters or, where it does not keep them by name, all that it holds."""
    held = {name.lstrip("_"): item for name, item in vars(value).items() if not _is_cache(value, name)}
    try:
        names = inspect.signature(type(value)).parameters.keys()
    except (TypeError, ValueError):
        return held
    return {name: held[name] for name in defaults_of(type(value))} if names <= held.keys() else held


def _is_cache(value: object, name: str) -> bool:
    return isinstance(getattr(type(value), name, None), cached_property)


def _row_digests(table: pd.DataFrame) -> list[tuple[int, int]]:
    """Blanks and zeros count for nothing, so a new column changes no old row."""
    cells = table.to_numpy()
    hashes = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    hashes = hashes * (pd.util.hash_array(table.columns.astype(str).to_numpy(object)) | np.uint64(1))
    sums = np.where(table.notna() & (table != 0), hashes, np.uint64(0)).sum(axis=1)
    return list(zip(to_days(pd.DatetimeIndex(table.index).tz_localize(None)).tolist(), sums.tolist(), strict=True))
