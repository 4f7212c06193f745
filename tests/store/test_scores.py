"""Current scores and their history."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.store import scores
from riskgraph.store.connection import Transaction
from riskgraph.store.scores import Run, current_run, publish, read_scores, runs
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
    loans = {"loan_id": ["L2", "L1"], "pd": level, "decision": "accept", "grade": ["B", None]}
    ties = {"source": "A", "target": "B", "payment": [True, False], "kind": ["", "owner"]}
    return (
        pd.DataFrame(loans).head(count),
        pd.DataFrame({"party_id": ["B", "A"], "pd": level, "community": [3, 4]}).head(count),
        pd.DataFrame(ties | {"probability": level, "kept": True}).head(count),
    )


def on_graph(project):
    nodes = "MATCH (n) WHERE n.pd IS NOT NULL AND NOT n:RiskgraphRun RETURN n.id, n.pd"
    ties = "MATCH (a)-[r WHERE r.kept]->() RETURN a.id + type(r), r.probability"
    return dict(project.ask(nodes) + project.ask(ties))


@pytest.mark.parametrize("at_once", [0, 10])
def test_scores_reach_the_graph_and_stale_ones_are_cleared(project, monkeypatch, at_once):
    monkeypatch.setattr(scores, "TIES_AT_ONCE", at_once)
    publish(project.db, MARCH, *scored(0.1))
    assert on_graph(project) == dict.fromkeys(["L1", "L2", "A", "B", "APAID", "ALINKED"], 0.1)
    publish(project.db, APRIL, *scored(0.2, count=1))
    assert on_graph(project) == dict.fromkeys(["L2", "B", "APAID"], 0.2)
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


def test_a_failure_leaves_the_old_scores_and_unchanged_ones_are_not_written(project, monkeypatch):
    publish(project.db, MARCH, *scored(0.1))
    write = Transaction.write

    def failing(self, name, /, **params):
        if name == "store/score_ties":
            raise KeyboardInterrupt
        return write(self, name, **params)

    monkeypatch.setattr(Transaction, "write", failing)
    with pytest.raises(KeyboardInterrupt):
        publish(project.db, APRIL, *scored(0.2))
    assert (set(on_graph(project).values()), runs(project.db)) == ({0.1}, [MARCH])
    publish(project.db, APRIL, *scored(0.1))
    assert current_run(project.db) == APRIL


def test_a_load_keeps_scores_and_a_replacement_forgets_them(project):
    publish(project.db, Run(None, "m1"), *scored(0.1))
    before = on_graph(project)
    project.write("loans", "L1,A,2024-01-10,,9")
    project.write("pay_2", "A,B,2024-03-02,1")
    project.load()
    assert (on_graph(project), runs(project.db)) == (before, [Run(None, "m1")])
    project.load(replace=True)
    assert (on_graph(project), runs(project.db)) == ({}, [])
