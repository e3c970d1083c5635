"""Accounts that outlive a run: the account file, the simulated venue and Alpaca's paper venue."""
