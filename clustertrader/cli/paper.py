"""The `paper` commands."""

import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clustertrader.cli import options
from clustertrader.errors import InputError, some

if TYPE_CHECKING:
    from clustertrader.cli.inputs import Inputs

CYCLE_KEYS = ("venue", "as_of", "max_move", "max_order", "wait", "url", "data_url", "orders_to", "orders_format")

account_option = click.option("--account", type=options.PATH, required=True, help="The account's SQLite file.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the orders and change nothing.")
wait_option = click.option(
    "--wait", type=click.FloatRange(0, 86_400), help="Seconds to wait for a remote venue's fills.  [default: 120]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
orders_options = options.together(
    click.option("--orders-to", type=options.PATH, help="Write the orders to this file, to trade them elsewhere."),
    click.option(
        "--orders-format", type=click.Choice(["csv", "ibkr"]), help="ibkr is a Basket Trader file.  [default: csv]"
    ),
)


@click.group()
def paper() -> None:
    """Trade day by day on a simulated or an Alpaca paper account."""


@contextmanager
def _failing_in_one_line() -> Iterator[None]:
    """What cron mails should say the cause, even where that is in a user's own signal."""
    from clustertrader.paper.run_log import one_line

    try:
        yield
    except InputError as error:
        raise InputError(one_line(error)) from error
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        raise click.ClickException(f"{one_line(error)} ({where.filename}, line {where.lineno})") from error


def _renames(pairs: tuple[str, ...]) -> dict[str, str]:
    names = {old.strip(): new.strip() for old, _, new in (pair.partition("=") for pair in pairs)}
    if len(names) < len(pairs) or not all([*names, *names.values()]):
        raise InputError("--rename should have the form OLD=NEW, once for each old ticker.")
    return names


@paper.command()
@click.argument("spec", required=False)
@account_option
@click.option("--venue", metavar="NAME", help="local, which is simulated, or alpaca.  [default: local]")
@click.option("--as-of", metavar="DATE", help="Replay a past day on the local venue, seeing nothing later.")
@dry_run_option
@click.option("--watch", is_flag=True, help="Keep running, on the exchange's calendar.")
@click.option("--tickers", metavar="A,B,C", help="Download these stocks' prices, instead of --prices.")
@click.option("--sp500", is_flag=True, help="Download the S&P 500's prices, instead of --prices.")
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Carry a holding over to a new ticker. Repeatable.")
@options.together(json_option, orders_options)
@options.together(options.data_options, options.account_options, options.target_options, wait_option)
@click.option("--max-move", type=float, help="The largest believable fall of a price in a day.  [default: 0.6]")
@click.option("--max-order", type=float, help="The most one order may add, as a multiple of equity.  [default: 1]")
@click.option("--alpaca-url", "url", metavar="URL", help="A loopback address in place of Alpaca's, for tests.")
@click.option("--alpaca-data-url", "data_url", metavar="URL", help="The same for Alpaca's prices.")
def run(
    spec: str | None,
    account: Path,
    dry_run: bool,
    watch: bool,
    tickers: str | None,
    sp500: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Reconcile, decide if a decision is due, and send the orders.

    The account remembers its SPEC, settings, venue and data, so later runs need only --account.
    """
    from clustertrader.cli.console import say
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.paper_output import cycle_json, show_cycle
    from clustertrader.paper import Cycle, PaperAccount
    from clustertrader.paper.run_log import logged_run, one_line

    def show(cycle: Cycle) -> None:
        if as_json:
            click.echo(cycle_json(cycle, dry_run))
        else:
            show_cycle(cycle, dry_run)

    with _failing_in_one_line():
        held = PaperAccount(account)
        chosen = {key: value for key in CYCLE_KEYS if (value := given.pop(key)) is not None}
        with nullcontext() if dry_run else logged_run(held.path, failures_only=True):
            chosen["rename"] = _renames(given.pop("rename"))
            inputs = Inputs(given)
            spec = _strategy(spec, inputs)
        data, names = inputs.data, [name.strip().upper() for name in (tickers or "").split(",") if name.strip()]
        if (names or sp500) and given["prices"] is None:  # they override the prices of a run.toml
            data = {key: value for key, value in data.items() if key not in ("prices", "opens", "synthetic")}
        chosen |= inputs.settings | {"data": data, "tickers": names, "sp500": sp500, "dry_run": dry_run}
        if not watch:
            show(held.run(spec, **chosen))
            return
        for outcome, wake in held.watch(spec, **chosen):
            if isinstance(outcome, Cycle):
                show(outcome)
            elif as_json:
                click.echo(json.dumps({"failure": one_line(outcome)}))
            else:
                say(str(outcome))
            click.echo(f"Next cycle at {wake:%Y-%m-%d %H:%M} UTC.", err=as_json)


def _strategy(spec: str | None, inputs: "Inputs") -> str | None:
    """None leaves it to the account."""
    return inputs.strategy(spec) if spec or inputs.file.strategy else None


@paper.command()
@click.argument("spec", required=False)
@account_option
@click.option("--deposit", type=float, metavar="AMOUNT", help="Money to add or, if negative, to withdraw.")
@click.option("--config", type=options.PATH, help="A run.toml whose strategy and settings to take on.")
@options.together(options.account_options, options.target_options)
def change(spec: str | None, account: Path, deposit: float | None, **given: Any) -> None:
    """Alter the strategy, its settings or its cash, and keep the track record.

    SPEC is the whole new strategy. Settings that are left out stay. A change holds from the next session on.
    """
    from clustertrader.cli.console import say
    from clustertrader.cli.inputs import Inputs
    from clustertrader.paper import PaperAccount

    inputs = Inputs(given)
    spec = _strategy(spec, inputs)
    if not (spec or inputs.settings or deposit is not None):
        raise InputError("Give a SPEC, a setting or --deposit.")
    settings = {key: value for key, value in inputs.settings.items() if key != "cash" or given["cash"] is not None}
    made = PaperAccount(account).change(spec, deposit=deposit or 0.0, **settings)
    say(*(f"{each}." for each in made), "It holds from the next session on." if made else "The account is so already.")


@paper.command()
@options.together(account_option, json_option, orders_options)
def status(account: Path, as_json: bool, orders_to: Path | None, orders_format: str | None) -> None:
    """Show holdings, drift, open orders, the benchmark, and the last run and failure."""
    from clustertrader.cli.paper_output import show_status
    from clustertrader.paper import PaperAccount

    found = PaperAccount(account).status(orders_to=orders_to, orders_format=orders_format or "csv")
    if as_json:
        click.echo(json.dumps(found, indent=2, allow_nan=False))
    else:
        show_status(found)


@paper.command()
@account_option
@click.option("--out", type=options.PATH, default="paper-report", show_default=True, help="The folder for the output.")
def report(account: Path, out: Path) -> None:
    """Write a page of holdings, fills and returns beside a backtest's, and the tear sheet."""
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
    from clustertrader.cli.paper_output import show_cycle
    from clustertrader.paper import PaperAccount

    cycle = PaperAccount(account).flatten(dry_run=dry_run, **({} if wait is None else {"wait": wait}))
    show_cycle(cycle, dry_run, "Flattening")
    if cycle.stuck and not dry_run:
        raise InputError(f"Still open: {some([f'{ticker} ({why})' for ticker, why in cycle.stuck.items()])}.")
    show_notes(["A run on a later session enters again. To stay flat, stop the cron job or the watch."])


COMMANDS = [paper]
