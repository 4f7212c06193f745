"""Where to cut a numeric feature: search a coarse set of edges, then refine on the raw values."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from riskgraph.models.binning.evidence import FEWEST_CLEAR_ROWS, Totals, clearly_differ
from riskgraph.models.binning.partition import TRENDS, Partition, Slices
from riskgraph.models.binning.ranking import Ranking, merged

EXACT_VALUES = 100  # up to this many distinct values, every one is tried as a cut
COARSE_SLICES = 32
FINE_SLICES = 2000
ZOOM = 4
# A rising or falling trend is simpler to defend, so it is chosen over a peak or valley if it has
# this share of their information value.
ONE_WAY_SUFFICES = 0.999


@dataclass(frozen=True)
class Limits:
    """Limits on a feature's bins: the most there may be, and the least weight and rows in each.

    If `rough`, amounts are cut only at a few quantiles, which takes a fraction of the time.
    """

    max_bins: int
    min_weight: float
    totals: Totals
    min_rows: float = 0
    rough: bool = False

    def most_bins(self, small_bins: int = 0) -> int:
        """The most bins that can fit, when `small_bins` of them may be under `min_weight`."""
        if self.min_weight == 0:
            return self.max_bins
        return min(self.max_bins, math.ceil(self.totals.weight / self.min_weight) + small_bins)

    def fills(self, weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether this weight, on this many rows, is enough for a bin."""
        slack = 1 - 1e-9
        return (weight >= self.min_weight * slack) & (weight > 0) & (rows >= self.min_rows * slack)

    def roomy(self, weight_below: np.ndarray, rows_below: np.ndarray) -> np.ndarray:
        """A matrix of whether a bin from edge i to edge j would hold enough."""
        return self.fills(weight_below - weight_below[:, None], rows_below - rows_below[:, None])


def best_cuts(ranking: Ranking, trend: str | None, limits: Limits) -> np.ndarray:
    """The edges between the bins with the highest information value."""
    if ranking.size == 0:
        return np.empty(0, dtype=np.intp)
    most = EXACT_VALUES if limits.rough else FINE_SLICES
    fine = ranking.every_edge(most)
    if fine is None:
        fine = merged(*ranking.ties_at(ranking.quantiles(most)))
    search = _Search(ranking, limits, _small_bins(ranking, fine, limits))
    slices = max(COARSE_SLICES, 2 * limits.most_bins())
    if len(fine) <= (slices if limits.rough else EXACT_VALUES) + 1:
        return search.among(fine, trend)[1].edges
    quantiles = ranking.ties_at(ranking.quantiles(slices))[0]
    if limits.rough:
        return search.among(quantiles, trend)[1].edges
    good, bad = ranking.below(fine)
    promising = merged(_isotonic_steps(good, bad, slices), _tree_splits(good, bad, limits, slices))
    trend, best = search.among(merged(quantiles, fine[promising]), trend)
    return search.refined(best, trend, ranking.rows / slices).edges


@dataclass(frozen=True)
class _Search:
    ranking: Ranking
    limits: Limits
    small_bins: np.ndarray  # the edges of bins that the minimum share does not bind, (n, 2)

    def among(self, edges: np.ndarray, trend: str | None) -> tuple[str | None, Partition]:
        """The best partition at these edges, and its trend."""
        edges = merged(edges, self.small_bins.ravel(), [0, self.ranking.size])
        good, bad = self.ranking.below(edges)
        allowed = self.limits.roomy(good + bad, edges)
        allowed[tuple(np.searchsorted(edges, self.small_bins.T))] = True
        slices = Slices(good, bad, allowed, self.limits.totals)
        names = ("ascending", "descending", "peak", "valley") if trend == "auto" else (trend,)
        most_bins = self.limits.most_bins(len(self.small_bins))
        found = {name: slices.best(TRENDS[name], most_bins) for name in names}
        trend = max(
            found, key=lambda name: found[name].value * ONE_WAY_SUFFICES ** len(TRENDS[name])
        )
        return trend, Partition(edges[found[trend].edges], found[trend].value)

    def refined(self, best: Partition, trend: str | None, reach: float) -> Partition:
        """Search again around all cuts at once, in ever smaller steps, down to single rows."""
        rounds = max(round(math.log(max(reach, 1), ZOOM)), 1) if len(best.edges) else 0
        for step in ZOOM ** np.arange(rounds)[::-1]:
            centres, offsets = self.ranking.rows_below(best.edges), step * np.arange(1, ZOOM)
            lower = self.ranking.ties_at(np.subtract.outer(centres, offsets).ravel())[0]
            upper = self.ranking.ties_at(np.add.outer(centres, offsets - 1).ravel())[1]
            best = self.among(np.concatenate([lower, best.edges, upper]), trend)[1]
        return best


