"""A paper account, and all that can be done with one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.files import check_output_folder
from clustertrader.market import Market
from clustertrader.market.calendar import calendar_notes
from clustertrader.paper.account_setup import Setup, agreed_setup, choose_run
from clustertrader.paper.changes import change_account
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.guards import Limits, NotNow, last_finished_session
from clustertrader.paper.local.commands import flatten_local, local_cycle
from clustertrader.paper.local.renames import follow_renames
from clustertrader.paper.price_source import (
    PriceSource,
    calendar_of,
    input_paths,
    remember_sources,
    with_recent_factors,
)
from clustertrader.paper.remote.broker import remote_cycle
from clustertrader.paper.remote.commands import (
    WAIT_SECONDS,
    flatten_remote,
    reconciled,
    rename_remote,
    venue_of,
    work_plan,
)
from clustertrader.paper.remote.market import remote_market
from clustertrader.paper.reporting.matching_backtest import matching_backtest
from clustertrader.paper.reporting.order_list import OrdersFile
from clustertrader.paper.reporting.report import FILES, PaperRecord
from clustertrader.paper.reporting.status import describe_account, position_in
from clustertrader.paper.run_log import logged_run
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.opening import open_account
from clustertrader.paper.venues import LOCAL
from clustertrader.paper.watch import keep_running
from clustertrader.parameters import checked
from clustertrader.runners.experiment import check_market
from clustertrader.runners.run import Run
from clustertrader.signals import Signal

Renames = dict[str, str]


class PaperAccount:
    """One strategy on one venue, kept in the SQLite file at `path`. The first `run` opens it.

    Examples
    --------
    >>> account = PaperAccount("arb.db")
    >>> account.run("statarb", data={"prices": "prices.csv"}, cost_bps=2).orders  # doctest: +SKIP
    """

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
        rename: Mapping[str, str] | None = None,
        orders_to: str | PathLike[str] | None = None,
        orders_format: str = "csv",
        max_move: float = Limits.max_move,
        max_order: float = Limits.max_order,
        wait: float = WAIT_SECONDS,
        url: str | None = None,
        data_url: str | None = None,
        **settings: Any,
    ) -> Cycle:
        """Do one cycle.

        Parameters
        ----------
        strategy
            A SPEC or a signal. The account remembers it, as it does the settings, the venue and the data.
        market, data, tickers, sp500
            The prices: a `Market`, which is not remembered; the arguments of `load_market`; or a download.
        as_of
            A past day to replay on the local venue.
        rename
            Old tickers to new ones, whose holdings carry over.
        orders_to, orders_format
            A file for this run's orders: ``csv``, or ``ibkr`` for a basket of Interactive Brokers.
        max_move, max_order
            See `Limits`.
        wait
            Seconds to wait for a remote venue's fills, while its market is open.
        **settings
            Those of a backtest.
        """
        with nullcontext() if dry_run else logged_run(self.path):
            limits, renames = Limits(max_move=max_move, max_order=max_order), checked("rename", rename or {}, Renames)
            if market is not None:
                check_market(market)
            with open_account(self.path, create=True, scratch=dry_run) as file:
                run = choose_run(file, strategy, settings)
                setup = agreed_setup(file, run, venue)
                remember_sources(setup, data or {}, tickers.split(",") if isinstance(tickers, str) else tickers, sp500)
                setup.tickers = list(dict.fromkeys(renames.get(ticker, ticker) for ticker in setup.tickers))
                prices = PriceSource(setup, self.path, dry_run)
                listing = self._orders_file(orders_to, orders_format, setup, market)
                if setup.venue == LOCAL:
                    if url or data_url:
                        raise InputError("An address needs a remote venue, such as `venue='alpaca'`.")
                    market = prices.finished(market or prices.load(), as_of)
                    prices.notes += follow_renames(file, market, renames, prices.known_renames())
                    return _run_locally(file, run, setup, market, prices.notes, limits, as_of is None, listing)
                if as_of is not None:
                    raise InputError("`as_of=` replays a past day, which only the local venue can do.")
                setup.url, setup.data_url = url or setup.url, data_url or setup.data_url
                api = venue_of(setup)
                for old, new in renames.items():
                    rename_remote(file, setup, old, new)
                day, last_day = last_finished_session(api.calendar, api.clock().now), file.last_day()
                is_new_session = last_day is None or last_day < day
                if is_new_session:
                    history = run.decider().history
                    market = market or remote_market(file, setup, api, prices, history, last_day or day, day)
                    market, notes = with_recent_factors(market)
                else:
                    setup.save(file)
                    cycle = work_plan(reconciled(file, setup, api), setup, wait)
            if market and is_new_session:  # outside the lock, which the broker takes as in a user's own Cerebro
                cycle = remote_cycle(self.path, run, setup, api, market, limits, dry_run, wait)
                cycle.notes += prices.notes + notes
            if listing:
                listing.write(listing.table(cycle.sent, {}, api.calendar))
            return cycle

    def _orders_file(
        self, path: str | PathLike[str] | None, orders_format: str, setup: Setup, market: Market | None = None
    ) -> OrdersFile | None:
        if path is None and orders_format != "csv":
            raise InputError("`orders_format=` needs `orders_to=`.")
        return None if path is None else OrdersFile(Path(path), orders_format, self._inputs(setup, market))

    def _inputs(self, setup: Setup, market: Market | None) -> list[Path]:
        return [self.path, *input_paths(setup), *(market.input_paths if market else ())]

    def watch(
        self, strategy: str | Signal | None = None, **options: Any
    ) -> Iterator[tuple[Cycle | NotNow, pd.Timestamp]]:
        """`run` after each close, and at the open while orders need it. Yields each outcome and the next time."""
        if options.get("as_of") is not None or options.get("dry_run") or options.get("market") is not None:
            raise InputError("Watching follows the clock and the account's own prices: no `as_of=` or `dry_run=True`.")
        return keep_running(lambda: self.run(strategy, **options))

    def change(self, strategy: str | Signal | None = None, *, deposit: float = 0.0, **settings: Any) -> list[str]:
        """Alter the strategy, its settings or its cash from the next session on, and keep the track record.

        Parameters
        ----------
        strategy
            The whole new SPEC or signal. It enters at the next run, whatever its schedule.
        deposit
            Money to add or, if negative, to withdraw. It is not a return.
        **settings
            Those of a backtest. Any that are left out stay.

        Returns
        -------
        What was changed, in words.

        Examples
        --------
        >>> PaperAccount("arb.db").change("statarb:window=90", cost_bps=3, deposit=50_000)  # doctest: +SKIP
        """
        with open_account(self.path) as file:
            events = change_account(file, strategy, settings, deposit)
            file.commit()
        return [str(event) for event in events]

    def status(self, *, orders_to: str | PathLike[str] | None = None, orders_format: str = "csv") -> dict[str, Any]:
        """Holdings, drift, open orders, the benchmark and the last run. A remote venue is asked; nothing is changed.

        `orders_to` and `orders_format` are as for `run`, but list the orders that the last run left open.
        """
        notes: list[str] = []
        with open_account(self.path, scratch=True, lock=False) as file:
            setup = Setup.of(file)
            saved = describe_account(file, setup, notes)
            if listing := self._orders_file(orders_to, orders_format, setup):
                left = [order._replace(shares=order.shares - order.filled, filled=0.0) for order in file.live_orders()]
                listing.write(listing.table(left, saved["positions"], setup.calendar))
        if setup.venue != LOCAL:
            try:
                with open_account(self.path, scratch=True) as file:
                    sub_account = reconciled(file, setup)
                    sub_account.save()
                    return describe_account(file, setup, sub_account.notes + sub_account.gap_notes())
            except InputError as error:
                notes.append(f"This is the account as the last run left it. {error}")
        return saved

    def flatten(self, *, dry_run: bool = False, wait: float = WAIT_SECONDS) -> Cycle:
        """Cancel the strategy's orders and close its holdings. A run on a later session enters afresh."""
        with open_account(self.path, scratch=dry_run) as file:
            setup = Setup.of(file)
            file.set_memory(None)
            file.set_targets({})
            cycle = flatten_local(file, setup) if setup.venue == LOCAL else flatten_remote(file, setup, wait)
            file.commit()
        return cycle

    def record(self, market: Market | None = None) -> PaperRecord:
        """The account's holdings, returns and fills, beside a backtest of the same days on `market` or its own prices.

        A notebook shows it, and its `plot` draws the report's charts.
        """
        with open_account(self.path, scratch=True, lock=False) as file:
            setup = Setup.of(file)
            if file.first_day() == file.last_day():
                raise InputError("The account has seen only one session, which leaves no return to report.")
            record = PaperRecord.of(file, setup)
            try:
                record.backtest = matching_backtest(file, setup, market)
            except InputError as error:
                record.notes.append(f"No backtest could be run beside the account. {error}")
        return record

    def report(self, out: str | PathLike[str], market: Market | None = None) -> PaperRecord:
        """Write the page, the tear sheet, returns.csv, fills.csv and holdings.csv into the folder `out`."""
        with open_account(self.path, scratch=True, lock=False) as file:
            inputs = self._inputs(Setup.of(file), market)
        check_output_folder(Path(out), inputs, list(FILES))
        record = self.record(market)
        record.save(Path(out), inputs)
        return record


def _run_locally(
    file: AccountFile,
    run: Run,
    setup: Setup,
    market: Market,
    notes: list[str],
    limits: Limits,
    is_live: bool,
    listing: OrdersFile | None,
) -> Cycle:
    setup.synthetic, setup.sessions_per_year = market.synthetic, market.sessions_per_year
    market, factor_notes = with_recent_factors(market)
    cycle = local_cycle(file, run, market, limits)
    cycle.notes += notes + factor_notes
    if is_live or listing or setup.calendar is None:
        setup.calendar = calendar_of(market)
    if is_live:
        cycle.calendar = setup.calendar
        cycle.notes += calendar_notes(market.days, market.calendar)
    if listing and not cycle.sent and (left := len(file.live_orders())):
        cycle.notes.append(f"This run sent no order to list. `paper status` can list the {left} still open.")
    table = listing and listing.table(cycle.sent, position_in(file).shares, setup.calendar)
    setup.save(file)
    file.commit()
    if listing and table is not None:
        listing.write(table)
    return cycle
