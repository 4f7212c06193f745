"""Work out an explanation from the book and the model, where `score` has kept none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.keys import within
from riskgraph.moments import DAY, end_of
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.taking_apart import workings_of
from riskgraph.pipeline.view import Date, Target
from riskgraph.pipeline.workings import Workings
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.position import DEFAULT
from riskgraph.workflows.explanation import Explanation
from riskgraph.workflows.score import REASONS, note_on

# A mistyped id is compared with at most this many.
MOST_SUGGESTED = 20_000


def work_out(
    folder: Path,
    what: str | Path | pd.DataFrame,
    as_of: DateLike | None,
    target: Target,
    application: str | None,
) -> tuple[Explanation, Workings]:
    """The explanation that `explain` is asked for, and the workings behind it."""
    with open_scorer(folder, as_of, target, applications=not isinstance(what, str)) as scorer:
        if not isinstance(what, str):
            workings = _application(scorer, what, application, as_of)
        elif len(defaulted := _defaulted(scorer, _loans_of(scorer, what))):
            return _before_default(scorer, defaulted.iloc[0])
        else:
            workings = _performing(scorer, what)
    return Explanation.of(workings), workings


def _performing(scorer: Scorer, name: str) -> Workings:
    """The workings of a loan, or of a borrower's loans."""
    view = scorer.view
    loans, position = view.book.loans, scorer.position
    asked = _loans_of(scorer, name)
    performing = loans.loc[position.performing.index]
    if not within(asked["id"], performing["id"]).any():
        what = f"Loan {name!r} has" if name in asked["id"].array else f"All loans of {name!r} have"
        raise InputError(f"{what} ended{_on(view.date)}, so there is no score to explain.")
    # The borrower's other open loans may share its pd.
    rows = view.rows(performing[within(performing["borrower"], asked["borrower"])], view.date)
    return _workings(scorer, rows).only(np.flatnonzero(within(rows["id"], asked["id"])))


def _application(
    scorer: Scorer, applications: Path | pd.DataFrame, name: str | None, as_of: DateLike | None
) -> Workings:
    """The workings of the only application, or of the one with the id `name`."""
    scorer, rows = application_rows(scorer, applications, as_of)
    if name is None and len(rows) != 1:
        example = f", such as {rows['id'].iloc[0]!r}" if len(rows) else ""
        raise InputError(f"There are {len(rows):,} applications; give the id of one{example}.")
    if name is not None and name not in rows["id"].array:
        raise InputError(f"No application has the id {name!r}.{_nearest(name, rows['id'])}")
    rows = rows if name is None else rows[rows["id"] == name].reset_index(drop=True)
    scores, X = scorer.application_scores(rows)
    return workings_of(scorer, scorer.vote(rows, X), scores)


def _workings(scorer: Scorer, rows: pd.DataFrame) -> Workings:
    voted = scorer.vote(rows)
    return workings_of(scorer, voted, scorer.scores(voted), note_on(scorer))


def _loans_of(scorer: Scorer, name: str) -> pd.DataFrame:
    """The loan with this id, or else the loans of the borrower with it."""
    book, when = scorer.view.book, _on(scorer.view.date)
    for column in ("id", "borrower"):
        if (found := book.loans[column] == name).any():
            return book.loans[found]
    if (book.parties["id"] == name).any():
        raise InputError(f"{name!r} has no loan{when}; name a file with its application instead.")
    hint = _nearest(name, book.loans["id"]) or _nearest(name, book.loans["borrower"])
    raise InputError(f"The book has no loan {name!r}{when}, and no such borrower.{hint}")


def _defaulted(scorer: Scorer, asked: pd.DataFrame) -> pd.DataFrame:
    """Those of the loans that are in default, with its `start`, earliest first.

    One that has since been closed counts only if none of the others is open.
    """
    starts = scorer.status.in_default(scorer.view.date).set_index("loan")["start"]
    bad = within(asked["id"], starts.index) | (asked["outcome"] == 1)
    is_open = within(asked["id"], scorer.position.loans["loan_id"])
    found = asked[bad & (is_open | ~is_open.any())]
    return found.assign(start=starts.reindex(found["id"]).array).sort_values(["start", "id"])


def _before_default(scorer: Scorer, loan: pd.Series) -> tuple[Explanation, Workings]:
    """A loan in default has no score, so what is taken apart is the loan as it stood before."""
    view, start = scorer.view, loan["start"]
    date, since = view.date, ""
    if pd.notna(start):
        since = f" since {start.month_name()} {start.year}"
    if pd.notna(start) and view.status.monitoring:
        date = start.normalize().replace(day=1) - DAY
        date = start.normalize() - DAY if loan["opened"] >= end_of(date) else date
    rows = view.rows(view.book.loans.loc[[loan.name]], date)
    workings = _workings(scorer, rows)
    before = Explanation.of(workings)
    told = [f"{'Gone' if scorer.model.target == 'churn' else 'In default'}{since}", *before.reasons]
    score = dict.fromkeys(before.score) | dict(zip(REASONS, told, strict=False))
    score |= {"loan_id": loan["id"], "borrower_id": loan["borrower"], "pd": 1.0}
    seen = f"{date:%Y-%m-%d}" if view.status.monitoring else "its opening"
    note = f"The rest is how the model reads the loan as it stood at {seen}."
    return replace(before, score=score | {"decision": DEFAULT}, note=note), workings


def _on(date: Date) -> str:
    return "" if date is None else f" on {date:%Y-%m-%d}"


def _nearest(name: str, ids: pd.Series) -> str:
    return nearest(name, ids[:MOST_SUGGESTED])
