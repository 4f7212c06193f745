"""Moments, and what can be seen from them.

Every time is a `datetime64[s]` without a zone. A *moment* is the instant at which a row is
scored; it sees what was known strictly before it. A record stamped exactly at midnight has no time
of day, so it counts as known only when its day ends.
"""

from typing import TypeVar

import numpy as np
import pandas as pd

Times = TypeVar("Times", pd.Series, np.ndarray)

TIME = "datetime64[s]"
DAY = np.timedelta64(1, "D")
DAYS_PER_MONTH = 365.25 / 12
# The moment of every row in a book without dates: it sees everything.
END_OF_TIME = pd.Timestamp("2200-01-01").as_unit("s")


def known_at(times: Times) -> Times:
    """When records stamped `times` were known. A moment `m` sees those with `known_at < m`.

    >>> stamps = np.array(["2024-03-01T00:00", "2024-03-01T09:30"], dtype=TIME)
    >>> known_at(stamps).astype(str).tolist()
    ['2024-03-01T23:59:59', '2024-03-01T09:30:00']
    """
    stamps = np.asarray(times, dtype=TIME)
    dayless = stamps == stamps.astype("datetime64[D]")
    return times + dayless * np.timedelta64(86_399, "s")


def end_of(date: pd.Timestamp | None) -> pd.Timestamp:
    """The moment that sees all of `date` and nothing later."""
    return END_OF_TIME if date is None else (date.normalize() + DAY).as_unit("s")


def add_months(times: pd.Series, months: pd.Series | float) -> pd.Series:
    """Calendar months later, clipped to the month's last day; a fraction counts as mean months.

    >>> add_months(pd.Series([pd.Timestamp("2024-01-31")]), 1).dt.date.tolist()
    [datetime.date(2024, 2, 29)]
    """
    stamps = np.asarray(times, dtype=TIME)
    steps = np.broadcast_to(np.asarray(months, dtype=float), stamps.shape)
    whole = np.floor(steps)
    month, day = stamps.astype("datetime64[M]"), stamps.astype("datetime64[D]")
    target = month + whole.astype("timedelta64[M]")
    last_day = (target + np.timedelta64(1, "M")).astype("datetime64[D]") - DAY
    moved = np.minimum(target + (day - month), last_day) + (stamps - day)
    rest = np.round((steps - whole) * DAYS_PER_MONTH).astype("timedelta64[D]")
    return pd.Series(moved + rest, index=times.index, dtype=TIME)
