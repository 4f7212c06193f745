"""Recognising rows that have no id by their values: exactly, or in all columns but one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.tables import kind_of
from riskgraph.store.tables.rows import occurrences

# Texts are padded to the longest of so many, which bounds the memory that one long text can take.
BATCH_TEXTS = 100_000


@dataclass(frozen=True)
class Marks:
    """A hash of each row's value in each of some columns. A row's mark is their sum."""

    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, table: pd.DataFrame, names: Iterable[str]) -> Self:
        return cls({name: _hashes(table[name], place) for place, name in enumerate(names)})

    @cached_property
    def whole(self) -> np.ndarray:
        return self.over(self.columns)

    def over(self, names: Iterable[str]) -> np.ndarray:
        return reduce(np.add, (self.columns[name] for name in names))

    def without(self, name: str) -> np.ndarray:
        return self.whole - self.columns[name]


def _hashes(column: pd.Series, place: int) -> np.ndarray:
    if kind_of(column) == "text":
        texts = pa.table({"": column.fillna("")})[0].combine_chunks()
        batches = (
            texts[start : start + BATCH_TEXTS] for start in range(0, len(texts), BATCH_TEXTS)
        )
        values = np.concatenate([np.zeros(0, np.uint64), *map(_text_hashes, batches)])
    elif kind_of(column) == "number":
        values = (column.fillna(np.inf) + 0.0).to_numpy().view(np.uint64)
    else:
        values = column.to_numpy().view(np.uint64)
    # Each column is mixed in its own way, so that swapping payer and payee makes another row.
    return pd.util.hash_array(pd.util.hash_array(values) + np.uint64(place + 1))


def _text_hashes(texts: pa.Array) -> np.ndarray:
    """Hash eight bytes at a time. Padding hashes to 0, so the widest text changes no other's."""
    words = pc.max(pc.binary_length(texts)).as_py() // 8 + 1
    padded = pc.ascii_rpad(texts, 8 * words, "\0").buffers()[2]
    hashes = pd.util.hash_array(np.frombuffer(padded, np.uint64, len(texts) * words))
    return hashes.reshape(-1, words) @ np.arange(1, 2 * words, 2, dtype=np.uint64)


def is_in(marks: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pd.Index(marks).isin(others)


def paired(marks: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each mark, the position of an equal one among `others`, used once; else -1.

    >>> paired(np.array([50, 50, 70], np.uint64), np.array([70, 50], np.uint64)).tolist()
    [1, -1, 0]
    """
    return pd.Index(_numbered(others)).get_indexer(_numbered(marks))


def _numbered(marks: np.ndarray) -> np.ndarray:
    """The marks, with each repeat made distinct."""
    ordered = np.sort(marks)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeats):
        again, marks = is_in(marks, repeats), marks.copy()
        marks[again] += occurrences(marks[again]).astype(np.uint64)
    return marks


def paired_but_for_one(
    old: Marks, new: Marks, left: np.ndarray, free: np.ndarray, names: Iterable[str]
) -> np.ndarray:
    """Pair `left` rows of `old` with `free` rows of `new` that differ in just one of `names`."""
    match, free = np.full(len(left), -1), free.copy()
    for name in names:
        mine, theirs = np.flatnonzero(left & (match < 0)), np.flatnonzero(free)
        if len(mine) and len(theirs):
            found = paired(old.without(name)[mine], new.without(name)[theirs])
            match[mine[found >= 0]] = theirs[found[found >= 0]]
            free[theirs[found[found >= 0]]] = False
    return match
