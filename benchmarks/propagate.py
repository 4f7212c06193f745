"""`propagate` against 10,000 runs of cynetdiff, on generated graphs of several shapes.

    python benchmarks/propagate.py [--edges 200000] [--shapes groups hubs]

The peer is timed over `--timed-runs` runs, and its time is scaled to 10,000. Errors are root mean
squares over all nodes. The graph is a ring of copies of one tile, so a node's true chance is the
mean over its copies: the peer's own runs, pooled, are the reference, and their noise is taken off.
The error of 10,000 runs is that of a binomial share.
"""

import argparse
import array
import time
from typing import NamedTuple

import numpy as np
from cynetdiff.models import IndependentCascadeModel
from scipy import sparse

from riskgraph import propagate

RUNS, TILE = 10_000, 1000


class Shape(NamedTuple):
    """A kind of graph. Edges stay within groups, but for a share that go `far`."""

    group: int = 20
    degree: int = 3
    strongest: float = 0.3
    far: float = 0.1
    both_ways: bool = False
    hubs: bool = False
    # The share of nodes that are certain to fail, and the mean prior of the others.
    defaulters: float = 0
    prior: float = 0.03


SHAPES = {
    "groups": Shape(),
    "weak": Shape(strongest=0.1),
    "strong": Shape(strongest=0.5),
    "self-sustaining": Shape(strongest=0.9),
    "small-groups": Shape(group=5, degree=4),
    "large-groups": Shape(group=200, degree=5),
    "dense": Shape(degree=10, strongest=0.15),
    "dense-large": Shape(group=50, degree=10, strongest=0.1),
    "both-ways": Shape(group=10, degree=4, both_ways=True),
    "hubs": Shape(group=50, far=0.3, hubs=True),
    "random": Shape(far=1),
    "low-priors": Shape(prior=0.003),
    "many-defaulters": Shape(defaulters=0.05),
    "defaulters-only": Shape(defaulters=0.01, prior=0),
}


def generate(shape: Shape, edges: int, seed: int) -> tuple[np.ndarray, ...]:
    """The arguments of `propagate`, and each node's place in its tile."""
    rng, group = np.random.default_rng(seed), shape.group
    tiles = round(edges / TILE / shape.degree)
    source = rng.integers(TILE, size=TILE * shape.degree // (1 + shape.both_ways))
    target = source // group * group + (source + rng.integers(1, group, len(source))) % group
    far = np.flatnonzero(rng.random(len(source)) < shape.far)
    reached = (TILE * rng.random(len(far)) ** (4 if shape.hubs else 1)).astype(int)
    target[far] = reached + TILE * rng.integers(1, tiles, len(far))
    if shape.both_ways:
        source, target = np.append(source, target), np.append(target, source)
    if shape.hubs:
        source[::2], target[::2] = target[::2].copy(), source[::2].copy()
    probability = np.tile(rng.uniform(0.02, shape.strongest, len(source)), tiles)
    prior = rng.gamma(1.2, shape.prior / 1.2, TILE).clip(max=1)
    prior[rng.random(TILE) < shape.defaulters] = 1
    shift, name = TILE * np.arange(tiles)[:, None], rng.permutation(TILE * tiles)
    source, target = (name[(end + shift).ravel() % len(name)] for end in (source, target))
    place, order = np.argsort(name) % TILE, rng.permutation(len(source))
    return source[order], target[order], probability[order], prior[place], place


def simulate(
    source: np.ndarray, target: np.ndarray, probability: np.ndarray, prior: np.ndarray, runs: int
) -> tuple[np.ndarray, float]:
    """Each node's share of runs, and the seconds they took. One added seed plays the priors."""
    nodes, risky = len(prior), np.flatnonzero(prior)
    ends = np.append(source, np.full(len(risky), nodes)), np.append(target, risky)
    misses = np.log1p(-np.append(probability, prior[risky]).clip(max=1 - 1e-12))
    graph = sparse.csr_array((misses, ends), (nodes + 1,) * 2)
    model = IndependentCascadeModel(
        array.array("I", graph.indptr[:-1]),
        array.array("I", graph.indices),
        activation_probs=array.array("f", -np.expm1(graph.data)),
        rng=0,
    )
    model.set_seeds([nodes])
    counts, started = np.zeros(nodes + 1), time.process_time()
    for _ in range(runs):
        model.reset_model()
        model.advance_until_completion()
        counts[np.fromiter(model.get_activated_nodes(), dtype=np.int64)] += 1
    return counts[:-1] / runs, time.process_time() - started


def relative_error(ours: np.ndarray, shares: np.ndarray, place: np.ndarray, runs: int) -> float:
    """Our error, as a multiple of that of 10,000 runs."""
    copies = len(place) // TILE
    reference = (np.bincount(place, shares) / copies)[place]
    squared = np.mean((ours - reference) ** 2) / np.mean(reference * (1 - reference))
    return np.sqrt(max(squared - 1 / (runs * copies), 0) * RUNS)


def compare(name: str, edges: int, runs: int, seed: int) -> str:
    source, target, probability, prior, place = generate(SHAPES[name], edges, seed)
    seconds = np.inf
    for _ in range(3):
        started = time.process_time()
        ours = propagate(source, target, probability, prior)
        seconds = min(seconds, time.process_time() - started)
    shares, peer_seconds = simulate(source, target, probability, prior, runs)
    peer_seconds *= RUNS / runs
    return (
        f"{name:16} propagate {seconds:.3f} s, cynetdiff {peer_seconds:.1f} s: "
        f"{peer_seconds / seconds:.0f} times as fast, "
        f"at {relative_error(ours, shares, place, runs):.2f} of its error"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=200_000)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--timed-runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.shapes:
        print(compare(name, options.edges, options.timed_runs, options.seed), flush=True)
