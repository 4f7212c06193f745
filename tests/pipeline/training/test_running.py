"""Loans younger than the horizon count without biasing the pd."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.intake.project import parse_settings
from riskgraph.intake.tables import empty_table
from riskgraph.pipeline.training.running import outcomes_so_far
from riskgraph.pipeline.training.sample import Sample
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.rows import rows_of
from riskgraph.timeline.splits import split_rows

TODAY = pd.Timestamp("2024-12-31").as_unit("s")
SETTINGS = parse_settings({"loans": {"file": "a", "opened": "opened", "defaulted": "defaulted"}})


def sample(days, count=30_000):
    """Loans of up to `days` of age. 5% or 15% fail, in months 4 to 12; the later, the likelier."""
    random, blank = np.random.default_rng(0), empty_table("loans")
    opened = TODAY - pd.to_timedelta(random.integers(0, days, count), unit="D")
    risk = random.choice([0.05, 0.15], count)
    failed = opened + pd.to_timedelta(random.triangular(90, 360, 360, count).round(), unit="D")
    ids = np.arange(count).astype(str)
    loans = pd.DataFrame({"id": ids, "borrower": ids, "opened": opened, "col_risk": risk})
    loans["defaulted"] = failed.where(random.random(count) < risk)
    loans = loans.reindex(columns=[*blank, "col_risk"]).astype(blank.dtypes)
    status = LoanStatus(cut(Book(TODAY, loans), SETTINGS, TODAY), SETTINGS)
    rows = rows_of(status, status.book.loans, TODAY, 1)
    rows = rows.join(status.label(rows)).assign(weight=1.0)
    return Sample(rows, split_rows(rows, SETTINGS.model, True), outcomes_so_far(status, rows))


def test_young_loans_show_each_groups_pd_over_the_whole_horizon():
    drawn = sample(days=520)
    label, weight = drawn.outcomes(held_out=False)
    for risk in (0.05, 0.15):
        young = (drawn.rows["label"] < 0) & (drawn.rows["col_risk"] == risk) & (label >= 0)
        assert np.average(label[young], weights=weight[young]) == pytest.approx(risk, rel=0.15)
        assert label[young].mean() < risk / 3
    label, weight = drawn.outcomes(held_out=True)
    assert (label[drawn.rows["label"] < 0] < 0).all() and (weight == 1).all()


def test_a_few_young_loans_are_left_alone():
    assert sample(days=3000, count=2000).young.empty
