"""A command's options, laid over its run.toml."""

from functools import cached_property
from pathlib import Path
from typing import Any

import click

from clustertrader.errors import InputError
from clustertrader.files import check_output_folder
from clustertrader.market import Market, ReadOptions, load_market, synthetic_market
from clustertrader.parameters import defaults_of, reject_unknown
from clustertrader.reports.run_file import PATH_KEYS, RunFile, read_run_file
from clustertrader.specs import parse_pairs

DATA_KEYS = (*PATH_KEYS, "fields", "calendar", "top", "screen", *defaults_of(ReadOptions))


def _field_files(pairs: tuple[str, ...]) -> dict[str, str]:
    files = {name.strip(): path for name, _, path in (pair.partition("=") for pair in pairs)}
    if len(files) < len(pairs) or not all([*files, *files.values()]):
        raise InputError("--field should have the form NAME=FILE, once for each name.")
    return files


class Inputs:
    """`data` holds the arguments of `load_market`; `settings` holds every other option that was given."""

    def __init__(self, options: dict[str, Any]) -> None:
        given = {key: value for key, value in options.items() if value is not None and value != ()}
        self.config: Path | None = given.pop("config", None)
        self.file = read_run_file(self.config) if self.config else RunFile()
        reject_unknown(self.file.data, [*DATA_KEYS, "synthetic"], f"key under [data] in {self.config}")
        if "columns" in given:
            given["columns"] = parse_pairs(",".join(given["columns"]))
        if "fields" in given:
            given["fields"] = self.file.data.get("fields", {}) | _field_files(given["fields"])
        self.data = self.file.data | {key: given.pop(key) for key in DATA_KEYS if key in given}
        self.settings = self.file.settings | given
        if missing := [role for role in self.file.in_memory if role not in RunFile(data=self.data).paths]:
            raise InputError(
                f"The run in {self.config} had tables that came from no file: {', '.join(missing)}. Save them, and "
                "pass them as options."
            )

    def strategy(self, spec: str | None) -> str:
        if spec:
            return spec
        if self.file.strategy is None:
            unsaved = f" {self.config} names none: text cannot hold every signal." if self.file.versions else ""
            raise InputError(f"Name a strategy, such as statarb. `clustertrader list` shows them all.{unsaved}")
        from clustertrader.runners.run import short_spec

        return short_spec(self.file.strategy)

    def study(self, **given: Any) -> dict[str, Any]:
        """The options of `compare` or `sweep`: those given, else those that the run.toml has."""
        chosen = {key: self.file.study.get(key) if value is None else value for key, value in given.items()}
        return {key: value for key, value in chosen.items() if value is not None}

    def only(self, *names: str) -> dict[str, Any]:
        """Some of the settings: a run.toml may hold others, which this command has no use for."""
        return {name: self.settings[name] for name in names if name in self.settings}

    @cached_property
    def market(self) -> Market:
        data = dict(self.data)
        recipe = data.pop("synthetic", None)
        if "prices" not in data and recipe is None:
            raise InputError("Pass --prices, or --config with a run.toml that names them.")
        market = load_market(**data) if "prices" in data else synthetic_market(**recipe)
        market.protected = (self.config,) if self.config else ()
        for path in self.file.changed_inputs(market, self.settings):
            click.echo(f"Note: {path} has changed since {self.config} was written.", err=True)
        return market

    def market_for(self, out: Path, report: bool = False, names: tuple[str, ...] = ()) -> Market:
        """The market, once it is clear that `out` can take the results, and `names` among them."""
        check_output_folder(out, self.market.input_paths, [*names, *["report.html"] * report])
        return self.market
