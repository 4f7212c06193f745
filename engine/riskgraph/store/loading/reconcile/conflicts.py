"""Exports that contradict each other with nothing to order them, or that take the book back."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.keys import within
from riskgraph.store.loading.merging import BY_ID, identity
from riskgraph.store.loading.reconcile.exports import Export, latest_in, newer
from riskgraph.store.loading.reconcile.findings import Findings, rows_of, some
from riskgraph.store.tables.rows import among, codes, differs, stacked

ENDS = ("closed", "defaulted")
# A changed file may be a correction that removes this many of the book's latest loans.
FEW_LOANS = 3


def refuse_unordered(export: Export, rows: pd.Index, other: Export) -> None:
    """Refuse if there are `rows` on which two exports of the same age disagree."""
    if len(rows):
        raise InputError(
            f"{rows_of(export.name, rows)}: {other.name} says otherwise, and neither their dates "
            "nor their names show which file is newer; put a date or a number in both names, or "
            "remove the outdated file."
        )


def refuse_rivals(sort: str, layers: list[Export]) -> None:
    """Refuse two values for one row from exports that nothing orders. `layers` is oldest first."""
    for tied in _ties(layers):
        table = stacked([export.rows for export in tied])
        key = identity(sort, table)
        if sort == "events" or (sort in BY_ID and "id" not in key):
            return
        key = [*key, "payer", "payee"] if sort == "payments" else key
        key = [*key, "date"] if sort == "transactions" else key
        layer = np.repeat(np.arange(len(tied)), [len(export.rows) for export in tied])
        again = np.flatnonzero(table.duplicated(key, keep=False))
        groups = pd.Series(layer[again]).groupby(codes(table.iloc[again], key))
        firsts, lasts = groups.transform("min"), groups.transform("max")
        for first, last in sorted({*zip(firsts, lasts, strict=True)}):
            if first != last and newer(tied[first], tied[last]) == 0:
                one, other = tied[first].rows, tied[last].rows
                common = [*key, *(name for name in one if name in other and name not in key)]
                rival = among(one, other, key) & ~among(one, other, common)
                refuse_unordered(tied[first], one.index[rival], tied[last])


def _ties(layers: list[Export]) -> Iterator[list[Export]]:
    """The groups of exports whose dates do not order them, where nothing else orders some two."""
    groups: dict[object, list[Export]] = {}
    filled = [export for export in layers if len(export.rows)]
    all_dated = all(export.entry.as_of for export in filled)
    for export in filled:
        groups.setdefault(all_dated and export.entry.as_of, []).append(export)
    for group in groups.values():
        pairs = ((one, other) for i, one in enumerate(group) for other in group[:i])
        if any((one.fresh or other.fresh) and not newer(one, other) for one, other in pairs):
            yield group


def doubt_older_loans(
    stored: pd.DataFrame,
    merged: pd.DataFrame,
    export: Export,
    kin: list[Export],
    findings: Findings,
) -> None:
    """Doubt a loans export that knows nothing of the book's latest days, and yet changes it."""
    latest = latest_in(export.rows)
    if latest is None or not (stored[["opened", *ENDS]].max() > latest).any():
        return
    listed = within(stored["id"], export.rows["id"])
    old = stored[listed].set_index("id")
    new = merged.set_index("id").reindex(old.index)
    undone = np.any([(old[end] > latest) & new[end].isna() for end in ENDS], axis=0)
    absent = int((~listed & (stored["opened"] > latest)).sum())
    whole = 2 * listed.sum() > len(stored) and absent > (FEW_LOANS if export.earlier else 0)
    before = [export.earlier, *(other.entry for other in kin)]
    # In a file that has changed, one default less is a correction.
    if undone.any() and (undone.sum() + absent > 1 or export.earlier is None):
        changed, what = undone, "take back the default or closing of"
    elif whole and any(entry and entry.as_of and entry.as_of > latest for entry in before):
        changed = np.any([differs(old[name], new[name]) for name in old if name in new], axis=0)
        what = "change the values of"
    else:
        return
    if len(ids := old.index[changed]):
        findings.doubt(
            f"{rows_of(export.name, export.rows.index[within(export.rows['id'], ids)])}: the file "
            f"has no date after {latest:%Y-%m-%d}, so it may be an older export, and it would "
            f"{what} {some(list(ids[:5]), len(ids))}",
            "bring back the newer one",
            "it is a correction",
        )
