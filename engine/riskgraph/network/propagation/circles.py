"""Gathering loops that overlap into *circles*, each to be solved as a whole.

A circle is a biconnected component of the edges with a large loop error, and all other edges
between its members. One too large to solve exactly sheds its milder loops; the rest is simulated.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from riskgraph.network.propagation.pairs import Pairs, offsets

RING, EXACT, SAMPLED = 0, 1, 2
# Up to these many members, solving exactly is always cheaper than shedding, and than simulating.
SMALL, MEDIUM = 6, 11
LARGEST, LONGEST_RING = 16, 2000
# Shedding goes on until the effort to spare pays for this many simulated worlds.
AMPLE_WORLDS = 500_000
WORLDS_PER_STEP = 50


class Circles(NamedTuple):
    """Circles, their members (a ring's in order around it), and the edges within them.

    Attributes:
        method, loop_error: By circle: how it is solved, and its largest loop error.
        starts: Where each circle's members begin.
        port: By member, the slot at which it receives the circle's message.
        edge_starts: Where the edges out of each member begin.
        target: By edge, the member that it leads to, counted from the circle's first.
        slots: Every slot within a circle.
    """

    method: np.ndarray
    loop_error: np.ndarray
    starts: np.ndarray
    port: np.ndarray
    edge_starts: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    slots: np.ndarray


def gather(
    pairs: Pairs, loop_error: np.ndarray, levels: tuple[float, ...], effort: float
) -> Circles:
    """Form circles from the slots whose loop error reaches each of `levels` in turn.

    Nothing is shed beyond the last level, and nothing is simulated at level 0.
    `effort` is the number of steps to spare for solving more than is strictly needed.
    """
    nodes = len(pairs.starts) - 1
    involved = np.zeros(nodes, dtype=bool)
    involved[pairs.node[loop_error >= levels[0]]] = True
    slots = np.flatnonzero(involved[pairs.node] & involved[pairs.other])
    found, methods = [], np.empty(0, dtype=np.int64)
    for level in levels:
        marked = loop_error[slots] >= level
        block, size, place = _blocks(pairs.node[slots], pairs.other[slots], marked, nodes)
        inside = block >= 0
        slots, marked, block, place = slots[inside], marked[inside], block[inside], place[inside]
        counts = np.bincount(block, marked, len(size)), np.bincount(block, minlength=len(size))
        method = _methods(size, *counts, level, level == levels[-1], effort)
        solved = (method[block] >= 0) & (marked | (method[block] != RING))
        number = len(methods) + np.cumsum(method >= 0) - 1
        found.append(np.stack([slots, number[block], place])[:, solved])
        methods = np.append(methods, method[method >= 0])
        slots = slots[method[block] < 0]
        if not len(slots):
            break
    slots, circle, place = np.concatenate(found, axis=1)
    order = np.argsort(circle * nodes + place, kind="stable")
    return _arrange(pairs, loop_error, methods, slots[order], circle[order])


def _methods(
    size: np.ndarray, marked: np.ndarray, slots: np.ndarray, level: float, last: bool, effort: float
) -> np.ndarray:
    """How each block is solved; -1 for one that is to shed its milder loops first."""
    ring = (marked == 2 * size) & (size <= LONGEST_RING)
    plain_ring = ring & (marked == slots)
    of_size = np.bincount(size[~plain_ring], minlength=LARGEST + 1)[: LARGEST + 1]
    cost = np.cumsum(of_size * 3.0 ** np.arange(LARGEST + 1))
    limit = max(np.count_nonzero(cost <= effort) - 1, MEDIUM if last else SMALL)
    method = np.select([plain_ring, size <= limit, ring], [RING, EXACT, RING], -1)
    affordable = slots[method < 0].sum() * AMPLE_WORLDS <= effort * WORLDS_PER_STEP
    if last or (level > 0 and affordable):
        method[method < 0] = SAMPLED
    return method


def _blocks(
    node: np.ndarray, other: np.ndarray, marked: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each slot's block (-1 for none), the blocks' sizes, and each holder's depth-first place."""
    home, head, place = _biconnected(offsets(node[marked], nodes), other[marked])
    later = place[node] > place[other]
    deep, shallow = np.where(later, node, other), np.where(later, other, node)
    block = home[deep]
    size = np.bincount(home, minlength=nodes + 1) + 1
    size[nodes] = 0
    inside = ((home[shallow] == block) | (head[block] == shallow)) & (size[block] > 2)
    return np.where(inside, (np.cumsum(size > 2) - 1)[block], -1), size[size > 2], place[node]


@njit(cache=True)
def _biconnected(
    starts: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hopcroft and Tarjan's search. A block is its `head` and the nodes whose `home` it is.

    A block takes the number of the head's child in it. Roots have the spare last number.
    """
    nodes = len(starts) - 1
    place, low, order = np.full(nodes, -1), np.full(nodes, -1), np.full(nodes, -1)
    head, home = np.full(nodes + 1, -1), np.full(nodes, nodes)
    cursor, count = starts.copy(), 0
    for root in range(nodes):
        node = root if place[root] < 0 else -1
        while node >= 0:
            if place[node] < 0:
                place[node], low[node], order[count] = count, count, node
                count += 1
            if cursor[node] < starts[node + 1]:
                neighbour = other[cursor[node]]
                cursor[node] += 1
                if place[neighbour] < 0:
                    head[neighbour], node = node, neighbour
                else:
                    low[node] = min(low[node], place[neighbour])
            else:
                if head[node] >= 0:
                    low[head[node]] = min(low[head[node]], low[node])
                node = head[node]
    for node in order:
        if head[node] >= 0:
            home[node] = node if low[node] >= place[head[node]] else home[head[node]]
    return home, head, place


def _arrange(
    pairs: Pairs, loop_error: np.ndarray, method: np.ndarray, slots: np.ndarray, circle: np.ndarray
) -> Circles:
    """Circles from their slots, which are sorted by circle and then by member."""
    first = (np.diff(circle, prepend=-1) != 0) | (np.diff(pairs.node[slots], prepend=-1) != 0)
    member = np.cumsum(first) - 1
    starts = offsets(circle[first], len(method))
    local = np.empty(len(pairs.node), dtype=np.int64)
    local[slots] = member - starts[circle]
    worst = np.zeros(len(method))
    np.maximum.at(worst, circle, loop_error[slots])
    mates = pairs.mate[slots]
    leads = pairs.inward[mates] > 0
    edges = offsets(member[leads], starts[-1]), local[mates[leads]], pairs.inward[mates[leads]]
    return Circles(method, worst, starts, slots[first], *edges, slots)
