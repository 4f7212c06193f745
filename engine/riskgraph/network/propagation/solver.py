"""Each node's chance of failing in an independent cascade, corrected for loops.

Messages are passed between neighbours, which is exact on trees. Loops that would distort the
result are gathered into circles. Each circle is solved as a whole, and then passes messages with
its surroundings as if it were one edge.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from riskgraph.errors import InputError
from riskgraph.network.propagation import exact, loops, sampling
from riskgraph.network.propagation.circles import SAMPLED, WORLDS_PER_STEP, Circles, gather
from riskgraph.network.propagation.pairs import (
    Messages,
    Pairs,
    any_of,
    breadth_first,
    either,
    no_messages,
    pair_up,
    settle,
)

FIRST_SWEEPS, SWEEPS, ROUNDS = 40, 100, 300
FEWEST_WORLDS, MOST_WORLDS = 16_384, 2_000_000
LARGE_CHANCE = 0.06
NOT_SETTLED = (
    "The cascade did not converge: it is close to sustaining itself, "
    "and some chances may be off by more than 3%."
)


class NotSettledWarning(RuntimeWarning):
    """Message passing stopped before it converged."""


class Accuracy(NamedTuple):
    """How closely a graph is solved. Small graphs are cheap, so they are solved more closely.

    Attributes:
        slots: The size of the largest graph that gets it.
        tolerance: The relative change in a message that is worth passing on.
        levels, effort: As `gather` takes them.
    """

    slots: float
    tolerance: float
    levels: tuple[float, ...]
    effort: float

    @property
    def negligible(self) -> float:
        """The relative error at one node that is left alone."""
        return min(filter(None, self.levels))


ACCURACIES = (
    Accuracy(20_000, 1e-9, (0, 0.002, 0.006, 0.012), 5e7),
    Accuracy(120_000, 1e-4, (0.004, 0.012), 5e7),
    Accuracy(np.inf, 5e-4, (0.008, 0.024), 6e6),
)


def propagate(
    source: ArrayLike, target: ArrayLike, probability: ArrayLike, prior: ArrayLike
) -> np.ndarray:
    """Compute each node's chance of failing, by itself or through contagion.

    Every node fails by itself with its prior, and every failure gets one try along each of its
    edges. The result is deterministic, exact on trees, and within 3% on cliques, rings and
    diamonds. If it does not converge, a `NotSettledWarning` says so.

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
    return either(prior, _brought_down(source, target, probability, prior, prior))


def brought_down(
    source: ArrayLike,
    target: ArrayLike,
    probability: ArrayLike,
    prior: ArrayLike,
    effort: float = 1,
) -> np.ndarray:
    """Each node's chance of being brought down by others, were it not to fail by itself.

    It is as precise, relative to itself, as `propagate`, and 0 for nodes that are certain to fail.
    An `effort` below 1 spends less on large circles, for callers that ask many times.
    """
    source, target, probability, prior = _checked(source, target, probability, prior)
    return _brought_down(source, target, probability, prior, np.zeros(len(prior)), effort)


def _brought_down(
    source: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    prior: np.ndarray,
    cushion: np.ndarray,
    effort: float = 1,
) -> np.ndarray:
    """As `brought_down`. Errors are judged against the result combined with `cushion`."""
    certain = prior == 1
    matters = (source != target) & (probability > 0) & ~certain[target]
    # What comes from a certain failure is independent of all else, so it closes no loop.
    sure = matters & certain[source]
    direct = any_of(target[sure], probability[sure], len(prior))
    rest = matters & ~sure
    if not rest.any():
        return direct
    pairs, order = breadth_first(pair_up(source[rest], target[rest], probability[rest], len(prior)))
    accuracy = next(accuracy for accuracy in ACCURACIES if len(pairs.node) <= accuracy.slots)
    accuracy = accuracy._replace(effort=accuracy.effort * effort)
    received = np.empty(len(prior))
    received[order] = _solve(
        pairs, either(prior, direct)[order], either(cushion, direct)[order], accuracy
    )
    return np.minimum(either(direct, received), 1)


