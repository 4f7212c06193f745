import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from riskgraph import FactorNetwork
from riskgraph.errors import InputError
from riskgraph.intake import settings
from riskgraph.network.similarity import features
from riskgraph.network.similarity.distance import DistanceNetwork
from riskgraph.network.similarity.features import SimilarityFeatures, chosen_columns
from riskgraph.store.connection import Transaction
from store.books import Project

NETWORKS = {
    "factor": FactorNetwork(),
    "capped": FactorNetwork(gamma=0.03, max_edges=600),
    "distance": DistanceNetwork(),
}
every_network = pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
LINKS = "MATCH (a)-[link:RESEMBLES]->(b) RETURN a.id, b.id, link.network ORDER BY a.id, b.id"


def book(loans=200, seed=0):
    values = pd.DataFrame(np.random.default_rng(seed).standard_t(3, (loans, 4)), columns=[*"abcd"])
    return values, pd.Series([f"L{number:03}" for number in range(loans)])


def graph_of(fitted):
    graph = nx.empty_graph(len(fitted.loans))
    graph.add_edges_from(fitted.network.edges_.tolist())
    return graph


@every_network
def test_training_features_agree_with_networkx(db, network):
    values, loans = book()
    fitted = SimilarityFeatures.fit(db, values, loans, network, 0)
    graph = graph_of(fitted)
    degree, harmonic, community = (column for _, column in fitted.transform(values, loans).items())
    assert degree.name == f"{network.name} network degree"
    assert degree.tolist() == [graph.degree[loan] for loan in graph]
    expected = pd.Series(nx.harmonic_centrality(graph)).sort_index() / 199
    np.testing.assert_allclose(harmonic, expected, atol=1e-9)
    assert (community == "isolated").tolist() == (degree == 0).tolist()


@every_network
@pytest.mark.parametrize("exact_loans", [5000, 10])
def test_a_training_loan_placed_anew_measures_the_same(db, monkeypatch, network, exact_loans):
    monkeypatch.setattr(features, "EXACT_LOANS", exact_loans)
    monkeypatch.setattr(features, "LANDMARKS", 32)
    values, loans = book()
    fitted = SimilarityFeatures.fit(db, values, loans, network, 0)
    degree, harmonic, _ = fitted.place(values, np.arange(200))
    np.testing.assert_array_equal(degree, fitted.degree)
    np.testing.assert_allclose(harmonic, fitted.harmonic, atol=1e-9)
    exact = sum(nx.harmonic_centrality(graph_of(fitted)).values())
    assert harmonic.sum() == pytest.approx(exact, rel=0.1)
    assert any("estimated from 32" in note for note in fitted.notes) == (exact_loans == 10)


@every_network
def test_applications_depend_on_no_other_row_id_or_order(db, network):
    values, loans = book()
    new, ids = book(40, seed=1)
    fitted = SimilarityFeatures.fit(db, values, loans, network, 0)
    together = fitted.transform(new, ids)
    shuffled = SimilarityFeatures.fit(db, values[::-1], loans[::-1], network, 0)
    reopened = SimilarityFeatures.from_state(json.loads(json.dumps(shuffled.to_state())))
    alone = pd.concat(reopened.transform(new.loc[[row]], pd.Series(["new"])) for row in new.index)
    pd.testing.assert_frame_equal(alone, together, check_exact=True)
    assert together.iloc[:, 0].any()
    assert fitted.transform(new[:0], ids[:0]).shape == (0, 3)


def test_an_application_joins_the_community_of_its_neighbours(db):
    values, loans = book()
    values = values.clip(-1, 1) / 10
    values.loc[:19, ["a", "b"]] += 9
    values.loc[20:31, ["c", "d"]] += 9
    fitted = SimilarityFeatures.fit(db, values, loans, FactorNetwork(), 0)
    new = pd.DataFrame([[9, 9, 0, 0], [0, 0, 9, 9], [0, 0, 0, 0]], columns=[*"abcd"])
    assert fitted.transform(new, pd.Series([*"xyz"])).to_numpy().tolist() == [
        [20, pytest.approx(20 / 199), "community 1"],
        [12, pytest.approx(12 / 199), "community 2"],
        [0, 0, "isolated"],
    ]


