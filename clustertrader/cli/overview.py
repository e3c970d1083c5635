"""How a command that saved a folder ends."""

from pathlib import Path

from clustertrader.cli.console import say, say_where, show_notes, show_table
from clustertrader.reports.page import Page


def show_overview(page: Page, out: Path, report: bool) -> None:
    say(page.title, bold=True)
    say(page.subtitle)
    for table in page.tables:
        show_table(table)
    say(*page.findings)
    show_notes(page.notes)
    say_where(out, report)
