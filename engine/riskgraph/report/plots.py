"""The report's charts, as inline SVG. `event` is what the model forecasts: "default" or "churn"."""

import re
import warnings
from collections.abc import Callable, Sequence
from io import StringIO
from typing import Any, Concatenate, NamedTuple, ParamSpec

import matplotlib.style
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from riskgraph.report.backtest import PARTS

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fa8", "#d9822b", "#2a8a6e", "#b8402f", "#b4bdc7"
SCORE_COLOURS = {"model": BLUE, "own": ORANGE, "benchmark": GREEN}
PART_COLOURS = dict(zip(PARTS, [BLUE, "#7fa9d8", GREEN, ORANGE, GREY], strict=True))
PART_NAMES = dict(
    zip(PARTS, ["Training", "Young", "Final fit only", "Test", "Unlabelled"], strict=True)
)
DASHED: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 1.2}
PD_TICKS = np.array([0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])
LETTERS_ACROSS = 51  # about as many as fit along the x axis
FIGURE = Markup('<figure role="img" aria-label="{0}"><figcaption>{0}</figcaption>{1}</figure>')
P = ParamSpec("P")


class Curve(NamedTuple):
    """A score's `metrics.sweep`. Its `kind` is "model", "own" (no network) or "benchmark"."""

    name: str
    kind: str
    sweep: pd.DataFrame


def _chart(draw: Callable[Concatenate[Axes, P], str]) -> Callable[P, Markup]:
    """Turn a function that draws on axes and returns a title into one that returns HTML."""

    def html(*args: P.args, **kwargs: P.kwargs) -> Markup:
        style = matplotlib.style.context(["default", "riskgraph.report.charts"])
        with style, warnings.catch_warnings(), StringIO() as file:
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            figure = Figure()
            title = draw(axes := figure.subplots(), *args, **kwargs)
            if count := len(axes.get_legend_handles_labels()[1]):
                figure.legend(loc="lower center", ncols=count)
            matplotlib.rcParams["svg.hashsalt"] = title  # ids differ by chart, and not by run
            blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(file, format="svg", metadata=blank)
            svg = file.getvalue()
        # Every chart gives its groups the same ids, and a page may hold an id only once.
        return FIGURE.format(
            title, Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))
        )

    return html


@_chart
def caught(axes: Axes, curves: Sequence[Curve], among: str, bads: str) -> str:
    """The ROC curves where `among` is "goods", and the gains curves where it is "rows"."""
    for name, kind, sweep in curves:
        axes.plot(sweep[among], sweep["bads"], color=SCORE_COLOURS[kind], label=name)
    axes.plot([0, 1], [0, 1], color=GREY, label="Chance", **DASHED)
    across = (
        "Share of good rows flagged" if among == "goods" else "Share of all rows, riskiest first"
    )
    axes.set(xlim=(0, 1), xlabel=across)
    axes.xaxis.set_major_formatter(_percent)
    _share_axis(axes, f"Share of {bads} caught", 1.005)
    return "ROC curve" if among == "goods" else "Gains (CAP) curve"


@_chart
def calibration(axes: Axes, bands: pd.DataFrame, event: str) -> str:
    """Each band's observed rate, with its interval, against its mean pd."""
    rate = bands["rate"].where(bands["rate"] > 0)  # a logarithmic axis has no place for zero
    values = [*bands["pd"], *bands["high"], *bands["low"][rate.notna()]]
    ends = _pd_axis(axes, "x", "Mean pd", values)
    _pd_axis(axes, "y", f"Observed {event} rate", values)
    axes.plot(ends, ends, color=GREY, label="Perfect", **DASHED)
    _observed(axes, bands["pd"].clip(*ends).to_numpy(), bands.assign(rate=rate.clip(*ends)), "o")
    return "Calibration, in equal bands of pd"


@_chart
def grade_sizes(axes: Axes, grades: pd.DataFrame) -> str:
    """Each grade's share of the test rows."""
    share = grades["rows"].fillna(0) / grades["rows"].sum()
    axes.bar(_named_axis(axes, "Grade", grades["grade"]), share, color=ORANGE)
    _share_axis(axes, "Share of rows")
    return "Test rows by grade"


@_chart
def g_mean(axes: Axes, trained: pd.DataFrame, tested: pd.DataFrame, cutoff: float) -> str:
    """G-mean by cutoff: `trained` is the estimator's `curve_`, and `tested` the test's sweep."""
    middle = tested["cutoff"][tested["rows"].between(0.002, 0.98)]
    ends = _pd_axis(axes, "x", "Cutoff", [cutoff / 2, 2 * cutoff, *middle])
    on_test = np.sqrt(tested["bads"] * (1 - tested["goods"]))
    axes.plot(trained["cutoff"], trained["g_mean"], color=BLUE, label="Training rows, out of fold")
    axes.plot(tested["cutoff"], on_test, color=ORANGE, label="Test rows")
    axes.axvline(np.clip(cutoff, *ends), color=RED, label=f"Cutoff, {cutoff:.2%}", **DASHED)
    axes.set(ylim=(0, 1), ylabel="G-mean")
    return "G-mean by cutoff"


