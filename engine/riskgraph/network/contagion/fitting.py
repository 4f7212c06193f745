"""Three ways to choose the weights of edges: by gradient, on a grid, or one for all."""

import numpy as np

from riskgraph.network.contagion import terms
from riskgraph.network.contagion.likelihood import EDGES, Likelihood
from riskgraph.network.contagion.terms import DOUBLING, LEVEL, SHARE, Key
from riskgraph.progress import log

Weights = dict[Key, float]
# The weights that were found, and their negative log posterior.
Fit = tuple[Weights, float]

MOST_STEPS = 60
# A step that promises less log posterior than this is not worth taking.
SETTLED = 0.02
# Contagion is believed only if it raises the log posterior by this much.
CONVINCING = 2.0
TOP_SHARES = (0.01, 0.05, 0.10)
LEVELS = [-12, *np.log([0.03, 0.1, 0.3, 1])]
# Keys that move together, and the values to try, the first being where the search starts.
GRID: list[tuple[list[Key], list[float]]] = [
    *(
        ([(side, LEVEL)], LEVELS)
        for side in (terms.CUSTOMER, terms.SUPPLIER, terms.FORWARD, terms.BACKWARD)
    ),
    ([(terms.CUSTOMER, SHARE), (terms.SUPPLIER, SHARE)], [DOUBLING, DOUBLING / 2, 0]),
    ([terms.FADING], [-0.1, -0.03, -0.3]),
    ([terms.PENDING], [-1, -2, 0]),
]


def by_gradient(likelihood: Likelihood, start: Weights) -> Fit:
    """The most probable weights of all terms."""
    return _if_convincing(likelihood, start, np.ones(len(likelihood.keys), dtype=bool))


def constant(likelihood: Likelihood, start: Weights) -> Fit:
    """One probability for every tie; only the timing of the failure changes it."""
    free = np.array(
        [key == (terms.EVERY, LEVEL) or key[0] == terms.TIMING for key in likelihood.keys]
    )
    free[: EDGES.start] = True
    return _if_convincing(likelihood, start, free)


def on_grid(likelihood: Likelihood, start: Weights) -> Fit:
    """The few weights that catch most defaults at the top of the list, tried one at a time."""
    weights = np.zeros(len(likelihood.keys))
    weights[: EDGES.start] = likelihood.mean[: EDGES.start]
    axes = [(np.array([key in keys for key in likelihood.keys]), values) for keys, values in GRID]
    for axis, values in axes:
        weights[axis] = values[0]
    for axis, values in 2 * axes:
        trials = [np.where(axis, value, weights) for value in values]
        weights = max(trials, key=lambda trial: gain(likelihood.chances(trial), likelihood.bad))
    prior_only = np.arange(len(weights)) < EDGES.start
    return _named(likelihood, *_descend(likelihood, weights, prior_only))


def gain(chance: np.ndarray, bad: np.ndarray) -> float:
    """The share of defaults caught in the riskiest 1%, 5% and 10%, averaged.

    >>> gain(np.linspace(1, 0, 100), np.arange(100) % 50 == 0)
    0.5
    """
    caught = np.cumsum(bad[np.argsort(-chance, kind="stable")])
    tops = np.ceil(np.multiply(TOP_SHARES, len(bad))).astype(int)
    return float(caught[tops - 1].mean() / caught[-1])


def _if_convincing(likelihood: Likelihood, start: Weights, free: np.ndarray) -> Fit:
    """Fit the `free` weights, and keep only the prior's unless contagion clearly fits better."""
    # A term that is left out gets a prior mean of 0, so its weight of 0 costs nothing.
    likelihood.mean = likelihood.mean * free
    first = np.array(list(map(start.get, likelihood.keys, likelihood.mean)))
    full = _descend(likelihood, first, free)
    plain = _descend(likelihood, full[1][: EDGES.start], free[: EDGES.start])
    return _named(likelihood, *(full if full[0] < plain[0] - CONVINCING else plain))


def _descend(
    likelihood: Likelihood, weights: np.ndarray, free: np.ndarray
) -> tuple[float, np.ndarray]:
    """Quasi-Newton steps within the bounds, starting from the likelihood's rough curvature."""
    value, gradient = likelihood.loss(weights)
    moving = np.flatnonzero(free)
    for count in range(MOST_STEPS):
        if count in (0, 3, 8):
            curvature = likelihood.curvature(weights)[np.ix_(moving, moving)]
        step = np.zeros(len(weights))
        room = np.array([likelihood.least[moving], likelihood.most[moving]]) - weights[moving]
        step[moving] = _newton_step(curvature, gradient[moving], room)
        # The curvature is local, so no weight may leap by more than its prior deviation.
        step /= max(1, np.abs(step / likelihood.deviation[: len(step)]).max())
        while (
            -gradient @ step > SETTLED
            and (reached := likelihood.loss(weights + step))[0] > value + 1e-4 * gradient @ step
        ):
            step /= 2
        if -gradient @ step <= SETTLED:
            return value, weights
        curvature = _updated(curvature, step[moving], (reached[1] - gradient)[moving])
        weights, (value, gradient) = weights + step, reached
    log.warning("The cascade's weights had not settled after %d steps.", MOST_STEPS)
    return value, weights


def _newton_step(curvature: np.ndarray, gradient: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The lowest point of the quadratic among steps between the two rows of `room`."""
    from scipy.optimize import lsq_linear  # slow to import, and scoring has no use for it

    root = np.linalg.cholesky(curvature)
    aim = -np.linalg.solve(root, gradient)
    return lsq_linear(root.T, aim, bounds=tuple(room), method="bvls").x


def _updated(curvature: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, skipped where it would not stay positive definite."""
    expected = curvature @ step
    if change @ step <= 0.01 * expected @ step:
        return curvature
    added = curvature + np.outer(change, change) / (change @ step)
    return added - np.outer(expected, expected) / (expected @ step)


def _named(likelihood: Likelihood, loss: float, weights: np.ndarray) -> Fit:
    """The weights by key, rounded so that floating-point noise never reaches a score."""
    rounded = zip(likelihood.keys, weights.round(5).tolist(), strict=False)
    return {key: weight for key, weight in rounded if weight}, loss
