"""Scores on the graph: the current ones as properties, and every run's as history."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.tables import kind_of
from riskgraph.store.catalog import timestamp
from riskgraph.store.connection import Database
from riskgraph.store.properties import (
    TIE_KEY,
    Update,
    arrow_update,
    loan_update,
    party_update,
    tie_update,
)
from riskgraph.store.tables.encoding import to_array

# Only a project with overrides has these.
OVERRIDDEN = ["model_grade", "override_reason"]
LOAN_SCORES = ["pd", "decision", "grade", "community", "contagion", "expected_return", "reasons"]
LOAN_SCORES += OVERRIDDEN
PARTY_SCORES = ["pd", "grade", "model_grade", "community", "contagion", "stability"]
PARTY_SCORES += ["counterparty_pd", "name"]
ARROW_SCORES = ["chance", "share", "relation"]
TIE_SCORES = ["probability", "reverse_probability", "stability", "kept"]
HISTORY = ["loan_id", "pd", "decision", "grade", "contagion", *OVERRIDDEN]
# The arrears that a run saw, which a tape that arrives later does not change.
SEEN = ["days_past_due"]

# A party's scores are there to be read, so they are rounded. A loan's are those of the score file.
DECIMALS = 6
# Up to this many ties and arrows change in the same transaction as the loans and parties.
TIES_AT_ONCE = 250_000
# Most ties' scores move a little every day, and only those that differ are written.
TIE_DECIMALS = 3


@dataclass(frozen=True)
class Run:
    """One scoring of the book: as of a date (`None` in a book without dates), by a model."""

    as_of: pd.Timestamp | None
    model: str

    def parameters(self) -> dict[str, Any]:
        return {"as_of": None if self.as_of is None else self.as_of.date(), "model": self.model}


def publish(
    db: Database,
    run: Run,
    loans: pd.DataFrame,
    parties: pd.DataFrame,
    ties: pd.DataFrame,
    arrows: pd.DataFrame | None = None,
) -> None:
    """Add a run to the history and, unless later scores are there, make it the current one.

    Loans, parties, ties and history change in one transaction, and whatever the run does not score
    loses its old score. Only more than `TIES_AT_ONCE` changed ties would strain the server's
    memory: those are cleared before that transaction and filled after it, so that an interruption
    can leave a tie without a score, but never with one of another run.

    Args:
        loans: `loan_id` and any of `LOAN_SCORES` and `SEEN`.
        parties: `party_id` and any of `PARTY_SCORES`.
        ties: `source` and `target` (party ids), `payment`, `kind`, and any of `TIE_SCORES`.
        arrows: `source`, `target` and `ARROW_SCORES`. They are written as ties are.
    """
    current = current_run(db)
    if current and current.as_of and run.as_of and run.as_of < current.as_of:
        db.write("store/put_run", **run.parameters(), current=False, scores=_history(loans))
        return
    nodes = [
        loan_update(db, loans, LOAN_SCORES),
        party_update(db, parties.round(DECIMALS), PARTY_SCORES),
    ]
    arrows = pd.DataFrame() if arrows is None else arrows
    edges = [_tie_update(db, run, ties), arrow_update(db, arrows, ARROW_SCORES)]
    at_once, later = (edges, []) if sum(map(len, edges)) <= TIES_AT_ONCE else ([], edges)
    for update in later:
        update.cleared().write(db)
    with db.transaction() as transaction:
        transaction.write("store/put_run", **run.parameters(), current=True, scores=_history(loans))
        for update in [*nodes, *at_once]:
            update.write(transaction)
    for update in later:
        update.write(db)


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


def _history(loans: pd.DataFrame) -> dict[str, list[Any] | None]:
    loans = loans.sort_values("loan_id")
    names = [*HISTORY, *SEEN]
    return {name: _history_array(loans[name]) if name in loans else None for name in names}


def _history_array(column: pd.Series) -> list[Any]:
    if kind_of(column) == "text":
        return to_array(column.astype("str"))
    return to_array(column.astype(float) if column.hasnans else column)


def _tie_update(db: Database, run: Run, ties: pd.DataFrame) -> Update:
    ties = ties.reindex(columns=[*TIE_KEY, *TIE_SCORES]).round(TIE_DECIMALS)
    payment = ties["payment"].astype(bool)
    ties = ties.assign(payment=payment, kind=ties["kind"].astype("str").mask(payment, ""))
    # Links of one kind between one pair cannot be told apart here; all get the strongest's scores.
    ties = ties.sort_values("probability", ascending=False, kind="stable").drop_duplicates(TIE_KEY)
    # Ties are written fastest in the order of their sources, in which they were stored.
    return tie_update(db, ties.sort_index(), TIE_SCORES, run.parameters()["as_of"])
