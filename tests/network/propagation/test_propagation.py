import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from network.contagion.oracles import (
    both_ways,
    clique,
    diamond,
    enumerated,
    in_even_clique,
    ring,
    simulated,
)
from riskgraph.errors import InputError
from riskgraph.network.propagation import exchange, solver
from riskgraph.network.propagation.solver import NotSettledWarning, brought_down, propagate

SHAPES = {
    "triangle": clique(3),
    "clique": clique(4),
    "ring": ring(6),
    "ring both ways": both_ways(ring(6)),
    "long ring": ring(14),
    "diamond": diamond(),
    "diamond both ways": both_ways(diamond()),
    "wide diamond": diamond(arms=6),
    "long diamond": diamond(length=6),
    "diamonds in a row": np.hstack([diamond(), np.array([1, 4, 5, 6])[diamond()]]),
    "triangles on one edge": both_ways(np.array([[0, 0, 1, 0, 1], [1, 2, 2, 3, 3]])),
    "triangles on one node": np.hstack([clique(3), clique(3) + 2]),
}
PRIORS = {
    "even": lambda nodes: np.full(nodes, 0.03),
    "tiny": lambda nodes: np.full(nodes, 1e-9),
    "one source": lambda nodes: np.eye(nodes)[0] * 0.2,
    "one defaulter": lambda nodes: np.maximum(np.eye(nodes)[0], 0.001),
}
chances = st.sampled_from([0, 1, 1e-6]) | st.floats(0.01, 0.99)


def background(nodes, rng, strongest=0.2):
    """A connected, clustered graph, with its priors."""
    source = np.tile(np.arange(nodes), 3)
    target = (source + np.append(np.ones(nodes, int), rng.integers(2, 12, 2 * nodes))) % nodes
    probability = rng.uniform(0.02, strongest, len(source))
    return source, target, probability, rng.uniform(0.005, 0.05, nodes)


def copied(source, target, probability, prior, copies):
    shift = len(prior) * np.arange(copies)[:, None]
    ends = (source + shift).ravel(), (target + shift).ravel()
    return *ends, np.tile(probability, copies), np.tile(prior, copies)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("priors", PRIORS)
def test_small_loops_are_exact(shape, priors):
    edges = SHAPES[shape]
    prior = PRIORS[priors](edges.max() + 1)
    for strength in (0.03, 0.4, 0.95):
        assert propagate(*edges, strength, prior) == pytest.approx(
            enumerated(*edges, strength, prior), rel=1e-5, abs=0
        )


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), chances), min_size=1, max_size=12),
    st.lists(chances, min_size=7, max_size=7),
)
def test_any_small_graph_agrees_with_enumeration(edges, prior):
    """Parallel edges, edges to self, and certain or impossible events included."""
    graph = (*map(np.array, zip(*edges, strict=True)), prior)
    assert propagate(*graph) == pytest.approx(enumerated(*graph), rel=1e-3, abs=1e-15)


@pytest.mark.parametrize("priors", PRIORS)
@pytest.mark.parametrize(
    ("nodes", "strongest"), [(6000, 0.2), (25_000, 0.05), (25_000, 0.2), (25_000, 0.7)]
)
def test_loops_inside_a_large_connected_graph(priors, nodes, strongest):
    """Each shape hangs from the background by a bridge, whose effect on it is a known prior."""
    rng = np.random.default_rng(0)
    source, target, probability, prior = background(nodes, rng, strongest)
    planted = []
    for edges in SHAPES.values():
        for strength in (0.1, 0.3, 0.6, 0.9):
            first, own = len(prior), PRIORS[priors](edges.max() + 1)
            anchor, bridge = rng.integers(nodes), own.min() + 1e-9
            source = np.concatenate([source, edges[0] + first, [anchor]])
            target = np.concatenate([target, edges[1] + first, [first + 1]])
            probability = np.concatenate([probability, np.full(edges.shape[1], strength), [bridge]])
            prior = np.append(prior, own)
            planted.append((edges, strength, own, first, anchor, bridge))
    result = propagate(source, target, probability, prior)
    for edges, strength, own, first, anchor, bridge in planted:
        own[1] += (1 - own[1]) * bridge * result[anchor]
        assert result[first : first + len(own)] == pytest.approx(
            enumerated(*edges, strength, own), rel=0.03, abs=0
        )


def test_loops_woven_into_their_surroundings():
    rng = np.random.default_rng(1)
    source, target, probability, prior = background(150, rng)
    for edges in (clique(4), clique(6), both_ways(ring(9)), diamond(3, 2), ring(20)):
        members = rng.choice(150, edges.max() + 1, replace=False)
        source, target = np.append(source, members[edges[0]]), np.append(target, members[edges[1]])
        probability = np.append(probability, rng.uniform(0.4, 0.9, edges.shape[1]))
    truth = simulated(source, target, probability, prior, 400_000)
    for copies in (1, 30):
        result = propagate(*copied(source, target, probability, prior, copies))
        assert result[:150] == pytest.approx(truth, rel=0.03)
    calm = background(25_000, rng)
    beside = np.append(source, calm[0] + 150), np.append(target, calm[1] + 150)
    result = propagate(*beside, np.append(probability, calm[2]), np.append(prior, calm[3]))
    assert result[:150] == pytest.approx(truth, rel=0.03)


