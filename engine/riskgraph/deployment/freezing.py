"""The application model with everything worked out, and no more of the book than it reads."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskgraph.intake.project import sections
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE, ROLES
from riskgraph.moments import DAY, TIME, end_of
from riskgraph.pipeline.applications import MONTH, ages_quickly, looking_ahead
from riskgraph.pipeline.known_book import Calendar
from riskgraph.pipeline.origination import ApplicationModel
from riskgraph.pipeline.scorer import Scorer
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.book import Book

# How long an export of a book without dated records goes on scoring.
SHELF_LIFE = pd.DateOffset(months=12)


def frozen(scorer: Scorer, as_of: DateLike | None) -> ApplicationModel:
    """The model that `score FILE` would use, for applications from about the book's date on."""
    model = looking_ahead(scorer, as_of).for_applications
    known, calendar = model.known, model.known.calendar
    if calendar.date is not None:
        life = MONTH if ages_quickly(scorer.view) else SHELF_LIFE
        calendar = replace(calendar, latest=calendar.date + life)
    measures = len(model.stated) < len(model.decider.reasoner.own)
    shown = known.shown
    known = replace(
        known,
        calendar=calendar,
        settings=_without_addresses(known.settings),
        book=_records(known.book, measures),
        spells=known.spells if measures else None,
        shown=Book(
            shown.date,
            shown.loans[:0],
            overrides=shown.overrides,
            series=shown.series,
            regions=shown.regions,
        ),
        ties={day: known.ties[day] for day in _snapshots(calendar) if model.own_risk},
    )
    form = replace(model.form, settings=_without_addresses(model.form.settings))
    return replace(model, known=known, form=form)


def _snapshots(calendar: Calendar) -> list[str]:
    """Those that applications see from a month before the book's date on."""
    days = pd.DatetimeIndex([end_of(None)])
    if calendar.date is not None and calendar.reach is not None:
        days = pd.date_range(calendar.date - MONTH, calendar.reach + DAY)
    return np.unique(calendar.snapshots(days.to_numpy(TIME)).astype("M8[D]").astype(str)).tolist()


def _records(book: Book, measures: bool) -> Book:
    """The parties and, if the model `measures` anything, the records; never loans' attributes."""
    loans = book.loans[list(ROLES["loans"])]
    replaced = {
        name: old[~old["column"].str.startswith(ATTRIBUTE)] if name == "loans" else old
        for name, old in book.replaced.items()
        if measures or name == "parties"
    }
    if not measures:
        return Book(book.date, loans[:0], book.parties, replaced)
    tables = {name: getattr(book, name) for name in ("events", "history", "transactions", "series")}
    return Book(book.date, loans, book.parties, replaced, **tables)


def _without_addresses(settings: Settings) -> Settings:
    """A database's address and query are of no use in scoring, and may hold a password."""
    settings = settings.model_copy(deep=True)
    for _, section in sections(settings):
        if section.url:
            vars(section).update(url=None, query=None, file="a database")
    return settings
