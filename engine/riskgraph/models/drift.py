"""Drift: how far today's loans are spread differently from those that a model learned on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.evidence import Totals, information_value

BINS = 10
# The usual reading of the population stability index.
MODERATE, MAJOR = 0.1, 0.25


@dataclass(frozen=True)
class Spread:
    """A column's training rows by bin: deciles or the commonest categories, the rest, and blanks.

    >>> spread = Spread.of(pd.Series(np.arange(1000.0)), np.ones(1000))
    >>> [round(spread.psi(pd.Series(np.arange(1000.0) + shift)), 2) for shift in (0, 50)]
    [0.0, 0.05]
    """

    cuts: list[float]
    categories: list[str] | None
    counts: list[float]

    @classmethod
    def of(cls, column: pd.Series, weight: np.ndarray) -> Self:
        if pd.api.types.is_numeric_dtype(column):
            bins = cls(_cuts(column.to_numpy(float), weight), None, [])
        else:
            totals = pd.Series(weight).groupby(column.array).sum()
            bins = cls([], totals.nlargest(2 * BINS).index.tolist(), [])
        return cls(bins.cuts, bins.categories, bins._count(column, weight).tolist())

    def psi(self, column: pd.Series) -> float:
        """The population stability index: the information value of telling new rows from old."""
        new, old = self._count(column), np.array(self.counts)
        if not new.sum():
            return float("nan")
        return float(information_value(new, old, Totals(new.sum(), old.sum())).sum())

    def _count(self, column: pd.Series, weight: np.ndarray | None = None) -> np.ndarray:
        if self.categories is None:
            bins, code = len(self.cuts) + 1, np.searchsorted(self.cuts, column, side="right")
        else:
            bins, code = len(self.categories) + 1, pd.Index(self.categories).get_indexer(column) + 1
        return np.bincount(np.where(column.isna(), bins, code), weight, bins + 1).astype(float)


def reading(psi: float) -> str:
    """What a population stability index means: stable, moderate or major drift."""
    return "major" if psi >= MAJOR else "moderate" if psi >= MODERATE else "stable"


def _cuts(values: np.ndarray, weight: np.ndarray) -> list[float]:
    finite = np.isfinite(values)
    if not finite.any():
        return []
    levels = np.arange(1, BINS) / BINS
    deciles = np.quantile(values[finite], levels, weights=weight[finite], method="inverted_cdf")
    # Cutting just above a decile keeps a common value, such as 0, apart from all that exceed it.
    return np.unique(np.nextafter(deciles, np.inf)).tolist()
