"""How well columns foretell default on rows that were held out, alone and together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.boosting_library import import_lightgbm
from riskgraph.models.metrics import auc

FEWEST_ROWS = 5  # of each outcome
MOST_ROWS = 3000  # of each outcome
FOLDS = 3
TREES = {
    "objective": "binary",
    "num_iterations": 50,
    "learning_rate": 0.2,
    "num_leaves": 12,
    "min_data_in_leaf": 8,
    "lambda_l2": 1.0,
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


def independent_rows(
    X: pd.DataFrame, defaulted: np.ndarray, borrowers: np.ndarray | None, seed: int
) -> np.ndarray:
    """The position of one row for each borrower, shuffled the same way whatever their order in X.

    A borrower who ever defaults is shown by a bad row: a column recorded after the default also
    stands in the earlier, good rows, which would hide that it follows the outcome.
    """
    keys = [pd.util.hash_pandas_object(X[sorted(X.columns)], index=False), defaulted]
    order = np.lexsort(keys if borrowers is None else [borrowers, *keys])
    order = np.random.default_rng(seed).permutation(order)
    if borrowers is None:
        return order
    bad, good = order[defaulted[order]], order[~defaulted[order]]
    bad, good = (rows[~pd.Index(borrowers[rows]).duplicated()] for rows in (bad, good))
    never_bad = good[~np.isin(borrowers[good], borrowers[bad])]
    return np.concatenate([bad, never_bad if 2 * len(never_bad) >= len(good) else good])


@dataclass(frozen=True)
class TreeFit:
    """A model's held-out risks, their AUC, and its columns from the most used to the least."""

    risk: np.ndarray
    auc: float
    ranking: list[str]


class ColumnPower:
    """The cross-validated AUC of columns, on a bounded sample of independent, shuffled rows."""

    def __init__(self, X: pd.DataFrame, defaulted: np.ndarray):
        bad, good = np.flatnonzero(defaulted), np.flatnonzero(~defaulted)
        rows = np.concatenate([bad[:MOST_ROWS], good[:MOST_ROWS]])
        self.X, self.defaulted = X.iloc[rows].reset_index(drop=True), defaulted[rows]
        self.default_rate = float(defaulted.mean())
        self._folds = [np.arange(len(rows)) % FOLDS == fold for fold in range(FOLDS)]
        self._risks: dict[str, np.ndarray] = {}
        self._fits: dict[tuple[str, ...], TreeFit] = {}

    def risk(self, name: str) -> np.ndarray:
        """Each row's risk by this column alone, from bins fitted on other rows."""
        if name not in self._risks:
            column, risk = self.X[[name]], np.empty(len(self.X))
            for held in self._folds:
                binner = SubFeatureBinner().fit(column[~held], self.defaulted[~held])
                risk[held] = -binner.transform(column)[held, 0]
            self._risks[name] = risk
        return self._risks[name]

    def alone(self, name: str) -> float:
        """The AUC of one column, and at least 0.5."""
        return max(auc(self.defaulted, self.risk(name)), 0.5)

    def together(self, names: list[str]) -> TreeFit:
        """Boosted trees on these columns."""
        key = tuple(sorted(names))
        if key not in self._fits:
            self._fits[key] = (
                self._fit(list(key)) if names else TreeFit(np.zeros(len(self.X)), 0.5, [])
            )
        return self._fits[key]

    def _fit(self, names: list[str]) -> TreeFit:
        lightgbm = import_lightgbm()
        X = self.X[names].set_axis(range(len(names)), axis="columns")  # it refuses some names
        risk, gain = np.empty(len(X)), np.zeros(len(names))
        for held in self._folds:
            model = lightgbm.train(TREES, lightgbm.Dataset(X[~held], self.defaulted[~held]))
            risk[held] = model.predict(X[held], num_threads=1)
            gain += model.feature_importance("gain")
        ranking = [names[position] for position in np.argsort(-gain, kind="stable")]
        return TreeFit(risk, max(auc(self.defaulted, risk), 0.5), ranking)
