"""The public API's docstrings, their examples, and the reference that is written from them."""

import doctest
import importlib
import pkgutil

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from docs.write_reference import PAGE, public_names, reference

MODULES = [name for _, name, _ in pkgutil.walk_packages(ct.__path__, "clustertrader.") if "__main__" not in name]


def test_each_public_name_has_an_example():
    things = [thing for names in public_names().values() for thing in names.values()]
    assert len(things) > 70
    assert [thing.__name__ for thing in things if ">>>" not in (thing.__doc__ or "")] == []


@pytest.mark.parametrize("package", sorted({name.split(".")[1] for name in MODULES}))
def test_the_examples_give_what_they_show(package, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    returns = small.close.dropna(axis=1).pct_change()[1:]
    names = {"bt": bt, "ct": ct, "np": np, "pd": pd, "market": small, "returns": returns}
    for name in MODULES:
        if name.split(".")[1] == package:
            assert not doctest.testmod(importlib.import_module(name), extraglobs=names).failed


def test_the_reference_is_up_to_date():
    assert PAGE.read_text("utf-8") == reference(), "run `make reference`"
