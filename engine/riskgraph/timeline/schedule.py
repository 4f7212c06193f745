"""Snapshot dates. Periods are calendar months, and training takes a bounded number of them."""

import numpy as np
import pandas as pd

from riskgraph.moments import DAY, DAYS_PER_MONTH, TIME

FEWEST_SNAPSHOTS, MONITORING_SNAPSHOTS = 3, 6
# With this many defaults in a horizon, snapshots whose horizons overlap add next to nothing.
PLENTY_OF_DEFAULTS = 500
APPLICATION_SNAPSHOTS = 16
# More are taken if each serves this many applications, and they hold no more borrowers in all.
APPLICATIONS_A_SNAPSHOT, BORROWERS_IN_ALL = 200, 250_000
# Older periods say little about today's book, and would thin out the recent ones.
LOOKBACK_MONTHS = 72


def month_end(month: pd.Period) -> pd.Timestamp:
    return month.end_time.normalize().as_unit("s")


def last_snapshot_before(moments: pd.Series, step_months: int) -> pd.Series:
    """The last month end (quarter end for a step of 3, and so on) that each moment can see.

    >>> opened = pd.Series(pd.to_datetime(["2024-03-31", "2024-04-01"]))
    >>> last_snapshot_before(opened, 3).astype(str).tolist()
    ['2023-12-31', '2024-03-31']
    """
    months = moments.to_numpy().astype("datetime64[M]").astype(np.int64)
    first = (months - months % step_months).astype("datetime64[M]")
    return pd.Series(first - DAY, index=moments.index, dtype=TIME)


def application_limit(borrowers: pd.Series) -> int:
    """How many snapshots the applications of these borrowers may have.

    >>> [application_limit(pd.Series(range(borrowers)).repeat(3)) for borrowers in (500, 4_000)]
    [16, 60]
    """
    useful = len(borrowers) // APPLICATIONS_A_SNAPSHOT
    return max(APPLICATION_SNAPSHOTS, min(useful, BORROWERS_IN_ALL // borrowers.nunique()))


def application_step(opened: pd.Series, limit: int) -> int:
    """The fewest months between snapshots with which `limit` of them cover all openings."""
    step = 1
    while last_snapshot_before(opened, step).nunique() > limit:
        step = 3 if step == 1 else 2 * step
    return step


def monitoring_limit(
    defaulted: pd.Series, first: pd.Timestamp, as_of: pd.Timestamp, horizon: int
) -> int:
    """How many snapshots to take: in a book with plenty of defaults, one for each horizon.

    >>> first, as_of = pd.to_datetime(["2020-01-31", "2023-12-31"])
    >>> days = (pd.Series(pd.date_range(first, as_of, defaults)) for defaults in (1_000, 3_000))
    >>> [monitoring_limit(defaulted, first, as_of, 12) for defaulted in days]
    [6, 4]
    """
    horizons = max((as_of - first).days / DAYS_PER_MONTH / horizon, 1)
    if (defaulted > first).sum() < PLENTY_OF_DEFAULTS * horizons:
        return MONITORING_SNAPSHOTS
    return int(np.clip(np.ceil(horizons), FEWEST_SNAPSHOTS, MONITORING_SNAPSHOTS))


def monitoring_dates(
    first: pd.Timestamp,
    as_of: pd.Timestamp,
    horizon: int,
    limit: int,
    test_from: pd.Timestamp | None,
) -> list[pd.Timestamp]:
    """Month ends from `first` on whose horizon has passed, at most `limit` of them.

    They are placed so that, if the book is long enough, a training period ends a whole horizon
    before a test period begins. The last of them is always the latest that can be labelled.

    >>> dates = monitoring_dates(*pd.to_datetime(["2020-01-31", "2022-12-31"]), 12, 4, None)
    >>> [f"{date:%Y-%m}" for date in dates]
    ['2020-01', '2020-06', '2020-12', '2021-12']
    """
    last = (as_of + DAY).to_period("M") - 1 - horizon
    start = max(first.to_period("M"), last - LOOKBACK_MONTHS)
    if start > last:
        return []
    if test_from is not None:
        test_start = test_from.to_period("M")
    else:
        roomy = limit > 4 and start + 2 * horizon + horizon // 2 <= last
        test_start = last - horizon // 2 if roomy else last
    if not start + horizon <= test_start <= last:
        return _spread(start, last, limit)
    test = _spread(test_start, last, max(1, limit // 3))
    return _spread(start, test_start - horizon, limit - len(test)) + test


def young_dates(
    first: pd.Timestamp,
    as_of: pd.Timestamp,
    horizon: int,
    limit: int,
    test_from: pd.Timestamp | None,
) -> list[pd.Timestamp]:
    """As `monitoring_dates`, but up to half are month ends whose horizon has only begun.

    >>> dates = young_dates(*pd.to_datetime(["2022-08-31", "2023-12-31"]), 12, 6, None)
    >>> [f"{date:%Y-%m}" for date in dates]
    ['2022-08', '2022-12', '2023-03', '2023-06', '2023-09']
    """
    now, start = (as_of + DAY).to_period("M") - 1, first.to_period("M")
    asked = [] if test_from is None else [(now - test_from.to_period("M")).n]
    ages = dict.fromkeys([*asked, horizon // 2, 3 * horizon // 4, horizon // 4])
    young = [month_end(now - age) for age in ages if 0 < age < horizon and now - age >= start]
    young = young[: limit // 2]
    # Snapshots that lie close together would count the oldest loans several times over.
    room = 1 + max((now - start).n - horizon, 0) // max(horizon // 4, 1)
    older = monitoring_dates(first, as_of, horizon, min(limit - len(young), room), test_from)
    return sorted([*older, *young])


def _spread(start: pd.Period, end: pd.Period, count: int) -> list[pd.Timestamp]:
    back = np.unique(np.linspace(0, (end - start).n, count).round().astype(int))
    return [month_end(end - int(months)) for months in back[::-1]]
