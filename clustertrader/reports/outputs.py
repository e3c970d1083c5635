"""Output folders, and a backtest's files."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from clustertrader.files import staged_output, write_csv, write_parquet
from clustertrader.market import Market
from clustertrader.progress import progress_bar
from clustertrader.reports.result import Result
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.tearsheet import Sheet


@contextmanager
def output_folder(folder: str | PathLike[str], market: Market, tables: Mapping[str, pd.DataFrame]) -> Iterator[Path]:
    """Stage `tables` as CSV files, and whatever the block adds. An earlier run's pages do not outlive its figures."""
    folder = Path(folder)
    pages = ["report.html", "tearsheet.html", *(path.name for path in folder.glob("tearsheet-[0-9].html"))]
    with staged_output(folder, market.input_paths, outdated=pages) as stage, progress_bar("Writing"):
        for name, table in tables.items():
            write_csv(table, stage / f"{name}.csv")
        yield stage


def save_result(result: Result, folder: str | PathLike[str], *, report: bool = True) -> None:
    tables = {
        "returns": result.returns.reset_index(),
        "profit_by_stock": result.profit_by_stock.reset_index(),
        "suspect_prices": result.suspect_prices,
    }
    with output_folder(folder, result.market, tables) as stage:
        result.weights.to_parquet(stage / "weights.parquet", use_dictionary=False)
        write_parquet(result.books.trade_batches(), stage / "trades.parquet", repetitive=["date", "ticker", "kind"])
        (stage / "metrics.json").write_text(json.dumps(result.metrics, indent=2, allow_nan=False), "utf-8")
        (stage / "run.toml").write_text(describe_run(result.market, result.settings, strategy=result.spec), "utf-8")
        if report:
            from clustertrader.reports.backtest_page import backtest_page

            (stage / "tearsheet.html").write_text(Sheet.of(result).html(), "utf-8")
            (stage / "report.html").write_text(backtest_page(result), "utf-8")


def save_tearsheet(result: Result, path: str | PathLike[str]) -> None:
    path = Path(path)
    with staged_output(path.parent, result.market.input_paths) as stage:
        (stage / path.name).write_text(Sheet.of(result).html(), "utf-8")
