"""run.toml: all that repeats a run."""

import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from clustertrader.errors import InputError
from clustertrader.execution.terms import TERMS_OF_0_1
from clustertrader.files import fingerprint
from clustertrader.market import Market, ReadOptions
from clustertrader.market.market import FIELD_ROLE
from clustertrader.version import __version__

FORMAT_VERSION = 2
LIBRARIES = ("backtrader", "numpy", "pandas", "scipy", "scikit-learn", "igraph", "leidenalg", "quantstats")
PATH_KEYS = ("prices", "opens", "sectors", "membership", "factors", "index")


class RunFile(msgspec.Struct, forbid_unknown_fields=True):
    format_version: int = FORMAT_VERSION
    strategy: str | None = None
    strategies: list[str] | None = None
    data: dict[str, Any] = {}
    """The arguments of `load_market`. A relative path starts from the file's own folder."""
    settings: dict[str, Any] = {}
    study: dict[str, Any] = {}
    """The options of `compare` or `sweep`."""
    in_memory: list[str] = []
    """The roles of tables that came from no file. The run cannot be repeated without them."""
    hashes: dict[str, str] = {}
    versions: dict[str, str] = {}

    @property
    def paths(self) -> dict[str, Any]:
        """Its data and settings by role, as in `hashes`."""
        return self.settings | self.data | {FIELD_ROLE + name: at for name, at in self.data.get("fields", {}).items()}

    def changed_inputs(self, market: Market, settings: dict[str, Any]) -> list[Path]:
        """The files that are the recorded ones, but no longer have the recorded content."""
        return [
            path
            for role, path in (market.sources | setting_files(settings)).items()
            if str(path) == self.paths.get(role) and self.hashes.get(role) not in (None, fingerprint(path))
        ]


def setting_files(settings: dict[str, Any]) -> dict[str, Path]:
    """The settings that name a file."""
    named = {key: Path(settings[key]) for key in ("risk_free", "benchmark") if isinstance(settings.get(key), str)}
    return {key: path for key, path in named.items() if path.is_file()}


def read_run_file(path: Path) -> RunFile:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if content.get("format_version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"format {content['format_version']} needs a newer clustertrader")
        run = msgspec.convert(content, RunFile)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not a usable run file: {getattr(error, 'strerror', None) or error}.") from error
    for key in run.data.keys() & set(PATH_KEYS):
        located = path.parent.absolute() / Path(str(run.data[key])).expanduser()
        if key != "index" or located.exists():  # an index may be a ticker
            run.data[key] = str(located)
    if "benchmark" in run.settings and (located := path.parent.absolute() / str(run.settings["benchmark"])).is_file():
        run.settings["benchmark"] = str(located)
    fields = run.data.get("fields", {})
    if not isinstance(fields, dict):
        raise InputError(f"{path} is not a usable run file: [data.fields] must be a table of names and files.")
    for name in fields:
        fields[name] = str(path.parent.absolute() / Path(str(fields[name])).expanduser())
    if isinstance(rates := run.settings.get("risk_free"), str) and rates != "none":
        run.settings["risk_free"] = str(path.parent.absolute() / Path(rates).expanduser())
    if run.format_version == 1 and run.versions:  # the record of a run, not a file written by hand or by a download
        run.settings = TERMS_OF_0_1 | run.settings
        run.data = {"screen": False} | run.data
    return run


def describe_run(market: Market, settings: dict[str, Any], **fields: Any) -> str:
    """The text of run.toml."""
    plain = ReadOptions().get_params()
    data: dict[str, Any] = {}
    for role, path in market.sources.items():
        table = data.setdefault("fields", {}) if role.startswith(FIELD_ROLE) else data
        table[role.removeprefix(FIELD_ROLE)] = str(path)
    data |= {key: value for key, value in market.options.get_params().items() if value != plain[key]}
    data |= {key: value for key, value in (("index", market.index_ticker), ("calendar", market.calendar)) if value}
    data |= ({"top": market.top} if market.top else {}) | ({} if market.screen else {"screen": False})
    content = {
        "format_version": FORMAT_VERSION,
        **{key: value for key, value in fields.items() if value is not None},
        **({"in_memory": market.in_memory} if market.in_memory and not market.recipe else {}),
        "data": data | ({"synthetic": market.recipe} if market.recipe else {}),
        "settings": {key: "none" if value is None else value for key, value in settings.items() if key != "jobs"},
        "hashes": {role: fingerprint(path) for role, path in (market.sources | setting_files(settings)).items()},
        "versions": {"clustertrader": __version__, **{name: version(name) for name in LIBRARIES}},
    }
    return tomli_w.dumps(content)
