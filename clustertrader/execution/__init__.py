"""From target weights to fills: the order plan, the ledger, the feeds and the brokers."""
