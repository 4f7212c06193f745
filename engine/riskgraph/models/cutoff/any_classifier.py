"""Cross-fit any scikit-learn classifier, which knows nothing of folds, borrowers or guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from riskgraph.errors import InputError
from riskgraph.models.cutoff.self_training import Calibration, Trained
from riskgraph.models.logistic import calibrate
from riskgraph.models.rows import CrossFit, Rows
from riskgraph.threads import one_blas_thread


@dataclass(frozen=True)
class AnyClassifier:
    """An unfitted classifier, the two labels it is to learn, and whether it is given DataFrames."""

    estimator: Any
    classes: np.ndarray
    named: bool

    def fit(self, rows: Rows) -> Any:
        weight, options = rows.weight * rows.unit, {}
        if (weight != 1).any():
            if not has_fit_parameter(self.estimator, "sample_weight"):
                name = type(self.estimator).__name__
                raise InputError(f"{name} takes no sample_weight; pass none, or another estimator.")
            options["sample_weight"] = weight
        labels = self.classes[rows.defaulted.astype(int)]
        return clone(self.estimator).fit(self._table(rows.frame), labels, **options)

    def probability(self, fitted: Any, calibration: Calibration, frame: pd.DataFrame) -> np.ndarray:
        if hasattr(fitted, "predict_proba"):
            return _calibrated(fitted.predict_proba(self._table(frame))[:, 1], calibration)
        return _calibrated(expit(fitted.decision_function(self._table(frame))), calibration)

    def train(self, rows: Rows, fold: np.ndarray, guesses: Sequence[Rows]) -> Trained:
        """Fit once for each fold, and then on all rows."""
        final = self.fit(rows.plus(guesses[0]) if guesses else rows)
        return replace(self.cross_train(rows, fold, guesses), estimator=final)

    def cross_train(self, rows: Rows, fold: np.ndarray, guesses: Sequence[Rows]) -> Trained:
        """Fit for the folds alone.

        Guessed outcomes make a model too sure, so it is then calibrated on the real ones.
        """
        models, probability = [], np.empty(len(rows))
        for k in np.unique(fold):
            seen = rows.take(fold != k)
            models.append(self.fit(seen.plus(guesses[k]) if guesses else seen))
            probability[fold == k] = self.probability(models[k], None, rows.frame[fold == k])
        calibration = None
        if guesses or not hasattr(self.estimator, "predict_proba"):
            with one_blas_thread():
                slopes, intercept = calibrate(
                    _log_odds(probability)[:, None], rows.defaulted, rows.weight
                )
            calibration = float(slopes[0]), intercept
        scorers: list = [partial(self.probability, model, calibration) for model in models]
        cross_fit = CrossFit(_calibrated(probability, calibration), fold, scorers)
        return Trained(None, cross_fit, len(guesses[0]) if guesses else 0, calibration)

    def _table(self, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        return frame if self.named else frame.to_numpy()


def _log_odds(probability: np.ndarray) -> np.ndarray:
    """Log-odds that stay finite at probabilities of 0 and 1, which trees and neighbours give."""
    return logit(1e-4 + (1 - 2e-4) * probability.astype(float))


def _calibrated(probability: np.ndarray, calibration: Calibration) -> np.ndarray:
    if calibration is None:
        return probability.astype(float)
    slope, intercept = calibration
    return expit(slope * _log_odds(probability) + intercept)
