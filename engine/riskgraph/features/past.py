"""Each row's own past: the records of its subject before its moment, and sums over them.

Subjects are integer codes and times are whole seconds, so that one sorted key finds any window.
A window is summed from its own records alone, never as a difference of running totals, so its
value does not depend, even in the last digit, on other subjects or on later records.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.moments import TIME, add_months, known_at

SECONDS_PER_DAY = 86_400
# A key holds a time in its lowest bits: two thousand years either side of 1970.
TIME_BITS = 37
ALWAYS, NEVER = -(2 ** (TIME_BITS - 1)), 2 ** (TIME_BITS - 1) - 1


def seconds(times: pd.Series | np.ndarray, missing: int = NEVER) -> np.ndarray:
    """Times as seconds since 1970."""
    stamps = np.asarray(times, dtype=TIME)
    return np.where(np.isnat(stamps), missing, stamps.view(np.int64).clip(ALWAYS, NEVER))


def known_seconds(times: pd.Series, missing: int = NEVER) -> np.ndarray:
    """When records stamped `times` were known, in seconds."""
    return seconds(known_at(np.asarray(times, dtype=TIME)), missing)


def months_before(moments: np.ndarray, months: int) -> np.ndarray:
    """The same time so many calendar months earlier."""
    which, distinct = pd.factorize(moments)
    return seconds(add_months(pd.Series(distinct.astype(TIME)), -months))[which]


def positions(ids: pd.Series, among: pd.Series) -> np.ndarray:
    """Where each id first stands in `among`; -1 where it is absent or missing.

    >>> positions(pd.Series(["b", "x", None]), pd.Series(["a", "b", None])).tolist()
    [1, -1, -1]
    """
    wanted, known = (pa.array(text.astype("str"), pa.large_string()) for text in (ids, among))
    found = pc.index_in(wanted, value_set=known, skip_nulls=True)
    return np.asarray(found.fill_null(-1), dtype=np.int64)


def records_of(
    subjects: pd.Series, table: pd.DataFrame, column: str
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return a code for each subject, the subject's code for each record, and those records."""
    owners = positions(table[column], subjects)
    return positions(subjects, subjects), owners[owners >= 0], table[owners >= 0]


def own_loans(rows: pd.DataFrame, loans: pd.DataFrame) -> np.ndarray:
    """Each row's position in `loans`; -1 for an application, even one that reuses a loan's id."""
    own = positions(rows["id"], loans["id"])
    borrowers = np.append(positions(loans["borrower"], rows["borrower"]), -1)
    same = borrowers[own] == positions(rows["borrower"], rows["borrower"])
    same &= np.append(seconds(loans["opened"]), NEVER)[own] == seconds(rows["opened"])
    return np.where(same, own, -1)


def keys_of(subjects: np.ndarray, times: np.ndarray | int) -> np.ndarray:
    """Integers that sort by subject, then time."""
    return (subjects << TIME_BITS) + (times - ALWAYS)


def ranked(keys: np.ndarray, ties: pd.DataFrame | None = None) -> np.ndarray:
    """The order of `keys`. Equal keys go by their values in `ties`, never by the file's order."""
    order = np.argsort(keys, kind="stable")
    same = np.diff(keys[order]) == 0
    if ties is not None and same.any():
        tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        records = order[tied]
        ranks = [pd.factorize(values.iloc[records], sort=True)[0] for _, values in ties.items()]
        order[tied] = records[np.lexsort([*ranks[::-1], keys[records]])]
    return order


