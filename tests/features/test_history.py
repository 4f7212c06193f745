import numpy as np
import pandas as pd
import pytest

from features.books import (
    ACCOUNTS,
    TAPE,
    asking,
    book_of,
    configured,
    random_book,
    same,
    table,
    times,
    values_of,
)
from riskgraph.features.history import delinquency
from riskgraph.features.measure import measure
from riskgraph.moments import known_at

nan = np.nan


def state(records, moment, max_age, from_newest=False):
    """The records that count at a moment, by the plainest reading of the rule."""
    seen = records[known_at(records["known"]) < moment]
    oldest = (moment - pd.Timedelta(seconds=1)).normalize() - pd.DateOffset(months=max_age)
    filed = seen["date"][seen["filed"] >= oldest]
    if from_newest and len(filed):
        oldest = filed.max() - pd.DateOffset(months=max_age)
    seen = seen[seen["known"] == seen.groupby(["subject", "date"])["known"].transform("max")]
    return seen[seen["date"] >= oldest]


@pytest.mark.parametrize(("seed", "calendar"), [(0, False), (1, False), (2, True)])
def test_against_brute_force(seed, calendar):
    book, settings, rows = random_book(seed)
    model = settings.model.model_copy(update={"calendar": calendar})
    values = measure(book, rows, settings.model_copy(update={"model": model}), None).values
    tape = book.history["tape"]
    opened = known_at(tape["subject"].map(book.loans.set_index("id")["opened"]))
    tape = tape.assign(filed=known_at(tape["known"]).clip(lower=opened))
    for n, row in rows.iterrows():
        held = book.loans[known_at(book.loans["opened"]) < row.moment]
        held = held.loc[held["borrower"] == row.borrower, "id"]
        every = state(tape[tape["subject"].isin(held)], row.moment, 9)
        own = tape[tape["subject"].isin(held) & (tape["subject"] == row.id)]
        own = state(own, row.moment, 9, from_newest=not calendar)
        by_date = [nan, nan, *own.groupby("date")["col_dpd"].max()]
        late = (own["col_repaid"] - own["date"])[known_at(own["col_repaid"]) < row.moment]
        expected = {
            "latest dpd": by_date[-1],
            "previous dpd": by_date[-2],
            "change in dpd": by_date[-1] - by_date[-2],
            "records": len(own) or nan,
            "days since the latest record": (row.moment - own["date"]).dt.total_seconds().min()
            / 86_400,
            "mean days from month to repaid": late.dt.days.mean(),
        }
        for months in (3, 6, 12):
            start = row.moment - pd.DateOffset(months=months)
            dpd = own.loc[own["date"] >= start, "col_dpd"]
            for name, value in {
                "lowest": dpd.min(),
                "highest": dpd.max(),
                "mean": dpd.mean(),
            }.items():
                expected[f"{name} dpd in {months} months"] = value
        expected["highest dpd on any of the borrower's loans, in 12 months"] = every[
            "col_dpd"
        ].max()
        same(values.loc[n, [f"tape: {name}" for name in expected]], list(expected.values()))


def test_accounts_count_from_filing_until_restated_or_too_old():
    accounts = table(
        "history",
        subject="A",
        date=["2021-12-31", "2021-12-31", "2020-12-31"],
        known=["2022-06-30", "2022-09-30", "2022-11-30"],
        margin=[5.0, -2.0, 9.0],
        opinion=["clean", "qualified", "clean"],
    )
    days = ["2022-06-30", "2022-07-01", "2022-10-01", "2022-12-01", "2024-09-30", "2024-12-02"]
    values = values_of(
        book_of(history={"accounts": accounts}), asking("A", *days), history=[ACCOUNTS]
    )
    same(values["accounts: latest margin"], [nan, 5, -2, -2, -2, nan])
    same(values["accounts: change in margin"], [nan, nan, nan, -11, -11, nan])
    opinions = values["accounts: latest opinion"].fillna("-").tolist()
    assert opinions == ["-", "clean", "qualified", "qualified", "qualified", "-"]


def test_days_late_are_seen_only_once_repaid():
    loans = table(
        "history",
        subject="A",
        date=["2022-01-01"],
        due=times("2022-01-31"),
        paid=times("2022-02-10"),
    )
    rows = asking("A", "2022-02-05", "2022-02-10T12:00", "2022-02-11")
    values = values_of(book_of(history={"accounts": loans}), rows, history=[ACCOUNTS])
    same(values["accounts: latest days from due to paid"], [nan, nan, 10])


@pytest.fixture
def bank():
    loans = table(
        "loans",
        id=["1", "2", "3"],
        borrower=["A", "A", "B"],
        opened="2022-01-15",
        closed=[None, "2022-03-10", None],
        exposure=100.0,
    )
    tape = table(
        "history",
        subject=["1", "1", "2"],
        date=["2022-01-01", "2022-02-01", "2022-02-01"],
        exposure=[90.0, nan, 70.0],
        dpd=[0.0, 30.0, 60.0],
    )
    settings = configured(history=[TAPE | {"exposure": "owed"}], default={"days_past_due": "dpd"})
    return book_of(loans=loans, history={"tape": tape}), settings


def test_a_tape_dated_by_the_first_does_not_show_the_loan_to_its_own_application(bank):
    book, settings = bank
    rows = book.loans.assign(moment=book.loans["opened"])
    assert measure(book, rows, settings, None).values.isna().all().all()


def test_an_application_that_reuses_an_id_gets_no_tape_but_sees_the_borrowers(bank):
    book, settings = bank
    rows = asking(["A", "B"], "2022-02-15", exposure=5.0).assign(id="1")
    values = measure(book, rows, settings, None).values
    same(values["tape: latest dpd"], [nan, nan])
    same(values["tape: highest dpd on any of the borrower's loans, latest"], [60, nan])


@pytest.mark.parametrize(
    ("day", "worst"), [("2022-02-01", 0), ("2022-03-01", 60), ("2022-04-01", 30)]
)
def test_delinquency_is_the_worst_of_the_open_loans(bank, day, worst):
    book, settings = bank
    same(
        delinquency(book, pd.Index(["B", "A", "?"]), pd.Timestamp(day), settings), [nan, worst, nan]
    )
