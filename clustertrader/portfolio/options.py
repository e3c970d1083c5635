"""The settings that shape any strategy's targets. The command line reads them, so this imports nothing heavy."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from clustertrader.parameters import Configurable, Positive, Seed, Share, setting


@dataclass(frozen=True, kw_only=True)
class TargetOptions(Configurable):
    schedule: Any | None = setting(
        None, "daily, weekly, monthly, quarterly or a number of sessions, in place of the strategy's own.", "WHEN"
    )
    max_weight: Share | None = setting(None, "The most in any one name, as a share of equity.")
    max_gross: Positive | None = setting(None, "The most in longs plus shorts, as a multiple of equity.")
    beta_neutral: bool = setting(False, "Hedge the book's forecast beta with an equal-weight basket.")
    target_volatility: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = setting(
        None, "Scale the book to this forecast yearly volatility; 0.1 is 10%."
    )
    regime: bool = setting(False, "Hold less while the market is in a state of high correlation.")
    steps: tuple[Any, ...] = setting((), "A step of your own, as module:Class:key=value. Repeatable.", "SPEC", "step")
    band: Annotated[float, msgspec.Meta(ge=0, lt=1)] = setting(
        0.0, "Leave holdings alone that are this near their target weight."
    )
    seed: Seed = setting(0, "Seeds the clustering.")
