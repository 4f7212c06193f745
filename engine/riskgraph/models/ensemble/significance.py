"""How sure each coefficient of a scorecard is, and how far its features repeat each other."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from riskgraph.models.logistic import base_rate, shift_to_rate
from riskgraph.models.rows import Rows

COLUMNS = ["coefficient", "standard_error", "p_value", "vif"]


def significance(matrix: np.ndarray, slopes: np.ndarray, rows: Rows) -> pd.DataFrame:
    """A line for each slope of a logistic regression on `matrix`, with its Wald test."""
    log_odds = matrix @ slopes
    log_odds += shift_to_rate(log_odds, rows.weight, base_rate(rows.defaulted, rows.weight))
    errors = _standard_errors(matrix, expit(log_odds), rows)
    figures = slopes, errors, 2 * ndtr(-np.abs(slopes / errors)), _inflation(matrix, rows.weight)
    return pd.DataFrame(dict(zip(COLUMNS, figures, strict=True)))


def _standard_errors(matrix: np.ndarray, probability: np.ndarray, rows: Rows) -> np.ndarray:
    """From the Fisher information, or by the sandwich formula if rows are weighted or related."""
    design = np.column_stack([matrix, np.ones(len(matrix))])
    covariance = _inverse(design.T * (rows.weight * probability * (1 - probability)) @ design)
    if np.ptp(rows.weight) > 1e-9 or len(np.unique(rows.borrower)) < len(rows):
        scores = design * (rows.weight * (rows.defaulted - probability))[:, None]
        influence = pd.DataFrame(scores).groupby(rows.borrower).sum().to_numpy() @ covariance
        covariance = influence.T @ influence
    return np.sqrt(covariance.diagonal()[:-1])


def _inflation(matrix: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each column's variance inflation factor: 1 / (1 - R squared on the other columns)."""
    centred = matrix - np.average(matrix, axis=0, weights=weight)
    covariance = centred.T * weight @ centred
    return _inverse(covariance).diagonal() * covariance.diagonal()


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Two features with the same bins make it singular; they then get huge figures, as is due."""
    return np.linalg.inv(matrix + 1e-10 * np.diag(matrix.diagonal()))
