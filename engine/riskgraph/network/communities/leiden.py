"""Communities of one period: Leiden on the ties that the edge rule keeps, without the hubs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riskgraph.network.projection import WEIGHT, Projection, projected
from riskgraph.store.connection import Database

NONE = -1


def degrees(edges: pd.DataFrame, parties: int, weight: np.ndarray | None = None) -> np.ndarray:
    """The number, or summed weight, of the edges at each party."""
    outward, inward = (np.bincount(edges[end], weight, parties) for end in ("source", "target"))
    return outward + inward


def as_edges(ties: pd.DataFrame, parties: int) -> pd.DataFrame:
    """One undirected edge for each pair, sorted.

    A link weighs 1, and a payment tie the root of its regularity, which damps a missed month.
    """
    source, target = ties["source"].to_numpy(), ties["target"].to_numpy()
    pair = np.minimum(source, target) * parties + np.maximum(source, target)
    pairs, which = np.unique(pair, return_inverse=True)
    weight = np.bincount(which, np.sqrt(ties["regularity"].fillna(1)), len(pairs))
    return pd.DataFrame({"source": pairs // parties, "target": pairs % parties, "weight": weight})


def hubs(ties: pd.DataFrame, parties: int) -> np.ndarray:
    """Which parties are, like the tax office, tied to far more than the rest."""
    if ties.empty:
        return np.zeros(parties, dtype=bool)
    ends = ties["source"].to_numpy(), ties["target"].to_numpy()
    one_way = sparse.csr_array((np.ones(len(ties), bool), ends), (parties, parties))
    degree = np.diff((one_way + one_way.T).indptr)
    tied = degree[degree > 0]
    return degree > max(30, 3 * np.sqrt(len(tied)), 5 * np.median(tied))


def without_hubs(ties: pd.DataFrame, parties: int) -> pd.DataFrame:
    """The ties that touch no hub."""
    hub = hubs(ties, parties)
    return ties[~(hub[ties["source"]] | hub[ties["target"]])]


def kept_edges(ties: pd.DataFrame, parties: int) -> pd.DataFrame:
    """The edges that communities are made of."""
    ordinary = without_hubs(ties[["source", "target", "regularity", "kept"]], parties)
    return as_edges(ordinary[ordinary["kept"]], parties)


@contextmanager
def leiden(
    db: Database, edges: pd.DataFrame, parties: int, seed: int
) -> Iterator[Callable[[float], np.ndarray]]:
    """Yield a function from a scale to each party's community, numbered by their first members."""
    if edges.empty:
        yield lambda scale: np.full(parties, NONE)
        return
    with projected(db, "network/project_edges", edges, parties) as graph:
        yield lambda scale: numbered(graph.compute("leiden", NONE, **_settings(graph, scale, seed)))


def communities(
    db: Database, edges: pd.DataFrame, parties: int, scale: float, seed: int
) -> tuple[np.ndarray, float]:
    """The communities that `leiden` finds at one scale, and their modularity."""
    if edges.empty:
        return np.full(parties, NONE), np.nan
    with projected(db, "network/project_edges", edges, parties) as graph:
        labels, quality = graph.communities("leiden", **_settings(graph, scale, seed))
    return numbered(labels), quality


def _settings(graph: Projection, scale: float, seed: int) -> dict[str, Any]:
    """Leiden's gamma grows with the graph: it is the parties with an edge over the scale."""
    tied = int(np.count_nonzero(degrees(graph.edges, graph.parties)))
    return {"gamma": max(1.0, tied / scale), "random_seed": seed, WEIGHT: "weight"}


def numbered(labels: np.ndarray) -> np.ndarray:
    """Communities numbered from 0 in order of appearance. One party alone is no community.

    >>> numbered(np.array([7, 3, -1, 7, 5, 5, -1])).tolist()
    [0, -1, -1, 0, 1, 1, -1]
    """
    shared = pd.Series(labels).duplicated(keep=False) & (labels != NONE)
    return pd.factorize(pd.Series(labels).where(shared))[0]


def same_community(ties: pd.DataFrame, community: np.ndarray) -> np.ndarray:
    """Whether each tie lies inside a community."""
    own = community[ties["source"]]
    return (own == community[ties["target"]]) & (own != NONE)


def modularity(edges: pd.DataFrame, community: np.ndarray) -> float:
    """The share of weight inside communities, less what chance would put there (Newman).

    It is near 0 both for one giant community and for many tiny ones. GDS would need a projection
    for each partition that comes from another graph, as those of the rule's search do.
    """
    weight = edges["weight"].to_numpy()
    if not weight.any():
        return 0.0
    volumes = np.bincount(each_alone(community), degrees(edges, len(community), weight))
    inside = weight[same_community(edges, community)].sum() / weight.sum()
    return float(inside - np.square(volumes / volumes.sum()).sum())


def agreement(one: np.ndarray, other: np.ndarray) -> float:
    """The adjusted Rand index of two partitions of the same parties; 0 if either has no community.

    >>> agreement(np.array([0, 0, 1, 1, -1, -1]), np.array([1, 1, 0, 0, -1, -1]))
    1.0
    """
    if (one == NONE).all() or (other == NONE).all():
        return 0.0
    one, other = each_alone(one).astype(np.int64), each_alone(other)
    first, second, both = map(_pairs_together, (one, other, one * (other.max() + 1) + other))
    if first == second == both:
        return 1.0
    by_chance = first * second / (len(one) * (len(one) - 1) / 2)
    return (both - by_chance) / ((first + second) / 2 - by_chance)


def _pairs_together(community: np.ndarray) -> int:
    sizes = np.unique(community, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def each_alone(community: np.ndarray) -> np.ndarray:
    """A number of its own for each party outside the communities."""
    own = community.max(initial=NONE) + 1 + np.arange(len(community))
    return np.where(community == NONE, own, community)
