"""Trading at any of the `venues`: the strategy's part of the account there, its valuation and its orders."""
