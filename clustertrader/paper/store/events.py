"""What happened to an account between two sessions. Each is journalled under the earlier one."""

from typing import Any

import msgspec


class Mandate(msgspec.Struct):
    """What an account trades, and on which terms."""

    name: str
    spec: str | None
    settings: dict[str, Any]


class Change(msgspec.Struct, tag=True):
    before: Mandate
    after: Mandate
    enters_afresh: bool

    def __str__(self) -> str:
        old, new = self.before, self.after
        parts = [f"strategy {old.name} to {new.name}"] if old.spec != new.spec or self.enters_afresh else []
        changed = (key for key, value in new.settings.items() if old.settings.get(key) != value)
        parts += [f"{key} {_brief(old.settings.get(key))} to {_brief(new.settings[key])}" for key in changed]
        return f"Changed {'; '.join(parts)}"


class Deposit(msgspec.Struct, tag=True):
    amount: float
    enters_afresh: bool = False

    def __str__(self) -> str:
        return f"{'Deposited' if self.amount > 0 else 'Withdrew'} {abs(self.amount):,.2f}"


class Flattening(msgspec.Struct, tag=True):
    """On the local venue, where a restatement must make it again."""

    plan: str

    def __str__(self) -> str:
        return "Flattened"


class Renaming(msgspec.Struct, tag=True):
    old: str
    new: str

    def __str__(self) -> str:
        return f"Renamed {self.old} to {self.new}"


class Restatement(msgspec.Struct, tag=True):
    since: str
    tickers: str
    before: float
    after: float

    def __str__(self) -> str:
        return (
            f"Restated from {self.since}, on revised prices of {self.tickers}: the last run's equity of "
            f"{self.before:,.2f} became {self.after:,.2f}"
        )


Event = Change | Deposit | Flattening | Renaming | Restatement


def _brief(value: object) -> str:
    return "rates by date" if isinstance(value, dict) else "none" if value is None else str(value)
