"""When an account last ran, and when and why it last failed.

This is kept beside the account, in FILE.runs: a run that fails leaves the account's own file as it was, and may have
failed because it could not write to it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from clustertrader.errors import InputError
from clustertrader.paper import wall_clock
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.store.opening import open_account


class FailedRun(msgspec.Struct):
    time: str
    cause: str
    resolved: bool = False
    """Whether a run has succeeded since."""


class RunLog(msgspec.Struct):
    account: str
    last_run: str | None = None
    """The time of the last that succeeded."""
    last_failure: FailedRun | None = None

    @classmethod
    def of(cls, path: Path, setup: Setup) -> "RunLog":
        with suppress(OSError, msgspec.DecodeError):
            log = msgspec.json.decode(_beside(path).read_bytes(), type=cls)
            if log.account == setup.id:
                return log
        return cls(setup.id)


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.runs")


def one_line(error: Exception) -> str:
    return " ".join((str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}").split())


@contextmanager
def logged_run(path: Path, failures_only: bool = False) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _record(path, one_line(error))
        raise
    if not failures_only:
        _record(path, None)


def _record(path: Path, cause: str | None) -> None:
    with suppress(InputError, OSError):  # there is no account yet, or no room
        with open_account(path, scratch=True, lock=False) as file:
            log = RunLog.of(path, Setup.of(file))
        now = wall_clock.now().isoformat(timespec="seconds")
        if cause is not None:
            log.last_failure = FailedRun(now, cause)
        else:
            log.last_run = now
            if log.last_failure:
                log.last_failure.resolved = True
        draft = path.with_name(f"{path.name}.runs.new")
        try:
            draft.write_bytes(msgspec.json.encode(log))
            draft.replace(_beside(path))
        finally:
            draft.unlink(missing_ok=True)
