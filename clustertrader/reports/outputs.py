"""A backtest's files."""

import json
from os import PathLike
from pathlib import Path

from clustertrader.files import staged_output, write_csv
from clustertrader.reports.result import Result
from clustertrader.reports.run_file import describe_run

PAGES = ("report.html", "tearsheet.html")


def save_result(result: Result, folder: str | PathLike[str], *, report: bool = True) -> None:
    with staged_output(Path(folder), result.market.input_paths, outdated=PAGES) as stage:
        write_csv(result.returns.reset_index(), stage / "returns.csv")
        result.weights.to_parquet(stage / "weights.parquet", use_dictionary=False)
        result.trades.to_parquet(stage / "trades.parquet", use_dictionary=["date", "ticker", "kind"])
        write_csv(result.profit_by_stock.reset_index(), stage / "profit_by_stock.csv")
        write_csv(result.suspect_prices, stage / "suspect_prices.csv")
        (stage / "metrics.json").write_text(json.dumps(result.metrics, indent=2, allow_nan=False), "utf-8")
        (stage / "run.toml").write_text(describe_run(result.market, result.settings, strategy=result.spec), "utf-8")
        if report:
            from clustertrader.reports.backtest_page import backtest_page
            from clustertrader.reports.tearsheet import Sheet

            (stage / "tearsheet.html").write_text(Sheet.of(result).html(), "utf-8")
            (stage / "report.html").write_text(backtest_page(result), "utf-8")


def save_tearsheet(result: Result, path: str | PathLike[str]) -> None:
    from clustertrader.reports.tearsheet import Sheet

    path = Path(path)
    with staged_output(path.parent, result.market.input_paths) as stage:
        (stage / path.name).write_text(Sheet.of(result).html(), "utf-8")
