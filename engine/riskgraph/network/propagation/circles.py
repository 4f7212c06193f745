"""Gathering loops that overlap into *circles*, each to be solved as a whole.

A circle is a biconnected component of the edges with a large loop error, and all other edges
between its members. One too large to solve exactly sheds its milder loops; the rest is simulated.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from riskgraph.network.propagation.pairs import Pairs

RING, EXACT, SAMPLED = 0, 1, 2
# What a slot has in place of a circle's number.
OPEN, OUTSIDE = -1, -2
# Up to these many members, solving exactly is always cheaper than shedding, and than simulating.
SMALL, MEDIUM = 6, 11
LARGEST, LONGEST_RING = 16, 2000
# Shedding goes on until the effort to spare pays for this many simulated worlds.
AMPLE_WORLDS = 500_000
WORLDS_PER_STEP = 50
BLOCK = np.dtype(
    [
        ("members", "i8"),
        ("slots", "i8"),
        ("marked", "i8"),  # the slots whose loop error reaches the level
        ("worst", "f8"),  # the largest loop error
        ("depth", "i8"),  # of its head
        ("placed", "i8"),  # how many members have a place, and the latest of them
        ("latest", "i8"),
    ]
)


class Accuracy(NamedTuple):
    """How closely a graph is solved. Small graphs are cheap, so they are solved more closely.

    Attributes:
        slots: The size of the largest graph that gets it.
        tolerance: The relative change in a message that is worth passing on.
        levels: The loop errors from which circles are formed, in turn. Nothing is shed beyond the
            last, and nothing is simulated at level 0.
        effort: The number of steps to spare for solving more than is strictly needed.
        quick: Whether to take the short cuts for large graphs. Stored scores were made without,
            and include the noise of the simulation, so its draws must then stay as they are.
    """

    slots: float
    tolerance: float
    levels: tuple[float, ...]
    effort: float
    quick: bool = False

    @property
    def negligible(self) -> float:
        """The relative error at one node that is left alone."""
        return min(filter(None, self.levels))


class Circles(NamedTuple):
    """Circles, their members (a ring's in order around it), and the edges within them.

    Attributes:
        method, loop_error: By circle: how it is solved, and its largest loop error.
        starts: Where each circle's members begin.
        node, port: By member, its node, and the slot at which it receives the circle's message.
        edge_starts: Where the edges out of each member begin.
        target: By edge, the member that it leads to, counted from the circle's first.
        slots, member: Every slot within a circle, and the member that holds it.
    """

    method: np.ndarray
    loop_error: np.ndarray
    starts: np.ndarray
    node: np.ndarray
    port: np.ndarray
    edge_starts: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    slots: np.ndarray
    member: np.ndarray


def gather(pairs: Pairs, loop_error: np.ndarray, accuracy: Accuracy) -> Circles:
    """Form circles from the slots whose loop error reaches each level in turn."""
    circle, place = np.full(len(loop_error), OPEN, np.int32), np.zeros(len(loop_error), np.int32)
    found, nodes = np.empty((3, 0)), len(pairs.starts) - 1
    for level in accuracy.levels:
        marked = (loop_error >= level) & (circle == OPEN)
        home, head, child, depth, order, *scratch = np.full((8, nodes), -1, np.int32)
        search = home, head, child, depth, order, pairs.starts.copy(), *scratch
        count = _biconnected(pairs, marked, *search)
        head, by_child = head[:count], np.argsort(child[:count])
        block, blocks = np.full(len(circle), -1, np.int32), np.zeros(len(head), BLOCK)
        blocks["members"], blocks["depth"], blocks["latest"] = 1, depth[head], -1
        _measure(pairs, loop_error, marked, circle, home, head, block, blocks)
        method = _methods(blocks, level, accuracy)
        solved, number = by_child[method[by_child] >= 0], np.full(count, OPEN)
        number[solved] = found.shape[1] + np.arange(len(solved))
        # In the order of their numbers, the members of a cluster stay together.
        order = np.arange(nodes, dtype=np.int32) if accuracy.quick else order
        _enrol(pairs, marked, block, blocks, method == RING, depth, order, number, circle, place)
        found = np.hstack(
            [found, np.stack([method, blocks["worst"], blocks["members"]])[:, solved]]
        )
        if len(solved) == count:
            break
    method, worst, size = found
    starts = np.append(0, np.cumsum(size, dtype=np.int64))
    slots = np.flatnonzero(circle >= 0)
    member, target = np.empty((2, len(slots)), np.uint32)
    port, edge_starts = np.empty(starts[-1], np.uint32), np.zeros(starts[-1] + 1, np.int64)
    probability = np.empty(len(slots))
    _arrange(pairs, starts, circle, place, slots, member, port, edge_starts, target, probability)
    edges = edge_starts, target[: edge_starts[-1]], probability[: edge_starts[-1]]
    node = pairs.other[pairs.mate[port]]
    return Circles(method.astype(int), worst, starts, node, port, *edges, slots, member)


def _methods(blocks: np.ndarray, level: float, accuracy: Accuracy) -> np.ndarray:
    """How each block is solved; -1 for one that is to shed its milder loops first."""
    size, marked, slots = blocks["members"], blocks["marked"], blocks["slots"]
    last, effort = level == accuracy.levels[-1], accuracy.effort
    ring = (marked == 2 * size) & (size <= LONGEST_RING)
    plain_ring = ring & (marked == slots)
    of_size = np.bincount(size[~plain_ring], minlength=LARGEST + 1)[: LARGEST + 1]
    cost = np.cumsum(of_size * 3.0 ** np.arange(LARGEST + 1))
    limit = max(
        np.count_nonzero(cost <= effort) - 1, MEDIUM if last and not accuracy.quick else SMALL
    )
    method = np.select([plain_ring, size <= limit, ring], [RING, EXACT, RING], -1)
    affordable = slots[method < 0].sum() * AMPLE_WORLDS <= effort * WORLDS_PER_STEP
    if last or (level > 0 and affordable):
        method[method < 0] = SAMPLED
    return method


@njit(cache=True)
def _biconnected(
    pairs: Pairs,
    marked: np.ndarray,
    home: np.ndarray,
    head: np.ndarray,
    child: np.ndarray,
    depth: np.ndarray,
    order: np.ndarray,
    cursor: np.ndarray,
    low: np.ndarray,
    path: np.ndarray,
    homeless: np.ndarray,
) -> int:
    """Find and count the blocks of three or more nodes, by Hopcroft and Tarjan's search.

    A block is its `head` and the nodes whose `home` it is. The search enters it by `child`, meets
    the nodes in `order`, and gives each a `depth`.
    """
    starts, other, blocks, met = pairs.starts, pairs.other, 0, 0
    for root in range(len(home)):
        if depth[root] >= 0:
            continue
        path[0], depth[root], low[root], top, waiting = root, 0, 0, 0, 0
        order[met], met = root, met + 1
        while top >= 0:
            node = path[top]
            for slot in range(cursor[node], starts[node + 1]):
                if marked[slot]:
                    neighbour = other[slot]
                    if depth[neighbour] < 0:
                        cursor[node], top = slot + 1, top + 1
                        path[top] = homeless[waiting] = order[met] = neighbour
                        depth[neighbour] = low[neighbour] = top
                        waiting, met = waiting + 1, met + 1
                        break
                    low[node] = min(low[node], depth[neighbour])
            else:
                top -= 1
                if top < 0:
                    break
                low[path[top]] = min(low[path[top]], low[node])
                if low[node] < top:
                    continue
                waiting -= 1
                if homeless[waiting] != node:
                    while homeless[waiting] != node:
                        home[homeless[waiting]], waiting = blocks, waiting - 1
                    home[node], head[blocks], child[blocks] = blocks, path[top], node
                    blocks += 1
    return blocks


@njit(cache=True)
def _measure(
    pairs: Pairs,
    loop_error: np.ndarray,
    marked: np.ndarray,
    circle: np.ndarray,
    home: np.ndarray,
    head: np.ndarray,
    block: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """Fill in the `block` of each open slot, and the counts in `blocks`."""
    for node in range(len(home)):
        mine = home[node]
        if mine < 0:
            continue
        record = blocks[mine]
        record.members += 1
        for slot in range(pairs.starts[node], pairs.starts[node + 1]):
            other = pairs.other[slot]
            if circle[slot] == OPEN and (home[other] == mine or other == head[mine]):
                block[slot] = mine
                # The head does not come to this loop, so its slot is counted here.
                if other == head[mine]:
                    block[pairs.mate[slot]] = mine
                record.slots += 1 + (other == head[mine])
                record.marked += marked[slot] * (1 + (other == head[mine]))
                record.worst = max(record.worst, loop_error[slot])


@njit(cache=True)
def _enrol(
    pairs: Pairs,
    marked: np.ndarray,
    block: np.ndarray,
    blocks: np.ndarray,
    ring: np.ndarray,
    depth: np.ndarray,
    order: np.ndarray,
    number: np.ndarray,
    circle: np.ndarray,
    place: np.ndarray,
) -> None:
    """Give each open slot its block's `number` as its `circle`, and its holder's `place` there."""
    for node in order:
        for slot in range(pairs.starts[node], pairs.starts[node + 1]):
            mine = block[slot]
            if mine >= 0 and (marked[slot] or not ring[mine]):
                record = blocks[mine]
                record.placed += record.latest != node
                record.latest, circle[slot] = node, number[mine]
                place[slot] = depth[node] - record.depth if ring[mine] else record.placed - 1
            elif circle[slot] == OPEN:
                circle[slot] = OUTSIDE


@njit(cache=True)
def _arrange(
    pairs: Pairs,
    starts: np.ndarray,
    circle: np.ndarray,
    place: np.ndarray,
    slots: np.ndarray,
    member: np.ndarray,
    port: np.ndarray,
    edge_starts: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
) -> None:
    """Fill in the arguments after `slots`, which are fields of `Circles`."""
    for row, slot in enumerate(slots):
        member[row] = starts[circle[slot]] + place[slot]
        edge_starts[member[row]] += pairs.outward[slot] > 0
    for one in range(len(port)):
        edge_starts[one + 1] += edge_starts[one]
    # Each start is now its member's end, and comes down as the edges are filled in from the back.
    for row in range(len(slots) - 1, -1, -1):
        slot = port[member[row]] = slots[row]
        if pairs.outward[slot] > 0:
            edge = edge_starts[member[row]] = edge_starts[member[row]] - 1
            target[edge], probability[edge] = place[pairs.mate[slot]], pairs.outward[slot]
