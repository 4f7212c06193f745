"""The book's own node: whose book it is, its format, and what has been loaded into it."""

import datetime
from dataclasses import dataclass

import pandas as pd
from pydantic import BaseModel

from riskgraph.errors import InputError
from riskgraph.intake.tables import Kind
from riskgraph.store.connection import Database

FORMAT = 2


class TableEntry(BaseModel):
    """A stored table. `token` is that of the load that last changed it."""

    kinds: dict[str, Kind]
    rows: int
    token: str


class ExportEntry(BaseModel):
    """What is remembered of an export, even once its file has gone.

    Attributes:
        arrived: Counts the loads that brought the table something; equal for those of one load.
        rows: `None` until a load has described an export that a book of format 1 names.
        first, last: The span of its rows' dates or, for loans, of their openings.
        since: The earliest `first` that a file of this name has had.
        as_of: The latest date inside it, or inside an export that it corrects.
    """

    digest: str
    arrived: int = 0
    rows: int | None = None
    first: datetime.datetime | None = None
    last: datetime.datetime | None = None
    since: datetime.datetime | None = None
    as_of: datetime.datetime | None = None


class SourceEntry(BaseModel):
    """What a table was read from.

    Attributes:
        files: The SHA-256 of each file, by its path from the project's folder.
        outlived: Whether the table may hold rows that these files do not.
        exports: Those files and earlier ones, by the same names.
        conventions: The decimal marks and orders of day and month that they have shown.
    """

    fingerprint: str
    files: dict[str, str]
    outlived: bool = False
    exports: dict[str, ExportEntry] = {}
    conventions: dict[str, list[str]] = {}


class LoadEntry(BaseModel):
    """A finished load: the first day that it changed, and the book's date afterwards."""

    token: str
    changed_from: datetime.date | None
    date: datetime.date | None


class Catalog(BaseModel):
    """The book as its last finished load left it. Tables go by `table_key`."""

    date: datetime.date | None = None
    tables: dict[str, TableEntry] = {}
    sources: dict[str, SourceEntry] = {}
    loads: list[LoadEntry] = []


@dataclass(frozen=True)
class Header:
    """What the book's own node in the graph records.

    Attributes:
        revision: The token of the last load to begin writing.
        loading: Whether that load is unfinished.
        catalog: `None` until a first load has finished.
        has_subjects: Whether any node is left in which format 1 kept a subject's dated rows.
    """

    format: int
    project: str
    folder: str
    revision: str
    loading: bool
    catalog: Catalog | None
    has_subjects: bool


def table_key(table: str, name: str) -> str:
    """How the store names a table: its sort, and its own name where there can be several.

    >>> table_key("loans", "loans"), table_key("history", "tape")
    ('loans', 'history/tape')
    """
    return f"{table}/{name}" if table in ("links", "events", "history", "replaced") else table


def sort_of(key: str) -> str:
    return key.partition("/")[0]


def name_of(key: str) -> str:
    return key.partition("/")[2] or key


def timestamp(day: datetime.date | None) -> pd.Timestamp | None:
    return None if day is None else pd.Timestamp(day).as_unit("s")


def read_header(db: Database) -> Header | None:
    """The book in this database, if there is one. A newer format is refused."""
    for node in db.read("store/header"):
        if node["format"] > FORMAT:
            raise InputError(
                f"The book is stored in format {node['format']}, and this release of riskgraph "
                f"reads up to format {FORMAT}; upgrade riskgraph."
            )
        catalog = Catalog.model_validate_json(node["catalog"]) if node["catalog"] else None
        if catalog and node["format"] == 1:
            _from_format_1(catalog)
        node["catalog"] = catalog
        return Header(**node)
    return None


def _from_format_1(catalog: Catalog) -> None:
    """Format 1 knew a file by its digest alone. The next load describes it, and changes no row."""
    for source in catalog.sources.values():
        source.exports = {name: ExportEntry(digest=sha) for name, sha in source.files.items()}
