"""Finding the loops on which message passing overstates a chance, and by how much.

Message passing takes the paths into a node to be independent. Two paths of strengths a and b from
a common ancestor, which fails with chance P, overstate the node's chance by about P a b. A path
from the node back to itself does likewise. A short search upstream of each node adds these up.
"""

import numpy as np
from numba import njit

from riskgraph.network.propagation.pairs import Pairs, offsets

# A search follows this many nodes beyond the root's neighbours, and this many edges into each.
DEPTH, BREADTH = 16, 48

NODE = np.dtype(
    [
        ("chance", "f8"),  # of failing
        ("received", "f8"),  # the chance of being brought down by others
        ("first", "i4"),  # its first edge in, and how many it has
        ("degree", "i4"),
        ("root", "i4"),  # the latest search to meet it, to which the rest applies
        ("done", "i4"),  # whether its edges have been followed
        ("strength", "f8"),  # the sum of its paths to the root
        ("need", "f8"),  # the largest loop error on the best of them
        ("edge", "i4"),  # that path's first edge, second node, and last node but one
        ("child", "i4"),
        ("branch", "i4"),
    ],
    align=True,
)
EDGE = np.dtype([("source", "i8"), ("probability", "f8"), ("loop_error", "f8")], align=True)
# A loop is an edge, the node it leads to, and the best paths from both its ends.
LOOP = np.dtype([("edge", "i4"), ("target", "i4"), ("error", "f8")], align=True)


def loop_errors(
    pairs: Pairs,
    roots: np.ndarray,
    chance: np.ndarray,
    received: np.ndarray,
    yardstick: np.ndarray,
    negligible: float,
) -> np.ndarray:
    """For each slot, the relative error left at some root if its loops and all milder are ignored.

    Args:
        chance, received: Each node's chance of failing, and of being brought down by others.
        yardstick: What each node's error is relative to.
        negligible: An error that is reported as 0.
    """
    slots = _edges_in(pairs, chance)
    target, source, probability = pairs.node[slots], pairs.other[slots], pairs.inward[slots]
    nodes, edges = np.zeros(len(chance), NODE), np.zeros(len(slots), EDGE)
    starts = offsets(target, len(nodes))
    nodes["chance"], nodes["received"], nodes["root"] = chance, received, -1
    nodes["first"], nodes["degree"] = starts[:-1], np.diff(starts)
    edges["source"], edges["probability"] = source, probability
    # No second path to a node, nor one from it, is stronger than this.
    reach = np.maximum(*(np.bincount(end, probability, len(nodes)) for end in (source, target)))
    room = (int(nodes["degree"].max()) + DEPTH + 1) * (BREADTH + 1)
    scratch = np.empty(room, LOOP), np.empty(room, np.int32), np.empty(room, np.int32)
    _search(nodes, edges, roots, yardstick, np.minimum(reach, 1.0), negligible, *scratch)
    by_slot = np.zeros(len(pairs.node))
    by_slot[slots] = edges["loop_error"]
    return np.maximum(by_slot, by_slot[pairs.mate])


def _edges_in(pairs: Pairs, chance: np.ndarray) -> np.ndarray:
    """The slots through which a failure can arrive, by node, with a hub's weightiest first."""
    slots = np.flatnonzero(pairs.inward > 0)
    crowded = np.flatnonzero((np.diff(pairs.starts) > BREADTH)[pairs.node[slots]])
    hubs = slots[crowded]
    weight = pairs.inward[hubs] * chance[pairs.other[hubs]]
    slots[crowded] = hubs[np.lexsort((-weight, pairs.node[hubs]))]
    return slots


