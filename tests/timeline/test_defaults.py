import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.books import ACCOUNTS, TAPE, book_of, configured, table
from riskgraph.errors import InputError
from riskgraph.timeline.defaults import default_spells

MONTHS = pd.date_range("2022-01-31", periods=24, freq="ME")


def tape(subject, lag=0, **column):
    months = MONTHS[: len(*column.values())]
    known = months + pd.Timedelta(days=lag)
    return table("history", subject=subject, date=months, known=known, **column)


def spells(records, rule, loans=None, history=TAPE, roles=None):
    loans = table("loans", **{"id": ["1"], "borrower": "A", "opened": "2021-06-01"} | (loans or {}))
    book = book_of(loans=loans, history={history["name"]: records})
    found = default_spells(book, configured(roles, history=[history], default=rule))
    return [(s.loan, str(s.start)[:10], str(s.cured)[:10]) for s in found.itertuples()]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([0.0, 0.0, 90.0, 91.0]), min_size=1, max_size=24), st.integers(0, 4)
)
def test_against_a_month_by_month_walk(days, cure):
    expected, in_order = [], 0
    for month, dpd in zip(MONTHS.astype(str), days, strict=False):
        in_default = bool(expected) and expected[-1][2] == "NaT"
        in_order = 0 if dpd > 90 else in_order + 1
        if dpd > 90 and not in_default:
            expected.append(("1", month, "NaT"))
        elif in_default and in_order >= max(cure, 1):
            expected[-1] = ("1", expected[-1][1], month)
    assert spells(tape("1", dpd=days), {"days_past_due": "dpd", "cure_months": cure}) == expected


def test_times_are_when_it_became_known_and_a_blank_cures_nothing():
    records = tape("1", lag=10, dpd=[20, 0, 0, np.nan, 0])
    rule = {"days_past_due": "dpd", "threshold": 15}
    assert spells(records, rule) == [("1", "2022-02-10", "2022-06-10")]


def test_filing_an_old_default_again_starts_no_new_spell():
    records = pd.concat([tape("1", dpd=[120.0, 0, 0, 0]), tape("1", lag=200, dpd=[120.0])])
    assert spells(records, {"days_past_due": "dpd"}) == [("1", "2022-01-31", "2022-04-30")]


SIBLINGS = {
    "id": ["1", "2", "3", "4", "5", "6"],
    "borrower": list("AAAAAB"),
    "opened": ["2021-01-01"] * 3 + ["2022-03-05", "2022-07-01", "2021-01-01"],
    "closed": [None, None, "2022-01-10", None, None, None],
}
SHARED = [(n, "2022-02-28", "2022-05-31") for n in "12"] + [("4", "2022-03-05", "2022-05-31")]


def test_a_default_spreads_to_the_loans_open_during_it():
    records = tape("1", dpd=[0.0, 120, 0, 0, 0])
    assert spells(records, {"days_past_due": "dpd"}, SIBLINGS) == SHARED
    assert spells(records, {"days_past_due": "dpd", "level": "loan"}, SIBLINGS) == SHARED[:1]


def test_a_flag_on_the_party():
    records = tape("A", npl=["N", "Yes", "no", "N", "N"])
    assert spells(records, {"flag": "npl"}, SIBLINGS, ACCOUNTS) == SHARED


def test_a_written_off_loan_never_cures_but_frees_its_borrower():
    loans = {"id": ["1", "2", "3"], "opened": ["2021-01-01", "2021-01-01", "2023-01-01"]}
    loans["closed"] = ["2022-02-28", None, None]
    assert spells(tape("1", dpd=[120.0, 150]), {"days_past_due": "dpd"}, loans) == [
        ("1", "2022-01-31", "NaT"),
        ("2", "2022-01-31", "2022-05-28"),
    ]


def test_a_loan_that_left_the_tape_shares_no_default():
    records = pd.concat([tape("1", dpd=[0.0] * 7 + [120]), tape("2", dpd=[0.0, 0])])
    found = spells(records, {"days_past_due": "dpd"}, {"id": ["1", "2"]}, roles={"closed": None})
    assert found == [("1", "2022-08-31", "NaT")]


def test_default_dates_alone_stay_with_their_loan_and_a_tape_can_cure_them():
    loans, records = {"id": ["1", "2"], "defaulted": ["2022-01-15", None]}, tape("1", dpd=[0.0] * 5)
    assert spells(records, None, loans) == [("1", "2022-01-15", "NaT")]
    rule = {"days_past_due": "dpd", "level": "loan"}
    assert spells(records, rule, loans) == [("1", "2022-01-15", "2022-04-30")]


@pytest.mark.parametrize(("key", "says"), [("flag", "holds 'late'"), ("days_past_due", "numbers")])
def test_values_that_cannot_be_read_are_refused(key, says):
    with pytest.raises(InputError, match=says):
        spells(tape("1", state=["0", "late"]), {key: "state"})
