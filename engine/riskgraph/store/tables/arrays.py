"""Tables with many rows to a subject: pages of one day's rows, with an array for each column.

So a new day or month adds nodes, and rewrites none.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.tables import Kind, blank_table
from riskgraph.store.catalog import name_of, read_header
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import BATCH_VALUES, from_arrays, pages, to_array
from riskgraph.store.tables.rows import occurrences, run_batches

PAGE_ROWS = 2_000
# An item of an array is far cheaper than a property.
BATCH_ITEMS = 5 * BATCH_VALUES
BATCH_PAGES = 5_000
SUBJECTS_AT_ONCE = 1_000
# The first of these that a table has gives a row's day.
DAYS = ("known", "date", "until")


class ArrayLayout(TableLayout):
    """The rows of each day, in the table's order, are cut into pages of `PAGE_ROWS`."""

    def put(self, db: Database, change: Change) -> None:
        rows = self._paged(change.new)
        parts = run_batches(rows, ["page"], BATCH_ITEMS // rows.shape[1], BATCH_PAGES)
        doing = f"Writing {name_of(self.key)}"
        db.write_batches("store/put_rows", parts, lambda part: {"nodes": self._nodes(*part)}, doing)

    def drop(self, db: Database, change: Change) -> None:
        old, new = (self._paged(side)["page"].cat.categories for side in (change.old, change.new))
        if gone := old.difference(new).tolist():
            db.write("store/drop_rows", table=self.key, pages=gone)

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        header = read_header(db)
        if header and header.format == 1:
            return self.read_format_1(db, kinds, skipped=[])
        at_once = max(BATCH_ITEMS // (PAGE_ROWS * len(kinds)), 1)
        found = pages(db, "store/read_rows", at_once, table=self.key, names=list(kinds))
        return _table(found, kinds)

    def read_format_1(
        self, db: Database, kinds: Mapping[str, Kind], skipped: list[str]
    ) -> pd.DataFrame:
        """The rows as format 1 kept them: a node for each subject, or for each year of a series."""
        subject = None if self.key == "series" else self.order[0]
        asked = {"table": self.key, "names": list(kinds), "subject": subject, "skipped": skipped}
        return _table(pages(db, "store/read_subjects", SUBJECTS_AT_ONCE, **asked), kinds)

    def _parts(
        self, before: pd.DataFrame, after: pd.DataFrame, touched: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        days = np.unique(self._days(touched))
        old, new = (side[np.isin(self._days(side), days)] for side in (before, after))
        return old, new

    def _days(self, table: pd.DataFrame) -> np.ndarray:
        """Each row's day since 1970; the least integer for a row without one."""
        name = next((name for name in DAYS if name in self.roles), None)
        times = table[name].to_numpy() if name else np.full(len(table), "NaT")
        return times.astype("datetime64[D]").view(np.int64)

    def _paged(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows in the order of their `page`, which has a name such as "2024-03-31/0"."""
        days = self._days(table)
        order = np.argsort(days, kind="stable")
        days, (number, place) = days[order], np.divmod(occurrences(days[order]), PAGE_ROWS)
        first = place == 0
        starts = zip(days[first].view("datetime64[D]").tolist(), number[first], strict=True)
        names = [f"{day or 'undated'}/{count}" for day, count in starts]
        return table.take(order).assign(page=pd.Categorical.from_codes(first.cumsum() - 1, names))

    def _nodes(self, rows: pd.DataFrame, edges: np.ndarray) -> list[dict[str, Any]]:
        starts, ends = edges[:-1].tolist(), edges[1:].tolist()
        nodes = [
            {"table": self.key, "page": page, "size": end - start}
            for page, start, end in zip(rows["page"].iloc[starts], starts, ends, strict=True)
        ]
        for name in rows.columns.drop("page"):
            filled = np.flatnonzero(np.logical_or.reduceat(rows[name].notna().to_numpy(), starts))
            values = to_array(rows[name]) if len(filled) else []
            for node in filled.tolist():
                nodes[node][name] = values[starts[node] : ends[node]]
        return nodes


def _table(answers: Iterable[dict[str, Any]], kinds: Mapping[str, Kind]) -> pd.DataFrame:
    """The rows of answers that give nodes' `sizes`, and their arrays for each of the `columns`."""
    tables = [blank_table(kinds)]
    for answer in answers:
        sizes, arrays = np.array(answer["sizes"]), dict(zip(kinds, answer["columns"], strict=True))
        columns = {name: from_arrays(arrays[name], sizes, kind) for name, kind in kinds.items()}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