@_chart
def split(axes: Axes, periods: pd.DataFrame, unit: str) -> str:
    """The rows of each period, stacked by the part of the split that they fell in."""
    x, tops = _named_axis(axes, unit.capitalize(), periods["period"]), periods[PARTS].cumsum(axis=1)
    for part, colour in PART_COLOURS.items():
        if (rows := periods[part]).any():
            axes.bar(x, rows, bottom=tops[part] - rows, color=colour, label=PART_NAMES[part])
    axes.set(ylim=(0, 1.05 * max(tops.max(axis=None), 5)), ylabel="Rows")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("y", integer=True)
    return f"Rows by {unit}"


@_chart
def rates(axes: Axes, periods: pd.DataFrame, unit: str, event: str) -> str:
    """Each period's observed rate, with its interval."""
    most = periods["rate"].max()
    _share_axis(axes, "Share of labelled rows", min(1.5 * most, 1) if most > 0 else 1)
    _observed(axes, _named_axis(axes, unit.capitalize(), periods["period"]), periods, "o-")
    return f"{event.capitalize()} rate by {unit}"


@_chart
def coverage(axes: Axes, periods: pd.DataFrame) -> str:
    """The share of each month's rows that the ledger covers."""
    axes.bar(_named_axis(axes, "Month", periods["period"]), periods["share"], color=BLUE)
    _share_axis(axes, "Share of rows", 1)
    return "Rows that the ledger covers"


@_chart
def stability(axes: Axes, periods: pd.DataFrame) -> str:
    """How far the communities of each of `CommunityHistory.periods` match those before."""
    x = _named_axis(axes, "Period", periods["period"].dt.strftime("%Y-%m"))
    axes.plot(x, periods["stability"], "o-", color=BLUE, label="Mean stability")
    axes.plot(x, periods["adjusted_rand"], "o-", color=ORANGE, label="Adjusted Rand index")
    axes.set_ylim(min(0, periods["adjusted_rand"].min()), 1.03)
    return "Agreement with the period before"


@_chart
def pd_history(axes: Axes, history: pd.DataFrame, cutoff: float) -> str:
    """One loan's `pd` on each `as_of` date, spaced by time."""
    days = pd.to_datetime(history["as_of"])
    ends = _pd_axis(axes, "y", "pd", [*history["pd"], cutoff])
    axes.plot(days, history["pd"].clip(*ends), "o-", color=BLUE, clip_on=False, label="pd")
    axes.axhline(cutoff, color=RED, label=f"Today's cutoff, {cutoff:.2%}", **DASHED)
    axes.set_xticks(days.iloc[[0, -1]], history["as_of"].iloc[[0, -1]])
    axes.margins(x=0.1)
    return "The pd over time"


def _observed(axes: Axes, x: np.ndarray, table: pd.DataFrame, marks: str) -> None:
    """Draw each `rate` and its interval, with an arrowhead where that runs off the y axis."""
    bottom, top = axes.get_ylim()
    low, high = table["low"].clip(bottom, top), table["high"].clip(bottom, top)
    axes.vlines(x, low, high, color=BLUE, linewidth=1.2)
    axes.plot(x, table["rate"], marks, color=BLUE, clip_on=False, label="Observed, 95% interval")
    for end, head, off in ((top, "^", table["high"] > top), (bottom, "v", table["low"] < bottom)):
        if off.any():
            name = "Interval runs off the axis"
            axes.plot(x[off], [end] * off.sum(), head, color=RED, clip_on=False, label=name)


def _percent(value: float, _position: float = 0) -> str:
    return f"{100 * value:.6g}%"


def _share_axis(axes: Axes, label: str, top: float | None = None) -> None:
    axes.set(ylim=(0, top), ylabel=label)
    axes.yaxis.set_major_formatter(_percent)
    axes.locator_params("y", nbins=6, steps=[1, 2, 5, 10])


def _pd_axis(axes: Axes, side: str, label: str, values: list[float]) -> tuple[float, float]:
    """Make axis "x" or "y" logarithmic, between round pds around `values`. Returns its ends."""
    first = np.clip(PD_TICKS.searchsorted(min(values), "right") - 1, 0, len(PD_TICKS) - 2)
    ticks = PD_TICKS[first : max(PD_TICKS.searchsorted(max(values)), first + 1) + 1]
    axes.set(**{f"{side}scale": "log", f"{side}lim": ticks[[0, -1]], f"{side}label": label})
    getattr(axes, f"set_{side}ticks")(ticks, map(_percent, ticks))
    axes.minorticks_off()
    return ticks[0], ticks[-1]


def _named_axis(axes: Axes, label: str, names: pd.Series) -> np.ndarray:
    """Give each name a place along the x axis, and print as many as fit. Returns the places."""
    room = max(LETTERS_ACROSS // (names.str.len().max() + 2), 1)
    x, step = np.arange(len(names)), -(-len(names) // room)
    spare = max(5 - len(names), 0) / 2  # keeps a few bars from filling the whole width
    axes.set_xticks(x[::step], names.iloc[::step])
    axes.set(xlim=(-0.6 - spare, x[-1] + 0.6 + spare), xlabel=label)
    return x
