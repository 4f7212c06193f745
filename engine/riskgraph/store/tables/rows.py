"""Tables as multisets of rows: matching, subtracting and ordering them. Missing equals missing."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.tables import DTYPES, Kind, kind_of
from riskgraph.keys import within
from riskgraph.threads import side_by_side

# Whole runs of rows that agree on a key, with their `run_edges`.
Runs = tuple[pd.DataFrame, np.ndarray]
Result = TypeVar("Result")
MANY_CELLS = 500_000


def by_column(work: Callable[[pd.Series], Result], columns: Sequence[pd.Series]) -> list[Result]:
    """The result of `work` on each column. Long ones are done side by side."""
    if sum(map(len, columns)) < MANY_CELLS:
        return list(map(work, columns))
    return side_by_side(work, columns, at_once=2)


def kinds_of(table: pd.DataFrame) -> dict[str, Kind]:
    return {column: kind_of(table[column]) for column in table.columns}


def shaped(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> pd.DataFrame:
    """The table with just these columns, blank where it has no column of that name and kind."""
    has = kinds_of(table)
    columns = {
        column: table[column]
        if has.get(column) == kind
        else pd.Series(index=table.index, dtype=DTYPES[kind])
        for column, kind in kinds.items()
    }
    return pd.DataFrame(columns, copy=False)


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The tables' rows in turn, with every column that any of them has."""
    kinds = {column: kind for table in tables for column, kind in kinds_of(table).items()}
    return pd.concat([shaped(table, kinds) for table in tables], ignore_index=True)


