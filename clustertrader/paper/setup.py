"""What an account remembers of how it was opened, so that later commands need only its file."""

import secrets
from collections.abc import Mapping
from typing import Any

import msgspec

from clustertrader.errors import InputError
from clustertrader.paper.store import AccountFile
from clustertrader.paper.venues import LOCAL, venue_names
from clustertrader.runners.run import Run, stored_settings
from clustertrader.signals import Signal

BACKTEST_ONLY = ("start", "end", "broker", "jobs")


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
    id: str = ""
    """Tells the account from any other that was at the same path. Those of release 0.1.0 have none."""
    spec_is_whole: bool = True
    """Release 0.1.0 left out the parameters that its text could not hold."""

    @classmethod
    def of(cls, file: AccountFile) -> "Setup":
        setup = file.read("setup", cls)
        if setup is None:
            raise InputError(f"{file.path} holds no account yet. Open one with `clustertrader paper run SPEC`.")
        return setup

    def run(self) -> Run:
        if self.spec is None:
            raise InputError(f"The account's strategy, {self.name}, has no SPEC: pass the signal itself.")
        return Run.of(self.spec, self.settings)


def choose_run(file: AccountFile, strategy: str | Signal | None, settings: Mapping[str, Any]) -> Run:
    """What was asked for. The account fills in what was left out."""
    saved = file.read("setup", Setup)
    given = {key: value for key, value in settings.items() if key not in BACKTEST_ONLY}
    if saved is not None:
        return Run.of(strategy or saved.spec or saved.run().signal, saved.settings | given)
    if strategy is None:
        raise InputError(f"There is no account at {file.path} yet. Name a strategy, such as statarb, to open one.")
    return Run.of(strategy, given)


def agreed_setup(file: AccountFile, run: Run, venue: str | None) -> Setup:
    """The account's setup, or a new one. Its record would mean nothing if the strategy could change."""
    if venue not in (None, *venue_names()):
        raise InputError(f"Unknown venue '{venue}'. Known: {', '.join(venue_names())}.")
    settings = {key: value for key, value in stored_settings(run.settings).items() if key not in BACKTEST_ONLY}
    saved = file.read("setup", Setup)
    if saved is None:
        return Setup(run.name, run.spec, settings, venue or LOCAL, id=secrets.token_hex(5))
    differences = [
        f"has {key}={saved.settings[key]}, not {value}"
        for key, value in settings.items()
        if saved.settings.get(key, value) != value
    ]
    # Built again, a saved SPEC gains the parameters that later releases have added.
    if run.spec != saved.spec and (saved.spec is None or run.spec != saved.run().spec):
        differences.insert(0, f"trades {saved.name}, not {run.name if run.name != saved.name else run.spec}")
    if venue not in (None, saved.venue):
        differences.insert(0, f"is on the {saved.venue} venue, not {venue}")
    if differences:
        raise InputError(f"The account {file.path} {differences[0]}. Use another account file.")
    return saved
