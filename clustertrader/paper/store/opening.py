"""Opening an account file: its lock, and what a failure to read or write it means."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import filelock
import msgspec

from clustertrader.errors import InputError
from clustertrader.paper.guards import NotNow
from clustertrader.paper.store.account_file import AccountFile

LOCK_SECONDS = 2.0
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")


@contextmanager
def open_account(
    path: Path, *, create: bool = False, scratch: bool = False, lock: bool = True
) -> Iterator[AccountFile]:
    """Hold the account against other runs. The system frees the lock if the process dies."""
    path = path.expanduser().resolve()
    if path.is_dir():
        raise InputError(f"{path} is a folder, not an account file.")
    if not create and not path.exists():
        raise InputError(f"There is no account at {path}. Open one with `clustertrader paper run SPEC`.")
    with ExitStack() as stack:
        try:
            if lock and (path.exists() or not scratch):
                stack.enter_context(filelock.FileLock(f"{path}.lock", timeout=LOCK_SECONDS))
        except filelock.Timeout:
            raise NotNow(f"Another run is using {path}. Wait for it to end.") from None
        except OSError as error:
            raise _unwritable(path, error.strerror or error) from error
        try:
            file = stack.enter_context(closing(AccountFile(path, scratch)))
            file.check_format()
            yield file
        except (sqlite3.DatabaseError, msgspec.DecodeError, json.JSONDecodeError, zlib.error) as error:
            if not getattr(error, "sqlite_errorname", _DAMAGED[0]).startswith(_DAMAGED):
                raise _unwritable(path, error) from error
            raise InputError(f"{path} is not a usable account file: {error}.") from error


def _unwritable(path: Path, cause: object) -> InputError:
    if not path.parent.is_dir():
        return InputError(f"There is no folder {path.parent} for the account.")
    intact = "The account is intact: do not delete it. " * path.exists()
    return NotNow(f"Cannot write to {path}: {cause}. {intact}Free some space or allow writing, and run again.")
