"""Current scores and their history."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.store import scores, tie_scores
from riskgraph.store.scores import Run, Scored, current_run, publish, read_scores, runs
from riskgraph.store.tie_scores import TieChanges, TieScores, read_tie_scores
from store.books import LINKS, PAYMENTS, day

MARCH, APRIL = Run(day("2024-03-31"), "m1"), Run(day("2024-04-30"), "m1")


@pytest.fixture
def project(project):
    project.configure(PAYMENTS, LINKS)
    project.write("pay", "A,B,2024-03-01,1", "B,A,2024-03-01,1")
    project.write("links", "A,B,owner,1")
    project.load()
    return project


def scored(level, count=2):
    loans = pd.DataFrame({"pd": level, "decision": "accept", "grade": ["B", None]}, ["L2", "L1"])
    parties = pd.DataFrame({"pd": level, "community": [3, 4]}, ["B", "A"])
    ties = {"source": "A", "target": "B", "payment": [True, False], "kind": ["", "owner"]}
    ties |= {"probability": level, "reverse_probability": 0.0, "kept": True}
    arrows = {"source": ["A", "B"], "target": ["B", "A"], "chance": level, "share": 0.5}
    arrows = pd.DataFrame(arrows).assign(relation="customer")
    return (
        lambda: Scored(loans.head(count), parties.head(count)),
        lambda: TieScores(pd.DataFrame(ties).head(count), arrows.head(count)),
    )


def on_graph(project):
    nodes = "MATCH (n) WHERE n.pd IS NOT NULL AND NOT n:RiskgraphRun RETURN n.id, n.pd"
    ties = "MATCH (a)-[r WHERE r.kept]->() RETURN a.id + type(r), r.probability"
    arrows = "MATCH (a)-[r:ENDANGERS WHERE r.chance > 0]->(b) RETURN a.id + b.id, r.chance"
    found = project.ask(nodes) + project.ask(ties) + project.ask(arrows)
    assert len(dict(found)) == len(found)
    return dict(found)


@pytest.mark.parametrize("at_once", [0, 10])
def test_scores_reach_the_graph_and_stale_ones_are_cleared(project, monkeypatch, at_once):
    monkeypatch.setattr(scores, "TIES_AT_ONCE", at_once)
    monkeypatch.setattr(scores, "FIRST_TIES_AT_ONCE", at_once)
    monkeypatch.setattr(tie_scores, "BATCH_TIES", 1)
    monkeypatch.setattr(tie_scores, "PAGE_PARTIES", 1)
    publish(project.db, MARCH, *scored(0.1))
    everything = ["L1", "L2", "A", "B", "APAID", "ALINKED", "AB", "BA"]
    assert on_graph(project) == dict.fromkeys(everything, 0.1)
    publish(project.db, APRIL, *scored(0.2, count=1))
    assert on_graph(project) == dict.fromkeys(["L2", "B", "APAID", "AB"], 0.2)
    publish(project.db, APRIL, *scored(0.2, count=0))
    assert on_graph(project) == {}
    assert read_scores(project.db, APRIL).empty


def test_history_keeps_one_entry_for_a_date_and_model(project):
    for run, level in [(APRIL, 0.1), (APRIL, 0.2), (MARCH, 0.3)]:
        publish(project.db, run, *scored(level))
    assert (runs(project.db), current_run(project.db)) == ([MARCH, APRIL], APRIL)
    assert set(on_graph(project).values()) == {0.2}
    expected = {"loan_id": ["L1", "L2"], "pd": 0.3, "decision": "accept", "grade": [np.nan, "B"]}
    expected |= {"contagion": np.nan, "model_grade": [np.nan, "B"], "override_reason": None}
    pd.testing.assert_frame_equal(
        read_scores(project.db, MARCH), pd.DataFrame(expected).astype({"override_reason": "str"})
    )
    with pytest.raises(InputError, match="m2"):
        read_scores(project.db, Run(None, "m2"))


def test_only_the_version_of_a_link_in_force_is_scored(project):
    project.write("links", "A,B,owner,2")
    project.load()
    publish(project.db, MARCH, *scored(0.1))
    assert project.ask("MATCH ()-[r:LINKED WHERE r.kept]->() RETURN r.weight") == [(2,)]


def test_a_link_loses_its_scores_when_it_ends_and_regains_them_when_rewritten(project):
    scores_of = "MATCH ()-[r:LINKED WHERE r.kept]->() RETURN r.weight"
    publish(project.db, MARCH, *scored(0.1))
    project.ask("MATCH ()-[r:LINKED]->() SET r.ended = date('2024-04-15')")
    project.ask(
        "MATCH (a)-[:LINKED]->(b) "
        "CREATE (a)-[:LINKED {table: 'ties', kind: 'owner', weight: 2}]->(b)"
    )
    publish(project.db, APRIL, *scored(0.1))
    assert project.ask(scores_of) == [(2,)]


@pytest.mark.parametrize(
    ("kept", "reverse", "count"), [(True, 0.0, 2), (False, 0.01, 2), (False, 0.009, 0)]
)
def test_a_faint_tie_is_scored_only_if_it_is_kept(project, kept, reverse, count):
    nodes, ties = scored(0.002)
    faint = TieScores(ties().ties.assign(kept=kept, reverse_probability=reverse))
    publish(project.db, MARCH, nodes, lambda: faint)
    assert project.ask("MATCH ()-[r WHERE r.probability > 0]->() RETURN count(r)") == [(count,)]


def interrupted():
    raise KeyboardInterrupt


@pytest.mark.parametrize("at_once", [0, 10])
def test_a_failure_after_the_ties_leaves_the_old_scores(project, monkeypatch, at_once):
    monkeypatch.setattr(scores, "TIES_AT_ONCE", at_once)
    publish(project.db, MARCH, *scored(0.1))
    before = on_graph(project)
    with pytest.raises(KeyboardInterrupt):
        publish(project.db, APRIL, *scored(0.2), interrupted)
    assert (on_graph(project), runs(project.db)) == (before, [MARCH])


def test_ties_that_an_interrupted_first_run_left_are_cleared(project, monkeypatch):
    monkeypatch.setattr(scores, "FIRST_TIES_AT_ONCE", 0)
    with pytest.raises(KeyboardInterrupt):
        publish(project.db, MARCH, *scored(0.1), interrupted)
    assert on_graph(project) and not runs(project.db)
    publish(project.db, MARCH, *scored(0.2, count=1))
    assert on_graph(project) == dict.fromkeys(["L2", "B", "APAID", "AB"], 0.2)


def test_too_many_ties_for_one_transaction_never_mix_two_runs(project, monkeypatch):
    publish(project.db, MARCH, *scored(0.1))
    monkeypatch.setattr(scores, "TIES_AT_ONCE", 0)
    monkeypatch.setattr(scores, "put_properties", lambda *_: interrupted())
    with pytest.raises(KeyboardInterrupt):
        publish(project.db, APRIL, *scored(0.2))
    assert on_graph(project) == dict.fromkeys(["L1", "L2", "A", "B"], 0.1)


def test_only_what_differs_is_written_and_the_users_own_ties_stay(project):
    project.ask(
        "MATCH (a {id: 'A'}), (b {id: 'B'}) "
        "CREATE (a)-[:PAID {own: 1, probability: 0.9}]->(b), (a)-[:ENDANGERS {own: 2}]->(b)"
    )

    def changed(level, count=2):
        changes = TieChanges.between(read_tie_scores(project.db, None), scored(level, count)[1]())
        changes.write(project.db, None)
        return len(changes)

    assert [changed(0.1), changed(0.1), changed(0.2), changed(0.2, count=1)] == [4, 0, 4, 2]
    own = "MATCH ()-[r WHERE r.own > 0]->() RETURN properties(r) ORDER BY r.own"
    assert project.ask(own) == [({"own": 1, "probability": 0.9},), ({"own": 2},)]


def test_a_load_keeps_scores_and_a_replacement_forgets_them(project):
    publish(project.db, Run(None, "m1"), *scored(0.1))
    before = on_graph(project)
    project.write("loans", "L1,A,2024-01-10,,9")
    project.write("pay_2", "A,B,2024-03-02,1")
    project.load()
    assert (on_graph(project), runs(project.db)) == (before, [Run(None, "m1")])
    project.load(replace=True)
    assert (on_graph(project), runs(project.db)) == ({}, [])
