"""Printing tables and notes. Users' text is never read as markup."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from clustertrader.cli.advice import as_options


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    return console if console.is_terminal else Console(highlight=False, markup=False, emoji=False, width=140)


def say(*paragraphs: str, bold: bool = False) -> None:
    console = _console()
    for paragraph in paragraphs:
        console.print(Text(as_options(paragraph), style="bold" if bold else ""), soft_wrap=not console.is_terminal)


def say_where(out: Path, report: bool) -> None:
    say(f"Saved in {out}." + (f" Open {out / 'report.html'}" if report else ""))


def show_notes(notes: Iterable[str]) -> None:
    say(*(f"Note: {note}" for note in notes))


def show_table(table: pd.DataFrame, *, text_columns: int = 1) -> None:
    """`table` holds text. The first `text_columns` are set to the left, the rest to the right."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(table.columns):
        # Stacked headers leave a wide table's room to the names in its first column.
        header = str(name).replace(" ", "\n").replace("-", "-\n") if len(table.columns) > 6 else str(name)
        shown.add_column(Text(header), justify="left" if position < text_columns else "right", overflow="fold")
    for row in table.itertuples(index=False):
        shown.add_row(*(Text(str(cell)) for cell in row))
    _console().print(shown)
