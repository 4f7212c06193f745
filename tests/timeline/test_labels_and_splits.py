"""Labels against their definition, and splits against the rule of time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import empty_table
from riskgraph.moments import add_months
from riskgraph.timeline.asof import cut, resolve_date
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.rows import rows_of
from riskgraph.timeline.schedule import monitoring_dates
from riskgraph.timeline.splits import sample_weights, split_rows

START, END = pd.Timestamp("2018-01-01"), pd.Timestamp("2023-12-31")
seeded = settings(max_examples=15, deadline=None, derandomize=True)


def configured(model=None, **roles):
    loans = {"file": "loans.csv", "opened": "opened", **roles}
    return Settings.model_validate({"loans": loans, "model": model or {}})


def random_book(seed, count=600):
    random, blank = np.random.default_rng(seed), empty_table("loans")
    opened = START + pd.to_timedelta(random.integers(0, 2190, count), "D")
    failed = opened + pd.to_timedelta(random.integers(1, 700, count), "D")
    bad = (random.random(count) < 0.5) & (failed <= END)
    ids = [f"L{number:04}" for number in range(count)]
    columns = {"id": ids, "borrower": ids, "opened": opened, "defaulted": failed.where(bad)}
    loans = pd.DataFrame(columns | {"term": 24.0}).reindex(columns=blank.columns)
    return Book(END, loans.astype(blank.dtypes))


def labelled(book, config, date):
    status = LoanStatus(cut(book, config, date), config)
    rows = rows_of(status, status.book.loans, date, 1)
    return rows.join(status.label(rows))


@seeded
@given(st.integers(0, 999), st.integers(400, 2190), st.sampled_from([3, 12]))
def test_a_label_waits_for_its_whole_horizon(seed, day, horizon):
    book, date = random_book(seed, 80), START + pd.Timedelta(days=day)
    rows = labelled(book, configured({"horizon_months": horizon}, defaulted="defaulted"), date)
    expected = {}
    for loan in book.loans[book.loans["opened"] <= date].itertuples():
        end = loan.opened + pd.Timedelta(days=1) + pd.DateOffset(months=horizon)
        expected[loan.id] = -1 if end > date + pd.Timedelta(days=1) else int(loan.defaulted < end)
    assert dict(zip(rows["id"], rows["label"], strict=True)) == expected


def test_a_bad_outcome_without_a_date_waits_for_maturity():
    book = random_book(0)
    loans = book.loans.assign(outcome=book.loans["defaulted"].notna() * 1.0)
    loans["defaulted"] = loans["closed"]
    rows = labelled(Book(END, loans), configured(outcome="bad", term="term"), END)
    matured = add_months(rows["opened"], 24) <= END
    assert (rows["label"] == rows["outcome"].where(matured, -1)).all()
    assert (rows["outcome"][~matured] == 1).any()


def test_outcomes_taken_as_given_have_no_past():
    with pytest.raises(InputError, match="which outcomes were known"):
        resolve_date(random_book(0), configured(outcome="bad"), "2022-01-01")


@seeded
@given(st.integers(0, 999))
def test_training_outcomes_are_known_before_the_test_begins(seed):
    config = configured(defaulted="defaulted")
    rows = labelled(random_book(seed), config, END)
    split = split_rows(rows, config.model, dated=True)
    begins = rows["moment"][split.test].min()
    assert split.out_of_time
    assert rows["known"][split.train].max() <= begins
    assert rows["moment"][split.unlabelled].max() < begins


@seeded
@given(st.integers(13, 120), st.sampled_from([3, 6, 12]), st.integers(2, 9))
def test_snapshots_are_few_and_their_horizons_have_passed(months, horizon, limit):
    as_of = START + pd.DateOffset(months=months, days=10)
    dates = monitoring_dates(START, as_of, horizon, limit, None)
    assert 0 < len(dates) <= limit and dates == sorted(set(dates))
    assert all(date.is_month_end and date >= START for date in dates)
    assert dates[-1] + pd.offsets.MonthEnd(horizon) == as_of - pd.offsets.MonthEnd(1)


def test_sampling_keeps_every_default_and_the_default_rate():
    rows = labelled(random_book(0, 20_000), configured(defaulted="defaulted"), END)
    weight = pd.Series(sample_weights(rows, 2000, seed=0))
    assert (weight[rows["label"] == 1] == 1).all()
    good = weight[rows["label"] == 0]
    assert (good > 0).sum() == pytest.approx(2000, rel=0.1)
    assert good.sum() == pytest.approx(len(good), rel=0.1)


def test_one_undated_outcome_or_an_unlabelled_test_split_leaves_it_out_of_time():
    config = configured({"split": "part"}, defaulted="defaulted")
    rows = labelled(random_book(0), config, END)
    rows["split"] = np.where(rows["label"] < 0, "test", "train")
    rows.loc[rows["moment"].idxmin(), "known"] = pd.NaT
    split = split_rows(rows, config.model, dated=True)
    assert split.out_of_time and not split.train[rows["moment"].idxmin()]
