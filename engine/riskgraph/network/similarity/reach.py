"""The harmonic centrality of a loan, worked out from its neighbours in a network it is not in.

A loan is one hop farther from every other than the nearest of its neighbours is. That holds for a
training loan as for a new one, so both are on one scale. `own` is the position of a row that is a
training loan, which must not count the way back to itself, and -1 for a new one.
"""

import numpy as np
from numba import njit
from scipy import sparse

UNREACHED = 2**30


def exact_sums(
    adjacency: sparse.csr_array, neighbours: sparse.csr_array, own: np.ndarray
) -> np.ndarray:
    """Each row's sum of 1 / hops to the training loans, by one search from each row."""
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
    """The same by one search from each landmark, a random sample of the linked loans.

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
