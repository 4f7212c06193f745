"""Weight of evidence, information value, and whether two default rates clearly differ."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# A rate clearly differs when the odds are at least twice or at most half the others', and the
# likelihood-ratio statistic passes chi-squared's one-in-a-thousand point.
CLEAR_ODDS_RATIO = 2.0
CLEAR_STATISTIC = 10.83
FEWEST_CLEAR_ROWS = 5

# The good and the bad weight in each bin.
Counts = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Totals:
    """The weight of all good and all bad rows, and what one row of each kind weighs."""

    good: float
    bad: float
    good_row: float = 1.0
    bad_row: float = 1.0

    @classmethod
    def of(cls, defaulted: np.ndarray, weights: np.ndarray | None) -> Self:
        if weights is None:
            bad = np.count_nonzero(defaulted)
            return cls(float(len(defaulted) - bad), float(bad))
        goods, bads = weights[~defaulted], weights[defaulted]
        if count_repeats(defaulted, weights):
            return cls(goods.sum(), bads.sum(), weights.min(), weights.min())
        return cls(goods.sum(), bads.sum(), _row_weight(goods), _row_weight(bads))

    @property
    def weight(self) -> float:
        return self.good + self.bad

    @property
    def lightest_row(self) -> float:
        return min(self.good_row, self.bad_row)

    def rows(self, good: np.ndarray, bad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of independent good and bad rows that these weights are worth."""
        return good / self.good_row, bad / self.bad_row


def count_repeats(defaulted: np.ndarray, weights: np.ndarray) -> bool:
    """Whether weights count repeated rows: multiples of the least, and not one for each outcome."""
    repeats = weights / weights.min()
    by_outcome = all(len(np.unique(weights[rows])) <= 1 for rows in (defaulted, ~defaulted))
    return not by_outcome and np.allclose(repeats, repeats.round(), rtol=1e-12)


def _row_weight(weights: np.ndarray) -> float:
    """Total weight over Kish's effective number of rows."""
    return float(weights @ weights / weights.sum()) if len(weights) else 1.0


def weight_of_evidence(good: np.ndarray, bad: np.ndarray, totals: Totals) -> np.ndarray:
    """log(share of goods / share of bads): positive where defaults are rarer than average.

    A bin that lacks one outcome gets +/- log(1 + e), where e is the number of such rows it would
    hold at the overall rate. That is finite, has the right sign, and is 0 for an empty bin.

    >>> weight_of_evidence(np.array([80, 10, 0]), np.array([5, 0, 5]), Totals(90, 10)).round(2)
    array([ 0.58,  0.75, -3.83])
    """
    good_share, bad_share = good / totals.good, bad / totals.bad
    with np.errstate(divide="ignore", invalid="ignore"):
        woe = np.log(good_share / bad_share)
    pure = ~np.isfinite(woe)
    expected_bads = good_share[pure] * (totals.bad / totals.bad_row)
    expected_goods = bad_share[pure] * (totals.good / totals.good_row)
    woe[pure] = np.log1p(expected_bads) - np.log1p(expected_goods)
    return woe


def one_way(woe: np.ndarray, weight: np.ndarray, sign: int) -> np.ndarray:
    """Weights of evidence with neighbours pooled until risk only rises (1) or only falls (-1).

    Bins that were fixed by hand, are empty or lack an outcome can break the order.

    >>> one_way(np.array([1.0, -0.5, 0.5, -1.0]), np.array([10, 30, 10, 10]), 1).round(2)
    array([ 1.  , -0.25, -0.25, -1.  ])
    """
    if (sign * np.diff(woe) <= 0).all():
        return woe
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed to score

    floor = 1e-9 * weight.sum() or 1.0
    return isotonic_regression(woe, weights=np.maximum(weight, floor), increasing=sign < 0).x


def information_value(good: np.ndarray, bad: np.ndarray, totals: Totals) -> np.ndarray:
    """Each bin's part of the information value."""
    return (good / totals.good - bad / totals.bad) * weight_of_evidence(good, bad, totals)


def clearly_differ(
    good: np.ndarray, bad: np.ndarray, other_good: np.ndarray, other_bad: np.ndarray, totals: Totals
) -> np.ndarray:
    """Which groups default at a clearly different rate from the rows each is compared with.

    The bar rises with the number of groups tried (Bonferroni), as one of many differs by luck.
    """
    g, b = totals.rows(good, bad)
    G, B = totals.rows(np.maximum(other_good, 0), np.maximum(other_bad, 0))
    statistic = 2 * (_log_likelihood(g, b) + _log_likelihood(G, B) - _log_likelihood(g + G, b + B))
    large = np.maximum(g * B, b * G) >= CLEAR_ODDS_RATIO * np.minimum(g * B, b * G)
    tried = g + b >= FEWEST_CLEAR_ROWS
    return tried & large & (statistic >= CLEAR_STATISTIC + 2 * np.log(max(tried.sum(), 1)))


def _log_likelihood(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    rows = np.maximum(good + bad, 1e-300)
    return np.add(*(part * np.log(np.maximum(part, 1e-300) / rows) for part in (good, bad)))
