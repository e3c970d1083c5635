"""From the sessions that Cerebro showed, and a decision on the last of them, to records and a plan."""

from collections.abc import Callable

import numpy as np

from clustertrader.errors import some
from clustertrader.execution.costs import costs_of
from clustertrader.execution.costs.borrow import unshortable
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import Journal
from clustertrader.execution.marks import Marks
from clustertrader.execution.participation import most_traded
from clustertrader.execution.plan import OrderRules, credit_for, plan_orders, split_orders, without_shorts_in
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import HALT_LIMIT, Bar, BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.paper.guards import Limits, recent_prices
from clustertrader.paper.remote.corporate_actions import ended_by, key_of
from clustertrader.paper.remote.state import Plan
from clustertrader.paper.remote.sub_account import SubAccount
from clustertrader.paper.remote.valuation import Valuation
from clustertrader.paper.ticker_arrays import along, by_ticker, widened
from clustertrader.paper.venues.venue import VenueBars

NEUTRAL_TILT = 0.1
"""A book whose net exposure is within this share of its gross is kept in balance."""
Look = Callable[[Callable[[SubAccount], Holdings]], Holdings]
"""Calls a function on the reconciled sub-account, and saves nothing."""


class RemoteDesk:
    """Only listens while bars pass, so that history cannot trade. `settle` acts once the last bar is known."""

    def __init__(self, stocks: int, terms: Terms, band: float, limits: Limits, look: Look) -> None:
        self.journal, self.terms = Journal(), terms
        self._rules, self._limits, self._look = OrderRules.of(terms, band), limits, look
        self._marks = Marks(stocks)
        self._fetched: dict[str, VenueBars] = {}
        self._weights: np.ndarray | None = None

    def begin_session(self, bar: Bar) -> None:
        if (ratios := bar.split) is not None:
            self._marks.split(ratios)
        self._earlier = recent_prices(self._marks)
        self._marks.update(bar)
        self._bar, self._weights = bar, None

    def holdings(self) -> Holdings:
        return self._look(self._holdings)

    def submit(self, weights: np.ndarray) -> None:
        self._weights = weights

    def end_session(self) -> None:
        pass

    def _valued(self, sub_account: SubAccount) -> Valuation:
        bars = self._bar.bars.rows(0, self._bar.row + 1)
        valuation = Valuation(sub_account, bars, self._fetched)
        if splits := valuation.unannounced_splits():
            sub_account.learn(splits)
            valuation = Valuation(sub_account, bars, self._fetched)
        return valuation

    def _holdings(self, sub_account: SubAccount) -> Holdings:
        valuation, listed = self._valued(sub_account), slice(len(self._bar.close))
        prices = valuation.for_present_shares(valuation.closings[-1].believed)
        shares = along(valuation.tickers, sub_account.state.shares)
        equity, bar = sub_account.state.cash + float(shares @ prices), self._with_bans(sub_account, valuation.tickers)
        return Holdings(equity, shares[listed], prices[listed], self.terms, costs_of(self.terms, bar.bars.fields), bar)

    def _with_bans(self, sub_account: SubAccount, tickers: list[str]) -> Bar:
        """The last bar, with an endless cost of borrow where the venue opens no short."""
        bars, row, can_short = self._bar.bars, self._bar.row, sub_account.account.can_short
        banned = [
            not (can_short and (asset := sub_account.venue.asset(ticker)) and asset.tradable and asset.shortable)
            and sub_account.state.shares.get(ticker, 0) >= 0
            for ticker in tickers[: len(bars.tickers)]
        ]
        borrow = np.array(np.broadcast_to(bars.fields.get("borrow_bps", np.nan), bars.close.shape))
        borrow[row, banned] = np.inf
        fields = bars.fields | {"borrow_bps": borrow}
        return Bar(BarPanel(bars.sessions, bars.tickers, bars.close, fields, screening=bars.screening), row)

    def settle(self, sub_account: SubAccount) -> None:
        """Record the sessions since the last run, and turn a decision into the sub-account's plan."""
        valuation, state = self._valued(sub_account), sub_account.state
        tickers, last = valuation.tickers, valuation.closings[-1]
        valuation.record_sessions(self.terms.fill, self._limits)
        if unpriced := list(by_ticker(tickers, along(tickers, state.shares) * np.isnan(last.bar.quote))):
            day = to_text(last.bar.day)
            sub_account.notes.append(f"Held, without a close on {day}, and valued at the last: {some(unpriced)}.")
        prices = valuation.for_present_shares(last.believed)
        if self._weights is not None:
            state.plan = self._plan(sub_account, valuation, widened(self._weights, len(tickers), 0.0), prices)
        if state.plan and (most := most_traded(self.terms, self._bar)) is not None:
            shares = zip(tickers, (most / prices[: len(most)]).tolist(), strict=False)
            state.plan.most = {name: size for name, size in shares if size < np.inf and name in state.plan.targets}

    def _plan(self, sub_account: SubAccount, valuation: Valuation, weights: np.ndarray, prices: np.ndarray) -> Plan:
        state, file, tickers, last = sub_account.state, sub_account.file, valuation.tickers, valuation.closings[-1]
        day, shares, gaps = last.bar.day, along(tickers, state.shares), along(tickers, state.gaps)
        # A company that was bought stays in the strategy's window for some sessions.
        weights = weights * ((last.idle < HALT_LIMIT) & ~np.isin(tickers, ended_by(sub_account.actions)))
        bans = unshortable(self._with_bans(sub_account, tickers))
        banned = (weights < 0) & (False if bans is None else widened(bans, len(tickers), 0) > 0)
        weights = without_shorts_in(banned, weights)
        involved = (weights != 0) | (shares != 0)
        self._check_prices(sub_account, valuation, involved)
        equity = state.cash + float(shares @ prices)
        if equity <= 0:
            sub_account.notes.append("The strategy's equity is gone, so its holdings are closed.")
            weights, orders = np.zeros(len(tickers)), -shares
        else:
            orders = plan_orders(weights, shares, prices, equity, self._rules)
            orders[self._unseen(sub_account, valuation, (weights == 0) & (shares != 0))] = 0
            self._limits.check_additions(tickers, split_orders(orders, shares)[1] * prices, equity)
        file.add_decision(day, by_ticker(tickers, weights), by_ticker(tickers, orders))
        if self.terms.fill == "same-close":
            file.note_backtest_prices(tickers, last.believed)
        longs, shorts = float(weights[weights > 0].sum()), -float(weights[weights < 0].sum())
        # An order of the last plan may yet fill, and its shares are then to be closed.
        unsettled = (gaps != 0) | np.isin(tickers, [order.ticker for order in file.live_orders()])
        targets, sized_at = by_ticker(tickers, shares + orders), by_ticker(tickers, prices * (involved | unsettled))
        return Plan(
            name=to_text(day),
            day=day,
            targets={ticker: targets.get(ticker, 0.0) for ticker in sized_at},
            prices=sized_at,
            kept=list(by_ticker(tickers, shares * ((orders == 0) & ~unsettled))),
            balance=longs / shorts if abs(longs - shorts) < NEUTRAL_TILT * (longs + shorts) else 0.0,
            credit=credit_for(weights, equity, self.terms),
            obstacles=dict.fromkeys(by_ticker(tickers, banned), "cannot be shorted"),
            actions=[key_of(action) for action in sub_account.actions if action.day > day],
        )

    def _check_prices(self, sub_account: SubAccount, valuation: Valuation, involved: np.ndarray) -> None:
        """Against the close before, in the strategy's prices and in the venue's, and against the venue's quotes."""
        tickers, last = valuation.tickers, valuation.closings[-1]
        for prices, known in (
            (widened(self._bar.quote, len(tickers)), widened(self._earlier, len(tickers))),
            (last.bar.quote, last.earlier),
            (valuation.for_present_shares(last.quoted), along(tickers, sub_account.prices, np.nan)),
        ):
            settled = involved & last.has_bars & ~np.isin(tickers, list(sub_account.awaiting))
            self._limits.check_prices(tickers, last.bar.day, prices, np.where(settled, known, np.nan))

    def _unseen(self, sub_account: SubAccount, valuation: Valuation, dropped: np.ndarray) -> list[int]:
        """The columns of `dropped` that still trade, and that the strategy left out only for lack of a bar."""
        last, tickers = valuation.closings[-1], valuation.tickers
        # Screened prices keep a stock in the strategy's sight through a short gap.
        hidden = ~last.has_bars | ((last.idle > 0) & (last.idle < HALT_LIMIT) & (self._bar.bars.screening is None))
        assets = {column: sub_account.venue.asset(tickers[column]) for column in np.flatnonzero(dropped & hidden)}
        return [int(column) for column, asset in assets.items() if asset and asset.tradable]
