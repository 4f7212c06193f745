"""The borrower's other loans in the book, as they stood at the moment."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskgraph.features.attributes import aged_at
from riskgraph.features.feature import FeatureColumn, allowed
from riskgraph.features.past import (
    ALWAYS,
    NEVER,
    SECONDS_PER_DAY,
    Past,
    known_seconds,
    months_before,
    own_loans,
    positions,
    ratio,
    records_of,
    seconds,
)
from riskgraph.intake.settings import Settings
from riskgraph.timeline.asof import defaults_are_dated, outcomes_are_given, values_at
from riskgraph.timeline.book import Book
from riskgraph.timeline.tapes import ended, resolved

LAYER = "earlier loans"


class OtherLoans:
    """The loans of each row's borrower that were opened before its moment, but for its own."""

    def __init__(self, book: Book, rows: pd.DataFrame, settings: Settings) -> None:
        self._askers, self._owners, loans = records_of(rows["borrower"], book.loans, "borrower")
        self.loans = _as_granted(loans, book.replaced.get("loans"))
        self.moments, self.opened = seconds(rows["moment"]), known_seconds(loans["opened"], ALWAYS)
        self.own = own_loans(rows, loans)
        self.end = known_seconds(ended(replace(book, loans=self.loans), settings))

    def past(self, times: np.ndarray) -> Past:
        return Past(self._askers, self.moments, self._owners, times, self.loans[["exposure"]])

    def reached(
        self, times: np.ndarray, weights: pd.Series | None = None, by: np.ndarray | None = None
    ) -> np.ndarray:
        """The count, or summed weights, of the loans whose time came before `by` or the moment."""
        by = self.moments if by is None else by
        times = np.maximum(times, self.opened)
        each = np.ones(len(times)) if weights is None else weights.fillna(0).to_numpy()
        itself = np.append(each, 0)[self.own] * (np.append(times, NEVER)[self.own] < by)
        past = self.past(times)
        return past.window(end=by).total(past.arrange(each)) - itself


def earlier_loan_features(
    book: Book, rows: pd.DataFrame, settings: Settings, spells: pd.DataFrame | None
) -> Iterator[FeatureColumn]:
    """Yield counts and amounts of the borrower's other loans and, given `spells`, outcomes."""
    others = OtherLoans(book, rows, settings)
    loans, moments, opened, end = others.loans, others.moments, others.opened, others.end
    past = others.past(known_seconds(loans["opened"]))
    previous = past.window(end=known_seconds(rows["opened"]))
    count, older = others.reached(opened), others.reached(opened, by=months_before(moments, 12))
    clock = seconds(aged_at(rows, settings))
    measured = {
        "earlier loans": count,
        "earlier loans in the last year": count - older,
        "earlier loans still open": count - others.reached(end),
        "days since the first loan": (clock - previous.first(past.times)) / SECONDS_PER_DAY,
        "days since the previous loan": (clock - previous.last(past.times)) / SECONDS_PER_DAY,
    }
    # Without another loan there is no record, good or bad.
    no_record = np.where(count > 0, 0.0, np.nan)
    if spells is not None and not outcomes_are_given(settings):
        dated = defaults_are_dated(settings)
        over = end if dated else known_seconds(resolved(replace(book, loans=loans), settings))
        bad = _went_bad(loans, over, settings, spells)
        clean = others.reached(over) - others.reached(np.maximum(over, bad))
        measured["earlier loans that defaulted"] = others.reached(bad) + no_record
        measured["earlier loans ended without default"] = clean + no_record
    yield from (FeatureColumn(name, values, LAYER, LAYER) for name, values in measured.items())

    source, amounts = settings.loans.exposure, loans["exposure"]
    if source and allowed(source, settings.loans):
        step = ratio(rows["exposure"].to_numpy(), previous.last(past.arrange(amounts)))
        lent = others.reached(opened, amounts) - others.reached(end, amounts)
        yield FeatureColumn(f"{source} against the previous loan", step, LAYER, source)
        yield FeatureColumn(f"{source} of earlier loans still open", lent.round(4), LAYER, source)


def _as_granted(loans: pd.DataFrame, replaced: pd.DataFrame | None) -> pd.DataFrame:
    """The loans with their first amounts and terms, whatever a later load made of them."""
    if replaced is not None:
        replaced = replaced[replaced["column"].isin(["exposure", "term"])]
    return values_at(loans, replaced, loans["opened"])


def _went_bad(
    loans: pd.DataFrame, end: np.ndarray, settings: Settings, spells: pd.DataFrame
) -> np.ndarray:
    """When each loan's first default was known. An outcome without a date is known at the end."""
    if not defaults_are_dated(settings):
        return np.where(loans["outcome"] == 1, end, NEVER)
    first, loan = np.full(len(loans), NEVER), positions(spells["loan"], loans["id"])
    np.minimum.at(first, loan[loan >= 0], known_seconds(spells["start"])[loan >= 0])
    return first
