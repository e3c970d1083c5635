"""A backtest's result as users get it, and its files."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from clustertrader.files import output_file, write_parquet
from clustertrader.reports.backtest_page import backtest_overview, backtest_page
from clustertrader.reports.charts import Chart
from clustertrader.reports.cost_sections import CAPACITY_CHARTS, capacity_chart
from clustertrader.reports.display import Displayed
from clustertrader.reports.forecast_sections import RISK_TITLE, risk_chart
from clustertrader.reports.outputs import output_folder, write_tables
from clustertrader.reports.page import Page
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.sheet_worker import start_drawing
from clustertrader.reports.tearsheet import Sheet
from clustertrader.results.result import RunResult


class Result(RunResult, Displayed):
    """A strategy's run beside the equal-weight benchmark.

    Attributes
    ----------
    returns : DataFrame
        Dates by `net`, `gross` and `benchmark`.
    weights, positions : DataFrame
        Target weights by decision date and ticker, and shares by date and ticker.
    metrics, notes
        The figures, and what to know before trusting them.

    Examples
    --------
    >>> result = ct.backtest("contrarian", market)
    >>> result.weights.shape[1] == len(market.tickers), sorted(result.attribution("side").index)[:2]
    (True, ['long', 'short'])
    """

    def overview(self) -> Page:
        return backtest_overview(self)

    def page(self) -> Page:
        return backtest_page(self)

    def quick_page(self) -> Page:
        return backtest_page(self, capacity=False)

    def extra_charts(self) -> dict[str, Callable[[], Chart]]:
        slow: dict[str, Callable[[], Chart]] = {RISK_TITLE: lambda: risk_chart(self.risk_forecast)}
        return slow | {title: partial(capacity_chart, self, title) for title in CAPACITY_CHARTS if self.has_capacity}

    def summary(self) -> Page:
        """The findings, the figures and the notes. It prints as text, and displays in a notebook."""
        return self.overview()

    def _tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files, by name."""
        indexed = {
            "returns": self.returns,
            "profit_by_stock": self.profit_by_stock,
            "cluster_names": self.cluster_names,
            "factor_exposures": self.factor_exposures,
        }
        if (quality := self.forecast_quality) is not None:
            indexed |= {"rank_ic": quality.rank_ic, "ic_by_horizon": quality.by_horizon}
            indexed["quantile_returns"] = quality.by_quantile
        tables = {name: table.reset_index() for name, table in indexed.items() if table is not None}
        tables["suspect_prices"] = self.suspect_prices
        return tables if self.capacity is None else tables | {"capacity": self.capacity}

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `backtest` command writes."""
        sheet = start_drawing(self.tearsheet().html) if report else None
        with output_folder(folder, self.market, {}) as stage, ThreadPoolExecutor(1) as beside:
            largest = beside.submit(self._write_weights_and_trades, stage)  # Arrow writes without the GIL
            write_tables(self._tables(), stage)
            if self.labels is not None:
                self.labels.to_parquet(stage / "labels.parquet")
            (stage / "metrics.json").write_text(json.dumps(self.metrics, indent=2, allow_nan=False), "utf-8")
            (stage / "run.toml").write_text(describe_run(self.market, self.settings, strategy=self.spec), "utf-8")
            if sheet:
                (stage / "report.html").write_text(self.page().html(), "utf-8")
                (stage / "tearsheet.html").write_text(sheet(), "utf-8")
            largest.result()

    def _write_weights_and_trades(self, folder: Path) -> None:
        self.weights.to_parquet(folder / "weights.parquet", use_dictionary=False)
        write_parquet(self.statement.trade_batches(), folder / "trades.parquet", repetitive=["date", "ticker", "kind"])

    def tearsheet(self, path: str | PathLike[str] | None = None) -> Sheet:
        """quantstats' tear sheet of the net returns. It displays in a notebook, and is written to `path` if given."""
        sheet = Sheet.of(self, self.notes)
        if path is not None:
            with output_file(Path(path), "tear sheet", self.market.input_paths) as draft:
                draft.write_text(sheet.html(), "utf-8")
        return sheet
