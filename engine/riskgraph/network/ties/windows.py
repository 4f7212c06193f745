"""The stretches of time over which payments are summed and communities followed."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

DAY = pd.Timedelta(days=1)
MONTHLY_PERIODS = 6
HALF_YEARLY_PERIODS = 4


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


@dataclass(frozen=True)
class PaymentWindow:
    """Whole months that end with `date`."""

    date: pd.Timestamp
    months: int

    def bounds(self) -> dict[str, object]:
        """Its first day, the first day of its later half, and the day after its last."""
        back = {"start": self.months, "middle": self.months // 2, "until": 0}
        return {name: (months_before(self.date, n) + DAY).date() for name, n in back.items()}


def periods(date: pd.Timestamp) -> list[pd.Timestamp]:
    """The dates at which communities are followed: half-year ends, month ends, and `date` last.

    They are fixed by the calendar, so next month's series shares nearly all of them.

    >>> [f"{day:%y-%m-%d}" for day in periods(pd.Timestamp("2024-11-15"))][2:6]
    ['23-06-30', '23-12-31', '24-06-30', '24-07-31']
    """
    ends = pd.date_range(end=date - DAY, periods=48, freq="ME")
    older, recent = ends[: 1 - MONTHLY_PERIODS], ends[1 - MONTHLY_PERIODS :]
    return [*older[older.month % 6 == 0][-HALF_YEARLY_PERIODS:], *recent, date]
