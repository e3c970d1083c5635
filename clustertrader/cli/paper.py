"""The `paper` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clustertrader.cli import options

if TYPE_CHECKING:
    from clustertrader.paper import Cycle

CYCLE_KEYS = ("venue", "as_of", "max_move", "max_order", "wait", "url", "data_url")

account_option = click.option("--account", type=options.PATH, required=True, help="The account's SQLite file.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the orders and change nothing.")
wait_option = click.option(
    "--wait", type=click.FloatRange(0, 86_400), help="Seconds to wait for a remote venue's fills.  [default: 120]"
)


@click.group()
def paper() -> None:
    """Trade day by day on a simulated or an Alpaca paper account."""


def _show_cycle(cycle: "Cycle", dry_run: bool, headline: str | None = None) -> None:
    import pandas as pd

    from clustertrader.cli.console import say, show_notes, show_table
    from clustertrader.reports.tables import formatted

    headline = headline or ("New targets" if cycle.decided else "No new decision")
    count = f"{len(cycle.sent)} order{'' if len(cycle.sent) == 1 else 's'}"
    outcome = f"Dry run: {count} would be sent, and nothing was changed" if dry_run else f"{count} sent"
    say(f"{cycle.date}: {headline}. {outcome}.", bold=True)
    if cycle.sent:
        columns = ["ticker", "shares"] if dry_run else ["ticker", "status", "shares", "filled"]
        show_table(formatted(cycle.orders[columns], digits=4), text_columns=columns.index("shares"))
    if cycle.waiting:
        say("These wait for other orders to fill:")
        show_table(formatted(pd.DataFrame(cycle.waiting.items(), columns=["ticker", "shares"]), digits=4))
    if not (cycle.finished or dry_run):
        say("Not finished: use `paper run` again while the market is open, or --watch.")
    show_notes(cycle.notes)


@paper.command()
@click.argument("spec", required=False)
@account_option
@click.option("--venue", metavar="NAME", help="local, which is simulated, or alpaca.  [default: local]")
@click.option("--as-of", metavar="DATE", help="Replay a past day on the local venue, seeing nothing later.")
@dry_run_option
@click.option("--watch", is_flag=True, help="Keep running, on the exchange's calendar.")
@click.option("--tickers", metavar="A,B,C", help="Download these stocks' prices, instead of --prices.")
@click.option("--sp500", is_flag=True, help="Download the S&P 500's prices, instead of --prices.")
@options.together(options.data_options, options.account_options, options.target_options, wait_option)
@click.option("--max-move", type=float, help="The largest believable fall of a price in a day.  [default: 0.6]")
@click.option("--max-order", type=float, help="The most one order may add, as a multiple of equity.  [default: 1]")
@click.option("--alpaca-url", "url", metavar="URL", help="A loopback address in place of Alpaca's, for tests.")
@click.option("--alpaca-data-url", "data_url", metavar="URL", help="The same for Alpaca's prices.")
def run(
    spec: str | None, account: Path, dry_run: bool, watch: bool, tickers: str | None, sp500: bool, **given: Any
) -> None:
    """Reconcile, decide if a decision is due, and send the orders.

    The account remembers its SPEC, settings, venue and data, so later runs need only --account.
    """
    from clustertrader.cli.console import say, show_notes
    from clustertrader.cli.inputs import Inputs
    from clustertrader.paper import Cycle, PaperAccount
    from clustertrader.runners.run import short_spec

    chosen = {key: value for key in CYCLE_KEYS if (value := given.pop(key)) is not None}
    inputs = Inputs(given)
    data, names = inputs.data, [name.strip().upper() for name in (tickers or "").split(",") if name.strip()]
    if given["factors"] is None and data.pop("factors", None):
        show_notes([f"The factor file in {inputs.config} is ignored: factor files lag, so paper trading has none."])
    if (names or sp500) and given["prices"] is None:  # they override the prices of a run.toml
        data = {key: value for key, value in data.items() if key not in ("prices", "opens", "synthetic")}
    spec = spec or (short_spec(inputs.file.strategy) if inputs.file.strategy else None)
    chosen |= inputs.settings | {"data": data, "tickers": names, "sp500": sp500, "dry_run": dry_run}
    if not watch:
        _show_cycle(PaperAccount(account).run(spec, **chosen), dry_run)
        return
    for outcome, wake in PaperAccount(account).watch(spec, **chosen):
        if isinstance(outcome, Cycle):
            _show_cycle(outcome, dry_run)
        else:
            say(str(outcome))
        say(f"Next cycle at {wake:%Y-%m-%d %H:%M} UTC.")


@paper.command()
@account_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(account: Path, as_json: bool) -> None:
    """Show holdings, drift, open orders and the benchmark."""
    import pandas as pd

    from clustertrader.cli.console import say, show_notes, show_table
    from clustertrader.paper import PaperAccount
    from clustertrader.reports.tables import formatted

    found = PaperAccount(account).status()
    if as_json:
        click.echo(json.dumps(found, indent=2, allow_nan=False))
        return
    say(f"{found['strategy']} on the {found['venue']} venue", bold=True)
    say(
        f"Equity {found['equity']:,.2f}, of which cash {found['cash']:,.2f}. Orders sent: {found['orders']}.",
        f"From {found['start']} to the close of {found['date']} it returned {found['total_return']:.2%}, and the "
        f"equal-weight benchmark {found['benchmark_return']:.2%}.",
    )
    if found["holdings"]:
        table = pd.DataFrame(found["holdings"])
        shares = {name: table[name].map("{:.2%}".format) for name in ("weight", "target", "drift")}
        show_table(formatted(table.assign(**shares), digits=4))
    say(f"Open orders: {len(found['open_orders'])}")
    if found["open_orders"]:
        table = pd.DataFrame(found["open_orders"])[["ticker", "status", "shares", "filled"]]
        show_table(formatted(table, digits=4), text_columns=2)
    if found["other_holdings"]:
        say(f"Not the strategy's, and left alone: {', '.join(found['other_holdings'])}")
    show_notes(found["notes"])


@paper.command()
@account_option
@click.option("--out", type=options.PATH, default="paper-report", show_default=True, help="The folder for the output.")
def report(account: Path, out: Path) -> None:
    """Write the tear sheet, and compare the fills with a backtest's."""
    from clustertrader.cli.console import say, show_notes
    from clustertrader.paper import PaperAccount

    record = PaperAccount(account).report(out)
    say(record.result.title, bold=True)
    say(*record.findings)
    show_notes(record.notes)
    say(f"Saved in {out}. Open {out / 'report.html'}")


@paper.command()
@options.together(account_option, dry_run_option, wait_option)
def flatten(account: Path, dry_run: bool, wait: float | None) -> None:
    """Cancel the strategy's orders and close its holdings. Other holdings are left alone."""
    from clustertrader.cli.console import show_notes
    from clustertrader.paper import PaperAccount

    cycle = PaperAccount(account).flatten(dry_run=dry_run, **({} if wait is None else {"wait": wait}))
    _show_cycle(cycle, dry_run, "Flattening")
    show_notes(["A run on a later session enters again. To stay flat, stop the cron job or the watch."])


COMMANDS = [paper]
