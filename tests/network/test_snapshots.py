"""Snapshots on a real server: features, the rule of time, repeatability and the cache."""

import os
import subprocess
import sys
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from network.small_books import NOBODY, PAYMENTS, link, monthly, network_of
from riskgraph.intake import settings
from riskgraph.network import harmonic, projection
from riskgraph.network.cache import TableCache
from riskgraph.network.party_features import group_of
from riskgraph.network.structure import Network
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.synthetic.economy import generate

END = pd.Timestamp("2023-12-31")
TRIANGLES = ["ab", "bc", "ca", "de", "ef", "fd"]


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.parties, other.parties, check_exact=True)
    pd.testing.assert_frame_equal(one.ties, other.ties, check_exact=True)


def projections(db):
    return {row["graph"] for row in db.read("network/projections", prefix="")}


def undated(db, folder, links):
    network = network_of(db, folder, links=links)
    return network.snapshot(None, network.learn_rule(None), NOBODY).parties


def test_two_triangles_are_two_communities(db, tmp_path):
    payments = [row for ends in TRIANGLES for row in monthly(*ends)]
    payments += [("c", "d", "2023-03-01", 300), *monthly("g", "a", 200, end="2023-06")]
    network = network_of(
        db, tmp_path, payments, borrowers={"z": "2023-12-31", "late": "2024-01-01"}
    )
    parties = network.snapshot(END, EdgeRule({"months": 2}), NOBODY).parties
    assert parties["community"].to_dict() == dict(
        zip("abcdefgz", [0, 0, 0, 1, 1, 1, 0, -1], strict=True)
    )
    expected = {
        "customers": 2,
        "suppliers": 1,
        "monthly inflow": 200,
        "largest customer's share": 0.5,
        "change in inflow": -0.5,
        "silent customers' share": 0.5,
        "neighbours' mean degree": 5 / 3,
        "harmonic centrality": 1,
        "community size": 4,
        "community cohesion": 8 / 9,
        "tie stability": 0.75,
        "community stability": 1,
    }
    assert parties.loc["a", list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert parties.loc["d", ["customers", "stable customers"]].tolist() == [2, 1]
    assert len({group_of(column) for column in parties.columns.drop("community")}) == 6
    assert not projections(db)


def test_centralities_match_networkx(db, tmp_path):
    graph = nx.relabel_nodes(nx.gnm_random_graph(40, 50, seed=1, directed=True), "p{:02}".format)
    parties = undated(db, tmp_path, [link(*ends) for ends in graph.edges])
    graph, ids = graph.subgraph(parties.index), parties.index
    plain = graph.to_undirected()
    reach = pd.Series({party: len(nx.descendants(plain, party)) for party in ids})
    exact = pd.Series(nx.harmonic_centrality(plain)) / reach
    np.testing.assert_allclose(parties["harmonic centrality"], exact[ids], atol=1e-6)
    assert parties["links in (guarantee)"].to_dict() == dict(graph.in_degree)
    rank = parties["PageRank"] / parties["PageRank"].sum()
    np.testing.assert_allclose(rank, pd.Series(nx.pagerank(graph, tol=1e-10))[ids], rtol=0.03)


def test_sampled_harmonic_is_close_and_exact_in_small_components():
    graph = nx.disjoint_union(
        nx.connected_watts_strogatz_graph(500, 4, 0.1, seed=0), nx.path_graph(9)
    )
    lots = np.random.default_rng(0).permutation(510)
    found = harmonic.sampled_harmonic(harmonic.adjacency_of(np.array(graph.edges), len(lots)), lots)
    exact = pd.Series(nx.harmonic_centrality(graph)).sort_index().to_numpy()
    assert np.abs(found[:500] / (exact[:500] / 499) - 1).mean() < 0.04
    np.testing.assert_allclose(found[500:], [*exact[500:] / 8, 0])


def test_features_do_not_tell_the_size_of_the_rest_of_the_graph(db, tmp_path):
    own = [link(*ends) for ends in [*TRIANGLES, "cd"]]
    rest = [link(f"x{n}", f"x{n // 2}") for n in range(1, 30)]
    alone, beside = undated(db, tmp_path, own), undated(db, tmp_path, own + rest)
    local = [column for column in alone.columns[1:] if group_of(column) != "community"]
    pd.testing.assert_frame_equal(alone[local], beside.loc[alone.index, local])


def test_kinds_of_link_are_text_and_their_columns_bounded(db, tmp_path):
    odd = "x`}) DELETE (a) //"
    links = [link("a", "b", odd, 0.25), link("a", "c", odd, 0.5)]
    parties = undated(db, tmp_path, links + [link("a", "d", f"kind {n}") for n in range(40)])
    assert parties.loc["a", ["links out", f"link weight out ({odd})"]].tolist() == [42, 0.75]
    assert parties.columns.str.startswith("links out (").sum() == 24


def test_a_hub_merges_nothing(db, tmp_path):
    groups = [[f"g{group:02}m{member}" for member in range(3)] for group in range(15)]
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    pairs += [(firm, "tax") for group in groups for firm in group]
    network = network_of(db, tmp_path, [row for pair in pairs for row in monthly(*pair)])
    community = network.snapshot(END, network.learn_rule(END), NOBODY).parties["community"]
    assert community.tolist() == [*np.repeat(range(15), 3), -1]


@pytest.mark.parametrize(
    "book",
    [
        {},
        {"borrowers": {"a": "2023-01-01"}},
        {"payments": [("a", "b", "2023-12-31", 5)]},
        {"payments": [("a", "b", "2023-11-02", 0)]},
        {"payments": [("a", "b", "2020-01-01", 5)]},
        {"payments": [("a", "b", "2024-01-01", 5)], "links": [link("a", "b", date="2024-01-01")]},
        {"payments": [(f"f{n}", "tax", "2023-06-01", 5) for n in range(60)]},
        {"links": [link("a", "b"), link("a", "a")]},
    ],
)
def test_books_with_next_to_no_ties_work(db, tmp_path, book):
    network = network_of(db, tmp_path, **book)
    rule = network.learn_rule(END)
    snapshot = network.snapshot(END, rule, pd.Series({"b": END}))
    assert network.history(END, rule).members.index.equals(snapshot.parties.index)
    assert not np.isinf(snapshot.parties).any(axis=None)
    days = [row[2] for row in book.get("payments", [])]
    assert network.has_ties(END) == (days < ["2024"] if days else "links" in book)


def test_later_data_and_the_order_of_the_store_change_nothing(db, tmp_path):
    economy, date = generate(firms=200, months=20, seed=1), pd.Timestamp("2022-03-17")
    failed = economy.loans.groupby("firm")["defaulted"].min().loc[lambda days: days <= date]
    assert len(failed)

    def results(until, backwards):
        tables = economy.tables(until)
        links = [
            link(row.source, row.target, row.kind, date=f"{row.date:%F}")
            for row in tables["links"].itertuples()
        ]
        links += [link("F001", "A-NEW", "director", date="2022-03-18")] * (until is None)
        opened = tables["loans"].groupby("firm")["opened"].min().to_dict()
        network = network_of(db, tmp_path, tables["payments"][PAYMENTS], links, opened, backwards)
        rule = network.learn_rule(date)
        return rule, network.snapshot(date, rule, failed), network.history(date, rule)

    (rule, snapshot, history), later = results(date, False), results(None, True)
    assert rule.to_state() == later[0].to_state()
    assert_same(snapshot, later[1])
    assert history.members.equals(later[2].members)
    assert history.events.equals(later[2].events)


def test_a_cache_hit_needs_no_server_and_is_the_fresh_result(db, tmp_path):
    payments = [row for ends in TRIANGLES for row in monthly(*ends)]
    network = network_of(db, tmp_path, payments, [link("a", "d")])
    offline = Network(None, network.book, settings.NetworkSettings(), tmp_path, seed=0)
    failed, rule = pd.Series({"a": pd.Timestamp("2023-05-02")}), network.learn_rule(END)
    fresh = network.snapshot(END, rule, failed)
    assert offline.learn_rule(END) == rule
    assert_same(fresh, offline.snapshot(END, rule, failed))
    assert network.history(END, rule).events.equals(offline.history(END, rule).events)
    assert not network.snapshot(END, rule, NOBODY).ties.equals(fresh.ties)
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-30])
    assert_same(fresh, network.snapshot(END, rule, failed))


