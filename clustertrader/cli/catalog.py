"""The `list` command."""

import inspect

import click


@click.command("list")
def list_all() -> None:
    """Show the strategies and engines, with their parameters."""
    import pandas as pd

    from clustertrader.cli.console import say, show_table
    from clustertrader.clustering import ENGINES
    from clustertrader.parameters import defaults_of
    from clustertrader.runners.settings import SHARED_SETTINGS, Settings
    from clustertrader.signals import SIGNALS
    from clustertrader.specs import format_spec

    def spelt_out(defaults: dict[str, object]) -> str:
        return " ".join(format_spec("", {key: value})[1:] for key, value in defaults.items())

    for registry in (SIGNALS, ENGINES):
        classes = {name: registry.find(name) for name in registry.names()}
        rows = [
            (name, (inspect.getdoc(kind) or "").partition("\n")[0], spelt_out(defaults_of(kind)))
            for name, kind in classes.items()
        ]
        show_table(
            pd.DataFrame(rows, columns=[registry.kind.capitalize(), "What it does", "Parameters"]), text_columns=3
        )
    settings = {key: value for key, value in defaults_of(Settings).items() if key not in SHARED_SETTINGS}
    say(f"A strategy also takes its engine's parameters, and these settings: {spelt_out(settings)}")


COMMANDS = [list_all]
