"""What the `paper` commands print."""

import json
from typing import Any

import pandas as pd

from clustertrader.cli.advice import as_options
from clustertrader.cli.console import say, show_notes, show_table
from clustertrader.paper import Cycle
from clustertrader.paper.reporting.order_list import order_list
from clustertrader.reports.tables import formatted

SHOWN_ORDERS = 15


def show_cycle(cycle: Cycle, dry_run: bool, headline: str | None = None) -> None:
    headline = headline or ("New targets" if cycle.decided else "No new decision")
    count = f"{len(cycle.sent)} order{'' if len(cycle.sent) == 1 else 's'}"
    outcome = f"Dry run: {count} would be sent, and nothing was changed" if dry_run else f"{count} sent"
    say(f"{cycle.date}: {headline}. {outcome}.", bold=True)
    if cycle.sent:
        orders = order_list(cycle.sent)
        buys, sells = (orders.loc[orders["side"] == side, "value"] for side in ("buy", "sell"))
        say(f"Buys: {len(buys)}, worth {buys.sum():,.2f}. Sells: {len(sells)}, worth {sells.sum():,.2f}.")
        columns = ["ticker", "side", "shares", "price", "value", *([] if dry_run else ["status"])]
        largest = orders.sort_values("value", ascending=False).head(SHOWN_ORDERS)
        show_table(formatted(largest[columns], digits=2), text_columns=2)
        if len(orders) > SHOWN_ORDERS:
            say(f"These are the {SHOWN_ORDERS} largest. `paper run` lists all with --json or --orders-to.")
    if cycle.waiting:
        say(f"Waiting for other orders to fill: {len(cycle.waiting)}")
        show_table(formatted(pd.DataFrame(cycle.waiting.items(), columns=["ticker", "shares"]).head(SHOWN_ORDERS)))
    if not (cycle.finished or dry_run or cycle.stuck):
        say("Not finished: use `paper run` again while the market is open, or --watch.")
    show_notes(cycle.notes)


def cycle_json(cycle: Cycle, dry_run: bool) -> str:
    orders = order_list(cycle.sent)
    described = {"date": cycle.date, "decided": cycle.decided, "dry_run": dry_run, "finished": cycle.finished}
    totals = {f"{side}_value": orders.loc[orders["side"] == side, "value"].sum() for side in ("buy", "sell")}
    listed = orders.astype(object).where(orders.notna(), None).to_dict("records")
    rest = {"orders": listed, "waiting": cycle.waiting, "notes": list(map(as_options, cycle.notes))}
    return json.dumps(described | totals | rest, allow_nan=False)


def show_status(found: dict[str, Any]) -> None:
    say(f"{found['strategy']} on the {found['venue']} venue", bold=True)
    say(
        f"Equity {found['equity']:,.2f}, of which cash {found['cash']:,.2f}. Orders sent: {found['orders']}.",
        f"From {found['start']} to the close of {found['date']} it returned {found['total_return']:.2%}, and the "
        f"equal-weight benchmark {found['benchmark_return']:.2%}.",
    )
    say(f"Last successful run: {found['last_run'] or 'not recorded'}")
    if failure := found["last_failure"]:
        since = ", and a run has succeeded since" if failure["resolved"] else ""
        say(f"Last failure, at {failure['time']}{since}: {failure['cause']}", bold=not since)
    say(*(f"After {each['date']}: {each['change']}." for each in found["changes"][-3:]))
    if found["holdings"]:
        table = pd.DataFrame(found["holdings"])
        shares = {name: table[name].map("{:.2%}".format) for name in ("weight", "target", "drift")}
        show_table(formatted(table.assign(**shares), digits=2))
    say(f"Open orders: {len(found['open_orders'])}")
    if found["open_orders"]:
        table = pd.DataFrame(found["open_orders"])[["ticker", "status", "shares", "filled"]]
        show_table(formatted(table, digits=2), text_columns=2)
    if found["other_holdings"]:
        say(f"Not the strategy's, and left alone: {', '.join(found['other_holdings'])}")
    show_notes(found["notes"])
