"""A comparison's page and files."""

import statistics
from os import PathLike

from clustertrader.reports import charts
from clustertrader.reports.backtest_page import add_figures, add_growth
from clustertrader.reports.cost_sections import add_capacity, add_costs
from clustertrader.reports.display import Displayed
from clustertrader.reports.holdings_sections import add_exposures
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.sheet_worker import start_drawing
from clustertrader.reports.tables import BREAKEVEN_MEANING, describe_terms, formatted, run_label, summary_table
from clustertrader.reports.tearsheet import Sheet
from clustertrader.results.comparison import ComparisonResult


def _sheet_name(position: int) -> str:
    return f"tearsheet-{position + 1}.html" if position else "tearsheet.html"


class Comparison(ComparisonResult, Displayed):
    """Several strategies beside the benchmark and their controls, with a verdict on each."""

    def overview(self) -> Page:
        page = comparison_opening(self)
        page.table(summary_table(self.ranking))
        return page

    def page(self) -> Page:
        return comparison_page(self)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `compare` command writes."""
        market = self.results[0].market
        sheets = [start_drawing(Sheet.of(result, result.notes).html) for result in self.results] if report else []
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
                (stage / "report.html").write_text(self.page().html(), "utf-8")
            for position, sheet in enumerate(sheets):
                (stage / _sheet_name(position)).write_text(sheet(), "utf-8")


def comparison_opening(comparison: ComparisonResult) -> Page:
    terms = {result.name: describe_terms(result) for result in comparison.results}
    usual = statistics.mode(terms.values())
    subtitle = "".join([usual, *(f". For {name}: {text}" for name, text in terms.items() if text != usual)])
    return Page(comparison.title, subtitle, comparison.findings, comparison.notes)


def comparison_page(comparison: ComparisonResult) -> Page:
    page, results, summary = comparison_opening(comparison), comparison.results, comparison.summary
    page.links += [(f"Tear sheet of {result.name}", _sheet_name(position)) for position, result in enumerate(results)]
    main = summary["strategy"][summary["role"] != "control"].tolist()
    add_growth(page, comparison.returns[main].rename(columns=run_label))
    page.section(
        "All runs",
        "Ranked by net Sharpe ratio. A control, named in brackets, is the same signal on groups that learn nothing "
        f"from returns. {BREAKEVEN_MEANING}",
    )
    page.table(summary_table(comparison.ranking))
    if len(intervals := comparison.intervals):
        page.section("Is the difference real?", "Net Sharpe ratio less the rival's, with its 95% interval.")
        page.table(formatted(intervals.assign(against=intervals["against"].map(run_label)), digits=2))

    page.section("Costs and seeds", "A result that moves with the seed is partly the seed's.")
    by_cost = comparison.by_cost.rename(columns=run_label)
    shown = [charts.lines("Net Sharpe against cost", by_cost, "All trading costs, bp of traded value", "Sharpe ratio")]
    if len(comparison.by_seed):
        seeds = comparison.by_seed.pivot(index="seed", columns="strategy", values="net_sharpe")
        shown.append(charts.bars("Net Sharpe by seed", seeds.filter(main), "Seed", "Sharpe ratio"))
    page.charts(*shown)

    by_year = comparison.by_year
    page.section("Results by year", "Net returns. The first and last years may be partial.")
    page.charts(charts.bars("Net return by year", by_year[main].rename(columns=run_label), "Year", "Return", "%"))
    page.table(formatted(by_year.T.rename(run_label).reset_index(names="strategy"), percent=by_year.index))
    for result in results:
        add_figures(page, result, f"{result.name}: figures")
        add_costs(page, result, prefix=f"{result.name}: ")
        add_capacity(page, result, prefix=f"{result.name}: ")
        add_exposures(page, result, prefix=f"{result.name}: ")
    return page
