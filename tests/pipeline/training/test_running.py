"""Loans younger than the horizon count without biasing the pd, and without a look ahead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.project import parse_settings
from riskgraph.intake.tables import empty_table
from riskgraph.pipeline.training import running
from riskgraph.pipeline.training.sample import draw_sample
from riskgraph.pipeline.view import BookView, Visibility
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus

TODAY = pd.Timestamp("2024-12-31").as_unit("s")
LOANS = {"file": "a", "opened": "opened", "defaulted": "defaulted", "term": "term"}


def lent(days=520, count=12_000, peak=360, young_factor=1.0):
    """Loans of up to `days` of age. 10% or 30% fail from day 90 to 360, most of them at `peak`."""
    random = np.random.default_rng(0)
    age = random.integers(0, days, count)
    risk = random.choice([0.1, 0.3], count) * np.where(age <= 365, young_factor, 1)
    opened, ids = TODAY - pd.to_timedelta(age, unit="D"), np.arange(count).astype(str)
    failed = opened + pd.to_timedelta(random.triangular(90, peak, 360, count).round(), unit="D")
    loans = pd.DataFrame({"id": ids, "borrower": ids, "opened": opened, "col_risk": risk})
    return loans.assign(defaulted=failed.where(random.random(count) < risk))


def drawn(loans, **model):
    settings, blank = parse_settings({"loans": LOANS, "model": model}), empty_table("loans")
    loans = loans.reindex(columns=[*blank, "col_risk"]).astype(blank.dtypes)
    status = LoanStatus(cut(Book(TODAY, loans), settings, TODAY), settings)
    return draw_sample(BookView(None, Path(), settings, status, Visibility(1, False)))[1]


def young_rows(sample):
    rows = sample.seen(held_out=False)
    return rows[(sample.matured < 0) & (rows["label"] >= 0)]


@pytest.mark.parametrize("peak, young_factor", [(360, 1), (90, 1), (360, 2), (90, 0.5)])
def test_young_loans_show_each_groups_pd_over_the_whole_horizon(peak, young_factor):
    rows = young_rows(drawn(lent(count=24_000, peak=peak, young_factor=young_factor)))
    rates = rows.groupby("col_risk")["label"].mean()
    assert rates.to_numpy() == pytest.approx(rates.index.to_numpy(), rel=0.15)


def test_a_short_loan_that_has_run_its_term_counts_in_full():
    loans = lent().assign(term=lambda loans: np.where(loans.index % 2, 36, 4))
    late = loans["defaulted"] > loans["opened"] + pd.Timedelta(days=200)
    loans["defaulted"] = loans["defaulted"].mask(late & (loans["term"] == 4))
    sample = drawn(loans)
    rows = sample.seen(held_out=False)
    rows = rows[(TODAY - rows["opened"]).dt.days.between(250, 280)]
    counted = (rows["label"] >= 0).groupby(rows["term"]).mean()
    assert counted[4] > 0.9 and counted[36] < 0.55


def test_snapshots_whose_horizon_has_only_begun_show_the_pd_over_all_of_it():
    loans, random = lent(count=30_000), np.random.default_rng(1)
    days = random.exponential(365 / -np.log1p(-loans["col_risk"])).clip(max=9999).round()
    sample = drawn(
        loans.assign(defaulted=loans["opened"] + pd.to_timedelta(days, "D")), scoring="monitoring"
    )
    rows = young_rows(sample)
    assert rows["snapshot"].nunique() == 3
    assert rows.groupby("col_risk")["label"].mean().tolist() == pytest.approx([0.1, 0.3], rel=0.15)
    assert sample.split.method == "out of time, from 2024-06-30, on 6 of 12 months"


@pytest.mark.parametrize(
    "days, scoring, start",
    [
        (520, "application", "2024-05-01"),
        (520, "monitoring", "2024-06-30"),
        (1100, "application", "2023-06-01"),
    ],
)
def test_the_tested_model_learns_nothing_that_happened_after_the_test_began(days, scoring, start):
    loans, model = lent(days, 3000), {"scoring": scoring, "test_from": pd.Timestamp(start).date()}
    first = drawn(loans, **model)
    begins = first.split.known_by
    later = (loans["opened"] + pd.Timedelta(days=40)).clip(lower=begins).where(loans.index % 3 == 0)
    second = drawn(
        loans.assign(defaulted=loans["defaulted"].where(loans["defaulted"] < begins, later)),
        **model,
    )
    one, other = (
        each.seen(True)[each.fitted_on(True)][["id", "moment", "label", "weight"]]
        for each in (first, second)
    )
    pd.testing.assert_frame_equal(one, other)
    assert first.early.sum() > 100 and one["moment"].max() < begins
    assert (first.rows["moment"][first.split.test] >= begins).all()


def test_a_mature_book_is_tested_and_refitted_on_whole_horizons():
    sample = drawn(lent(days=3000, count=2000))
    assert young_rows(sample).empty and not sample.notes
    assert (sample.rows["known"][sample.split.test] <= TODAY + pd.Timedelta(days=1)).all()


def test_a_book_with_too_few_matured_defaults_is_still_tested():
    sample = drawn(lent(count=320))
    assert (sample.matured == 1).sum() < 20
    assert sample.split.method.startswith("by borrower; not out of time")
    assert (sample.labels(held_out=True)[sample.split.test] < 0).all()


@pytest.mark.parametrize("scoring", ["application", "monitoring"])
def test_a_horizon_that_no_loan_has_lived_is_refused_with_one_that_works(scoring):
    loans = lent(days=330, count=3000, peak=90)
    with pytest.raises(InputError, match=r"No loan has lived .* horizon_months to 8 or less"):
        drawn(loans, scoring=scoring)
    assert drawn(loans, scoring=scoring, horizon_months=8).split.test.any()


def test_one_old_loan_does_not_measure_the_horizon():
    loans = lent(days=200, count=3000, peak=90)
    loans.loc[0, "opened"] = TODAY - pd.Timedelta(days=500)
    with pytest.raises(InputError, match="watched for most of a horizon of 12 months"):
        drawn(loans)


def test_whole_months_agree_with_counting_them():
    start = pd.Series(pd.date_range("2023-01-01", "2024-03-31", unit="s"))
    for end in pd.to_datetime(["2024-03-31", "2024-04-01", "2024-04-30"]):
        counted = sum(start + pd.DateOffset(months=n) <= end for n in range(1, 18))
        assert (running._whole_months(start, end) == counted).all()
