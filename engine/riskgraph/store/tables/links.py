"""Links are stored as LINKED relationships, one for each version of a link."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from riskgraph.intake.tables import Kind
from riskgraph.store.catalog import name_of
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import read_properties, to_maps
from riskgraph.store.tables.rows import batches, stacked

BATCH_LINKS = 20_000
# `since` and `ended` on the graph also allow for loads, so the file's own dates go by other names.
STATED = {"date": "stated_date", "ended": "stated_ended"}


def in_force(links: pd.DataFrame) -> pd.DataFrame:
    """The day on which each version of a link starts (`since`) and stops counting (`ended`)."""
    return pd.DataFrame(
        {
            "since": links["date"].fillna(links["added"]).dt.normalize(),
            "ended": links[["ended", "superseded"]].min(axis=1).dt.normalize(),
        }
    )


class LinkLayout(TableLayout):
    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.roles = self.roles | {"added": "time", "superseded": "time"}

    def put(self, db: Database, change: Change) -> None:
        table = name_of(self.key)
        if not change.first:
            pairs = stacked([change.old[self.unit], change.new[self.unit]]).drop_duplicates()
            for batch in batches(pairs, BATCH_LINKS):
                db.write("store/drop_links", table=table, pairs=to_maps(batch))
        links = change.new.rename(columns=STATED).join(in_force(change.new)).assign(table=table)
        parts, doing = batches(links, BATCH_LINKS), f"Writing {table}"
        db.write_batches("store/create_links", parts, self._parameters, doing, repeatable=False)

    def _parameters(self, links: pd.DataFrame) -> dict[str, Any]:
        return {
            "sources": links["source"].tolist(),
            "targets": links["target"].tolist(),
            "links": to_maps(links.drop(columns=self.unit)),
        }

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        stored = {STATED.get(name, name): kind for name, kind in kinds.items()}
        links = read_properties(db, "store/read_links", stored, table=name_of(self.key))
        return links.set_axis(list(kinds), axis="columns")
