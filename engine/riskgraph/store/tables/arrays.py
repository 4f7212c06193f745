"""Tables with many rows to a subject: one node for each subject, with an array for each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.tables import Kind, blank_table
from riskgraph.keys import within
from riskgraph.progress import track
from riskgraph.store.catalog import name_of
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import BATCH_VALUES, from_arrays, pages, to_array
from riskgraph.store.tables.rows import batches, run_batches

BATCH_NODES = 5_000
PAGE_NODES = 1_000


class ArrayLayout(TableLayout):
    """Rows are grouped by the table's first key, or by year for a series, which has no key."""

    def put(self, db: Database, change: Change) -> None:
        rows = self._by_subject(change.new)
        # An item of an array is far cheaper than a property.
        size = 5 * BATCH_VALUES // rows.shape[1]
        parts = run_batches(rows, ["subject"], size, BATCH_NODES)
        for batch, edges in track(parts, f"Writing {name_of(self.key)}"):
            db.write("store/put_rows", nodes=self._nodes(batch, edges))

    def drop(self, db: Database, change: Change) -> None:
        old, new = (self._by_subject(side)["subject"] for side in (change.old, change.new))
        for batch in batches(old[~within(old, new)].drop_duplicates(), BATCH_NODES):
            db.write("store/drop_rows", table=self.key, subjects=batch.tolist())

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        names = [name for name in kinds if name != self._subject]
        tables = [blank_table(kinds)]
        for page in pages(db, "store/read_rows", PAGE_NODES, table=self.key, names=names):
            sizes = np.array(page["sizes"])
            columns = {
                name: from_arrays(arrays, sizes, kinds[name])
                for name, arrays in zip(names, page["columns"], strict=True)
            }
            if self._subject:
                columns[self._subject] = pd.array(page["subjects"], dtype="str").repeat(sizes)
            tables.append(pd.DataFrame(columns)[list(kinds)])
        return pd.concat(tables, ignore_index=True)

    @property
    def _subject(self) -> str | None:
        return None if self.key == "series" else self.order[0]

    def _by_subject(self, table: pd.DataFrame) -> pd.DataFrame:
        if self._subject:
            return table.rename(columns={self._subject: "subject"})
        return table.assign(subject=table["date"].dt.year.astype("str"))

    def _parts(
        self, before: pd.DataFrame, after: pd.DataFrame, touched: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        subjects = self._by_subject(touched)["subject"]
        old, new = (
            side[within(self._by_subject(side)["subject"], subjects)] for side in (before, after)
        )
        return old, new

    def _nodes(self, rows: pd.DataFrame, edges: np.ndarray) -> list[dict[str, Any]]:
        starts, ends = edges[:-1].tolist(), edges[1:].tolist()
        nodes = [
            {"table": self.key, "subject": subject, "size": end - start}
            for subject, start, end in zip(rows["subject"].iloc[starts], starts, ends, strict=True)
        ]
        for name in rows.columns.drop("subject"):
            filled = np.flatnonzero(np.logical_or.reduceat(rows[name].notna().to_numpy(), starts))
            values = to_array(rows[name]) if len(filled) else []
            for node in filled.tolist():
                nodes[node][name] = values[starts[node] : ends[node]]
        return nodes
