import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from riskgraph.errors import InputError
from riskgraph.network.similarity.distance import MOST_LOANS, DistanceNetwork


def scipy_tree(points):
    tree = minimum_spanning_tree(cdist(points, points)).toarray() > 0
    return tree | tree.T


@settings(derandomize=True, deadline=None, max_examples=30)
@given(loans=st.integers(3, 80), columns=st.integers(1, 5))
def test_the_tree_and_placements_agree_with_scipy(loans, columns):
    everything = np.random.default_rng(loans).normal(size=(loans + 5, columns))
    X, new = np.split(everything * 10.0 ** np.arange(columns), [loans])
    known, unknown = ((part - X.mean(axis=0)) / X.std(axis=0, ddof=1) for part in (X, new))
    network = DistanceNetwork.from_state(
        json.loads(json.dumps(DistanceNetwork().fit(X).to_state()))
    )
    tree = scipy_tree(known)
    assert network.edges_.tolist() == np.argwhere(np.triu(tree)).tolist()
    np.testing.assert_array_equal(network.neighbours(X, np.arange(loans)).toarray(), tree)
    joined = [scipy_tree(np.vstack([known, point]))[-1, :-1] for point in unknown]
    np.testing.assert_array_equal(network.neighbours(new).toarray(), joined)


def test_ties_do_not_depend_on_row_order():
    grid = np.indices((6, 6)).reshape(2, -1).T
    order = np.random.default_rng(0).permutation(len(grid))
    one, other = DistanceNetwork().fit(grid), DistanceNetwork().fit(grid[order])
    assert sorted(np.sort(order[other.edges_]).tolist()) == one.edges_.tolist()


def test_a_copy_of_many_identical_loans_is_linked_to_one():
    network = DistanceNetwork().fit([[0.0]] * 10 + [[1.0]] * 10)
    assert len(network.edges_) == 19
    assert network.neighbours([[0.0], [1.0]]).sum(axis=1).tolist() == [1, 1]


def test_too_many_loans_are_refused():
    with pytest.raises(InputError, match="at most 50,000 loans"):
        DistanceNetwork().fit(np.arange(MOST_LOANS + 1.0)[:, None])
