"""What happened in a backtest, in a few sentences."""

from clustertrader.results.factor_exposures import ALPHA
from clustertrader.results.result import RunResult

CLEAR_T = 2


def describe_result(result: RunResult) -> list[str]:
    return [_returns(result), _costs(result), *_factors(result)]


def describe_capacity(result: RunResult) -> list[str]:
    """It takes several more runs, so a notebook's summary goes without."""
    return [] if result.capacity_limits is None else [result.capacity_limits.sentence]


def _returns(result: RunResult) -> str:
    net, benchmark = result.figures["net"], result.figures["benchmark"]
    outcome = f"made {net['cagr']:.1%}" if net["cagr"] >= 0 else f"lost money: {net['cagr']:.1%}"
    against_cash = f", less than cash's {result.risk_free:.1%}" if 0 <= net["cagr"] < result.risk_free else ""
    text = (
        f"After costs, {result.name} {outcome} a year{against_cash}, with a Sharpe ratio of {net['sharpe']:.2f} "
        f"and a worst fall of {abs(net['max_drawdown']):.1%}. The equal-weight benchmark returned "
        f"{benchmark['cagr']:.1%} a year, with a Sharpe ratio of {benchmark['sharpe']:.2f}."
    )
    if result.instrument is None:
        return text
    held = result.figures["instrument"]
    text += f" {held['name']} returned {held['cagr']:.1%} a year, with a Sharpe ratio of {held['sharpe']:.2f}"
    if result.instrument.hasnans:
        own = held["net"]
        text += (
            f", from {held['start']} to {held['end']}, when the strategy had {own['cagr']:.1%} and {own['sharpe']:.2f}"
        )
    return f"{text}."


def _costs(result: RunResult) -> str:
    figures = result.figures
    edge = "lead over equal weight" if result.is_long else "profit over cash"
    breakeven = figures["breakeven_bps"]
    limit = (
        f"Its {edge} is gone at {breakeven:.1f} bp a trade."
        if breakeven > 0
        else f"Even with free trades it has no {edge}."
    )
    return (
        f"Before costs it returned {figures['gross']['cagr']:.1%} a year. It trades {figures['turnover_per_day']:.1%} "
        f"of its equity a day, at a cost of {1e4 * result.statement.cost_rate:.1f} bp. {limit}"
    )


def _factors(result: RunResult) -> list[str]:
    if (table := result.factor_exposures) is None:
        return []
    alpha, factors = table.loc[ALPHA], table.drop(ALPHA)
    clear = factors[factors["t"].abs() >= CLEAR_T].sort_values("t", key=abs, ascending=False)
    loadings = ", ".join(f"{name} {row['loading']:.2f} (t = {row['t']:.1f})" for name, row in clear.iterrows())
    covered, sessions = table.attrs["sessions"], len(result.returns)
    span = f", which cover {covered:,} of the {sessions:,} sessions" if covered < sessions else ""
    return [
        f"Beyond the factors{span}, its net alpha is {alpha['loading']:.1%} a year (t = {alpha['t']:.1f}). "
        + (f"It loads on {loadings}." if loadings else "No factor loading is clear of zero.")
    ]
