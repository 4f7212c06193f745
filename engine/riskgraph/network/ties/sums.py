"""Payments summed per pair and window, and the links in force."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numba import njit

from riskgraph.moments import DAY, end_of
from riskgraph.network.ties.windows import PaymentWindows, months_on_file
from riskgraph.timeline.ties import TieRecords

# `earlier` and `later` are the amounts in the window's halves, and `months` counts those with a
# payment. `age_days` is the time since the pair's first payment, and `silent_days` since its last.
OF_PAYMENTS = ["earlier", "later", "payments", "months", "age_days", "silent_days"]
# `span` is the window's length in months, and `ago_days` how long before the snapshot it ended.
SUMS = {"source": "int64", "target": "int64", "payment": "bool", "kind": "str"} | dict.fromkeys(
    [*OF_PAYMENTS, "span", "ago_days", "weight"], "float64"
)


class TieReader:
    """Makes tables with the columns `SUMS`, a row a tie, whose ends are positions in `parties`.

    The `records` reach past any one date, and are read only once they are needed.
    """

    def __init__(self, records: Callable[[], TieRecords]) -> None:
        self._records = records

    @property
    def parties(self) -> pd.Index:
        return self._records().parties

    @cached_property
    def first_payment(self) -> pd.Timestamp | None:
        days = self._records().days
        return pd.Timestamp(np.datetime64(int(days.min()), "D")) if len(days) else None

    def has_ties(self, date: pd.Timestamp | None) -> bool:
        """Whether any payment or link is known by the end of `date`."""
        to_come = self._records().links["since"] >= end_of(date)
        return self.months_on_file(date) > 0 or not to_come.all()

    def months_on_file(self, date: pd.Timestamp | None) -> int:
        """How many months of payments there are by the end of `date`."""
        first = self.first_payment
        return 0 if date is None or first is None else months_on_file(first, date)

    def ties(self, date: pd.Timestamp | None, months: int) -> pd.DataFrame:
        """The pairs that paid in the `months` that end with `date`, then the links in force."""
        tables = [self._links(date)]
        if date is not None and self.months_on_file(date):
            pairs = np.arange(len(self._records().payer))
            days = pd.DatetimeIndex([date])
            tables.insert(0, self._pairs(pairs, np.zeros_like(pairs), days, date, months))
        return _stacked(tables)

    def moved_back(
        self, sums: pd.DataFrame, failed: pd.Series, date: pd.Timestamp, months: int
    ) -> pd.DataFrame:
        """The `sums` with each failed party's pairs summed over the `months` up to its failure.

        Where both ends failed, the earlier failure holds, unless the pair did not pay before it.
        """
        records, days = self._records(), pd.DatetimeIndex(failed.unique())
        window = np.full(len(records.parties) + 1, -1)  # The spare place takes strangers.
        window[records.parties.get_indexer(failed.index)] = days.get_indexer(failed)
        ends = np.column_stack([window[records.payer], window[records.payee]])
        pairs, end = np.nonzero(ends >= 0)
        earlier = self._pairs(pairs, ends[pairs, end], days, date, months)
        earlier = earlier.sort_values("ago_days").drop_duplicates(["source", "target"], keep="last")
        hit = (window[sums["source"]] >= 0) | (window[sums["target"]] >= 0)
        return _stacked([earlier, sums[~(sums["payment"] & hit)]])

    def _pairs(
        self,
        pairs: np.ndarray,
        window: np.ndarray,
        days: pd.DatetimeIndex,
        date: pd.Timestamp,
        months: int,
    ) -> pd.DataFrame:
        """The sums of those `pairs` that paid in the window that ends on `days[window]`."""
        records = self._records()
        # A window reaches no further back than the file, or young books would look irregular.
        spans = np.array([min(months, self.months_on_file(day)) for day in days])
        paid = records.starts, records.days, records.amounts
        rows, sums = _sum_windows(*paid, pairs, window, PaymentWindows.ending(days, spans))
        return pd.DataFrame(sums, columns=OF_PAYMENTS).assign(
            source=records.payer[pairs[rows]],
            target=records.payee[pairs[rows]],
            payment=True,
            kind="",
            span=spans[window[rows]],
            ago_days=(date - days).days.to_numpy()[window[rows]],
        )

    def _links(self, date: pd.Timestamp | None) -> pd.DataFrame:
        links, until = self._records().links, end_of(date)
        links = links[~(links["since"] >= until) & ~(links["ended"] < until)]
        age = np.nan if date is None else (until - links["since"]) / DAY
        return links.assign(payment=False, age_days=age).sort_values(["kind", "age_days", "weight"])


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    typed = [table.reindex(columns=list(SUMS)).astype(SUMS) for table in tables]
    return pd.concat(typed, ignore_index=True)


@njit(cache=True, nogil=True)
def _sum_windows(
    starts: np.ndarray,
    days: np.ndarray,
    amounts: np.ndarray,
    pairs: np.ndarray,
    window: np.ndarray,
    windows: PaymentWindows,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `pairs` of those that paid in their `window`, and their `OF_PAYMENTS`."""
    rows, sums, found = np.empty(len(pairs), np.int64), np.empty((len(pairs), 6)), 0
    for row, pair in enumerate(pairs):
        own = window[row]
        start, middle, until = windows.start[own], windows.middle[own], windows.until[own]
        earlier = later = payments = months = 0.0
        next_turn, latest = windows.turns.shape[1] - 1, 0
        for place in range(starts[pair], starts[pair + 1]):
            day = days[place]
            if not start <= day < until:
                continue
            if day < middle:
                earlier += amounts[place]
            else:
                later += amounts[place]
            payments, latest = payments + 1, day
            months += day >= windows.turns[own, next_turn]
            while day >= windows.turns[own, next_turn]:
                next_turn -= 1
        if payments:
            age, silence = float(until - days[starts[pair]]), float(until - latest)
            for column, value in enumerate((earlier, later, payments, months, age, silence)):
                sums[found, column] = value
            rows[found], found = row, found + 1
    return rows[:found], sums[:found]
