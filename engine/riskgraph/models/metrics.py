"""How well a score ranks. Intervals resample borrowers, whose rows are not independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from riskgraph.models.rows import Rows

DRAWS = 400
# More borrowers than this are dealt at random into this many lots, and the lots are resampled.
MOST_LOTS = 2_000
DRAWS_AT_ONCE = 16


@dataclass(frozen=True)
class Estimate:
    """A figure with its standard error and 95% interval."""

    value: float
    error: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        """Summarise `draws`, which holds the figure itself and then its resampled values."""
        resampled = draws[1:][np.isfinite(draws[1:])]
        low, high = np.quantile(resampled, [0.025, 0.975])
        return cls(float(draws[0]), float(resampled.std()), float(low), float(high))


def auc(label: ArrayLike, score: ArrayLike) -> float:
    """The chance that a default scores above a good row; NaN unless there are both.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    """
    return float(_area(*totals_by_score(label, score)[1:]))


def auc_draws(
    label: ArrayLike,
    score: ArrayLike,
    borrower: ArrayLike,
    weight: ArrayLike | None = None,
    draws: int = DRAWS,
) -> np.ndarray:
    """The AUC, followed by its value in each of `draws` resamples of the borrowers.

    Two scores of the same rows meet the same resamples, so the difference of their draws is a
    paired comparison.
    """
    bad = np.asarray(label) == 1
    base = np.ones(len(bad)) if weight is None else np.asarray(weight, dtype=float)
    lot, times = _resamples(borrower, draws, MOST_LOTS)
    step = _steps(bad, score)
    goods, bads = (
        csr_array((base[side], (step[side], lot[side])), shape=(step.max() + 1, lot.max() + 1))
        for side in (~bad, bad)
    )
    drawn = np.column_stack(list(times))
    pieces = np.split(drawn, range(DRAWS_AT_ONCE, draws + 1, DRAWS_AT_ONCE), axis=1)
    return np.concatenate([_area(bads @ piece, goods @ piece) for piece in pieces])


def mean_draws(values: np.ndarray, borrower: ArrayLike) -> np.ndarray:
    """For each row of `values`, its mean and then its means in resamples of the borrowers."""
    lot, times = _resamples(borrower, DRAWS, most_lots=values.shape[1])
    totals = pd.DataFrame(values.T).assign(loans=1).groupby(lot).sum().to_numpy()
    sums = np.array([drawn @ totals for drawn in times]).T
    return sums[:-1] / sums[-1]


def standard_errors_ahead(challenger: np.ndarray, holder: np.ndarray, rows: Rows) -> float:
    """The challenger's gain in AUC over its standard error; 0 where that cannot be told.

    This is DeLong's paired test, with a borrower's rows counted as one observation.
    """
    (new, new_influence), (old, old_influence) = delong(challenger, rows), delong(holder, rows)
    error = np.linalg.norm(np.bincount(rows.borrower, new_influence - old_influence))
    return float((new - old) / error) if error > 1e-12 else 0.0


def delong(score: np.ndarray, rows: Rows) -> tuple[float, np.ndarray]:
    """The weighted AUC, NaN without both outcomes, and each row's share of its sampling error."""
    bad, good = rows.weight * rows.defaulted, rows.weight * (1 - rows.defaulted)
    if not (bad.any() and good.any()):
        return np.nan, np.zeros(len(rows))
    bad, good = bad / bad.sum(), good / good.sum()
    levels, bads, goods = totals_by_score(rows.defaulted, score, bad + good)
    level = np.searchsorted(levels, score)
    goods_below = (goods.cumsum() - goods / 2)[level]
    bads_above = 1 - (bads.cumsum() - bads / 2)[level]
    area = float(bad @ goods_below)
    return area, bad * (goods_below - area) + good * (bads_above - area)


def totals_by_score(
    label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores in rising order, and the weight of defaults and of goods at each."""
    bad, size = np.asarray(label) == 1, 1.0 if weight is None else np.asarray(weight)
    levels, level = np.unique(np.asarray(score, dtype=float), return_inverse=True)
    return levels, np.bincount(level, size * bad), np.bincount(level, size * ~bad)


def sweep(label: ArrayLike, score: ArrayLike) -> pd.DataFrame:
    """The shares of `rows`, `bads` and `goods` at or above each `cutoff`, from none to all.

    >>> sweep([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8])["bads"].tolist()
    [0.0, 0.5, 1.0, 1.0]
    """
    levels, bads, goods = totals_by_score(label, score)
    table = {"cutoff": np.append(np.inf, levels[::-1])}
    for name, counted in (("rows", bads + goods), ("bads", bads), ("goods", goods)):
        above = counted[::-1].cumsum()
        table[name] = np.append(0, above / above[-1])
    return pd.DataFrame(table)


def ks(curve: pd.DataFrame) -> float:
    """The Kolmogorov-Smirnov statistic of a `sweep`: the widest gap between bads and goods."""
    return float((curve["bads"] - curve["goods"]).abs().max())


def brier(label: ArrayLike, probability: ArrayLike) -> float:
    """The mean squared error of probabilities of default."""
    return float(np.mean(np.square(np.asarray(probability) - np.asarray(label))))


def _steps(bad: np.ndarray, score: ArrayLike) -> np.ndarray:
    """Each row's rank. Neighbouring scores with one outcome share it, which changes no AUC."""
    level = np.unique(np.asarray(score), return_inverse=True)[1]
    share = np.bincount(level, bad) / np.bincount(level)
    same = (share[1:] == share[:-1]) & np.isin(share[1:], (0, 1))
    return np.append(0, np.cumsum(~same))[level]


def _area(bads: np.ndarray, goods: np.ndarray) -> np.ndarray:
    """The AUC of weights by rising score, or of each column of them. A tie counts as a half."""
    ordered = np.einsum("i...,i...->...", bads, goods.cumsum(axis=0) - goods / 2)
    with np.errstate(invalid="ignore"):
        return ordered / (goods.sum(axis=0) * bads.sum(axis=0))


def _resamples(
    borrower: ArrayLike, draws: int, most_lots: int
) -> tuple[np.ndarray, Iterator[np.ndarray]]:
    """Each row's lot of borrowers, and how often each lot counts: once, then as in each draw."""
    owner, owners = pd.factorize(pd.Series(borrower), sort=True)
    rng, lots = np.random.default_rng(0), min(len(owners), most_lots)
    lot = owner if lots == len(owners) else (rng.permutation(len(owners)) % lots)[owner]
    times = (np.bincount(rng.integers(lots, size=lots), minlength=lots) for _ in range(draws))
    return lot, chain([np.ones(lots)], times)
