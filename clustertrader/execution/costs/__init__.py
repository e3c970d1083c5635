"""What trading and holding cost. Each cost is one file, and one line in `costs_of`."""

from clustertrader.execution.costs.cost import Cost, OrderBatch
from clustertrader.execution.costs.proportional import Proportional
from clustertrader.execution.terms import Terms
from clustertrader.registry import Registry

__all__ = ["COSTS", "Cost", "OrderBatch", "costs_of"]

COSTS = Registry(kind="cost", group="clustertrader.costs", method="charge", built_in={})


def costs_of(terms: Terms) -> list[Cost]:
    """The costs that are switched on."""
    costs: list[Cost] = []
    if terms.cost_bps:
        costs.append(Proportional(terms.cost_bps))
    return [*costs, *map(COSTS.make, terms.costs)]
