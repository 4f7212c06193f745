"""For how long each loan was watched for a default, and how the watch ended."""

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.moments import DAY, DAYS_PER_MONTH, TIME, end_of, known_at
from riskgraph.timeline.asof import maturity
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.tapes import OFF_THE_TAPE, lists_everyone, tapes

# Calendar months differ from the mean one by up to this share of it.
SLACK = 0.1
# A loan that closes within so long of its maturity was not prepaid.
LAST_INSTALMENT = 31 * DAY


def months_between(start: pd.Series | pd.Timestamp, end: pd.Series | pd.Timestamp) -> pd.Series:
    """Mean months, with their fraction."""
    return (end - start) / DAY / DAYS_PER_MONTH


def months_begun(start: pd.Series | pd.Timestamp, end: pd.Series) -> pd.Series:
    """The month, counted from 1 at `start`, in which `end` falls."""
    return np.ceil(months_between(start, end) - SLACK).clip(lower=1)


def openings(status: LoanStatus) -> pd.Series:
    """When each loan opened or, in a book without openings, when a tape first listed it."""
    opened = status.book.loans["opened"]
    if status.settings.loans.opened or (listings := _listings(status)) is None:
        return opened
    return _first_listed(status, listings).dt.normalize() + DAY


def lifetimes(status: LoanStatus) -> pd.DataFrame:
    """The loans that were watched, each until its first default, its end or the book's date.

    The columns are the times `opened`, `since` and `until`; `defaulted` and `prepaid`; and the ages
    in whole months at `entry` and at the end, `duration`. The index is that of the book's loans.
    A loan that was in default when its records begin is left out, as is one whose default has no
    date.
    """
    loans, now = status.book.loans, end_of(status.book.date)
    opened, due = openings(status), maturity(loans, status.settings)
    first = status.spells.groupby("loan")["start"].min().reindex(loans["id"]).set_axis(loans.index)
    # A tape shows only later that a loan has left it, but one that matured was not at risk then.
    ended = status.ended.mask(status.ended.between(due, due + 2 * OFF_THE_TAPE), due)
    until = first.fillna(ended.where(ended < now)).fillna(now)
    since = _watched_from(status, opened, until)
    table = pd.DataFrame({"opened": opened, "since": since, "until": until}).assign(
        defaulted=first.notna(),
        prepaid=first.isna() & (ended < now) & ~(ended >= due - LAST_INSTALMENT),
    )
    seen = (known_at(until) > known_at(since)) & ~(first.isna() & (loans["outcome"] == 1))
    table = table[seen & opened.notna()]
    entry = months_between(table["opened"], table["since"]).round().clip(lower=0)
    ran = months_between(table["opened"], table["until"]).round().clip(lower=entry)
    left = months_begun(table["opened"], table["until"]).clip(lower=entry + 1)
    duration = left.where(table["defaulted"] | table["prepaid"], ran)
    return table.assign(entry=entry.astype(np.int64), duration=duration.astype(np.int64))


def _watched_from(status: LoanStatus, opened: pd.Series, until: pd.Series) -> pd.Series:
    """When a default would first have shown: the loans that failed earlier are in no file."""
    start = status.recorded_from()
    since = opened.clip(lower=start)
    if (listings := _listings(status)) is None:
        return since
    editions = np.sort(listings["known"].unique())
    gap = np.median(np.diff(editions)) if len(editions) > 1 else 0 * DAY
    wait, listed = gap + LAST_INSTALMENT, _first_listed(status, listings)
    joined_late = listed > opened.clip(lower=editions[0]) + wait
    missed = listed.isna() & (until > since + wait) & (status.settings.loans.defaulted is None)
    return since.mask(joined_late, listed).mask(missed).astype(TIME)


def _listings(status: LoanStatus) -> pd.DataFrame | None:
    """The rows of the first tape that lists every loan, if there is one."""
    book, settings = status.book, status.settings
    if reported := tapes(book, settings, of_loans=True):
        return next(filter(lists_everyone, reported), None)
    names = [table.name for table in settings.history if table.loan and table.exposure]
    return next((book.history[name] for name in names if len(book.history.get(name, ()))), None)


def _first_listed(status: LoanStatus, listings: pd.DataFrame) -> pd.Series:
    ids = status.book.loans["id"]
    first = listings[within(listings["subject"], ids)].groupby("subject")["known"].min()
    return first.reindex(ids).set_axis(ids.index).astype(TIME)