def _isotonic_steps(good: np.ndarray, bad: np.ndarray, at_most: int) -> np.ndarray:
    """Candidate cuts: the steps of the best-fitting rising, and falling, default rate."""
    good, bad = np.diff(good), np.diff(bad)
    weight = np.maximum(good + bad, np.finfo(float).tiny)
    fits = (
        isotonic_regression(bad / weight, weights=weight, increasing=up) for up in (True, False)
    )
    steps = merged(*(fit.blocks for fit in fits))
    return steps[:: math.ceil(len(steps) / at_most)]


def _tree_splits(good: np.ndarray, bad: np.ndarray, limits: Limits, at_most: int) -> list[int]:
    """Candidate cuts: a decision tree's splits, which find narrow bumps that a grid misses."""
    weight, room = good + bad, max(limits.min_weight, limits.totals.weight / at_most)
    splits, nodes = [0], [(0, len(weight) - 1)]
    for start, end in nodes:
        first = weight.searchsorted(weight[start] + room)
        last = weight.searchsorted(weight[end] - room, "right")
        if first < last:
            left, whole = weight[first:last] - weight[start], weight[end] - weight[start]
            excess = bad[first:last] - bad[start] - left * (bad[end] - bad[start]) / whole
            splits.append(split := int(first + np.argmax(excess**2 / (left * (whole - left)))))
            nodes += [(start, split), (split, end)]
    return splits


def _small_bins(ranking: Ranking, edges: np.ndarray, limits: Limits) -> np.ndarray:
    """Bins under the minimum share whose default rate clearly differs from the rows around them.

    Each is a single value, or all that lies on one side of a value so common (zero, say) that the
    feature could not otherwise be split.
    """
    good, bad = ranking.below(edges)
    weight, last = good + bad, len(edges) - 1
    single = ranking.values[edges[:-1]] == ranking.values[edges[1:] - 1]
    start = np.flatnonzero(
        single & (np.diff(weight) >= FEWEST_CLEAR_ROWS * limits.totals.lightest_row)
    )
    end = start + 1
    for common in start[weight[end] - weight[start] > weight[-1] - 2 * limits.min_weight][:1]:
        start, end = np.append(start, [0, common + 1]), np.append(end, [common, last])
    small = ~limits.fills(weight[end] - weight[start], edges[end] - edges[start])
    start, end = start[small], end[small]
    low = np.maximum(np.searchsorted(weight, weight[start] - 2 * limits.min_weight, "right") - 1, 0)
    high = np.minimum(np.searchsorted(weight, weight[end] + 2 * limits.min_weight), last)
    goods, bads = good[end] - good[start], bad[end] - bad[start]
    around = good[high] - good[low] - goods, bad[high] - bad[low] - bads
    clear = clearly_differ(goods, bads, *around, limits.totals)
    return np.column_stack([edges[start[clear]], edges[end[clear]]])


def round_cut(below: float, above: float) -> float:
    """The roundest number that is over `below` and at most `above`.

    >>> round_cut(0, 1), round_cut(0.2871, 0.3142), round_cut(1.26e-9, 1.34e-9)
    (1.0, 0.3, 1.3e-09)
    """
    below, above = float(below), float(above)
    if math.isinf(below):
        return 0.0 if math.isinf(above) else above
    top = below + max(abs(below), 1) if math.isinf(above) else above
    if max(abs(below), abs(top)) > 1e300:  # rounding could overflow
        return above
    size = math.floor(math.log10(max(abs(below), abs(top))))
    for digits in range(-size, 17 - size):
        for cut in (round((below + top) / 2, digits), round(top, digits)):
            if below < cut <= top:
                return cut + 0.0  # never "-0"
    return above
