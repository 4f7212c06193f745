"""Cells that stay text: ids, categories, and values that the settings list."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import (
    NO_QUANTITY,
    NO_VALUE,
    TEXT,
    Column,
    Sheet,
    among,
    matches,
    may_hold,
    quoted,
    replaced,
)
from riskgraph.intake.parsing.limits import MAX_NAME
from riskgraph.intake.parsing.numbers import FALSE, TRUE
from riskgraph.intake.settings import Value

YES, NO = ["1", "yes", "y", "t"], ["0", "no", "n", "f"]
# What a spreadsheet makes of an id: 12.0 for 12, ="007" to keep zeros, 1.23457E+15 for a long one.
WHOLE, GUARDED = r"(-?(?:0|[1-9]\d*))[.,]00?", r'="(.*)"'
ROUNDED = r"\d([.,]\d*)?[eE]\+\d\d"


def read_ids(sheet: Sheet, name: str, marks: Iterable[str] = ()) -> pd.Series:
    """Each row's id in one column; missing where the cell is one of `marks`."""
    column = sheet[name]
    texts = column.texts
    too_long = np.asarray(pc.binary_length(texts)) > MAX_NAME
    sheet.refuse_texts(column, too_long, f"an id may have {MAX_NAME:,} bytes at most")
    if may_hold(texts, b".,=+"):
        advice = "a spreadsheet has rounded this id, so export the column as text"
        sheet.refuse_texts(column, matches(texts, ROUNDED), advice)
        texts = _unwrapped(texts)
    return column.spread(texts, sheet.blank(column, marks))


def joined(parts: list[pd.Series]) -> pd.Series:
    r"""One id from several, missing if any is. Colons inside a part are escaped.

    >>> joined([pd.Series(["a:b", "a"]), pd.Series(["c", "b:c"])]).tolist()
    ['a\\:b:c', 'a:b\\:c']
    """
    if len(parts) == 1:
        return parts[0]
    escaped = [replaced(pa.array(part, TEXT), r"([:\\])", r"\\\1") for part in parts]
    return pd.Series(pc.binary_join_element_wise(*escaped, pa.scalar(":", TEXT)), dtype="str")


def surely_distinct(ids: pd.Series) -> bool:
    """True only if no id repeats. Sorting a hash of each is several times faster than a lookup."""
    texts = pa.array(ids, TEXT)
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    words = -(-(pc.max(pc.binary_length(texts)).as_py() or 0) // 8)
    if not 0 < words <= 8:
        return False
    padded = pc.ascii_lpad(texts, 8 * words).buffers()[2]
    hashes = np.zeros(len(texts), dtype=np.uint64)
    for word in np.frombuffer(padded, np.uint64, len(texts) * words).reshape(-1, words).T:
        hashes = (hashes ^ (hashes >> 29)) * np.uint64(0x9E3779B97F4A7C15) + word
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def read_categories(sheet: Sheet, column: Column) -> pd.Series:
    """Each row's text, spelled alike whichever format carried it."""
    texts = _unwrapped(column.texts)
    texts = pc.if_else(among(texts, TRUE + FALSE), pc.utf8_lower(texts), texts)
    return column.spread(texts, sheet.blank(column, NO_VALUE))


def is_listed(column: Column, values: Iterable[Value]) -> np.ndarray:
    """Which of a column's texts are among `values`, in any case; 1, "1" and 1.0 are alike."""
    wanted = _comparable(pa.array([str(value).strip() for value in values], TEXT))
    return among(_comparable(column.texts), wanted.to_pylist())


def read_flags(sheet: Sheet, column: Column, advice: str) -> np.ndarray:
    """Each row's 1, 0 or NaN, from 1/0, true/false or yes/no."""
    yes, no = is_listed(column, YES), is_listed(column, NO)
    others = ~(yes | no | sheet.blank(column, NO_QUANTITY))
    holds = f"it should be 1, 0 or empty, but the column holds {values_of(column, ~(yes | no))}"
    sheet.refuse_texts(column, others, f"{holds}{advice}")
    return np.select([yes, no], [1.0, 0.0], np.nan)[column.codes]


def values_of(column: Column, chosen: np.ndarray) -> str:
    """The `chosen` texts of a column, for a message."""
    return quoted(sorted(filter(None, column.texts.filter(chosen).unique().to_pylist())))


def _unwrapped(texts: pa.Array) -> pa.Array:
    return replaced(texts, f"^(?:{WHOLE}|{GUARDED})$", r"\1\2")


def _comparable(texts: pa.Array) -> pa.Array:
    lower = replaced(pc.utf8_lower(texts), r"^(-?\d+)[.,]0+$", r"\1")
    return replaced(replaced(lower, "^true$", "1"), "^false$", "0")
