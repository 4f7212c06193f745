"""Features from dated attributes: a monthly loan tape, yearly accounts, loans held elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from riskgraph.features.feature import FeatureColumn, candidates
from riskgraph.features.past import (
    ALWAYS,
    NEVER,
    SECONDS_PER_DAY,
    Past,
    RecordWindow,
    known_seconds,
    months_before,
    own_loans,
    records_of,
    seconds,
)
from riskgraph.features.revisions import Filings, as_filed, restated_at
from riskgraph.intake.settings import History, Settings
from riskgraph.timeline.book import Book
from riskgraph.timeline.tapes import arrears, ended

WINDOW_MONTHS = (3, 6, 12)
AGE = "days since the latest record"
# A record is overdue after this many times the gap between the two before it.
OVERDUE = 1.5

# Each item is a feature's name after the table's, its values, and the column it came from.
Measures = Iterator[tuple[str, np.ndarray | pd.Series, str]]


@dataclass(frozen=True)
class HistoryRecords:
    """A history table's records, with each scored row's subject (`askers`) and moment."""

    askers: np.ndarray
    moments: np.ndarray
    oldest: np.ndarray
    filings: Filings
    records: pd.DataFrame

    def only(self, which: np.ndarray) -> "HistoryRecords":
        return replace(self, filings=self.filings[which], records=self.records[which])

    def from_newest(self, months: int) -> "HistoryRecords":
        """With `months` counted back from each row's newest record, if it was filed within them.

        What a row sees then changes when a record arrives, and not on an anniversary.
        """
        past = Past(self.askers, self.moments, self.filings.owners, self.filings.known)
        newest = past.window(self.oldest).highest(past.arrange(self.filings.dates))
        back = months_before(np.nan_to_num(newest).astype(np.int64), months)
        return replace(self, oldest=np.where(np.isnan(newest), self.oldest, back))

    def state(self, ties: pd.DataFrame) -> RecordWindow:
        """Each row's records that were known, not restated and not too old."""
        past = as_filed(self.askers, self.moments, self.oldest, self.filings, ties)
        return past.window(self.oldest)

    def recent(self, past: Past, months: int) -> RecordWindow:
        return past.window(np.maximum(months_before(self.moments, months), self.oldest))

    def latest(self, values: np.ndarray) -> np.ndarray:
        """The latest of `values` that is not missing."""
        given = ~np.isnan(values)
        window = self.only(given).state(pd.DataFrame(values[given]))
        return window.split_newest()[1].highest(window.past.arrange(values[given]))


def history_features(
    book: Book, rows: pd.DataFrame, table: History, calendar: bool = False
) -> Iterator[FeatureColumn]:
    """What the table said of each row's loan or borrower, as it stood at the row's moment.

    With `calendar`, each record lapses by itself at the table's `max_age_months`.
    """
    own, of_borrower = _history_records(book, rows, table)
    own = own if calendar else own.from_newest(table.max_age_months)
    parts = [_values(own, table), _gaps(own, table)]
    if of_borrower is not None:
        parts.append(_worst(of_borrower, table))
    for part in parts:
        for name, values, source in part:
            yield FeatureColumn(f"{table.name}: {name}", values, "history", source)


def delinquency(
    book: Book, parties: pd.Index, moment: pd.Timestamp, settings: Settings
) -> pd.Series:
    """Each party's latest days past due, the worst of its open loans; missing if none is known.

    Where `[default]` names only a flag, it is that flag as 1 or 0.
    """
    worst = pd.Series(np.nan, index=parties)
    if settings.default is None:
        return worst
    loans = book.loans[known_seconds(ended(book, settings)) >= seconds(np.array(moment))]
    for table in _present(book, settings):
        rows = loans if table.loan else pd.DataFrame({"borrower": parties})
        history = _history_records(book, rows.assign(moment=moment), table)[0]
        days, flag = arrears(history.records, settings.default)
        latest = pd.Series(history.latest(days if settings.default.past_due else flag))
        by_party = latest.groupby(rows["borrower"].array).max()
        worst[:] = np.fmax(worst.to_numpy(), by_party.reindex(parties).to_numpy())
    return worst


def _present(book: Book, settings: Settings) -> list[History]:
    return [table for table in settings.history if table.name in book.history]


