"""The steps that settings ask for, in the order in which they run."""

import re

from clustertrader.portfolio.beta_neutral import BetaNeutral
from clustertrader.portfolio.limits import WeightLimits
from clustertrader.portfolio.options import TargetOptions
from clustertrader.portfolio.regime import RegimeOverlay
from clustertrader.portfolio.target_volatility import TargetVolatility
from clustertrader.registry import Registry
from clustertrader.risk import RiskModel
from clustertrader.signals import Step

STEPS = Registry(kind="step", group="clustertrader.steps", method="apply", built_in={})


def steps_of(options: TargetOptions) -> list[Step]:
    """Limits come last, so that no other step can undo them."""
    steps: list[Step] = [STEPS.make(step) for step in options.steps]
    if options.beta_neutral:
        steps.append(BetaNeutral(RiskModel()))
    if options.target_volatility:
        steps.append(TargetVolatility(RiskModel(), options.target_volatility, options.max_gross))
    if options.regime:
        steps.append(RegimeOverlay())
    if options.max_weight or options.max_gross:
        steps.append(WeightLimits(options.max_weight, options.max_gross))
    return steps


def step_name(step: Step) -> str:
    """Its class's name in words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(step).__name__).lower()
