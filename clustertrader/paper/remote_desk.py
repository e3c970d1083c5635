"""From the sessions that Cerebro showed, and a decision on the last of them, to records and a plan."""

from collections.abc import Sequence

import numpy as np

from clustertrader.execution.costs import costs_of
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import Journal, Session
from clustertrader.execution.marks import Marks, fill_prices
from clustertrader.execution.plan import OrderRules, plan_orders, split_orders
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text
from clustertrader.market.reading.cells import ticker_key
from clustertrader.paper.guards import Limits
from clustertrader.paper.rows import along, by_ticker, widened
from clustertrader.paper.store import STRATEGY
from clustertrader.paper.sub_account import Plan, SubAccount, SubAccountState

NEUTRAL_TILT = 0.1
"""A book whose net exposure is within this share of its gross is kept in balance."""


class RemoteDesk:
    """Only listens while bars pass, so that history cannot trade. `settle` acts once the last bar is known."""

    def __init__(
        self, tickers: Sequence[str], terms: Terms, band: float, limits: Limits, state: SubAccountState | None
    ) -> None:
        self.journal, self.terms, self._state = Journal(), terms, state
        self._marks = Marks(len(tickers))
        self._listed, self._rules, self._fill, self._limits = (
            list(tickers),
            OrderRules.of(terms, band),
            terms.fill,
            limits,
        )
        self._bars: list[tuple[int, np.ndarray, np.ndarray]] = []
        self._weights: np.ndarray | None = None

    def begin_session(self, bar: Bar) -> None:
        self._bars.append((bar.day, bar.quote, fill_prices(self._fill, bar)))
        self._marks.update(bar)
        self._bar, self._weights = bar, None

    def holdings(self) -> Holdings:
        state, prices = self._state, self._marks.prices
        shares = along(self._listed, state.shares if state else {})
        equity = (state.cash if state else self.terms.cash) + float(shares @ prices)
        return Holdings(equity, shares, prices, self.terms, costs_of(self.terms, self._bar.bars.fields), self._bar)

    def submit(self, weights: np.ndarray) -> None:
        self._weights = weights

    def end_session(self) -> None:
        pass

    def settle(self, sub_account: SubAccount) -> None:
        """Record the sessions since the last run, and turn a decision into the sub-account's plan."""
        file, state, today = sub_account.file, sub_account.state, self._bars[-1][0]
        last = file.last_day()
        recorded = today - 1 if last is None else last
        fills, splits, decided = file.fills(recorded + 1), file.splits(), file.last_decision_day()
        known = {fill.ticker: fill.price for fill in fills} | state.marks
        tickers = [*self._listed, *sorted((known.keys() | state.shares.keys()) - set(self._listed))]
        columns = {ticker: column for column, ticker in enumerate(tickers)}

        def split_since(day: int) -> np.ndarray:
            ratios = np.ones(len(tickers))
            for split in splits:
                if split.day > day and split.ticker in columns:
                    ratios[columns[split.ticker]] *= split.ratio
            return ratios

        basis = self._venue_basis(sub_account, tickers)
        marks = earlier = np.full(len(tickers), np.nan)
        idle = np.full(len(tickers), HALT_LIMIT)
        ratios = {day: split_since(day) for day in {fill.day for fill in fills}}
        for day, close, prices in self._bars:
            close = widened(close, len(tickers)) * basis
            earlier = np.where(idle < HALT_LIMIT, marks, np.nan)
            marks, idle = np.where(close > 0, close, marks), np.where(close > 0, 0, idle + 1)
            if day <= recorded:
                continue
            marks = np.where(idle < HALT_LIMIT, marks, along(tickers, known, 1.0))
            if decided is not None:
                file.note_backtest_prices(tickers, widened(prices, len(tickers)) * basis * split_since(decided))
            # The account as it stood at that close: later fills are taken back.
            shares, cash, traded = along(tickers, state.shares), state.cash, 0.0
            for fill in fills:
                if fill.day > day:
                    shares[columns[fill.ticker]] -= fill.shares * ratios[fill.day][columns[fill.ticker]]
                    cash += fill.shares * fill.price
                elif fill.day > recorded and fill.plan:
                    traded += abs(fill.shares) * fill.price
            sub_account.notes += self._limits.price_notes(tickers, day, close, np.where(shares, earlier, np.nan))
            equity = cash + float(shares @ marks)
            file.add_sessions(STRATEGY, [Session(day, equity, cash, 0.0, 0.0, traded, shares=shares, marks=marks)])
            recorded = day
        if self._weights is not None:
            weights = widened(self._weights, len(tickers), 0.0) * (idle < HALT_LIMIT)
            state.plan = self._plan(sub_account, tickers, weights, marks, earlier)

    def _venue_basis(self, sub_account: SubAccount, tickers: list[str]) -> np.ndarray:
        """On the day of a split, bars and positions change at different times. This brings bars to the positions."""
        basis, (day, close, _) = np.ones(len(tickers)), self._bars[-1]
        for ticker, _, ratio in sub_account.splits_after(day, self._listed):
            column, quote = tickers.index(ticker), sub_account.prices.get(ticker_key(ticker))
            if quote and close[column] > 0:
                choices = np.array([1, ratio, 1 / ratio])
                basis[column] = choices[np.abs(np.log(close[column] * choices / quote)).argmin()]
        return basis

    def _plan(
        self, sub_account: SubAccount, tickers: list[str], weights: np.ndarray, marks: np.ndarray, earlier: np.ndarray
    ) -> Plan:
        day, shares = self._bars[-1][0], along(tickers, sub_account.state.shares)
        involved = (weights != 0) | (shares != 0)
        for known in (earlier, along([ticker_key(ticker) for ticker in tickers], sub_account.prices, np.nan)):
            self._limits.check_prices(tickers, day, marks, np.where(involved, known, np.nan))
        equity = sub_account.state.cash + float(shares @ marks)
        if equity <= 0:
            sub_account.notes.append("The strategy's equity is gone, so its holdings are closed.")
            weights, orders = np.zeros(len(tickers)), -shares
        else:
            orders = plan_orders(weights, shares, marks, equity, self._rules)
            self._limits.check_additions(tickers, split_orders(orders, shares)[1] * marks, equity)
        sub_account.file.add_decision(day, by_ticker(tickers, weights), by_ticker(tickers, orders))
        if self._fill == "same-close":
            sub_account.file.note_backtest_prices(tickers, marks)
        longs, shorts = float(weights[weights > 0].sum()), -float(weights[weights < 0].sum())
        neutral = abs(longs - shorts) < NEUTRAL_TILT * (longs + shorts)
        targets = by_ticker(tickers, shares + orders)
        # An order of the last plan may yet fill, and its shares are then to be closed.
        priced = by_ticker(tickers, marks)
        prices = {order.ticker: priced.get(order.ticker, 1.0) for order in sub_account.file.live_orders()}
        prices |= by_ticker(tickers, marks * involved)
        return Plan(
            name=to_text(day),
            day=day,
            targets={ticker: targets.get(ticker, 0.0) for ticker in prices},
            prices=prices,
            kept=list(by_ticker(tickers, shares * (orders == 0))) if self._rules.band else [],
            balance=longs / shorts if neutral else 0.0,
        )
