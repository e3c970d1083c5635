"""A seeded, made-up market for the demo, tests and benchmarks."""

import numpy as np
import pandas as pd

from clustertrader.market.market import Market

SECTORS = ("Energy", "Materials", "Industry", "Consumer", "Health", "Finance", "Technology", "Utilities")
GROUP_SIZE = 5
MISPRICING_HALF_LIFE = 5


def synthetic_market(stocks: int = 160, years: float = 4, seed: int = 0, peers: float = 0, edge: float = 0) -> Market:
    """Prices driven by a market and sector factors, with a crisis, listings and delistings.

    Every tenth stock moves with another sector than its label says, which clustering can discover.
    Without an `edge`, returns are independent from day to day, so no strategy can predict them.

    Parameters
    ----------
    peers
        The daily volatility of a move shared by each group of five stocks in a sector, such as 0.02.
    edge
        Plants an edge: the daily volatility of a mispricing of each stock against its peers, such as 0.006.
        Half of a mispricing is gone after five sessions.

    Examples
    --------
    >>> synthetic_market(stocks=20, years=1).close.shape
    (252, 20)
    """
    random = np.random.default_rng(seed)
    days = round(252 * years)
    dates = pd.date_range("2000-01-03", periods=days * 7 // 5 + 7)
    dates = dates[dates.day_of_week < 5][:days]
    tickers = [f"SYN{number:04d}" for number in range(stocks)]
    labelled = np.arange(stocks) % len(SECTORS)
    driving = np.where(np.arange(stocks) % 10 == 9, (labelled + 3) % len(SECTORS), labelled)

    crisis = np.abs(np.arange(days) - 0.6 * days) < 25
    market = np.where(crisis, random.normal(-0.005, 0.028, days), random.normal(0.0006, 0.008, days))
    sector_moves = random.normal(0, 0.008, (days, len(SECTORS)))
    returns = random.standard_normal((days, stocks)) * random.uniform(0.007, 0.02, stocks)
    betas = random.uniform(0.6, 1.4, stocks)
    for day in range(days):  # whole tables of working copies would double the memory
        returns[day] += market[day] * betas + sector_moves[day, driving]
    if peers or edge:
        returns += _peer_returns(np.random.default_rng([seed, 1]), days, driving, peers, edge)
    close, opens = _prices(random, returns)
    del returns

    fate, event = random.random(stocks), random.integers(days // 10, days - days // 10, stocks)
    first, last = np.where(fate < 0.06, event, 0), np.where(fate > 0.94, event, days)
    rows = np.arange(days)[:, None]
    listed = (first <= rows) & (rows < last)
    close[~listed] = opens[~listed] = np.nan
    made = Market(
        pd.DataFrame(close, dates, tickers, copy=False),
        pd.DataFrame(opens, dates, tickers, copy=False),
        sectors=dict(zip(tickers, np.array(SECTORS)[labelled].tolist(), strict=True)),
        membership=pd.DataFrame(listed, dates, tickers),
        calendar="weekdays",
        synthetic=True,
    )
    made.recipe = {"stocks": stocks, "years": years, "seed": seed}
    if peers or edge:
        made.recipe |= {"peers": peers, "edge": edge}
    return made


def _prices(random: np.random.Generator, returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Closes and opens. An open has seen part of the day's move, with noise that keeps the rest unpredictable."""
    stocks = returns.shape[1]
    first, noise = random.uniform(20, 200, stocks), 0.4 * returns.std(axis=0)
    close, opens, growth = np.empty_like(returns), np.empty_like(returns), np.ones(stocks)
    for day, moves in enumerate(returns):
        growth *= 1 + moves
        close[day] = first * growth
        overnight = 0.2 * moves + noise * random.standard_normal(stocks)
        opens[day] = close[day] / (1 + moves) * (1 + overnight)
    return close, opens


def _peer_returns(random: np.random.Generator, days: int, sectors: np.ndarray, peers: float, edge: float) -> np.ndarray:
    """The groups' moves, plus the changes in each stock's mispricing."""
    place_in_sector = pd.Series(sectors).groupby(sectors).cumcount().to_numpy()
    groups = place_in_sector // GROUP_SIZE * len(SECTORS) + sectors
    returns = peers * random.standard_normal((days, groups.max() + 1))[:, groups]
    mispricing = np.zeros(len(sectors))
    for day, shocks in enumerate(edge * random.standard_normal(returns.shape)):
        change = shocks - (1 - 0.5 ** (1 / MISPRICING_HALF_LIFE)) * mispricing
        mispricing += change
        returns[day] += change
    return returns
