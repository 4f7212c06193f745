"""Every feature that needs no fitting, for rows that each have a moment of their own."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from riskgraph.features.attributes import own_features, recorded_later, timing_features
from riskgraph.features.derived import derived_features, operands
from riskgraph.features.earlier import earlier_loan_features
from riskgraph.features.events import details, event_features
from riskgraph.features.feature import FeatureColumn, candidates
from riskgraph.features.history import history_features
from riskgraph.features.ledger import ledger_features
from riskgraph.features.series import series_features
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import kind_of
from riskgraph.moments import END_OF_TIME
from riskgraph.timeline.book import Book

__all__ = ["Measured", "measure", "recorded_later"]


@dataclass(frozen=True)
class Measured:
    """The features' values, with the family and source of each.

    Attributes:
        values: Numbers or text, aligned with the rows.
        layer: Each feature's family, such as "borrower" or "account behaviour".
        source: The user's column that each came from or, for a count of rows, the table's name.
        undated: The features that rest on values which count as known from the start.
        left_out: The user's columns that gave no feature, each with the reason.
        operands: The columns that `[derived]` reads.
    """

    values: pd.DataFrame
    layer: dict[str, str]
    source: dict[str, str]
    undated: set[str]
    left_out: dict[str, str]
    operands: dict[str, FeatureColumn] = field(default_factory=dict)


def measure(
    book: Book, rows: pd.DataFrame, settings: Settings, spells: pd.DataFrame | None
) -> Measured:
    """Measure each row from what was known before its moment, whatever the other rows are.

    Args:
        rows: The columns of the loans table, the borrower's as `party_<column>`, and `moment`.
        spells: From `default_spells`; `None` where no other loan's outcome may be used.
    """
    features: dict[str, FeatureColumn] = {}
    for feature in _features(book, rows.reset_index(drop=True), settings, spells):
        name = feature.name
        while name in features:
            name = f"{feature.layer}: {name}"
        features[name] = feature
    values = pd.DataFrame(
        {name: _column(feature) for name, feature in features.items()},
        index=pd.RangeIndex(len(rows)),
    )
    return Measured(
        values=values.set_axis(rows.index),
        layer={name: feature.layer for name, feature in features.items()},
        source={name: feature.source for name, feature in features.items()},
        undated={name for name, feature in features.items() if feature.undated},
        left_out=_left_out(book, rows, settings),
        operands=operands(rows, settings),
    )


def _features(
    book: Book, rows: pd.DataFrame, settings: Settings, spells: pd.DataFrame | None
) -> Iterator[FeatureColumn]:
    yield from derived_features(rows, settings)
    yield from own_features(rows, settings)
    yield from timing_features(rows, settings)
    thin, loans = settings.thin_file, settings.loans
    if thin and thin.earlier_loans and loans.borrower and loans.opened:
        yield from earlier_loan_features(book, rows, settings, spells)
    for history in settings.history:
        if history.name in book.history:
            yield from history_features(book, rows, history, settings.model.calendar)
    for events in settings.events:
        if events.name in book.events:
            yield from event_features(book.events[events.name], rows, events)
    if settings.transactions:
        yield from ledger_features(book.transactions, rows, settings.transactions)
    if settings.series:
        yield from series_features(book.series, rows, settings.series)


def _column(feature: FeatureColumn) -> pd.Series:
    values = pd.Series(feature.values, copy=False)
    return values.astype("float64" if kind_of(values) == "number" else "str")


def _left_out(book: Book, rows: pd.DataFrame, settings: Settings) -> dict[str, str]:
    reasons = {}
    if (rows["moment"] == END_OF_TIME).any():
        for records, table in ((book.loans, settings.loans), (book.parties, settings.parties)):
            for column in candidates(records, table).select_dtypes("datetime") if table else []:
                reasons[column] = "a date gives an age only where loans have opening dates"
    for events in settings.events:
        if events.name in book.events:
            for column in details(book.events[events.name], events).select_dtypes("datetime"):
                reasons[column] = f"only the date of the {events.name} themselves is used"
    for column in settings.thin_file.filled if settings.thin_file else []:
        reasons[column] = "only whether it was filled is used"
    return reasons
