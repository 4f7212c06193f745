"""A project's model and book, put in the form in which they score applications."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from riskgraph.intake.form import Form
from riskgraph.intake.sources import sources
from riskgraph.intake.tables import ATTRIBUTE, kind_of
from riskgraph.moments import end_of
from riskgraph.pipeline.columns import PartyTable, arrays, frame_of
from riskgraph.pipeline.contagion import BORROWER, for_rows
from riskgraph.pipeline.features import FACTOR_GROUP, uses_ties
from riskgraph.pipeline.known_book import Calendar, KnownBook, Ties, spellings_of
from riskgraph.pipeline.origination import ApplicationModel
from riskgraph.pipeline.referrals import borrowers_defaults
from riskgraph.pipeline.view import BookView
from riskgraph.timeline.asof import DateLike, defaults_are_dated, has_records

if TYPE_CHECKING:
    from riskgraph.pipeline.scorer import Scorer

MONTH = pd.DateOffset(months=1)


def application_rows(
    scorer: "Scorer", data: Path | pd.DataFrame, as_of: DateLike | None
) -> tuple["Scorer", pd.DataFrame]:
    """The applications as rows, in the file's order, and a scorer that reaches their dates."""
    cells = scorer.for_applications.read(data)
    if "opened" in cells and (cells["opened"] >= end_of(scorer.view.date).to_datetime64()).any():
        scorer = looking_ahead(scorer, as_of)
    known = scorer.for_applications.known
    rows = known.rows(cells)
    return scorer, frame_of(rows | {"snapshot": known.calendar.snapshots(rows["moment"])})


def looking_ahead(scorer: "Scorer", as_of: DateLike | None) -> "Scorer":
    """An application dated after the book sees the enquiries and rates up to its own moment."""
    view, model = scorer.view, scorer.model
    if view.date is None or as_of is not None or not view.status.dated or view.status.monitoring:
        return scorer
    ahead = BookView.open(view.db, view.folder, view.configured, view.date + MONTH, model.target)
    return replace(scorer.of(model, ahead, scorer.settings), shown=scorer)


def ages_quickly(view: BookView) -> bool:
    """Whether the book has dated records, so that a month without any would pass for good news."""
    return has_records(view.settings) or view.settings.series is not None


def application_model(scorer: "Scorer") -> ApplicationModel:
    """The scorer's model for applications. It reads the network only when one asks for it."""
    model, shown, pipeline = scorer.model, scorer.shown or scorer, scorer.model.pipeline
    kinds = {
        name: kind_of(table[name])
        for table in (shown.view.book.parties, shown.view.book.loans)
        for name in table
        if name.startswith(ATTRIBUTE)
    }
    contagion = pipeline.contagion if uses_ties(model.network_groups) else None
    return ApplicationModel(
        stamp=model.stamp(shown.view.date),
        needs=model.needs,
        form=Form(scorer.settings, sources(scorer.settings)[0].plan.roles, kinds),
        known=_known_book(scorer, shown),
        decider=shown.decider,
        familiar=model.familiar,
        groupings=pipeline.groupings,
        own_risk=None if contagion is None else contagion.own_risk,
        similarity=pipeline.similarity if FACTOR_GROUP in model.network_groups.values() else None,
        forecaster=model.forecaster,
    )


def _known_book(scorer: "Scorer", shown: "Scorer") -> KnownBook:
    view, book, standing = scorer.view, shown.view.book, None
    if scorer.contagion is not None:
        parties = shown.parties(book.date)
        standing = PartyTable.of(parties[["community", "contagion"]].astype(float))
    status, limited = view.status, scorer is not shown and ages_quickly(view)
    calendar = Calendar(
        date=book.date,
        reach=view.date,
        latest=view.date if limited else None,
        dated=status.dated,
        at_opening=status.dated and not status.monitoring,
        step_months=view.visibility.step_months,
        trained=view.trained,
    )
    return KnownBook(
        calendar=calendar,
        settings=view.settings,
        book=view.book,
        loan_kinds={name: kind_of(book.loans[name]) for name in book.loans},
        spellings=spellings_of(book.loans, book.parties),
        spells=status.spells if status.dated and view.visibility.outcomes else None,
        # A bad outcome without a date starts on the book's own date, wherever the scorer looks.
        defaults=borrowers_defaults(
            status if defaults_are_dated(view.settings) else shown.view.status
        ),
        shown=book,
        ties=LiveTies(scorer),
        standing=standing,
    )


class LiveTies(Mapping[str, Ties]):
    """The network on any date, worked out when it is asked for."""

    def __init__(self, scorer: "Scorer") -> None:
        self._scorer = scorer

    def __getitem__(self, day: str) -> Ties:
        scorer, date = self._scorer, None if day == "NaT" else pd.Timestamp(day).as_unit("s")
        parties = scorer.party_features(date)
        with_stranger = pd.Series([*parties.index, None], dtype="str")
        features = for_rows(with_stranger, parties).drop(columns=BORROWER)
        blame = scorer.blame(date) if scorer.blames else None
        return Ties(PartyTable(parties.index.tolist(), arrays(features)), blame)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0
