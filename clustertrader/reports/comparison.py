"""A comparison's page and files."""

from os import PathLike

from clustertrader.parallel import Workers, all_cores
from clustertrader.reports import charts
from clustertrader.reports.backtest_page import add_growth, add_holdings
from clustertrader.reports.display import Displayed
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.tables import describe_terms, formatted, metrics_table, summary_table
from clustertrader.reports.tearsheet import Sheet
from clustertrader.results.comparison import BENCHMARK, ComparisonResult


def _sheet_name(position: int) -> str:
    return f"tearsheet-{position + 1}.html" if position else "tearsheet.html"


class Comparison(ComparisonResult, Displayed):
    """Several strategies beside the benchmark and their controls, with a verdict on each."""

    def overview(self) -> Page:
        page = Page(self.title, describe_terms(self.results[0]), self.findings, self.notes)
        page.table(summary_table(self.ranking))
        return page

    def page(self) -> Page:
        return comparison_page(self)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `compare` command writes."""
        market = self.results[0].market
        tables = {
            "summary": self.summary,
            "returns": self.returns.reset_index(),
            "intervals": self.intervals,
            "by_year": self.by_year.reset_index(),
            "by_cost": self.by_cost.reset_index(),
            "by_seed": self.by_seed,
        }
        with output_folder(folder, market, tables) as stage:
            (stage / "run.toml").write_text(describe_run(market, **self.run_file), "utf-8")
            if report:
                sheets = [Sheet.of(result, result.notes) for result in self.results]
                for position, page in enumerate(
                    Workers(self.jobs or all_cores()).map(Sheet.html, sheets, "Tear sheets")
                ):
                    (stage / _sheet_name(position)).write_text(page, "utf-8")
                (stage / "report.html").write_text(self.page().html(), "utf-8")


def comparison_page(comparison: ComparisonResult) -> Page:
    results = comparison.results
    page = Page(comparison.title, describe_terms(results[0]), comparison.findings, comparison.notes)
    page.links += [(f"Tear sheet of {result.name}", _sheet_name(position)) for position, result in enumerate(results)]
    main = [*(result.name for result in results), BENCHMARK]
    add_growth(page, comparison.returns[main])
    page.section(
        "All runs",
        "A control is the same signal on groups that learn nothing from returns: sectors, a random draw, or one "
        "cluster. Break-even is the cost at which a neutral book's profit, or a long book's lead, is gone.",
    )
    page.table(summary_table(comparison.ranking))
    if len(comparison.intervals):
        page.section(
            "Is the difference real?", "Net Sharpe ratio less the rival's, with a 95% block-bootstrap interval."
        )
        page.table(formatted(comparison.intervals, digits=2))

    page.section("Costs and seeds", "A result that moves with the seed is partly the seed's.")
    shown = [charts.lines("Net Sharpe against cost", comparison.by_cost, "Cost, bp of traded value", "Sharpe ratio")]
    if len(comparison.by_seed):
        seeds = comparison.by_seed.pivot(index="seed", columns="strategy", values="net_sharpe")
        shown.append(
            charts.bars("Net Sharpe by seed", seeds[[name for name in main if name in seeds]], "Seed", "Sharpe ratio")
        )
    page.charts(*shown)

    by_year = comparison.by_year
    page.section("Results by year", "Net returns. The first and last years may be partial.")
    page.charts(charts.bars("Net return by year", by_year[main], "Year", "Return", ".0%"))
    page.table(formatted(by_year.T.rename_axis("strategy").reset_index(), percent=by_year.index))
    for result in results:
        page.section(f"{result.name}: figures")
        page.table(metrics_table(result))
        add_holdings(page, result, f"{result.name}: trading and holdings")
    return page
