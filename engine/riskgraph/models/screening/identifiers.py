"""Tell ids and row counters from features whose values merely happen to be all different."""

import re

import numpy as np
import pandas as pd

FEWEST_VALUES = 30
DISTINCT_SHARE = 0.95
# With this many ties due by chance, their absence shows that numbers were handed out, not measured.
TELLING_TIES = 12
LONG_NUMBER = 1e8  # nine digits, one more than a date has
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|ref|no|nr|number|index)|(loan|customer)id)$|[a-z]I[dD]$"
)


def is_identifier(column: pd.Series, borrowers: np.ndarray | None) -> bool:
    """Whether a column of floats or of categories names loans, borrowers or rows."""
    values = column.dropna()
    numeric = column.dtype == float
    if 2 * len(values) < len(column):  # that it is filled at all may tell something
        return False
    if numeric and not (np.isfinite(values) & (values == values.round())).all():
        return False
    distinct = values.unique()
    if len(distinct) < FEWEST_VALUES:
        return False
    holders = len(values)
    if borrowers is not None:  # an id repeats, but only within one borrower's rows
        holders = len(column.to_frame("value").assign(of=borrowers).dropna().drop_duplicates())
    if len(distinct) < DISTINCT_SHARE * holders:
        return False
    if not numeric or ID_NAME.search(str(column.name)) or _fixed_width(distinct):
        return True
    return _ties_by_chance(np.sort(distinct)) >= TELLING_TIES + 10 * (holders - len(distinct))


def _fixed_width(numbers: np.ndarray) -> bool:
    """Whether these are long numbers of one length. Amounts differ in length, or are rounded."""
    if numbers.min() < LONG_NUMBER:
        return False
    return bool(np.ptp(np.log10(numbers).astype(int)) == 0 and (numbers % 10 == 0).mean() < 0.5)


def _ties_by_chance(numbers: np.ndarray, window: int = 10) -> float:
    """How many ties to expect if these whole numbers, in order, were drawn independently."""
    step = np.gcd.reduce(np.diff(numbers).clip(max=2**62).astype(np.int64))
    density = window * float(step) / (numbers[window:] - numbers[:-window])
    return float(density.sum() / 2)
