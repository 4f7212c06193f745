"""One table: which of its files a load must read, and the table once it has read them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.parsing.conventions import ASSUMED, UNREADABLE, Conventions
from riskgraph.intake.sources import TableSource
from riskgraph.intake.tables import ATTRIBUTE, Kind, kind_of
from riskgraph.keys import within
from riskgraph.progress import log
from riskgraph.store.catalog import ExportEntry, SourceEntry
from riskgraph.store.loading.draft import Draft
from riskgraph.store.loading.merging import BY_ID, merged
from riskgraph.store.loading.reconcile.comparison import CORRECTABLE
from riskgraph.store.loading.reconcile.conflicts import doubt_older_loans, refuse_rivals
from riskgraph.store.loading.reconcile.coverage import Coverage
from riskgraph.store.loading.reconcile.exports import (
    Export,
    date_corrections,
    find_first_months,
    is_outdated,
    kin_of,
    newer,
    oldest_first,
)
from riskgraph.store.loading.reconcile.findings import Findings
from riskgraph.store.loading.reconcile.loan_ids import identify_loans
from riskgraph.store.loading.reconcile.payment_ids import merged_by_id
from riskgraph.store.loading.reconcile.spelling import Speller
from riskgraph.store.loading.reconcile.times import with_known_times


@dataclass
class TableLoad:
    """Reconciles one table's exports with its stored rows.

    Attributes:
        check: Refuses a file's rows for what only the rest of the book can show.
        exports: Every export that the book has met, once `revised` has listed them.
    """

    key: str
    source: TableSource
    draft: Draft
    folder: Path
    prune: bool
    speller: Speller
    findings: Findings
    check: Callable[[pd.DataFrame], object]
    exports: list[Export] = field(default_factory=list)

    def revised(self) -> pd.DataFrame | None:
        """The table with what is new in its files; `None` if they bring nothing."""
        self._list_exports()
        was, present = self._was, self.present
        files = {export.name: export.entry.digest for export in present}
        # Rows may have outlived their file if it has gone, or is no longer what it was.
        outlived = was.outlived or bool(was.files.items() - files.items())
        if self._new_settings or (self.prune and (outlived or was.files != files)):
            table, outlived = self._afresh(outlived, same_files=was.files == files)
        else:
            table = self._added_to()
        if table is not None and len(present) == 1 and table.shape == present[0].rows.shape:
            outlived = False
        self.draft.sources[self.key] = SourceEntry(
            fingerprint=self.source.fingerprint,
            files=files,
            outlived=outlived,
            exports={export.name: export.entry for export in self.exports},
            conventions={name: sorted(seen) for name, seen in self._conventions.seen.items()},
        )
        return table

    @property
    def present(self) -> list[Export]:
        return [export for export in self.exports if export.path]

    @cached_property
    def _was(self) -> SourceEntry:
        blank = SourceEntry(fingerprint=self.source.fingerprint, files={})
        return self.draft.stored.catalog.sources.get(self.key, blank)

    @cached_property
    def _new_settings(self) -> bool:
        """Whether the files read differently now, as they do once a damaged column is used."""
        damaged = self._was.conventions.get(UNREADABLE, [])
        return self._was.fingerprint != self.source.fingerprint or any(
            map(self.source.plan.uses, damaged)
        )

    @cached_property
    def _stored(self) -> pd.DataFrame:
        return self.draft.as_filed(self.key)

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {} if self._new_settings else _filled_kinds(self._stored)

    @cached_property
    def _conventions(self) -> Conventions:
        return Conventions({name: set(seen) for name, seen in self._was.conventions.items()})

    def _list_exports(self) -> None:
        known = {name: entry.model_copy() for name, entry in self._was.exports.items()}
        paths = {_name(path, self.folder): path for path in self.source.files(self.folder)}
        just_gone = {digest: name for name, digest in self._was.files.items() if name not in paths}
        arrived = 1 + max((entry.arrived for entry in known.values()), default=0)
        for name, path in paths.items():
            digest, earlier = _digest(path), known.pop(name, None)
            if earlier is None and digest in just_gone:  # renamed
                earlier = known.pop(just_gone.pop(digest))
            if earlier and earlier.rows is None and earlier.digest != digest and self._has_days:
                # Format 1 kept no record of a file's days, which the table's must stand in for.
                days = self._stored["date"].dropna()
                earlier.first, earlier.last = (
                    (days.min(), days.max()) if len(days) else (None, None)
                )
            if earlier and earlier.digest == digest:
                self.exports.append(Export(name, earlier, path))
            else:
                entry = ExportEntry(digest=digest, arrived=arrived)
                self.exports.append(Export(name, entry, path, fresh=True, earlier=earlier))
        self.exports += [Export(name, entry) for name, entry in known.items()]
        find_first_months(self.exports)

    def _read(self, exports: list[Export]) -> None:
        if not (exports := [export for export in exports if not export.is_read]):
            return
        paths = [export.path for export in exports if export.path]
        log.info("Reading %s", paths[0].name if len(paths) == 1 else f"{len(paths)} files")
        frames = self.source.read(self.folder, paths, self._kinds, self._conventions)
        for export, frame in zip(exports, frames, strict=True):
            notes = frame.attrs.pop("notes")
            self.findings.note(*(notes if export.fresh else []))
            self.check(frame)
            frame.attrs = {}
            export.take(frame)
        self._kinds = {
            n: k for rows in frames for n, k in _filled_kinds(rows).items()
        } | self._kinds
        self.speller.respell(self.source, self._stored, exports)

    def _added_to(self) -> pd.DataFrame | None:
        """The stored table, with the fresh exports and any that overrule them laid over it."""
        if not any(export.fresh for export in self.present):
            self._read([export for export in self.present if export.entry.rows is None])
            return None
        # A loans file that is a tape gives each loan's first row, which takes all of its files.
        whole = getattr(self.source.settings, "period", None)
        self._read([e for e in self.present if whole or e.fresh or e.entry.rows is None])
        seen, before = self._conventions.seen, self._was.conventions
        if ASSUMED in before and seen.get("decimal") == {","} and "decimal" not in before:
            self._reread_for_decimal_mark()
        date_corrections(self.exports)
        fresh = [export for export in self.present if export.fresh]
        by_day = self._has_days and "id" not in self.source.plan.roles
        layers = [
            export
            for export in self.present
            if export.fresh
            or any(newer(export, e) > 0 and (export.overlaps(e) or not by_day) for e in fresh)
        ]
        self._read(layers)
        return self._laid_over(self._stored, layers)

    def _reread_for_decimal_mark(self) -> None:
        """Read again the files that were given a decimal point before any showed a comma."""
        del self._conventions.seen[ASSUMED]
        for export in self.present:
            if not export.fresh:
                export.fresh, export.earlier, export.is_read = (
                    True,
                    export.entry.model_copy(),
                    False,
                )
        self._read(self.present)

    def _afresh(self, outlived: bool, same_files: bool) -> tuple[pd.DataFrame, bool]:
        """The table from its present files alone, and whether stored rows had to stay as well."""
        gone = [export for export in self.exports if export.path is None]
        self.exports = self.present
        damaged = self._conventions.seen.pop(UNREADABLE, set())
        for export in self.exports:
            export.fresh = True
            export.earlier = export.earlier or self._was.exports.get(export.name)
        self._read(self.exports)
        date_corrections(self.exports)
        filed = self._laid_over(self._stored[[]], self.exports)
        if self._new_settings and same_files:
            self.draft.reinterpreted.add(self.key)
        if self.prune or not outlived or not (lost := _lost(self._stored, filed)):
            for export in self.exports:
                export.entry.since = export.entry.first
            return filed, False
        self._keep_or_refuse(lost)
        for name in filterfalse(self.source.plan.uses, damaged):
            self._conventions.record(UNREADABLE, name)
        self._kinds = _filled_kinds(self._stored)
        for export in self.exports:
            export.is_read = False
        self._read(self.exports)
        self.exports += gone
        self.draft.reinterpreted.discard(self.key)
        return self._laid_over(self._stored, self.present), True

    def _keep_or_refuse(self, lost: int) -> None:
        """Refuse new settings for a table whose files have gone, unless they only clarify."""
        name, stored = self.source.name, len(self._stored)
        was = self._was.fingerprint
        if was == self.source.fingerprint or not self.source.clarifies(was):
            raise InputError(
                f"The settings of {name} have changed, so it must be read afresh, but its "
                f"files now hold only {stored - lost:,} rows of the {stored:,} stored; bring back "
                "the earlier files, or run `riskgraph load --prune` to drop the rest."
            )
        self.findings.note(
            f"The new settings of {name} apply to its present files; the stored rows stay "
            "as they were read."
        )

    @property
    def _has_days(self) -> bool:
        return self.source.table in CORRECTABLE and "date" in self.source.plan.roles

    def _laid_over(self, stored: pd.DataFrame, exports: list[Export]) -> pd.DataFrame:
        sort, roles = self.source.table, self.source.plan.roles
        live, keeps = self.source.settings.file is None, stored is self._stored
        stored = self._without_lost_columns(exports) if keeps else exports[0].rows[:0]
        ordered = oldest_first(exports)
        outdated = [e for e in ordered if not live and is_outdated(e, self.exports)]
        layers = [export for export in ordered if export not in outdated]
        if sort == "loans" and "id" not in roles:
            # Pruning removes the loans that an unrecognised row might have been.
            findings = self.findings if keeps else Findings()
            identify_loans(self._stored, ordered, self.present, "borrower" in roles, findings)
        for place, export in enumerate(ordered if self._has_days else []):
            known = [stored, *(old.rows for old in ordered[:place] if old.overlaps(export))]
            export.rows = with_known_times(sort, export.rows, known)
        refuse_rivals(sort, layers)
        rows = {export: export.rows for export in ordered}
        if self._has_days:
            stored, rows = Coverage(
                sort, stored, self.exports, layers, outdated, self._read, self.findings, live
            ).standing()
        tables = [*(rows[export] for export in outdated), stored, *(rows[e] for e in layers)]
        if sort in BY_ID and "id" in roles:
            return merged_by_id(sort, tables, len(outdated), self.findings)
        table = merged(sort, tables)
        if sort == "loans" and not live and len(stored):
            for export in (export for export in layers if export.fresh):
                doubt_older_loans(
                    stored, table, export, kin_of(export, self.exports), self.findings
                )
        return table

    def _without_lost_columns(self, exports: list[Export]) -> pd.DataFrame:
        """The stored table, less the blank columns that the files no longer have."""
        stored, filled = self._stored, [export for export in exports if len(export.rows)]
        lacking = [name for name in stored if all(name not in e.rows for e in filled)]
        gone = [name for name in lacking if stored[name].notna().any()]
        if gone and filled:
            self.findings.note(
                f"The files of {self.source.name} no longer have "
                f"{', '.join(name.removeprefix(ATTRIBUTE) for name in gone)}: stored values stay, "
                "and new rows have none; `riskgraph load --prune` removes the columns."
            )
        return stored.drop(columns=list({*lacking} - {*gone})) if filled else stored


def _lost(stored: pd.DataFrame, filed: pd.DataFrame) -> int:
    """At least how many stored rows the files lack, however many new ones they bring."""
    if "date" in stored:
        gone = stored["date"] < filed["date"].min()
    else:
        gone = pd.Series(~within(stored["id"], filed["id"]))
    return max(len(stored) - len(filed), int(gone.sum()))


def _name(path: Path, folder: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _filled_kinds(table: pd.DataFrame) -> dict[str, Kind]:
    """The kinds of the user's columns, but for those still blank, which may become any."""
    columns = (table[name] for name in table if name.startswith(ATTRIBUTE))
    return {str(column.name): kind_of(column) for column in columns if column.notna().any()}
