"""An export speaks for the days that it covers: what it no longer lists there leaves the book."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.store.catalog import ExportEntry
from riskgraph.store.loading.merging import BY_ID
from riskgraph.store.loading.reconcile.comparison import FEW, Comparison, Records
from riskgraph.store.loading.reconcile.conflicts import refuse_unordered
from riskgraph.store.loading.reconcile.exports import Export, kin_of, newer
from riskgraph.store.loading.reconcile.findings import Findings, described
from riskgraph.store.loading.reconcile.matching import is_in

# An export that loses more than this share of its days' rows may have been cut or filtered.
TOLERATED_LOSS = 0.05
# One that has other rows in place of this share may be another selection of the records.
TOLERATED_CHANGE = 0.2


@dataclass
class Coverage:
    """Works out which dated rows, stored or just read, a newer export has withdrawn.

    Attributes:
        exports: All that the book has met of this table, gone ones too.
        layers: Those that this load lays over the book, oldest first.
        outdated: New files that are older than what the book holds.
        read: Reads unchanged files, which is put off until a row of theirs is at stake.
        live: Whether the export was read just now from the lender's own system.
    """

    sort: str
    stored: pd.DataFrame
    exports: list[Export]
    layers: list[Export]
    outdated: list[Export]
    read: Callable[[list[Export]], None]
    findings: Findings
    live: bool = False
    _records: dict[Export, Records] = field(default_factory=dict)
    _kept: dict[Export, np.ndarray] = field(default_factory=dict)

    def standing(self) -> tuple[pd.DataFrame, dict[Export, pd.DataFrame]]:
        """The stored rows that stay, and those of each export."""
        filled = [export for export in self.outdated + self.layers if len(export.rows)]
        self._kept = {export: np.ones(len(export.rows), dtype=bool) for export in filled}
        for place, export in reversed(list(enumerate(filled))):
            if self._kept[export].any():
                self._overrule(export, [old for old in filled[:place] if self._kept[old].any()])
        kept = np.ones(len(self.stored), dtype=bool)
        for export in filled if len(self._near) else []:
            if export in self.outdated:
                against = Comparison(self._of(export), self._book)
                self._kept[export] &= ~against.covered(self._kept[export])
            elif export.fresh:
                kept[self._near[self._withdrawn(export)]] = False
        rows = {export: _only(export.rows, mask) for export, mask in self._kept.items()}
        return _closed_up(self.stored, kept), {
            e: e.rows for e in self.outdated + self.layers
        } | rows

    def _of(self, export: Export) -> Records:
        return self._records.setdefault(export, Records(self.sort, export.rows))

    @cached_property
    def _near(self) -> np.ndarray:
        """The positions of the stored rows that a fresh export, or its earlier self, may reach."""
        fresh = [export for export in self.outdated + self.layers if export.fresh]
        entries = [export.entry for export in fresh]
        if self.stored.empty or not any(entry.first for entry in entries):
            return np.zeros(0, dtype=int)
        days = self.stored["date"].to_numpy().astype("datetime64[D]")
        first = min(entry.first for entry in entries if entry.first)
        last = max(entry.last for entry in entries if entry.last)
        if not _between(days, first, last).any():
            return np.zeros(0, dtype=int)
        entries += [export.earlier for export in fresh if export.earlier]
        ends = [end for entry in entries for end in (entry.first, entry.last) if end]
        return np.flatnonzero(_between(days, min(ends), max(ends)))

    @cached_property
    def _book(self) -> Records:
        return Records(self.sort, self.stored.iloc[self._near])

    @cached_property
    def _listed(self) -> np.ndarray:
        """Which of the book's rows some export of this load still lists."""
        marks = [self._of(export).marks.whole[kept] for export, kept in self._kept.items()]
        return is_in(self._book.marks.whole, np.concatenate(marks))

    @cached_property
    def _shared(self) -> dict[Export, np.ndarray]:
        """Each export's marks that are not its alone. Most pairs of files have none in common."""
        read = [export for export in self._kept if any(map(export.overlaps, self._others(export)))]
        marks = [pd.unique(self._of(export).marks.whole) for export in read]
        again = pd.Index(np.concatenate(marks)).duplicated(keep=False)
        parts = np.split(again, np.cumsum([len(each) for each in marks])[:-1])
        return {export: each[part] for export, each, part in zip(read, marks, parts, strict=True)}

    def _others(self, export: Export) -> list[Export]:
        return [other for other in self._kept if other is not export]

    def _restated(
        self, export: Export, older: list[Export]
    ) -> dict[Export, tuple[Comparison, np.ndarray]]:
        """For each older export that this one lists again, the rows that it speaks for."""
        comparisons = {old: Comparison(self._of(old), self._of(export)) for old in older}
        covered = {old: each.covered(each.inside) for old, each in comparisons.items()}
        if not any(mask.any() for mask in covered.values()):
            return {}
        # A day's file may be too short to recognise, if all of it has been corrected.
        covered |= {
            old: each.corrected for old, each in comparisons.items() if each.corrected.all()
        }
        return {old: (comparisons[old], mask) for old, mask in covered.items() if mask.any()}

    def _overrule(self, export: Export, older: list[Export]) -> None:
        """Take out of the older exports of this load what a newer one speaks for."""
        older = [old for old in older if old.overlaps(export) and (old.fresh or export.fresh)]
        if not older or not len(self._shared[export]):
            return
        for old, (comparison, covered) in self._restated(export, older).items():
            dropped = covered & ~comparison.repeated
            if newer(export, old) == 0:
                reverse = Comparison(comparison.new, comparison.old)
                added = reverse.covered(reverse.inside) & ~reverse.repeated
                refuse_unordered(old, old.rows.index[dropped], export)
                refuse_unordered(export, export.rows.index[added], old)
            self._doubt_loss(export, comparison, covered)
            self._kept[old] &= ~(covered if self.sort in BY_ID else dropped)

    def _withdrawn(self, export: Export) -> np.ndarray:
        """Which of the book's rows a fresh export has corrected or dropped."""
        comparison = Comparison(self._book, self._of(export))
        earlier, entry = export.earlier, export.entry
        same_start = bool(earlier and _day(earlier.first) == _day(entry.first))
        if not (same_start or comparison.repeated.any()):
            return comparison.repeated
        own = np.ones(len(self._near), dtype=bool)
        if len(self._kept) > 1:
            own = ~self._listed | is_in(self._book.marks.whole, comparison.new.marks.whole)
        own &= ~self._of_gone_files(export, comparison)
        if (own & (comparison.corrected | comparison.missing)).any():
            own &= comparison.repeated | ~self._of_other_files(export)
        covered = comparison.covered(own, earlier is not None, same_start)
        self._doubt_loss(export, comparison, covered)
        withdrawn = covered & ~comparison.repeated
        if earlier and covered.any():
            withdrawn |= self._redated(export, comparison, own, withdrawn)
        elif covered.any() and (withdrawn.any() or comparison.added.any()):
            for other in kin_of(export, self.exports):
                if _looks_older(export, other) and newer(export, other) > 0:
                    self._doubt_age(export, other.entry)
        if self.sort in BY_ID and len(self._kept) == 1 and covered.any():
            # Most of a full export is in the book already, and need not be merged with it.
            self._kept[export] = comparison.news()
        return withdrawn

    def _of_other_files(self, export: Export) -> np.ndarray:
        """The book's rows that unchanged files list, other than those that `export` replaces."""
        others = [e for e in self.exports if e.path and e not in self._kept and e.overlaps(export)]
        self.read(others)
        restated = self._restated(export, others)
        marks = [self._of(other).marks.whole for other in others if other not in restated]
        marks += [self._of(old).marks.whole[~covered] for old, (_, covered) in restated.items()]
        return is_in(self._book.marks.whole, np.concatenate([np.zeros(0, np.uint64), *marks]))

    def _of_gone_files(self, export: Export, comparison: Comparison) -> np.ndarray:
        """The missing rows that may be another source's, whose file no longer shows them."""
        days, theirs = self._book.days, np.zeros(len(self._near), dtype=bool)
        for other in self.exports if comparison.missing.any() else []:
            entry = other.entry
            if other is export or not (entry.since and entry.first and entry.last):
                continue
            if entry.since < entry.first:
                theirs |= (days >= _day(entry.since)) & (days < _day(entry.first))
            if other.path is None and other.overlaps(export):
                span = np.arange(_day(entry.first), _day(entry.last) + 1)
                share = _between(span, export.entry.first, export.entry.last).mean()
                during = _between(days, entry.first, entry.last)
                if (comparison.missing & during).sum() > share * (entry.rows or 0) / 2:
                    theirs |= during
        return theirs & comparison.missing

    def _redated(
        self, export: Export, comparison: Comparison, own: np.ndarray, withdrawn: np.ndarray
    ) -> np.ndarray:
        """Rows that a changed file had outside its present days, and has moved or dropped."""
        assert export.earlier
        days, new, last = self._book.days, comparison.new.days, _day(export.earlier.last)
        outside = own & _between(days, export.earlier.first, export.earlier.last)
        before, after = outside & (days < new.min()), outside & (days > new.max())
        moved = [rows & comparison.redated(rows, last) for rows in (before, after)]
        changes = withdrawn.any() or comparison.added.any()
        if after.sum() > FEW and changes and not self.live:
            self._doubt_age(export, export.earlier)
        # A file that starts as before, and has lost a row or two from its end, has withdrawn them.
        same_start = _day(export.earlier.first) == new.min()
        dropped = (
            after & ~self._listed & (same_start and after.sum() <= FEW < comparison.repeated.sum())
        )
        return moved[0] | moved[1] | dropped

    def _doubt_age(self, export: Export, before: ExportEntry) -> None:
        self.findings.doubt(
            f"{export.name} ends on {_day(export.entry.last)} where the last export ended on "
            f"{_day(before.last)}, and differs from the book, so it may be an older export",
            "bring back the newer one",
            "it is a correction",
        )

    def _doubt_loss(self, export: Export, comparison: Comparison, covered: np.ndarray) -> None:
        missing, old, new = covered & comparison.missing, comparison.old, comparison.new
        if missing.sum() <= FEW:
            return
        instead = comparison.added & (new.days <= old.days[covered].max())
        lost = (covered & ~comparison.repeated).sum() - instead.sum()
        if (
            lost > max(FEW, TOLERATED_LOSS * covered.sum())
            or missing[covered].mean() > TOLERATED_CHANGE
        ):
            self.findings.doubt(
                f"{export.name} lacks {missing.sum():,} of the {covered.sum():,} rows that earlier "
                f"exports had for its days: {described(old.rows[missing], old.key)}",
                "export those days in full",
                "the rows were withdrawn",
            )


def _looks_older(export: Export, other: Export) -> bool:
    mine, theirs = export.entry, other.entry
    behind = _day(mine.first) <= _day(theirs.first) and _day(mine.last) < _day(theirs.last)
    return bool(behind) and export.overlaps(other)


def _day(time: datetime.datetime | None) -> np.datetime64:
    return np.datetime64(time, "D")


def _between(
    days: np.ndarray, first: datetime.datetime | None, last: datetime.datetime | None
) -> np.ndarray:
    return (days >= _day(first)) & (days <= _day(last))


def _closed_up(rows: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """The kept rows, with the last in the gaps: rows that keep their place are quick to compare."""
    order = np.arange(kept.sum())
    order[~kept[: len(order)]] = np.flatnonzero(kept[len(order) :]) + len(order)
    return rows if kept.all() else rows.iloc[order]


def _only(rows: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    return rows if kept.all() else rows[kept]
