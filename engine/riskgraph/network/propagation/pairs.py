"""Message passing between neighbours: exact on trees, and too high on loops."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse


class Pairs(NamedTuple):
    """A graph in which each two neighbours hold a *slot* for each other, sorted by node.

    Attributes:
        starts: Where each node's slots begin.
        node, other: The slot's holder, and its neighbour.
        mate: The neighbour's slot for the holder.
        inward: The chance that the neighbour's failure brings the holder down.
    """

    starts: np.ndarray
    node: np.ndarray
    other: np.ndarray
    mate: np.ndarray
    inward: np.ndarray


class Messages(NamedTuple):
    """The state of message passing.

    Attributes:
        outward: By slot, the chance that the holder's failure brings the neighbour down.
        heard: By slot, the chance that the holder is brought down through it.
        cavity: By slot, the holder's chance of failing were the slot not there.
        received: By node, the chance of being brought down through any slot.
        stale: By node, whether a message to it has changed since it last sent its own.
    """

    outward: np.ndarray
    heard: np.ndarray
    cavity: np.ndarray
    received: np.ndarray
    stale: np.ndarray


def either(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The chance of at least one of two independent events, precise for tiny chances too."""
    return one + other * (1 - one)


def any_of(groups: np.ndarray, chances: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` groups, the chance of at least one of its independent events."""
    with np.errstate(divide="ignore"):
        return 0.0 - np.expm1(np.bincount(groups, np.log1p(-chances), count))


def offsets(groups: np.ndarray, count: int) -> np.ndarray:
    """Where each of `count` groups begins, and the last ends, once rows are sorted by group."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


def pair_up(source: np.ndarray, target: np.ndarray, probability: np.ndarray, nodes: int) -> Pairs:
    """Arrange edges in slots. Parallel edges are independent tries, and become one."""
    with np.errstate(divide="ignore"):
        misses = np.concatenate([np.log1p(-probability), np.zeros(len(source))])
    ends = (
        np.concatenate([target, source], dtype=np.int32),
        np.concatenate([source, target], dtype=np.int32),
    )
    table = sparse.csr_array((misses, ends), shape=(nodes, nodes))
    inward = 0.0 - np.expm1(table.data)
    table.data = np.arange(len(inward), dtype=np.int32)
    node = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(table.indptr))
    return Pairs(table.indptr, node, table.indices, table.tocsc().data, inward)


def breadth_first(pairs: Pairs) -> tuple[Pairs, np.ndarray]:
    """The graph renumbered so that two sweeps settle a tree, and each node's old number."""
    order = _visit(pairs.starts, pairs.other)
    degree = np.diff(pairs.starts)[order]
    starts = np.concatenate([[0], np.cumsum(degree)]).astype(pairs.starts.dtype)
    number, old_slot = np.empty_like(order), np.arange(starts[-1])
    number[order] = np.arange(len(order))
    shift = starts[number] - pairs.starts[:-1]
    old_slot -= np.repeat(shift[order], degree)
    other = pairs.other[old_slot]
    node = np.repeat(number[order], degree)
    return Pairs(
        starts, node, number[other], pairs.mate[old_slot] + shift[other], pairs.inward[old_slot]
    ), order


def no_messages(pairs: Pairs) -> Messages:
    """The state before any message is sent."""
    nodes, slots = len(pairs.starts) - 1, len(pairs.node)
    heard, cavity = np.zeros((2, slots))
    return Messages(pairs.inward[pairs.mate], heard, cavity, np.zeros(nodes), np.ones(nodes, bool))


@njit(cache=True)
def settle(
    pairs: Pairs, messages: Messages, prior: np.ndarray, tolerance: float, sweeps: int
) -> bool:
    """Pass messages, inwards and outwards by turns, until no relative change exceeds `tolerance`.

    Returns whether that took at most `sweeps` sweeps.
    """
    starts, _, other, mate, _ = pairs
    outward, heard, cavity, received, stale = messages
    earlier = np.empty(len(heard))
    for sweep in range(sweeps):
        settled = True
        for step in range(len(stale)):
            node = step if sweep % 2 else len(stale) - 1 - step
            if not stale[node]:
                continue
            stale[node] = False
            first, chance = starts[node], 0.0
            for slot in range(first, starts[node + 1]):
                earlier[slot - first] = chance
                chance = heard[slot] + chance * (1 - heard[slot])
            received[node], later = chance, prior[node]
            for slot in range(starts[node + 1] - 1, first - 1, -1):
                chance = later + earlier[slot - first] * (1 - later)
                later = heard[slot] + later * (1 - heard[slot])
                if abs(chance - cavity[slot]) > tolerance * chance:
                    cavity[slot] = chance
                    if outward[slot] > 0:
                        heard[mate[slot]] = outward[slot] * chance
                        stale[other[slot]], settled = True, False
        if settled:
            return True
    return False


@njit(cache=True)
def _visit(starts: np.ndarray, other: np.ndarray) -> np.ndarray:
    order = np.empty(len(starts) - 1, np.int32)
    seen = np.zeros(len(order), np.bool_)
    root = queued = 0
    for step in range(len(order)):
        if step == queued:
            while seen[root]:
                root += 1
            order[queued], seen[root] = root, True
            queued += 1
        for slot in range(starts[order[step]], starts[order[step] + 1]):
            if not seen[other[slot]]:
                order[queued], seen[other[slot]] = other[slot], True
                queued += 1
    return order
