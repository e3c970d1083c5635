"""Backtests, comparisons, sweeps, studies and paper trading, and the command line over them."""