def _history_records(
    book: Book, rows: pd.DataFrame, table: History
) -> tuple[HistoryRecords, HistoryRecords | None]:
    """Match the records to the rows by subject and, for a tape of loans, also by borrower."""
    moments = seconds(rows["moment"])
    last_day = (moments - 1) // SECONDS_PER_DAY * SECONDS_PER_DAY
    oldest = months_before(last_day, table.max_age_months)
    if not table.loan:
        askers, owners, records = records_of(rows["borrower"], book.history[table.name], "subject")
        filings = _filings(owners, records, ALWAYS)
        return HistoryRecords(askers, moments, oldest, filings, records), None

    borrowers, of_loan, loans = records_of(rows["borrower"], book.loans, "borrower")
    _, owners, records = records_of(loans["id"], book.history[table.name], "subject")
    # A tape dated by the first of the month must not show a loan before it is opened.
    filings = _filings(owners, records, known_seconds(loans["opened"], ALWAYS)[owners])
    own = HistoryRecords(own_loans(rows, loans), moments, oldest, filings, records)
    return own, replace(own, askers=borrowers, filings=replace(filings, owners=of_loan[owners]))


def _filings(owners: np.ndarray, records: pd.DataFrame, not_before: np.ndarray | int) -> Filings:
    dates = seconds(records["date"])
    filed = known_seconds(records["known"])
    known = np.maximum(np.maximum(filed, dates), not_before)
    return Filings(owners, dates, known, restated_at(owners, dates, filed))


def _values(history: HistoryRecords, table: History) -> Measures:
    columns = candidates(history.records, table).select_dtypes(exclude="datetime")
    state = history.state(columns)
    past = state.past
    recent = {months: history.recent(past, months) for months in WINDOW_MONTHS}
    earlier, newest = state.split_newest()
    previous = earlier.split_newest()[1]

    age = (history.moments - state.last(past.times)) / SECONDS_PER_DAY
    yield AGE, age, table.name
    waited = history.moments - newest.highest(past.arrange(history.filings.known))
    gap = state.last(past.times) - earlier.last(past.times)
    yield "overdue", np.where(np.isnan(age), np.nan, waited > OVERDUE * gap), table.name
    no_record = np.where(state.size > 0, 0.0, np.nan)
    yield "records", state.size + no_record, table.name
    for months, window in recent.items():
        yield f"records in {months} months", window.size + no_record, table.name
    for column in columns.select_dtypes("str").columns:
        text = columns[column].array.take(state.last(np.append(past.order, -1)), allow_fill=True)
        yield f"latest {column}", pd.Series(text), column
    for column in columns.select_dtypes("number").columns:
        values = past.arrange(columns[column])
        latest, before = newest.highest(values), previous.highest(values)
        yield f"latest {column}", latest, column
        yield f"previous {column}", before, column
        yield f"change in {column}", latest - before, column
        for months, window in recent.items():
            yield f"lowest {column} in {months} months", window.lowest(values), column
            yield f"highest {column} in {months} months", window.highest(values), column
            yield f"mean {column} in {months} months", window.mean(values), column


def _worst(history: HistoryRecords, table: History) -> Measures:
    """The highest values on any of the borrower's loans, which an application can see too."""
    columns = candidates(history.records, table).select_dtypes("number")
    state = history.state(columns[[]])
    windows = {"latest": state.split_newest()[1]}
    windows |= {f"in {months} months": history.recent(state.past, months) for months in (3, 12)}
    for column in columns.columns:
        values = state.past.arrange(columns[column])
        for period, window in windows.items():
            name = f"highest {column} on any of the borrower's loans, {period}"
            yield name, window.highest(values), column


def _gaps(history: HistoryRecords, table: History) -> Measures:
    """Days between a record's dates, such as from due to repaid, once both have passed."""
    dates = candidates(history.records, table).select_dtypes("datetime")
    dates.insert(0, table.date, history.records["date"], allow_duplicates=True)
    for (start, starts), (end, ends) in combinations(dates.items(), 2):
        passed = np.maximum(known_seconds(starts), known_seconds(ends))
        filings = replace(history.filings, known=np.maximum(history.filings.known, passed))
        days = ((seconds(ends) - seconds(starts)) / SECONDS_PER_DAY)[passed < NEVER]
        window = replace(history, filings=filings).only(passed < NEVER).state(pd.DataFrame(days))
        values, name = window.past.arrange(days), f"days from {start} to {end}"
        yield f"latest {name}", window.split_newest()[1].highest(values), str(end)
        yield f"lowest {name}", window.lowest(values), str(end)
        yield f"highest {name}", window.highest(values), str(end)
        yield f"mean {name}", window.mean(values), str(end)
