"""Simulation of a circle too large to solve exactly, 64 worlds to a machine word.

Only worlds in which some member fails by itself are drawn, so tiny priors cost no precision. Coin
tosses are slices of one shuffled table, cut at a random place, which leaves every world unbiased.
"""

from functools import cache

import numpy as np
from numba import njit

from riskgraph.network.propagation.circles import Circles

WORDS = 64
BATCH = 64 * WORDS
FEW_HITS = 1000
TABLE_WORDS, LEVELS = 1024, 512
# The number of heads in each row of the table: closest together near never and always.
HEADS = np.round(64 * TABLE_WORDS * np.sin(np.linspace(0, np.pi / 2, LEVELS + 1)) ** 2).astype(int)
HEADS = np.unique(HEADS)
ALL, ONE = np.uint64(2**64 - 1), np.uint64(1)


def simulate(
    circles: Circles,
    worlds: np.ndarray,
    outside: np.ndarray,
    ceiling: np.ndarray,
    inside: np.ndarray,
) -> None:
    """Fill in `inside` as `exact.solve` does, for the circles that are given any `worlds`.

    `ceiling` is what message passing gave, an upper bound. It stands for an event so rare that
    the simulation cannot tell it from the truth.
    """
    sizes = np.diff(circles.starts)
    batches = -(-worlds // BATCH)
    member_row, edge_row = (
        np.interp(chances * HEADS[-1], HEADS, np.arange(len(HEADS)))
        for chances in (outside, circles.probability)
    )
    hits, ignition = np.zeros(len(outside)), np.zeros(len(outside))
    _run(circles, batches, outside, _coins(), member_row, edge_row, hits, ignition)
    count = np.repeat(np.maximum(batches, 1) * BATCH, sizes)
    per_hit = ignition / count / np.maximum(1 - outside, 1e-12)
    doubt = np.where(hits < FEW_HITS, 2 * np.sqrt(hits) + 2, 0)
    estimate = np.where(
        ceiling <= (hits + doubt) * per_hit, ceiling, np.maximum(hits, 0.5) * per_hit
    )
    np.copyto(inside, estimate, where=np.repeat(worlds > 0, sizes))


@cache
def _coins() -> np.ndarray:
    """Row k has `HEADS[k]` bits set. Rows wrap round, so that a slice may start anywhere."""
    bits = np.random.default_rng(0).permutation(64 * TABLE_WORDS)
    row = np.repeat(np.arange(1, len(HEADS)), np.diff(HEADS))
    table = np.zeros((len(HEADS), TABLE_WORDS), dtype=np.uint64)
    np.bitwise_or.at(table, (row, bits // 64), ONE << (bits % 64).astype(np.uint64))
    table = np.bitwise_or.accumulate(table)
    return np.hstack([table, table[:, :WORDS]])


@njit(cache=True, error_model="numpy")
def _run(
    circles: Circles,
    batches: np.ndarray,
    outside: np.ndarray,
    coins: np.ndarray,
    member_row: np.ndarray,
    edge_row: np.ndarray,
    hits: np.ndarray,
    ignition: np.ndarray,
) -> None:
    """Count the worlds in which each member is brought down without failing by itself.

    `ignition` receives the chance that any member of its circle fails by itself. The worlds are
    shared out among the members by their chance of being the first to do so.
    """
    for circle in range(len(batches)):
        first, last = circles.starts[circle], circles.starts[circle + 1]
        chance = 0.0
        for member in range(first, last):
            chance += outside[member] * (1 - chance)
        ignition[first:last] = chance
        for batch in range(batches[circle] if chance > 0 else 0):
            failed = np.empty((last - first, WORDS), np.uint64)
            so_far, end, rounding = 0.0, 0, _luck(batch, -1)
            for member in range(first, last):
                so_far += outside[member] * (1 - so_far)
                begin, end = end, int(so_far / chance * BATCH + rounding)
                row, start, left, right = _cut(member_row[member], _luck(batch, 2 * member))
                for word in range(WORDS):
                    tossed = coins[row, start + np.uint64(word)]
                    earlier = _lowest(begin - 64 * word)
                    own = (tossed << left | tossed >> right) & earlier
                    failed[member - first, word] = own | _lowest(end - 64 * word) & ~earlier
            _count(failed, hits[first:last], -1)
            edges = circles.edge_starts[first : last + 1]
            _cascade(edges, circles.target, coins, edge_row, batch, failed)
            _count(failed, hits[first:last], 1)


@njit(cache=True)
def _cascade(
    edges: np.ndarray,
    target: np.ndarray,
    coins: np.ndarray,
    edge_row: np.ndarray,
    batch: int,
    failed: np.ndarray,
) -> None:
    size, words = failed.shape
    stale, struck = np.ones(size, np.bool_), np.empty(words, np.uint64)
    busy, onward = True, False
    while busy:
        busy, onward = False, not onward
        for step in range(size):
            member = step if onward else size - 1 - step
            if not stale[member]:
                continue
            stale[member] = False
            for edge in range(edges[member], edges[member + 1]):
                row, start, left, right = _cut(edge_row[edge], _luck(batch, 2 * edge + 1))
                victim, news = target[edge], np.uint64(0)
                for word in range(words):
                    tossed = coins[row, start + np.uint64(word)]
                    struck[word] = failed[member, word] & (tossed << left | tossed >> right)
                for word in range(words):
                    news |= struck[word] & ~failed[victim, word]
                    failed[victim, word] |= struck[word]
                if news:
                    stale[victim] = busy = True


@njit(cache=True)
def _luck(batch: int, coin: int) -> float:
    """A uniform number fixed by its arguments, by the mixing steps of SplitMix64."""
    bits = np.uint64((batch << 36) + coin + 2) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (bits >> np.uint64(16)) / 2.0**48


@njit(cache=True)
def _cut(row: float, luck: float) -> tuple[int, np.uint64, np.uint64, np.uint64]:
    """A slice of the table: one of the rows around `row`, a start, and shifts that turn a word."""
    cut = int(luck * 64 * TABLE_WORDS)
    rounding = luck * 64 * TABLE_WORDS - cut
    return int(row + rounding), np.uint64(cut >> 6), np.uint64(cut & 63), np.uint64(-cut & 63)


@njit(cache=True)
def _lowest(bits: int) -> np.uint64:
    return ALL if bits >= 64 else (ONE << np.uint64(max(bits, 0))) - ONE


@njit(cache=True)
def _count(failed: np.ndarray, hits: np.ndarray, sign: int) -> None:
    for member in range(len(failed)):
        bits = 0
        for place in range(WORDS):
            word = failed[member, place]
            # The compiler turns this loop into one instruction.
            while word:
                word &= word - ONE
                bits += 1
        hits[member] += sign * bits
