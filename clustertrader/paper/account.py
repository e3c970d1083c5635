"""A paper account, and all that can be done with one."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.paper import remote
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.guards import Limits, NotNow, last_finished_session
from clustertrader.paper.local import flatten_local, local_cycle
from clustertrader.paper.prices import PriceSource, calendar_of, remember_sources
from clustertrader.paper.remote_broker import remote_cycle
from clustertrader.paper.remote_prices import remote_market
from clustertrader.paper.report import PaperRecord, save_paper_report
from clustertrader.paper.setup import Setup, agreed_setup, choose_run
from clustertrader.paper.status import describe_account, opening_cash
from clustertrader.paper.store import STRATEGY, AccountFile, open_account
from clustertrader.paper.venues import LOCAL
from clustertrader.paper.watch import keep_running
from clustertrader.reports.result import Result
from clustertrader.runners.backtest import backtest
from clustertrader.runners.run import Run
from clustertrader.signals import Signal


class PaperAccount:
    """One strategy on one venue, kept in the SQLite file at `path`. The first `run` opens it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()

    def run(
        self,
        strategy: str | Signal | None = None,
        market: Market | None = None,
        *,
        venue: str | None = None,
        as_of: Any = None,
        dry_run: bool = False,
        data: Mapping[str, Any] | None = None,
        tickers: Sequence[str] = (),
        sp500: bool = False,
        max_move: float = Limits.max_move,
        max_order: float = Limits.max_order,
        wait: float = remote.WAIT_SECONDS,
        url: str | None = None,
        data_url: str | None = None,
        **settings: Any,
    ) -> Cycle:
        """Do one cycle. Other keywords are those of a backtest.

        Prices come from `market`, or else from what the account remembers: `data` (the arguments of
        `load_market`), `tickers` or `sp500`. `wait` is how many seconds to wait for fills in an open market.
        """
        limits = Limits(max_move=max_move, max_order=max_order)
        if not isinstance(market, Market | None):
            raise InputError(f"The market must be a clustertrader.Market, not {type(market).__name__}.")
        with open_account(self.path, create=True, scratch=dry_run) as file:
            run = choose_run(file, strategy, settings)
            setup = agreed_setup(file, run, venue)
            remember_sources(setup, data or {}, tickers.split(",") if isinstance(tickers, str) else tickers, sp500)
            prices = PriceSource(setup, self.path, dry_run)
            if setup.venue == LOCAL:
                if url or data_url:
                    raise InputError("An address needs a remote venue, such as `venue='alpaca'`.")
                market = prices.finished(market or prices.load(), as_of)
                setup.synthetic, setup.sessions_per_year = market.synthetic, market.sessions_per_year
                cycle = local_cycle(file, run, market, limits)
                cycle.notes += prices.notes
                cycle.calendar = None if as_of is not None else calendar_of(market)
                file.write("setup", setup)
                file.commit()
                return cycle
            if as_of is not None:
                raise InputError("`as_of=` replays a past day, which only the local venue can do.")
            setup.url, setup.data_url = url or setup.url, data_url or setup.data_url
            api = remote.venue_of(setup)
            day, last_day = last_finished_session(api.calendar, api.clock().now), file.last_day()
            if last_day is not None and day <= last_day:
                file.write("setup", setup)
                return remote.work_plan(remote.reconciled(file, setup, api), setup, wait)
            history = run.decider().history
            market = market or remote_market(file, setup, api, prices, history, last_day or day, day)
        cycle = remote_cycle(self.path, run, setup, api, market, limits, dry_run, wait)
        cycle.notes += prices.notes
        return cycle

    def watch(
        self, strategy: str | Signal | None = None, **options: Any
    ) -> Iterator[tuple[Cycle | NotNow, pd.Timestamp]]:
        """`run` after each close, and at the open while orders need it. Yields each outcome and the next time."""
        if options.get("as_of") is not None or options.get("dry_run") or options.get("market") is not None:
            raise InputError("Watching follows the clock and the account's own prices: no `as_of=` or `dry_run=True`.")
        return keep_running(lambda: self.run(strategy, **options))

    def status(self) -> dict[str, Any]:
        """Holdings, drift, open orders and the benchmark. A remote venue is asked; the file is not changed."""
        notes: list[str] = []
        with open_account(self.path, scratch=True, lock=False) as file:
            setup = Setup.of(file)
            saved = describe_account(file, setup, notes)
        if setup.venue != LOCAL:
            try:
                with open_account(self.path, scratch=True) as file:
                    sub_account = remote.reconciled(file, setup)
                    sub_account.save()
                    return describe_account(file, setup, sub_account.notes)
            except InputError as error:
                notes.append(f"This is the account as the last run left it. {error}")
        return saved

    def flatten(self, *, dry_run: bool = False, wait: float = remote.WAIT_SECONDS) -> Cycle:
        """Cancel the strategy's orders and close its holdings. A run on a later session enters afresh."""
        with open_account(self.path, scratch=dry_run) as file:
            setup = Setup.of(file)
            file.write(remote.MEMORY, None)
            file.write("targets", {})
            cycle = flatten_local(file, setup) if setup.venue == LOCAL else remote.flatten_remote(file, setup, wait)
            file.commit()
        return cycle

    def record(self, market: Market | None = None) -> PaperRecord:
        """The account's returns and fills, beside a backtest of the same days on `market` or its own prices."""
        with open_account(self.path, scratch=True, lock=False) as file:
            setup = Setup.of(file)
            sessions, cash = file.sessions(STRATEGY), opening_cash(file, setup)
            if len(sessions) < 2:
                raise InputError("The account has seen only one session, which leaves no return to report.")
            record = PaperRecord.of(file, setup, cash)
            try:
                record.backtest = self._backtest(file, setup, market, cash)
            except InputError as error:
                record.notes.append(f"No backtest could be run beside the account. {error}")
        return record

    def _backtest(self, file: AccountFile, setup: Setup, market: Market | None, cash: float) -> Result:
        run: Run = setup.run()
        first, last = file.first_day() or 0, file.last_day() or 0
        prices = PriceSource(setup, self.path, scratch=True)
        if market is None and setup.venue == LOCAL:
            market = prices.load(update=False)
        elif market is None:
            history = run.decider().history
            market = remote_market(file, setup, remote.venue_of(setup), prices, history, first, last)
        if market.days[-1] < last:
            raise InputError(f"The prices end on {to_text(market.days[-1])}, before the account's last day.")
        span: dict[str, Any] = {"start": to_text(first), "end": to_text(last), "cash": cash}
        return backtest(run.signal, market, **setup.settings | span)

    def report(self, out: str | PathLike[str], market: Market | None = None) -> PaperRecord:
        """Write the page, the tear sheet, returns.csv and fills.csv into the folder `out`."""
        record = self.record(market)
        save_paper_report(record, Path(out), self.path)
        return record
