"""Output folders."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from clustertrader.files import staged_output, write_csv
from clustertrader.market import Market
from clustertrader.progress import progress_bar


@contextmanager
def output_folder(folder: str | PathLike[str], market: Market, tables: Mapping[str, pd.DataFrame]) -> Iterator[Path]:
    """Stage `tables` as CSV files, and whatever the block adds. They take the place of an earlier run's files."""
    with staged_output(Path(folder), market.input_paths) as stage, progress_bar("Writing"):
        write_tables(tables, stage)
        yield stage


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
