"""What an account remembers of how it was opened, so that later commands need only its file."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from clustertrader.errors import InputError
from clustertrader.paper.fingerprint import Fingerprint, agree, fingerprint_of
from clustertrader.paper.store.account_file import EVER, AccountFile
from clustertrader.paper.store.events import Mandate
from clustertrader.paper.venues import LOCAL, venue_names
from clustertrader.parameters import defaults_of, parameters_of
from clustertrader.registry import UNSAVED
from clustertrader.runners.run import Run, stored_settings
from clustertrader.runners.settings import Settings
from clustertrader.signals import SIGNALS, Signal
from clustertrader.specs import parse_spec

BACKTEST_ONLY = ("start", "end", "benchmark", "broker", "jobs")
_KEY = "setup"


class Setup(msgspec.Struct):
    name: str
    spec: str | None
    settings: dict[str, Any]
    venue: str
    data: dict[str, Any] = {}
    """The arguments of `load_market`."""
    tickers: list[str] = []
    sp500: bool = False
    url: str | None = None
    data_url: str | None = None
    synthetic: bool = False
    sessions_per_year: int = 252
    calendar: str | None = None
    id: str = ""
    """Tells the account from any other that was at the same path. Those of release 0.1.0 have none."""
    spec_is_whole: bool = True
    """Release 0.1.0 left out the parameters that its text could not hold."""
    fingerprints: dict[str, Fingerprint] = {}
    """Of the signal, and of each setting, that text cannot hold."""

    @classmethod
    def of(cls, file: AccountFile) -> "Setup":
        setup = _saved(file)
        if setup is None:
            raise InputError(f"{file.path} holds no account yet. Open one with `clustertrader paper run SPEC`.")
        return setup

    def save(self, file: AccountFile) -> None:
        file.write(_KEY, self)

    @property
    def mandate(self) -> Mandate:
        return Mandate(self.name, self.spec, self.settings)

    def whole_spec(self) -> str:
        if self.spec is None:
            raise InputError(f"The account's strategy, {self.name}, has no SPEC: pass the signal itself.")
        kind, values = parse_spec(self.spec)
        # A signal of the user's own that was passed as an object is named without its module.
        doubtful = not self.spec_is_whole and ":" in kind and ":" not in self.name
        if doubtful and (lost := sorted(defaults_of(SIGNALS.find(kind)).keys() - values.keys())):
            raise InputError(
                f"Release 0.1.0 did not store {', '.join(lost)} of the account's strategy, {self.name}. "
                "Pass the signal, or its whole SPEC, once more."
            )
        return self.spec

    def run(self) -> Run:
        return Run.of(self.whole_spec(), self.settings)

    def adopt(self, run: Run) -> None:
        self.name, self.spec, self.settings = run.name, run.spec, account_settings(run.settings)
        self.spec_is_whole, self.fingerprints = True, _fingerprints(run)


def _saved(file: AccountFile) -> Setup | None:
    """Settings that are newer than the account are at their defaults."""
    setup = file.read(_KEY, Setup)
    if setup is not None:
        setup.settings = account_settings(Settings()) | setup.settings
    return setup


def account_settings(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in stored_settings(settings).items() if key not in BACKTEST_ONLY}


def _fingerprints(run: Run) -> dict[str, Fingerprint]:
    unsaved = [key for key, value in account_settings(run.settings).items() if UNSAVED in str(value)]
    parts = {key: getattr(run.settings, key) for key in unsaved} | ({} if run.spec else {"signal": run.signal})
    return {key: fingerprint_of(part) for key, part in parts.items()}


def choose_run(file: AccountFile, strategy: str | Signal | None, settings: Mapping[str, Any]) -> Run:
    """What was asked for. The account fills in what was left out."""
    saved = _saved(file)
    given = {key: value for key, value in settings.items() if key not in BACKTEST_ONLY}
    if saved is not None:
        return Run.of(strategy or saved.whole_spec(), saved.settings | given)
    if strategy is None:
        raise InputError(f"There is no account at {file.path} yet. Name a strategy, such as statarb, to open one.")
    return Run.of(strategy, given)


def differences(file: AccountFile, saved: Setup, run: Run) -> dict[str, str]:
    """In words, by "signal" or the name of a setting."""
    found = {}
    if not _has_same_spec(saved, run):
        other = run.name if run.name != saved.name else run.spec or "one with other parameters"
        found["signal"] = f"trades {saved.name}, not {other}"
    for key, fingerprint in _fingerprints(run).items():
        if not agree(saved.fingerprints.get(key, fingerprint), fingerprint, file.last_decision_day() or EVER):
            what = saved.name if key == "signal" else key
            found.setdefault(key, f"was opened with {what} of other parameters, or of other rows in its past")
    for key, value in account_settings(run.settings).items():
        if saved.settings[key] != value:
            old, new = ("rates by date" if isinstance(each, dict) else each for each in (saved.settings[key], value))
            found.setdefault(key, f"has {key}={old}, not {'other ' if old == new else ''}{new}")
    return found


def _has_same_spec(saved: Setup, run: Run) -> bool:
    if saved.spec is None:
        return run.spec is None and run.name == saved.name
    if run.spec == saved.spec:
        return True
    with suppress(InputError):
        # Built again, a saved SPEC gains the parameters that later releases have added.
        rebuilt = Run.of(saved.spec, {}, {} if saved.spec_is_whole else _dropped_by_0_1(run.signal))
        if run.spec is None:
            return fingerprint_of(rebuilt.signal) == fingerprint_of(run.signal)
        return rebuilt.spec == run.spec
    if saved.spec_is_whole:
        return False
    kind, values = parse_spec(saved.spec)  # of a class that cannot be imported, or does not keep its parameters
    own = parameters_of(run.signal)
    return kind == SIGNALS.name_of(run.signal) and all(own.get(key, value) == value for key, value in values.items())


def _dropped_by_0_1(signal: Signal) -> dict[str, Any]:
    values = parameters_of(signal)
    if "engine" in values:
        values |= {f"engine.{key}": value for key, value in parameters_of(values.pop("engine")).items()}
    return {key: value for key, value in values.items() if not isinstance(value, int | float | str | None)}


def agreed_setup(file: AccountFile, run: Run, venue: str | None) -> Setup:
    """The account's setup, or a new one. Its record would mean nothing if the strategy could change unnoticed."""
    if venue not in (None, *venue_names()):
        raise InputError(f"Unknown venue '{venue}'. Known: {', '.join(venue_names())}.")
    saved = _saved(file)
    if saved is None:
        setup = Setup(run.name, None, {}, venue or LOCAL, id=secrets.token_hex(5))
        setup.adopt(run)
        return setup
    if venue not in (None, saved.venue):
        raise InputError(f"The account {file.path} is on the {saved.venue} venue, not {venue}. Use another file.")
    if found := differences(file, saved, run):
        raise InputError(
            f"The account {file.path} {next(iter(found.values()))}. To alter it and keep its record, use "
            "`paper change` or `PaperAccount.change`."
        )
    if not saved.spec_is_whole and _dropped_by_0_1(run.signal):
        saved.spec, saved.spec_is_whole = run.spec, True
    saved.fingerprints = {key: saved.fingerprints.get(key, {}) | new for key, new in _fingerprints(run).items()}
    return saved
