"""Output folders, and a backtest's files."""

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
    """Stage `tables` as CSV files, and whatever the block adds. An earlier run's pages do not outlive its figures."""
    folder = Path(folder)
    pages = ["report.html", "tearsheet.html", *(path.name for path in folder.glob("tearsheet-[0-9].html"))]
    with staged_output(folder, market.input_paths, outdated=pages) as stage, progress_bar("Writing"):
        for name, table in tables.items():
            write_csv(table, stage / f"{name}.csv")
        yield stage
