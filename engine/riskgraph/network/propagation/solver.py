"""Each node's chance of failing in an independent cascade, corrected for loops.

Messages are passed between neighbours, which is exact on trees. Loops that would distort the
result are gathered into circles. Each circle is solved as a whole, and then passes messages with
its surroundings as if it were one edge. Where a large graph has such loops all over, `propagate`
does not search for them, but simulates it as one circle.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from riskgraph.errors import InputError
from riskgraph.network.propagation.circles import SAMPLED, Accuracy, gather
from riskgraph.network.propagation.exchange import exchange
from riskgraph.network.propagation.loops import loop_errors
from riskgraph.network.propagation.pairs import (
    Messages,
    Pairs,
    either,
    first_messages,
    pair_up,
    settle,
)

FIRST_SWEEPS = 40
# A large graph is first sampled: this share of its nodes, in this many stretches of neighbours.
SAMPLE, STRETCHES = 1 / 64, 16
# Loops that overstate a node's chance by less than this cannot add up to much.
WEAK_LOOPS = 0.001
# With a larger share of costly nodes than this, it is simulated whole.
CROWDED = 0.25
# Chances below this on average are too rare to simulate in a whole graph.
RARE = 0.004
NOT_SETTLED = (
    "The cascade did not converge: it is close to sustaining itself, "
    "and some chances may be off by more than 3%."
)


class NotSettledWarning(RuntimeWarning):
    """Message passing stopped before it converged."""


ACCURACIES = (
    Accuracy(20_000, 1e-9, (0, 0.002, 0.006, 0.012), 5e7),
    Accuracy(120_000, 1e-4, (0.004, 0.012), 5e7),
    Accuracy(np.inf, 5e-4, (0.008, 0.024), 6e6),
)
# What `propagate` takes in place of the last of these.
QUICK = Accuracy(np.inf, 1e-3, (0.016,), 2e6, quick=True)


def propagate(
    source: ArrayLike, target: ArrayLike, probability: ArrayLike, prior: ArrayLike
) -> np.ndarray:
    """Compute each node's chance of failing, by itself or through contagion.

    Every node fails by itself with its prior, and every failure gets one try along each of its
    edges. The result is deterministic, exact on trees, and within 3% on cliques, rings and
    diamonds. A large graph with loops all over is simulated, with less error than 10,000
    plain simulations have. If it does not converge, a `NotSettledWarning` says so.

    Parameters
    ----------
    source, target : array-like of shape (n_edges,)
        The ends of each edge, as positions in `prior`. Failure passes from source to target.
        Parallel edges are separate tries, and an edge from a node to itself does nothing.
    probability : float or array-like of shape (n_edges,)
        The chance that a try succeeds.
    prior : array-like of shape (n_nodes,)
        Each node's chance of failing by itself; 1 for a known defaulter.

    Returns
    -------
    ndarray of shape (n_nodes,)
        Each node's chance of failing, which is at least its prior.

    Examples
    --------
    >>> propagate([0, 0, 1, 2], [1, 2, 3, 3], 0.5, [0.4, 0, 0, 0]).round(4).tolist()
    [0.4, 0.2, 0.2, 0.175]
    """
    source, target, probability, prior = _checked(source, target, probability, prior)
    accuracies = (*ACCURACIES[:-1], QUICK)
    return either(prior, _brought_down(source, target, probability, prior, prior, accuracies))


def brought_down(
    source: ArrayLike,
    target: ArrayLike,
    probability: ArrayLike,
    prior: ArrayLike,
    effort: float = 1,
) -> np.ndarray:
    """Each node's chance of being brought down by others, were it not to fail by itself.

    Errors are judged against this chance itself, and even a large graph is searched for loops, so
    it is slower than `propagate`. It is 0 for nodes that are certain to fail.

    An `effort` below 1 spends less on large circles, for callers that ask many times.
    """
    source, target, probability, prior = _checked(source, target, probability, prior)
    accuracies = [accuracy._replace(effort=accuracy.effort * effort) for accuracy in ACCURACIES]
    return _brought_down(source, target, probability, prior, np.zeros(len(prior)), accuracies)


def _brought_down(
    source: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    prior: np.ndarray,
    cushion: np.ndarray,
    accuracies: Sequence[Accuracy],
) -> np.ndarray:
    """As `brought_down`. Errors are judged against the result combined with `cushion`."""
    direct = np.zeros(len(prior))
    kept = _drop_certain(source, target, probability, prior == 1, direct)
    if not kept:
        return direct
    quick_past = max((accuracy.slots for accuracy in accuracies if not accuracy.quick), default=0)
    pairs, order = pair_up(source[:kept], target[:kept], probability[:kept], len(prior), quick_past)
    accuracy = next(accuracy for accuracy in accuracies if len(pairs.other) <= accuracy.slots)
    received = np.empty(len(prior))
    received[order], settled = _solve(
        pairs, either(prior, direct)[order], either(cushion, direct)[order], accuracy
    )
    if not settled:
        warnings.warn(NOT_SETTLED, NotSettledWarning, stacklevel=3)
    return np.minimum(either(direct, received), 1)


@njit(cache=True)
def _drop_certain(
    source: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    certain: np.ndarray,
    direct: np.ndarray,
) -> int:
    """Move the edges that still matter to the front, and count them.

    What comes from a certain failure is independent of all else, so it closes no loop. It goes
    into `direct`, each node's chance of being brought down by such a failure.
    """
    count = 0
    for edge in range(len(source)):
        one, other, chance = source[edge], target[edge], probability[edge]
        if one == other or chance == 0 or certain[other]:
            continue
        if certain[one]:
            direct[other] += chance * (1 - direct[other])
        else:
            source[count], target[count], probability[count] = one, other, chance
            count += 1
    return count


def _solve(
    pairs: Pairs, prior: np.ndarray, cushion: np.ndarray, accuracy: Accuracy
) -> tuple[np.ndarray, bool]:
    """Each node's chance of being brought down, and whether the messages settled."""
    messages = first_messages(pairs, prior)
    may_simulate = accuracy.quick and either(prior, messages.received).mean() >= RARE
    if not may_simulate or _costly_share(pairs, prior, messages.received) <= CROWDED:
        return _solve_by_search(pairs, prior, cushion, messages, accuracy)
    # A search would mark most edges, so all but the faintest are taken without one.
    strength = np.maximum(pairs.inward, pairs.outward)
    faint = min(strength.mean() / 10, 0.01)
    circles = gather(pairs, strength, accuracy._replace(levels=(faint,)))
    return messages.received, exchange(pairs, messages, prior, circles, accuracy, bounded=False)


