"""Finding the loops on which message passing overstates a chance, and by how much.

Message passing takes the paths into a node to be independent. Two paths of strengths a and b from
a common ancestor, which fails with chance P, overstate the node's chance by about P a b. A path
from the node back to itself does likewise. A short search upstream of each node adds these up.
"""

import numpy as np
from numba import njit

from riskgraph.network.propagation.pairs import UNCOUNTED, Pairs, either

# A search follows this many nodes beyond the root's neighbours, and this many edges into each.
DEPTH, BREADTH = 16, 48
# Chances above this are held to a closer standard, as simulation would hold them.
LARGE_CHANCE = 0.06
# The most error that is left at a root whose loops are marked. It is kept low because a loop that
# is left out can cost several times its own error, by overlapping with the others.
LEFT_OVER = 0.008
TINY = 1e-300

NODE = np.dtype(
    [
        ("chance", "f8"),  # of failing
        ("received", "f8"),  # the chance of being brought down by others
        ("first", "u4"),  # its first edge in, and how many it has
        ("degree", "u4"),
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
EDGE = np.dtype([("source", "u4"), ("slot", "u4"), ("probability", "f8"), ("loop_error", "f8")])
# A loop is an edge, the node it leads to, and the best paths from both its ends.
LOOP = np.dtype([("edge", "i4"), ("target", "i4"), ("error", "f8")], align=True)


def loop_errors(
    pairs: Pairs,
    roots: np.ndarray,
    prior: np.ndarray,
    cushion: np.ndarray,
    received: np.ndarray,
    negligible: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each slot, the relative error left at some root if its loops and all milder are ignored.

    Also returns, by node, a root's error from all of its loops.

    Args:
        roots: Whether to search from each node.
        received: Each node's chance of being brought down by others.
        cushion: Errors are relative to this chance and `received` together.
        negligible: An error that is reported as 0.
    """
    chance, judged = either(prior, received), either(cushion, received)
    yardstick = np.minimum(judged, np.sqrt(judged) * np.sqrt(LARGE_CHANCE))
    nodes, edges = (
        np.empty(len(prior), NODE),
        np.empty(np.count_nonzero(pairs.inward > 0) + 1, EDGE),
    )
    nodes["chance"], nodes["received"], nodes["root"] = chance, received, -1
    reach, edges = _lay_out(pairs, nodes, edges), edges[:-1]
    # Only the first edges into a hub are followed, so its weightiest go first.
    crowded = np.flatnonzero(np.repeat(np.diff(pairs.starts) > BREADTH, nodes["degree"]))
    into = edges[crowded]
    weight = into["probability"] * chance[into["source"]]
    edges[crowded] = into[np.lexsort((-weight, pairs.other[pairs.mate[into["slot"]]]))]
    room = (int(nodes["degree"].max()) + DEPTH + 1) * (BREADTH + 1)
    scratch = np.empty(room, LOOP), np.empty(room, np.uint32), np.empty(room, np.uint32)
    roots, totals = np.flatnonzero(roots & (received > TINY)), np.zeros(len(nodes))
    _search(nodes, edges, roots, yardstick, reach, negligible, totals, *scratch)
    errors = np.zeros(len(pairs.mate))
    _by_slot(edges, pairs.mate, errors)
    return errors, totals


@njit(cache=True)
def _lay_out(pairs: Pairs, nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Fill in the records: the nodes, and the edges by the node that they lead to.

    Returns, by node, a bound on the strength of any second path to it or from it.
    """
    starts, other, _, inward, outward = pairs
    count, reach = 0, np.empty(len(nodes))
    for number, node in enumerate(nodes):
        node.first = count
        into = out = 0.0
        for slot in range(starts[number], starts[number + 1]):
            edge = edges[count]
            edge.source, edge.slot = other[slot], slot
            edge.probability, edge.loop_error = inward[slot], 0
            count += inward[slot] > 0
            into, out = into + inward[slot], out + outward[slot]
        node.degree, reach[number] = count - node.first, min(max(into, out), 1.0)
    return reach


@njit(cache=True)
def _by_slot(edges: np.ndarray, mate: np.ndarray, errors: np.ndarray) -> None:
    """Give both of an edge's slots its loop error."""
    for edge in edges:
        if edge.loop_error > errors[edge.slot]:
            errors[edge.slot] = errors[mate[edge.slot]] = edge.loop_error


@njit(cache=True, error_model="numpy", **UNCOUNTED)
def _search(
    nodes: np.ndarray,
    edges: np.ndarray,
    roots: np.ndarray,
    yardstick: np.ndarray,
    reach: np.ndarray,
    negligible: float,
    totals: np.ndarray,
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
                waiting[last] = source
                last += (parent.strength * stake < negligible) & (
                    negligible <= (parent.strength + path) * stake
                )
                parent.strength += path
            if first == last:
                break
            best, most = first, 0.0
            for place in range(first, min(last, first + BREADTH)):
                strength = nodes[waiting[place]].strength
                best, most = place if strength > most else best, max(strength, most)
            here, waiting[best] = waiting[best], waiting[first]
            first += 1
        totals[root] = total
        if total >= negligible:
            _mark_loops(nodes, edges, loops[:found], total, negligible)
        _mark_horizon(nodes, edges, met[:meetings], scale, negligible)


@njit(cache=True, **UNCOUNTED)
def _mark_loops(
    nodes: np.ndarray, edges: np.ndarray, loops: np.ndarray, total: float, negligible: float
) -> None:
    """Give each loop the sum of its error and all milder ones, since many weak loops add up.

    Loops within a factor of two of the worst that is left are given the same error.
    """
    worst = 0.0
    for loop in loops:
        worst = max(worst, loop.error)
    while total >= min(negligible, LEFT_OVER):
        error, bar, total, worst = min(max(total, negligible), 1.0), worst / 2, 0.0, 0.0
        for loop in loops:
            if loop.error > bar:
                loop.error, edge = 0, edges[loop.edge]
                edge.loop_error = max(edge.loop_error, error)
                _mark_path(nodes, edges, loop.target, error)
                _mark_path(nodes, edges, edge.source, error)
            total, worst = total + loop.error, max(worst, loop.error)


@njit(cache=True, **UNCOUNTED)
def _mark_horizon(
    nodes: np.ndarray, edges: np.ndarray, met: np.ndarray, scale: float, negligible: float
) -> None:
    """Mark paths that may close loops too long for the search: those still strong, or many."""
    beyond = width = strongest = 0.0
    for place in met:
        node = nodes[place]
        strength = node.strength * ((node.done == 0) & (node.received * scale >= 0.1))
        beyond += strength * node.received * scale
        width, strongest = width + strength, max(strongest, strength)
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
