"""One loan's links in the factor network, found without regard to any other new loan.

`factors` holds the training loans by falling norm, and loans go by their position in it. Of two
equally strong links, the one to the earlier position counts as the stronger.
"""

import numpy as np
from numba import njit

# Norms are inflated by this, so that rounding cannot put a product above their bound on it.
SLACK = 1 + 1e-12
# The training loans' factors and norms, and the product above which two are linked.
Loans = tuple[np.ndarray, np.ndarray, float]


def strongest(factors: np.ndarray, threshold: float, cap: int) -> np.ndarray:
    """Each training loan's `cap` strongest links, in order, and -1 for those it lacks."""
    norms = _norms(factors)
    chosen = np.empty((len(factors), cap), dtype=np.int64)
    for own, point in enumerate(factors):
        _choose(point, norms[own], own, (factors, norms, threshold), chosen[own])
    return chosen


def placed(
    points: np.ndarray,
    own: np.ndarray,
    factors: np.ndarray,
    threshold: float,
    cap: int,
    weakest: np.ndarray,
) -> list[np.ndarray]:
    """Each point's neighbours: those that it would choose, and those that would choose it.

    `weakest` is the last column of `strongest`. Without a cap it is empty, and `cap` is 0.
    """
    loans = factors, _norms(factors), threshold
    weakest = weakest if cap else np.full(len(factors), -1)
    bars = _bars(factors, weakest, threshold)
    chosen, room = np.empty(cap, dtype=np.int64), np.empty(len(factors), dtype=np.int64)
    found = []
    for point, norm, itself in zip(np.ascontiguousarray(points), _norms(points), own, strict=True):
        linked = room[: _chosen_by(point, norm, itself, loans, bars, weakest, room)]
        if cap:
            _choose(point, norm, itself, loans, chosen)
        found.append(np.union1d(linked, chosen[chosen >= 0]) if cap else linked.copy())
    return found


def _norms(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points, axis=1) * SLACK


@njit(cache=True, inline="always")
def _product(point: np.ndarray, factors: np.ndarray, other: int) -> float:
    """Summed in one fixed order, so that a pair has the same strength from either end."""
    total = 0.0
    for factor in range(len(point)):
        total += point[factor] * factors[other, factor]
    return total


@njit(cache=True)
def _choose(point: np.ndarray, norm: float, own: int, loans: Loans, chosen: np.ndarray) -> None:
    """Fill `chosen` with the point's strongest links, in order, and -1 for those it lacks."""
    factors, norms, threshold = loans
    strengths, chosen[:] = np.full(len(chosen), threshold), -1
    for other in range(len(factors)):
        if norm * norms[other] <= strengths[-1]:
            break
        strength = _product(point, factors, other)
        if strength > strengths[-1] and other != own:
            place = len(chosen) - 1
            while place > 0 and strengths[place - 1] < strength:
                strengths[place], chosen[place] = strengths[place - 1], chosen[place - 1]
                place -= 1
            strengths[place], chosen[place] = strength, other


@njit(cache=True)
def _bars(factors: np.ndarray, weakest: np.ndarray, threshold: float) -> np.ndarray:
    """The strength that a link must beat to be chosen by each training loan."""
    bars = np.empty(len(factors))
    for loan in range(len(factors)):
        full = weakest[loan] >= 0
        bars[loan] = _product(factors[loan], factors, weakest[loan]) if full else threshold
    return bars


@njit(cache=True)
def _chosen_by(
    point: np.ndarray,
    norm: float,
    own: int,
    loans: Loans,
    bars: np.ndarray,
    weakest: np.ndarray,
    room: np.ndarray,
) -> int:
    """Put the loans that would choose the point at the start of `room`, and count them."""
    (factors, norms, threshold), count = loans, 0
    for other in range(len(factors)):
        bound = norm * norms[other]
        if bound <= threshold:
            break
        if bound >= bars[other] and other != own:
            strength = _product(point, factors, other)
            if strength > bars[other] or (strength == bars[other] and 0 <= own <= weakest[other]):
                room[count] = other
                count += 1
    return count
