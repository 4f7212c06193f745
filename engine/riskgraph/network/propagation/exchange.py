"""Solving circles, and passing messages between them, by turns."""

import numpy as np
from numba import njit

from riskgraph.network.propagation import exact, sampling
from riskgraph.network.propagation.circles import SAMPLED, WORLDS_PER_STEP, Accuracy, Circles
from riskgraph.network.propagation.coins import BITS
from riskgraph.network.propagation.pairs import Messages, Pairs, either, settle

SWEEPS, ROUNDS = 100, 300
FEWEST_WORLDS, MOST_WORLDS = 16_384, 2_000_000
# A world of a quick simulation is worth about this many plain ones.
QUICK_WORTH = 4
# In a quick simulation, a circle with more members than this finds out how many worlds it needs.
VAST = 1000


def exchange(
    pairs: Pairs,
    messages: Messages,
    prior: np.ndarray,
    circles: Circles,
    accuracy: Accuracy,
    bounded: bool,
) -> bool:
    """Correct `messages` for the circles, and say whether they settled.

    `bounded` says that the messages have been passed long enough to be an upper bound.
    """
    inside, outside = _hand_over(messages, circles), np.full(len(circles.port), np.inf)
    ceiling = inside.copy() if bounded else np.ones(len(inside))
    sampled, sizes = circles.method == SAMPLED, np.diff(circles.starts)
    worlds, tolerance, quick = _worlds(circles, accuracy), accuracy.tolerance, accuracy.quick
    # Solving a circle again is costly, so it waits until its inputs have moved enough.
    patience = np.maximum(np.where(sizes > 8, 1e-3, 0), min(10 * tolerance, 0.01))
    patience[sampled] = 4 / np.sqrt(worlds[sampled] * (QUICK_WORTH if quick else 1))
    for turn in range(ROUNDS):
        settled = settle(pairs, messages, prior, tolerance, SWEEPS)
        latest = messages.cavity[circles.port]
        moved = np.abs(latest - outside) > np.repeat(patience, sizes) * either(latest, inside)
        due = np.logical_or.reduceat(moved, circles.starts[:-1])
        if not due.any():
            return settled or settle(pairs, messages, prior, tolerance, 10 * SWEEPS)
        if quick and turn == 0 and np.any(due & ~sampled):
            # Simulation waits for the first exact corrections, which are the largest.
            due &= ~sampled
        renewed = np.repeat(due, sizes)
        outside[renewed] = latest[renewed]
        exact.solve(circles, np.flatnonzero(due & ~sampled), outside, inside)
        if np.any(due & sampled):
            found = sampling.simulate(circles, worlds * (due & sampled), outside, ceiling, quick)
            np.copyto(inside, found, where=np.repeat(due & sampled, sizes))
            # Two simulated circles must not answer each other's noise for ever.
            patience[due & sampled] *= 1.5
        messages.heard[circles.port] = np.clip(inside, 0, 1)
        messages.stale[circles.node[renewed]] = True
    return False


@njit(cache=True)
def _hand_over(messages: Messages, circles: Circles) -> np.ndarray:
    """Stop messages within circles; put their total at each member's port, and return it."""
    inside = np.zeros(len(circles.port))
    for row, slot in enumerate(circles.slots):
        inside[circles.member[row]] += messages.heard[slot] * (1 - inside[circles.member[row]])
        messages.outward[slot] = messages.heard[slot] = 0
    for member, port in enumerate(circles.port):
        messages.heard[port], messages.stale[circles.node[member]] = inside[member], True
    return inside


def _worlds(circles: Circles, accuracy: Accuracy) -> np.ndarray:
    """How many worlds to simulate in each circle: the effort is shared out by loop error."""
    claim = circles.loop_error * (circles.method == SAMPLED)
    total = max((claim * np.diff(circles.edge_starts[circles.starts])).sum(), 1e-9)
    when_quick = np.where(np.diff(circles.starts) > VAST, BITS, FEWEST_WORLDS // QUICK_WORTH)
    fewest = when_quick if accuracy.quick else FEWEST_WORLDS
    return np.clip(accuracy.effort * WORLDS_PER_STEP * claim / total, fewest, MOST_WORLDS).astype(
        int
    )
