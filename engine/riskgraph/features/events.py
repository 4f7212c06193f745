"""Counts of a borrower's events, such as bureau enquiries and lawsuits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskgraph.features.feature import FeatureColumn, candidates
from riskgraph.features.past import (
    ALWAYS,
    SECONDS_PER_DAY,
    Past,
    RecordWindow,
    known_seconds,
    months_before,
    positions,
    records_of,
    seconds,
)
from riskgraph.intake.settings import Events

MOST_KINDS = 20
EVER = "on record"


def event_features(
    events: pd.DataFrame, rows: pd.DataFrame, table: Events
) -> Iterator[FeatureColumn]:
    """Counts by period and kind, and summaries of the events' other columns.

    All are missing for a borrower with no event known yet: no record at all is not zero.
    """
    askers, owners, own = records_of(rows["borrower"], events, "party")
    moments, known = seconds(rows["moment"]), known_seconds(own["date"], ALWAYS)
    numbers = details(own, table).select_dtypes("number")
    past = Past(askers, moments, owners, known, numbers if numbers.size else None)
    windows = {EVER: past.window()} | (_periods(past, moments) if table.date else {})
    no_record = np.where(windows[EVER].size > 0, 0.0, np.nan)

    def feature(name: str, values: np.ndarray, source: str = table.name) -> FeatureColumn:
        return FeatureColumn(name, values + no_record, "events", source, undated=table.date is None)

    for period, window in windows.items():
        yield feature(f"{table.name} {period}", window.size)
    if table.date:
        # An event without a time of day cannot be placed in an hour.
        timed = (known == seconds(own["date"]))[past.order]
        yield feature(f"{table.name} in the last hour", past.window(moments - 3600).count(timed))
        last = windows[EVER].last(np.where(past.times > ALWAYS, past.times, np.nan))
        yield feature(f"{table.name}: days since the last", (moments - last) / SECONDS_PER_DAY)
    for column, values in _categories(events, table).items():
        kinds = _first_kinds(values, events["date"])
        codes = positions(values[own.index], kinds)[past.order]
        for code, kind in enumerate(kinds):
            for period in (EVER, "in the last month", "in the last year"):
                if period in windows:
                    counts = windows[period].count(codes == code)
                    yield feature(f"{table.name} with {column} {kind} {period}", counts, column)
    for name in numbers.columns:
        for summary, values in _summaries(windows[EVER], past.arrange(numbers[name])).items():
            yield feature(f"{table.name}: {summary} {name}", values, name)


def details(events: pd.DataFrame, table: Events) -> pd.DataFrame:
    """Select only the columns listed in `features`: others, like a verdict, may come later."""
    return candidates(events, table) if table.features else events[[]]


def _periods(past: Past, moments: np.ndarray) -> dict[str, RecordWindow]:
    starts = {
        "day": moments - SECONDS_PER_DAY,
        "week": moments - 7 * SECONDS_PER_DAY,
        "month": months_before(moments, 1),
        "quarter": months_before(moments, 3),
        "year": months_before(moments, 12),
    }
    return {f"in the last {period}": past.window(start) for period, start in starts.items()}


def _categories(events: pd.DataFrame, table: Events) -> dict[str, pd.Series]:
    text = details(events, table).select_dtypes("str")
    kind = {table.kind: events["kind"]} if table.kind and table.kind not in table.ignore else {}
    return kind | {column: text[column] for column in text.columns}


def _first_kinds(kinds: pd.Series, dates: pd.Series) -> pd.Series:
    """The kinds to count: the first to appear, since later events cannot change that choice.

    Among those that appear together, as all undated ones do, the commonest come first.
    """
    codes, names = pd.factorize(kinds, sort=True)
    known, codes = known_seconds(dates, ALWAYS)[codes >= 0], codes[codes >= 0]
    first = pd.Series(known).groupby(codes).min().to_numpy()
    at_first = np.bincount(codes[known == first[codes]], minlength=len(names))
    return pd.Series(names[np.lexsort([-at_first, first])[:MOST_KINDS]])


def _summaries(window: RecordWindow, values: np.ndarray) -> dict[str, np.ndarray]:
    mean = window.mean(values)
    return {
        "lowest": window.lowest(values),
        "highest": window.highest(values),
        "mean": mean,
        "total": np.where(np.isnan(mean), np.nan, window.total(values)),
    }
