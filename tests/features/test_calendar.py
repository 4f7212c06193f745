"""Time alone must move no feature that a model is offered."""

import numpy as np
import pandas as pd

from features.books import ACCOUNTS, book_of, configured, same, table, times
from riskgraph.features.calendar import calendar_features
from riskgraph.features.measure import measure
from riskgraph.features.wording import own_phrase

LOANS = table(
    "loans",
    id=["1", "2"],
    borrower="A",
    opened=["2020-03-01", "2021-03-01"],
    founded=times("2010-03-01", "2010-03-01"),
)
YEARLY = table(
    "history",
    subject="A",
    date=["2019-12-31", "2020-12-31", "2021-12-31"],
    known=["2021-02-20", "2022-02-20", "2023-02-20"],
    margin=[1.0, 2.0, 4.0],
)


def offered(records, first, months, **model):
    """The second loan's features at the start of each month."""
    book = book_of(loans=LOANS, history={"accounts": records})
    settings = configured(history=[ACCOUNTS], thin_file={}, model={"scoring": "monitoring"} | model)
    moments = times(*pd.date_range(first, periods=months, freq="MS").astype(str))
    rows = LOANS.iloc[[1] * months].reset_index(drop=True).assign(moment=moments)
    measured = measure(book, rows, settings, None)
    return measured.values.drop(columns=list(calendar_features(book, measured, settings))), settings


def test_nothing_moves_between_filings_but_the_age_of_the_loan():
    values, settings = offered(YEARLY, "2023-03-01", 12)
    assert values.columns[values.nunique(dropna=False) > 1].tolist() == ["months on book"]
    names = ["accounts: latest margin", "accounts: change in margin", "days since the first loan"]
    same(values[names].iloc[-1], [4, 2, 364 + 1 / 86_400])
    assert values["years since founded"].round(2).eq(11).all()
    said = own_phrase("years since founded", settings).sentence(11)
    assert said == "The time from founded to the loan is 11 years"


def test_with_the_calendar_accounts_go_blank_before_the_next_arrive():
    values, _ = offered(YEARLY, "2023-03-01", 12, calendar=True)
    same(values["accounts: latest margin"][-2:], [4, np.nan])
    assert values["years since founded"].diff()[1:].gt(0).all()


def test_accounts_that_stop_are_overdue_and_then_lapse():
    values, _ = offered(YEARLY, "2023-03-01", 26)
    same(values["accounts: overdue"], [0] * 18 + [1] * 6 + [np.nan] * 2)


def test_the_age_of_a_record_stays_where_records_have_no_rhythm():
    missed = table("history", subject="A", date=["2021-05-31", "2021-06-30"], days=[30.0, 60.0])
    values, _ = offered(missed, "2021-07-01", 12)
    assert {"accounts: days since the latest record", "accounts: records"} <= set(values)
