"""Regressions of a loan's return: least squares, penalised by cross-validation, and boosted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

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


@dataclass(frozen=True)
class ReturnModel:
    """A linear function of the coded features, plus any trees."""

    ranks: Ranks
    intercept: float
    weights: np.ndarray
    trees: Trees | None = None

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.on_coded(self.ranks.matrix(frame))

    def on_coded(self, matrix: np.ndarray) -> np.ndarray:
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

    def fitted(name: str) -> ReturnModel:
        if name == MEAN or not target.any() or not columns.any() or len(rounds) < 2:
            return ReturnModel(ranks, mean, flat)
        if name == BOOSTED:
            return ReturnModel(ranks, mean, flat, _boost(matrix, target, fold, seed).times(unit))
        slopes = whole.least_squares() if name == OLS else _penalised(whole, rounds, MIXINGS[name])
        weights = slopes * unit / spread
        return ReturnModel(ranks, mean - float(ranks.means @ weights), weights)

    with one_blas_thread():
        whole = Moments.of(columns, target)
        rounds = [
            Round(Moments.of(columns[~held], target[~held]), columns[held], target[held])
            for held in (fold == number for number in np.unique(fold))
            if not held.all()
        ]
        return [fitted(name) for name in names]


@dataclass(frozen=True)
class Moments:
    """Centred columns X and target y, with X'X and X'y, which every penalty shares."""

    columns: np.ndarray
    target: np.ndarray
    column_means: np.ndarray
    target_mean: float
    gram: np.ndarray
    cross: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, target: np.ndarray) -> Self:
        means, mean = columns.mean(axis=0), float(target.mean())
        columns, target = np.asfortranarray(columns - means), target - mean
        gram = np.ascontiguousarray(columns.T @ columns)
        return cls(columns, target, means, mean, gram, columns.T @ target)

    def least_squares(self) -> np.ndarray:
        """The shortest solution, since the flags of a category add up to the intercept."""
        return np.linalg.pinv(self.gram, rcond=1e-10, hermitian=True) @ self.cross

    def path(self, mixing: float, penalties: np.ndarray) -> np.ndarray:
        """A column of slopes b for each penalty.

        They minimise |y - Xb|^2 / 2n + penalty * (mixing * |b|_1 + (1 - mixing) * |b|^2 / 2).
        """
        if mixing == 0:
            squares, axes = np.linalg.eigh(self.gram)
            shrunk = squares[:, None] + len(self.target) * penalties
            return axes @ ((axes.T @ self.cross)[:, None] / shrunk)
        from sklearn.linear_model import enet_path  # slow to import, and scoring does without

        return enet_path(
            self.columns,
            self.target,
            l1_ratio=mixing,
            alphas=penalties,
            precompute=self.gram,
            Xy=self.cross,
            check_input=False,
            max_iter=10_000,
        )[1]


@dataclass(frozen=True)
class Round:
    """One round of cross-validation: the rows that are fitted, and those held out."""

    seen: Moments
    columns: np.ndarray
    target: np.ndarray

    def errors(self, mixing: float, penalties: np.ndarray) -> np.ndarray:
        forecasts = (self.columns - self.seen.column_means) @ self.seen.path(mixing, penalties)
        return np.square((self.target - self.seen.target_mean)[:, None] - forecasts).mean(axis=0)


def one_standard_error(errors: np.ndarray) -> int:
    """The heaviest penalty whose error is within one standard error of the least.

    `errors` has a row for each fold and a column for each penalty, heaviest first.

    >>> one_standard_error(np.array([[9.0, 5.0, 3.0], [9.0, 5.0, 6.0]]))
    1
    """
    mean = errors.mean(axis=0)
    best = mean.argmin()
    return int(np.argmax(mean <= mean[best] + errors[:, best].std(ddof=1) / np.sqrt(len(errors))))


def _penalised(whole: Moments, rounds: list[Round], mixing: float) -> np.ndarray:
    heaviest = max(np.abs(whole.cross).max() / len(whole.target), 1e-9)
    penalties = LASSO_PENALTIES * heaviest / mixing if mixing else RIDGE_PENALTIES
    chosen = one_standard_error(np.array([each.errors(mixing, penalties) for each in rounds]))
    return whole.path(mixing, penalties[: chosen + 1])[:, -1].round(12)


def _boost(matrix: np.ndarray, target: np.ndarray, fold: np.ndarray, seed: int) -> Trees:
    import lightgbm  # slow to import, and scoring has no need of it

    settings = BOOSTING | {"seed": seed, "feature_pre_filter": False}
    data = lightgbm.Dataset(matrix, target, params=settings)
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    losses: Any = lightgbm.cv(settings, data, MOST_ROUNDS, folds, callbacks=[stop])
    model = lightgbm.train(settings, data, len(losses["valid l2-mean"]))
    return Trees.from_lightgbm(model.model_to_string())
