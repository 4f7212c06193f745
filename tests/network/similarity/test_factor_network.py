import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from riskgraph import FactorNetwork
from riskgraph.errors import InputError


def book(loans=300, columns=6, seed=0):
    random = np.random.default_rng(seed)
    return random.standard_t(3, (loans, columns)) @ random.normal(size=(columns, columns))


def by_definition(X, variance=0.95, gamma=0.10, new=None):
    """Products of factors from a full SVD, and which of them are links."""
    mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
    U, D, Vt = np.linalg.svd((X - mean) / deviation, full_matrices=False)
    kept = np.argmax(np.cumsum(D**2) / np.sum(D**2) >= variance - 1e-12) + 1
    F = (U * D)[:, :kept] / np.sqrt(X.shape[1])
    rows = F if new is None else (new - mean) / deviation @ Vt[:kept].T / np.sqrt(X.shape[1])
    products = rows @ F.T
    if new is None:
        np.fill_diagonal(products, -np.inf)
    return products, norm.cdf(norm.ppf(2 / (len(X) - 1)) + products) > gamma


def pairs(linked):
    return np.argwhere(np.triu(linked)).tolist()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    loans=st.integers(4, 900),
    columns=st.integers(1, 9),
    variance=st.sampled_from([0.5, 0.95, 1.0]),
    gamma=st.sampled_from([0.001, 0.05, 0.1, 0.6]),
)
def test_edges_are_those_of_the_definition(loans, columns, variance, gamma):
    X = book(loans, columns, seed=loans)
    network = FactorNetwork(variance, gamma).fit(X)
    expected = np.argwhere(np.triu(by_definition(X, variance, gamma)[1]))
    np.testing.assert_array_equal(network.edges_, expected)
    assert network.cap_ is None


@pytest.mark.parametrize(("gamma", "firms", "defaults"), [(0.05, 4305, 964), (0.10, 3396, 816)])
def test_published_counts(shared_data, gamma, firms, defaults):
    smes = pd.read_csv(shared_data / "italian_sme/smes.csv")
    network = FactorNetwork(gamma=gamma).fit(smes.filter(like="V_"))
    linked = np.unique(network.edges_)
    assert (network.n_factors_, network.notes) == (17, [])
    assert (len(linked), smes["status"].iloc[linked].sum()) == (firms, defaults)


def test_a_cap_keeps_each_loans_strongest_links_and_says_so(caplog):
    X = book()
    products, linked = by_definition(X, gamma=0.02)
    network = FactorNetwork(gamma=0.02, max_edges=900).fit(X)
    chosen = linked & ((-products).argsort(axis=1).argsort(axis=1) < 3)
    assert network.edges_.tolist() == pairs(chosen | chosen.T)
    assert np.unique(network.edges_).tolist() == np.flatnonzero(linked.any(axis=1)).tolist()
    assert "capped at each loan's 3 strongest" in caplog.text


def test_a_cap_holds_among_identical_loans():
    X = np.vstack([book(), np.full((100, 6), 30.0)])
    network = FactorNetwork(max_edges=800).fit(X)
    assert network.cap_ == 2
    assert len(network.edges_) <= 800
    assert set(range(300, 400)) <= set(network.edges_.ravel())


@pytest.mark.parametrize("max_edges", [900, 10**6])
def test_row_order_is_moot(max_edges):
    X, order = book(), np.random.default_rng(1).permutation(300)
    one, other = (FactorNetwork(gamma=0.02, max_edges=max_edges).fit(x) for x in (X, X[order]))
    assert sorted(np.sort(order[other.edges_]).tolist()) == one.edges_.tolist()
    np.testing.assert_array_equal(one.points_[order], other.points_)


@pytest.mark.parametrize("max_edges", [900, 10**6])
@pytest.mark.parametrize("gamma", [0.001, 0.02])
def test_a_training_loan_placed_anew_finds_its_own_links(max_edges, gamma):
    X = np.vstack([book(), book()[:20], book()[:20]])
    network = FactorNetwork(gamma=gamma, max_edges=max_edges).fit(X)
    network = FactorNetwork.from_state(json.loads(json.dumps(network.to_state())))
    found = network.neighbours(X, own=np.arange(len(X))).toarray()
    assert (found == found.T).all()
    assert pairs(found) == network.edges_.tolist()


def test_new_loans_are_placed_by_the_training_factors():
    X, new = book(400)[:300], book(400)[300:]
    found = FactorNetwork().fit(X).neighbours(new).toarray()
    assert found.any()
    np.testing.assert_array_equal(found, by_definition(X, new=new)[1])


def test_constant_and_empty_columns_change_nothing():
    X = pd.DataFrame(book())
    padded = X.assign(same=0.1, empty=np.nan)
    assert FactorNetwork().fit(padded).edges_.tolist() == FactorNetwork().fit(X).edges_.tolist()
    nothing = FactorNetwork().fit(padded[["same", "empty"]])
    assert (nothing.n_factors_, nothing.edges_.shape) == (0, (0, 2))
    assert nothing.neighbours(padded).nnz == 0


def test_blanks_and_infinities_count_as_the_mean():
    X = pd.DataFrame(book()).astype("Float64")
    X.iloc[0], X.iloc[1] = pd.NA, np.inf
    network = FactorNetwork().fit(X)
    assert not network.points_[:2].any()
    np.testing.assert_allclose(network.scale_, book()[2:].std(axis=0, ddof=1))


def test_columns_are_matched_by_name():
    X = pd.DataFrame(book(), columns=list("abcdef"))
    network = FactorNetwork().fit(X)
    assert (network.neighbours(X[list("fedcba")]) != network.neighbours(X.to_numpy())).nnz == 0
    with pytest.raises(InputError, match="column 'c', which is missing"):
        network.neighbours(X.drop(columns="c"))


@pytest.mark.parametrize(
    ("network", "X", "message"),
    [
        (FactorNetwork(variance=95), book(), "variance is 95"),
        (FactorNetwork(gamma=1), book(), "gamma is 1"),
        (FactorNetwork(max_edges=0), book(), "max_edges is 0"),
        (FactorNetwork(), book(1), "at least 2 loans"),
        (FactorNetwork(), pd.DataFrame({"job": ["cook", "clerk"]}), "'job' holds 'cook'"),
    ],
)
def test_bad_input_is_refused(network, X, message):
    with pytest.raises(InputError, match=message):
        network.fit(X)
