"""Series: a daily one against its own recent median, and the level of a slower one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskgraph.features.feature import FeatureColumn, candidates
from riskgraph.features.past import SECONDS_PER_DAY, known_seconds, ratio, seconds
from riskgraph.intake.settings import Series
from riskgraph.moments import DAY, DAYS_PER_MONTH, TIME, add_months

FEWEST_VALUES = 3
SHORTEST_MONTH = 28
LEVEL = "latest {}"


def series_features(
    series: pd.DataFrame, rows: pd.DataFrame, table: Series
) -> Iterator[FeatureColumn]:
    """The last value known, over the median of the days before it; and a slow series' level.

    A level may only tell a model the date, so screening asks the periods to show its effect.
    """
    moments = seconds(rows["moment"])
    known = known_seconds(series["date"] + table.lag_days * DAY).astype(TIME)
    for column, values in candidates(series, table).select_dtypes("number").items():
        quotes = values.groupby(known).median().dropna()
        name = f"{column} against its {table.window_days}-day median"
        yield FeatureColumn(name, _against_median(quotes, moments, table), "economy", str(column))
        if quotes.index.diff().median() >= SHORTEST_MONTH * DAY:
            level = level_at(series["date"], values, rows["moment"], table)
            yield FeatureColumn(LEVEL.format(column), level, "economy", str(column))


def level_at(dates: pd.Series, values: pd.Series, moments: pd.Series, table: Series) -> np.ndarray:
    """The last of a series' values that was known at each moment; missing if it is too old.

    A monthly or slower value that is dated on the 1st describes the period which starts then, so
    it is known only when that period ends. It holds for two periods.
    """
    quotes = values.groupby(dates).median().dropna()
    days = pd.Series(quotes.index, dtype=TIME)
    # Spacing is judged from earlier values alone, so that later ones cannot change the past.
    spacing = (days.diff() / DAY).cummin()
    months = (spacing / DAYS_PER_MONTH).round().where(spacing >= SHORTEST_MONTH, 0)
    starts = days.dt.day == 1
    ends = days.mask(starts & (months > 0), add_months(days, months) - DAY)
    told = ~(starts & spacing.isna())
    times = np.maximum.accumulate(known_seconds(ends[told] + table.lag_days * DAY))
    lasts = (2 * DAYS_PER_MONTH * months[told]).clip(lower=table.max_gap_days).to_numpy()
    return _latest(quotes.to_numpy()[told], times, lasts, seconds(moments))


def _against_median(quotes: pd.Series, moments: np.ndarray, table: Series) -> np.ndarray:
    earlier = quotes.rolling(f"{table.window_days}D", closed="left", min_periods=FEWEST_VALUES)
    ratios = ratio(quotes.to_numpy(), earlier.median().to_numpy())
    return _latest(ratios, seconds(quotes.index.to_numpy()), table.max_gap_days, moments)


def _latest(
    values: np.ndarray, times: np.ndarray, days: np.ndarray | int, moments: np.ndarray
) -> np.ndarray:
    """The last value known before each moment, unless that was more than its `days` earlier."""
    last = np.searchsorted(times, moments) - 1
    fresh = moments <= np.append(times + days * SECONDS_PER_DAY, 0)[last]
    return np.where(fresh, np.append(values, np.nan)[last], np.nan)