@njit(cache=True, error_model="numpy")
def _search(
    nodes: np.ndarray,
    edges: np.ndarray,
    roots: np.ndarray,
    yardstick: np.ndarray,
    reach: np.ndarray,
    negligible: float,
    loops: np.ndarray,
    met: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Search upstream of each root, strongest path first, and mark the edges of its loops."""
    for root in roots:
        node, scale = nodes[root], 1 / yardstick[root]
        node.root, node.strength, node.child, node.branch, node.need = root, 1, -1, -1, np.inf
        here, meetings, found, first, last, total = root, 0, 0, 0, 0, 0.0
        for _ in range(node.degree + DEPTH):
            node = nodes[here]
            node.done = True
            breadth = node.degree if here == root else min(node.degree, BREADTH)
            for edge in range(node.first, node.first + breadth):
                source = edges[edge].source
                if source == node.child:
                    continue
                parent, path = nodes[source], min(node.strength, 1.0) * edges[edge].probability
                if parent.root != root:
                    parent.root, parent.strength, parent.done, parent.need = root, 0, False, 0
                    met[meetings] = source
                    meetings += 1
                elif parent.branch != node.branch:
                    loop = loops[found]
                    loop.error = parent.chance * min(parent.strength, 1.0) * path * scale
                    loop.edge, loop.target = edge, here
                    if path >= parent.strength and not parent.done:
                        # This path is about to become the best, so the old one closes the loop.
                        loop.edge, loop.target = parent.edge, parent.child
                    total += loop.error
                    found += 1
                if parent.done:
                    continue
                if path >= parent.strength:
                    parent.edge, parent.child = edge, here
                    parent.branch = source if here == root else node.branch
                stake = min(1.0, parent.received * scale * reach[root])
                if parent.strength * stake < negligible <= (parent.strength + path) * stake:
                    waiting[last] = source
                    last += 1
                parent.strength += path
            if first == last:
                break
            best = first
            for place in range(first + 1, min(last, first + BREADTH)):
                if nodes[waiting[place]].strength > nodes[waiting[best]].strength:
                    best = place
            here, waiting[best] = waiting[best], waiting[first]
            first += 1
        if total >= negligible:
            _mark_loops(nodes, edges, loops[:found], total, negligible)
        _mark_horizon(nodes, edges, met[:meetings], scale, negligible)


@njit(cache=True)
def _mark_loops(
    nodes: np.ndarray, edges: np.ndarray, loops: np.ndarray, total: float, negligible: float
) -> None:
    """Give each loop the sum of its error and all milder ones, since many weak loops add up.

    Loops within a factor of two of the worst that is left are given the same error.
    """
    worst = 0.0
    for loop in loops:
        worst = max(worst, loop.error)
    while total >= negligible:
        error, bar, total, worst = min(total, 1.0), worst / 2, 0.0, 0.0
        for loop in loops:
            if loop.error > bar:
                loop.error, edge = 0, edges[loop.edge]
                edge.loop_error = max(edge.loop_error, error)
                _mark_path(nodes, edges, loop.target, error)
                _mark_path(nodes, edges, edge.source, error)
            total, worst = total + loop.error, max(worst, loop.error)


@njit(cache=True)
def _mark_horizon(
    nodes: np.ndarray, edges: np.ndarray, met: np.ndarray, scale: float, negligible: float
) -> None:
    """Mark paths that may close loops too long for the search: those still strong, or many."""
    beyond = width = strongest = 0.0
    for place in met:
        node = nodes[place]
        if not node.done and node.received * scale >= 0.1:
            beyond += node.strength * node.received * scale
            width, strongest = width + node.strength, max(strongest, node.strength)
    multiplying = width > 1 and beyond > 0.7
    error = 1.0 if multiplying else min(beyond, 1.0) * min(strongest, 1.0) ** 2
    if error >= negligible:
        for place in met:
            if multiplying or nodes[place].done:
                _mark_path(nodes, edges, place, error)


@njit(cache=True, inline="always")
def _mark_path(nodes: np.ndarray, edges: np.ndarray, start: int, error: float) -> None:
    node = nodes[start]
    while node.need < error:
        node.need = error
        edges[node.edge].loop_error = max(edges[node.edge].loop_error, error)
        node = nodes[node.child]
