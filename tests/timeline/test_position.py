import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.books import ACCOUNTS, TAPE, configured, same, table
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import position_of

MONTHS = pd.date_range("2022-01-31", periods=8, freq="ME")
BALANCES = TAPE | {"exposure": "balance"}
LATE = {"days_past_due": "dpd"}


def position(loans, records=None, roles=None, day=MONTHS[-1], history=BALANCES, **sections):
    loans = table("loans", **{"opened": "2021-06-01"} | loans)
    tapes = {} if records is None else {history["name"]: records}
    chosen = configured(roles, history=[history] if tapes else [], **sections)
    book = cut(Book(MONTHS[-1], loans, history=tapes), chosen, pd.Timestamp(day))
    return position_of(LoanStatus(book, chosen))


def tape(**days):
    """Each loan owes 100 in January, and 10 less in each month after."""
    rows = [
        {"subject": loan, "date": MONTHS[month], "exposure": 100.0 - 10 * month, "dpd": float(dpd)}
        for loan, late in days.items()
        for month, dpd in enumerate(late)
    ]
    return table("history", **pd.DataFrame(rows))


def test_open_loans_have_the_tapes_balance_arrears_and_defaults():
    loans = {
        "id": list("abcdef"),
        "borrower": list("ABCCEF"),
        "exposure": 500.0,
        "closed": [None, None, None, None, "2022-02-10", None],
    }
    records = tape(a=[0, 0, 0], b=[0, 0, 30], c=[90, 120, 150], d=[0, 0, 0], e=[0])
    found = position(loans, records, {"exposure": "amount"}, MONTHS[2], default=LATE)
    assert found.loans["loan_id"].tolist() == list("abcdf")
    assert found.loans["status"].tolist() == ["current", "arrears", "default", "default", "current"]
    same(found.loans["exposure"], [80, 80, 80, 80, 500])
    same(found.loans["days_past_due"], [0, 30, 150, 0, np.nan])
    assert found.defaulted["default_date"].tolist() == [MONTHS[1]] * 2
    assert found.totals().loc["total"].tolist() == [5, 820]
    assert found.borrowers().loc["C"].tolist() == [2, "default", 160, 150, MONTHS[1]]
    assert "1 open loan has no balance on the tape" in found.notes[0]
    assert "An lgd of 0.45 is assumed" in found.notes[1]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 8), max_size=3), st.integers(0, 7), st.sampled_from([LATE, None]))
def test_without_closing_dates_the_total_is_the_tapes_on_every_date(lengths, month, rule):
    days = {f"l{n}": [0] * length for n, length in enumerate([8, 8, 8, *lengths])}
    records = tape(**days, late=[0, 30, 60, 90, 120, 150, 180, 210])
    ids = [*days, "late"]
    loans = {"id": ids, "borrower": ids, "term": 9.0}  # It runs out in March.
    found = position(loans, records, {"closed": None, "term": "term"}, MONTHS[month], default=rule)
    edition = records[records["date"] == MONTHS[month]]
    assert found.loans["loan_id"].tolist() == edition["subject"].tolist()
    assert found.loans["exposure"].sum() == edition["exposure"].sum()


def test_loans_that_report_on_different_days_stay_open():
    records = tape(a=[0, 0, 0], b=[0, 0, 0], c=[0, 0, 0])
    records.loc[records["subject"] == "c", ["date", "known"]] -= pd.Timedelta(days=15)
    loans = {"id": list("abc"), "borrower": list("ABC")}
    assert len(position(loans, records, {"closed": None}, MONTHS[2], default=LATE).loans) == 3


def test_a_loan_that_left_a_list_of_arrears_is_current():
    loans = {"id": list("abc"), "borrower": list("ABC"), "exposure": 1.0}
    found = position(loans, tape(a=[30], b=[30, 60]), day=MONTHS[1], default=LATE)
    same(found.loans["days_past_due"], [0, 60, 0])


def test_a_bad_outcome_is_open_only_where_the_book_says_that_it_is_not_closed():
    loans = {"id": list("abc"), "borrower": list("ABC"), "outcome": [1, 0, np.nan]}
    assert position(loans, roles={"outcome": "bad"}).loans["status"].tolist() == [
        "default",
        "current",
    ]
    assert position(loans, roles={"outcome": "bad", "closed": None}).loans.index.tolist() == [2]


@pytest.mark.parametrize(("given", "assumed"), [(0.4, 0.4), (np.nan, 0.45)])
def test_a_blank_lgd_is_the_mean_of_the_books_others_or_the_usual(given, assumed):
    loans = {"id": ["a", "b"], "borrower": "A", "outcome": [1, np.nan], "lgd": [given, np.nan]}
    found = position(loans, roles={"outcome": "bad", "closed": None, "lgd": "lgd"})
    assert found.loans["lgd"].tolist() == [assumed]
    assert f"no lgd; {assumed} is assumed" in found.notes[-1]


def test_a_borrowers_total_is_shared_among_the_loans_that_it_includes():
    loans = {
        "id": list("abc"),
        "borrower": "A",
        "exposure": [300.0, 100, 7],
        "opened": ["2021-01-01", "2021-01-01", "2022-03-01"],
    }
    owed = table("history", subject=["A"], date="2022-02-28", exposure=50.0)
    found = position(loans, owed, history=ACCOUNTS | {"exposure": "owed"})
    same(found.loans["exposure"], [37.5, 12.5, 7])


def test_a_book_with_nothing_open_has_an_empty_position():
    found = position({"id": ["a"], "borrower": "A", "closed": "2022-02-01"}, tape(a=[0]))
    assert found.totals().loc["total"].tolist() == [0, 0]
    assert found.borrowers().empty
