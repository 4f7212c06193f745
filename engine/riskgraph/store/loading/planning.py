"""What a load will change, worked out in full before anything is written."""

import uuid
from dataclasses import dataclass

import pandas as pd

from riskgraph.store.catalog import Catalog, LoadEntry, TableEntry, sort_of, timestamp
from riskgraph.store.loading.draft import Draft
from riskgraph.store.loading.merging import IDENTITY, identity
from riskgraph.store.loading.reach import earliest, on, reach
from riskgraph.store.tables import Change, layout_of
from riskgraph.store.tables.rows import difference, kinds_of, partners
from riskgraph.store.undated import current_version


@dataclass(frozen=True)
class Counts:
    """What a load did to one table's rows, and how many it has now."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    total: int = 0


@dataclass(frozen=True)
class LoadPlan:
    """A load, ready to be written.

    Attributes:
        token: Names this load, and no other.
        catalog: What the book's node will say afterwards.
        changes: In the order of writing, so parties' nodes come first.
        tables: In full, as they will be: those that change, and the lender's others.
    """

    token: str
    catalog: Catalog
    changes: list[Change]
    tables: dict[str, pd.DataFrame]
    counts: dict[str, Counts]


def plan_load(draft: Draft) -> LoadPlan:
    """Compare a complete draft with what is stored."""
    changes, tables, days = [], {}, []
    counts = {
        key: Counts(total=len(current_version(draft[key])))
        for key in draft.keys_of(*IDENTITY)
        if key in draft.sources or len(draft[key]) or len(draft.stored[key])
    }
    for key in draft.revised:
        layout, before = layout_of(key), draft.stored[key]
        after = layout.arranged(draft[key])
        # Rows that keep their place need no matching, and sorting would shift all of a grown tape.
        went, came = difference(before, after if layout.order == ["id"] else draft[key])
        draft.revised[key] = after
        if len(went) or len(came) or kinds_of(before) != kinds_of(after):
            tables[key] = after
            changes.append(layout.change(before, after, went, came))
            if key in counts:
                counts[key] = _count(key, went, came, counts[key].total)
                days.append(reach(draft, key, went, came))

    token, found = uuid.uuid4().hex, draft.stored.catalog
    catalog = _catalog(draft, tables, token)
    if not tables or (found.date and catalog.date and catalog.date < found.date):
        days.append(iter([on(draft.date), on(timestamp(found.date))]))
    if tables or catalog.date != found.date or not found.loads:
        first = earliest(day for some in days for day in some) if found.loads else None
        entry = LoadEntry(token=token, changed_from=first and first.date(), date=catalog.date)
        catalog.loads = [*found.loads, entry]
    return LoadPlan(token, catalog, changes, {key: draft[key] for key in counts} | tables, counts)


def _count(key: str, went: pd.DataFrame, came: pd.DataFrame, total: int) -> Counts:
    went, came = current_version(went), current_version(came)
    changed = int((partners(came, went, identity(sort_of(key), came)) >= 0).sum())
    return Counts(len(came) - changed, changed, len(went) - changed, total)


def _catalog(draft: Draft, tables: dict[str, pd.DataFrame], token: str) -> Catalog:
    entries = draft.stored.catalog.tables | {
        key: TableEntry(kinds=kinds_of(table), rows=len(table), token=token)
        for key, table in tables.items()
    }
    return Catalog(
        date=draft.date and draft.date.date(),
        tables={key: entry for key, entry in entries.items() if entry.rows or key in draft.sources},
        sources=draft.sources,
        loads=draft.stored.catalog.loads,
    )
