"""The stretches of time over which payments are summed and communities followed."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.moments import add_months

DAY = pd.Timedelta(days=1)
# How many month ends and half-year ends a history has. In a large book each takes seconds.
PERIODS, FEW_PERIODS, MANY_BORROWERS = (5, 4), (2, 1), 10_000


@cache
def months_before(date: pd.Timestamp, months: int) -> pd.Timestamp:
    """The same point of an earlier month; a month's end goes to a month's end.

    >>> months_before(pd.Timestamp("2024-04-30"), 1)
    Timestamp('2024-03-31 00:00:00')
    """
    return date + DAY - pd.DateOffset(months=months) - DAY


def months_on_file(first: pd.Timestamp, date: pd.Timestamp) -> int:
    """The fewest months, ending with `date`, that hold the day `first`; 0 if it is later.

    >>> months_on_file(pd.Timestamp("2024-01-15"), pd.Timestamp("2024-03-31"))
    3
    """
    until = date + DAY
    whole = 12 * (until.year - first.year) + until.month - first.month
    return whole + (until.day > first.day) if first <= date else 0


class PaymentWindows(NamedTuple):
    """Stretches of whole months, a row each. Days count from 1970.

    Attributes:
        start, middle, until: Its first day, that of its later half, and the day after its last.
        turns: The days on which its months turn, backwards from `until` to before `start`. A month
            too short to have that day turns when it ends.
    """

    start: np.ndarray
    middle: np.ndarray
    until: np.ndarray
    turns: np.ndarray

    @classmethod
    def ending(cls, days: pd.DatetimeIndex, months: np.ndarray) -> "PaymentWindows":
        """The windows of so many `months` that end with each of `days`.

        >>> PaymentWindows.ending(pd.to_datetime(["1970-03-30"]), np.array([1])).turns.tolist()
        [[89, 59, 30]]
        """
        until = pd.Series(days + DAY)
        bounds = [add_months(until, -back).to_numpy() for back in (months, months // 2, 0)]
        month = bounds[-1].astype("datetime64[M]")[:, None]
        earlier = month - np.arange(months.max(initial=0) + 2).astype("timedelta64[M]")
        following = earlier + np.timedelta64(1, "M")
        turns = np.minimum(earlier + (bounds[-1][:, None] - month), following)
        return cls(*(times.astype("datetime64[D]").astype(int) for times in (*bounds, turns)))


def periods(date: pd.Timestamp, borrowers: int) -> list[pd.Timestamp]:
    """The dates at which communities are followed: half-year ends, month ends, and `date` last.

    They are fixed by the calendar, so next month's series shares nearly all of them.

    >>> [f"{day:%y-%m-%d}" for day in periods(pd.Timestamp("2024-11-15"), 500)][2:6]
    ['23-06-30', '23-12-31', '24-06-30', '24-07-31']
    """
    monthly, half_yearly = PERIODS if borrowers < MANY_BORROWERS else FEW_PERIODS
    ends = pd.date_range(end=date - DAY, periods=48, freq="ME")
    older, recent = ends[:-monthly], ends[-monthly:]
    return [*older[older.month % 6 == 0][-half_yearly:], *recent, date]
