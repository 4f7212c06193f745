"""A book of 17 months trains both models, and says what they were judged on."""

import numpy as np
import pandas as pd
import pytest

from workflows.projects import answer, project, read

SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
opened = "opened"

[[history]]
file = "tape.csv"
loan = "loan"
date = "month"

[default]
days_past_due = "days_late"

[model]
kind = "scorecard"
"""
MONTHS = pd.date_range("2022-08-31", periods=17, freq="ME")


def lent(count=3000):
    """Loans that slip a month further behind or catch up; the fourth month is a default.

    Also gives each loan's last state, and its true pd from each state.
    """
    random, loan = np.random.default_rng(0), np.arange(count)
    debt, first = random.normal(size=count).round(2), random.integers(0, 17, count)
    slips = np.column_stack([0.04 * np.exp(0.6 * debt), np.tile([0.5, 0.7, 0.9, 1], (count, 1))])
    late, tape = np.zeros(count, dtype=int), []
    for number, month in enumerate(MONTHS):
        slipped = (first <= number) & (random.random(count) < slips[loan, late])
        late = np.where(slipped, np.minimum(late + 1, 4), 0)
        tape.append(
            pd.DataFrame({"loan": loan, "month": month, "days_late": 30 * late})[first <= number]
        )
    pds = np.tile([0.0, 0, 0, 0, 1], (count, 1))
    for _ in range(12):
        pds = slips * pds[:, [1, 2, 3, 4, 4]] + (1 - slips) * pds[:, :1]
    loans = pd.DataFrame(
        {"loan": loan, "debt": debt, "opened": MONTHS[first] - pd.Timedelta(days=20)}
    )
    return {"loans": loans, "tape": pd.concat(tape)}, late, pds


def test_both_models_learn_the_pd_over_a_horizon_that_few_loans_have_lived(db, tmp_path):
    tables, late, truth = lent()
    portfolio = project(tmp_path, SETTINGS, **tables)
    trained = answer(tmp_path, "train", "--export", "table.csv")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for model in (trained["models"][name] for name in ("monitoring", "application")):
        assert model["out_of_time"] and model["split"].endswith("of 12 months")
        assert model["split"] in report and model["notes"][-1] in report
    table = read(tmp_path / "table.csv")
    assert table["training_label"].notna().equals(table["part"].isin(["train", "young"]))

    scores = portfolio.score().astype({"loan_id": int}).set_index("loan_id")["pd"]
    behind = late[scores.index]
    true = truth[scores.index, behind]
    for chosen in (behind == 0, behind > 0):
        assert scores[chosen].mean() == pytest.approx(true[chosen].mean(), rel=0.15)
    applications = tables["loans"][["loan", "debt"]].assign(loan=lambda new: new["loan"] + 10_000)
    assert portfolio.score(applications)["pd"].mean() == pytest.approx(truth[:, 0].mean(), rel=0.15)
