"""Alpaca's paper venue as a broker for a user's own Cerebro."""

from typing import Any

from clustertrader.paper.remote_broker import RemoteBroker


class AlpacaBroker(RemoteBroker):
    """Trades one clustertrader strategy on an Alpaca paper account, with the file `account` as its journal.

    The strategy decides only on the last bar, which must be the exchange's latest finished session, and orders go out
    as the run ends. `cycle` then says what was done. `cash` is the most that the strategy starts with. `dry_run`,
    `wait`, `max_move`, `max_order`, `url` and `data_url` are those of `PaperAccount.run`.

    Examples
    --------
    >>> cerebro.broker = AlpacaBroker(account="arb.db", cash=50_000)  # doctest: +SKIP
    """

    params: Any = (("venue", "alpaca"),)
