"""Tables with a node for each row, whose columns are its properties."""

from collections.abc import Mapping
from typing import ClassVar

import pandas as pd

from riskgraph.intake.tables import Kind
from riskgraph.keys import within
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import BATCH_VALUES, read_properties, to_maps
from riskgraph.store.tables.rows import among, batches, kinds_of, shaped

BATCH_NODES = 3_000


class NodeLayout(TableLayout):
    """A table served by the queries `put_<noun>`, `drop_<noun>` and `read_<noun>`."""

    noun: ClassVar[str]
    # The label of the table's nodes, if they are its own. `create_<noun>` then makes new ones.
    label: ClassVar[str | None] = None

    def put(self, db: Database, change: Change) -> None:
        new = self.label and not _revive(db, self.label, change.new["id"]) and change.first
        # A column that has gone is sent as nulls, which remove its property.
        rows = shaped(change.new, kinds_of(change.old) | kinds_of(change.new))
        size = min(BATCH_NODES, max(BATCH_VALUES // rows.shape[1], 1))
        db.write_batches(
            f"store/{'create' if new else 'put'}_{self.noun}",
            batches(rows, size),
            lambda batch: {"rows": to_maps(batch)},
            f"Writing {self.noun.replace('_', ' ')}",
            repeatable=not new,
        )

    def drop(self, db: Database, change: Change) -> None:
        blanks = dict.fromkeys({*change.old.columns, *change.new.columns} - {"id"})
        for batch in batches(self.emptied(change), BATCH_NODES):
            db.write(f"store/drop_{self.noun}", ids=batch["id"].tolist(), blanks=blanks)

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        return read_properties(db, f"store/read_{self.noun}", kinds)


class PartyNodeLayout(NodeLayout):
    """Every party that a loan, a payment, a link or the parties file names."""

    noun, label = "parties", "RiskgraphParty"


class PartyRowLayout(NodeLayout):
    """The rows of the parties file, on the parties' nodes."""

    noun = "party_rows"


class LoanLayout(NodeLayout):
    noun, label = "loans", "RiskgraphLoan"

    def put(self, db: Database, change: Change) -> None:
        old, new = (side[["id", "borrower"]] for side in (change.old, change.new))
        _untie(db, old[among(old, new, ["id"]) & ~among(old, new, ["id", "borrower"])])
        super().put(db, change)

    def drop(self, db: Database, change: Change) -> None:
        _untie(db, self.emptied(change))
        super().drop(db, change)


def _untie(db: Database, loans: pd.DataFrame) -> None:
    for batch in batches(loans, BATCH_NODES):
        db.write("store/untie_loans", ids=batch["id"].tolist())


def _revive(db: Database, label: str, ids: pd.Series) -> bool:
    """Take back removed nodes that something of the user's held, and say if there were any."""
    former = pd.Series(db.columns("store/former", label=label)["ids"], dtype="str")
    former = former[within(former, ids)]
    for batch in batches(former.to_frame("id"), BATCH_NODES):
        db.write("store/revive", label=label, ids=batch["id"].tolist())
    return not former.empty
