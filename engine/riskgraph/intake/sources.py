"""The configured tables, their files, and the way to read them."""

import glob
import hashlib
import json
import os
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from riskgraph.errors import BusyError, InputError, nearest
from riskgraph.intake.currency import refuse_mixed
from riskgraph.intake.databases import Database
from riskgraph.intake.expressions import columns_of, parse
from riskgraph.intake.parsing.cells import Sheet
from riskgraph.intake.parsing.conventions import Conventions
from riskgraph.intake.parsing.formats import Opener
from riskgraph.intake.parsing.headers import EmptyFileError
from riskgraph.intake.project import listed, sections
from riskgraph.intake.reading import ReadingPlan, roles_of
from riskgraph.intake.settings import Repeated, Settings, Source
from riskgraph.intake.tables import ATTRIBUTE, Kind, empty_table
from riskgraph.progress import log

# Besides the roles, the settings that bear on what is read from a file.
READING_KEYS = {
    *("missing", "decimal", "date_order", "date_format", "time_zone", "encoding", "sheet"),
    *("columns", "period_unit", "period_start"),
    *("bad", "good", "term_unit", "outflow", "refunds", "lag_days", "loan"),
}
# The settings that an error asks the user to add when a new file is ambiguous.
CLARIFYING = ("date_order", "decimal", "encoding", "missing")
# What is not known of a loan until it is granted, and what an application can do without.
AFTERWARDS = ("period", "matures", "closed", "defaulted", "outcome", "return", "split")
DISPENSABLE = ("opened", "benchmark", "lgd", "exposure", "term")


@dataclass(frozen=True)
class TableSource:
    """One configured table. `base` is the currency to which its amounts are converted, if any."""

    plan: ReadingPlan
    base: str | None = None

    @property
    def table(self) -> str:
        return self.plan.table

    @property
    def settings(self) -> Source:
        return self.plan.settings

    @property
    def name(self) -> str:
        return self.settings.name if isinstance(self.settings, Repeated) else self.table

    @property
    def fingerprint(self) -> str:
        """Changes only when the settings would read the same bytes differently."""
        plan = self.plan
        reading = self.settings.model_dump(include=READING_KEYS, exclude_defaults=True)
        fixed = [sorted(set(names)) for names in (plan.text, plan.times, plan.numbers, plan.flags)]
        facts = [self.table, self.name, plan.roles, reading, fixed, plan.by_file, self.base]
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[
            :16
        ]

    def clarifies(self, fingerprint: str) -> bool:
        """Whether the settings are those of `fingerprint`, with only conventions newly stated."""
        unstated = (
            self.settings.model_copy(update={key: Source.model_fields[key].default for key in keys})
            for count in range(len(CLARIFYING))
            for keys in combinations(CLARIFYING, count + 1)
        )
        earlier = (replace(self, plan=replace(self.plan, settings=each)) for each in unstated)
        return any(source.fingerprint == fingerprint for source in earlier)

    def files(self, folder: Path) -> list[Path]:
        """The table's files, sorted by name. A query is run, and its result is the one file."""
        if self.settings.url and self.settings.query:
            database = Database(self.settings.url, Path(folder), self._query_label)
            return [database.export(self.settings.query, self.name)]
        found = {
            path
            for pattern in listed(self.settings.file)
            for path in self._matching(folder, pattern)
        }
        name, count = Counter(path.name for path in found).most_common(1)[0]
        if self.plan.by_file and count > 1:
            raise InputError(
                f"[loans] has {count} files called {name}, so row numbers cannot tell their loans "
                "apart; set `id`, or rename the files."
            )
        return sorted(found, key=lambda path: (path.name, path))

    @property
    def _query_label(self) -> str:
        own = f" {self.name!r}" * (self.name != self.table)
        return f"The query of [{self.table}]{own}"

    def _matching(self, folder: Path, pattern: str) -> list[Path]:
        path = Path(folder) / Path(pattern).expanduser()
        if path.is_file():
            return [path]
        root = Path(path.anchor) if Path(pattern).expanduser().is_absolute() else Path(folder)
        found = root.glob(str(path.relative_to(root))) if glob.has_magic(pattern) else []
        # Editors and spreadsheets leave hidden and lock files beside an open one.
        files = [file for file in found if file.is_file() and not file.name.startswith((".", "~$"))]
        if not files:
            beside = [file.name for file in path.parent.glob("*") if file.is_file()]
            hint = f' Name its files as "{pattern.rstrip("/")}/*.csv".' if path.is_dir() else ""
            raise InputError(
                f"[{self.table}] file {pattern!r} matches no file."
                + (hint or nearest(path.name, beside))
            )
        return files

    def read(
        self,
        folder: Path,
        files: list[Path],
        kinds: dict[str, Kind],
        conventions: Conventions | None = None,
    ) -> list[pd.DataFrame]:
        """One checked table for each file, in their order.

        `kinds` are those already stored for `col_` columns. `conventions` has what earlier files
        showed, and gains what these show. A frame's index is the row number in its file,
        `attrs["file"]` names the file, and `attrs["notes"]` says what was left out or decided.
        """
        opened = [self._opened(folder, path, kinds) for path in files]
        shared = conventions or Conventions()
        shared.sheets = [each for each in opened if isinstance(each, Sheet)]
        for sheet in shared.sheets:
            sheet.conventions = shared
        filled = iter(self.plan.frames(shared.sheets, kinds))
        shared.sheets = []
        frames = [next(filled) if isinstance(each, Sheet) else each for each in opened]
        if "currency" in self.plan.roles and not self.base:
            refuse_mixed(frames)
        return frames

    def _opened(self, folder: Path, path: Path, kinds: dict[str, Kind]) -> Sheet | pd.DataFrame:
        """A file's cells, or a table without rows if it is empty."""
        label = self._query_label if self.settings.query else _label(path, folder)
        try:
            return _open_whole(self.plan, path, label, kinds)
        except EmptyFileError:
            # A day without rows is often exported so, and must not stop every later load.
            if path in [Path(folder, name).expanduser() for name in listed(self.settings.file)]:
                raise
            return _blank(self.table, label)


