"""Options that commands share. None stands for "not given", so that a run.toml can fill it in."""

from collections.abc import Callable
from itertools import chain, count
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def switch(name: str, help: str) -> Decorator:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


data_options = together(
    click.option("--prices", metavar="PATH", help="Daily prices: a CSV, Parquet or Excel file, or a folder of them."),
    click.option("--opens", metavar="PATH", help="Opening prices, if the price file has none."),
    click.option("--sectors", metavar="PATH", help="A table of ticker and sector."),
    click.option("--membership", metavar="PATH", help="Index membership: ticker, start_date, end_date."),
    click.option("--factors", metavar="PATH", help="A daily Fama-French file."),
    click.option("--index", metavar="TICKER|PATH", help="The market index, which is not traded."),
    click.option("--calendar", metavar="CODE", help="The exchange, such as XNYS. Inferred by default."),
    click.option("--columns", multiple=True, metavar="ROLE=NAME,..", help="Name columns, as in close=Kurs,date=Tag."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates like 01/02/24."),
    click.option("--decimal", type=click.Choice([".", ","]), help="For numbers such as 1,234."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--duplicates", type=click.Choice(["error", "first", "last"]), help="Which conflicting row counts."),
    click.option("--nonpositive", type=click.Choice(["error", "missing"]), help="For prices at or below zero."),
    switch("allow-unmatched", "Accept a sector or membership table that matches few tickers."),
    click.option("--config", type=PATH, help="A run.toml. Other options override it."),
)
seed_option = click.option("--seed", type=int, help="Seeds the clustering.  [default: 0]")
jobs_option = click.option("--jobs", type=int, help="Worker processes.  [default: all cores, for long work]")
end_option = click.option("--end", metavar="DATE", help="The last date.")
start_option = click.option("--start", metavar="DATE", help="The first decision date. Earlier rows are history.")
target_options = together(
    click.option("--max-weight", type=float, help="The most in any one name, as a share of equity."),
    click.option("--max-gross", type=float, help="The most in longs plus shorts, as a multiple of equity."),
    switch("regime", "Hold less while the market is in a state of high correlation."),
    seed_option,
)
account_options = together(
    click.option("--fill", type=click.Choice(["next-open", "next-close", "same-close"]), help="[default: next-open]"),
    click.option("--cost-bps", type=float, help="Cost in basis points of traded value.  [default: 5]"),
    click.option("--borrow-bps", type=float, help="Yearly cost of shorts in basis points.  [default: 50]"),
    click.option("--cash", type=float, help="Starting capital.  [default: 1000000]"),
    click.option("--risk-free", type=float, help="Yearly interest on cash; 0.04 is 4%.  [default: 0]"),
    click.option("--delisting-return", type=float, help="Applied to a delisted stock's last price.  [default: 0]"),
    click.option("--band", type=float, help="Leave holdings alone that are this near their target weight."),
    switch("whole-shares", "Trade no fractions of a share."),
)
run_options = together(
    start_option,
    end_option,
    account_options,
    target_options,
    click.option("--broker", type=click.Choice(["panel", "backtrader"]), help="[default: panel]"),
    jobs_option,
)


def _unused_folder() -> Path:
    """Without --out, no run replaces an earlier one."""
    names = chain(["results"], (f"results-{number}" for number in count(2)))
    return next(path for path in map(Path, names) if not path.exists())


def output_options(default: str | None = None) -> Decorator:
    about = f"The folder for the output.  [default: {default or 'results, or results-2 if that exists'}]"
    return together(
        click.option("--out", type=PATH, default=default or _unused_folder, help=about),
        click.option("--report/--no-report", default=True, help="Write the HTML pages too."),
    )
