"""What trading and holding cost. Each cost is one file, and one line in `costs_of`."""

from collections.abc import Collection

from clustertrader.execution.costs.cost import Cost, OrderBatch
from clustertrader.execution.costs.impact import SquareRootImpact
from clustertrader.execution.costs.per_share import PerShare
from clustertrader.execution.costs.proportional import Proportional
from clustertrader.execution.costs.sales_tax import SalesTax
from clustertrader.execution.costs.spread import HalfSpread
from clustertrader.execution.costs.users_cost import UsersCost
from clustertrader.execution.terms import Terms
from clustertrader.registry import Registry

__all__ = ["COSTS", "Cost", "OrderBatch", "costs_of"]

COSTS = Registry(kind="cost", group="clustertrader.costs", method="charge", built_in={})


def costs_of(terms: Terms, fields: Collection[str] = ()) -> list[Cost]:
    """The costs that the terms switch on, in a market with these `fields`."""
    built_in: list[tuple[Cost, object]] = [
        (Proportional(terms.cost_bps / 1e4), terms.cost_bps),
        (HalfSpread(), "spread_bps" in fields),
        (SquareRootImpact(terms.impact), terms.impact and "traded_value" in fields),
        (PerShare(terms.fee_per_share, terms.min_fee, terms.max_fee), terms.fee_per_share or terms.min_fee),
        (SalesTax(terms.sell_tax_bps), terms.sell_tax_bps),
    ]
    return [*(cost for cost, is_on in built_in if is_on), *(UsersCost(COSTS.make(cost)) for cost in terms.costs)]
