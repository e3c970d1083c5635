"""The files in a download folder."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import tomli_w

from clustertrader.errors import InputError
from clustertrader.files import atomic_output, write_csv

PRICES, CONFIG = "prices.parquet", "run.toml"


class Folder:
    """`histories` holds the saved prices by ticker, and `roles` names the tables that were saved with them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.histories: dict[str, pd.DataFrame] = {}
        self.roles: list[str] = []
        self.start: pd.Timestamp | None = None
        if (path / PRICES).exists():
            try:
                prices = pd.read_parquet(path / PRICES)
                self.roles, self.start = prices.attrs["tables"], pd.Timestamp(prices.attrs["downloaded_from"])
            except (OSError, ValueError, KeyError) as error:
                raise _not_ours(path / PRICES) from error
            prices.attrs = {}
            for ticker in prices["close"]:
                self.histories[ticker] = prices.xs(ticker, axis=1, level=1).dropna(subset="close")

    def table_path(self, role: str) -> Path:
        return self.path / f"{role}.csv"

    def check_free(self, role: str) -> None:
        if role not in self.roles and self.table_path(role).exists():
            raise _not_ours(self.table_path(role))

    def save(
        self, histories: dict[str, pd.DataFrame], tables: dict[str, pd.DataFrame], start: pd.Timestamp
    ) -> list[str]:
        """Replace the files, each in one step. Returns what the user should know about run.toml."""
        # Opens and closes share a file, so no crash can leave them on different bases.
        prices = pd.concat(histories, axis=1, sort=True, names=["ticker", "field"]).swaplevel(axis=1).sort_index(axis=1)
        prices.attrs = {"tables": sorted({*self.roles, *tables}), "downloaded_from": f"{start:%Y-%m-%d}"}
        # The factors appear weeks late, and would keep a run from reaching the last price.
        data: dict[str, object] = {role: self.table_path(role).name for role in tables if role != "factors"}
        if "sectors" in tables and tables["sectors"]["ticker"].isin(histories).sum() < len(histories) / 2:
            data["allow_unmatched"] = True  # the source has no sectors for former members
        config, notes = self._config(data, prices["close"])
        with atomic_output(self.path) as stage:
            for role, table in tables.items():
                write_csv(table, stage / self.table_path(role).name)
            if config is not None:
                (stage / CONFIG).write_text(config, encoding="utf-8")
            # The prices go first, as they record which of the other files are ours to replace.
            with atomic_output(self.path) as first:
                prices.to_parquet(first / PRICES)
        return notes

    def _config(self, data: dict[str, object], close: pd.DataFrame) -> tuple[str | None, list[str]]:
        """The new text of run.toml, or None to leave it. An existing one only gains the tables that are new."""
        path = self.path / CONFIG
        if not path.exists():
            content = {"format_version": 1, "strategy": _strategy_for(close), "data": {"prices": PRICES} | data}
            return tomli_w.dumps(content), []
        try:
            text = path.read_text(encoding="utf-8-sig")
            named = tomllib.loads(text).get("data", {})
            if Path(named.get("prices", "")).name != PRICES:
                return None, [f"{path} does not name {PRICES} as its prices, and was left as it is."]
        except (OSError, ValueError, TypeError, AttributeError) as error:
            return None, [f"{path} cannot be read, and was left as it is: {error}."]
        new = {key: value for key, value in data.items() if key not in named}
        if "membership" in self.roles or not new:
            return None, []
        text, found = re.subn(r"(?m)^\[data\].*\n", lambda line: line[0] + tomli_w.dumps(new), text, count=1)
        return (text, []) if found else (None, [f"Add {' and '.join(new)} to the data in {path}."])


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not saved by `download`, or is damaged. Move it, or choose another `out=`.")


def _strategy_for(close: pd.DataFrame) -> str:
    """The most interesting strategy for which there are enough stocks and history."""
    stocks = int(close.count(axis=1).quantile(0.1))
    if stocks >= 100 and len(close) > 400:
        return "dynmsa-bottom"
    return "statarb" if stocks >= 20 and len(close) > 100 else "equal-weight"
