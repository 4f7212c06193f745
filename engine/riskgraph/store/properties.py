"""Bringing properties of loans, parties and ties up to date, by writing only what differs.

Elements are found by our own keys. Neo4j's element ids hold only within one transaction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.store.connection import Database, Transaction
from riskgraph.store.tables.encoding import pages

BATCH = 20_000
PAGE_SOURCES = 2_000
TIE_KEY = ["source", "target", "payment", "kind"]


@dataclass(frozen=True)
class Update:
    """New `values`, a row for each of `keys` and a column for each of `names`; `None` clears.

    `stale` marks the rows that have old values on the graph.
    """

    query: str
    parameters: dict[str, Any]
    names: list[str]
    keys: np.ndarray
    values: np.ndarray
    stale: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def write(self, to: Database | Transaction) -> None:
        for batch in self._batches():
            to.write(self.query, **batch, **self.parameters)

    def cleared(self) -> "Update":
        """The update that only removes the old values."""
        blanks = np.full_like(self.values[self.stale], None)
        return replace(self, keys=self.keys[self.stale], values=blanks)

    def _batches(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), BATCH):
            rows = self.values[start : start + BATCH].tolist()
            yield {
                "keys": self.keys[start : start + BATCH].T.tolist(),
                "values": [dict(zip(self.names, row, strict=True)) for row in rows],
            }


def loan_update(db: Database, loans: pd.DataFrame, names: list[str]) -> Update:
    """Give the loans, by `loan_id`, these properties, and take them from all others."""
    return _update(db, "store/loan_scores", "store/score_loans", loans, ["loan_id"], names, BATCH)


def party_update(db: Database, parties: pd.DataFrame, names: list[str]) -> Update:
    """Give the parties, by `party_id`, these properties, and take them from all others."""
    queries = "store/party_scores", "store/score_parties"
    return _update(db, *queries, parties, ["party_id"], names, BATCH)


def tie_update(db: Database, ties: pd.DataFrame, names: list[str], day: Any) -> Update:
    """Give the ties in force on `day`, by `TIE_KEY`, these properties; take them from others."""
    queries = "store/tie_scores", "store/score_ties"
    return _update(db, *queries, ties, TIE_KEY, names, PAGE_SOURCES, day=day)


def arrow_update(db: Database, arrows: pd.DataFrame, names: list[str]) -> Update:
    """Make these the only arrows, each from its `source` to its `target`, with these properties."""
    queries = "store/arrow_scores", "store/score_arrows"
    return _update(db, *queries, arrows, ["source", "target"], names, PAGE_SOURCES)


def _update(
    db: Database,
    read: str,
    write: str,
    table: pd.DataFrame,
    key: list[str],
    names: list[str],
    size: int,
    **parameters: Any,
) -> Update:
    """Compare `table` with what the query `read` pages through."""
    keys = table.reindex(columns=key)
    index = pd.MultiIndex.from_frame(keys)
    # The last row is of blanks: an element that the table does not have is found there, at -1.
    wanted = np.full((len(table) + 1, len(names)), None)
    for place, name in enumerate(names):
        if name in table:
            wanted[:-1, place] = table[name].astype(object).where(table[name].notna(), None)
    unseen = pd.notna(wanted).any(axis=1)
    changed_keys, changed_rows = [], []
    for page in pages(db, read, size, names=names, **parameters):
        if not page["keys"][0]:
            continue
        rows = index.get_indexer(pd.MultiIndex.from_arrays(page["keys"]))
        changed = (wanted[rows] != _columns(page["values"])).any(axis=1)
        unseen[rows] = False
        changed_keys.append(_columns(page["keys"])[changed])
        changed_rows.append(rows[changed])
    new = np.flatnonzero(unseen)
    rows = np.concatenate([*changed_rows, new])
    stale = np.arange(len(rows)) < len(rows) - len(new)
    every_key = np.concatenate([*changed_keys, keys.to_numpy(object)[new]])
    return Update(write, parameters, names, every_key, wanted[rows], stale)


def _columns(lists: list[list[Any]]) -> np.ndarray:
    return np.column_stack([np.fromiter(column, object) for column in lists])