def codes(table: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """A number for each row, shared by the rows that agree on `key`."""
    return table.groupby(list(key), dropna=False, sort=False).ngroup().to_numpy()


def factorized(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among a column's sorted values, with missing last, and those values.

    Only the first of a run of equal values is looked up, which is quick for a sorted table.
    """
    edges = run_edges(column.to_frame("value"), ["value"])
    if 2 * len(edges) > len(column):
        return column.factorize(sort=True, use_na_sentinel=False)
    places, values = column.take(edges[:-1]).factorize(sort=True, use_na_sentinel=False)
    return places.repeat(np.diff(edges)), values


def numbered(columns: Sequence[pd.Series]) -> tuple[pd.Index, list[np.ndarray]]:
    """The sorted ids in some columns without blanks, and each column as positions among them.

    >>> ids, places = numbered([pd.Series(["b", "c"]), pd.Series(["a"])])
    >>> ids.tolist(), places[0].tolist()
    (['a', 'b', 'c'], [1, 2])
    """
    factors = by_column(factorized, columns)
    ids = pd.Index([], dtype="str").append([own for _, own in factors]).unique().sort_values()
    return ids, [ids.get_indexer(own).astype(np.int32)[places] for places, own in factors]


def occurrences(numbers: np.ndarray) -> np.ndarray:
    """How often each number has come before.

    >>> occurrences(np.array([7, 3, 7, 7])).tolist()
    [0, 0, 1, 2]
    """
    return pd.Series(numbers).groupby(numbers, sort=False).cumcount().to_numpy()


def _joint_codes(
    left: pd.DataFrame, right: pd.DataFrame, key: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    joint = codes(stacked([left[list(key)], right[list(key)]]), key)
    return joint[: len(left)], joint[len(left) :]


def among(table: pd.DataFrame, others: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """Mark the rows whose `key` is also in `others`; fastest with the most varied column first."""
    found = within(table[key[0]], others[key[0]])
    if len(key) > 1 and found.any():
        found[found] = np.isin(*_joint_codes(table[found], others, key))
    return found


def partners(table: pd.DataFrame, others: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """For each row, the position of a row of `others` that agrees on `key`, used once; else -1.

    >>> partners(pd.DataFrame({"x": [1.0, 1.0, 2.0]}), pd.DataFrame({"x": [2.0, 1.0]}), ["x"])
    array([ 1, -1,  0])
    """
    if table.empty or others.empty:
        return np.full(len(table), -1)
    size = len(table) + len(others)
    mine, theirs = (side + size * occurrences(side) for side in _joint_codes(table, others, key))
    return pd.Index(theirs).get_indexer(mine)


def differs(old: pd.Series, new: pd.Series) -> np.ndarray:
    """Where two columns of one kind and length differ, by position."""
    both_missing = old.isna().to_numpy() & new.isna().to_numpy()
    return np.asarray(old.array != new.array) & ~both_missing


def difference(before: pd.DataFrame, after: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that went and the rows that came. A column that one side lacks is blank there."""
    was, now = kinds_of(before), kinds_of(after)
    if before.empty or after.empty or any(was[name] != now.get(name, was[name]) for name in was):
        return before, after
    old, new = shaped(before, was | now), shaped(after, was | now)
    # Most rows keep their place when a file only grows, and need no matching.
    shared = min(len(old), len(new))
    moved = np.any([differs(old[name].iloc[:shared], new[name].iloc[:shared]) for name in old], 0)
    went, came = (np.r_[np.flatnonzero(moved), shared : len(side)] for side in (old, new))
    match = partners(new.iloc[came], old.iloc[went], list(old.columns))
    return before.iloc[np.delete(went, match[match >= 0])], after.iloc[came[match < 0]]


def in_order(table: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Sort by `key` and then by every other column, so that the input's order does not matter."""
    rank = _ranks(table, key)
    # A stable sort is the quicker only for rows that are nearly in order, as a grown table's are.
    nearly = np.count_nonzero(rank[1:] < rank[:-1]) < len(rank) // 100
    order = np.argsort(rank, kind="stable" if nearly else "quicksort")
    # Comparing the other columns is slow, and they only break ties.
    same = np.diff(rank[order]) == 0
    if same.any():
        tied = np.append(same, False) | np.append(False, same)
        rows, rest = order[tied], sorted(set(table.columns) - set(key))
        columns = [rank[rows], *(pa.array(table[name].take(rows)) for name in rest)]
        names = list(map(str, range(len(columns))))
        places = pc.sort_indices(pa.table(columns, names), [(name, "ascending") for name in names])
        order[tied] = rows[places.to_numpy()]
    taken = by_column(lambda column: column.array.take(order), [table[name] for name in table])
    return pd.DataFrame(dict(zip(table.columns, taken, strict=True)), copy=False)


def _ranks(table: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """A number for each row that sorts as its `key` does."""
    rank = np.zeros(len(table), dtype=np.int64)
    for places, values in by_column(factorized, [table[name] for name in key]):
        if (int(rank.max(initial=0)) + 1) * len(values) >= 2**63:
            rank = np.unique(rank, return_inverse=True)[1]
        rank = rank * len(values) + places
    return rank


def run_edges(table: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """Where each run of rows that agree on `key` starts, and lastly the number of rows."""
    if table.empty:
        return np.zeros(1, dtype=int)
    turns = np.zeros(len(table) - 1, dtype=bool)
    for name in key:
        turns |= differs(table[name].iloc[:-1], table[name].iloc[1:])
    return np.r_[0, np.flatnonzero(turns) + 1, len(table)]


def batches(table: pd.DataFrame, rows: int) -> list[pd.DataFrame]:
    return [table.iloc[start : start + rows] for start in range(0, len(table), rows)]


def run_batches(table: pd.DataFrame, key: Sequence[str], rows: int, runs: int) -> list[Runs]:
    """Batches of whole runs, of about `rows` rows or `runs` runs."""
    edges = run_edges(table, key)
    fill = np.floor(edges[:-1] / rows + np.arange(len(edges) - 1) / runs)
    cuts = np.r_[np.unique(fill, return_index=True)[1], len(fill)]
    return [
        (table.iloc[edges[first] : edges[last]], edges[first : last + 1] - edges[first])
        for first, last in pairwise(cuts)
    ]
