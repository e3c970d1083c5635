"""The commands that describe a market."""

from pathlib import Path
from typing import Any

import click

from clustertrader.cli import options

period_options = options.together(
    click.option("--start", metavar="DATE", help="The first date."), options.end_option, options.seed_option
)


@click.command()
@click.argument("engine")
@click.option("--whole-period", is_flag=True, help="Cluster once, on all days, instead of at each month end.")
@click.option(
    "--lookback-months", default="12", show_default=True, metavar="N[,N...]", help="Several are set side by side."
)
@click.option(
    "--residuals",
    type=click.Choice(["raw", "capm", "ff3", "ff5", "pca"]),
    help="What to cluster.  [default: capm for signed-graph engines, else raw]",
)
@options.together(options.data_options, period_options, options.jobs_option, options.output_options())
def clusters(
    engine: str, whole_period: bool, lookback_months: str, residuals: Any, out: Path, report: bool, **given: Any
) -> None:
    """Show which stocks move together, and how that changes."""
    from clustertrader.cli.console import say, say_where, show_notes
    from clustertrader.cli.inputs import Inputs
    from clustertrader.runners import studies
    from clustertrader.specs import format_spec, parse_spec, parse_value

    inputs = Inputs(given)
    name, values = parse_spec(engine)
    # A strategy's SPEC takes these two, so users will write them here as well.
    lookbacks = str(values.pop("lookback_months", lookback_months)).split(",")
    residuals = values.pop("residuals", residuals)
    study = studies.clusters(
        format_spec(name, values),
        inputs.market_for(out, report),
        lookback_months=[parse_value(months) for months in lookbacks],
        whole_period=whole_period,
        residuals=residuals,
        **inputs.only("start", "end", "seed", "jobs"),
    )
    study.save(out, report=report)
    say(study.title, bold=True)
    say(*study.findings)
    show_notes(study.notes)
    say_where(out, report)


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
    from clustertrader.cli.console import say, say_where, show_notes, show_table
    from clustertrader.cli.inputs import Inputs
    from clustertrader.reports.tables import formatted
    from clustertrader.runners import studies

    inputs = Inputs(given)
    chosen = inputs.only("start", "end", "seed", "k", "variant", "exponent", "epoch_days", "n_init", "search")
    study = studies.states(inputs.market_for(out, report), **chosen)
    study.save(out, report=report)
    say(study.title, bold=True)
    show_table(formatted(study.summary.reset_index(), percent=["observed_share", "stationary_share"]))
    say(*study.findings)
    show_notes(study.notes)
    say_where(out, report)


COMMANDS = [clusters, states]
