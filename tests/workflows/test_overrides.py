"""Overrides: a dated table, the final grade beside the model's, and their history."""

import pandas as pd
import pytest

from riskgraph import RiskgraphError
from workflows.projects import PLAIN, plain_loans, project, query

SETTINGS = f"""{PLAIN}
[model]
kind = "scorecard"
grades = {{ A = 0.0001, "B+" = 0.0002, "B-" = 0.9999, D = 1 }}
exported = 2024-03-31

[overrides]
file = "overrides.csv"
loan = "loan"
grade = "grade"
reason = "why"
date = "day"
until = "until"
by = "officer"
"""
LOANS = plain_loans(400)
LASTING, EXPIRING, REVISED, LATER = LOANS["loan"][LOANS["bad"].isna()][:4]
OVERRIDES = pd.DataFrame(
    [
        (LASTING, "d", "Fraud", "2024-01-10", None),
        (EXPIRING, "A", "Guarantee", "2024-01-10", "2024-03-31"),
        (REVISED, "A", "Parent", "2024-01-10", None),
        (REVISED, "B+", "Parent sold", "2024-03-31", None),
        (LATER, "D", "Lawsuit", "2024-04-01", None),
    ],
    columns=["loan", "grade", "why", "day", "until"],
).assign(officer="Ada")


@pytest.fixture(scope="module")
def portfolio(module_db, tmp_path_factory):
    portfolio = project(tmp_path_factory.mktemp("book"), SETTINGS, loans=LOANS, overrides=OVERRIDES)
    portfolio.train(graph=False)
    return portfolio


def overridden(scores):
    return scores.dropna(subset="override_reason").set_index("loan_id")["grade"].to_dict()


def test_an_override_holds_from_its_date_until_its_end_or_the_next(module_db, portfolio):
    scores = portfolio.score()
    assert overridden(scores) == {LASTING: "D", EXPIRING: "A", REVISED: "B+"}
    assert set(scores["model_grade"]) == {"B-"}
    assert set(scores["override_by"].dropna()) == {"Ada"}
    shown = "loan.id AS loan_id, loan.grade AS grade, loan.override_reason AS override_reason"
    on_graph = query(module_db, f"MATCH (loan:RiskgraphLoan {{model_grade: 'B-'}}) RETURN {shown}")
    assert overridden(on_graph) == overridden(scores)
    assert "B-, was overridden by Ada: Fraud" in portfolio.explain(LASTING).summary()
    assert "None is in default." in portfolio.stress().summary()
    assert overridden(portfolio.score(LOANS.drop(columns="bad"))) == {}

    refresh = portfolio.refresh("2024-04-01")
    assert overridden(refresh.scores) == {LASTING: "D", REVISED: "B+", LATER: "D"}
    assert refresh.scores["pd"].equals(scores["pd"])
    listed = refresh.watchlist.set_index("loan_id")
    assert listed["grade_before"].to_dict() == {EXPIRING: "A", LATER: "B-"}
    assert "Lawsuit" in listed["because"][LATER]
    history = portfolio.history()
    assert overridden(history[history["as_of"] == "2024-03-31"]) == overridden(scores)
    assert set(history["model_grade"]) == {"B-"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"why": None}, "needs its reason"),
        ({"until": "2023-01-01"}, "before its start"),
        ({"day": "2024-01-10"}, "also in row"),
        ({"grade": "Z"}, "'Z', which is not on the scale"),
    ],
)
def test_a_doubtful_override_is_refused(portfolio, changes, words):
    OVERRIDES.assign(**changes).to_csv(portfolio.folder / "overrides.csv", index=False)
    with pytest.raises(RiskgraphError, match=words):
        portfolio.load()
