"""Scores on the graph: the current ones as properties, and every run's as history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.tables import kind_of
from riskgraph.store.catalog import timestamp
from riskgraph.store.connection import Database
from riskgraph.store.tables.encoding import pages, to_array

LOAN_SCORES = ["pd", "decision", "grade", "community", "contagion", "expected_return", "reasons"]
PARTY_SCORES = ["pd", "grade", "community", "contagion", "stability"]
TIE_SCORES = ["probability", "reverse_probability", "stability", "kept"]
HISTORY = ["loan_id", "pd", "decision", "grade", "contagion"]

BATCH = 20_000
PAGE_SOURCES = 2_000
# Up to this many ties change in the same transaction as the loans and parties.
TIES_AT_ONCE = 250_000


@dataclass(frozen=True)
class Run:
    """One scoring of the book: as of a date (`None` in a book without dates), by a model."""

    as_of: pd.Timestamp | None
    model: str

    def parameters(self) -> dict[str, Any]:
        return {"as_of": None if self.as_of is None else self.as_of.date(), "model": self.model}


@dataclass(frozen=True)
class Update:
    """New values, a row for each of `elements` and a column for each of `names`; `None` clears."""

    names: list[str]
    elements: np.ndarray
    values: np.ndarray

    def batches(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self.elements), BATCH):
            rows = self.values[start : start + BATCH].tolist()
            yield {
                "elements": self.elements[start : start + BATCH].tolist(),
                "scores": [dict(zip(self.names, row, strict=True)) for row in rows],
            }

    def cleared(self) -> "Update":
        return Update(self.names, self.elements, np.full(self.values.shape, None))


def publish(
    db: Database, run: Run, loans: pd.DataFrame, parties: pd.DataFrame, ties: pd.DataFrame
) -> None:
    """Add a run to the history and, unless later scores are there, make it the current one.

    Loans, parties, ties and history change in one transaction, and whatever the run does not score
    loses its old score. Only more than `TIES_AT_ONCE` changed ties would strain the server's
    memory: those are cleared before that transaction and filled after it, so that an interruption
    can leave a tie without a score, but never with one of another run.

    Args:
        loans: `loan_id` and any of `LOAN_SCORES`.
        parties: `party_id` and any of `PARTY_SCORES`.
        ties: `source` and `target` (party ids), `payment`, `kind`, and any of `TIE_SCORES`.
    """
    current = current_run(db)
    if current and current.as_of and run.as_of and run.as_of < current.as_of:
        db.write("store/put_run", **run.parameters(), current=False, scores=_history(loans))
        return
    nodes = [
        _update(db, "store/loan_scores", loans, ["loan_id"], LOAN_SCORES, size=BATCH),
        _update(db, "store/party_scores", parties, ["party_id"], PARTY_SCORES, size=BATCH),
    ]
    edges = _tie_update(db, run, ties)
    at_once = len(edges.elements) <= TIES_AT_ONCE
    for batch in () if at_once else edges.cleared().batches():
        db.write("store/score_ties", **batch)
    with db.transaction() as transaction:
        transaction.write("store/put_run", **run.parameters(), current=True, scores=_history(loans))
        for batch in (batch for update in nodes for batch in update.batches()):
            transaction.write("store/score_nodes", **batch)
        for batch in edges.batches() if at_once else ():
            transaction.write("store/score_ties", **batch)
    for batch in () if at_once else edges.batches():
        db.write("store/score_ties", **batch)


def runs(db: Database) -> list[Run]:
    """Every run in the history, by its as-of date and then by when it was published."""
    return [_run(found) for found in db.read("store/runs")]


def current_run(db: Database) -> Run | None:
    """The run whose scores are on the loans, parties and ties."""
    return next((_run(found) for found in db.read("store/runs") if found["current"]), None)


def read_scores(db: Database, run: Run) -> pd.DataFrame:
    """The `HISTORY` columns of one run, sorted by loan; NaN where it had no such score."""
    for found in db.read("store/read_run", **run.parameters(), names=HISTORY):
        arrays = zip(HISTORY, found["arrays"], strict=True)
        scores = pd.DataFrame({name: array for name, array in arrays if array is not None})
        return scores.replace("", np.nan).reindex(columns=HISTORY).astype({"loan_id": "str"})
    when = "" if run.as_of is None else f" as of {run.as_of:%Y-%m-%d}"
    raise InputError(f"The history has no scores by model {run.model}{when}.")


def _run(found: dict[str, Any]) -> Run:
    return Run(timestamp(found["as_of"] and found["as_of"].to_native()), found["model"])


def _history(loans: pd.DataFrame) -> dict[str, list[Any] | None]:
    loans = loans.sort_values("loan_id")
    return {name: _history_array(loans[name]) if name in loans else None for name in HISTORY}


def _history_array(column: pd.Series) -> list[Any]:
    if kind_of(column) == "text":
        return to_array(column.astype("str"))
    return to_array(column.astype(float) if column.hasnans else column)


def _tie_update(db: Database, run: Run, ties: pd.DataFrame) -> Update:
    key = ["source", "target", "payment", "kind"]
    ties = ties.reindex(columns=[*key, *TIE_SCORES])
    payment = ties["payment"].astype(bool)
    ties = ties.assign(payment=payment, kind=ties["kind"].astype("str").mask(payment, ""))
    # Links of one kind between one pair cannot be told apart here; all get the strongest's scores.
    ties = ties.sort_values("probability", ascending=False, kind="stable").drop_duplicates(key)
    day = run.parameters()["as_of"]
    return _update(db, "store/tie_scores", ties, key, TIE_SCORES, size=PAGE_SOURCES, day=day)


def _update(
    db: Database,
    query: str,
    scores: pd.DataFrame,
    key: Sequence[str],
    names: list[str],
    **params: Any,
) -> Update:
    """What must be written for the elements that `query` pages through to have these scores."""
    index = pd.MultiIndex.from_frame(scores.reindex(columns=key))
    wanted = np.full((len(scores) + 1, len(names)), None)
    for place, name in enumerate(names):
        if name in scores:
            wanted[:-1, place] = scores[name].astype(object).where(scores[name].notna(), None)
    elements, values = [np.empty(0, dtype=object)], [wanted[:0]]
    for page in pages(db, query, names=names, **params):
        # An element without a score is found at -1, which is the row of blanks.
        new = wanted[index.get_indexer(pd.MultiIndex.from_arrays(page["keys"]))]
        old = np.column_stack([np.fromiter(column, object) for column in page["scores"]])
        changed = (new != old).any(axis=1)
        elements.append(np.array(page["elements"], dtype=object)[changed])
        values.append(new[changed])
    return Update(names, np.concatenate(elements), np.concatenate(values))
