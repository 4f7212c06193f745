"""Tables as plain arrays by name. For one application, pandas would take most of the time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

# Text is held as objects, with None for a blank.
Columns: TypeAlias = dict[str, np.ndarray]

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
# Of the score file's columns, those that hold whole numbers or blanks.
WHOLE = ("community", "horizon_months")


def arrays(frame: pd.DataFrame) -> Columns:
    """A DataFrame's columns."""
    return {
        str(name): column.to_numpy()
        if column.dtype.kind in "fiubM"
        else column.to_numpy(object, na_value=None)
        for name, column in frame.items()
    }


def frame_of(columns: Mapping[str, np.ndarray], whole: tuple[str, ...] = ()) -> pd.DataFrame:
    """The columns as a DataFrame, with text as `str` and the `whole` ones as `Int64`."""
    typed: dict[str, Any] = dict(columns)
    if texts := [name for name, column in columns.items() if column.dtype.kind in "OU"]:
        # One conversion for all, since each costs the same for one row as for a thousand.
        cells = np.concatenate([columns[name] for name in texts], dtype=object)
        text, rows = pa.array(cells, pa.large_string(), from_pandas=True), len(cells) // len(texts)
        for at, name in enumerate(texts):
            typed[name] = pd.arrays.ArrowStringArray(text.slice(at * rows, rows), dtype=TEXT)
    for name in columns.keys() & whole:
        blank = np.isnan(columns[name])
        typed[name] = pd.arrays.IntegerArray(np.where(blank, 0, columns[name]).astype(int), blank)
    return pd.DataFrame(typed, copy=False)


@dataclass(frozen=True)
class PartyTable:
    """Columns with a row for each of `ids`, and then one for any other party."""

    ids: list[str]
    columns: Columns

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "PartyTable":
        """From a table indexed by party. Any other party gets blanks."""
        padded = frame.reset_index(drop=True).reindex(range(len(frame) + 1))
        return cls(frame.index.tolist(), arrays(padded))

    def rows(self, parties: np.ndarray) -> Columns:
        if not self.columns:
            return {}
        places = np.array([self.places.get(party, -1) for party in parties.tolist()], int)
        return {name: column[places] for name, column in self.columns.items()}

    @cached_property
    def places(self) -> dict[str, int]:
        return {party: place for place, party in enumerate(self.ids)}