def _solve(pairs: Pairs, prior: np.ndarray, cushion: np.ndarray, accuracy: Accuracy) -> np.ndarray:
    plain = no_messages(pairs)
    settle(pairs, plain, prior, 0.0, 2)
    settle(pairs, plain, prior, accuracy.tolerance, FIRST_SWEEPS)

    def errors_at(roots: np.ndarray, received: np.ndarray) -> np.ndarray:
        chance = either(cushion, received)
        # Large chances are held to a closer standard, as simulation would hold them.
        yardstick = np.minimum(chance, np.sqrt(chance) * np.sqrt(LARGE_CHANCE))
        chances = either(prior, received), received, yardstick
        return loops.loop_errors(
            pairs, np.flatnonzero(roots & (received > 1e-300)), *chances, accuracy.negligible
        )

    loop_error, judged = errors_at(np.ones(len(prior), dtype=bool), plain.received), plain.received
    while True:
        messages = Messages(*(array.copy() for array in plain))
        circles = gather(pairs, loop_error, accuracy.levels, accuracy.effort)
        settled = _exchange(pairs, messages, prior, circles, accuracy)
        # An overstated chance can hide a loop, so nodes whose chance has halved are searched again.
        halved = either(cushion, messages.received) < either(cushion, judged) / 2
        if not halved.any():
            break
        hidden, judged = errors_at(halved, messages.received), messages.received
        hidden[circles.slots] = 0
        if not np.any((hidden > 2 * accuracy.levels[-1]) & (loop_error < accuracy.levels[-1])):
            break
        loop_error = np.maximum(loop_error, hidden)
    if not settled:
        warnings.warn(NOT_SETTLED, NotSettledWarning, stacklevel=4)
    return messages.received


def _exchange(
    pairs: Pairs, messages: Messages, prior: np.ndarray, circles: Circles, accuracy: Accuracy
) -> bool:
    """Solve circles and pass messages between them by turns; say whether they settled."""
    inside, outside = _hand_over(pairs, messages, circles), np.full(len(circles.port), np.inf)
    ceiling, members = inside.copy(), pairs.node[circles.port]
    sampled, sizes = circles.method == SAMPLED, np.diff(circles.starts)
    worlds = _worlds(circles, accuracy.effort)
    # Solving a circle again is costly, so it waits until its inputs have moved enough.
    patience = np.maximum(np.where(sizes > 8, 1e-3, 0), 10 * accuracy.tolerance)
    patience[sampled] = 4 / np.sqrt(worlds[sampled])
    for _ in range(ROUNDS):
        settled = settle(pairs, messages, prior, accuracy.tolerance, SWEEPS)
        latest = messages.cavity[circles.port]
        moved = np.abs(latest - outside) > np.repeat(patience, sizes) * either(latest, inside)
        due = np.logical_or.reduceat(moved, circles.starts[:-1])
        if not due.any():
            return settled or settle(pairs, messages, prior, accuracy.tolerance, 10 * SWEEPS)
        renewed = np.repeat(due, sizes)
        outside[renewed] = latest[renewed]
        exact.solve(circles, np.flatnonzero(due & ~sampled), outside, inside)
        if np.any(due & sampled):
            sampling.simulate(circles, worlds * (due & sampled), outside, ceiling, inside)
            # Two simulated circles must not answer each other's noise for ever.
            patience[due & sampled] *= 1.5
        messages.heard[circles.port] = np.clip(inside, 0, 1)
        messages.stale[members[renewed]] = True
    return False


def _hand_over(pairs: Pairs, messages: Messages, circles: Circles) -> np.ndarray:
    """Stop messages within circles; put their total at each member's port, and return it."""
    member = np.cumsum(np.isin(circles.slots, circles.port, kind="table")) - 1
    inside = any_of(member, messages.heard[circles.slots], len(circles.port))
    messages.outward[circles.slots] = messages.heard[circles.slots] = 0
    messages.heard[circles.port] = inside
    messages.stale[pairs.node[circles.port]] = True
    return inside


def _worlds(circles: Circles, effort: float) -> np.ndarray:
    """How many worlds to simulate in each circle: the effort is shared out by loop error."""
    claim = circles.loop_error * (circles.method == SAMPLED)
    total = max((claim * np.diff(circles.edge_starts[circles.starts])).sum(), 1e-9)
    return np.clip(effort * WORLDS_PER_STEP * claim / total, FEWEST_WORLDS, MOST_WORLDS).astype(int)


def _checked(
    source: ArrayLike, target: ArrayLike, probability: ArrayLike, prior: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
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
    return source, target, np.broadcast_to(probability, source.shape), prior


def _chances(name: str, values: ArrayLike) -> np.ndarray:
    try:
        chances = np.asarray(values, dtype=float)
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
    return positions.astype(np.int64, copy=False)
