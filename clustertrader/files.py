"""Writing outputs: all or nothing, never over an input, and safe to open in a spreadsheet."""

import filecmp
import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pandas as pd

from clustertrader.errors import InputError


def check_output_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take outputs, before any long work."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"Cannot write to {folder}: {existing} is a file, not a folder.")
    if existing == folder and any(path.exists() and path.samefile(folder) for path in inputs):
        raise InputError(f"{folder} is the folder of input prices. Choose another place for the output.")


@contextmanager
def staged_output(folder: Path, inputs: Iterable[Path] = (), outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds.

    `outdated` names files of an earlier run that must not stay beside the new ones.
    """
    inputs = [path for path in inputs if path.exists()]
    check_output_folder(folder, inputs)
    # Scratch space must share a file system with the target for the moves to be atomic.
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with tempfile.TemporaryDirectory(prefix=".clustertrader-", dir=nearest) as scratch:
            yield Path(scratch)
            moves = {folder / path.name: path for path in Path(scratch).iterdir()}
            for target, source in moves.items():
                if _is_input(target, inputs) and not filecmp.cmp(target, source, shallow=False):
                    raise InputError(f"{target} is an input and would be overwritten. Write somewhere else.")
                if target.is_dir():
                    raise InputError(f"Cannot write {target}: a folder has that name.")
            folder.mkdir(parents=True, exist_ok=True)
            for stale in {folder / name for name in outdated} - moves.keys():
                if not _is_input(stale, inputs):
                    stale.unlink(missing_ok=True)
            for target, source in moves.items():
                source.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def _is_input(path: Path, inputs: list[Path]) -> bool:
    return path.exists() and any(path.samefile(given) for given in inputs)


def _as_text(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns at full precision. Text that a spreadsheet would run gets a leading quote."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = frame[name].astype(object).map(_as_text)
    safe.rename(columns=_as_text).to_csv(path, index=False)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path, repetitive: list[str]) -> None:
    """Write one table from its parts, holding only one at a time. `repetitive` columns have few distinct values."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, use_dictionary=repetitive) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def fingerprint(path: Path) -> str:
    """SHA-256 of a file, or of the names and hashes of a folder's files."""
    if path.is_dir():
        listing = "".join(f"{p.name} {fingerprint(p)}\n" for p in sorted(path.iterdir()) if p.is_file())
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
