"""The level of a monthly or quarterly series, under the rule of time."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.features.series import level_at
from riskgraph.intake.settings import Series
from riskgraph.moments import TIME


def seen(dates, *moments, **settings):
    dates, table = pd.Series(dates, dtype=TIME), Series(file="a", date="date", **settings)
    values = pd.Series(np.arange(len(dates), dtype=float))
    return level_at(dates, values, pd.Series(moments, dtype=TIME), table).tolist()


def test_a_value_is_known_when_its_period_ends_and_holds_for_two():
    moments = "2024-06-30", "2024-07-01", "2024-12-15", "2025-01-15"
    for dates in (["2023-12-31", "2024-03-31", "2024-06-30"], ["2023-10", "2024-01", "2024-04"]):
        assert seen(dates, *moments) == pytest.approx([1, 2, 2, np.nan], nan_ok=True)
        assert seen(dates, "2024-07-20", "2024-07-21", lag_days=20) == [1, 2]


def test_later_values_change_nothing_earlier():
    months = ["2024-01-01", "2024-02-01", "2024-03-01"]
    moments = pd.date_range("2024-01-01", "2024-03-10")
    later = seen([*months, "2024-03-11", "2024-03-12"], *moments)
    assert later == pytest.approx(seen(months, *moments), nan_ok=True)
    assert np.isnan(seen([], "2024-01-01")).all()