def sources(settings: Settings) -> list[TableSource]:
    """A source for each configured table, loans first."""
    base = settings.series.base if settings.series else None
    plans = [_plan(table, section, settings) for table, section in sections(settings)]
    return [TableSource(plan, base if "currency" in plan.roles else None) for plan in plans]


def read_applications(
    data: Path | pd.DataFrame, settings: Settings, kinds: dict[str, Kind]
) -> pd.DataFrame:
    """New applications as a loans table. Outcome columns are not needed, and never read."""
    plan = _plan("loans", settings.loans, settings)
    if isinstance(data, pd.DataFrame):
        sheet = _open(plan, data, "The DataFrame", kinds)
    else:
        workbook = settings.loans.model_copy(update={"sheet": None})
        sheet = _open(replace(plan, settings=workbook), Path(data), str(data), kinds)
    roles = {
        role: names
        for role, names in plan.roles.items()
        if role not in AFTERWARDS and (role not in DISPENSABLE or names[0] in sheet)
    }
    unread = tuple(name for role in AFTERWARDS for name in plan.roles.get(role, []))
    plan = replace(plan, roles=roles, unread=unread, by_file=False, applications=True)
    (frame,) = plan.frames([sheet], kinds)
    for note in frame.attrs["notes"]:
        log.warning(note)
    return frame


def _plan(table: str, section: Source, settings: Settings) -> ReadingPlan:
    text, times = tuple(section.categorical), tuple(section.dates)
    plan = ReadingPlan(table, section, roles_of(table, section), text=text, times=times)
    if table in ("loans", "parties"):
        read = [name for line in settings.derived.values() for name in columns_of(parse(line))]
        bare = [name.removeprefix("borrower ") for name in read if table == "parties"]
        plan = replace(plan, operands=(*read, *bare))
    if settings.regions and table in ("loans", "parties"):
        # A region's code is matched with ids, which are text.
        plan = replace(plan, text=(*plan.text, settings.regions.column or settings.regions.id))
    if settings.default and table == "history":
        rule = settings.default
        plan = replace(plan, numbers=tuple(listed(rule.past_due)), flags=tuple(listed(rule.flag)))
        # A threshold of a few "days" shows that the user knows the column to count months.
        plan = replace(plan, days_past_due=rule.days_past_due if rule.threshold >= 30 else None)
    if table == "loans":
        loans, split = settings.loans, settings.model.split
        several = isinstance(loans.file, list) or glob.has_magic(loans.file or "")
        plan = replace(
            plan,
            roles=plan.roles | ({"split": [split]} if split else {}),
            by_file=several and not loans.id,
            other_evidence=bool(loans.defaulted or loans.closed or settings.default),
        )
    return plan


def _open(
    plan: ReadingPlan, data: Path | pd.DataFrame, label: str, kinds: dict[str, Kind]
) -> Sheet:
    expected = [*plan.named, *(name.removeprefix(ATTRIBUTE) for name in kinds)]
    return Opener(label, plan.table, plan.settings, expected).open(data)


def _open_whole(plan: ReadingPlan, path: Path, label: str, kinds: dict[str, Kind]) -> Sheet:
    size = path.stat().st_size
    try:
        return _open(plan, path, label, kinds)
    finally:  # also in place of whatever fault the unfinished file showed
        if path.is_file() and path.stat().st_size != size:
            raise BusyError(f"{label} is still being written; try again when it is complete.")


def _blank(table: str, label: str) -> pd.DataFrame:
    frame = empty_table(table)
    frame.attrs = {"file": label, "notes": [f"{label} is empty and adds no rows."]}
    return frame


def _label(path: Path, folder: Path) -> str:
    """A file as messages name it: by its path within the project, if it is there."""
    inside = Path(os.path.normpath(path)).is_relative_to(folder)
    return path.relative_to(folder).as_posix() if inside else path.name