def test_a_monitored_loan_is_one_node_and_no_neighbour_of_its_own_past(db):
    values, loans = book()
    values.loc[0] = 30.0
    rows, ids = pd.concat([values, values * 1.001]), pd.concat([loans, loans])
    fitted = SimilarityFeatures.fit(db, rows, ids, FactorNetwork(), 0)
    assert fitted.loans.tolist() == loans.tolist()
    later = values.loc[[0, 0]] * 1.002
    itself, stranger = fitted.transform(later, pd.Series(["L000", "new"]))["factor network degree"]
    assert stranger == itself + 1
    reverse = SimilarityFeatures.fit(db, rows[::-1], ids[::-1], FactorNetwork(), 0)
    np.testing.assert_array_equal(reverse.network.points_, fitted.network.points_)


def test_a_network_without_links_gives_isolated_loans(db):
    values, loans = book()
    fitted = SimilarityFeatures.fit(db, values.clip(-1, 1), loans, FactorNetwork(gamma=0.9), 0)
    features = fitted.transform(values.clip(-1, 1) * 0.9, loans)
    assert features.drop_duplicates().to_numpy().tolist() == [[0, 0, "isolated"]]


@pytest.fixture
def project(db, tmp_path):
    project = Project(tmp_path / "project", db)
    project.write("loans", *(f"{loan},A,2024-01-10,,5" for loan in book(60)[1]))
    project.load()
    return project


def publish(db, network):
    fitted = SimilarityFeatures.fit(db, *book(60), network, 0)
    fitted.publish(db)
    return [(*fitted.loans[pair], network.name) for pair in fitted.network.edges_]


def test_publishing_replaces_the_earlier_network_and_nothing_else(db, project):
    project.ask("MATCH (a {id: 'L058'}), (b {id: 'L059'}) CREATE (b)-[:RESEMBLES]->(a)")
    publish(db, DistanceNetwork())
    links = publish(db, FactorNetwork(gamma=0.3))
    assert project.ask(LINKS) == [*links, ("L059", "L058", None)]
    measured = "MATCH (n) WHERE n.similarity_degree IS NOT NULL RETURN n.id, n.similarity_degree"
    assert dict(project.ask(measured)) == dict(nx.Graph(link[:2] for link in links).degree)


def test_an_interrupted_publication_leaves_the_earlier_network(db, project, monkeypatch):
    links, write = publish(db, DistanceNetwork()), Transaction.write

    def interrupted(self, name, /, **params):
        if name == "factor/write_measures":
            raise KeyboardInterrupt
        return write(self, name, **params)

    monkeypatch.setattr(Transaction, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(db, FactorNetwork())
    assert project.ask(LINKS) == links


@pytest.mark.parametrize("option", ["prune", "replace"])
def test_links_do_not_hold_a_removed_loan(db, project, option):
    publish(db, DistanceNetwork())
    project.write("loans", "L000,A,2024-01-10,,5")
    project.load(**{option: True})
    assert project.ask("MATCH (n:RiskgraphLoan|RiskgraphFormer) RETURN n.id") == [("L000",)]


def test_chosen_columns():
    values = pd.DataFrame({"income": [1.0], "job": ["cook"], "age": [30]})
    assert chosen_columns(values, None) == ["income", "age"]
    assert chosen_columns(values, settings.FactorNetworkSettings(columns=["age"])) == ["age"]
    for name, message in ("incme", "Did you mean 'income'"), ("job", "must hold numbers"):
        with pytest.raises(InputError, match=message):
            chosen_columns(values, settings.FactorNetworkSettings(columns=[name]))
