"""One measured feature, and which of a table's columns may become one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Source
from riskgraph.intake.tables import attributes


@dataclass(frozen=True)
class FeatureColumn:
    """One feature's value for each row, with its family and where it came from.

    Attributes:
        source: The user's column it came from or, failing that, the table's name.
        undated: Whether it rests on values that count as known from the start.
    """

    name: str
    values: np.ndarray | pd.Series
    layer: str
    source: str
    undated: bool = False


def allowed(column: str, table: Source) -> bool:
    """Whether a table's `features` and `ignore` let a column be a feature."""
    return column not in table.ignore and (table.features is None or column in table.features)


def candidates(records: pd.DataFrame, table: Source) -> pd.DataFrame:
    """The columns that may be features, under the user's names."""
    own = attributes(records)
    return own[[column for column in own.columns if allowed(column, table)]]


def scored_on(rows: pd.DataFrame) -> pd.Series:
    """The day on which each row is scored. A snapshot's moment is the midnight that ends it."""
    moments = rows["moment"]
    return moments.where(moments == rows["opened"], moments - np.timedelta64(1, "s")).dt.normalize()


def label(value: object) -> str:
    """A value as a category, the same whether it was read as a number or as text.

    >>> label(55.0), label("055"), label(2.5)
    ('55', '055', '2.5')
    """
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def labels(column: pd.Series) -> pd.Series:
    """A column as categories."""
    names = {value: label(value) for value in column.dropna().unique()}
    return column.map(names).astype("str")
