"""Books whose records begin late, have gaps, or were loaded in steps."""

import numpy as np
import pandas as pd
import pytest

from features.books import TAPE, book_of, configured, table
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book, Load
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import position_of
from riskgraph.timeline.rows import rows_of

MONTHS = pd.date_range("2021-01-31", periods=24, freq="ME")
day = pd.Timestamp


def tape(loan, days, months=MONTHS):
    return table("history", subject=loan, date=months, known=months, dpd=days)


def on_tape(opened, *reports):
    loans = table("loans", id=list(opened), borrower=list(opened), opened=list(opened.values()))
    history = {TAPE["name"]: pd.concat(reports, ignore_index=True)}
    settings = configured({"closed": None}, history=[TAPE], default={"days_past_due": "dpd"})
    return LoanStatus(Book(MONTHS[-1], loans, history=history), settings)


def labels(status):
    rows = rows_of(status, status.book.loans, status.book.date, 1)
    return dict(zip(rows["id"], status.label(rows)["label"], strict=True))


def test_a_horizon_that_the_tape_did_not_watch_has_no_label():
    opened = {"old": "2019-01-01", "absent": "2021-02-01", "good": "2021-01-10"}
    late = tape("bad", [0.0] * 5 + [120.0] * 19)
    status = on_tape(opened | {"bad": "2021-01-10"}, tape("old", 0.0), tape("good", 0.0), late)
    assert labels(status) == {"old": -1, "absent": -1, "good": 0, "bad": 1}
    assert position_of(status).performing["loan_id"].tolist() == ["old", "good"]


def test_absence_from_a_list_of_arrears_is_good_news():
    status = on_tape({"good": "2021-01-10", "bad": "2021-01-10"}, tape("bad", 120.0, MONTHS[1:]))
    assert labels(status) == {"good": 0, "bad": 1}


def test_blanks_and_gaps_do_not_end_a_loan_for_good():
    opened = dict.fromkeys(["steady", "blank", "away", "gone"], "2021-01-01")
    status = on_tape(
        opened,
        tape("steady", 0.0),
        tape("blank", [10.0, *[np.nan] * 23]),
        tape("away", 0.0, MONTHS.delete(range(2, 8))),
        tape("gone", 0.0, MONTHS[:2]),
    )
    assert status.performing(MONTHS[6]).tolist() == [True, True, False, False]
    assert position_of(status).performing.index.tolist() == [0, 1, 2]


def outcome_as_of(date, loads=(), **columns):
    loans = table("loans", id=["1"], borrower="A", opened="2021-01-01", outcome=1.0, **columns)
    settings = configured({"closed": None, "outcome": "bad", "term": "term"})
    book = Book(day("2023-01-01"), loans, loads=loads)
    return cut(book, settings, day(date)).loans["outcome"].item()


def test_a_matured_loan_does_not_show_its_later_default():
    assert np.isnan(outcome_as_of("2021-05-01", term=3.0, defaulted="2021-07-01"))
    assert outcome_as_of("2021-07-01", term=3.0, defaulted="2021-07-01") == 1


@pytest.mark.parametrize(("date", "known"), [("2022-05-31", False), ("2022-06-01", True)])
def test_an_outcome_that_a_load_held_stays_known_from_that_load(date, known):
    loads = (Load("a", None, day("2022-06-01")), Load("b", day("2023-01-01"), day("2023-01-01")))
    assert (outcome_as_of(date, loads, term=60.0) == 1) == known


def test_regions_keep_their_earlier_indicators():
    change = {"id": "north", "column": "col_jobless", "until": day("2022-06-01"), "value": 3.0}
    regions = table("regions", id=["north"], jobless=9.0)
    book = book_of(regions=regions, replaced={"regions": pd.DataFrame([change])})
    seen = [cut(book, configured(), day(date)).regions for date in ("2022-05-31", "2022-06-01")]
    assert [rows["col_jobless"].item() for rows in seen] == [3, 9]


def test_a_tape_may_start_two_months_after_an_opening_but_not_a_year():
    opened = {"good": "2020-11-01", "bad": "2020-11-01", "survivor": "2021-01-10"}
    reports = [tape("good", 0.0), tape("bad", [0.0] * 5 + [120.0] * 19)]
    status = on_tape(opened, *reports, tape("survivor", 0.0, MONTHS[12:]))
    assert labels(status) == {"good": 0, "bad": 1, "survivor": -1}
