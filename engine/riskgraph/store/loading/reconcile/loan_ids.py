"""Ids for loans whose file has none. A row's place in a file is no identity across exports."""

import numpy as np
import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.keys import within
from riskgraph.store.loading.reconcile.exports import Export
from riskgraph.store.loading.reconcile.findings import Findings, rows_of
from riskgraph.store.loading.reconcile.matching import Marks, is_in, paired, paired_but_for_one
from riskgraph.store.tables.rows import kinds_of, stacked

# What becomes known of a loan as it runs.
AFTERWARDS = ("closed", "defaulted", "outcome", "return", "split")


def identify_loans(
    stored: pd.DataFrame, exports: list[Export], has_borrowers: bool, findings: Findings
) -> None:
    """Give each row the id of the loan that it is, or else one that no loan has had."""
    known = stored
    for export in (export for export in exports if len(export.rows)):
        rows = export.rows
        match = _recognised(known, export, has_borrowers, findings)
        ids = rows["id"].to_numpy(object, copy=True)
        ids[match >= 0] = known["id"].to_numpy(object)[match[match >= 0]]
        taken = (match < 0) & within(rows["id"], known["id"])
        if taken.any():
            numbers = pd.concat([known["id"], rows["id"][match < 0]]).str.extract(r"(\d+)$")[0]
            fresh = pd.to_numeric(numbers).max() + 1 + np.arange(taken.sum())
            ids[taken] = rows["id"][taken].str.rstrip("0123456789") + fresh.astype(int).astype(str)
        rows = rows.assign(id=pd.array(ids, dtype="str"))
        export.rows = rows if has_borrowers else rows.assign(borrower=rows["id"])
        known = stacked([known[~within(known["id"], rows["id"])], export.rows])


def _recognised(
    known: pd.DataFrame, export: Export, has_borrowers: bool, findings: Findings
) -> np.ndarray:
    """For each row, the position of its loan among the `known`; -1 for a new loan."""
    rows, match = export.rows, np.full(len(export.rows), -1)
    if known.empty:
        return match
    shared = dict(kinds_of(rows).items() & kinds_of(known).items())
    names = [name for name in rows if name in shared and name != "id"]
    names = [n for n in names if (has_borrowers or n != "borrower") and known[n].notna().any()]
    fixed = [name for name in names if name not in AFTERWARDS]
    anchor = [name for name in ("borrower", "opened") if name in names]
    old, new = Marks.of(known, names or ["split"]), Marks.of(rows, names or ["split"])
    free = np.ones(len(known), dtype=bool)

    def pair(columns: list[str], if_alone: bool) -> None:
        mine, theirs = np.flatnonzero(match < 0), np.flatnonzero(free)
        if columns and if_alone:
            mine = mine[~pd.Index(new.over(columns)[mine]).duplicated(keep=False)]
            theirs = theirs[~pd.Index(old.over(columns)[theirs]).duplicated(keep=False)]
        if columns:
            found = paired(new.over(columns)[mine], old.over(columns)[theirs])
            match[mine[found >= 0]] = theirs[found[found >= 0]]
            free[match[match >= 0]] = False

    pair(names, if_alone=False)
    pair(fixed, if_alone=False)
    if len(anchor) == 2:
        pair([name for name in fixed if not name.startswith(ATTRIBUTE)], if_alone=True)
        pair(anchor, if_alone=True)
    elif export.earlier is None and 2 * (match >= 0).sum() <= min(len(rows), len(known)):
        return np.full(len(rows), -1)  # another part of the table, in which a few rows look alike
    elif len(fixed) > 3:
        # Too few columns would make every new loan resemble one that has left the file.
        values = [Marks({name: side.columns[name] for name in fixed}) for side in (new, old)]
        found = paired_but_for_one(*values, match < 0, free, [n for n in fixed if n not in anchor])
        match[found >= 0] = found[found >= 0]
        free[match[match >= 0]] = False

    unclear = (match < 0) & free.any()
    if "opened" in anchor:
        unclear &= (rows["opened"] <= known["opened"].max()).to_numpy()
    if anchor:
        kin = [is_in(new.columns[name], old.columns[name][free]) for name in anchor]
        unclear &= np.any(kin, axis=0) if export.earlier else np.all(kin, axis=0)
    if unclear.any():
        findings.doubt(
            f"{rows_of(export.name, rows.index[unclear])}: without ids, these cannot be told from "
            "corrections of loans that the book has and the file no longer lists",
            "set `id` under [loans], or add --prune to keep only what the files have,",
            "they are other loans",
        )
    return match
