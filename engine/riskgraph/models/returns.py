"""Regressions of a loan's return: least squares, penalised by cross-validation, and boosted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.boosting_library import import_lightgbm
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.trees import Trees
from riskgraph.threads import one_blas_thread

MEAN, OLS, BOOSTED = "mean only", "OLS", "LightGBM"
# The lasso's share of the penalty; the rest is the ridge's.
MIXINGS = {"lasso": 1.0, "ridge": 0.0} | {f"elastic net {mix}": mix for mix in (0.25, 0.5, 0.75)}
LINEAR = (OLS, *MIXINGS)
# As shares of the least penalty at which the lasso keeps no column, heaviest first.
LASSO_PENALTIES = np.geomspace(1, 0.003, 30)
RIDGE_PENALTIES = np.geomspace(1e4, 1e-4, 50)
MOST_ROUNDS = 500
PATIENCE = 20
BOOSTING = {
    "objective": "regression",
    "learning_rate": 0.05,
    "num_leaves": 12,
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
    "feature_fraction": 0.7,
    "num_threads": 1,
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
}
# For each fold, the positions of the rows to fit on and of those held out.
Folds = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class ReturnModel:
    """A linear function of the coded features, plus any trees."""

    ranks: Ranks
    intercept: float
    weights: np.ndarray
    trees: Trees | None = None

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.predict_coded(self.ranks.matrix(frame))

    def predict_coded(self, matrix: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose last bits would depend on the other rows.
        linear = self.intercept + np.einsum("ij,j->i", matrix, self.weights)
        return linear + self.trees.log_odds(matrix) if self.trees else linear

    def to_state(self) -> dict[str, Any]:
        return {
            "ranks": self.ranks.to_state(),
            "intercept": self.intercept,
            "weights": self.weights.tolist(),
            "trees": self.trees.to_state() if self.trees else None,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        trees = Trees.from_state(state["trees"]) if state["trees"] else None
        ranks = Ranks.from_state(state["ranks"])
        return cls(ranks, state["intercept"], np.array(state["weights"]), trees)


def fit_models(
    names: Sequence[str], frame: pd.DataFrame, returns: np.ndarray, fold: np.ndarray, seed: int
) -> list[ReturnModel]:
    """Fit the named models. Penalties and the number of trees are cross-validated over `fold`."""
    ranks, matrix = Ranks.fit(frame)
    mean, unit = float(returns.mean()), float(returns.std()) or 1.0
    spread = matrix.std(axis=0, dtype=float)
    spread[spread < 1e-9] = np.inf
    # Returns are standardised too, so that a mixing means the same in per cent as in fractions.
    columns, target = (matrix - ranks.means) / spread, (returns - mean) / unit
    flat = np.zeros(len(spread))
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]

    def fitted(name: str) -> ReturnModel:
        if name == MEAN or not target.any() or not columns.any() or len(folds) < 2:
            return ReturnModel(ranks, mean, flat)
        if name == BOOSTED:
            return ReturnModel(ranks, mean, flat, _boost(matrix, target, folds, seed).times(unit))
        weights = _slopes(name, columns, target, folds) * unit / spread
        return ReturnModel(ranks, mean - float(ranks.means @ weights), weights)

    with one_blas_thread():
        return [fitted(name) for name in names]


def one_standard_error(errors: np.ndarray) -> int:
    """The heaviest penalty whose error is within one standard error of the least.

    `errors` has a row for each fold and a column for each penalty, heaviest first.

    >>> one_standard_error(np.array([[9.0, 5.0, 3.0], [9.0, 5.0, 6.0]]))
    1
    """
    mean = errors.mean(axis=0)
    best = mean.argmin()
    return int(np.argmax(mean <= mean[best] + errors[:, best].std(ddof=1) / np.sqrt(len(errors))))


def _slopes(name: str, columns: np.ndarray, target: np.ndarray, folds: Folds) -> np.ndarray:
    X, y = np.asfortranarray(columns - columns.mean(axis=0)), target - target.mean()
    if name == OLS:  # the shortest solution, since the flags of a category add up to the intercept
        return np.linalg.pinv(X.T @ X, rcond=1e-10, hermitian=True) @ (X.T @ y)
    mixing = MIXINGS[name]
    return (_elastic_net(X, y, folds, mixing) if mixing else _ridge(X, y, folds)).round(12)


def _elastic_net(X: np.ndarray, y: np.ndarray, folds: Folds, mixing: float) -> np.ndarray:
    from sklearn.linear_model import ElasticNetCV  # slow to import, and scoring does without

    penalties = LASSO_PENALTIES * max(np.abs(X.T @ y).max() / len(y), 1e-9) / mixing
    settings = {"l1_ratio": mixing, "precompute": True, "max_iter": 10_000}
    search = ElasticNetCV(alphas=penalties, cv=folds, **settings).fit(X, y)
    chosen = one_standard_error(search.mse_path_.T)
    return search.path(X, y, alphas=penalties[: chosen + 1], **settings)[1][:, -1]


def _ridge(X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    from sklearn.linear_model import Ridge

    # With a copy of the target for each penalty, one fit gives the whole path.
    copies, errors = np.tile(y[:, None], len(RIDGE_PENALTIES)), []
    for seen, held in folds:
        path = Ridge(len(seen) * RIDGE_PENALTIES).fit(X[seen], copies[seen])
        errors.append(np.square(path.predict(X[held]) - copies[held]).mean(axis=0))
    return Ridge(len(y) * RIDGE_PENALTIES[one_standard_error(np.array(errors))]).fit(X, y).coef_


def _boost(matrix: np.ndarray, target: np.ndarray, folds: Folds, seed: int) -> Trees:
    lightgbm = import_lightgbm()
    settings = BOOSTING | {"seed": seed, "feature_pre_filter": False}
    data = lightgbm.Dataset(matrix, target, params=settings)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    losses: Any = lightgbm.cv(settings, data, MOST_ROUNDS, folds, callbacks=[stop])
    model = lightgbm.train(settings, data, len(losses["valid l2-mean"]))
    return Trees.from_lightgbm(model.model_to_string())
