"""Works a journalled plan at a remote venue: round after round, each order written down before it is sent."""

from collections import Counter, defaultdict

import numpy as np

from clustertrader.errors import some
from clustertrader.paper import wall_clock
from clustertrader.paper.guards import NotNow
from clustertrader.paper.remote.order_sizing import MIN_ORDER_VALUE, Book, Round, cash_needed, next_round
from clustertrader.paper.remote.state import DUST, STATE, Plan, summed
from clustertrader.paper.remote.sub_account import SubAccount
from clustertrader.paper.store.trades import UNSENT, Order
from clustertrader.paper.ticker_arrays import along, by_ticker
from clustertrader.paper.venues.venue import NO_BUYING_POWER, Refused

POLL_SECONDS = 2.0
MAX_FAILURES = 3
MAX_ORDERS = 12
"""For one stock, plan and day, whatever became of them."""
POWER_CUT = 0.95
"""Each refusal for buying power shows that our prices are too low."""


def _lacked_power(order: Order) -> bool:
    return order.status == "rejected" and NO_BUYING_POWER in order.reason.lower()


class OrderManager:
    def __init__(self, sub_account: SubAccount, plan: Plan, lot: int) -> None:
        """A `lot` of 0 allows fractions."""
        self._sub_account, self._file, self._plan, self._lot = sub_account, sub_account.file, plan, lot
        self._tickers = sorted(plan.targets)
        self.obstacles = dict(plan.obstacles)
        self._unfunded = 0.0
        self.sent: list[Order] = []
        self.waiting: dict[str, float] = {}
        """Shares that a later run has to order."""

    def work(self, patience: float) -> None:
        """Send what can be sent. While the market is open, wait up to `patience` seconds for fills."""
        sub_account, plan = self._sub_account, self._plan
        if sub_account.account.blocked:
            raise NotNow(f"{sub_account.account.blocked} No order was sent.")
        sub_account.save()
        self._cancel_earlier_plans()
        while True:
            live = [order for order in self._file.live_orders() if order.status != UNSENT]
            book, held_back = self._book(live)
            reducing = any(not order.adds for order in live)
            step = self._next_round(book, live, reducing or held_back)
            can_wait = sub_account.clock.is_open and patience > 0 and not self._file.scratch
            waits_for_sales = can_wait and (reducing or step.reductions.any())
            additions = np.zeros_like(step.additions) if waits_for_sales else step.additions
            if step.cut.any():
                self._unfunded += float(np.abs(step.cut) @ book.prices)
                plan.targets = dict(zip(self._tickers, (step.goal - step.cut).tolist(), strict=True))
            left = step.goal - step.cut - book.shares - step.reductions - additions
            self.waiting = by_ticker(self._tickers, left * (np.abs(left) * book.prices >= MIN_ORDER_VALUE))
            if step.reductions.any() or additions.any():
                self._send_round(step.reductions, additions)
                if self._file.scratch:
                    break
            elif live and can_wait:
                sub_account.save()
                wall_clock.pause(POLL_SECONDS)
                patience -= POLL_SECONDS
            else:
                plan.done = not (live or held_back or step.limited.any())
                break
            sub_account.reconcile()
        self._close_idle_gaps(book, step)
        self._finish(list(by_ticker(self._tickers, step.limited)))

    def _cancel_earlier_plans(self) -> None:
        earlier = [order for order in self._file.live_orders() if order.plan != self._plan.name]
        for order in earlier:
            if order.status == UNSENT or self._file.scratch:
                self._file.put_orders([order._replace(live=False)])
            else:
                self._sub_account.venue.cancel(order)
        if earlier:
            self._sub_account.reconcile()

    def _open_shares(self, orders: list[Order]) -> np.ndarray:
        return along(self._tickers, {order.ticker: order.shares - order.filled for order in orders})

    def _next_round(self, book: Book, live: list[Order], reducing: bool) -> Round:
        sub_account, plan = self._sub_account, self._plan
        committed = self._open_shares([order for order in live if order.adds or order.shares > 0])
        # Up to its target, a gap is closed with the venue's money and not the strategy's.
        targets, gaps = along(self._tickers, plan.targets), along(self._tickers, sub_account.state.gaps)
        own, ceiling = along(self._tickers, sub_account.state.shares), np.maximum(targets, 0)
        repairs = (np.minimum(own, ceiling) - np.minimum(own + gaps, ceiling)) * (book.lowest < book.highest)
        cash = sub_account.state.cash + plan.credit + float(repairs @ book.quotes) - cash_needed(committed, book.quotes)
        refusals = sum(map(_lacked_power, self._file.orders_of(plan.name)))
        power = sub_account.account.buying_power * POWER_CUT**refusals
        return next_round(targets, book, plan.balance, cash, power, reducing=reducing)

    def _book(self, live: list[Order]) -> tuple[Book, bool]:
        """The holdings and what limits them, and whether any order is held back for a later session."""
        sub_account, plan, tickers = self._sub_account, self._plan, self._tickers
        state, unfilled = sub_account.state, self._open_shares(live)
        own, total = along(tickers, state.at_venue), along(tickers, sub_account.held)
        # A venue refuses to close a billionth of a share more than it holds.
        shares = (np.where(np.abs(own - total) < DUST, total, own) + unfilled).round(9)
        history = defaultdict(list)
        for order in self._file.orders_of(plan.name):
            history[order.ticker].append(order)
        resting = sub_account.awaiting & plan.targets.keys()
        ranges, kept = [], set(plan.kept)
        for column, (ticker, held) in enumerate(zip(tickers, shares.tolist(), strict=True)):
            lowest, highest, obstacle = self._range(ticker, held, history[ticker])
            if not lowest <= plan.targets[ticker] <= highest:
                self.obstacles[ticker] = obstacle
            refused = [order for order in history[ticker] if order.status == "rejected" and not order.adds]
            if lowest < highest and any(order.day == sub_account.today for order in refused):
                resting.add(ticker)  # a reduction is tried again on another day
                self.obstacles[ticker] = refused[-1].reason or "rejected"
            if ticker in kept or lowest == highest:  # it counts with what the strategy owns, whatever the venue shows
                lowest = highest = shares[column] = held - state.gaps.get(ticker, 0.0)
            ranges.append((lowest, highest))
        lows, highs = np.reshape(ranges, (-1, 2)).T
        # What only the venue still shows is worth nothing to the strategy.
        counts = np.array([ticker in state.shares or plan.targets[ticker] != 0 for ticker in tickers], bool)
        counts |= along(tickers, state.gaps) == 0
        prices, quotes = (along(tickers, known) * counts for known in (plan.prices, plan.prices | sub_account.prices))
        assets = map(sub_account.venue.asset, tickers)
        whole = np.array([bool(self._lot) or not (asset and asset.fractionable) for asset in assets], bool)
        busy = np.isin(tickers, [*resting, *(order.ticker for order in live)])
        book = Book(shares, prices, quotes, lows, highs, whole, busy, self._room(unfilled), self._lot or 1)
        return book, bool(resting)

    def _room(self, unfilled: np.ndarray) -> np.ndarray:
        """What the participation limit leaves, after the session's fills and the open orders."""
        session = self._sub_account.clock.trading_day
        filled = summed((fill.ticker, abs(fill.shares)) for fill in self._file.fills(session) if fill.kind == "trade")
        used = along(self._tickers, filled) + np.abs(unfilled)
        return np.maximum(along(self._tickers, self._plan.most, np.inf) - used, 0)

    def _range(self, ticker: str, held: float, orders: list[Order]) -> tuple[float, float, str]:
        """The lowest and highest holding within reach, and why."""
        sub_account = self._sub_account
        asset, others = sub_account.venue.asset(ticker), sub_account.state.others.get(ticker, 0)
        failed = [order for order in orders if not order.live and order.status not in ("filled", "replaced")]
        if asset is None:
            return held, held, "not listed"
        if len(failed) >= MAX_FAILURES or sum(order.day == sub_account.today for order in orders) >= MAX_ORDERS:
            return held, held, "its orders keep failing"
        short, long = min(held, 0.0), max(held, 0.0)
        if not asset.tradable:
            return short, long, "not tradable"
        for order in failed:
            if order.adds and order.status == "rejected" and not _lacked_power(order):
                return short, long, order.reason or "rejected"
        if others < 0:
            return -np.inf if asset.shortable else short, long, "the account has a short that is not the strategy's"
        if others > 0:
            return short, np.inf, "a short would sell shares that are not the strategy's"
        if not (asset.shortable and sub_account.account.can_short):
            return short, np.inf, "cannot be shorted"
        return -np.inf, np.inf, ""

    def _send_round(self, reductions: np.ndarray, additions: np.ndarray) -> None:
        """Shorts go before longs, so that a refusal can still shrink the longs."""
        sub_account, name = self._sub_account, self._plan.name
        sub_account.save()
        written = self._file.orders_of(name)
        earlier = Counter(order.ticker for order in written if order.status != UNSENT)
        unsent = {order.ticker: order.id for order in written if order.status == UNSENT}
        for sizes, adds in ((reductions, False), (np.minimum(additions, 0), True), (np.maximum(additions, 0), True)):
            refused = False
            for ticker, shares in by_ticker(self._tickers, sizes).items():
                key = unsent.get(ticker, f"{sub_account.state.prefix}-{name}-{ticker.upper()}-{earlier[ticker] + 1}")
                order = Order(key, name, sub_account.today, ticker, shares, adds, reference=self._plan.prices[ticker])
                order = self._send(order)
                self.sent.append(order)
                refused |= order.status == "rejected"
                if _lacked_power(order):
                    return
            if refused:
                return

    def _send(self, order: Order) -> Order:
        """The state lists every holding, so it is written again only if the reply changes it."""
        if self._file.scratch:
            return order
        self._file.put_orders([order])
        self._file.commit()
        try:
            order = self._sub_account.update(order, self._sub_account.venue.submit(order))
        except Refused as refusal:
            order = order._replace(status="rejected", live=False, reason=refusal.reason)
            self._file.put_orders([order])
        if order.filled or order.status == "replaced":
            self._file.write(STATE, self._sub_account.state)
        return order

    def _close_idle_gaps(self, book: Book, step: Round) -> None:
        """Where the venue's position is on target already, the strategy trades its gap without an order."""
        sub_account, state = self._sub_account, self._sub_account.state
        shown, ordered = state.at_venue, {order.ticker for order in self.sent if order.live}
        for column, ticker in enumerate(self._tickers):
            if ticker in state.gaps and not book.busy[column] and ticker not in (*ordered, *self._plan.kept):
                free = book.lowest[column] < book.highest[column] and ticker not in self.obstacles
                target, price = step.goal[column] if free else self._plan.targets[ticker], state.marks[ticker]
                missing = abs(target - shown.get(ticker, 0.0))
                if missing == 0 or (target and missing * price < MIN_ORDER_VALUE):
                    sub_account.close_gap(ticker, self._plan.name)

    def _finish(self, limited: list[str]) -> None:
        sub_account, plan = self._sub_account, self._plan
        if plan.done:
            self._file.put_orders(order._replace(live=False) for order in self._file.live_orders())
            self.waiting = {}
        sub_account.save()
        latest = {order.id: order for order in self._file.orders_of(plan.name)}
        self.sent = [latest.get(order.id, order) for order in self.sent]
        by_cause = defaultdict(list)
        for ticker, cause in self.obstacles.items():
            by_cause[cause].append(ticker)
        sub_account.notes += [f"Off target ({cause}): {', '.join(tickers)}." for cause, tickers in by_cause.items()]
        if limited:
            sub_account.notes.append(f"The participation limit holds some of {some(limited)} back for later sessions.")
        if by_cause and plan.balance:
            sub_account.notes.append("Where one side fell short, the other was shrunk to keep the book neutral.")
        if self._unfunded >= MIN_ORDER_VALUE:
            sub_account.notes.append(f"Orders were cut by {self._unfunded:,.2f} to fit the cash and the buying power.")
        if sub_account.state.cash + plan.credit <= -MIN_ORDER_VALUE:
            sub_account.notes.append(
                f"Prices moved against the orders: {-sub_account.state.cash - plan.credit:,.2f} is held on margin."
            )
