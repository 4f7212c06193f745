"""The distance network: a minimum spanning tree on standardised Euclidean distance."""

import numpy as np
from numba import njit
from scipy.cluster.hierarchy import DisjointSet

from riskgraph.errors import InputError
from riskgraph.network.similarity.loan_network import LoanNetwork, row_hashes, sorted_pairs

# Memory grows with the number of loans, but time with its square.
MOST_LOANS = 50_000


class DistanceNetwork(LoanNetwork):
    """Joins all loans, at most 50,000, into one tree whose links are as short as possible.

    A new loan's neighbours are those it would have in the tree of the training loans and itself.

    >>> network = DistanceNetwork().fit([[0], [10], [1], [4]])
    >>> network.edges_.tolist()
    [[0, 2], [1, 3], [2, 3]]
    >>> network.neighbours([[6]]).indices.tolist()
    [1, 3]
    """

    name = "distance"

    def _link(self, standardised: np.ndarray, order: np.ndarray) -> np.ndarray:
        if len(order) > MOST_LOANS:
            raise InputError(
                f"The distance network takes at most {MOST_LOANS:,} loans, not {len(order):,}; "
                "build it on a sample and place the others in it."
            )
        self.points_ = standardised.astype(np.float32)[np.argsort(order)]
        order, columns = self._by_content()
        return sorted_pairs(order[1:], order[_parents(columns)[1:]], len(order))

    def _by_content(self) -> tuple[np.ndarray, np.ndarray]:
        """The training loans sorted by content, to break ties, and their points as columns."""
        order = np.argsort(row_hashes(self.points_), kind="stable")
        return order, np.ascontiguousarray(self.points_[order].T, dtype=float)

    def _place(self, points: np.ndarray, own: np.ndarray) -> list[np.ndarray]:
        order, columns = self._by_content()
        position = np.argsort(order)
        edges = sorted_pairs(position[self.edges_[:, 0]], position[self.edges_[:, 1]], len(order))
        lengths = np.square(columns[:, edges[:, 0]] - columns[:, edges[:, 1]]).sum(axis=0)
        shortest = np.argsort(lengths, kind="stable")
        edges, lengths = edges[shortest], lengths[shortest]
        merges = _merges(edges)
        own = np.where(own < 0, own, position[own])
        return [
            order[_inserted(point, itself, columns, edges, lengths, merges)]
            for point, itself in zip(np.ascontiguousarray(points), own, strict=True)
        ]


def _merges(edges: np.ndarray) -> np.ndarray:
    """For each edge in turn, the roots of the two clusters it joins; the first is the new root."""
    clusters = DisjointSet(range(len(edges) + 1))
    merges = []
    for one, other in edges.tolist():
        roots = clusters[one], clusters[other]
        clusters.merge(one, other)
        merges.append(roots if clusters[one] == roots[0] else roots[::-1])
    return np.array(merges)


@njit(cache=True)
def _squared_distances(point: np.ndarray, columns: np.ndarray) -> np.ndarray:
    squares = np.zeros(columns.shape[1])
    for axis in range(len(point)):
        along, value = columns[axis], point[axis]
        for loan in range(len(squares)):
            squares[loan] += (along[loan] - value) * (along[loan] - value)
    return squares


@njit(cache=True)
def _parents(columns: np.ndarray) -> np.ndarray:
    """Prim's algorithm from loan 0: the loan through which each other one joins the tree."""
    loans = columns.shape[1]
    parent, gap, newest = np.zeros(loans, np.int64), np.full(loans, np.inf), 0
    for _ in range(loans - 1):
        gap[newest] = -1.0  # in the tree
        squares, nearest, least = _squared_distances(columns[:, newest], columns), 0, np.inf
        for loan in range(loans):
            if squares[loan] < gap[loan]:
                gap[loan], parent[loan] = squares[loan], newest
            if 0 <= gap[loan] < least:
                nearest, least = loan, gap[loan]
        newest = nearest
    return parent


@njit(cache=True)
def _inserted(
    point: np.ndarray,
    own: int,
    columns: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
    merges: np.ndarray,
) -> np.ndarray:
    """A point's neighbours, by replaying Kruskal's algorithm over the tree's edges.

    The point has one candidate link into each cluster, to its nearest loan. When an edge joins two
    clusters, the longer candidate stands if it is shorter than that edge, and else is never needed.
    """
    squares = _squared_distances(point, columns)
    if own >= 0:
        squares[own] = np.inf
    nearest = np.arange(len(squares))
    linked, count = np.empty(len(squares), np.int64), 0
    for step in range(len(merges)):
        near, far = nearest[merges[step, 0]], nearest[merges[step, 1]]
        if squares[far] < squares[near] or (squares[far] == squares[near] and far < near):
            near, far = far, near
        nearest[merges[step, 0]] = near
        # A tie goes to the tree's edge, unless that is the point's own.
        is_own = edges[step, 0] == own or edges[step, 1] == own
        if squares[far] < lengths[step] * (1 + 1e-12 if is_own else 1 - 1e-12) + is_own * 1e-300:
            linked[count] = far
            count += 1
    linked[count] = near
    return linked[: count + 1]
