"""The interface through which every stored table is written to the graph and read back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE, ROLES, Kind, blank_table
from riskgraph.store.catalog import sort_of
from riskgraph.store.connection import Database
from riskgraph.store.tables.rows import among, in_order, stacked

# The store's own tables: every party that anything names, and the values that loads replaced.
OWN_TABLES: dict[str, dict[str, Kind]] = {
    "nodes": {"id": "text", "since": "time"},
    "replaced": {
        "id": "text",
        "column": "text",
        "until": "time",
        "text": "text",
        "number": "number",
        "time": "time",
    },
}
ORDER = {
    "payments": ["payer", "payee", "date"],
    "links": ["source", "target"],
    "events": ["party", "date"],
    "transactions": ["party", "date"],
    "history": ["subject", "date", "known"],
    "overrides": ["subject", "date"],
    "series": ["date"],
    "replaced": ["id", "column", "until"],
}


@dataclass(frozen=True)
class Change:
    """The parts of one table that a load rewrites, as they were and as they will be.

    Writing a change twice is harmless, so writing `undone()` restores the table however far an
    interrupted load had come. `first` says that the table held nothing before.
    """

    key: str
    old: pd.DataFrame
    new: pd.DataFrame
    first: bool = False

    def undone(self) -> "Change":
        return Change(self.key, self.new, self.old)


class TableLayout(ABC):
    """How one table is stored in the graph. Rows that agree on `unit` are written together."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.roles = (ROLES | OWN_TABLES)[sort_of(key)]
        self.order = ORDER.get(sort_of(key), ["id"])
        self.unit = self.order[: 2 if sort_of(key) in ("payments", "links") else 1]

    def blank(self) -> pd.DataFrame:
        return blank_table(self.roles)

    def arranged(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table as it is kept: sorted by its keys, with the user's columns last."""
        others = sorted(set(table.columns) - set(self.roles))
        others.sort(key=lambda name: name.startswith(ATTRIBUTE))
        return in_order(table[[*self.roles, *others]], self.order)

    def change(
        self, before: pd.DataFrame, after: pd.DataFrame, went: pd.DataFrame, came: pd.DataFrame
    ) -> Change:
        """What must be rewritten, given the rows that went and came."""
        if before.empty:
            return Change(self.key, before, after, first=True)
        return Change(self.key, *self._parts(before, after, stacked([went, came])))

    def _parts(
        self, before: pd.DataFrame, after: pd.DataFrame, touched: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        return before[among(before, touched, self.unit)], after[among(after, touched, self.unit)]

    def emptied(self, change: Change) -> pd.DataFrame:
        """Return the `unit` keys that have no rows left after the change."""
        gone = ~among(change.old, change.new, self.unit)
        return change.old.loc[gone, self.unit].drop_duplicates()

    @abstractmethod
    def put(self, db: Database, change: Change) -> None:
        """Write the new rows."""

    def drop(self, db: Database, change: Change) -> None:  # noqa: B027
        """Delete what `put` left of the old rows, once every table has been put."""

    @abstractmethod
    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """These columns of every row, in any order."""
