"""Rows for new applications. None joins a snapshot, so none affects another's score."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.currency import convert
from riskgraph.intake.sources import read_applications, sources
from riskgraph.intake.spellings import as_in_book
from riskgraph.intake.tables import ATTRIBUTE, attributes, kind_of
from riskgraph.keys import within
from riskgraph.moments import TIME, end_of
from riskgraph.pipeline.scorer import Scorer
from riskgraph.pipeline.view import BookView
from riskgraph.progress import log
from riskgraph.timeline.asof import DateLike, has_records
from riskgraph.timeline.loan_status import LoanStatus


def application_rows(
    scorer: Scorer, data: Path | pd.DataFrame, as_of: DateLike | None
) -> tuple[Scorer, pd.DataFrame]:
    """The applications as rows, in the file's order, and a scorer that reaches their dates."""
    loans = _read(scorer, data)
    view = scorer.view
    if view.date is not None and view.status.dated:
        today = view.date if view.status.monitoring else end_of(view.date)
        late = loans["opened"].max() >= end_of(view.date)
        loans["opened"] = loans["opened"].fillna(today)
        if late and as_of is None and not view.status.monitoring:
            scorer = _looking_ahead(scorer, view.date, loans)
    view = scorer.view
    # An application is not the stored loan that happens to have its id.
    replaced = {name: old for name, old in view.book.replaced.items() if name != "loans"}
    status = LoanStatus(replace(view.book, replaced=replaced), view.settings)
    stored = [name for name in view.book.loans if name not in loans]
    whole = pd.concat([loans, view.book.loans[stored][:0]])
    rows = replace(view, status=status).rows(whole[[*view.book.loans.columns]], view.date)
    if scorer.shown is not None:
        rows["moment"] = whole["opened"].to_numpy(TIME)  # so that ages are those at application
    return scorer, _with_party_columns(rows, loans.reset_index(drop=True), view)


def _read(scorer: Scorer, data: Path | pd.DataFrame) -> pd.DataFrame:
    book, settings = scorer.view.book, scorer.settings
    kinds = {
        name: kind_of(table[name])
        for table in (book.parties, book.loans)
        for name in table
        if name.startswith(ATTRIBUTE)
    }
    loans = read_applications(data, settings, kinds)
    given = list(attributes(loans).columns)
    if settings.loans.borrower is None and settings.loans.id is None:
        # Row numbers name other borrowers in the book.
        loans["borrower"] = "application " + loans["id"]
    loans = as_in_book(loans, book.loans, book.parties)
    strangers = int((~within(loans["borrower"], book.parties["id"])).sum())
    label, blank = "The DataFrame" if isinstance(data, pd.DataFrame) else data, []
    for column in (name for name in scorer.model.needs if name not in given):
        hint = nearest(column, [name for name in given if ATTRIBUTE + name not in kinds])
        if ATTRIBUTE + column in book.loans or (strangers and hint):
            raise InputError(f"{label} has no column {column!r}, which the model needs.{hint}")
        blank += [column] if ATTRIBUTE + column in book.parties else []
    if strangers and blank:
        log.warning(
            f"{strangers:,} applicants are not in the parties file, so they are scored without "
            f"{', '.join(blank)}; the applications may have those columns."
        )
    source = next(source for source in sources(settings) if source.table == "loans")
    return convert(source.plan.roles, loans, book.series, settings)


def _looking_ahead(scorer: Scorer, book_date: pd.Timestamp, loans: pd.DataFrame) -> Scorer:
    """An application dated after the book sees the enquiries and rates up to its own moment."""
    view, model = scorer.view, scorer.model
    reach = book_date + pd.DateOffset(months=1)
    late = loans[loans["opened"] >= end_of(reach)]
    if len(late) and (has_records(view.settings) or view.settings.series):
        raise InputError(
            f"Application {late['id'].iloc[0]!r} is dated {late['opened'].iloc[0]:%Y-%m-%d}, more "
            f"than a month past the book's date, {book_date:%Y-%m-%d}, and silence would be read "
            "as a clean record; load newer files, or give --as-of to score it on what was known."
        )
    ahead = BookView.open(view.db, view.folder, view.configured, reach, model.target)
    return replace(Scorer.of(model, ahead, scorer.settings), shown=scorer)


def _with_party_columns(rows: pd.DataFrame, loans: pd.DataFrame, view: BookView) -> pd.DataFrame:
    """An application may describe its borrower in the columns of the parties file."""
    for name, given in attributes(loans).items():
        if f"party_{name}" in rows and ATTRIBUTE + name not in view.book.loans:
            rows[f"party_{name}"] = given.fillna(rows[f"party_{name}"])
    return rows
