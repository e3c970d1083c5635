"""Engines that find which stocks move together, and the tools they share."""

from typing import TYPE_CHECKING

from clustertrader.clustering.catalog import ENGINES, make_engine
from clustertrader.clustering.controls import Random, Sectors, Single
from clustertrader.clustering.dynmsa import DynMSA
from clustertrader.clustering.engine import Clusterer, Engine, EngineLike, Sample
from clustertrader.clustering.leiden import Leiden
from clustertrader.clustering.pca_ward import PCAWard, PCAWardSubperiods
from clustertrader.clustering.peers import Peers
from clustertrader.clustering.spectral import Laplacian, LaplacianRW, LaplacianSym, Spectral, Sponge, SpongeSym

if TYPE_CHECKING:
    from clustertrader.clustering.precomputed import Precomputed

__all__ = [
    "ENGINES",
    "Clusterer",
    "DynMSA",
    "Engine",
    "EngineLike",
    "Laplacian",
    "LaplacianRW",
    "LaplacianSym",
    "Leiden",
    "PCAWard",
    "PCAWardSubperiods",
    "Peers",
    "Precomputed",
    "Random",
    "Sample",
    "Sectors",
    "Single",
    "Spectral",
    "Sponge",
    "SpongeSym",
    "make_engine",
]


def __getattr__(name: str) -> type:
    if name != "Precomputed":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from clustertrader.clustering.precomputed import Precomputed  # it imports scikit-learn, which takes a second

    return Precomputed