class Past:
    """Records in order of subject and time, and the rows that look back on them.

    Args:
        askers, moments: Each row's subject and moment.
        owners, times: Each record's subject and time.
        ties: Values that order a subject's records of one time.
        known: When each record was known, if later than its time. It must not fall as a
            subject's time goes on; `riskgraph.features.revisions` lifts that limit.

    >>> past = Past(np.array([0, 0]), np.array([25, 15]), np.zeros(3, int), np.array([30, 10, 20]))
    >>> past.window().total(past.arrange(np.array([4.0, 1.0, 2.0]))).tolist()
    [3.0, 1.0]
    """

    def __init__(
        self,
        askers: np.ndarray,
        moments: np.ndarray,
        owners: np.ndarray,
        times: np.ndarray,
        ties: pd.DataFrame | None = None,
        known: np.ndarray | None = None,
    ) -> None:
        keys = keys_of(owners, times)
        self.order = ranked(keys, ties)
        self.keys = keys[self.order]
        self.times = self.arrange(times)
        # Rows are looked up in key order too, which is several times faster on a large table.
        asked = keys_of(askers, moments)
        self.turns = np.argsort(asked, kind="stable")
        self.places = np.empty_like(self.turns)
        self.places[self.turns] = np.arange(len(askers))
        self._askers = askers[self.turns]
        seen = self.keys if known is None else keys_of(owners, known)[self.order]
        self._ends = np.searchsorted(seen, asked[self.turns])

    def arrange(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """Put one number per record in sorted order, and append a NaN for empty windows."""
        return np.append(np.asarray(values, dtype=float)[self.order], np.nan)

    def window(
        self, start: np.ndarray | None = None, end: np.ndarray | None = None
    ) -> "RecordWindow":
        """Each row's records with `start <= time < end` that were known before its moment."""
        high = self._ends if end is None else np.minimum(self._find(end), self._ends)
        return RecordWindow(self, np.minimum(self._find(start), high), high)

    def _find(self, times: np.ndarray | None) -> np.ndarray:
        wanted = keys_of(self._askers, ALWAYS if times is None else times[self.turns])
        return np.searchsorted(self.keys, wanted)


@dataclass(frozen=True)
class RecordWindow:
    """For each row, the consecutive records of its subject that fall within a period.

    Methods take values from `Past.arrange`, skip the missing ones, and give one number per row.
    """

    past: Past
    low: np.ndarray
    high: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return (self.high - self.low)[self.past.places]

    def count(self, marked: np.ndarray) -> np.ndarray:
        """The sum of booleans or integers, for which running totals are exact."""
        running = np.r_[0, np.cumsum(marked)]
        return (running[self.high] - running[self.low])[self.past.places]

    def total(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(np.add, np.where(np.isnan(values), 0.0, values), 0.0)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.total(values), self.count(~np.isnan(values)))

    def highest(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(np.fmax, values, np.nan)

    def lowest(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(np.fmin, values, np.nan)

    def first(self, values: np.ndarray) -> np.ndarray:
        return values[np.where(self.high > self.low, self.low, -1)][self.past.places]

    def last(self, values: np.ndarray) -> np.ndarray:
        return values[np.where(self.high > self.low, self.high - 1, -1)][self.past.places]

    def split_newest(self) -> tuple["RecordWindow", "RecordWindow"]:
        """The records before the newest time, and those of the newest time."""
        cut, some = self.low.copy(), self.high > self.low
        cut[some] = np.searchsorted(self.past.keys, self.past.keys[self.high[some] - 1])
        return RecordWindow(self.past, self.low, cut), RecordWindow(self.past, cut, self.high)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every row with every record of its window, as positions in the caller's arrays."""
        sizes = self.high - self.low
        records = np.arange(sizes.sum()) + np.repeat(self.high - np.cumsum(sizes), sizes)
        return np.repeat(self.past.turns, sizes), self.past.order[records]

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.column_stack([self.low, self.high]).ravel()

    def _reduce(self, operation: np.ufunc, values: np.ndarray, empty: float) -> np.ndarray:
        reduced = operation.reduceat(values, self._bounds)[::2]
        return np.where(self.high > self.low, reduced, empty)[self.past.places]


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """`above / below`; missing unless `below` is positive."""
    return above / np.where(below > 0, below, np.nan)
