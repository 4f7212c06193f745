"""A table's exports, past and present, and which of two is the newer."""

import datetime
from dataclasses import dataclass, field
from functools import cmp_to_key
from pathlib import Path

import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.intake.tapes import is_named
from riskgraph.store.catalog import ExportEntry
from riskgraph.store.loading.reconcile.names import by_name, first_month, stamp_of

# The columns that say when something happened, and so how recent an export must be.
HAPPENED = ["date", "known", "opened", "closed", "defaulted", "churned"]
# The name of a column that dates its export. A maturity, too, may be the same in every row.
STAMP = (
    "(?!.*(next|due|matur|expir)).*(asof|asat|report|snapshot|export|extract|cutoff|stichtag).*"
    "|(business|run|load|data|file|position|balance|reference)?(date|dt|month|period)"
)


@dataclass(eq=False)
class Export:
    """One delivery of a table's rows.

    Attributes:
        path: `None` once its file has gone.
        fresh: Whether this load brings it, as a new file or a changed one.
        earlier: What the book knew of a changed file.
        first_month: Where the run of months starts, if its source's files are named by them.
        rows: Once it has been read. The index is the row number in the file.
    """

    name: str
    entry: ExportEntry
    path: Path | None = None
    fresh: bool = False
    earlier: ExportEntry | None = None
    first_month: int | None = None
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_read: bool = False

    def take(self, rows: pd.DataFrame) -> None:
        """Keep the rows just read, and describe them if the book has not yet."""
        self.rows, self.is_read = rows, True
        if self.fresh or self.entry.rows is None:
            days = rows.get("date", rows.get("opened", pd.Series()))
            entry = self.entry
            entry.rows, entry.first, entry.last = len(rows), _time(days.min()), _time(days.max())
            entry.as_of = latest_in(rows)
            starts = [entry.first, self.earlier.since if self.earlier else None]
            entry.since = min(filter(None, starts), default=None)

    def overlaps(self, other: "Export") -> bool:
        """Whether the two may have rows of the same day."""
        mine, theirs = self.entry, other.entry
        if not (mine.first and mine.last and theirs.first and theirs.last):
            return mine.rows != 0 and theirs.rows != 0
        return mine.first.date() <= theirs.last.date() and theirs.first.date() <= mine.last.date()


def latest_in(rows: pd.DataFrame) -> datetime.datetime | None:
    """When the last thing in an export happened, or the reporting date in its every row."""
    times = rows.select_dtypes("datetime")
    stamps = [name for name in times if is_named(name.removeprefix(ATTRIBUTE), STAMP)]
    stamps = [name for name in stamps if times[name].nunique(dropna=False) == 1]
    found = (_time(times[name].max()) for name in [*HAPPENED, *stamps] if name in times)
    return max(filter(None, found), default=None)


def _time(time: pd.Timestamp) -> datetime.datetime | None:
    return None if pd.isna(time) else time.to_pydatetime()


def newer(one: Export, other: Export) -> int:
    """1 if `one` is the newer, -1 if `other` is, and 0 if nothing orders them.

    The dates inside decide, then the date or number in the names, then the load that brought each.
    """
    mine, theirs = one.entry, other.entry
    if mine.as_of and theirs.as_of and mine.as_of != theirs.as_of:
        return 1 if mine.as_of > theirs.as_of else -1
    return _by_name(one, other) or _by_arrival(one, other)


def find_first_months(exports: list[Export]) -> None:
    """Two months alone do not say which is later: January may follow August or precede it."""
    months: dict[str, set[int]] = {}
    for stamp in (stamp_of(export.name) for export in exports):
        months.setdefault(stamp.family, set()).update(filter(None, [stamp.month]))
    for export in exports:
        export.first_month = first_month(months[stamp_of(export.name).family])


def _by_name(one: Export, other: Export) -> int:
    return by_name(one.name, other.name, one.first_month)


def _by_arrival(one: Export, other: Export) -> int:
    return (one.entry.arrived > other.entry.arrived) - (one.entry.arrived < other.entry.arrived)


def oldest_first(exports: list[Export]) -> list[Export]:
    return sorted(exports, key=cmp_to_key(newer))


def date_corrections(exports: list[Export]) -> None:
    """Date each fresh export no earlier than those that it corrects.

    A correction holds only old dates, or removes the latest, and yet is newer than what it mends.
    """
    dated = sorted((e for e in exports if e.entry.as_of), key=lambda e: str(e.entry.as_of))
    for place, export in enumerate(dated):
        later = reversed(dated[place + 1 :]) if export.fresh else iter(())
        if mended := next((other for other in later if _corrects(export, other)), None):
            export.entry.as_of = mended.entry.as_of


def _corrects(export: Export, other: Export) -> bool:
    """Whether two of three signs agree: a later name, a later arrival, and being an extract."""
    if (name := _by_name(export, other)) < 0:
        return False
    mine, theirs = export.entry, other.entry
    # An older export of the same source would not have started later.
    inside = bool(mine.first and theirs.first and mine.first > theirs.first)
    times_smaller = 2 if name and "date" in export.rows else 10
    extract = inside or times_smaller * (mine.rows or 0) <= (theirs.rows or 0)
    return name + _by_arrival(export, other) + extract >= 2


def kin_of(export: Export, exports: list[Export]) -> list[Export]:
    """The exports that the book has taken in from the same source, to judge by their names."""
    family = stamp_of(export.name).family
    return [other for other in exports if not other.fresh and stamp_of(other.name).family == family]


def is_outdated(export: Export, exports: list[Export]) -> bool:
    """Whether a new file is older than one that the book took in and that has gone since."""
    if not export.fresh or export.earlier:
        return False
    kin = kin_of(export, exports) or [other for other in exports if not other.fresh]
    return any(other.path is None and newer(other, export) > 0 for other in kin)
