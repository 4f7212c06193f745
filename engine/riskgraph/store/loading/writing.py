"""Writing a load so that, wherever it is killed, the next one can take it back.

The parts that a load rewrites go into a journal, old and new; then the book is marked as loading;
then the parts are written. One last transaction clears the mark and lists the load in the catalog.
"""

import io
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

import pandas as pd
from neo4j.exceptions import DriverError, Neo4jError

from riskgraph.errors import BusyError
from riskgraph.store.cache import StoredTables, typed
from riskgraph.store.catalog import FORMAT, Catalog, Header
from riskgraph.store.connection import Database
from riskgraph.store.loading.planning import LoadPlan
from riskgraph.store.queries import cypher
from riskgraph.store.tables import Change, layout_of
from riskgraph.store.ties import read_ties

CONSTRAINTS = ("book", "party", "loan", "rows", "run")
SIDES = ("old", "new")
JOURNAL_PAGE_BYTES = 4_000_000


def warm_up(db: Database, found: Catalog | None, ready: Event) -> None:
    """Have the server plan a load's queries until it is `ready`. One just started takes seconds."""
    writes = ["create_loans", "create_payments"]
    if found:
        writes = ["splice_payments" if "payments" in found.tables else "put_rows"]
    # A fault here is met again, and told, when the load writes.
    with suppress(DriverError, Neo4jError), db.driver.session(database=db.name) as session:
        for name in ["begin", *writes, "finish"]:
            if not ready.is_set():
                session.run(f"EXPLAIN {cypher(f'store/{name}')}").consume()


def commit(
    db: Database, folder: Path, project: str, header: Header | None, plan: LoadPlan, afresh: bool
) -> None:
    """Write the plan over the book that `header` describes or, if `afresh`, in its place."""
    for name in CONSTRAINTS if afresh else ():
        db.write(f"store/unique_{name}")
    if not afresh:
        _write_journal(db, plan)
    marked = db.write(
        "store/begin",
        format=FORMAT,
        project=project,
        folder=str(folder.resolve()),
        found=header and header.revision,
        token=plan.token,
        afresh=afresh,
    )
    if not marked:
        raise BusyError("Another load changed the book while this one read its files; try again.")
    if afresh and (header or marked[0]["parties"]):
        _forget(db)
    copies = StoredTables(None, folder, plan.catalog, dict(plan.tables))
    with ThreadPoolExecutor(2) as aside:
        # The copies bear the load's token, so nothing reads them unless it finishes.
        changed = {change.key for change in plan.changes} & plan.catalog.tables.keys()
        copying: list[Future] = [
            aside.submit(copies.keep, key, plan.tables[key]) for key in changed
        ]
        if changed & {*copies.tie_keys}:
            copying.append(aside.submit(read_ties, copies))
        _apply(db, _with_rows_on_nodes(plan.changes) if afresh else plan.changes)
        _finish(db, plan.token, plan.catalog)
    for copy in copying:
        copy.result()
    copies.tidy()


def roll_back(db: Database, token: str, catalog: Catalog) -> None:
    """Take back the unfinished load `token`, which leaves the book as `catalog` describes it."""
    _apply(db, [change.undone() for change in journal(db, token)])
    _finish(db, token, catalog)


def journal(db: Database, token: str) -> list[Change]:
    """The changes that the unfinished load `token` set out to write."""
    return [
        Change(part["table"], *(_read_journal(db, token, part["table"], side) for side in SIDES))
        for part in db.read("store/journal_tables", token=token)
    ]


def _with_rows_on_nodes(changes: Sequence[Change]) -> list[Change]:
    """A new book's changes, in which each party's node is made with its row already on it."""
    by_key = {change.key: change for change in changes}
    if {"nodes", "parties"} <= by_key.keys():
        nodes, rows = by_key["nodes"], by_key.pop("parties").new.assign(listed=True)
        by_key["nodes"] = replace(nodes, new=nodes.new.merge(rows, how="left", on="id"))
    return list(by_key.values())


def _apply(db: Database, changes: Sequence[Change]) -> None:
    # Parties come first and go last, since the other tables hang on them.
    for change in changes:
        if len(change.old) or len(change.new):
            layout_of(change.key).put(db, change)
    for change in reversed(changes):
        if len(change.old):
            layout_of(change.key).drop(db, change)


def _finish(db: Database, token: str, catalog: Catalog) -> None:
    if not db.write(
        "store/finish", token=token, date=catalog.date, catalog=catalog.model_dump_json()
    ):
        raise BusyError("Another load took over the book while this one was writing; try again.")
    drain(db, "store/drop_journal")


def drain(db: Database, query: str) -> None:
    """Repeat a query that deletes a batch until it finds nothing."""
    while db.write(query)[0]["deleted"]:
        pass


def _write_journal(db: Database, plan: LoadPlan) -> None:
    for place, change in enumerate(plan.changes):
        for side, rows in zip(SIDES, (change.old, change.new), strict=True):
            content = rows.to_parquet(index=False, compression="zstd")
            for start in range(0, len(content), JOURNAL_PAGE_BYTES):
                db.write(
                    "store/put_journal",
                    page={"load": plan.token, "table": change.key, "side": side, "start": start},
                    place=place,
                    content=content[start : start + JOURNAL_PAGE_BYTES],
                )


def _read_journal(db: Database, token: str, table: str, side: str) -> pd.DataFrame:
    found = db.read("store/read_journal", token=token, table=table, side=side)
    return typed(pd.read_parquet(io.BytesIO(b"".join(page["content"] for page in found))))


def _forget(db: Database) -> None:
    """Delete whatever the graph holds of an earlier book, without trusting any record of it."""
    drain(db, "store/forget_ties")
    drain(db, "store/forget_records")
    for key in ("loans", "nodes"):
        ids = layout_of(key).read(db, {"id": "text"})
        layout_of(key).drop(db, Change(key, ids, ids.iloc[:0]))
