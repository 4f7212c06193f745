"""How well a score ranks. Intervals resample borrowers, whose rows are not independent."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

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
        """From the figure itself, first, and its resampled values after it."""
        resampled = draws[1:][np.isfinite(draws[1:])]
        low, high = np.quantile(resampled, [0.025, 0.975])
        return cls(float(draws[0]), float(resampled.std()), float(low), float(high))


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

    >>> float(auc_draws([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8], list("abcd"))[0])
    0.875
    """
    bad = np.asarray(label) == 1
    base = np.ones(len(bad)) if weight is None else np.asarray(weight, dtype=float)
    owner, owners = pd.factorize(pd.Series(borrower), sort=True)
    rng, lots = np.random.default_rng(0), min(len(owners), MOST_LOTS)
    lot = owner if lots == len(owners) else (rng.permutation(len(owners)) % lots)[owner]
    times = [np.bincount(rng.integers(lots, size=lots), minlength=lots) for _ in range(draws)]
    step = _steps(bad, score)
    goods, bads = (
        csr_array((base[side], (step[side], lot[side])), shape=(step.max() + 1, lots))
        for side in (~bad, bad)
    )
    drawn = np.column_stack([np.ones(lots), *times])
    pieces = np.split(drawn, range(DRAWS_AT_ONCE, draws + 1, DRAWS_AT_ONCE), axis=1)
    return np.concatenate([_aucs(goods @ piece, bads @ piece) for piece in pieces])


def auc(label: ArrayLike, score: ArrayLike) -> float:
    """NaN unless there are both outcomes."""
    return float(auc_draws(label, score, np.zeros(np.size(label)), draws=0)[0])


def sweep(label: ArrayLike, score: ArrayLike) -> pd.DataFrame:
    """The shares of `rows`, `bads` and `goods` at or above each `cutoff`, from none to all.

    >>> sweep([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8])["bads"].tolist()
    [0.0, 0.5, 1.0, 1.0]
    """
    bad = np.asarray(label) == 1
    levels, level = np.unique(np.asarray(score, dtype=float), return_inverse=True)
    table = {"cutoff": np.append(np.inf, levels[::-1])}
    for name, counted in (("rows", None), ("bads", bad), ("goods", ~bad)):
        above = np.bincount(level, counted)[::-1].cumsum()
        table[name] = np.append(0, above / above[-1])
    return pd.DataFrame(table)


def ks(curve: pd.DataFrame) -> float:
    """The Kolmogorov-Smirnov statistic of a `sweep`: the widest gap between bads and goods."""
    return float((curve["bads"] - curve["goods"]).abs().max())


def brier(label: ArrayLike, probability: ArrayLike) -> float:
    return float(np.mean(np.square(np.asarray(probability) - np.asarray(label))))


def _steps(bad: np.ndarray, score: ArrayLike) -> np.ndarray:
    """Each row's rank. Neighbouring scores with one outcome share it, which changes no AUC."""
    level = np.unique(np.asarray(score), return_inverse=True)[1]
    share = np.bincount(level, bad) / np.bincount(level)
    same = (share[1:] == share[:-1]) & np.isin(share[1:], (0, 1))
    return np.append(0, np.cumsum(~same))[level]


def _aucs(goods: np.ndarray, bads: np.ndarray) -> np.ndarray:
    """From weights by rising score, a column for each resample; NaN where one outcome is absent."""
    below = goods.cumsum(axis=0)
    ordered = np.einsum("ij,ij->j", bads, below) - np.einsum("ij,ij->j", bads, goods) / 2
    with np.errstate(invalid="ignore"):
        return ordered / (below[-1] * bads.sum(axis=0))
