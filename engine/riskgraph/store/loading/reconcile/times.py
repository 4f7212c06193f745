"""A row is the same row though a spreadsheet has cut the seconds, or the time, from its date."""

import numpy as np
import pandas as pd

from riskgraph.store.loading.reconcile.comparison import Records
from riskgraph.store.loading.reconcile.matching import paired

MINUTE, DAY = 60, 86_400


def with_known_times(sort: str, rows: pd.DataFrame, known: list[pd.DataFrame]) -> pd.DataFrame:
    """The `rows`, with the time that the first of the `known` tables to list each gives it."""
    for table in reversed(known):
        for unit in (MINUTE, DAY) if len(table) and len(rows) else ():
            rows = _retimed(sort, rows, table, unit)
    return rows


def _retimed(sort: str, rows: pd.DataFrame, known: pd.DataFrame, unit: int) -> pd.DataFrame:
    """Pair the rows that are alike but that one of the two is cut to a whole `unit` of seconds."""
    new, old = (table["date"].to_numpy().view(np.int64) for table in (rows, known))
    near = old[(old > new.min() - unit) & (old < new.max() + unit)]
    slots = np.union1d(_cut_in_one(new, near, unit), _cut_in_one(near, new, unit))
    if not len(slots):
        return rows
    mine, theirs = (np.flatnonzero(np.isin(times // unit, slots)) for times in (new, old))
    same = paired(_marks(sort, rows.iloc[mine], 1), _marks(sort, known.iloc[theirs], 1))
    mine, theirs = mine[same < 0], np.delete(theirs, same[same >= 0])
    match = paired(_marks(sort, rows.iloc[mine], unit), _marks(sort, known.iloc[theirs], unit))
    mine, theirs = mine[match >= 0], theirs[match[match >= 0]]
    cut = (new[mine] % unit == 0) | (old[theirs] % unit == 0)
    times = new.copy()
    times[mine[cut]] = old[theirs[cut]]
    return rows.assign(date=times.view(rows["date"].dtype))


def _cut_in_one(one: np.ndarray, other: np.ndarray, unit: int) -> np.ndarray:
    """The minutes or days at whose very start `one` has a row, and within which `other` has."""
    within = other[other % unit != 0] // unit
    return within[np.isin(within, one[one % unit == 0] // unit)] if len(within) else within


def _marks(sort: str, rows: pd.DataFrame, unit: int) -> np.ndarray:
    return Records(sort, rows.assign(date=rows["date"].dt.floor(f"{unit}s"))).marks.whole