def test_the_cache_forgets_the_least_recently_used(tmp_path):
    computed = []

    def use(cache, key):
        cache.tables(key, lambda: computed.append(key) or [pd.DataFrame({"x": [1]})])
        for entry in tmp_path.iterdir():
            os.utime(entry, (0, entry.stat().st_mtime - 10))

    use(TableCache(tmp_path), "a")
    cache = TableCache(tmp_path, most_bytes=2 * next(tmp_path.iterdir()).stat().st_size)
    for key in "bacab":
        use(cache, key)
    assert computed == list("abcb")


def test_only_our_dead_projections_are_dropped(db):
    finished = subprocess.Popen([sys.executable, "-c", ""])
    finished.wait()
    ours = projection.PREFIX + projection.MACHINE
    staying = {
        "the banks",
        f"{ours}-{os.getpid()}-a",
        f"{projection.PREFIX}00000000-{finished.pid}-a",
    }
    for name in [*staying, f"{ours}-{finished.pid}-a"]:
        db.read("network/project_edges", graph=name, source=[0], target=[1], weight=[1.0])
    projection.drop_leftovers(db)
    edge = pd.DataFrame({"source": [0], "target": [1], "weight": [1.0]})
    with pytest.raises(KeyError), projection.projected(db, "network/project_edges", edge, 2) as g:
        g.compute("wcc", -1)
        raise KeyError
    assert projections(db) == staying
