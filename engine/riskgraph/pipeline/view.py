"""A project's book as of one date, with everything needed to measure its loans."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, TypeAlias

import pandas as pd

from riskgraph.features.measure import Measured, measure
from riskgraph.intake.settings import Question, Settings
from riskgraph.network.structure import Network
from riskgraph.pipeline.unread_columns import refuse_unread_columns
from riskgraph.store.cache import StoredTables
from riskgraph.store.connection import Database
from riskgraph.store.locks import state_folder
from riskgraph.store.reading import read_book
from riskgraph.timeline.asof import DateLike, cut, resolve_date
from riskgraph.timeline.book import Book
from riskgraph.timeline.churn import churn_as_default
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.rows import rows_of

Target = Literal["default", "churn"]
Date: TypeAlias = pd.Timestamp | None


@dataclass(frozen=True)
class Visibility:
    """What a row's features may use. Training decides it, and the saved model keeps it.

    Attributes
    ----------
    step_months
        The months between the snapshots that applications see.
    outcomes
        Whether other loans' outcomes may be features.
    """

    step_months: int
    outcomes: bool


@dataclass(frozen=True)
class BookView:
    """The book cut at a date. It holds nothing later, so no feature made from it can.

    Attributes
    ----------
    configured
        The settings as the user gave them; `settings` restates them for the target.
    trained
        The model's as-of date. A loan opened after it sees monthly snapshots, however few
        training took.
    """

    db: Database
    folder: Path
    configured: Settings
    status: LoanStatus
    visibility: Visibility
    trained: Date = None
    _open: dict[Date, tuple[pd.DataFrame, Measured]] = field(default_factory=dict, init=False)

    @classmethod
    def open(
        cls,
        db: Database,
        folder: Path,
        settings: Settings,
        as_of: DateLike | None,
        target: Target = "default",
        stored: StoredTables | None = None,
    ) -> Self:
        """Read the book as of a date. No loan sees another's outcome until `seeing` allows it."""
        whole = read_book(db, folder, stored)
        refuse_unread_columns(db, folder)
        book = cut(whole, settings, resolve_date(whole, settings, as_of))
        restated = churn_as_default(book, settings) if target == "churn" else (book, settings)
        return cls(
            db, folder, settings, LoanStatus(*restated), Visibility(step_months=1, outcomes=False)
        )

    def answering(self, scoring: Question) -> Self:
        """The same book, for a model of default that answers this question."""
        model = self.configured.model.model_copy(update={"scoring": scoring})
        settings = self.configured.model_copy(update={"model": model})
        return replace(self, configured=settings, status=LoanStatus(self.book, settings))

    def seeing(self, visibility: Visibility) -> Self:
        """The same book with another visibility. Nothing measured under the old one is reused."""
        return replace(self, visibility=visibility)

    @property
    def book(self) -> Book:
        return self.status.book

    @property
    def settings(self) -> Settings:
        return self.status.settings

    @property
    def date(self) -> Date:
        return self.book.date

    @property
    def seed(self) -> int:
        return self.settings.model.seed

    @property
    def cache(self) -> Path:
        return state_folder(self.folder) / "cache" / "network"

    @cached_property
    def network(self) -> Network:
        return Network(self.db, self.book, self.settings.network, self.cache, self.seed)

    def rows(self, loans: pd.DataFrame, date: Date) -> pd.DataFrame:
        """Rows for `loans`, scored on `date`."""
        return rows_of(self.status, loans, date, self.visibility.step_months, self.trained)

    def measure(self, rows: pd.DataFrame) -> Measured:
        """The rows' own features: all but those of the network."""
        usable = self.status.dated and self.visibility.outcomes
        return measure(self.book, rows, self.settings, self.status.spells if usable else None)

    def open_loans(self, date: Date) -> tuple[pd.DataFrame, Measured]:
        """The rows and own features of the loans performing on `date`; of every loan if undated."""
        if date not in self._open:
            loans = self.book.loans
            rows = self.rows(
                loans[self.status.performing(date)] if self.status.dated else loans, date
            )
            self._open[date] = rows, self.measure(rows)
        return self._open[date]
