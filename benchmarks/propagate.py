"""`propagate` against 10,000 runs of cynetdiff, on sparse clustered graphs.

    python benchmarks/propagate.py [--edges 200000 1000000] [--strongest 0.3]

The peer is timed over `--timed-runs` runs, and its time is scaled to 10,000. Errors are root mean
squares over all nodes. The graph is a ring of copies of one tile, so a node's true chance is the
mean over its copies: the peer's own runs, pooled, are the reference, and their noise is taken off.
The error of 10,000 runs is that of a binomial share.
"""

import argparse
import array
import time

import numpy as np
from cynetdiff.models import IndependentCascadeModel
from scipy import sparse

from riskgraph.network.propagation.solver import propagate

RUNS, GROUP, TILE, DEGREE = 10_000, 20, 1000, 3


def clustered(edges: int, strongest: float) -> tuple[np.ndarray, ...]:
    """Groups of 20, with a tenth of the edges between them; last, each node's place in its tile."""
    rng = np.random.default_rng(0)
    source = rng.integers(TILE, size=TILE * DEGREE)
    target = source // GROUP * GROUP + (source + rng.integers(1, GROUP, len(source))) % GROUP
    far = rng.random(len(source)) < 0.1
    target[far] = rng.integers(TILE, 10 * TILE, far.sum())
    tiles = round(edges / len(source))
    shift, nodes = TILE * np.arange(tiles)[:, None], TILE * tiles
    name = rng.permutation(nodes)
    place = np.argsort(name) % TILE
    probability = np.tile(rng.uniform(0.02, strongest, len(source)), tiles)
    prior = rng.beta(1.2, 38, TILE)[place]
    return (
        name[(source + shift).ravel()],
        name[(target + shift).ravel() % nodes],
        probability,
        prior,
        place,
    )


def simulate(
    source: np.ndarray, target: np.ndarray, probability: np.ndarray, prior: np.ndarray, runs: int
) -> tuple[np.ndarray, float]:
    """Each node's share of runs, and the seconds they took. One added seed plays the priors."""
    nodes = len(prior)
    ends = np.append(source, np.full(nodes, nodes)), np.append(target, np.arange(nodes))
    graph = sparse.csr_array((np.log1p(-np.append(probability, prior)), ends), (nodes + 1,) * 2)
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


def compare(edges: int, strongest: float, runs: int) -> str:
    source, target, probability, prior, place = clustered(edges, strongest)
    seconds = np.inf
    for _ in range(3):
        started = time.process_time()
        ours = propagate(source, target, probability, prior)
        seconds = min(seconds, time.process_time() - started)
    shares, peer_seconds = simulate(source, target, probability, prior, runs)
    copies = len(prior) // TILE
    reference = (np.bincount(place, shares) / copies)[place]
    variance = np.mean(reference * (1 - reference))
    error = np.sqrt(max(np.mean((ours - reference) ** 2) - variance / (runs * copies), 0))
    peer_seconds *= RUNS / runs
    return (
        f"{len(source):,} edges up to {strongest}: propagate {seconds:.2f} s, error {error:.5f}; "
        f"cynetdiff {peer_seconds:.1f} s, error {np.sqrt(variance / RUNS):.5f}; "
        f"{peer_seconds / seconds:.0f} times faster"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[200_000, 1_000_000])
    parser.add_argument("--strongest", type=float, nargs="+", default=[0.3, 0.5])
    parser.add_argument("--timed-runs", type=int, default=1000)
    options = parser.parse_args()
    for edges in options.edges:
        for strongest in options.strongest:
            print(compare(edges, strongest, options.timed_runs), flush=True)
