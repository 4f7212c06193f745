"""Exact solutions of a circle.

Each member has a chance of failing for reasons `outside` the circle. The answer, `inside`, is each
member's chance of being brought down by the others.
"""

import numpy as np
from numba import njit

from riskgraph.network.propagation.circles import RING, Circles

# Where each member's edges begin, and each edge's target and probability.
Graph = tuple[np.ndarray, np.ndarray, np.ndarray]


@njit(cache=True)
def solve(circles: Circles, chosen: np.ndarray, outside: np.ndarray, inside: np.ndarray) -> None:
    """Fill in `inside` for the members of the chosen circles."""
    for circle in chosen:
        first, last = circles.starts[circle], circles.starts[circle + 1]
        edges = circles.edge_starts[first : last + 1]
        graph = edges, circles.target, circles.probability
        if circles.method[circle] == RING:
            _ring(graph, outside[first:last], inside[first:last])
        else:
            _subsets(graph, outside[first:last], inside[first:last])


@njit(cache=True)
def _ring(graph: Graph, outside: np.ndarray, inside: np.ndarray) -> None:
    """Solve a ring: on each side of a member, only the nearest to fail by itself matters."""
    (edges, target, probability), size = graph, len(outside)
    onward, back, ahead = np.zeros(size), np.zeros(size), np.zeros(size)
    for member in range(size):
        for edge in range(edges[member], edges[member + 1]):
            (onward if target[edge] == (member + 1) % size else back)[member] = probability[edge]
    for member in range(size):
        # `ahead` is the chance of contagion from the onward side, if `one` failed by itself.
        clear, from_onward = 1.0, 0.0
        for step in range(1, size):
            one = member - step
            clear *= onward[one]
            ahead[one] = from_onward + clear
            from_onward += clear * outside[one]
            clear *= 1 - outside[one]
        clear, inside[member] = 1.0, from_onward
        for step in range(1, size):
            one = member + step - size
            clear *= back[one]
            inside[member] += clear * outside[one] * (1 - ahead[one])
            clear *= 1 - outside[one]


@njit(cache=True)
def _subsets(graph: Graph, outside: np.ndarray, inside: np.ndarray) -> None:
    """Sum over the sets of members at which a cascade can stop, in 3 ** size steps.

    `whole[S]` is the chance that all of S fail with no help from the rest: one, less the chance of
    stopping at any smaller set T, which is `whole[T]` times the chance that S - T withstands T.
    """
    (edges, target, probability), size = graph, len(outside)
    sets = 1 << size
    incoming = np.zeros((sets, size))
    whole, withstands, union = np.zeros(sets), np.ones(sets), np.zeros(sets, np.int64)
    for member in range(size):
        inside[member], bit = 0, 1 << member
        for rest in range(bit):
            # The empty set is taken off here, in a form that keeps tiny chances precise.
            whole[bit + rest] = whole[rest] + outside[member] * (1 - whole[rest])
            for one in range(size):
                incoming[bit + rest, one] = incoming[rest, one]
            for edge in range(edges[member], edges[member + 1]):
                one = target[edge]
                incoming[bit + rest, one] += probability[edge] * (1 - incoming[rest, one])
    for failed in range(1, sets - 1):
        if whole[failed] <= 0:
            continue
        withstands[0], union[0], count = whole[failed], failed, 1
        for member in range(size):
            if not failed >> member & 1:
                stands = (1 - outside[member]) * (1 - incoming[failed, member])
                for rest in range(count):
                    withstands[count + rest] = withstands[rest] * stands
                    union[count + rest] = union[rest] | 1 << member
                    whole[union[count + rest]] -= withstands[count + rest]
                count *= 2
        bit = 1
        for member in range(size):
            if not failed >> member & 1:
                inside[member] += withstands[count - 1 - bit] * incoming[failed, member]
                bit *= 2
