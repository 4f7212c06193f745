"""Scores on the graph: the current ones as properties, and every run's as history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.tables import kind_of
from riskgraph.store.catalog import timestamp
from riskgraph.store.connection import Database, Transaction
from riskgraph.store.position import LOAN_POSITION, PARTY_POSITION
from riskgraph.store.properties import put_properties
from riskgraph.store.tables.encoding import to_array
from riskgraph.store.tie_scores import TieChanges, TieScores, read_tie_scores

# Only a project with overrides has these.
OVERRIDDEN = ["model_grade", "override_reason"]
LOAN_SCORES = ["pd", "decision", "grade", "community", "contagion", "expected_return", "reasons"]
LOAN_SCORES += OVERRIDDEN
PARTY_SCORES = ["pd", "grade", "model_grade", "community", "contagion", "stability"]
PARTY_SCORES += ["counterparty_pd", "name"]
HISTORY = ["loan_id", "pd", "decision", "grade", "contagion", *OVERRIDDEN]
# The arrears that a run saw, which a tape that arrives later does not change.
SEEN = ["days_past_due"]

# A party's scores are there to be read, so they are rounded. A loan's are those of the score file.
DECIMALS = 6
# Up to this many ties and arrows change in the same transaction as the loans and parties.
TIES_AT_ONCE = 600_000
# A book's first run has no other to mix with, so more than this many are filled beforehand.
FIRST_TIES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Run:
    """One scoring of the book: as of a date (`None` in a book without dates), by a model."""

    as_of: pd.Timestamp | None
    model: str

    def parameters(self) -> dict[str, Any]:
        return {"as_of": None if self.as_of is None else self.as_of.date(), "model": self.model}


class Scored(NamedTuple):
    """By id, the `loans` and the `parties` with any of their scores and their position."""

    loans: pd.DataFrame
    parties: pd.DataFrame


def publish(
    db: Database,
    run: Run,
    scored: Callable[[], Scored],
    ties: Callable[[], TieScores] = TieScores,
    ready: Callable[[], object] = lambda: None,
) -> bool:
    """Add a run to the history and, unless later scores are there, make it the current one.

    All changes in one transaction, and whatever the run does not score loses its old score. Only
    more than `TIES_AT_ONCE` changed ties would strain the server's memory: then those are cleared
    before that transaction and filled after it, so that an interruption can leave a tie without a
    score, but never with one of another run.

    Args:
        scored, ties: Each is called as late as can be, so another thread may work it out meanwhile.
        ready: Waits for that thread. No score of an earlier run changes unless it returns.

    Returns:
        Whether the run is now the current one.
    """
    current, day = current_run(db), run.parameters()["as_of"]
    if current and current.as_of and run.as_of and run.as_of < current.as_of:
        ready()
        db.write("store/put_run", **run.parameters(), current=False, scores=_history(scored()))
        return False
    (mark,) = db.write("store/mark_scoring")
    changes = TieChanges.between(
        read_tie_scores(db, day) if mark["before"] else TieScores(), ties()
    )
    before = during = after = None
    if len(changes) > FIRST_TIES_AT_ONCE and not runs(db):
        before = changes
    elif len(changes) > TIES_AT_ONCE:
        ready()
        before, after = changes.in_two_steps()
    else:
        during = changes
    if before:
        before.write(db, day)
    with db.transaction() as transaction:
        if during:
            during.write(transaction, day)
        _make_current(transaction, run, scored())
        ready()
    if after:
        after.write(db, day)
    return True


def runs(db: Database) -> list[Run]:
    """Every run in the history, by its as-of date and then by when it was published."""
    return [_run(found) for found in db.read("store/runs")]


def current_run(db: Database) -> Run | None:
    """The run whose scores are on the loans, parties and ties."""
    return next((_run(found) for found in db.read("store/runs") if found["current"]), None)


def read_scores(db: Database, run: Run, names: list[str] = HISTORY) -> pd.DataFrame:
    """These columns of one run, sorted by loan; NaN where it had no such score.

    A loan was overridden if it has an `override_reason`; otherwise `model_grade` is its `grade`.
    """
    for found in db.read("store/read_run", **run.parameters(), names=names):
        arrays = zip(names, found["arrays"], strict=True)
        scores = pd.DataFrame({name: array for name, array in arrays if array is not None})
        scores = scores.replace("", np.nan).reindex(columns=names)
        scores = scores.astype({name: "str" for name in ["loan_id", *OVERRIDDEN] if name in names})
        return scores.fillna({"model_grade": scores["grade"]}) if "grade" in names else scores
    when = "" if run.as_of is None else f" as of {run.as_of:%Y-%m-%d}"
    raise InputError(f"The history has no scores by model {run.model}{when}.")


def _run(found: dict[str, Any]) -> Run:
    return Run(timestamp(found["as_of"] and found["as_of"].to_native()), found["model"])


def _make_current(transaction: Transaction, run: Run, scored: Scored) -> None:
    transaction.write("store/put_run", **run.parameters(), current=True, scores=_history(scored))
    parties = scored.parties.reindex(columns=[*PARTY_SCORES, *PARTY_POSITION])
    put_properties(
        transaction,
        scored.loans.reindex(columns=[*LOAN_SCORES, *LOAN_POSITION]),
        parties.round(dict.fromkeys(PARTY_SCORES, DECIMALS)),
    )


def _history(scored: Scored) -> dict[str, list[Any] | None]:
    loans = scored.loans.dropna(subset="pd").sort_index().rename_axis("loan_id").reset_index()
    loans = loans.fillna(dict.fromkeys(SEEN, 0))
    names = [*HISTORY, *SEEN]
    return {name: _history_array(loans[name]) if name in loans else None for name in names}


def _history_array(column: pd.Series) -> list[Any]:
    if kind_of(column) == "text":
        return to_array(column.astype("str"))
    return to_array(column.astype(float) if column.hasnans else column)
