"""The commands that describe a market."""

from pathlib import Path
from typing import Any

import click

from clustertrader.cli import options
from clustertrader.cli.startup import start_worker

period_options = options.together(
    click.option("--start", metavar="DATE", help="The first date."), options.end_option, options.seed_option
)


@click.command()
@click.argument("engines", nargs=-1, required=True, metavar="ENGINE...")
@click.option("--whole-period", is_flag=True, help="Cluster once, on all days, instead of at each month end.")
@click.option(
    "--lookback-months", metavar="N[,N...]", help="Several are set side by side.  [default: each engine's own]"
)
@click.option(
    "--residuals",
    type=click.Choice(["raw", "capm", "ff3", "ff5", "pca"]),
    help="What to cluster.  [default: capm for signed-graph engines, else raw]",
)
@options.together(options.data_options, period_options, options.jobs_option, options.output_options())
def clusters(
    engines: tuple[str, ...],
    whole_period: bool,
    lookback_months: str | None,
    residuals: Any,
    out: Path,
    report: bool,
    **given: Any,
) -> None:
    """Show which stocks move together, and whether that lasts."""
    start_worker(1 if whole_period else given["jobs"])
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.overview import show_overview
    from clustertrader.runners import cluster_study
    from clustertrader.specs import parse_value

    inputs = Inputs(given)
    study = cluster_study.clusters(
        engines,
        inputs.market_for(out),
        lookback_months=None if lookback_months is None else list(map(parse_value, lookback_months.split(","))),
        whole_period=whole_period,
        residuals=residuals,
        **inputs.only("start", "end", "seed", "jobs"),
    )
    study.save(out, report=report)
    show_overview(study.overview(), out, report)


@click.command()
@click.option("--states", "k", default=5, show_default=True, help="How many states.")
@click.option("--variant", type=click.Choice(["guhr", "pearson"]), default="guhr", help="Sector or full matrices.")
@click.option("--exponent", default=0.0, help="Of the power map, from 0 (off) to 1.")
@click.option("--epoch-days", default=20, show_default=True)
@click.option("--starts", "n_init", default=20, show_default=True, help="Of k-means.")
@click.option("--search", is_flag=True, help="Choose the number of states and the exponent.")
@options.together(options.data_options, period_options, options.jobs_option, options.output_options())
def states(out: Path, report: bool, **given: Any) -> None:
    """Group the market's history into states of correlation."""
    from clustertrader.cli.inputs import Inputs
    from clustertrader.cli.overview import show_overview
    from clustertrader.runners import state_study

    inputs = Inputs(given)
    chosen = inputs.only("start", "end", "seed", "k", "variant", "exponent", "epoch_days", "n_init", "search")
    study = state_study.states(inputs.market_for(out, report), **chosen)
    study.save(out, report=report)
    show_overview(study.overview(), out, report)


COMMANDS = [clusters, states]
