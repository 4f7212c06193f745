"""Penalised logistic regression, and the calibration of scores that is built on it."""

import warnings

import numpy as np
from scipy.optimize import Bounds, brentq, minimize
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning

MAX_STEPS = 1000


def log_loss(log_odds: np.ndarray, defaulted: np.ndarray, weight: np.ndarray) -> float:
    """Minus the weighted log-likelihood."""
    return float(weight @ (np.logaddexp(0, log_odds) - defaulted * log_odds))


def base_rate(defaulted: np.ndarray, weight: np.ndarray) -> float:
    """The default rate, kept off 0 and 1 so that it has log-odds."""
    return float(np.clip(np.average(defaulted, weights=weight), 1e-6, 1 - 1e-6))


def fit_logistic(
    matrix: np.ndarray,
    defaulted: np.ndarray,
    weight: np.ndarray,
    *,
    ridge: float | np.ndarray,
    prior: float | np.ndarray = 0.0,
    lasso: float | np.ndarray = 0.0,
    at_least: float | None = None,
    signs: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """The slopes b and intercept that minimise log loss + ridge/2 (b - prior)^2 + lasso b.

    With `at_least=0` no slope is negative, so the last term is the usual lasso penalty on |b|.
    A slope whose entry in `signs` is 1 or -1 has that sign, or is zero.
    """
    rate = base_rate(defaulted, weight)
    centre = weight @ matrix / weight.sum()
    # Centred columns of unit curvature make the search several times shorter.
    # Products with a tall matrix are twice as fast if it is stored column by column.
    columns = np.ones((len(matrix), len(centre) + 1), order="F")
    np.subtract(matrix, centre, out=columns[:, :-1])
    ridges, priors, lassos = (
        np.append(np.zeros(len(centre)) + p, 0) for p in (ridge, prior, lasso)
    )
    scale = np.sqrt(rate * (1 - rate) * (weight @ columns**2) + ridges)

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        b = scaled / scale
        log_odds = columns @ b
        penalty = ridges @ (b - priors) ** 2 / 2 + lassos @ b
        slope = (weight * (expit(log_odds) - defaulted)) @ columns + ridges * (b - priors) + lassos
        return log_loss(log_odds, defaulted, weight) + penalty, slope / scale

    signs = np.append(np.zeros(len(centre)) if signs is None else signs, 0)
    lowest, highest = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    if at_least is not None:
        lowest[:-1] = at_least * scale[:-1]
    found = minimize(
        cost,
        np.append(priors[:-1], logit(rate)) * scale,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest, highest),
        options={"maxiter": MAX_STEPS, "gtol": 5e-3, "ftol": 1e-12},
    )
    if found.nit >= MAX_STEPS:
        warnings.warn("A logistic regression did not converge.", ConvergenceWarning, stacklevel=2)
    b = found.x / scale
    return b[:-1], float(b[-1] - centre @ b[:-1])


def calibrate(
    scores: np.ndarray, defaulted: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights and an intercept that turn columns of held-out log-odds into calibrated log-odds.

    With one column this is Platt scaling. Several are blended, with weights that stay near equal
    until the rows say otherwise and never fall to zero, so the order of risk is never reversed.
    """
    equal = 1 / scores.shape[1]
    ridge = 1 / equal**2
    return fit_logistic(scores, defaulted, weight, ridge=ridge, prior=equal, at_least=equal / 50)


def shift_to_rate(log_odds: np.ndarray, weight: np.ndarray, rate: float) -> float:
    """What to add to every row's log-odds for the mean probability to be `rate`."""

    def excess(shift: float) -> float:
        return np.average(expit(log_odds + shift), weights=weight) - rate

    return brentq(excess, logit(rate) - log_odds.max() - 1, logit(rate) - log_odds.min() + 1)
