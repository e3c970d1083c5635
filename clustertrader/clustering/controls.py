"""Partitions that learn nothing from returns. A clustering earns its keep only by beating them."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.clustering.engine import Engine, Sample
from clustertrader.errors import InputError


@dataclass(kw_only=True)
class Sectors(Engine):
    """Each sector is a cluster.

    Examples
    --------
    >>> labels = Sectors().fit(returns, sectors=market.sectors).labels_
    """

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        if sample.sectors is None:
            raise InputError("The 'sectors' engine needs a sector table: pass `sectors=`.")
        return sample.sectors


@dataclass(kw_only=True)
class Random(Engine):
    """A lottery by ticker and seed. A stock keeps its cluster, so the draw itself causes no trading.

    Examples
    --------
    >>> labels = Random(k=11, seed=1).fit(returns).labels_  # at most 11 clusters
    """

    k: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 11

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        return _tickets(tuple(sample.tickers), seed) % self.k


@lru_cache(maxsize=32)
def _tickets(tickers: tuple[str, ...], seed: int) -> np.ndarray:
    digests = b"".join(hashlib.blake2b(f"{seed}:{ticker}".encode(), digest_size=4).digest() for ticker in tickers)
    return np.frombuffer(digests, "<u4").astype(int)


@dataclass(kw_only=True)
class Single(Engine):
    """All stocks in one cluster.

    Examples
    --------
    >>> set(Single().fit_predict(returns).tolist())
    {0}
    """

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        return np.zeros(sample.stocks, int)
