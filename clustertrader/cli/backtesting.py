"""The commands that run strategies over history."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from clustertrader.cli import options
from clustertrader.cli.startup import start_worker
from clustertrader.collector import import_for_good

RUN_FILES = ("returns.csv", "run.toml")
benchmark_option = options.setting_options("benchmark")


def _with_sheet_worker(command: Callable[..., None]) -> Callable[..., None]:
    """Start it before the command's own imports, during which the other cores are idle."""

    @wraps(command)
    def run(**given: Any) -> None:
        from clustertrader.reports.sheet_worker import sheet_worker

        with sheet_worker(given["report"], given["jobs"]):
            command(**given)

    return run


@click.command()
@click.argument("spec", required=False)
@options.together(options.data_options, options.run_options, benchmark_option, options.output_options())
@_with_sheet_worker
def backtest(spec: str | None, out: Path, report: bool, **given: Any) -> None:
    """Run one strategy beside the equal-weight benchmark."""
    start_worker(given["jobs"])
    import_for_good("clustertrader.cli.inputs", "clustertrader.runners.backtest")
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.overview import show_overview
    from clustertrader.reports.findings import describe_capacity
    from clustertrader.runners import backtest as runner
    from clustertrader.runners.run import Run

    inputs = Inputs(given)
    spec = inputs.strategy(spec)
    Run.of(spec, inputs.settings)  # a typing error should not wait for the data
    result = runner.backtest(spec, inputs.market_for(out, report, RUN_FILES), **inputs.settings)
    result.save(out, report=report)
    overview = result.overview()
    overview.findings += describe_capacity(result)
    show_overview(overview, out, report)


@click.command()
@click.argument("spec", required=False)
@options.together(
    options.data_options, options.end_option, options.account_options, options.target_options, options.jobs_option
)
@click.option("--to", type=options.PATH, help="Also save them as a CSV file.")
@click.option("--explain", multiple=True, metavar="TICKER", help="Say why a stock is held, or is not. Repeatable.")
def weights(spec: str | None, to: Path | None, explain: tuple[str, ...], **given: Any) -> None:
    """Show the target weights at the last close."""
    from clustertrader.cli.console import say, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.files import check_output_file, output_file, write_csv
    from clustertrader.reports.tables import formatted
    from clustertrader.results.explanation import Explainer
    from clustertrader.results.notes import engines_of, market_notes
    from clustertrader.runners import backtest as runner
    from clustertrader.runners.run import Run

    inputs = Inputs(given)
    spec = inputs.strategy(spec)
    # A saved run ends on its last date, but these are today's weights.
    settings: dict[str, Any] = inputs.settings | {"start": None, "end": given["end"]}
    run = Run.of(spec, settings)
    if to:
        check_output_file(to, "weights", inputs.market.input_paths)
    market, decider = runner.enter(run, inputs.market)
    explainer = Explainer(market, decider.log, decider)
    explanations = [str(explainer.explain(ticker)) for ticker in explain]
    table = explainer.targets(0).reset_index()
    if to:
        with output_file(to, "weights", inputs.market.input_paths) as draft:
            write_csv(table[["ticker", "weight"]], draft)
    say(f"Target weights at the close of {market.dates[-1]:%Y-%m-%d}", bold=True)
    if "score" in table:
        say(f"Score: {explainer.score_name}.")
    show_table(formatted(table, digits=6))
    say(*explanations)
    show_notes(market_notes(inputs.market, engines_of(decider)))


@click.command()
@click.argument("specs", nargs=-1)
@options.together(options.data_options, options.run_options, benchmark_option, options.output_options())
@options.switch("controls", "Also run each signal on sectors, random clusters and one cluster.  [default: on]")
@click.option("--seeds", type=int, help="How many seeds to try each clustering with.  [default: 5]")
@_with_sheet_worker
def compare(
    specs: tuple[str, ...], out: Path, report: bool, controls: bool | None, seeds: int | None, **given: Any
) -> None:
    """Run strategies side by side, and judge if their edge is real."""
    start_worker(given["jobs"])
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.overview import show_overview
    from clustertrader.runners import compare as runner

    inputs = Inputs(given)
    strategies = list(specs) or inputs.file.strategies or [inputs.strategy(None)]
    study = inputs.study(controls=controls, seeds=seeds)
    comparison = runner.compare(strategies, inputs.market_for(out, report, RUN_FILES), **study, **inputs.settings)
    comparison.save(out, report=report)
    show_overview(comparison.overview(), out, report)


@click.command()
@options.together(options.output_options("demo-results"), options.seed_option, options.jobs_option)
@_with_sheet_worker
def demo(out: Path, report: bool, seed: int | None, jobs: int | None) -> None:
    """See a true edge beside a false one, on a synthetic market. Needs no files and no network."""
    start_worker(jobs)
    from clustertrader.cli.overview import show_overview
    from clustertrader.files import check_output_folder
    from clustertrader.market import synthetic_market
    from clustertrader.runners import compare as runner
    from clustertrader.runners.settings import Settings

    check_output_folder(out, names=[*RUN_FILES, *["report.html"] * report])
    seed = Settings(seed=seed or 0).seed
    market = synthetic_market(seed=seed, peers=0.02, edge=0.012)
    comparison = runner.compare(["cluster-neutral", "dynmsa-bottom"], market, seeds=3, seed=seed, jobs=jobs)
    comparison.save(out, report=report)
    click.echo(
        "In this made-up market we planted an edge: a stock that strays from its cluster comes back. cluster-neutral "
        "trades on that, and should beat its controls. Nothing was planted for dynmsa-bottom, which should not.\n"
    )
    show_overview(comparison.overview(), out, report)


@click.command()
@click.argument("spec", required=False)
@click.option("--grid", multiple=True, metavar="KEY=A,B,C", help="A parameter or setting, and the values to try.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, instead of this machine's cores.")
@options.together(options.data_options, options.run_options, benchmark_option, options.output_options("sweep-results"))
def sweep(
    spec: str | None, grid: tuple[str, ...], scheduler: str | None, out: Path, report: bool, **given: Any
) -> None:
    """Try a grid of parameters, and measure the luck in the best.

    Each run is saved as it ends. Repeat the command to resume.
    """
    start_worker(1 if scheduler else given["jobs"])
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.overview import show_overview
    from clustertrader.runners import sweep as runner

    inputs = Inputs(given)
    study: dict[str, Any] = {"grid": {}} | inputs.study(grid=runner.parse_grid(grid) or None)
    market = inputs.market_for(out, report, RUN_FILES)
    found = runner.sweep(inputs.strategy(spec), market, **study, out=out, scheduler=scheduler, **inputs.settings)
    found.save(out, report=report)
    show_overview(found.overview(), out, report)


COMMANDS = [demo, backtest, compare, sweep, weights]
