"""Finding the runs that a sweep of release 0.1.0 saved, where today's rules would give the same returns."""

import hashlib

import numpy as np
import pandas as pd

from clustertrader.execution.terms import TERMS_OF_0_1
from clustertrader.market import Market
from clustertrader.market.checks import gaps
from clustertrader.parameters import defaults_of
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.run import Run
from clustertrader.runners.settings import Settings

_TARGETS = ("start", "seed", "max_weight", "max_gross", "band", "whole_shares", "regime")
_TERMS = ("borrow_bps", "risk_free", "delisting_return", "end", "fill", "cost_bps", "cash", "broker", "jobs")
SETTINGS = (*_TARGETS, *_TERMS)
"""In the order in which they were hashed."""
NOTE = "Release 0.1.0 saved this run, and kept none of its notes."


class Format1Names:
    def __init__(self, experiment: Experiment) -> None:
        market, universe = experiment.market, experiment.universe
        self._market, self._clean = market, _reads_as_it_did(market)
        lookback = f"Lookback(days={universe.days}, months={universe.months})"
        self._ground = f"('0.1.0', '{_digest(market)}', {lookback}, {experiment.first_row})"

    def of(self, run: Run) -> str | None:
        """None if the run would now come out differently. A user's own signal may: its tuples were not in the name."""
        given, market = run.settings.get_params(), self._market
        newer = {name: value for name, value in given.items() if name not in (*SETTINGS, *TERMS_OF_0_1, "benchmark")}
        if (
            not self._clean
            or any(value != defaults_of(Settings)[name] for name, value in newer.items())
            or ("traded_value" in market.fields and (given["impact"] or given["max_participation"]))
            or not (isinstance(given["risk_free"], float) or (given["risk_free"] is None and market.factors is None))
        ):
            return None
        old = {name: given[name] for name in SETTINGS} | dict.fromkeys(("start", "end", "jobs"))
        identity = self._ground, run.name, run.spec, old | {"risk_free": given["risk_free"] or 0.0}
        no_users_code: list[str] = []
        return f"{hashlib.sha256(repr((identity, no_users_code)).encode()).hexdigest()[:24]}.json"


def _reads_as_it_did(market: Market) -> bool:
    priced = market.close_values > 0
    unscreened = not market.screen or (not market.bars.findings and bool(priced[-1].all()))
    plain = market.most_traded is None and not {"spread_bps", "borrow_bps"} & set(market.fields)
    return unscreened and plain and gaps(market).empty


def _digest(market: Market) -> str:
    next_day = market.sessions.after(int(market.days[-1]))
    digest = hashlib.sha256(repr((market.tickers.tolist(), market.calendar, next_day)).encode())
    spans = None if market.membership is None else pd.util.hash_pandas_object(market.membership).to_numpy()
    prices = market.days, market.close_values, market.open_values
    for values in (*prices, market.sector_codes, market.factors_on(market.days), market.bars.index, spans):
        digest.update(b"-" if values is None else np.ascontiguousarray(values).data)
    return digest.hexdigest()
