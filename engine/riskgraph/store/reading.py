"""Reading the book back."""

from functools import cache
from pathlib import Path

import pandas as pd

from riskgraph.errors import BusyError, InputError
from riskgraph.intake.tables import ATTRIBUTE, ROLES
from riskgraph.store.cache import StoredTables
from riskgraph.store.catalog import (
    Catalog,
    Header,
    name_of,
    read_header,
    sort_of,
    timestamp,
)
from riskgraph.store.connection import Database
from riskgraph.store.ownership import check_owner, project_id
from riskgraph.store.tables import layout_of
from riskgraph.store.ties import read_ties
from riskgraph.store.undated import as_changes
from riskgraph.timeline.book import Book, Load

SINGLE = ("loans", "parties", "transactions", "overrides", "series", "regions")


def read_catalog(db: Database, folder: Path) -> Catalog:
    """What the book holds. One that is absent, half loaded, newer or another's is refused."""
    header = _header(db)
    check_owner(header, project_id(folder))
    return _finished(header)


def stored_tables(db: Database, folder: Path) -> StoredTables:
    """The project's tables, unless `read_catalog` refuses them. Each is read when first used."""
    return StoredTables(db, folder, read_catalog(db, folder))


def read_book(db: Database, folder: Path, stored: StoredTables | None = None) -> Book:
    """The project's book, from its `stored_tables`."""
    stored = stored or stored_tables(db, folder)
    catalog = stored.catalog

    def every(sort: str) -> dict[str, pd.DataFrame]:
        keys = sorted(key for key in {*catalog.tables, *catalog.sources} if sort_of(key) == sort)
        return {name_of(key): _for_book(key, stored[key]) for key in keys}

    return Book(
        date=timestamp(catalog.date),
        events=every("events"),
        history=every("history"),
        replaced=every("replaced"),
        loads=tuple(
            Load(load.token, timestamp(load.changed_from), timestamp(load.date))
            for load in catalog.loads
        ),
        # A reader of its own lets go of the large tables once they are arranged.
        ties=cache(lambda: read_ties(StoredTables(db, folder, catalog))),
        **{key: _for_book(key, stored[key]) for key in SINGLE},
    )


def check_unchanged(db: Database, book: Book) -> None:
    """Refuse what was worked out from `book` if a load has written since it was read."""
    if [load.token for load in _finished(_header(db)).loads] != [load.token for load in book.loads]:
        raise BusyError("The book was being loaded while it was read; try again.")


def _header(db: Database) -> Header:
    header = read_header(db)
    if header is None:
        raise InputError("The database holds no book yet; run `riskgraph load` first.")
    return header


def _finished(header: Header) -> Catalog:
    if header.loading or header.catalog is None:
        raise BusyError(
            "The book is half loaded: a load is running or was interrupted; "
            "wait for it, or run `riskgraph load` again."
        )
    return header.catalog


def _for_book(key: str, table: pd.DataFrame) -> pd.DataFrame:
    """Drop the store's own columns, and date an undated event by the load that added it."""
    if sort_of(key) == "replaced":
        return as_changes(table)
    if "added" in table and table["added"].notna().any():
        table = layout_of(key).arranged(table.assign(date=table["date"].fillna(table["added"])))
    roles = ROLES[sort_of(key)]
    return table[[name for name in table if name in roles or name.startswith(ATTRIBUTE)]]
