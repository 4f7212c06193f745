"""Tables with a node for each row, whose columns are its properties."""

from collections.abc import Mapping
from typing import ClassVar

import pandas as pd

from riskgraph.intake.tables import Kind
from riskgraph.keys import within
from riskgraph.progress import track
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import BATCH_VALUES, read_properties, to_maps
from riskgraph.store.tables.rows import among, batches, kinds_of, shaped

BATCH_NODES = 10_000


class NodeLayout(TableLayout):
    """A table served by the queries `put_<noun>`, `drop_<noun>` and `read_<noun>`."""

    noun: ClassVar[str]

    def put(self, db: Database, change: Change) -> None:
        # A column that has gone is sent as nulls, which remove its property.
        rows = shaped(change.new, kinds_of(change.old) | kinds_of(change.new))
        size = min(BATCH_NODES, max(BATCH_VALUES // rows.shape[1], 1))
        for batch in track(list(batches(rows, size)), f"Writing {self.noun.replace('_', ' ')}"):
            db.write(f"store/put_{self.noun}", rows=to_maps(batch))

    def drop(self, db: Database, change: Change) -> None:
        blanks = dict.fromkeys({*change.old.columns, *change.new.columns} - {"id"})
        for batch in batches(self.emptied(change), BATCH_NODES):
            db.write(f"store/drop_{self.noun}", ids=batch["id"].tolist(), blanks=blanks)

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        return read_properties(db, f"store/read_{self.noun}", kinds)


class PartyNodeLayout(NodeLayout):
    """Every party that a loan, a payment, a link or the parties file names."""

    noun = "parties"

    def put(self, db: Database, change: Change) -> None:
        revive(db, "RiskgraphParty", change.new["id"])
        super().put(db, change)


class PartyRowLayout(NodeLayout):
    """The rows of the parties file, on the parties' nodes."""

    noun = "party_rows"


class LoanLayout(NodeLayout):
    noun = "loans"

    def put(self, db: Database, change: Change) -> None:
        revive(db, "RiskgraphLoan", change.new["id"])
        old, new = (side[["id", "borrower"]] for side in (change.old, change.new))
        _untie(db, old[among(old, new, ["id"]) & ~among(old, new, ["id", "borrower"])])
        super().put(db, change)

    def drop(self, db: Database, change: Change) -> None:
        _untie(db, self.emptied(change))
        super().drop(db, change)


def _untie(db: Database, loans: pd.DataFrame) -> None:
    for batch in batches(loans, BATCH_NODES):
        db.write("store/untie_loans", ids=batch["id"].tolist())


def revive(db: Database, label: str, ids: pd.Series) -> None:
    """Take back nodes that outlived their removal because something of the user's held them."""
    former = pd.Series(db.columns("store/former", label=label)["ids"], dtype="str")
    for batch in batches(former[within(former, ids)].to_frame("id"), BATCH_NODES):
        db.write("store/revive", label=label, ids=batch["id"].tolist())
