"""Features that would only count the calendar, and so move pds when nothing has happened."""

import re
from collections.abc import Iterator

import pandas as pd

from riskgraph.features.history import AGE
from riskgraph.features.measure import Measured
from riskgraph.intake.settings import History, Settings
from riskgraph.keys import within
from riskgraph.moments import DAY, DAYS_PER_MONTH
from riskgraph.timeline.book import Book

# A table has a rhythm if this share of the rows that it describes have a record that is not due.
MOST = 0.8
# Months and quarters differ in length by up to this many days.
SLACK = 4
MOST_SUBJECTS = 2_000


def calendar_features(book: Book, measured: Measured, settings: Settings) -> set[str]:
    """The features of tables with a rhythm, such as yearly accounts, that only tell the date.

    The age and the number of such records are the same for all, and a window that is shorter than
    the wait for the next record goes blank in turn. In a table without a rhythm, such as a list of
    arrears, all of these are facts about the borrower. A feature that the settings name is spared.
    """
    if settings.model.calendar:
        return set()
    found = {
        name
        for table in settings.history
        if f"{table.name}: {AGE}" in measured.values
        for name in _of_table(book.history[table.name], measured.values, table)
    }
    return found.difference(settings.bins, settings.monotone)


def _of_table(records: pd.DataFrame, values: pd.DataFrame, table: History) -> Iterator[str]:
    wait, age = _longest_wait(records), values[f"{table.name}: {AGE}"].dropna()
    if not (age <= wait + SLACK).mean() >= MOST:
        return
    for name in values.columns[values.columns.str.startswith(f"{table.name}: ")]:
        feature = name.removeprefix(f"{table.name}: ")
        window = re.fullmatch(r"(?:lowest|highest|mean) .* in (\d+) months", feature)
        short = window and int(window[1]) * DAYS_PER_MONTH + SLACK < wait
        if short or re.fullmatch(rf"{AGE}|records( in \d+ months)?", feature):
            yield name


def _longest_wait(records: pd.DataFrame) -> float:
    """How many days old a subject's latest record usually is when the next one arrives."""
    subjects = records["subject"].drop_duplicates().sort_values()
    some = records[within(records["subject"], subjects[:: len(subjects) // MOST_SUBJECTS + 1])]
    first = some.groupby(["subject", "date"], as_index=False)["known"].min()
    gap = first.groupby("subject")["date"].diff() / DAY
    return float(gap.median() + ((first["known"] - first["date"]) / DAY).quantile(0.9))
