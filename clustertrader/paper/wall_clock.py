"""This machine's time, in one place so that tests can set it."""

import time

import pandas as pd


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def pause(seconds: float) -> None:
    time.sleep(seconds)
