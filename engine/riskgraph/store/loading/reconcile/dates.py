"""Dates that would move the book's date too far, and a setting that would keep it from moving."""

import numpy as np
import pandas as pd

from riskgraph.moments import DAY, TIME, end_of
from riskgraph.store.catalog import name_of, sort_of, timestamp
from riskgraph.store.loading.draft import DATING, Draft
from riskgraph.store.loading.reconcile.exports import Export
from riskgraph.store.loading.reconcile.findings import Findings, rows_of

# A silence this long before the last few rows is doubted in a busy book, and in any book.
LONG_GAP, ENDLESS_GAP = 180 * DAY, 5 * 365 * DAY
# How many rows before a gap show how long the book's silences usually are.
USUAL_ROWS = 30
FEW_ROWS, FEW_SHARE = 3, 0.01


def last_credible(times: np.ndarray, trusted: np.datetime64 | None = None) -> np.datetime64 | None:
    """The last time before a few that lie far beyond the rest; `None` if none does.

    Nothing up to `trusted` is doubted.

    >>> days = np.array(["2024-01-05", "2024-02-01", "2042-02-20"], dtype=TIME)
    >>> str(last_credible(days)), last_credible(days[:2])
    ('2024-02-01T00:00:00', None)
    """
    times = times[~np.isnat(times)]
    few = min(max(FEW_ROWS, int(FEW_SHARE * len(times))), len(times) // 2)
    start = max(len(times) - few - USUAL_ROWS - 1, 0)
    last = np.sort(np.partition(times.view(int), start)[start:]).view(times.dtype) if few else times
    gaps = np.diff(last)
    for place in np.flatnonzero(gaps > LONG_GAP):
        usual = gaps[max(place - USUAL_ROWS, 0) : place]
        busy = len(usual) == USUAL_ROWS and gaps[place] > 3 * usual.max()
        new = trusted is None or last[place + 1] > trusted
        if place >= len(gaps) - few and new and (busy or gaps[place] > ENDLESS_GAP):
            return last[place]
    return None


def doubt_far_dates(draft: Draft, read: dict[str, list[Export]], findings: Findings) -> None:
    """Doubt a few new rows far beyond all others, which would make every young loan look old."""
    before, latest = timestamp(draft.stored.catalog.date), draft.latest_day()
    if latest is None or (before is not None and latest <= before + LONG_GAP):
        return
    columns = [draft[key][name] for key in draft.keys_of(*DATING) for name in DATING[sort_of(key)]]
    times = np.concatenate([column.to_numpy(TIME) for column in columns])
    last = last_credible(times, before and end_of(before).to_datetime64())
    if last is not None:
        for where, day in _beyond(read, pd.Timestamp(last)):
            findings.doubt(
                f"{where}: {day} lies far beyond {pd.Timestamp(last):%Y-%m-%d}, where the rest of "
                "the book ends",
                "correct the date",
                "it is right",
            )


def doubt_old_export_date(
    draft: Draft, read: dict[str, list[Export]], exported: pd.Timestamp, findings: Findings
) -> None:
    """Doubt new rows past an `exported` that has not moved: no score would ever see them."""
    if timestamp(draft.stored.catalog.date) != exported:
        return
    last = end_of(exported) - np.timedelta64(1, "s")

    def later(table: pd.DataFrame, key: str) -> int:
        return int((table[DATING[sort_of(key)]] > last).to_numpy().sum())

    dated = [key for key in read if sort_of(key) in DATING and key in draft.stored.catalog.sources]
    grown = [key for key in dated if later(draft[key], key) > later(draft.stored[key], key)]
    for where, day in _beyond({key: read[key] for key in grown}, last)[:1]:
        findings.doubt(
            f"{where}: {day} is past [model] exported, {exported:%Y-%m-%d}, so no score would see "
            f"what is new in {', '.join(map(name_of, grown))}",
            "set `exported` to the date of the new files, or remove it,",
            "the book is to stay at that date",
        )


def _beyond(read: dict[str, list[Export]], last: pd.Timestamp) -> list[tuple[str, str]]:
    """The rows of each export that are dated after `last`, and the first such date."""
    found = []
    for key, exports in read.items():
        for export in (export for export in exports if export.fresh):
            for name in DATING.get(sort_of(key), []):
                if len(far := export.rows[name][export.rows[name] > last]):
                    found.append(
                        (rows_of(export.name, far.index), f"{name} {far.iloc[0]:%Y-%m-%d}")
                    )
    return found
