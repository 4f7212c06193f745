"""Simulation of a circle too large to solve exactly, a batch of worlds at a time.

Only worlds in which some member fails by itself are drawn, so tiny priors cost no precision. A
*quick* simulation also measures the luck of the coins and takes it off, so it needs fewer worlds.
"""

import numpy as np
from numba import njit
from scipy import sparse

from riskgraph.network.propagation.circles import Circles
from riskgraph.network.propagation.coins import (
    BITS,
    WORDS,
    Coins,
    coins_for,
    count_failures,
    count_heads,
    cut_for,
    luck,
    strike,
)
from riskgraph.network.propagation.pairs import UNCOUNTED

FEW_HITS, FEW_REFINED_HITS, REFINEMENTS = 1000, 10, 4
# A quick simulation leaves no more noise than this many plain worlds have.
PLAIN_WORLDS = 10_000


def simulate(
    circles: Circles, worlds: np.ndarray, outside: np.ndarray, ceiling: np.ndarray, quick: bool
) -> np.ndarray:
    """Estimate `inside`, as in `exact.solve`, for the circles that are given any `worlds`.

    `ceiling` is an upper bound. It stands for an event so rare that the simulation cannot tell it
    from the truth.
    """
    sizes, coins = np.diff(circles.starts), coins_for(1 if quick else 4)
    words = WORDS * coins.vectors
    room = np.empty((sizes[worlds > 0].max() + 2) * words, np.uint64)
    # Rows that begin on a cache line are read faster.
    room = room[-room.ctypes.data % 64 // 8 :][: len(room) - words].reshape(-1, words)
    drawn, counts = np.zeros(len(sizes)), np.zeros((3, len(outside)))
    rows = coins.rows_of(outside), coins.rows_of(circles.probability)
    scratch = room, np.empty(len(circles.target), np.uint32), np.empty(len(outside), bool)
    _run(circles, worlds, quick, outside, *rows, coins, *scratch, drawn, *counts)
    (alone, failures, tries), drawn = counts, np.repeat(drawn, sizes)
    hits = failures - alone
    if quick:
        estimate, few = _refined(circles, outside * drawn, hits, tries), FEW_REFINED_HITS
        standing = np.maximum(drawn - alone, 1)
    else:
        estimate, few = np.maximum(hits, 0.5), FEW_HITS
        standing = drawn * np.maximum(1 - outside, 1e-12)
    per_hit = np.divide(1, standing, where=drawn > 0, out=np.zeros(len(drawn)))
    doubt = np.where(hits < few, 2 * np.sqrt(hits) + 2, 0)
    return np.where(ceiling <= (hits + doubt) * per_hit, ceiling, estimate * per_hit)


def _refined(
    circles: Circles, alone: np.ndarray, hits: np.ndarray, tries: np.ndarray
) -> np.ndarray:
    """The worlds in which each member was brought down, less the luck of the coins.

    The number of tries that should have succeeded is known, so the excess is a control variate.
    A try counts if it is the only one, which is about as likely as (hits / tries) ** 2.
    """
    starts, edges = circles.starts, circles.edge_starts
    target = circles.target + np.repeat(starts[:-1], np.diff(edges[starts]))
    passes = sparse.csc_array((circles.probability, target, edges), (len(hits), len(hits)))
    weight, refined = ((hits + 1) / (tries + 1)) ** 2, hits
    for _ in range(REFINEMENTS):
        refined = np.maximum(hits - weight * (tries - passes @ (alone + refined)), 0)
    return refined


@njit(cache=True, error_model="numpy", **UNCOUNTED)
def _run(
    circles: Circles,
    worlds: np.ndarray,
    quick: bool,
    outside: np.ndarray,
    own_rows: np.ndarray,
    edge_rows: np.ndarray,
    coins: Coins,
    failed: np.ndarray,
    cuts: np.ndarray,
    stale: np.ndarray,
    drawn: np.ndarray,
    alone: np.ndarray,
    failures: np.ndarray,
    tries: np.ndarray,
) -> None:
    """Simulate at least `worlds` in each circle; `drawn` is how many plain ones they stand for.

    By member, it counts failures, those by itself `alone`, and the tries at it that succeeded.
    """
    batch_size = BITS * coins.vectors
    for circle, wanted in enumerate(worlds):
        first, last = circles.starts[circle], circles.starts[circle + 1]
        edges, own = circles.edge_starts[first : last + 1], slice(first, last)
        ignition, batch = 0.0, int(np.int64(0))  # a literal 0 would compile the rest twice
        for chance in outside[own]:
            ignition += chance * (1 - ignition)
        # With a smaller chance, `drawn` would overflow.
        while batch * batch_size < wanted and ignition > 1e-200:
            for edge in range(edges[0], edges[-1]):
                cuts[edge] = cut_for(coins, edge_rows[edge], batch, 2 * edge + 1)
            _ignite(outside[own], own_rows[own], ignition, coins, batch, first, failed, alone[own])
            _cascade(edges, circles.target, coins, cuts, failed, stale[own])
            _count(edges, circles.target, coins, cuts, failed, quick, failures[own], tries[own])
            if quick and batch == 0:
                # The noise left after `_refined` comes from tries at members that failed anyway.
                # As a share of plain variance, it is up to 1.7 times their number per failure.
                needless = total = 0.0
                for member in range(first, last):
                    needless += tries[member] + alone[member] - failures[member]
                    total += failures[member]
                wanted = max(wanted, PLAIN_WORLDS * ignition * min(1.7 * needless / total, 1.1))
            batch += 1
            drawn[circle] += batch_size / ignition


@njit(cache=True, **UNCOUNTED)
def _ignite(
    own: np.ndarray,
    rows: np.ndarray,
    ignition: float,
    coins: Coins,
    batch: int,
    seed: int,
    failed: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Draw and count the worlds in which each member fails by itself.

    `ignition` is the chance that any does. The worlds are shared out among the members by their
    chance of being the first.
    """
    # A spare row holds the worlds that earlier members were the first in.
    so_far, end, rounding, earlier = 0.0, 0, luck(batch, -1), len(own)
    worlds = 64 * failed.shape[1]
    for member in range(earlier + 1):
        for word in range(failed.shape[1]):
            failed[member, word] = 0
    for member in range(len(own)):
        cut = cut_for(coins, rows[member], batch, 2 * (seed + member))
        strike(failed, earlier, coins, cut, member)
        so_far += own[member] * (1 - so_far)
        begin, end = end, min(int(so_far / ignition * worlds + rounding), worlds)
        for word in range(begin // 64, (end + 63) // 64 if end > begin else 0):
            mine = _lowest(end - 64 * word) & ~failed[earlier, word]
            failed[member, word] |= mine
            failed[earlier, word] |= mine
        counts[member] += count_failures(failed, member, coins)


@njit(cache=True, **UNCOUNTED)
def _cascade(
    edges: np.ndarray,
    target: np.ndarray,
    coins: Coins,
    cuts: np.ndarray,
    failed: np.ndarray,
    stale: np.ndarray,
) -> None:
    """Pass failures along the edges until no more arrive."""
    stale[:], busy, onward = True, True, False
    while busy:
        busy, onward = False, not onward
        for step in range(len(stale)):
            member = step if onward else len(stale) - 1 - step
            if stale[member]:
                stale[member] = False
                for edge in range(np.uint64(edges[member]), np.uint64(edges[member + 1])):
                    news = strike(failed, member, coins, cuts[edge], target[edge])
                    stale[target[edge]] |= news
                    busy |= news


@njit(cache=True, **UNCOUNTED)
def _count(
    edges: np.ndarray,
    target: np.ndarray,
    coins: Coins,
    cuts: np.ndarray,
    failed: np.ndarray,
    quick: bool,
    failures: np.ndarray,
    tries: np.ndarray,
) -> None:
    """Count each member's failures and, if `quick`, the tries at it that succeeded."""
    for member in range(len(failures)):
        failures[member] += count_failures(failed, member, coins)
        if quick:
            for edge in range(np.uint64(edges[member]), np.uint64(edges[member + 1])):
                tries[target[edge]] += count_heads(failed, member, coins, cuts[edge])


@njit(cache=True, **UNCOUNTED)
def _lowest(bits: int) -> np.uint64:
    """A word with its lowest `bits` set, which must be one or more."""
    return ~np.uint64(0) >> np.uint64(max(64 - bits, 0))
