"""The simulated venue: the ledger of a backtest, kept between runs. Every account's benchmark lives on it too."""
