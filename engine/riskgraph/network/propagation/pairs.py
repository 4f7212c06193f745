"""Message passing between neighbours: exact on trees, and too high on loops."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

# How many of the nodes placed last count as recent.
RECENT = 64
# Turns off numba's reference counting, which is slow. Such code cannot make arrays.
UNCOUNTED: dict[str, Any] = {"_nrt": False}


class Pairs(NamedTuple):
    """A graph in which each two neighbours hold a *slot* for each other, sorted by node.

    Attributes:
        starts: Where each node's slots begin.
        other: The neighbour.
        mate: The neighbour's slot for the holder.
        inward: The chance that the neighbour's failure brings the holder down.
        outward: The chance that the holder's failure brings the neighbour down.
    """

    starts: np.ndarray
    other: np.ndarray
    mate: np.ndarray
    inward: np.ndarray
    outward: np.ndarray


class Messages(NamedTuple):
    """The state of message passing.

    Attributes:
        outward: As in `Pairs`, but 0 within a circle.
        heard: By slot, the chance that the holder is brought down through it. The last is spare.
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


def pair_up(
    source: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    nodes: int,
    by_cluster_past: float,
) -> tuple[Pairs, np.ndarray]:
    """Arrange edges in slots, with the nodes renumbered. Also returns each node's old number.

    Nodes are numbered breadth first, or by cluster if there are over `by_cluster_past` slots.
    """
    room = 2 * len(source)
    first, last = np.zeros((2, nodes + 1), np.uint32)
    neighbour, chance = np.empty(room, np.uint32), np.zeros(room)
    scratch = np.empty(room, np.uint32), np.empty(room), np.full(nodes, -1, np.int32)
    _list_neighbours(source, target, probability, first, last, neighbour, chance, *scratch)
    del scratch  # memory that is used again is faster than fresh memory
    order, waiting = np.empty(nodes + 1, np.uint32), np.empty(nodes + room, np.uint32)
    waiting[:nodes] = np.arange(nodes)[::-1]
    met_at, placed = np.full(nodes, -RECENT, np.int32), np.zeros(nodes, bool)
    recent = RECENT if (last - first)[:nodes].sum() > by_cluster_past else nodes + RECENT
    _order_nodes(first, last, neighbour, recent, order, waiting, met_at, placed)
    order, number, starts = order[:nodes], np.empty(nodes, np.uint32), np.zeros_like(first)
    number[order], starts[1:] = np.arange(nodes), np.cumsum((last - first)[order])
    pairs = Pairs(starts, *np.empty((2, starts[-1]), np.uint32), *np.empty((2, starts[-1])))
    _fill_slots(pairs, first, last, neighbour, chance, number, starts.copy())
    return pairs, order


# Compiled functions are handed their arrays, since making arrays in them slows the first run.
@njit(cache=True)
def _list_neighbours(
    source: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    neighbour: np.ndarray,
    inward: np.ndarray,
    unsorted: np.ndarray,
    outward: np.ndarray,
    latest: np.ndarray,
) -> None:
    """List each node's neighbours in order, from `first` to `last`, with their edges to it.

    Parallel edges are independent tries, and become one.
    """
    for edge in range(len(source)):
        first[source[edge] + 1] += 1
        first[target[edge] + 1] += 1
    for node in range(len(latest)):
        first[node + 1] = last[node] = first[node] + first[node + 1]
    # Filling from the back leaves `last` at `first`, ready for the second pass.
    for edge in range(len(source)):
        one, other = source[edge], target[edge]
        last[one] -= 1
        last[other] -= 1
        unsorted[last[one]], unsorted[last[other]] = other, one
        outward[last[one]], outward[last[other]] = probability[edge], 0
    for one in range(len(latest)):
        for place in range(first[one], first[one + 1]):
            other = unsorted[place]
            last[other] += latest[other] != one
            slot = last[other] - 1
            latest[other] = neighbour[slot] = one
            inward[slot] += outward[place] * (1 - inward[slot])


@njit(cache=True)
def _fill_slots(
    pairs: Pairs,
    first: np.ndarray,
    last: np.ndarray,
    neighbour: np.ndarray,
    chance: np.ndarray,
    number: np.ndarray,
    cursor: np.ndarray,
) -> None:
    starts, other, mate, inward, outward = pairs
    for old in range(len(number)):
        slot = starts[number[old]]
        for place in range(first[old], last[old]):
            node = number[neighbour[place]]
            other[slot], mate[slot] = node, cursor[node]
            inward[slot] = outward[cursor[node]] = chance[place]
            cursor[node] += 1
            slot += 1


@njit(cache=True)
def _order_nodes(
    first: np.ndarray,
    last: np.ndarray,
    neighbour: np.ndarray,
    recent: int,
    order: np.ndarray,
    waiting: np.ndarray,
    met_at: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Put the nodes in an order that keeps clusters together in memory.

    A node is placed as soon as two `recent` nodes have it as a neighbour; failing that, the latest
    to be met comes next. None goes before its parent in a tree, so two sweeps settle a tree.
    With no limit to `recent`, every node is placed when first met, which is breadth first.
    """
    nodes = top = len(placed)
    count = 0
    for step in range(nodes):
        while count == step:
            top -= 1
            order[count] = node = waiting[top]
            count += not placed[node]
            placed[node] = True
        for place in range(first[order[step]], last[order[step]]):
            order[count] = waiting[top] = other = neighbour[place]
            close = (step - met_at[other] < recent) & ~placed[other]
            placed[other] |= close
            met_at[other], count, top = step, count + close, top + (not placed[other])


def first_messages(pairs: Pairs, prior: np.ndarray) -> Messages:
    """The state after two sweeps, which is the last on a tree."""
    nodes, slots = len(prior), len(pairs.other)
    heard, cavity = np.zeros(slots + 1), np.zeros(slots)
    messages = Messages(pairs.outward.copy(), heard, cavity, np.zeros(nodes), np.ones(nodes, bool))
    settle(pairs, messages, prior, 0.0, 2)
    return messages


@njit(cache=True)
def settle(
    pairs: Pairs, messages: Messages, prior: np.ndarray, tolerance: float, sweeps: int
) -> bool:
    """Pass messages, inwards and outwards by turns, until no relative change exceeds `tolerance`.

    Returns whether that took at most `sweeps` sweeps.
    """
    starts, other, mate, _, _ = pairs
    outward, heard, cavity, received, stale = messages
    earlier = np.empty(len(heard))
    for sweep in range(sweeps):
        settled = True
        for step in range(len(stale)):
            node = np.uint32(step if sweep % 2 else len(stale) - 1 - step)
            if not stale[node]:
                continue
            stale[node] = False
            first, last, chance = np.uint64(starts[node]), np.uint64(starts[node + 1]), 0.0
            for ahead in range(first, last):
                earlier[ahead - first] = chance
                chance = heard[ahead] + chance * (1 - heard[ahead])
            received[node], later = chance, prior[node]
            for back in range(last - first):
                slot = last - back - np.uint64(1)
                chance = later + earlier[slot - first] * (1 - later)
                later = heard[slot] + later * (1 - heard[slot])
                moved, passes = abs(chance - cavity[slot]) > tolerance * chance, outward[slot] > 0
                cavity[slot] = chance if moved else cavity[slot]
                # Writing to a spare slot is much faster than branching on whether to write.
                heard[(mate[slot] + 1) * passes - 1] = outward[slot] * cavity[slot]
                stale[other[slot]] |= moved & passes
                settled &= not (moved & passes)
        if settled:
            return True
    return False
