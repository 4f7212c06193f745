"""Boosted symmetric trees, in which all the leaves of a level are split at the same cut.

One cut has to serve every leaf, so it is seldom chosen by luck (Prokhorenkova et al., 2018). Each
level tries some random columns at evenly spaced cuts that start at a random place. That is quick,
and many such trees add up to a smooth surface. LightGBM does not grow trees of this shape.
"""

from typing import NamedTuple

import numpy as np

from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.rows import Rows


class Symmetric(NamedTuple):
    """How the trees are grown.

    Attributes
    ----------
    rate, depth, ridge
        The learning rate, the most levels, and the penalty on a leaf's value.
    columns, cuts
        The share of the columns that a level tries, and the cuts that it tries in each.
    most_rows
        The rows that a tree learns from. Those that are forecast worst are the likeliest to be in.
    least_split
        What a leaf must gain to be split, as about a chi-squared statistic.
    """

    rate: float = 0.1
    depth: int = 8
    ridge: float = 10.0
    columns: float = 0.3
    cuts: int = 10
    most_rows: int = 12_000
    least_split: float = 0.0


class _State(NamedTuple):
    """Each row's bins, outcome, weight and odds so far, and what is known of each column.

    That is its number of bins, their `places` on a scale on which cuts lie 1 apart, its sign, and
    the gain that it has `earned`.
    """

    bins: np.ndarray
    defaulted: np.ndarray
    weight: np.ndarray
    odds: np.ndarray
    sizes: np.ndarray
    places: np.ndarray
    signs: np.ndarray
    earned: np.ndarray


class SymmetricGrower:
    """Grows trees that add to the log-odds `offset`, and keep each column to its sign."""

    def __init__(
        self,
        rows: Rows,
        matrix: np.ndarray,
        offset: np.ndarray,
        signs: np.ndarray,
        seed: int,
        shape: Symmetric,
    ):
        bins, sizes, places, self._edges = _binned(matrix, shape.cuts)
        odds, earned = np.exp(offset.clip(-30, 30)), np.zeros(len(sizes))
        defaulted, weight = np.array([rows.defaulted, rows.weight], float)
        self._state = _State(bins, defaulted, weight, odds, sizes, places, signs, earned)
        # A level that is dealt a single column has no choice.
        self._shape = shape._replace(columns=max(shape.columns * float((sizes > 1).sum()), 2.0))
        self._random = np.random.default_rng(seed)

    def grow(self, rounds: int, pace: float) -> Trees:
        from riskgraph.models.ensemble.symmetric_kernels import grow_trees

        shape = self._shape._replace(rate=pace * self._shape.rate)
        nodes, starts = grow_trees(self._state, shape, rounds, int(self._random.integers(2**30)))
        left = nodes["left"] + np.repeat(starts[:-1], np.diff(starts))
        splits = left != np.arange(len(left))
        threshold = self._edges[nodes["column"], nodes["cut"]]
        return Trees.of_nodes(
            nodes["column"], threshold, left, left + splits, nodes["value"], nodes["weight"]
        )


def _binned(matrix: np.ndarray, cuts: int) -> tuple[np.ndarray, ...]:
    """Each value's bin, each column's number of bins, and each bin's place and upper edge.

    The bins are of equal width, which in normal scores makes them finest among extreme values.
    Empty ones are left out, and full ones take more room, so that cuts often fall beside them.
    """
    from riskgraph.models.ensemble.symmetric_kernels import BINS

    bins, edges = np.empty(matrix.shape, np.uint8), np.zeros((matrix.shape[1], BINS))
    sizes, places = np.ones(matrix.shape[1], np.int64), np.zeros(edges.shape)
    for column, values in enumerate(np.ascontiguousarray(matrix.T)):
        low = float(values.min())
        width = max(float(values.max()) - low, 1e-9) / (BINS - 0.5)
        cells = ((values - low) / width).astype(np.intp)
        counts = np.bincount(cells)
        bins[:, column] = ((counts > 0).cumsum() - 1).astype(np.uint8).take(cells)
        filled = np.flatnonzero(counts)
        size = sizes[column] = len(filled)
        room = counts[filled] + len(values) / size
        gaps = room[1:] + room[:-1]
        places[column, 1:size] = (gaps * cuts / gaps.sum() if size > cuts else gaps > 0).cumsum()
        edges[column, : size - 1] = low + width * (filled[:-1] + 1 + filled[1:]) / 2
    return bins, sizes, places, edges
