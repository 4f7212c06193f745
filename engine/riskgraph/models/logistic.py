"""Penalised logistic regression, and the calibration of scores that is built on it."""

import warnings

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import brentq, nnls
from scipy.special import expit, logit

MOST_STEPS = 100
# Once a step of Newton's promises less log-likelihood than this, it lands all but on the optimum.
LAST_GAIN = 0.05


def losses(log_odds: np.ndarray, defaulted: np.ndarray) -> np.ndarray:
    """Minus each row's log-likelihood. This is several times as fast as `np.logaddexp`."""
    return np.log(1 + np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - defaulted * log_odds


def log_loss(log_odds: np.ndarray, defaulted: np.ndarray, weight: np.ndarray) -> float:
    """Minus the weighted log-likelihood."""
    return float(weight @ losses(log_odds, defaulted))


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
    start: tuple[np.ndarray, float] | None = None,
) -> tuple[np.ndarray, float]:
    """The slopes b and intercept that minimise log loss + ridge/2 (b - prior)^2 + lasso b.

    With `at_least=0` no slope is negative, so the last term is the usual lasso penalty on |b|.
    A slope whose entry in `signs` is 1 or -1 has that sign, or is zero.
    Newton's method finds them, in fewer steps if `start` is the result of a similar fit.
    """
    width = matrix.shape[1]
    columns = np.ones((len(matrix), width + 1), np.result_type(matrix, np.float32))
    centre = (np.ones(len(matrix), columns.dtype) @ matrix) / len(matrix)
    np.subtract(matrix, centre, out=columns[:, :-1])  # so that a constant column gets no slope
    signs = np.full(width, at_least is not None) if signs is None else signs
    ridges, priors, lassos, sides, bounds = (
        np.append(np.zeros(width) + each, 0) for each in (ridge, prior, lasso, signs, at_least or 0)
    )

    def cost(b: np.ndarray, log_odds: np.ndarray) -> float:
        return log_loss(log_odds, defaulted, weight) + ridges @ (b - priors) ** 2 / 2 + lassos @ b

    b = np.append(priors[:-1], logit(base_rate(defaulted, weight)))
    if start is not None:
        b = np.append(start[0], start[1] + centre @ start[0])
    log_odds = (columns @ b.astype(columns.dtype)).astype(float)
    least = cost(b, log_odds)
    for _ in range(MOST_STEPS):
        gradient, curvature = _derivatives(columns, log_odds, defaulted, weight)
        gradient = gradient + ridges * (b - priors) + lassos
        step = _best_step(gradient, curvature + np.diag(ridges), sides, bounds - b)
        change, gain = columns @ step.astype(columns.dtype), -gradient @ step
        while gain > LAST_GAIN and not (found := cost(b + step, log_odds + change)) < least:
            step, change, gain = step / 2, change / 2, gain / 2
        b, log_odds = b + step, log_odds + change
        if gain <= LAST_GAIN:
            break
        least = found
    else:
        warnings.warn("A logistic regression did not converge.", stacklevel=2)
    # Rounding must not lift a slope off its bound, where it would count as one that is used.
    b = np.where((sides != 0) & (np.abs(b - bounds) < 1e-9), bounds, b)
    return b[:-1], float(b[-1] - centre @ b[:-1])


def _derivatives(
    columns: np.ndarray, log_odds: np.ndarray, defaulted: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian of the log loss, worked out in the precision of `columns`."""
    probability = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    spread = np.sqrt(weight * probability * (1 - probability), dtype=columns.dtype)
    scaled = columns * spread[:, None]
    gradient = (weight * (probability - defaulted)).astype(columns.dtype) @ columns
    curvature = (scaled.T @ scaled).astype(float)
    # Rounding must not leave the Hessian of columns that repeat each other without an inverse.
    return gradient, curvature + np.diag(curvature.diagonal()) * 100 * np.finfo(columns.dtype).eps


def _best_step(
    gradient: np.ndarray, curvature: np.ndarray, sides: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The minimum of a quadratic: at least `bounds` where `sides` is 1, and at most where -1.

    With the free entries first, a triangular factor leaves non-negative least squares for the rest.
    """
    order, free = np.argsort(sides != 0, kind="stable"), np.count_nonzero(sides == 0)
    factor = cholesky(curvature[np.ix_(order, order)])
    target = -solve_triangular(factor, gradient[order], trans="T")
    sides, bound = sides[order[free:]], bounds[order[free:]]
    if len(bound):
        block = factor[free:, free:]
        bound = bound + sides * nnls(block * sides, target[free:] - block @ bound)[0]
    rest = solve_triangular(factor[:free, :free], target[:free] - factor[:free, free:] @ bound)
    return np.append(rest, bound)[np.argsort(order)]


def calibrate(
    scores: np.ndarray, defaulted: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights and an intercept that turn columns of held-out log-odds into calibrated log-odds.

    With one column this is Platt scaling. Several are blended, with weights that stay near equal
    until the rows say otherwise and never fall to zero, so the order of risk is never reversed.
    """
    equal = np.full(scores.shape[1], 1 / scores.shape[1])
    penalty: dict = {"ridge": 1 / equal**2, "prior": equal, "at_least": equal[0] / 50}
    return fit_logistic(scores, defaulted, weight, **penalty, start=(equal, 0.0))


def shift_to_rate(log_odds: np.ndarray, weight: np.ndarray, rate: float) -> float:
    """What to add to every row's log-odds for the mean probability to be `rate`."""

    def excess(shift: float) -> float:
        return np.average(expit(log_odds + shift), weights=weight) - rate

    return brentq(excess, logit(rate) - log_odds.max() - 1, logit(rate) - log_odds.min() + 1)
