"""Every use of backtrader's internals, which is why its version is pinned."""
