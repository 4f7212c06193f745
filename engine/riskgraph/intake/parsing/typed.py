"""Typed cells, spelled as a CSV would hold them, so that every format is read by the same rules."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import TEXT, Column, replaced

# A spreadsheet keeps 15 digits, so a longer whole number has lost some.
EXACT_BELOW = np.float64(1e15)


def spelled(cell: Any) -> str:
    """A spreadsheet's or DataFrame's cell as a CSV would hold it."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell):
        return str(int(cell))
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW
    if isinstance(cell, float) and EXACT_BELOW <= abs(cell) < np.inf:
        return np.format_float_scientific(cell)
    return str(int(cell) if whole else cell)


def from_objects(name: str, cells: list[Any]) -> Column:
    """A column whose cells may each be of any type."""
    native = np.array([isinstance(cell, float | Decimal) for cell in cells], dtype=bool)
    texts = pa.chunked_array([pa.array(map(spelled, cells), TEXT)])
    return Column.of(name, texts, native if native.any() else False)


def from_series(name: str, cells: pd.Series) -> Column:
    """A DataFrame's column; cell by cell where Arrow has no plain type for it."""
    if cells.dtype == object or isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        return from_objects(name, cells.tolist())
    return from_typed(name, pa.chunked_array([pa.array(cells)]))


def from_typed(name: str, cells: pa.ChunkedArray) -> Column:
    """A column of one Arrow type."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    unusual = pa.types.is_nested(kind) or pa.types.is_duration(kind)
    if unusual or isinstance(kind, pa.BaseExtensionType):
        return from_objects(name, cells.to_pandas().tolist())
    if pa.types.is_timestamp(kind):
        cells = cells.cast(pa.timestamp("s", kind.tz), safe=False)
    if pa.types.is_floating(kind):
        numbers = cells.to_numpy()
        whole = (np.abs(numbers) < EXACT_BELOW) & (numbers == np.floor(numbers))
        digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(TEXT)
        others = pa.array(numbers, mask=whole | np.isnan(numbers)).cast(TEXT)
        cells = pa.chunked_array([pc.if_else(whole, digits, others)])
    if pa.types.is_decimal(kind):
        cells = replaced(cells.cast(TEXT), r"^(0)E-\d+$|\.0+$", r"\1")
    native = pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return Column.of(name, cells.cast(TEXT), native)
