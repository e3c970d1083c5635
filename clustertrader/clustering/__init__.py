"""Engines that find which stocks move together, and the tools they share."""

from clustertrader.clustering.catalog import ENGINES, make_engine
from clustertrader.clustering.controls import Random, Sectors, Single
from clustertrader.clustering.dynmsa import DynMSA
from clustertrader.clustering.engine import Engine, Sample
from clustertrader.clustering.leiden import Leiden
from clustertrader.clustering.pca_ward import PCAWard, PCAWardSubperiods
from clustertrader.clustering.peers import Peers
from clustertrader.clustering.spectral import Laplacian, LaplacianRW, LaplacianSym, Spectral, Sponge, SpongeSym

__all__ = [
    "ENGINES",
    "DynMSA",
    "Engine",
    "Laplacian",
    "LaplacianRW",
    "LaplacianSym",
    "Leiden",
    "PCAWard",
    "PCAWardSubperiods",
    "Peers",
    "Random",
    "Sample",
    "Sectors",
    "Single",
    "Spectral",
    "Sponge",
    "SpongeSym",
    "make_engine",
]
