"""After each load the book equals the lender's records, or the load was refused and did nothing."""

import os
from collections import Counter

import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.store.reading import read_book
from store.lender import FIRMS, Lender

SEEDS = int(os.environ.get("RISKGRAPH_LOAD_SEEDS", 5))
MONTHS = 4


def in_book(project):
    book = read_book(project.db, project.folder)
    loans, tape = book.loans, book.history["tape"]
    columns = ["borrower", "opened", "defaulted", "exposure", "col_sector"]
    return {
        "date": book.date.date(),
        "loans": plain(loans[columns]),
        "tape": plain(tape[["subject", "date", "col_arrears"]]),
        "paid": Counter((pair, *one) for pair, paid in project.paid().items() for one in paid),
    }


def plain(table):
    def cell(value):
        return None if pd.isna(value) else value.date() if hasattr(value, "date") else value

    return Counter(tuple(map(cell, row)) for row in table.itertuples(index=False))


def in_truth(lender):
    return {
        "date": lender.today,
        "loans": Counter(tuple(loan.values())[1:] for loan in lender.loans),
        "tape": Counter(tuple(row.values()) for row in lender.tape),
        "paid": Counter(
            (row["from"] + row["to"], str(row["date"]), row["amount"]) for row in lender.payments
        ),
    }


def loan_ids(project):
    loans = read_book(project.db, project.folder).loans
    return set(zip(loans["id"], loans["borrower"], loans["opened"], strict=True))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_book_follows_the_lenders_records(project, seed):
    lender, ids = Lender(project.folder, seed), set()
    for month in range(MONTHS):
        before = month and project.graph()
        lender.live_a_month()
        if month and lender.draw.random() < 0.3:
            slip = lender.loans[-1] | {"opened": lender.loans[-1]["opened"].replace(2042, day=1)}
            lender.write("loans", [*lender.loans[:-1], slip])
            with pytest.raises(InputError, match=r"row \d+: opened 2042"):
                project.load()
            assert project.graph() == before
        lender.export()
        totals = project.load().totals["payments"]
        assert in_book(project) == in_truth(lender)
        assert totals.amount == pytest.approx(sum(row["amount"] for row in lender.payments))
        assert ids < (ids := loan_ids(project))
        assert {firm for _, firm, _ in ids} <= set(FIRMS)
        if month == 0:
            first = {path.name: path.read_text() for path in project.folder.glob("*_*.csv")}

    # The first month's files come back, in their own place or over the latest.
    for name, text in first.items():
        (project.folder / name).write_text(text)
    try:
        project.load()
    except InputError as refusal:
        assert "older export" in str(refusal)
    assert in_book(project) == in_truth(lender)
