"""A numeric feature's rows in order of value, to count the goods and defaults below any cut."""

import numpy as np


class Ranking:
    """A feature's sorted values, with running totals of goods and defaults.

    An edge is a position in `values` where a cut can go: never between two equal values.
    Distances are measured in rows of `row_weight`, so a weight of 3 acts as three equal rows do.
    """

    def __init__(
        self,
        values: np.ndarray,
        defaulted: np.ndarray,
        weights: np.ndarray | None,
        row_weight: float,
    ):
        self._weighted = weights is not None
        if weights is None:  # two plain sorts take a fraction of the time of one argsort
            self.values, self._bads = np.sort(values), np.sort(values.compress(defaulted))
        else:
            order = np.argsort(values)
            self.values, weights, defaulted = values[order], weights[order], defaulted[order]
            self._good = np.append(0, weights * ~defaulted).cumsum()
            self._bad = np.append(0, weights * defaulted).cumsum()
            self._rows = ((self._good + self._bad) / row_weight).round(3)
        self.size = len(values)
        self.rows = self._rows[-1] if self._weighted else self.size

    def below(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The good and the bad weight below each edge."""
        if self._weighted:
            return self._good[edges], self._bad[edges]
        bad = self._bads.searchsorted(self.values[edges - 1], "right") * (edges > 0)
        return (edges - bad).astype(float), bad.astype(float)

    def rows_below(self, edges: np.ndarray) -> np.ndarray:
        return self._rows[edges] if self._weighted else edges

    def quantiles(self, slices: int) -> np.ndarray:
        """The row numbers that divide the sorted rows into `slices` equal parts."""
        return np.ceil(np.arange(slices + 1) * self.rows / slices).astype(np.intp)

    def ties_at(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges just below and just above the value of each of these rows."""
        positions = self._rows.searchsorted(rows, "right") - 1 if self._weighted else rows
        values = self.values.take(positions, mode="clip")
        return self.values.searchsorted(values, "left"), self.values.searchsorted(values, "right")

    def every_edge(self, at_most: int) -> np.ndarray | None:
        """The edges between all distinct values, or None if the values number over `at_most`."""
        rises = self.values[1:] != self.values[:-1]
        if np.count_nonzero(rises) >= at_most:
            return None
        return np.concatenate([[0], np.flatnonzero(rises) + 1, [self.size]])


def merged(*edges: np.ndarray | list[int]) -> np.ndarray:
    """All these edges in order, once each."""
    ordered = np.sort(np.concatenate(edges))
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
