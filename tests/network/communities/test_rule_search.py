"""The edge rule and resolution find planted chains, and refuse what is only trivially stable."""

import json
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from network.small_books import NOBODY, PAYMENTS, link, monthly, network_of
from riskgraph.network.communities import rule_search
from riskgraph.network.communities.history import publish_history
from riskgraph.network.communities.leiden import modularity
from riskgraph.network.communities.rule_search import RuleTrial, Search
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.synthetic.economy import generate

END = pd.Timestamp("2023-12-31")


def ring(group, **paying):
    ends = zip(group, np.roll(group, 1), strict=True)
    return [row for payer, payee in ends for row in monthly(payer, str(payee), **paying)]


def test_modularity_matches_networkx():
    graph = nx.karate_club_graph()
    community = np.arange(34) % 5 - 1
    groups = [set(np.flatnonzero(community == number)) for number in range(4)]
    groups += [{party} for party in np.flatnonzero(community < 0)]
    found = modularity(nx.to_pandas_edgelist(graph), community)
    assert found == pytest.approx(nx.community.modularity(graph, groups))


@pytest.mark.parametrize("scale", [8, 64, 1024])
def test_the_search_climbs_to_the_peak_by_doubling(scale):
    months = np.arange(3000) % 12 + 1
    ties = pd.DataFrame({"source": range(3000), "target": 0, "payment": True, "months": months})
    ties = ties.assign(regularity=months / 12, payments=1, amount=1, frequency=1)
    ties = ties.assign(inflow_share=1, outflow_share=1, size_ratio=1)

    def judge(rule):
        miss = abs(math.log2(rule.scale / scale)) + abs(rule.floors.get("months", 1) - 4)
        return RuleTrial(kept=1, communities=9, stability=1 / (1 + miss), explained=0.5)

    rule = Search(judge, ties, EdgeRule({"months": 2})).run(with_floors=True)
    assert rule == EdgeRule({"months": 4}, scale)
    assert set(np.diff(np.log2(np.unique(rule.search["scale"])))) == {1}
    assert rule.search["chosen"].sum() == 1
    restored = EdgeRule.from_state(json.loads(json.dumps(rule.to_state())))
    assert restored == rule
    assert restored.search.equals(rule.search)


@pytest.mark.parametrize(("months", "noise"), [(5, 0.3), (24, 1.5)])
def test_planted_chains_are_found_among_noise(db, tmp_path, months, noise):
    economy = generate(firms=400, months=months, contagion=0, noise=noise, tax_months=1)
    network = network_of(db, tmp_path, economy.payments[PAYMENTS])
    rule = network.learn_rule(economy.date)
    found = network.snapshot(economy.date, rule, NOBODY).parties["community"].loc[lambda c: c >= 0]
    assert len(found) > 320
    assert adjusted_rand_score(economy.chains[found.index], found) > 0.85


def test_a_rule_that_keeps_almost_no_edges_is_refused(db, tmp_path):
    rng = np.random.default_rng(0)
    days = pd.date_range("2022-01-01", END)[rng.integers(730, size=400)].astype("str")
    once = zip(*rng.integers(200, size=(2, 400)).astype(str), days, strict=True)
    payments = [(*row, 5) for row in once] + ring(list("abc"), start="2022-01")
    rule = network_of(db, tmp_path, payments).learn_rule(END)
    assert "months" not in rule.floors
    assert np.isnan(rule.search["stability"][0])


def test_without_a_second_window_only_the_resolution_is_searched(db, tmp_path):
    cliques = nx.ring_of_cliques(60, 5)
    network = network_of(db, tmp_path, links=[link(f"{a:03}", f"{b:03}") for a, b in cliques.edges])
    rule = network.learn_rule(None)
    history = network.history(None, rule)
    assert not rule.floors
    # Plain modularity would join neighbouring cliques in a ring this long.
    assert adjusted_rand_score(np.arange(300) // 5, history.members) == 1
    assert set(history.events["event"]) == {"start"}


def test_a_planted_history_is_recovered_and_published(db, tmp_path):
    payments = [
        *ring(list("abc"), start="2023-06"),
        *ring(list("def"), start="2023-06", end="2023-10"),
        *ring(list("ghi"), start="2023-10"),
    ]
    network, rule = network_of(db, tmp_path, payments, months=1), EdgeRule()
    earlier, history = (network.history(day, rule) for day in (pd.Timestamp("2023-11-20"), END))
    assert history.members.equals(earlier.members)
    events = history.events.query("event != 'continuation'")
    told = list(zip(events["period"].dt.month, events["event"], strict=True))
    assert told == [(6, "start"), (6, "start"), (10, "birth"), (11, "death")]

    db.driver.execute_query("CREATE (:Community {id: 1})")
    for published in (earlier, history):
        publish_history(db, published)
    records = db.driver.execute_query("MATCH (c:RiskgraphCommunity) RETURN c").records
    nodes = {node["id"]: dict(node) for (node,) in records}
    assert len(records) == 3
    young = nodes.pop(history.members["g"])
    assert young["events"] == ["birth", "continuation", "continuation"]
    assert (young["size"], young["stability"], str(young["since"])) == (3, 1, "2023-10-31")
    assert sorted(str(node.get("ended")) for node in nodes.values()) == ["2023-11-30", "None"]
    assert db.driver.execute_query("MATCH (c:Community) RETURN c").records


def test_a_large_network_is_searched_on_a_miniature_that_is_as_noisy(db, tmp_path, monkeypatch):
    economy = generate(firms=1000, months=24, contagion=0, noise=1.5)
    payments = economy.payments[PAYMENTS]
    whole = network_of(db, tmp_path / "whole", payments).learn_rule(economy.date)
    monkeypatch.setattr(rule_search, "MINIATURE", 400)
    monkeypatch.setattr(rule_search, "COARSE_SCALE", 128)
    network = network_of(db, tmp_path / "small", payments)
    rule = network.learn_rule(economy.date)
    assert rule.search["communities"][0] < whole.search["communities"][0] / 2
    assert rule.search["kept"][0] == pytest.approx(whole.search["kept"][0], rel=0.1)
    found = network.snapshot(economy.date, rule, NOBODY).parties["community"].loc[lambda c: c >= 0]
    assert adjusted_rand_score(economy.chains[found.index], found) > 0.85
