"""Loans files that have a row for each loan and month."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.errors import InputError
from riskgraph.intake.sources import sources
from riskgraph.timeline.asof import maturity


@pytest.fixture(scope="module")
def loans_of(read):
    return lambda rows, more="": read("loans", rows.to_csv(index=False), f'outcome = "bad"\n{more}')


def panel(seed=0):
    """Forty loans with six rows each. The first ten turn bad in their last."""
    random = np.random.default_rng(seed)
    loans = pd.DataFrame({"id": range(40), "first": random.integers(1, 9, 40)})
    loans["amount"] = random.permutation(40) * 1_000 + 5_000
    rows = loans.merge(pd.DataFrame({"age": range(6)}), how="cross")
    rows["time"] = rows.pop("first") + rows["age"]
    rows["month"] = pd.to_datetime(
        {"year": 2020 + rows.time // 12, "month": rows.time % 12 + 1, "day": 1}
    )
    rows["bad"] = ((rows["id"] < 10) & (rows["age"] == 5)).astype(int)
    return rows.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    ("dropped", "more"),
    [
        (["month"], ""),
        (["time"], ""),
        (["time"], 'opened = "month"'),
        (["month"], 'id = "id"'),
        (["month"], 'id = ["id", "time"]'),
        (["month", "id"], ""),
    ],
)
def test_a_tape_never_loads_as_many_loans(loans_of, dropped, more):
    with pytest.raises(InputError, match=r'is a tape.* period = "(time|month)"'):
        loans_of(panel().drop(columns=dropped), more)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 1_000), st.sampled_from(["time", "month"]))
def test_a_period_gives_each_loan_its_first_row_and_its_end(loans_of, seed, period):
    loans = loans_of(panel(seed), f'id = "id"\nperiod = "{period}"')
    assert len(loans) == 40
    assert set(loans["col_age"]) == {0}
    assert set(loans["id"][loans["outcome"] == 1]) == set(map(str, range(10)))
    assert f"col_{period}" not in loans


def test_a_tape_may_come_a_month_to_a_file(tmp_path, settings_of):
    for time, rows in panel().groupby("time"):
        rows.to_csv(tmp_path / f"tape_{time}.csv", index=False)

    def read(more):
        (source,) = sources(settings_of(f'[loans]\nfile = "tape_*.csv"\noutcome = "bad"\n{more}'))
        return pd.concat(source.read(tmp_path, source.files(tmp_path), {}))

    with pytest.raises(InputError, match="is a tape"):
        read("")
    loans = read('id = "id"\nperiod = "time"')
    assert (len(loans), loans["outcome"].sum(), loans["col_age"].max()) == (40, 10, 0)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1_000), st.integers(2, 24), st.integers(5, 150))
def test_borrowers_who_come_back_make_no_tape(loans_of, seed, months, customers):
    random = np.random.default_rng(seed)
    drawn = {"customer_id": customers, "month": months, "score": 60, "bad": 2}
    loans = pd.DataFrame({name: random.integers(0, top, 300) for name, top in drawn.items()})
    assert len(loans_of(loans)) == 300


def test_a_loan_for_each_branch_and_month_makes_no_tape(loans_of):
    months = pd.date_range("2023-01-01", periods=6, freq="MS")
    grid = pd.merge(pd.Series(range(30), name="branch"), months.to_frame(name="start"), how="cross")
    grid = grid.assign(size=np.random.default_rng(0).random(180), bad=0)
    assert len(loans_of(grid)) == 180
    grid.insert(0, "maturity", grid["start"] + pd.DateOffset(years=5))
    grid = grid.assign(id=range(180), region=grid["branch"] // 10)
    assert len(loans_of(grid, 'id = "id"\nopened = "start"')) == 180


def test_a_named_borrower_may_take_a_loan_each_month(loans_of):
    assert len(loans_of(panel(), 'borrower = "id"')) == 240


@pytest.mark.parametrize("unit", ["months", "days"])
def test_a_term_from_a_maturity_runs_out_on_that_day(loans_of, settings_of, unit):
    random = np.random.default_rng(0)
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D")
    due = opened + pd.to_timedelta(random.integers(0, 4000, 300), "D")
    rows = pd.DataFrame({"start": opened, "due": due.where(due.day != 9), "bad": 0})
    more = f'opened = "start"\nmatures = "due"\nterm_unit = "{unit}"'
    settings = settings_of(f'[loans]\nfile = "a"\noutcome = "bad"\n{more}')
    found = maturity(loans_of(rows, more), settings)
    np.testing.assert_array_equal(found, rows["due"].astype(found.dtype))
    with pytest.raises(InputError, match="before the loan's opening"):
        loans_of(rows.assign(due="2019-12-31"), more)
