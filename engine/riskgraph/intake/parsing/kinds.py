"""Whether a column that no setting describes holds numbers, times or text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import NO_QUANTITY, Column, Sheet, matches
from riskgraph.intake.parsing.dates import look_like_times
from riskgraph.intake.parsing.numbers import in_months, look_like_numbers
from riskgraph.intake.tables import Kind

# Digits that are no quantity: a zero or a plus in front, or more than a float can hold.
CODE = r'0\d+|\d{16,}|\+\d[\d ]{8,}|="\d+"'
QUANTITY = r"(?i)(%|(^|[^a-z])(pct|percent(age)?|rate|ratio|c?ltv|dti|amount|amt|balance))\W*$"
MONTH_AND_YEAR = r"(0[1-9]|1[0-2])(19[5-9]|20[0-8])\d"
FRACTION = r"-?\d*[.,]\d*[1-9]\d*"
# With more distinct values than this, digits are a measure rather than a few levels.
FEW_LEVELS = 12


def infer_kind(columns: list[tuple[Sheet, Column]]) -> Kind:
    """The kind of one column across files. An empty one is numbers.

    A column of numbers or times with stray text keeps its kind, so that reading it points the
    stray out. Levels such as 0, 1, 2 and 3+ are text.
    """
    parts, tallies = [], []
    for sheet, column in columns:
        written = ~sheet.blank(column, NO_QUANTITY)
        parts.append(in_months(column).texts.filter(written))
        tallies.append(np.bincount(column.codes, minlength=len(written))[written])
    texts, rows = pa.concat_arrays(parts), np.concatenate(tallies)
    if _mostly(look_like_numbers(texts), texts, rows):
        if not _are_codes(texts, columns[0][1].name):
            return "number"
        return "time" if matches(texts, MONTH_AND_YEAR).all() else "text"
    return "time" if _mostly(look_like_times(texts), texts, rows) else "text"


def _are_codes(texts: pa.Array, name: str) -> bool:
    """Whether digits name things. Mainframes also pad amounts with zeros, and write none as 000."""
    codes = texts.filter(matches(texts, CODE))
    if not len(codes) or matches(texts, FRACTION).any():
        return False
    if matches(codes, r"0\d{1,14}").all() and re.search(QUANTITY, name):
        return False
    return not matches(codes, "0+").all() or len(pc.binary_length(texts).unique()) == 1


def _mostly(fitting: np.ndarray, texts: pa.Array, rows: np.ndarray) -> bool:
    """Whether the texts that are not `fitting` are strays; `rows` counts each text's rows."""
    if fitting.all() or not fitting.any():
        return bool(fitting.all())
    strays = rows[~fitting].sum()
    if strays <= max(1, rows.sum() // 100) and strays < rows[fitting].sum():
        return True
    distinct, distinct_strays = (len(texts.filter(mask).unique()) for mask in (fitting, ~fitting))
    return distinct > max(FEW_LEVELS, 5 * distinct_strays)
