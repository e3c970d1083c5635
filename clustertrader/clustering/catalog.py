"""Engines by name."""

from clustertrader.clustering import controls, dynmsa, leiden, pca_ward, peers, spectral
from clustertrader.clustering.engine import Clusterer, EngineLike
from clustertrader.errors import InputError
from clustertrader.parameters import defaults_of, parameters_of, reject_unknown
from clustertrader.registry import Registry
from clustertrader.specs import parse_spec

ENGINES = Registry(
    kind="engine",
    group="clustertrader.engines",
    method="fit",
    built_in={
        "peers": peers.Peers,
        "dynmsa": dynmsa.DynMSA,
        "leiden": leiden.Leiden,
        "spectral": spectral.Spectral,
        "laplacian": spectral.Laplacian,
        "laplacian-sym": spectral.LaplacianSym,
        "laplacian-rw": spectral.LaplacianRW,
        "sponge": spectral.Sponge,
        "sponge-sym": spectral.SpongeSym,
        "pca-ward": pca_ward.PCAWard,
        "pca-ward-subperiods": pca_ward.PCAWardSubperiods,
        "sectors": controls.Sectors,
        "random": controls.Random,
        "single": controls.Single,
    },
)
CONTROLS = ("sectors", "random", "single")


def make_engine(engine: EngineLike | None, **changes: object) -> Clusterer:
    """An engine from its SPEC, class or instance, with some parameters changed.

    Examples
    --------
    >>> engine = make_engine("sponge:k=10", tau=0.5)
    """
    if isinstance(engine, str):
        name, values = parse_spec(engine)
        return ENGINES.build(name, values | changes)
    if engine is None or not hasattr(engine, "fit"):
        raise InputError(f"engine={engine!r} is neither an engine's name nor an object with a fit() method.")
    if isinstance(engine, type):
        engine = engine()
    if not changes:
        return engine
    reject_unknown(changes, defaults_of(type(engine)), f"parameter of {ENGINES.name_of(engine)}")
    return type(engine)(**parameters_of(engine) | changes)
