"""The best way to join consecutive slices of a feature into bins, by dynamic programming.

Information value adds over bins, so the best k bins that end at an edge extend the best k - 1 that
end earlier. A trend only ties each bin to the one before, so the state is the last bin's two edges.
"""

from dataclasses import dataclass

import numpy as np

from riskgraph.models.binning.evidence import Totals, information_value

# The directions that the default rate takes, in turn: 1 up, -1 down, 0 either.
Trend = tuple[int, ...]
TRENDS: dict[str | None, Trend] = {
    "ascending": (1,),
    "descending": (-1,),
    "peak": (1, -1),
    "valley": (-1, 1),
    None: (0,),
}
# Charged for each bin, so that rounding never splits rows with the same default rate.
BIN_COST = 1e-12


@dataclass(frozen=True)
class Partition:
    """Positions of the edges between bins, and the information value that they give."""

    edges: np.ndarray
    value: float


class Slices:
    """Every bin that can be made from consecutive slices of a feature.

    `good` and `bad` are the weights below each edge, from 0 to the whole. `allowed[i, j]` says
    whether edges i < j may bound a bin.
    """

    def __init__(self, good: np.ndarray, bad: np.ndarray, allowed: np.ndarray, totals: Totals):
        size = len(good)
        start, end = np.nonzero(allowed)
        goods, bads = good[end] - good[start], bad[end] - bad[start]
        rate = np.zeros((size, size))
        rate[start, end] = rate[end, start] = bads / (goods + bads)
        # Row e lists the bins that end or start at edge e, by their other edge, in order of default
        # rate. The best bin to come before any other is then a running maximum along the row.
        self._other = np.argsort(rate, axis=1)
        place = np.empty_like(self._other)
        place[np.arange(size)[:, None], self._other] = np.arange(size)
        self._place = place
        self._mirror = self._other * size + place[self._other, np.arange(size)[:, None]]
        self._value = np.full((size, size), -np.inf)
        self._value[end, place[end, start]] = information_value(goods, bads, totals) - BIN_COST
        self._layers: dict[Trend, np.ndarray] = {}

    def best(self, trend: Trend, max_bins: int) -> Partition:
        """The partition with the highest information value; one bin if nothing else is allowed."""
        layers = self._best_so_far(trend, min(max_bins, len(self._value) - 1))
        values = layers[:, -1].max(axis=1)
        cuts = int(values.argmax())
        return Partition(self._trace(trend, cuts), float(values[cuts]))

    def _best_so_far(self, trend: Trend, max_bins: int) -> np.ndarray:
        """The highest information value of 1, 2, ... bins, for each choice of the last bin."""
        if trend not in self._layers:
            before_turn = self._best_so_far(trend[:-1], max_bins) if trend[1:] else None
            layers = np.empty((max_bins, *self._value.shape))
            layers[0] = np.where(self._other == 0, self._value, -np.inf)
            for cuts in range(1, max_bins):
                before = _running_best(layers[cuts - 1], trend[-1]).take(self._mirror)
                np.add(before, self._value, out=layers[cuts])
                if before_turn is not None:
                    np.maximum(layers[cuts], before_turn[cuts], out=layers[cuts])
            self._layers[trend] = layers
        return self._layers[trend]

    def _trace(self, trend: Trend, cuts: int) -> np.ndarray:
        """Walk back from the last bin, through the bins that gave each best total."""
        end, edges = len(self._value) - 1, []
        place = int(self._layers[trend][cuts][end].argmax())
        for left in range(cuts, 0, -1):
            total = self._layers[trend][left][end, place]
            if trend[1:] and self._layers[trend[:-1]][left][end, place] == total:
                trend = trend[:-1]
            start = self._other[end, place]
            place = _best_before(
                self._layers[trend][left - 1][start], self._place[start, end], trend[-1]
            )
            edges.append(end := start)
        return np.array(edges[::-1], dtype=np.intp)


def _running_best(totals: np.ndarray, direction: int) -> np.ndarray:
    if direction == 0:
        return np.broadcast_to(totals.max(axis=1, keepdims=True), totals.shape)
    return np.fmax.accumulate(totals[:, ::direction], axis=1)[:, ::direction]


def _best_before(totals: np.ndarray, place: int, direction: int) -> int:
    first = place if direction < 0 else 0
    return first + int(totals[first : place if direction > 0 else None].argmax())
