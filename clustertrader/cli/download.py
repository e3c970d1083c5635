"""The command that fetches data."""

from pathlib import Path
from typing import Any

import click

from clustertrader.cli import options


@click.command()
@click.argument("names", nargs=-1, metavar="[TICKER]...")
@click.option("--tickers", metavar="FILE|A,B,..", help="A list of tickers, or a file that holds one.")
@click.option("--sp500", is_flag=True, help="The S&P 500's present and former members, with sectors and membership.")
@click.option("--start", metavar="DATE", help="The first date.  [default: 2005-01-01, or the first one saved]")
@options.end_option
@click.option("--factors/--no-factors", default=True, help="Fetch the daily Fama-French factors too.")
@click.option("--out", type=options.PATH, default="data", show_default=True, help="The folder to fill or update.")
def download(names: tuple[str, ...], tickers: str | None, out: Path, **given: Any) -> None:
    """Fetch adjusted prices from Yahoo, and write a run.toml for them.

    Repeat the command to resume it, or to bring the folder up to date.
    """
    from clustertrader.cli.console import say, show_notes
    from clustertrader.market.download import download as fetch
    from clustertrader.market.download.histories import list_failures
    from clustertrader.market.reading import read_ticker_list

    wanted = " ".join(names).replace(",", " ").split() + (read_ticker_list(tickers) if tickers else [])
    done = fetch(wanted, out, **given)
    say(*list_failures(done.failed).splitlines())
    show_notes(done.notes)
    say(f"{out} holds prices for {len(done.tickers)} tickers; {len(done.failed)} failed.", bold=True)
    say(f"Next: clustertrader backtest --config {done.config}")


COMMANDS = [download]
