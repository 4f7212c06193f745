"""Bringing a book of format 1 up to date, which a load does before anything else.

The old nodes stay whole until one transaction has raised the format, so a kill loses nothing.
"""

import pandas as pd

from riskgraph.progress import log
from riskgraph.store.catalog import FORMAT, Catalog, Header
from riskgraph.store.connection import Database
from riskgraph.store.loading.writing import drain, journal
from riskgraph.store.tables import ArrayLayout, Change, layout_of
from riskgraph.store.tables.rows import stacked


def migrate(db: Database, header: Header, catalog: Catalog) -> None:
    """Move the dated tables from a node for each subject to pages of each day."""
    if header.format == 1:
        log.info("Moving the book to format %d", FORMAT)
        db.write("store/unique_rows")
        unfinished = journal(db, header.revision) if header.loading else []
        layouts = [each for each in map(layout_of, catalog.tables) if isinstance(each, ArrayLayout)]
        for layout in layouts:
            changes = [change for change in unfinished if change.key == layout.key]
            rows = layout.arranged(_finished_rows(db, layout, catalog, changes))
            layout.put(db, Change(layout.key, rows[:0], rows, first=True))
        moved = [layout.key for layout in layouts]
        db.write("store/upgrade", format=FORMAT, catalog=catalog.model_dump_json(), moved=moved)
    if header.has_subjects:
        drain(db, "store/forget_subjects")


def _finished_rows(
    db: Database, layout: ArrayLayout, catalog: Catalog, unfinished: list[Change]
) -> pd.DataFrame:
    """A table as the last finished load left it: the journal has what a later one began on."""
    begun = [side[layout.order[0]] for change in unfinished for side in (change.old, change.new)]
    subjects = (keys.dt.year.astype("str") if layout.key == "series" else keys for keys in begun)
    skipped = sorted(set().union(*subjects))
    rows = layout.read_format_1(db, catalog.tables[layout.key].kinds, skipped)
    return stacked([rows, *(change.old for change in unfinished)])
