"""Which of a table's files a load must read, and the table once it has read them."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.currency import convert, refuse_mixed_tables
from riskgraph.intake.settings import Settings
from riskgraph.intake.sources import TableSource, sources
from riskgraph.intake.spellings import kept_apart
from riskgraph.intake.tables import ATTRIBUTE, Kind, kind_of
from riskgraph.keys import within
from riskgraph.progress import log
from riskgraph.store.catalog import SourceEntry, name_of, table_key
from riskgraph.store.loading.draft import STATED, Draft
from riskgraph.store.loading.merging import merged
from riskgraph.store.tables import layout_of
from riskgraph.store.tables.rows import differs

# Tables that can run to millions of rows. Any other is read in full if one of its files changes.
LONG = ("payments", "transactions", "history")


@dataclass
class Reviser:
    """Reads what is new in each configured table into a draft of the book."""

    draft: Draft
    folder: Path
    settings: Settings
    prune: bool
    skipped: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        return self.draft.notes

    def revise_all(self) -> None:
        keyed = {table_key(source.table, source.name): source for source in sources(self.settings)}
        # The other tables need the day's exchange rates.
        for key in sorted(keyed, key=lambda key: key != "series"):
            source = keyed[key]
            table = self._revised(key, source)
            if source.base:
                table = self._converted(
                    source, self.draft.as_filed(key) if table is None else table
                )
            if table is not None:
                self.draft.revised[key] = table
                self._note_unknown_ids(source, table)
        self._settle_unconfigured()
        if self.draft.revised and not (self.settings.series and self.settings.series.base):
            priced = [key for key, source in keyed.items() if "currency" in source.plan.roles]
            refuse_mixed_tables({name_of(key): self.draft[key] for key in priced})

    def _revised(self, key: str, source: TableSource) -> pd.DataFrame | None:
        """The table with what is new in its files; `None` if they need not be read."""
        paths = {self._name(path): path for path in source.files(self.folder)}
        digests = {name: _digest(path) for name, path in paths.items()}
        now = self.draft.sources[key] = SourceEntry(fingerprint=source.fingerprint, files=digests)
        was = self.draft.stored.catalog.sources.get(key, now.model_copy(update={"files": {}}))
        # Rows may have outlived their file if it has gone, or is no longer what it was.
        now.outlived = was.outlived or bool(was.files.items() - digests.items())
        reinterpreted = was.fingerprint != now.fingerprint
        afresh = reinterpreted or (self.prune and (now.outlived or was.files != digests))
        names = list(paths) if afresh else _to_read(source, was, now)
        self.skipped += [name for name in paths if name not in names]
        if not names:
            return None

        stored = self.draft.as_filed(key)
        kinds = {} if reinterpreted else _filled_kinds(stored)
        filed = self._read(source, [paths[name] for name in names], kinds)
        if reinterpreted and now.outlived and not self.prune and (lost := _lost(stored, filed)):
            self._keep_or_refuse(source, was, len(stored), lost)
            afresh = False
            filed = self._read(source, list(paths.values()), _filled_kinds(stored))
        elif reinterpreted:
            self.draft.reinterpreted.add(key)
        table = filed if afresh else self._over_stored(source, stored, filed)
        if source.table in ("payments", "transactions") and was.files.keys() & names:
            self._note_leftovers(source, table, filed)
        if not afresh:
            self._note_respelled(source, stored, filed)
        if len(names) == len(paths):
            now.outlived = table.shape != filed.shape
        return table

    def _read(self, source: TableSource, paths: list[Path], kinds: dict[str, Kind]) -> pd.DataFrame:
        log.info("Reading %s", paths[0].name if len(paths) == 1 else f"{len(paths)} files")
        frames = source.read(self.folder, paths, kinds)
        for frame in frames:
            self.notes.extend(note for note in frame.attrs.pop("notes") if note not in self.notes)
            # Tried file by file, so that a missing rate is told with its file and row.
            convert(source.plan.roles, frame, self.draft["series"], self.settings)
            frame.attrs = {}
        return merged(source.table, frames)

    def _converted(self, source: TableSource, table: pd.DataFrame) -> pd.DataFrame:
        """In the base currency, with the amounts as stated beside those that differ.

        Rows are known by what was stated, so a corrected rate cannot make them new ones.
        """
        converted = convert(source.plan.roles, table, self.draft["series"], self.settings)
        for name in table.select_dtypes("number"):
            if (foreign := differs(table[name], converted[name])).any():
                converted[STATED + name] = table[name].where(foreign)
        return converted

    def _keep_or_refuse(
        self, source: TableSource, was: SourceEntry, stored: int, lost: int
    ) -> None:
        """Refuse new settings for a table whose files have gone, unless they only clarify."""
        if not source.clarifies(was.fingerprint):
            raise InputError(
                f"The settings of {source.name} have changed, so it must be read afresh, but its "
                f"files now hold only {stored - lost:,} rows of the {stored:,} stored; bring back "
                "the earlier files, or run `riskgraph load --prune` to drop the rest."
            )
        self.notes.append(
            f"The new settings of {source.name} apply to its present files; the stored rows stay "
            "as they were read."
        )

    def _note_leftovers(
        self, source: TableSource, table: pd.DataFrame, filed: pd.DataFrame
    ) -> None:
        """Note stored rows that the files lack: a corrected row without an id is stored twice."""
        if len(table) > len(filed) > 0:
            first, last = filed["date"].min(), filed["date"].max()
            if left := table["date"].between(first, last).sum() - len(filed):
                self.notes.append(
                    f"{source.name}: the files just read lack {left:,} of the rows stored for "
                    f"{first:%Y-%m-%d} to {last:%Y-%m-%d}, which stay; `riskgraph load --prune` "
                    "removes every row that no file has."
                )

    def _note_respelled(
        self, source: TableSource, stored: pd.DataFrame, filed: pd.DataFrame
    ) -> None:
        if source.table in LONG or stored.empty:
            return
        for name in filed.select_dtypes("str").columns.intersection(stored.columns):
            if kind_of(stored[name]) == "text":
                where = f"{source.name}, {name.removeprefix(ATTRIBUTE)}"
                self.notes.extend(kept_apart(where, filed[name], stored[name], "stored"))

    def _note_unknown_ids(self, source: TableSource, table: pd.DataFrame) -> None:
        if getattr(source.settings, "loan", None):
            self._note_unknown_loans(source, table["subject"])
        elif source.table in ("events", "transactions", "history", "overrides"):
            ids = table["subject" if "subject" in table else "party"]
            self.draft.note_near_borrowers(source.name, ids)

    def _note_unknown_loans(self, source: TableSource, subjects: pd.Series) -> None:
        subjects = subjects.drop_duplicates()
        unknown = subjects[~within(subjects, self.draft["loans"]["id"])]
        if len(unknown):
            self.notes.append(
                f"{source.name}: {len(unknown):,} of its {len(subjects):,} loans, such as "
                f"{unknown.min()!r}, are not in the book; their rows count once they are."
            )

    def _settle_unconfigured(self) -> None:
        """Keep the stored tables that the settings no longer name, unless pruning."""
        for key, entry in self.draft.stored.catalog.sources.items():
            if key not in self.draft.sources and self.prune:
                self.draft.revised[key] = layout_of(key).blank()
            elif key not in self.draft.sources:
                self.draft.sources[key] = entry
                self.notes.append(
                    f"The table {name_of(key)} is no longer in riskgraph.toml but stays in the "
                    "book; `riskgraph load --prune` removes it."
                )

    def _name(self, path: Path) -> str:
        inside = path.is_relative_to(self.folder)
        return (path.relative_to(self.folder) if inside else path).as_posix()

    def _over_stored(
        self, source: TableSource, stored: pd.DataFrame, filed: pd.DataFrame
    ) -> pd.DataFrame:
        lacking = [name for name in stored if name not in filed]
        gone = [name for name in lacking if stored[name].notna().any()]
        if gone and len(filed):
            columns = ", ".join(name.removeprefix(ATTRIBUTE) for name in gone)
            self.notes.append(
                f"The files of {source.name} no longer have {columns}: stored values stay, and new "
                "rows have none; `riskgraph load --prune` removes the columns."
            )
        return merged(source.table, [stored.drop(columns=list({*lacking} - {*gone})), filed])


def _lost(stored: pd.DataFrame, filed: pd.DataFrame) -> int:
    """At least how many stored rows the files lack, however many new ones they bring."""
    if "date" in stored:
        gone = stored["date"] < filed["date"].min()
    else:
        gone = pd.Series(~within(stored["id"], filed["id"]))
    return max(len(stored) - len(filed), int(gone.sum()))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _to_read(source: TableSource, was: SourceEntry, now: SourceEntry) -> list[str]:
    """List the new and changed files, and any others that may hold the same rows."""
    names = list(now.files)
    fresh = [name for name in names if was.files.get(name) != now.files[name]]
    if not fresh or (source.table == "payments" and getattr(source.settings, "id", None) is None):
        return fresh
    # A later file overrules a new one; a changed one may have stopped overruling an earlier one.
    only_new = source.table in LONG and not was.files.keys() & fresh
    return names[names.index(fresh[0]) :] if only_new else names


def _filled_kinds(table: pd.DataFrame) -> dict[str, Kind]:
    """The kinds of the user's columns, but for those still blank, which may become any."""
    columns = (table[name] for name in table if name.startswith(ATTRIBUTE))
    return {str(column.name): kind_of(column) for column in columns if column.notna().any()}
