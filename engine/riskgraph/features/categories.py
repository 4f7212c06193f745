"""Many-valued categories, such as professions, grouped by their default rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FOLDS = 5


@dataclass(frozen=True)
class RiskGroups:
    """Bands of categories, from the safest to the riskiest.

    Attributes:
        excess: Each category's default rate over the book's, shrunk towards 0 as far as chance
            could explain it. An unseen category has 0.
        cuts: The excesses at which each band after the first begins.
    """

    excess: dict[str, float]
    cuts: list[float]

    @classmethod
    def learn(cls, loans: pd.DataFrame, groups: int) -> "RiskGroups":
        """Learn from rows of `category`, `bad` (1 or 0), `weight` and `borrower`."""
        excess = _excess(loans)
        shares = loans.groupby("category")["weight"].sum().reindex(excess.index)
        return cls(excess.to_dict(), _cuts(excess.to_numpy(), shares.to_numpy(), groups))

    def assign(self, categories: pd.Series) -> pd.Series:
        excess = categories.map(self.excess).astype(float).fillna(0.0)
        return self._bands(excess).where(categories.notna())

    def assign_held_out(self, loans: pd.DataFrame) -> pd.Series:
        """The band of each row learned from, judged without its own borrower's outcomes."""
        folds = pd.util.hash_pandas_object(loans["borrower"], index=False) % FOLDS
        excess = pd.Series(0.0, index=loans.index)
        for fold in range(FOLDS):
            held = folds == fold
            excess[held] = loans.loc[held, "category"].map(_excess(loans[~held])).astype(float)
        return self._bands(excess.fillna(0.0))

    def _bands(self, excess: pd.Series) -> pd.Series:
        names = np.array([f"risk group {n + 1}" for n in range(len(self.cuts) + 1)])
        return pd.Series(names[np.digitize(excess, self.cuts)], index=excess.index, dtype="str")


def _excess(loans: pd.DataFrame) -> pd.Series:
    """Empirical Bayes, with DerSimonian and Laird's estimate of the spread between categories.

    A borrower's rows are one piece of evidence, however many snapshots it stands in.
    """
    sums = loans.assign(bad=loans["bad"] * loans["weight"]).groupby(["category", "borrower"])
    borrowers = sums[["bad", "weight"]].sum()
    totals = borrowers.groupby("category").sum()
    if len(totals) < 2 or loans["bad"].nunique() < 2:
        return pd.Series(0.0, index=totals.index)
    overall = totals["bad"].sum() / totals["weight"].sum()
    residuals = borrowers["bad"] - overall * borrowers["weight"]
    # Borrowers whose rows all mirror the book leave no residual at all.
    noise = max((residuals**2).sum() / totals["weight"].sum(), 1e-12)
    precision = totals["weight"] / noise
    raw = totals["bad"] / totals["weight"] - overall
    beyond_chance = max((precision * raw**2).sum() - (len(totals) - 1), 0.0)
    spread = beyond_chance / (precision.sum() - (precision**2).sum() / precision.sum())
    return (raw * spread / (spread + 1 / precision)).round(12)


def _cuts(excess: np.ndarray, weights: np.ndarray, groups: int) -> list[float]:
    """Cuts between bands, each made where it explains the most variance of the excess."""
    levels, which = np.unique(excess, return_inverse=True)
    weights = np.bincount(which, weights)
    mass, moment = np.r_[0, np.cumsum(weights)], np.r_[0, np.cumsum(weights * levels)]
    edges = np.array([0, len(levels)])
    for _ in range(min(groups, len(levels)) - 1):
        free = np.setdiff1d(np.arange(len(levels)), edges)
        after = np.searchsorted(edges, free)
        low, high = edges[after - 1], edges[after]
        left, right = mass[free] - mass[low], mass[high] - mass[free]
        apart = (moment[high] - moment[free]) / right - (moment[free] - moment[low]) / left
        gain = (left * right / (left + right) * apart**2).round(9)
        edges = np.union1d(edges, free[gain.argmax()])
    return ((levels[edges[1:-1] - 1] + levels[edges[1:-1]]) / 2).tolist()
