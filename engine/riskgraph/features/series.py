"""A daily series, such as an exchange rate, against its own recent median."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskgraph.features.feature import FeatureColumn, candidates
from riskgraph.features.past import SECONDS_PER_DAY, known_seconds, ratio, seconds
from riskgraph.intake.settings import Series
from riskgraph.moments import TIME

FEWEST_VALUES = 3


def series_features(
    series: pd.DataFrame, rows: pd.DataFrame, table: Series
) -> Iterator[FeatureColumn]:
    """The last value known, over the median of the days before it.

    The level is never a feature: it would only tell a model the date.
    """
    moments = seconds(rows["moment"])
    known = known_seconds(series["date"]).astype(TIME)
    for column, values in candidates(series, table).select_dtypes("number").items():
        quotes = values.groupby(known).median().dropna()
        name = f"{column} against its {table.window_days}-day median"
        yield FeatureColumn(name, _against_median(quotes, moments, table), "economy", str(column))


def _against_median(quotes: pd.Series, moments: np.ndarray, table: Series) -> np.ndarray:
    earlier = quotes.rolling(f"{table.window_days}D", closed="left", min_periods=FEWEST_VALUES)
    ratios = np.append(ratio(quotes.to_numpy(), earlier.median().to_numpy()), np.nan)
    times = seconds(quotes.index.to_numpy())
    last = np.searchsorted(times, moments) - 1
    fresh = moments - np.append(times, 0)[last] <= table.max_gap_days * SECONDS_PER_DAY
    return np.where(fresh, ratios[last], np.nan)
