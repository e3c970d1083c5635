"""Options that commands share. None stands for "not given", so that a run.toml can fill it in."""

import dataclasses
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from clustertrader.execution.terms import Terms
from clustertrader.parameters import defaults_of, hints_of
from clustertrader.portfolio.options import TargetOptions
from clustertrader.runners.settings import Settings
from clustertrader.specs import parse_value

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
    click.option("--field", "fields", multiple=True, metavar="NAME=PATH", help="A table of dates by stocks."),
    click.option("--index", metavar="TICKER|PATH", help="The market index, which is not traded."),
    click.option("--calendar", metavar="CODE", help="The exchange, such as XNYS. Inferred by default."),
    click.option("--top", type=int, metavar="N", help="Trade only the N most traded stocks, by the past alone."),
    switch("screen", "Set bad prices aside, and bridge holidays.  [default: on]"),
    click.option("--columns", multiple=True, metavar="ROLE=NAME,..", help="Name columns, as in close=Kurs,date=Tag."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates like 01/02/24."),
    click.option("--decimal", type=click.Choice([".", ","]), help="For numbers such as 1,234."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252, as in gbk."),
    click.option("--duplicates", type=click.Choice(["error", "first", "last"]), help="Which conflicting row counts."),
    click.option("--nonpositive", type=click.Choice(["error", "missing"]), help="For prices at or below zero."),
    switch("allow-unmatched", "Accept a sector or membership table that matches few tickers."),
    click.option("--config", type=PATH, help="A run.toml. Other options override it."),
)


def setting_options(*names: str) -> Decorator:
    """Options for some of the `Settings`, which alone declare and check them."""
    fields = {field.name: field for field in dataclasses.fields(Settings)}
    return together(*(_setting_option(fields[name]) for name in names))


def _setting_option(field: dataclasses.Field[Any]) -> Decorator:
    about, metavar, hint = field.metadata["about"], field.metadata["metavar"], hints_of(Settings)[field.name]
    name = field.metadata["option"] or field.name.replace("_", "-")
    if hint is bool:
        return switch(name, about)
    if field.default not in (None, ()):
        about += f"  [default: {str(field.default).removesuffix('.0')}]"
    if get_origin(hint) is Literal:
        return click.option(f"--{name}", type=click.Choice(get_args(hint)), help=about)
    kind = str if metavar in ("DATE", "PATH", "SPEC") else _number_or_word
    multiple = isinstance(field.default, tuple)
    return click.option(f"--{name}", field.name, type=kind, metavar=metavar or "NUMBER", multiple=multiple, help=about)


def _number_or_word(text: str) -> Any:
    value = parse_value(text)
    return "none" if value is None else value


seed_option, jobs_option = setting_options("seed"), setting_options("jobs")
start_option, end_option = setting_options("start"), setting_options("end")
account_options = setting_options(*defaults_of(Terms))
target_options = setting_options(*defaults_of(TargetOptions))
run_options = together(
    start_option, end_option, account_options, target_options, setting_options("broker"), jobs_option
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
