"""A sweep's saved runs."""

import hashlib
import sys
from contextlib import suppress
from os import PathLike
from pathlib import Path
from uuid import uuid4

import msgspec

from clustertrader.execution.costs import COSTS
from clustertrader.files import atomic_output, fingerprint
from clustertrader.registry import UNSAVED
from clustertrader.results.run_summary import RunSummary
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.run import Run, stored_settings
from clustertrader.runners.sweep_format_1 import NOTE, Format1Names
from clustertrader.version import __version__


def _users_code(run: Run) -> list[str]:
    """Hashes of the modules that define a user's own parts. Code without a file never matches."""
    parts = [*run.decider().parts, *map(COSTS.make, run.settings.costs)]
    parts += [part.engine for part in parts if hasattr(part, "engine")]
    modules = [kind.__module__ for part in parts for kind in type(part).__mro__]
    modules = [
        name
        for name in dict.fromkeys(modules)
        if name.partition(".")[0] not in ("clustertrader", *sys.stdlib_module_names)
    ]
    files = [Path(getattr(sys.modules.get(module), "__file__", None) or "") for module in modules]
    return [fingerprint(file) if file.is_file() else uuid4().hex for file in files]


class SweepStore:
    """A file for each run, named by all that decides its outcome, so that a stale one is never taken."""

    def __init__(self, out: str | PathLike[str] | None, experiment: Experiment) -> None:
        self._folder = None if out is None else Path(out, "runs")
        self._format_1 = Format1Names(experiment) if self._folder and self._folder.is_dir() else None
        self._ground = (
            ""
            if out is None
            else repr((__version__, experiment.market.digest(), experiment.universe, experiment.first_row))
        )

    def _name(self, run: Run) -> str:
        identity = (
            self._ground,
            run.name,
            fingerprint(Path(rates)) if isinstance(rates := run.settings.risk_free, str) else None,
            run.spec or UNSAVED,
            stored_settings(run.settings) | {"start": None, "end": None, "benchmark": None, "jobs": None},
        )
        if UNSAVED in repr(identity):
            return f"{uuid4().hex[:24]}.json"
        return f"{hashlib.sha256(repr((identity, _users_code(run))).encode()).hexdigest()[:24]}.json"

    def load(self, run: Run) -> RunSummary | None:
        saved = self._read(self._name(run))
        if saved is None and self._format_1 and (saved := self._read(self._format_1.of(run))):
            saved.notes = [NOTE]
        return saved

    def _read(self, name: str | None) -> RunSummary | None:
        if self._folder is not None and name is not None:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                return msgspec.json.decode((self._folder / name).read_bytes(), type=RunSummary)
        return None

    def save(self, run: Run, outcome: RunSummary) -> None:
        if self._folder is not None:
            with atomic_output(self._folder) as stage:
                (stage / self._name(run)).write_bytes(msgspec.json.encode(outcome))
