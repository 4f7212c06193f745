"""Load the configured files into the graph."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from riskgraph.errors import BusyError
from riskgraph.intake.project import read_settings
from riskgraph.pipeline.overrides import refuse_off_scale
from riskgraph.progress import log
from riskgraph.store.cache import StoredTables
from riskgraph.store.catalog import (
    Catalog,
    Header,
    read_header,
    timestamp,
)
from riskgraph.store.connection import Database, connect
from riskgraph.store.loading.draft import Draft
from riskgraph.store.loading.migration import migrate
from riskgraph.store.loading.planning import Counts, LoadPlan, plan_load
from riskgraph.store.loading.reconcile.stage import Reconciler
from riskgraph.store.loading.reconcile.totals import ControlTotals, control_totals
from riskgraph.store.loading.writing import commit, roll_back, warm_up
from riskgraph.store.locks import locked
from riskgraph.store.ownership import check_owner, identify, project_id
from riskgraph.store.server.address import remember_server
from riskgraph.store.server.process import wake_server


@dataclass(frozen=True)
class LoadResult:
    """What a load did or, in a dry run, would do.

    Attributes
    ----------
    tables
        By table, such as `"loans"` or `"history/tape"`.
    totals
        The control totals of each table afterwards: `rows`, `amount`, `first` and `last` date.
    skipped
        The files that brought nothing, since they had not changed.
    date
        The book's date; `None` for a book without dates.
    changed
        Whether the book is any different.
    changed_from
        The first day for which it is; `None` if it is for every day, or for none.
    """

    tables: dict[str, Counts]
    totals: dict[str, ControlTotals]
    skipped: list[str]
    notes: list[str]
    date: pd.Timestamp | None
    changed: bool
    changed_from: pd.Timestamp | None
    dry_run: bool = False

    def summary(self) -> str:
        counts = pd.DataFrame(map(asdict, self.tables.values()), index=list(self.tables))
        totals = pd.DataFrame([each.shown() for each in self.totals.values()], list(self.totals))
        lines = [counts.map("{:,}".format).join(totals).to_string(col_space=7), *self.notes]
        changed, is_ = ("would change", "would be") if self.dry_run else ("changed", "is")
        if self.skipped:
            lines.append(f"Unchanged files skipped: {len(self.skipped)}.")
        if not self.changed:
            lines.append(f"Nothing {changed}.")
        elif self.changed_from is not None:
            lines.append(f"The book {changed} from {_day(self.changed_from)} on.")
        elif self.date and any(count.added < count.total for count in self.tables.values()):
            lines.append(f"The book {changed} for every day, past ones too.")
        dated = f"The book's date {is_} {_day(self.date)}."
        lines.append(dated if self.date else "The book has no dates.")
        return "\n".join(lines + ["This was a dry run: nothing was written."] * self.dry_run)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"date": _day(self.date), "changed_from": _day(self.changed_from)}


def _day(date: pd.Timestamp | None) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"


def _make_whole(db: Database, header: Header, catalog: Catalog, dry_run: bool) -> None:
    """Bring the stored book to today's format, and take back a load that was interrupted."""
    if not dry_run:
        migrate(db, header, catalog)
    if header.loading:
        if dry_run:
            raise BusyError("The last load was interrupted; run `riskgraph load` to finish it.")
        log.info("Taking back an interrupted load")
        roll_back(db, header.revision, catalog)


def load(
    folder: Path,
    prune: bool = False,
    replace: bool = False,
    adopt: str | None = None,
    dry_run: bool = False,
    accept: bool = False,
) -> LoadResult:
    """Bring the book up to date with the files. Nothing is written until all of them have passed.

    Parameters
    ----------
    prune
        Remove the rows, columns and tables that the files no longer have.
    replace
        Forget the stored book, with its scores and replaced values, and load afresh.
    adopt
        The id of the project whose book the database holds, to take that book over.
    dry_run
        Work out what would change, and write nothing.
    accept
        Take as right the rows that a refusal has named.
    """
    folder = Path(folder)
    settings = read_settings(folder)

    def read_files(stored: StoredTables) -> tuple[Reconciler, LoadPlan]:
        draft = Draft(stored)
        reconciler = Reconciler(draft, folder, settings, prune)
        reconciler.reconcile(accept)
        if "overrides" in draft.revised:
            refuse_off_scale(draft["overrides"], stored["overrides"], settings)
        return reconciler, plan_load(draft)

    with locked(folder), ExitStack() as stack:
        # A server's first start finds no book, so the files need not wait for it.
        is_new = wake_server(folder, new=True)
        early = read_files(StoredTables(None, folder, Catalog())) if is_new else None
        db = stack.enter_context(connect(folder))
        header = read_header(db)
        if header:
            check_owner(header, adopt or project_id(folder))
        found = header.catalog if header and not replace else None
        if header and found:
            _make_whole(db, header, found, dry_run)
        before, ready = found or Catalog(), Event()
        if not (early or dry_run):
            stack.enter_context(ThreadPoolExecutor(1)).submit(warm_up, db, found, ready)
        reconciler, plan = (
            early if early and not found else read_files(StoredTables(db, folder, before))
        )
        ready.set()
        totals = {key: control_totals(reconciler.draft[key]) for key in plan.counts}

        if not dry_run:
            project = identify(folder, header.project if header else None)
            remember_server(folder, db.address)
            if plan.catalog != before:
                commit(db, folder, project, header, plan, afresh=found is None)

    changed = plan.catalog.loads != before.loads
    return LoadResult(
        tables=plan.counts,
        totals=totals,
        skipped=reconciler.skipped,
        notes=reconciler.findings.notes,
        date=timestamp(plan.catalog.date),
        changed=changed,
        changed_from=timestamp(plan.catalog.loads[-1].changed_from) if changed else None,
        dry_run=dry_run,
    )
