"""Training rows sorted by their contents, and folds that keep each borrower whole."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from riskgraph.errors import InputError
from riskgraph.models.copies import hashed, originals
from riskgraph.models.raw_values import as_weights

FEWEST_OF_A_CLASS = 15
_ARRAYS = ("defaulted", "weight", "borrower", "position")


@dataclass(frozen=True)
class Rows:
    """Features, outcomes (1 for a default), positive weights, and borrowers numbered from 0.

    `position` is where each row stood in the caller's table, and `unit` is the caller's weight for
    a weight of 1 here. `original` has, for each of the caller's rows, the position that stands for
    it: its own, unless it is a copy.
    """

    frame: pd.DataFrame
    defaulted: np.ndarray
    weight: np.ndarray
    borrower: np.ndarray
    position: np.ndarray
    unit: float
    original: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        defaulted: np.ndarray,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None = None,
        merge_copies: bool = True,
    ) -> Self:
        """The rows that have any weight, sorted by their contents so that order cannot matter.

        Weights are rescaled so that a default weighs 1 on average. Defaults are what is scarce, so
        a penalty then means the same in any unit of weight and however the goods were sampled.
        """
        weight = as_weights(sample_weight, len(frame))
        weight = np.ones(len(frame)) if weight is None else weight
        if not ((weight > 0) & (defaulted == 0)).any() or not weight[defaulted == 1].any():
            raise InputError("Only one class has any weight; both goods and defaults are needed.")
        ids = borrower_ids(groups, len(frame))
        features, borrowers, original = hashed(frame), hashed(ids), np.arange(len(frame))
        if merge_copies:
            keys = pd.DataFrame(
                {"features": features, "borrower": borrowers, "defaulted": defaulted}
            )
            known = (weight > 0) & (defaulted >= 0)
            original[known] = originals(frame, keys[known])
            weight = np.bincount(original, weight, len(frame))
        order = np.lexsort((weight, defaulted, borrowers, features))
        order = order[weight[order] > 0]
        order, weight = _lone_rows_split(order, weight[order], defaulted[order])
        defaulted = defaulted[order].astype(float)
        unit = float(weight[defaulted == 1].mean())
        borrower = _numbered(ids.iloc[order])
        return cls(frame.iloc[order], defaulted, weight / unit, borrower, order, unit, original)

    def __len__(self) -> int:
        return len(self.defaulted)

    def take(self, rows: np.ndarray) -> Self:
        taken: dict = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, frame=self.frame.iloc[rows], **taken)

    def thinned(self, most: int, seed: int) -> Self:
        """About `most` random rows of each outcome at most, weighted to keep the default rate."""
        outcome = self.defaulted.astype(int)
        chance = (most / np.bincount(outcome, minlength=2).clip(1)).clip(max=1)
        kept = np.flatnonzero(np.random.default_rng(seed).random(len(self)) < chance[outcome])
        return replace(self, weight=self.weight * chance[1] / chance[outcome]).take(kept)

    def plus(self, other: "Rows") -> Self:
        joined: dict = {
            name: np.append(getattr(self, name), getattr(other, name)) for name in _ARRAYS
        }
        return replace(self, frame=pd.concat([self.frame, other.frame]), **joined)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each of these rows, in the caller's order; NaN for the caller's others."""
        placed = np.full(len(self.original), np.nan)
        placed[self.position] = values
        return placed[self.original]

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. Borrowers are dealt out whole, so that folds are alike in defaults."""
        borrower = pd.factorize(self.borrower)[0]
        rows, defaults = np.bincount(borrower), np.bincount(borrower, self.defaulted)
        dealt = np.lexsort((np.random.default_rng(seed).random(len(rows)), rows, defaults))
        fold = (np.argsort(dealt) % count)[borrower]
        for outcome, name in ((0, "good loans"), (1, "defaults")):
            if len(np.unique(fold[self.defaulted == outcome])) < 2:
                raise InputError(
                    f"Too few borrowers have {name} to learn from some and check on others; "
                    "a model needs about 150 loans, with at least 15 in each class."
                )
        return fold


@dataclass(frozen=True)
class CrossFit:
    """Each row's probability of default from the model that did not see its fold.

    `models` has that model for each fold, as a function from features to probabilities.
    """

    probability: np.ndarray
    fold: np.ndarray
    models: list[Callable[[pd.DataFrame], np.ndarray]]


def borrower_ids(groups: ArrayLike | None, rows: int) -> pd.Series:
    """Each row's borrower; all blank if `groups` is None."""
    ids = pd.Series(np.full(rows, np.nan) if groups is None else column_or_1d(groups))
    if len(ids) != rows:
        raise InputError(f"X has {rows} rows and groups has {len(ids)}; they must match.")
    return ids


def _lone_rows_split(
    order: np.ndarray, weight: np.ndarray, defaulted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Halve an outcome's only row if it stands for several loans, so that half can be held out."""
    lone = np.isin(defaulted, [o for o in (0, 1) if np.count_nonzero(defaulted == o) == 1])
    parts = np.where(lone & (weight >= 2), 2, 1)
    return np.repeat(order, parts), np.repeat(weight / parts, parts)


def _numbered(ids: pd.Series) -> np.ndarray:
    """A row with no id is a borrower of its own."""
    numbers, named = pd.factorize(ids)
    return np.where(numbers < 0, len(named) + np.cumsum(numbers < 0) - 1, numbers)
