"""Rows: a loan at the moment it is scored, with what was known of it and of its borrower.

A row has the columns of the loans table, the borrower's attributes as `party_<column>`, its
`moment`, and the date of the network `snapshot` that it may see (missing in a book without dates).
"""

import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE, attributes
from riskgraph.moments import TIME, end_of
from riskgraph.timeline.asof import values_at
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.schedule import last_snapshot_before


def rows_of(
    status: LoanStatus,
    loans: pd.DataFrame,
    date: pd.Timestamp | None,
    step_months: int,
    monthly_from: pd.Timestamp | None = None,
) -> pd.DataFrame:
    """Rows for `loans`, scored on `date`.

    Under application scoring a loan is seen from its opening, with the last of the snapshots taken
    every `step_months` before it, or every month if it opened after the day `monthly_from`.
    Otherwise it is seen from the end of `date`.
    """
    loans = loans.reset_index(drop=True)
    moments = pd.Series(end_of(date), index=loans.index, dtype=TIME)
    if status.dated and not status.monitoring:
        moments = loans["opened"].clip(upper=end_of(date)).fillna(moments)
        return rows_at(status.book, loans, moments, step_months, monthly_from)
    snapshots = pd.Series(pd.NaT if date is None else date, index=loans.index, dtype=TIME)
    return _describe(status.book, loans, moments).assign(moment=moments, snapshot=snapshots)


def rows_at(
    book: Book,
    loans: pd.DataFrame,
    moments: pd.Series,
    step_months: int,
    monthly_from: pd.Timestamp | None,
) -> pd.DataFrame:
    """Rows for `loans`, each seen from a moment of its own, as an application is."""
    loans, moments = loans.reset_index(drop=True), moments.reset_index(drop=True).astype(TIME)
    snapshots = last_snapshot_before(moments, step_months)
    snapshots = snapshots.mask(moments >= end_of(monthly_from), last_snapshot_before(moments, 1))
    return _describe(book, loans, moments).assign(moment=moments, snapshot=snapshots)


def _describe(book: Book, loans: pd.DataFrame, moments: pd.Series) -> pd.DataFrame:
    replaced = book.replaced.get("loans")
    if replaced is not None:
        # Outcomes are labels, read at the as-of date; only what describes the loan goes back.
        describes = replaced["column"].str.startswith(ATTRIBUTE)
        replaced = replaced[describes | replaced["column"].isin(["benchmark", "exposure"])]
    borrowers = loans[["borrower"]].rename(columns={"borrower": "id"})
    parties = borrowers.merge(book.parties, on="id", how="left")
    parties = values_at(parties, book.replaced.get("parties"), moments)
    described = values_at(loans, replaced, moments)
    # The copy joins the columns into a few blocks, which a wide table needs to grow cheaply.
    return pd.concat([described, attributes(parties).add_prefix("party_")], axis=1).copy()
