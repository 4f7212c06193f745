"""Dates that a cell does not spell out: numbered periods, and the century of a two-digit year."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import Column, matches
from riskgraph.intake.settings import Source
from riskgraph.moments import DAY, TIME

# Each unit as a number of NumPy's.
UNITS = {
    **{"hours": (1, "h"), "days": (1, "D"), "weeks": (7, "D")},
    **{"months": (1, "M"), "quarters": (3, "M"), "years": (12, "M")},
}
# Columns whose dates precede the loan, and those whose dates follow it.
PAST = r"(?i)birth|born|(^|[^a-z])dob|founded|incorporat|establish|earliest.?cr"
FUTURE = r"(?i)maturity"


def numbered_periods(texts: pa.Array, settings: Source, period_end: bool) -> np.ndarray | None:
    """The start of each period, or its last day; `None` unless the settings number the column so.

    Numbers of six digits or more are dates such as 202401.
    """
    if not settings.period_unit:
        return None
    numbered = matches(texts, r"-?\d{1,5}(\.0+)?")
    if not numbered.any():
        return None
    size, unit = UNITS[settings.period_unit]
    to_end = period_end and settings.period_unit not in ("hours", "days")
    counts = np.asarray(pc.if_else(numbered, texts, "0").cast(pa.float64())).astype(int)
    start = np.datetime64(settings.period_start, "s")
    first = start.astype(f"datetime64[{unit}]")
    steps = ((counts + to_end) * size).astype(f"timedelta64[{unit}]")
    times = (first + steps).astype(TIME) + (start - first) - to_end * DAY
    return np.where(numbered, times, np.datetime64("NaT", "s"))


def in_its_century(column: Column, times: np.ndarray, opened: pd.Series | None) -> np.ndarray:
    """Move two-digit years by a century, so that a birth precedes its loan and a maturity follows.

    A birth without a loan's opening precedes today.
    """
    past, future = re.search(PAST, column.name), re.search(FUTURE, column.name)
    if not (past or future):
        return times
    dates = pd.Series(times)
    start = pd.Series(index=dates.index, dtype=TIME) if opened is None else opened
    # A firm may be registered just after its loan, and a maturity lie before a renewal.
    year = 366 * DAY
    if past:
        wrong = dates > start.fillna(pd.Timestamp.now().floor("s")) + year
    else:
        wrong = dates < start - 20 * year
    stated = pd.Series(column.texts.take(column.codes[wrong]), dates.index[wrong], dtype="str")
    years = dates[wrong].dt.year.astype(str)
    short = [
        row for row, text, full in zip(stated.index, stated, years, strict=True) if full not in text
    ]
    dates[short] += pd.DateOffset(years=-100 if past else 100)
    return dates.to_numpy(TIME)
