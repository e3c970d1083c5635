"""The files in a download folder."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import tomli_w

from clustertrader.errors import InputError
from clustertrader.files import atomic_output, write_csv
from clustertrader.market.download.yahoo import COLUMNS

PRICES, CONFIG = "prices.parquet", "run.toml"
FIELDS = ("traded_value", "volume", "high", "low")
"""The tables of dates by tickers that have a file each."""


class Folder:
    """`histories` holds the saved bars by ticker, and `roles` names the tables that were saved with them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.histories: dict[str, pd.DataFrame] = {}
        self.roles: list[str] = []
        self.currencies: dict[str, str] = {}
        self.start: pd.Timestamp | None = None
        if (path / PRICES).exists():
            self._load()

    def _load(self) -> None:
        file = self.path / PRICES
        try:
            prices = pd.read_parquet(file)
            self.roles, self.start = prices.attrs["tables"], pd.Timestamp(prices.attrs["downloaded_from"])
            self.currencies = prices.attrs.get("currencies", {})
            prices.attrs = {}
            wide = {name: prices[name] for name in ("close", "open")}
            for name in FIELDS:
                if name in self.roles and (file := self.table_path(name)).exists():
                    wide[name] = pd.read_parquet(file).reindex_like(wide["close"])
        except (OSError, ValueError, KeyError) as error:
            raise _not_ours(file) from error
        for ticker in wide["close"]:
            bars = pd.DataFrame({name: table[ticker] for name, table in wide.items()})
            self.histories[ticker] = bars.reindex(columns=COLUMNS).dropna(subset="close")

    def table_path(self, role: str) -> Path:
        return self.path / f"{role}.{'parquet' if role in FIELDS else 'csv'}"

    def check_free(self, role: str) -> None:
        if role not in self.roles and self.table_path(role).exists():
            raise _not_ours(self.table_path(role))

    def save(
        self,
        histories: dict[str, pd.DataFrame],
        tables: dict[str, pd.DataFrame],
        start: pd.Timestamp,
        currencies: dict[str, str],
    ) -> list[str]:
        """Replace the files, each in one step. Returns what the user should know about run.toml."""
        bars = pd.concat(histories, axis=1, sort=True, names=["ticker", "field"]).swaplevel(axis=1).sort_index(axis=1)
        bars.attrs = {}
        fields = {name: bars[name] for name in FIELDS if bars[name].notna().any(axis=None)}
        # Opens and closes share a file, so no crash can leave them on different bases.
        prices = bars[["close", "open"]]
        prices.attrs = {
            "tables": sorted({*self.roles, *tables, *fields}),
            "downloaded_from": f"{start:%Y-%m-%d}",
            "currencies": {symbol: currencies[symbol] for symbol in sorted(histories) if symbol in currencies},
        }
        # Only new tables are named, since the user may have taken others out. The factors never are: they appear
        # weeks late, and would keep a run from reaching the last price.
        known = self.roles if (self.path / CONFIG).exists() else []
        new = {role: self.table_path(role).name for role in [*tables, *fields] if role not in [*known, "factors"]}
        data: dict[str, object] = {role: name for role, name in new.items() if role in tables}
        if "sectors" in data and tables["sectors"]["ticker"].isin(histories).sum() < len(histories) / 2:
            data["allow_unmatched"] = True  # most tickers are the user's own
        config, notes = self._config(data, {role: new[role] for role in fields if role in new}, prices["close"])
        with atomic_output(self.path) as stage:
            for role, table in tables.items():
                write_csv(table, stage / self.table_path(role).name)
            for name, table in fields.items():
                table.to_parquet(stage / self.table_path(name).name)
            if config is not None:
                (stage / CONFIG).write_text(config, encoding="utf-8")
            # The prices go first, as they record which of the other files are ours to replace.
            with atomic_output(self.path) as first:
                prices.to_parquet(first / PRICES)
        return notes

    def _config(
        self, data: dict[str, object], fields: dict[str, str], close: pd.DataFrame
    ) -> tuple[str | None, list[str]]:
        """The new text of run.toml, or None to leave it. An existing one only gains the keys that it lacks."""
        path = self.path / CONFIG
        if not path.exists():
            content = {"format_version": 1, "strategy": _strategy_for(close), "data": {"prices": PRICES} | data}
            return _with_keys(tomli_w.dumps(content), "data.fields", fields), []
        try:
            text = path.read_text(encoding="utf-8-sig")
            named = tomllib.loads(text).get("data", {})
            if Path(named.get("prices", "")).name != PRICES:
                return None, [f"{path} does not name {PRICES} as its prices, and was left as it is."]
        except (OSError, ValueError, TypeError, AttributeError) as error:
            return None, [f"{path} cannot be read, and was left as it is: {error}."]
        new = {key: value for key, value in data.items() if key not in named}
        new_fields = {name: file for name, file in fields.items() if name not in named.get("fields", {})}
        if not (new or new_fields):
            return None, []
        text = _with_keys(_with_keys(text, "data", new), "data.fields", new_fields)
        try:
            tomllib.loads(text)
        except ValueError:  # the user has written the tables in another of TOML's ways
            return None, [f"Add {', '.join([*new, *new_fields])} to the data in {path}."]
        return text, []


def _with_keys(text: str, table: str, keys: Mapping[str, object]) -> str:
    """Editing the text keeps the user's comments and order."""
    lines = tomli_w.dumps(keys)
    text, found = re.subn(rf"(?m)^\[{re.escape(table)}\].*\n", lambda header: header[0] + lines, text, count=1)
    return text if found or not keys else f"{text}\n[{table}]\n{lines}"


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not saved by `download`, or is damaged. Move it, or choose another `out=`.")


def _strategy_for(close: pd.DataFrame) -> str:
    """The most interesting strategy for which there are enough stocks and history."""
    stocks = int(close.count(axis=1).quantile(0.1))
    if stocks >= 100 and len(close) > 400:
        return "dynmsa-bottom"
    return "statarb" if stocks >= 20 and len(close) > 100 else "equal-weight"
