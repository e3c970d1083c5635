"""The commands that run strategies over history."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clustertrader.cli import options

if TYPE_CHECKING:
    from clustertrader.reports.comparison import Comparison

RUN_FILES = ("returns.csv", "run.toml")


@click.command()
@click.argument("spec", required=False)
@options.together(options.data_options, options.run_options, options.output_options())
def backtest(spec: str | None, out: Path, report: bool, **given: Any) -> None:
    """Run one strategy beside the equal-weight benchmark."""
    from clustertrader.cli.console import say, say_where, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.reports.tables import describe_terms, metrics_table
    from clustertrader.runners import backtest as runner
    from clustertrader.runners.run import Run

    inputs = Inputs(given)
    spec = inputs.strategy(spec)
    Run.of(spec, inputs.settings)  # a typing error should not wait for the data
    result = runner.backtest(spec, inputs.market_for(out, report, RUN_FILES), **inputs.settings)
    result.save(out, report=report)
    say(result.title, bold=True)
    say(describe_terms(result))
    show_table(metrics_table(result))
    show_notes(result.notes)
    say_where(out, report)


@click.command()
@click.argument("spec", required=False)
@options.together(
    options.data_options, options.end_option, options.account_options, options.target_options, options.jobs_option
)
@click.option("--to", type=options.PATH, help="Also save them as a CSV file.")
def weights(spec: str | None, to: Path | None, **given: Any) -> None:
    """Show the target weights at the last close."""
    from clustertrader.cli.console import say, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.files import check_output_file, output_file, write_csv
    from clustertrader.reports.tables import formatted
    from clustertrader.results.notes import market_notes
    from clustertrader.runners import backtest as runner
    from clustertrader.runners.run import Run

    inputs = Inputs(given)
    spec = inputs.strategy(spec)
    # A saved run ends on its last date, but these are today's weights.
    settings: dict[str, Any] = inputs.settings | {"start": None, "end": given["end"]}
    run = Run.of(spec, settings)
    if to:
        check_output_file(to, "weights", inputs.market.input_paths)
    targets = runner.weights(spec, inputs.market, **settings)
    table = targets.sort_values(ascending=False, kind="stable").reset_index(name="weight")
    if to:
        with output_file(to, "weights", inputs.market.input_paths) as draft:
            write_csv(table, draft)
    say(f"Target weights at the close of {targets.name:%Y-%m-%d}", bold=True)
    show_table(formatted(table, digits=6))
    show_notes(market_notes(inputs.market, run.spec or ""))


def _show_comparison(comparison: "Comparison", out: Path, report: bool) -> None:
    from clustertrader.cli.console import say, say_where, show_notes, show_table
    from clustertrader.reports.tables import describe_terms, summary_table

    say(comparison.title, bold=True)
    say(describe_terms(comparison.results[0]))
    show_table(summary_table(comparison.ranking))
    say(*comparison.findings)
    show_notes(comparison.notes)
    say_where(out, report)


@click.command()
@click.argument("specs", nargs=-1)
@options.together(options.data_options, options.run_options, options.output_options())
@options.switch("controls", "Also run each signal on sectors, random clusters and one cluster.  [default: on]")
@click.option("--seeds", type=int, help="How many seeds to try each clustering with.  [default: 5]")
def compare(
    specs: tuple[str, ...], out: Path, report: bool, controls: bool | None, seeds: int | None, **given: Any
) -> None:
    """Run strategies side by side, and judge if their edge is real."""
    from clustertrader.cli.inputs import Inputs
    from clustertrader.runners import compare as runner

    inputs = Inputs(given)
    strategies = list(specs) or inputs.file.strategies or [inputs.strategy(None)]
    study = inputs.study(controls=controls, seeds=seeds)
    comparison = runner.compare(strategies, inputs.market_for(out, report, RUN_FILES), **study, **inputs.settings)
    comparison.save(out, report=report)
    _show_comparison(comparison, out, report)


@click.command()
@options.together(options.output_options("demo-results"), options.seed_option, options.jobs_option)
def demo(out: Path, report: bool, seed: int | None, jobs: int | None) -> None:
    """Compare the main strategies on a synthetic market. Needs no files and no network."""
    from clustertrader.files import check_output_folder
    from clustertrader.market import synthetic_market
    from clustertrader.runners import compare as runner
    from clustertrader.runners.settings import Settings

    check_output_folder(out, names=[*RUN_FILES, *["report.html"] * report])
    seed = Settings(seed=seed or 0).seed
    comparison = runner.compare(
        ["dynmsa-bottom", "statarb"], synthetic_market(seed=seed), seeds=3, seed=seed, jobs=jobs
    )
    comparison.save(out, report=report)
    _show_comparison(comparison, out, report)


@click.command()
@click.argument("spec", required=False)
@click.option("--grid", multiple=True, metavar="KEY=A,B,C", help="A parameter or setting, and the values to try.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, instead of this machine's cores.")
@options.together(options.data_options, options.run_options, options.output_options("sweep-results"))
def sweep(
    spec: str | None, grid: tuple[str, ...], scheduler: str | None, out: Path, report: bool, **given: Any
) -> None:
    """Try a grid of parameters, and measure the luck in the best.

    Each run is saved as it ends. Repeat the command to resume.
    """
    from clustertrader.cli.console import say, say_where, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.reports.tables import summary_table
    from clustertrader.runners import sweep as runner

    inputs = Inputs(given)
    study: dict[str, Any] = {"grid": {}} | inputs.study(grid=runner.parse_grid(grid) or None)
    market = inputs.market_for(out, report, RUN_FILES)
    found = runner.sweep(inputs.strategy(spec), market, **study, out=out, scheduler=scheduler, **inputs.settings)
    found.save(out, report=report)
    say(found.title, bold=True)
    show_table(summary_table(found.ranking.head(15)))
    say(*found.verdicts)
    show_notes(found.notes)
    say_where(out, report)


COMMANDS = [demo, backtest, compare, sweep, weights]
