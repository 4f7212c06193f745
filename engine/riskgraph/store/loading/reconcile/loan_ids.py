"""Ids for loans whose file has none. A row's place in a file is no identity across exports."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.keys import within
from riskgraph.store.loading.reconcile.exports import Export
from riskgraph.store.loading.reconcile.findings import Findings, rows_of
from riskgraph.store.loading.reconcile.matching import Marks, is_in, paired
from riskgraph.store.tables.rows import kinds_of, stacked

# What becomes known of a loan as it runs.
AFTERWARDS = ("closed", "defaulted", "outcome", "return", "split")
# Loans are known by all their columns but one only if the rest tell this share of them apart.
DISTINCT = 0.99
# Of the nine or so that a spreadsheet saves, so few that rounding twice seldom matters.
DECIMALS = 3


def identify_loans(
    stored: pd.DataFrame,
    exports: list[Export],
    present: list[Export],
    has_borrowers: bool,
    findings: Findings,
) -> None:
    """Give each row of `exports` the id of the loan that it is, or one that no loan has had."""
    known = stored
    for export in (export for export in exports if len(export.rows)):
        rows, match = export.rows, np.full(len(export.rows), -1)
        if len(known):
            # In a table of several files, an id starts with the name of the first to list the loan.
            others = pd.Series([PurePath(e.name).name for e in present if e is not export])
            elsewhere = within(known["id"].str.replace(r":\d+$", "", regex=True), others)
            match = _Recognition.of(known, export, has_borrowers).settled(elsewhere, findings)
        ids = rows["id"].to_numpy(object, copy=True)
        ids[match >= 0] = known["id"].to_numpy(object)[match[match >= 0]]
        if (taken := (match < 0) & within(rows["id"], known["id"])).any():
            numbers = pd.concat([known["id"], rows["id"][match < 0]]).str.extract(r"(\d+)$")[0]
            unused = int(pd.to_numeric(numbers).max()) + 1 + np.arange(taken.sum())
            ids[taken] = rows["id"][taken].str.rstrip("0123456789") + unused.astype(str)
        rows = rows.assign(id=pd.array(ids, dtype="str"))
        export.rows = rows if has_borrowers else rows.assign(borrower=rows["id"])
        known = stacked([known[~within(known["id"], rows["id"])], export.rows])


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(dict.fromkeys(table.select_dtypes("number"), DECIMALS))


@dataclass
class _Recognition:
    """Pairs an export's rows with the known loans, by the surest signs first.

    Attributes:
        match: For each row, the position of its loan among the `known`; -1 for a new loan.
        free: The known loans that a row may still be.
    """

    known: pd.DataFrame
    export: Export
    old: Marks
    new: Marks
    match: np.ndarray
    free: np.ndarray

    @classmethod
    def of(cls, known: pd.DataFrame, export: Export, has_borrowers: bool) -> "_Recognition":
        rows, ours = export.rows, ["id"] if has_borrowers else ["id", "borrower"]
        shared = dict(kinds_of(rows).items() & kinds_of(known).items())
        names = [n for n in rows if n in shared and n not in ours and known[n].notna().any()]
        old, new = Marks.of(known, names), Marks.of(rows, names)
        return cls(known, export, old, new, np.full(len(rows), -1), np.ones(len(known), dtype=bool))

    def settled(self, elsewhere: np.ndarray, findings: Findings) -> np.ndarray:
        """The `match`. `elsewhere` marks the loans that came from other present files."""
        names = list(self.new.columns)
        fixed = [name for name in names if name not in AFTERWARDS]
        anchor = [name for name in names if name in ("borrower", "opened")]
        changed = self.export.earlier is not None
        if len(anchor) < 2 and changed and not elsewhere.all():
            self.free &= ~elsewhere
        self._pair(names)
        self._pair(fixed)
        self._pair_rounded(fixed)
        if len(anchor) == 2:
            self._pair([name for name in fixed if not name.startswith(ATTRIBUTE)], if_alone=True)
            self._pair(anchor, if_alone=True)
        elif changed or 2 * (self.match >= 0).sum() > min(len(self.match), len(self.known)):
            for name in (name for name in fixed if name not in anchor and len(fixed) > 3):
                rest = [other for other in fixed if other != name]
                if len(pd.unique(self.old.over(rest))) >= DISTINCT * len(self.known):
                    self._pair(rest, if_alone=True)
        else:  # another part of the table, in which a few rows may look alike
            return np.full(len(self.match), -1)
        self._doubt(anchor, self.free & ~(elsewhere & changed), findings)
        return self.match

    def _pair(self, columns: list[str], if_alone: bool = False) -> None:
        if columns:
            self._pair_marks(self.new.over(columns), self.old.over(columns), if_alone)

    def _pair_rounded(self, columns: list[str]) -> None:
        """A spreadsheet saves only the first digits of a ratio."""
        if columns and (self.match < 0).any() and self.free.any():
            tables = (_rounded(table[columns]) for table in (self.export.rows, self.known))
            new, old = (Marks.of(table, columns).whole for table in tables)
            self._pair_marks(new, old, if_alone=True)

    def _pair_marks(self, new: np.ndarray, old: np.ndarray, if_alone: bool) -> None:
        mine, theirs = np.flatnonzero(self.match < 0), np.flatnonzero(self.free)
        if if_alone:
            mine = mine[~pd.Index(new[mine]).duplicated(keep=False)]
            theirs = theirs[~pd.Index(old[theirs]).duplicated(keep=False)]
        found = paired(new[mine], old[theirs])
        self.match[mine[found >= 0]] = theirs[found[found >= 0]]
        self.free[theirs[found[found >= 0]]] = False

    def _doubt(self, anchor: list[str], unlisted: np.ndarray, findings: Findings) -> None:
        """Doubt the unpaired rows that could be one of the `unlisted` loans."""
        rows, unclear = self.export.rows, (self.match < 0) & unlisted.any()
        if "opened" in anchor:
            last = self.known["opened"].max()
            if rows["opened"].min() >= last > self.known["opened"].min():
                return  # it takes up where the book ends
            unclear &= (rows["opened"] <= last).to_numpy()
        if anchor:
            kin = [is_in(self.new.columns[n], self.old.columns[n][unlisted]) for n in anchor]
            unclear &= np.any(kin, axis=0) if self.export.earlier else np.all(kin, axis=0)
        if unclear.any():
            findings.doubt(
                f"{rows_of(self.export.name, rows.index[unclear])}: without ids, these cannot be "
                "told from corrections of loans that the book has and the file no longer lists",
                "set `id` under [loans], or add --prune to keep only what the files have,",
                "they are other loans",
            )
