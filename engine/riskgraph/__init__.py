"""Credit risk on Neo4j: communities, default contagion and a voting ensemble."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riskgraph.numba_cache import ensure_numba_cache

if TYPE_CHECKING:
    from riskgraph.deployment.archive import load_model
    from riskgraph.errors import RiskgraphError
    from riskgraph.models.binning.binner import SubFeatureBinner
    from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
    from riskgraph.models.ensemble.scorecard import Scorecard
    from riskgraph.models.ensemble.voting import VotingEnsemble
    from riskgraph.network.propagation.solver import propagate
    from riskgraph.network.similarity.factor import FactorNetwork
    from riskgraph.portfolio import Portfolio

__all__ = [
    "FactorNetwork",
    "Portfolio",
    "RiskgraphError",
    "Scorecard",
    "SemiSupervisedCutoff",
    "SubFeatureBinner",
    "VotingEnsemble",
    "load_model",
    "propagate",
]

# Imported on first use, so that `riskgraph --help` does not wait for pandas and scikit-learn.
_HOMES = {
    "FactorNetwork": "network.similarity.factor",
    "Portfolio": "portfolio",
    "RiskgraphError": "errors",
    "Scorecard": "models.ensemble.scorecard",
    "SemiSupervisedCutoff": "models.cutoff.semi_supervised",
    "SubFeatureBinner": "models.binning.binner",
    "VotingEnsemble": "models.ensemble.voting",
    "load_model": "deployment.archive",
    "propagate": "network.propagation.solver",
}

ensure_numba_cache()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'riskgraph' has no attribute {name!r}")
    return getattr(import_module(f"riskgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
