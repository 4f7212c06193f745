"""The charts, from small tables."""

import matplotlib
import pandas as pd
from markupsafe import escape

from riskgraph.report import plots


def test_names_stay_text_and_the_chart_is_the_same_under_any_settings():
    for name in (r"$\oops$", "<b>&", "优"):
        grades = pd.DataFrame({"grade": [name, "B"], "rows": [3, None]})
        chart = plots.grade_sizes(grades)
        assert f">{escape(name)}</text>" in chart
    with matplotlib.rc_context({"svg.fonttype": "path", "axes.facecolor": "black"}):
        assert plots.grade_sizes(grades) == chart


def test_an_interval_beyond_the_axis_is_marked():
    periods = pd.DataFrame({"period": ["2020", "2021"], "rate": 0.1, "low": 0.08, "high": 0.12})
    assert "runs off" not in plots.rates(periods, "vintage", "default")
    assert "runs off" in plots.rates(periods.assign(high=[0.12, 0.9]), "vintage", "default")
