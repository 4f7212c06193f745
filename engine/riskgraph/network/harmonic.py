"""Harmonic centrality, the mean of 1 / hops to the others, for parties and for similar loans.

Small graphs are measured exactly by GDS, and large ones from a sample of sources. Parties are
sampled within each component. Loans are measured through their neighbours, so that a loan that is
not in the network is on the same scale as one that is.
"""

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from riskgraph.network.projection import Projection, projected
from riskgraph.store.connection import Database

# Exact harmonic centrality is quadratic, so it is estimated where more parties have an edge.
EXACT_UP_TO = 2_000
SOURCES = 256
# The estimate stops here, which bounds its time on a long thin graph.
MOST_HOPS = 64
UNREACHED = 2**30


def adjacency_of(edges: np.ndarray, nodes: int) -> sparse.csr_array:
    """The symmetric matrix of flags for `edges`, which has a row for each pair of positions."""
    one_way = sparse.csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(nodes, nodes))
    return one_way + one_way.T


def sums_in_gds(graph: Projection, linked: int) -> np.ndarray:
    """Each node's exact sum of 1 / hops, in a graph where `linked` nodes have an edge."""
    return graph.compute("harmonic_centrality", 0.0) * (linked - 1)


def harmonic(db: Database, edges: pd.DataFrame, ids: pd.Index, seed: int) -> np.ndarray:
    """Each party's mean of 1 / hops to the others that it can reach; 0 if there are none."""
    if edges.empty:
        return np.zeros(len(ids))
    adjacency = adjacency_of(edges[["source", "target"]].to_numpy(), len(ids))
    tied = int(np.count_nonzero(np.diff(adjacency.indptr)))
    if tied > EXACT_UP_TO:
        lots = pd.util.hash_array(ids.to_numpy(), hash_key=f"{seed % 16**16:016x}")
        return sampled_harmonic(adjacency, lots)
    with projected(db, "network/project_edges", edges, len(ids)) as graph:
        total = sums_in_gds(graph, tied)
    component = connected_components(adjacency)[1]
    return total / np.maximum(np.bincount(component)[component] - 1, 1)


def sampled_harmonic(adjacency: sparse.csr_array, lots: np.ndarray) -> np.ndarray:
    """Harmonic centrality from the `SOURCES` parties with the lowest `lots` in each component.

    Eppstein and Wang's estimate, which GDS lacks. It is exact in components up to that size.
    """
    component = connected_components(adjacency)[1]
    place = pd.Series(lots).groupby(component).rank(method="first").to_numpy(int) - 1
    total = sum(_closeness_to(place - first, adjacency) for first in range(0, SOURCES, 64))
    sources = np.minimum(np.bincount(component), SOURCES)[component] - (place < SOURCES)
    return total / np.maximum(sources, 1)


def _closeness_to(place: np.ndarray, adjacency: sparse.csr_array) -> np.ndarray:
    """The sum of 1 / hops to the parties in places 0 to 63: 64 searches at once, a bit each."""
    is_source = (place >= 0) & (place < 64)
    seen = is_source.astype(np.uint64) << place.clip(0, 63).astype(np.uint64)
    tied = np.flatnonzero(np.diff(adjacency.indptr))
    front, total = seen.copy(), np.zeros(len(place))
    for hops in range(1, MOST_HOPS + 1):
        reached = np.zeros_like(seen)
        reached[tied] = np.bitwise_or.reduceat(front[adjacency.indices], adjacency.indptr[tied])
        front = reached & ~seen
        if not front.any():
            break
        seen |= front
        total += np.bitwise_count(front) / hops
    return total


def exact_sums(
    adjacency: sparse.csr_array, neighbours: sparse.csr_array, own: np.ndarray
) -> np.ndarray:
    """Each row's sum of 1 / hops to the training loans, by one search from its `neighbours`.

    `own` is the row's position among the training loans, which it must not count; -1 if it is new.
    """
    graph, (starts, ends) = _arrays(adjacency), _arrays(neighbours)
    sums = np.zeros(len(own))
    for row in np.flatnonzero(np.diff(starts)):
        hops = _hops(*graph, ends[starts[row] : starts[row + 1]])
        if own[row] >= 0:
            hops[own[row]] = UNREACHED
        sums[row] = (1 / hops[hops < UNREACHED]).sum()
    return sums


def estimated_sums(
    adjacency: sparse.csr_array,
    neighbours: sparse.csr_array,
    own: np.ndarray,
    landmarks: np.ndarray,
) -> np.ndarray:
    """Estimate `exact_sums` by one search from each landmark, a random sample of the linked loans.

    Neighbours are counted exactly, and the landmarks stand for the loans beyond them.
    """
    graph, (starts, ends) = _arrays(adjacency), _arrays(neighbours)
    rows = np.flatnonzero(np.diff(starts))
    beyond = np.zeros(len(own))
    for landmark in landmarks if len(rows) else ():
        hops = np.minimum.reduceat(_hops(*graph, np.array([landmark]))[ends], starts[rows])
        counts = (hops > 1) & (hops < UNREACHED) & (own[rows] != landmark)
        beyond[rows] += counts / hops
    return np.diff(starts) + beyond * np.count_nonzero(np.diff(graph[0])) / len(landmarks)


def _arrays(table: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return table.indptr.astype(np.int64), table.indices.astype(np.int64)


@njit(cache=True)
def _hops(starts: np.ndarray, ends: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The hops to every loan from a place that is one hop from each of `first`."""
    hops = np.full(len(starts) - 1, UNREACHED, np.int32)
    queue, size = np.empty(len(hops), np.int64), len(first)
    for place in range(size):
        queue[place], hops[first[place]] = first[place], 1
    done = 0
    while done < size:
        loan = queue[done]
        done += 1
        for other in ends[starts[loan] : starts[loan + 1]]:
            if hops[other] == UNREACHED:
                hops[other], queue[size] = hops[loan] + 1, other
                size += 1
    return hops