@pytest.mark.parametrize(
    ("group", "degree", "strongest"), [(10, 3, 0.3), (20, 4, 0.5), (20, 8, 0.2), (100, 4, 0.9)]
)
def test_the_way_of_large_graphs_is_closer_than_10000_simulations(
    monkeypatch, group, degree, strongest
):
    """With no effort to spare, as a large graph has none."""
    monkeypatch.setattr(solver, "ACCURACIES", ())
    monkeypatch.setattr(solver, "QUICK", solver.QUICK._replace(effort=0))
    rng, runs = np.random.default_rng(2), 16_000
    source = rng.integers(1500, size=1500 * degree)
    target = source // group * group + rng.integers(group, size=len(source))
    target[::10] = rng.integers(1500, size=len(source) // 10)
    edges, prior = (source, target, rng.uniform(0, strongest, len(source))), rng.random(1500) / 20
    result, shares = propagate(*edges, prior), simulated(*edges, prior, runs)
    allowed = np.mean(shares * (1 - shares)) * (1 / 10_000 + 1 / runs)
    assert np.mean((result - shares) ** 2) < allowed
    backwards = propagate(*(column[::-1] for column in edges), prior)
    assert backwards == pytest.approx(result, abs=1e-9)


@pytest.mark.parametrize(
    ("size", "strength"), [(8, 0.3), (13, 0.1), (20, 0.05), (30, 0.025), (40, 0.5)]
)
@pytest.mark.parametrize("prior", [1e-7, 0.02])
def test_large_cliques(size, strength, prior):
    result = propagate(*clique(size), strength, np.full(size, prior))
    assert result == pytest.approx(in_even_clique(size, strength, prior), rel=0.03, abs=0)


@pytest.mark.parametrize(("size", "strength"), [(40, 0.9), (500, 0.999)])
def test_long_rings(size, strength):
    """With one source, failure arrives by one side or the other."""
    left, right = strength ** np.arange(size), strength ** np.arange(size, 0, -1)
    result = propagate(*both_ways(ring(size)), strength, np.eye(size)[0] * 0.1)
    assert result == pytest.approx(0.1 * (left + right - left * right), rel=1e-6)


def test_a_cluster_that_sustains_itself_needs_a_spark():
    """It has hardly a short loop, and message passing alone would have nearly all of it fail."""
    rng = np.random.default_rng(0)
    graph = np.repeat(np.arange(300), 4), rng.integers(300, size=1200), 0.6, np.full(300, 2e-4)
    assert propagate(*graph).mean() == pytest.approx(simulated(*graph, 100_000).mean(), rel=0.04)


def test_a_deep_tree_is_exact_whatever_the_numbering():
    rng = np.random.default_rng(0)
    path, prior = rng.permutation(30_000), np.zeros(30_000)
    prior[path[[0, -1]]] = 0.3, 0.2
    result = propagate(*both_ways(np.array([path[:-1], path[1:]])), 0.9999, prior)
    fading = 0.9999 ** np.arange(30_000)
    assert result[path] == pytest.approx(
        1 - (1 - 0.3 * fading) * (1 - 0.2 * fading[::-1]), rel=1e-9
    )


def test_a_hub_is_exact():
    spokes = np.array([np.zeros(50_000, int), np.arange(1, 50_001)])
    result = propagate(*both_ways(spokes), 0.001, np.full(50_001, 0.01))
    hub_without_one = 1 - 0.99 * (1 - 1e-5) ** 49_999
    assert result[1:] == pytest.approx(1 - 0.99 * (1 - 0.001 * hub_without_one), rel=1e-9)


def test_the_order_of_edges_does_not_matter():
    rng = np.random.default_rng(0)
    source, target, probability, prior = background(400, rng)
    order = rng.permutation(len(source))
    shuffled = propagate(source[order], target[order], 3 * probability[order], prior)
    assert shuffled == pytest.approx(propagate(source, target, 3 * probability, prior), abs=1e-12)


def test_being_brought_down_does_not_depend_on_the_own_prior():
    alone = enumerated(*clique(4), 0.7, [0, 0.02, 0.03, 0.04])[0]
    for own in (0, 0.5):
        assert brought_down(*clique(4), 0.7, [own, 0.02, 0.03, 0.04])[0] == pytest.approx(alone)


def test_without_edges_the_priors_stand():
    assert propagate([], [], [], [0.1, 1]).tolist() == [0.1, 1]
    assert propagate([], [], [], []).tolist() == []


def test_stopping_early_is_reported(monkeypatch):
    monkeypatch.setattr(exchange, "ROUNDS", 1)
    with pytest.warns(NotSettledWarning, match="did not converge"):
        propagate(*SHAPES["triangles on one node"], 0.9, np.full(5, 0.01))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0], [2], [0.5], [0.1, 0.1]), r"target\[0\] is 2"),
        (([-1], [1], [0.5], [0.1, 0.1]), r"source\[0\] is -1"),
        (([0.5], [1], [0.5], [0.1, 0.1]), r"source\[0\] is 0.5"),
        ((["a"], [1], [0.5], [0.1, 0.1]), "whole numbers"),
        (([0], [1], [1.5], [0.1, 0.1]), r"probability\[0\] is 1.5"),
        (([0], [1], ["high"], [0.1, 0.1]), "numbers from 0 to 1"),
        (([0], [1], [0.5], [0.1, np.nan]), r"prior\[1\] is nan"),
        (([0], [1], [0.5], 0.1), "one chance for each node"),
        (([0, 1], [1], [0.5], [0.1, 0.1]), "one value for each edge"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        propagate(*arguments)


def test_the_arguments_are_left_as_they_were():
    source, target = np.array([[0, 1, 2], [1, 2, 1]], np.uint32)
    arguments = source, target, np.array([0.1, 0.2, 0.3]), np.array([1, 0.1, 0.1])
    before = [argument.tolist() for argument in arguments]
    propagate(*arguments)
    assert [argument.tolist() for argument in arguments] == before
