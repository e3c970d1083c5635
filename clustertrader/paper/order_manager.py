"""Works a journalled plan at Alpaca: round after round, each order written down before it is sent."""

from collections import Counter, defaultdict

import numpy as np

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import ticker_key
from clustertrader.paper import wall_clock
from clustertrader.paper.records import UNSENT, Order
from clustertrader.paper.rounds import MIN_ORDER_VALUE, Book, Round, cash_needed, next_round
from clustertrader.paper.rows import along, by_ticker
from clustertrader.paper.sub_account import Plan, SubAccount
from clustertrader.paper.venues.venue import NO_BUYING_POWER, Asset, Refused

POLL_SECONDS = 2.0
MAX_FAILURES = 3
MAX_ORDERS = 12
"""For one stock and plan, whatever became of them."""
POWER_CUT = 0.95
"""Each refusal for buying power shows that our prices are too low."""


def _lacked_power(order: Order) -> bool:
    return order.status == "rejected" and NO_BUYING_POWER in order.reason.lower()


class OrderManager:
    def __init__(self, sub_account: SubAccount, plan: Plan, whole_shares: bool) -> None:
        self._sub_account, self._file, self._plan, self._whole_shares = (
            sub_account,
            sub_account.file,
            plan,
            whole_shares,
        )
        self._tickers = sorted(plan.targets)
        self._obstacles: dict[str, str] = {}
        self._unfunded = 0.0
        self.sent: list[Order] = []
        self.waiting: dict[str, float] = {}
        """Shares that a later run has to order."""

    def work(self, patience: float) -> None:
        """Send what can be sent. While the market is open, wait up to `patience` seconds for fills."""
        sub_account, plan = self._sub_account, self._plan
        if sub_account.account.blocked:
            raise InputError(sub_account.account.blocked)
        sub_account.save()
        self._cancel_earlier_plans()
        while True:
            live = [order for order in self._file.live_orders() if order.status != UNSENT]
            book, held_back = self._book(live)
            reducing = any(not order.adds for order in live)
            step = self._next_round(book, live, reducing or held_back)
            can_wait = sub_account.clock.is_open and patience > 0 and not self._file.scratch
            additions = step.additions * (not (can_wait and (reducing or step.reductions.any())))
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
                plan.done = not live and not held_back
                break
            sub_account.reconcile()
        self._finish()

    def _cancel_earlier_plans(self) -> None:
        earlier = [order for order in self._file.live_orders() if order.plan != self._plan.name]
        for order in earlier:
            if order.status == UNSENT or self._file.scratch:
                self._file.put_orders([order._replace(live=False)])
            else:
                self._sub_account.api.cancel(order)
        if earlier:
            self._sub_account.reconcile()

    def _open_shares(self, orders: list[Order]) -> np.ndarray:
        return along(self._tickers, {order.ticker: order.shares - order.filled for order in orders})

    def _next_round(self, book: Book, live: list[Order], reducing: bool) -> Round:
        sub_account, plan = self._sub_account, self._plan
        committed = self._open_shares([order for order in live if order.adds or order.shares > 0])
        cash = sub_account.state.cash - cash_needed(committed, book.quotes)
        refusals = sum(map(_lacked_power, self._file.orders_of(plan.name)))
        power = sub_account.account.buying_power * POWER_CUT**refusals
        return next_round(along(self._tickers, plan.targets), book, plan.balance, cash, power, reducing=reducing)

    def _book(self, live: list[Order]) -> tuple[Book, bool]:
        """The holdings and what limits them, and whether any order is held back for a later session."""
        sub_account, plan, tickers = self._sub_account, self._plan, self._tickers
        shares = (along(tickers, sub_account.state.shares) + self._open_shares(live)).round(9)
        history = defaultdict(list)
        for order in self._file.orders_of(plan.name):
            history[order.ticker].append(order)
        resting = sub_account.awaiting_split & plan.targets.keys()
        ranges, whole, kept = [], [], set(plan.kept)
        for ticker, held in zip(tickers, shares.tolist(), strict=True):
            lowest, highest, obstacle = self._range(ticker, held, history[ticker])
            if not lowest <= plan.targets[ticker] <= highest:
                self._obstacles[ticker] = obstacle
            refused = [order for order in history[ticker] if order.status == "rejected" and not order.adds]
            if lowest < highest and any(order.day == sub_account.today for order in refused):
                resting.add(ticker)  # a reduction is tried again on another day
                self._obstacles[ticker] = refused[-1].reason or "rejected"
            ranges.append((held, held) if ticker in kept else (lowest, highest))
            whole.append(self._whole_shares or not (sub_account.api.asset(ticker) or Asset()).fractionable)
        quotes = np.array([sub_account.prices.get(ticker_key(ticker), plan.prices[ticker]) for ticker in tickers])
        busy = np.isin(tickers, [*resting, *(order.ticker for order in live)])
        lows, highs = np.reshape(ranges, (-1, 2)).T
        return Book(shares, along(tickers, plan.prices), quotes, lows, highs, np.array(whole, bool), busy), bool(
            resting
        )

    def _range(self, ticker: str, held: float, orders: list[Order]) -> tuple[float, float, str]:
        """The lowest and highest holding within reach, and why."""
        sub_account = self._sub_account
        asset, others = (sub_account.api.asset(ticker), sub_account.state.others.get(ticker_key(ticker), 0))
        failed = [order for order in orders if not order.live and order.status not in ("filled", "replaced")]
        if not (asset and asset.tradable):
            return held, held, "not tradable"
        if len(failed) >= MAX_FAILURES or len(orders) >= MAX_ORDERS:
            return held, held, "its orders keep failing"
        short, long = min(held, 0.0), max(held, 0.0)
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
        earlier = Counter(order.ticker for order in self._file.orders_of(name) if order.status != UNSENT)
        for sizes, adds in ((reductions, False), (np.minimum(additions, 0), True), (np.maximum(additions, 0), True)):
            refused = False
            for ticker, shares in by_ticker(self._tickers, sizes).items():
                client_id = f"{sub_account.state.prefix}-{name}-{ticker_key(ticker)}-{earlier[ticker] + 1}"
                order = self._send(Order(client_id, name, sub_account.today, ticker, shares, adds))
                self.sent.append(order)
                refused |= order.status == "rejected"
                if _lacked_power(order):
                    return
            if refused:
                return

    def _send(self, order: Order) -> Order:
        sub_account = self._sub_account
        if self._file.scratch:
            return order
        self._file.put_orders([order])
        sub_account.save()
        try:
            return sub_account.update(order, sub_account.api.submit(order))
        except Refused as refusal:
            order = order._replace(status="rejected", live=False, reason=refusal.reason)
        self._file.put_orders([order])
        return order

    def _finish(self) -> None:
        sub_account, plan = self._sub_account, self._plan
        if plan.done:
            self._file.put_orders(order._replace(live=False) for order in self._file.live_orders())
            self.waiting = {}
        sub_account.save()
        latest = {order.id: order for order in self._file.orders_of(plan.name)}
        self.sent = [latest.get(order.id, order) for order in self.sent]
        by_cause = defaultdict(list)
        for ticker, cause in self._obstacles.items():
            by_cause[cause].append(ticker)
        sub_account.notes += [f"Off target ({cause}): {', '.join(tickers)}." for cause, tickers in by_cause.items()]
        if by_cause and plan.balance:
            sub_account.notes.append("Where one side fell short, the other was shrunk to keep the book neutral.")
        if self._unfunded >= MIN_ORDER_VALUE:
            sub_account.notes.append(f"Orders were cut by {self._unfunded:,.2f} to fit the cash and the buying power.")
        if sub_account.state.cash <= -MIN_ORDER_VALUE:
            sub_account.notes.append(
                f"Prices moved against the orders: {-sub_account.state.cash:,.2f} is held on margin."
            )