def _costly_share(pairs: Pairs, prior: np.ndarray, received: np.ndarray) -> float:
    """From a sample, the share of nodes with loops that no small exact circle would correct.

    Those are the nodes in larger circles, and the ones whose weak loops would be left alone.
    """
    stretch = max(len(received) // STRETCHES, 1)
    roots = (np.arange(len(received)) % stretch <= stretch * SAMPLE) & (received > 0)
    loop_error, totals = loop_errors(pairs, roots, prior, prior, received, QUICK.negligible)
    circles = gather(pairs, loop_error, QUICK._replace(effort=0))
    costly = totals > WEAK_LOOPS
    costly[circles.node] = False
    costly[circles.node[np.repeat(circles.method == SAMPLED, np.diff(circles.starts))]] = True
    return costly[roots].sum() / max(roots.sum(), 1)


def _solve_by_search(
    pairs: Pairs, prior: np.ndarray, cushion: np.ndarray, messages: Messages, accuracy: Accuracy
) -> tuple[np.ndarray, bool]:
    """Go on from the first `messages`, and solve the loops that a search from every node finds."""
    mildest, negligible = accuracy.levels[-1], accuracy.negligible
    settle(pairs, messages, prior, accuracy.tolerance, FIRST_SWEEPS)
    judged = messages.received.copy()
    loop_error, _ = loop_errors(pairs, judged > 0, prior, cushion, judged, negligible)
    while True:
        circles = gather(pairs, loop_error, accuracy)
        settled = exchange(pairs, messages, prior, circles, accuracy, bounded=True)
        received = messages.received
        # An overstated chance can hide a loop, so nodes whose chance has halved are searched again.
        halved = either(cushion, received) < either(cushion, judged) / 2
        if not halved.any():
            return received, settled
        hidden, _ = loop_errors(pairs, halved, prior, cushion, received, negligible)
        hidden[circles.slots] = 0
        if not np.any((hidden > 2 * mildest) & (loop_error < mildest)):
            return received, settled
        loop_error, judged = np.maximum(loop_error, hidden), received
        messages = first_messages(pairs, prior)
        settle(pairs, messages, prior, accuracy.tolerance, FIRST_SWEEPS)


def _checked(
    source: ArrayLike, target: ArrayLike, probability: ArrayLike, prior: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Copies of the arguments, which may be overwritten."""
    prior, probability = _chances("prior", prior), _chances("probability", probability)
    if prior.ndim != 1:
        raise InputError(f"prior has shape {prior.shape}; it must list one chance for each node.")
    source = _positions("source", source, len(prior))
    target = _positions("target", target, len(prior))
    if target.shape != source.shape or probability.shape not in (source.shape, ()):
        raise InputError(
            f"source, target and probability have shapes {source.shape}, {target.shape} and "
            f"{probability.shape}; each must have one value for each edge."
        )
    return source, target, np.full(source.shape, probability), prior


def _chances(name: str, values: ArrayLike) -> np.ndarray:
    try:
        chances = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers from 0 to 1.") from error
    wrong = np.flatnonzero(~((chances >= 0) & (chances <= 1)))
    if len(wrong):
        raise InputError(f"{name}[{wrong[0]}] is {chances.flat[wrong[0]]}; it must be from 0 to 1.")
    return chances


def _positions(name: str, values: ArrayLike, nodes: int) -> np.ndarray:
    positions = np.asarray(values)
    if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iuf"):
        raise InputError(f"{name} must list whole numbers: the positions of nodes in prior.")
    wrong = np.flatnonzero(
        (positions < 0) | (positions >= nodes) | (positions != np.floor(positions))
    )
    if len(wrong):
        raise InputError(
            f"{name}[{wrong[0]}] is {positions[wrong[0]]}; it must be a position in prior, "
            f"which has {nodes} nodes counted from 0."
        )
    return positions.astype(np.uint32)
