"""Where an account's prices come from, and whether they are fit to trade on."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market import Market, load_market, synthetic_market
from clustertrader.market.calendar import PLAIN_WEEKS, infer_calendar, schedule_around, to_day, to_text
from clustertrader.market.download import IndexTables, download, sp500_tables
from clustertrader.market.reading import ReadOptions, as_priced, read_prices
from clustertrader.paper import wall_clock
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.guards import NotNow, check_full, check_last_bar, last_finished_session
from clustertrader.reports.run_file import PATH_KEYS, read_run_file


def remember_sources(setup: Setup, data: Mapping[str, Any], tickers: Sequence[str], sp500: bool) -> None:
    """A new source of prices replaces the old one. Other tables stay until they are given again."""
    has_prices = "prices" in data or "synthetic" in data
    if has_prices + bool(tickers) + sp500 > 1:
        raise InputError("Give only one of `prices=`, `tickers=` and `sp500=True`.")
    if has_prices or tickers or sp500:
        setup.data = {key: value for key, value in setup.data.items() if key not in ("prices", "opens", "synthetic")}
        setup.tickers, setup.sp500 = list(tickers), sp500
    for key, value in data.items():
        if key in PATH_KEYS:
            if not isinstance(value, str | PathLike):
                raise InputError(f"An account can remember only a path for '{key}'. Pass tables as a Market.")
            path = Path(value).expanduser().absolute()  # cron starts in another folder
            value = str(path if key != "index" or path.exists() else value)
        if key == "fields":
            if not all(isinstance(path, str | PathLike) for path in value.values()):
                raise InputError("An account can remember only paths for its fields. Pass tables as a Market.")
            value = setup.data.get(key, {}) | {
                name: str(Path(path).expanduser().absolute()) for name, path in value.items()
            }
        setup.data[key] = value


def input_paths(setup: Setup) -> list[Path]:
    """The files that the account reads."""
    named = [*map(setup.data.get, PATH_KEYS), *setup.data.get("fields", {}).values(), setup.settings["risk_free"]]
    return [Path(name) for name in named if isinstance(name, str)]


class PriceSource:
    """With `scratch`, a download leaves nothing behind."""

    def __init__(self, setup: Setup, account: Path, scratch: bool) -> None:
        self._setup, self._scratch = setup, scratch
        self._folder = account.with_name(f"{account.name}.prices")
        self._downloaded = False
        self.notes: list[str] = []

    def load(self, *, update: bool = True) -> Market:
        setup = self._setup
        data = dict(setup.data)
        recipe = data.pop("synthetic", None)
        if "prices" in data:
            return load_market(**data)
        if recipe is not None:
            return synthetic_market(**recipe)
        if not (setup.tickers or setup.sp500):
            raise InputError("The account has no source of prices. Pass `prices=`, `tickers=` or `sp500=True`.")
        self._downloaded = True
        with self._download_folder() as folder:
            config = folder / "run.toml"
            if update or not config.exists():
                config = self._download(folder)
            found = {key: value for key, value in read_run_file(config).data.items() if key != "factors"}
            if setup.tickers:  # the folder keeps those that were asked for earlier
                closes = read_prices(found["prices"], ReadOptions()).close
                wanted = closes.columns.isin(as_priced([*setup.tickers, data.get("index", "")], closes.columns))
                if wanted.any() and not wanted.all():
                    found |= {"prices": closes.loc[:, wanted], "allow_unmatched": True}
            return load_market(**found | data)

    def _download(self, folder: Path) -> Path:
        worked_before = (folder / "run.toml").exists()
        try:
            done = download(self._setup.tickers or None, out=folder, sp500=self._setup.sp500, factors=False)
        except InputError as error:
            if not worked_before:
                raise
            raise NotNow(str(error)) from error
        self.notes += done.notes
        if done.failed:
            self.notes.append(f"These could not be downloaded: {some(sorted(done.failed))}.")
        return Path(done.config)

    @contextmanager
    def _download_folder(self) -> Iterator[Path]:
        if not self._scratch:
            yield self._folder
            return
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "prices")
            yield shutil.copytree(self._folder, folder) if self._folder.is_dir() else folder

    def finished(self, market: Market, as_of: Any) -> Market:
        """The market up to the session to trade on: that of `as_of`, or else the last that is over."""
        moment, last = wall_clock.now(), int(market.days[-1])
        if as_of is not None:
            day, replayed = to_day(as_of), market.until(as_of)
            if day > last or 0 <= to_day(moment) - replayed.days[-1] <= 1:
                calendar = calendar_of(market)
                sessions = schedule_around(calendar, day).index
                due = min(int(sessions[sessions <= day][-1]), last_finished_session(calendar, moment))
                check_last_bar(int(replayed.days[-1]), due)
            return replayed
        calendar = calendar_of(market)
        finished = last_finished_session(calendar, moment)
        if self._downloaded and last > finished:  # a download during the session brings its first hours
            market = market.until(to_text(finished))
        check_last_bar(int(market.days[-1]), finished)
        check_full(market)
        source = market.sources.get("prices")
        if source and source.is_file() and calendar not in PLAIN_WEEKS:
            saved = pd.Timestamp(source.stat().st_mtime, unit="s", tz="UTC")
            if saved < schedule_around(calendar, finished)["close"][finished]:
                raise NotNow(f"The bar of {to_text(finished)} is unfinished: {source} was saved before the close.")
        return market

    def sp500(self) -> IndexTables:
        """The index's members, sectors and renames, without any prices."""
        with self._download_folder() as folder:
            tables = sp500_tables(folder)
        self.notes += tables.notes
        return tables

    def known_renames(self) -> pd.DataFrame | None:
        """Of the index's members, if the prices were downloaded with them."""
        if self._downloaded and self._setup.sp500:
            with suppress(InputError), self._download_folder() as folder:  # the download has said what is amiss
                return sp500_tables(folder).renames
        return None


def calendar_of(market: Market) -> str:
    return market.calendar or infer_calendar(market.days)


def with_recent_factors(market: Market) -> tuple[Market, list[str]]:
    """Factor files are published weeks late. Of one that lags only RF is kept, whose last value holds."""
    table = market.factors
    if table is None or table.index[-1] >= market.dates[-1]:
        return market, []
    note = (
        f"The factors end on {table.index[-1]:%Y-%m-%d}, as factor files lag. Cash earns their last RF, and the "
        "strategy takes the market's return from the prices."
    )
    return market.with_factors(table.filter(["RF"])), [note]
