"""The command that looks at data."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from clustertrader.cli import options
from clustertrader.errors import InputError

SHOWN = 15


@contextmanager
def _reader_remarks() -> Iterator[list[logging.LogRecord]]:
    from logging.handlers import BufferingHandler

    from clustertrader.market.reading.options import log

    handler, level = BufferingHandler(capacity=10**9), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@click.command()
@options.data_options
@click.option("--to", type=options.PATH, metavar="FILE.parquet", help="Save the closes, a column per ticker.")
def check(to: Path | None, **given: Any) -> None:
    """Show what was read from your files, and what looks wrong."""
    from clustertrader.cli.console import say, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.files import output_file
    from clustertrader.market import checks
    from clustertrader.market.summary import describe
    from clustertrader.reports.tables import formatted

    if to and to.suffix.lower() not in (".parquet", ".pq"):
        raise InputError(f"--to saves a Parquet file, so {to} should end in .parquet.")
    with _reader_remarks() as remarks:
        market = Inputs(given).market
    if to:
        with output_file(to, "closes", market.input_paths) as draft:
            market.close.to_parquet(draft)
    say(*describe(market))
    warnings = [remark for remark in remarks if remark.levelno > logging.INFO]
    others = [remark for remark in remarks if remark.levelno <= logging.INFO]
    show_notes(remark.getMessage() for remark in warnings + others[-SHOWN:])
    suspects = checks.suspect_prices(market).drop(columns="settled")
    is_split = suspects["kind"] == "unadjusted split"
    for title, table in (
        ("Gaps", checks.gaps(market)),
        (f"Stale runs of {checks.STALE_RUN} or more sessions", checks.stale_runs(market)),
        ("Suspected unadjusted splits", suspects[is_split]),
        ("Other suspect prices", suspects[~is_split]),
    ):
        if "move" in table:
            table = table.sort_values("move", key=lambda move: (1 + move).combine(1 / (1 + move), max), ascending=False)
        say(f"{title}: {len(table) or 'none'}" + f", the largest {SHOWN} shown" * (len(table) > SHOWN), bold=True)
        if len(table):
            show_table(formatted(table.head(SHOWN), percent=["move"]), text_columns=3 if "move" in table else 2)
    if to:
        say(f"Saved the closes in {to}.")


COMMANDS = [check]
