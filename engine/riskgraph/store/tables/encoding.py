"""Typed columns as Neo4j values, and back."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.tables import DTYPES, Kind, blank_table, kind_of
from riskgraph.moments import TIME
from riskgraph.store.connection import Database

# How many values one transaction or one page carries: it bounds the server's memory.
BATCH_VALUES = 200_000


def to_properties(column: pd.Series) -> list[Any]:
    """One property for each value: null where missing, a Date for a time at midnight."""
    if kind_of(column) != "time":
        return column.to_numpy(dtype=object, na_value=None).tolist()
    places, times = column.factorize()
    distinct = [
        time.date() if dayless else time
        for time, dayless in zip(times.to_pydatetime(), times == times.normalize(), strict=True)
    ]
    return np.array([*distinct, None], dtype=object)[places].tolist()


def to_maps(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A map of properties for each row."""
    names = list(table.columns)
    values = zip(*(to_properties(table[name]) for name in names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in values]


def from_properties(values: list[Any], kind: Kind) -> pd.Series:
    """A column from a list of properties, in which times come as ISO text."""
    return pd.Series(np.array(values, TIME) if kind == "time" else values, dtype=DTYPES[kind])


def to_array(column: pd.Series) -> list[Any]:
    """An array property. It cannot hold null: missing is "", NaN or the least 64-bit integer.

    Times are seconds since 1970.
    """
    kind = kind_of(column)
    if kind == "time":
        return column.to_numpy(TIME).view(np.int64).tolist()
    return (column.fillna("") if kind == "text" else column).tolist()


def from_arrays(arrays: list[list[Any] | None], sizes: np.ndarray, kind: Kind) -> pd.Series:
    """One column from the arrays of many nodes, of the given sizes. An absent array is blank."""
    present = np.repeat(np.array([array is not None for array in arrays], dtype=bool), sizes)
    values: Iterable[Any] = chain.from_iterable(filter(None, arrays))
    if kind == "text":
        column = pd.Series(list(values), dtype="str").replace("", None)
    else:
        numbers = np.fromiter(values, np.int64 if kind == "time" else np.float64)
        column = pd.Series(numbers.view(DTYPES[kind]))
    if present.all():
        return column
    return column.set_axis(np.flatnonzero(present)).reindex(range(len(present)))


def pages(db: Database, query: str, size: int, **params: Any) -> Iterator[dict[str, Any]]:
    """The pages of a query that takes `size` keys past `after` and returns the `last` of them."""
    after: Any = ""
    while (page := db.columns(query, after=after, size=size, **params))["last"] is not None:
        after = page["last"]
        yield page


def read_properties(
    db: Database, query: str, kinds: Mapping[str, Kind], **params: Any
) -> pd.DataFrame:
    """Page through a query that returns `columns`: a list of values for each of its `$columns`."""
    columns = [{"name": name, "time": kind == "time"} for name, kind in kinds.items()]
    found = pages(db, query, BATCH_VALUES // max(len(kinds), 20), columns=columns, **params)
    typed = (map(from_properties, page["columns"], kinds.values()) for page in found)
    tables = [pd.DataFrame(dict(zip(kinds, page, strict=True))) for page in typed]
    return pd.concat([blank_table(kinds), *tables], ignore_index=True)
