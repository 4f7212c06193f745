"""The cells of one file as text, and the errors and notes that point into them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.errors import InputError, nearest
from riskgraph.intake.parsing.conventions import Conventions
from riskgraph.intake.settings import Source

TEXT = pa.large_string()
PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
# The most values that a refusal lists.
LISTED = 20
# Marks of a missing value that no one means as a category, and those that may be one.
NO_VALUE = ["NULL", "null", "\\N", "#N/A", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>"]
NO_QUANTITY = [
    *NO_VALUE,
    *["NA", "na", "n.a.", "None", "none", "Null", "?", ".", "-", "--", "\u2013", "\u2014"],
    *["#DIV/0!", "inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"],
]
# The codes by which European regulators' loan templates say why there is no data.
NO_DATA = r"ND,?[1-5]([-,]\d{4}-\d\d(-\d\d)?)?"


class CellError(InputError):
    """Cells that cannot be read. `rows` are their positions in the sheet."""

    def __init__(self, message: str, rows: np.ndarray) -> None:
        super().__init__(message)
        self.rows = rows


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match `pattern` in full."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def among(texts: pa.Array, values: Iterable[str]) -> np.ndarray:
    """Which texts are one of `values`."""
    return np.asarray(pc.is_in(texts, pa.array(list(values), TEXT)))


def may_hold(texts: pa.Array, letters: bytes) -> bool:
    """False if no text has any of `letters`: one scan of the bytes, far faster than a pattern."""
    data = bytes(texts.buffers()[2] or b"")
    return any(letter in data for letter in letters)


def replaced(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def normalized(texts: pa.Array, form: Any) -> pa.Array:
    """Texts in a Unicode normal form, so that an accent typed in two ways is one letter."""
    if bytes(texts.buffers()[2] or b"").isascii():
        return texts
    foreign = pc.invert(pc.string_is_ascii(texts))
    normal = [unicodedata.normalize(form, text) for text in texts.filter(foreign).to_pylist()]
    return pc.replace_with_mask(texts, foreign, pa.array(normal, TEXT))


def folded(name: str) -> str:
    """A column's name without what exports change in it: letter case and spacing.

    >>> folded(" Loan_ID ") == folded("loan id")
    True
    """
    return re.sub(rf"[\s_{PADDING}]+", "", unicodedata.normalize("NFC", name).casefold())


def quoted(values: Iterable[str], most: int = 8) -> str:
    """A few values, for a message."""
    shown = [repr(value if len(value) <= 60 else f"{value[:57]}...") for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


@dataclass(frozen=True)
class Column:
    """A column whose repeated cells are held, and so parsed, once.

    Attributes:
        texts: Trimmed, with `""` for an empty cell.
        codes: For each row, the position of its cell in `texts`.
        native: Which texts stand for a number that the file stored as one, free of any locale.
    """

    name: str
    texts: pa.Array
    codes: np.ndarray
    native: np.ndarray

    @classmethod
    def of(cls, name: str, cells: pa.ChunkedArray, native: np.ndarray | bool = False) -> "Column":
        """From text cells; `native` is one flag for all of them, or one for each."""
        whole = cells.combine_chunks()
        sample = whole[:20_000]
        if isinstance(native, bool) and 2 * len(sample.unique()) <= len(sample):
            encoded = whole.dictionary_encode(null_encoding="encode")
            whole, codes = encoded.dictionary, np.asarray(encoded.indices)
        else:
            codes = np.arange(len(whole), dtype=np.int32)
        texts = whole.fill_null("")
        if may_hold(texts, bytes({letter.encode()[0] for letter in PADDING})):
            texts = pc.replace_substring(pc.utf8_trim(texts, PADDING), "\u00a0", " ")
        texts = normalized(texts, "NFC")
        return cls(name, texts, codes, np.broadcast_to(native, len(texts)))

    @cached_property
    def empty(self) -> np.ndarray:
        return np.asarray(pc.binary_length(self.texts)) == 0

    @cached_property
    def no_data(self) -> np.ndarray:
        """Which texts are regulators' codes. Beside ND6 or ND17, they are a lender's own."""
        found = np.asarray(pc.starts_with(self.texts, "ND")).copy()
        texts = self.texts.filter(found)
        found[found] = matches(texts, NO_DATA) & ~matches(texts, r"ND([06-9]|\d\d+)").any()
        return found

    def taken(self, keep: np.ndarray) -> "Column":
        """Only the rows marked `keep`, and only the texts that they hold."""
        codes = self.codes[keep]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        positions = np.cumsum(used, dtype=np.int32) - 1
        return Column(self.name, self.texts.filter(used), positions[codes], self.native[used])

    def emptied(self, rows: np.ndarray) -> "Column":
        """With the texts that `rows` hold made empty."""
        held = np.bincount(self.codes[rows], minlength=len(self.texts)) > 0
        return Column(self.name, pc.if_else(held, "", self.texts), self.codes, self.native)

    def cell(self, position: int) -> str:
        return self.texts[self.codes[position]].as_py()

    def spread(self, texts: pa.Array, absent: np.ndarray) -> pd.Series:
        """Expand one value for each distinct text into one for each row."""
        present = pc.if_else(absent, None, texts) if absent.any() else texts
        in_order = len(self.codes) == len(texts) and (np.diff(self.codes) == 1).all()
        return pd.Series(present if in_order else present.take(self.codes), dtype="str")


@dataclass
class Sheet:
    """One file's columns, by their folded names.

    Attributes:
        label: The file, as messages name it.
        rows: Each row's number, as a spreadsheet would show it.
        table: The sort of table, such as `"loans"`, whose `settings` say how to read it.
        shown: What the file as a whole shows of its conventions, once that has been looked for.
        conventions: What the table's other files show of them.
    """

    label: str
    rows: np.ndarray
    columns: dict[str, Column]
    table: str
    settings: Source
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    shown: dict[str, set[str]] = field(default_factory=dict)
    conventions: Conventions = field(default_factory=Conventions)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self.columns

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            names = [column.name for column in self.columns.values()]
            raise InputError(
                f"{self.label} has no column {name!r}, which the settings of [{self.table}] name."
                + (nearest(name, names) or f" Its columns are {quoted(names, 20) or 'unnamed'}.")
            )
        return self.columns[folded(name)]

    def blank(self, column: Column, marks: Iterable[str]) -> np.ndarray:
        """Which of a column's texts are empty, among `marks`, or set as `missing` by the user."""
        own = self.settings.missing
        if isinstance(own, dict):
            own = [v for name in own if folded(name) == folded(column.name) for v in own[name]]
        whole = [f"{value}.0" for value in own if re.fullmatch(r"-?\d+", str(value))]
        others = [mark for mark in [*marks, *map(str, own), *whole] if mark]
        if not may_hold(column.texts, bytes({mark.encode()[0] for mark in others})):
            return column.empty
        blank = column.empty | among(column.texts, others)
        return blank | column.no_data if marks else blank

    def refuse(self, name: str, wrong: np.ndarray | pd.Series, advice: str) -> None:
        """Stop if any row is marked `wrong`, and show the values of such rows in column `name`."""
        positions = np.flatnonzero(wrong)
        if not len(positions):
            return
        column = self[name]
        cell = column.cell(positions[0])
        value = cell if re.fullmatch(r"-?[\d.]+", cell) else quoted([cell]) if cell else "empty"
        held = column.texts.take(column.codes[positions]).unique()[1:]
        listing = quoted(held[:LISTED].to_pylist(), LISTED)
        more = f" and {len(held) - LISTED:,} more" if len(held) > LISTED else ""
        also = f", which also hold {listing}{more}" if len(held) else ""
        others = f" (the first of {len(positions):,} such rows{also})" if len(positions) > 1 else ""
        where = f"{self.label}, row {self.rows[positions[0]]}"
        raise CellError(f"{where}: {column.name} is {value}{others}; {advice}.", positions)

    def refuse_texts(self, column: Column, wrong: np.ndarray, advice: str) -> None:
        """As `refuse`, with a mark for each of the column's texts."""
        if wrong.any():
            self.refuse(column.name, wrong[column.codes], advice)

    def note(self, concerned: np.ndarray | pd.Series, what: str) -> None:
        """Record what was decided for the rows marked `concerned`, if any."""
        self.note_rows(self.rows[np.asarray(concerned)], what)

    def note_rows(self, rows: Sequence[int] | np.ndarray, what: str) -> None:
        """As `note`, for rows given by their numbers."""
        if len(rows):
            where = f"{len(rows):,} rows, from row {rows[0]}" if len(rows) > 1 else f"row {rows[0]}"
            if (note := f"{self.label}, {where}: {what}.") not in self.notes:
                self.notes.append(note)

    def note_missing(self, column: Column, absent: np.ndarray) -> None:
        """Record the texts that were written but are read as missing."""
        written = absent & ~column.empty
        if written.any():
            marks = quoted(sorted(column.texts.filter(written).unique().to_pylist()))
            self.note(written[column.codes], f"{marks} in {column.name} is read as missing")
