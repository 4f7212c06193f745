"""What can be told about a file's columns before anything is known of their roles."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.parsing.cells import NO_QUANTITY, NO_VALUE, Column, Sheet
from riskgraph.intake.parsing.dates import look_like_times, read_times
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.numbers import look_like_numbers, read_numbers
from riskgraph.intake.parsing.periods import PAST
from riskgraph.intake.project import REPEATED
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import Kind
from riskgraph.intake.tapes import ID, LOAN, PARTY, Tape, find_tape, is_named

# Patterns match a column's whole name, in lower case and without spaces or punctuation.
AMOUNT = "(loan|credit|funded|original|payment|transaction)?(amount|amnt|amt|sum)(eur|usd|gbp)?"
CURRENCY = "(currency|ccy)(code)?"
DATED = ".*(date|time|timestamp|dt|period|opened|closed|defaulted)|date.*|month|(fiscal)?year"
MONTH = r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?|(0[1-9]|1[0-2])(19|20)\d\d"
UNNAMED = r"(column|col|field|attr|attribute|var|[avx])?\d+"
MOST_MARKS = 8
WHY = {
    "encoding": "CHECK: the file is not UTF-8, and this is the commonest other",
    "date_order": "CHECK: the only order that gives credible dates",
    "columns": "CHECK: the file has no header, so give its columns their names",
    "period_unit": "CHECK: time is numbered here, so a period's length is a guess",
    "period_start": "CHECK: the day on which period 0 begins",
}


def words(text: str) -> str:
    """A name or value as words in lower case.

    >>> words("SeriousDlqin2yrs"), words("P I F"), words("not.fully_paid")
    ('serious dlqin 2 yrs', 'pif', 'not fully paid')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text)
    joined = " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))
    return joined.replace(" ", "") if re.fullmatch(r"(\D )+\D", joined) else joined


@dataclass
class Field:
    """One column, across the files that share it."""

    parts: list[tuple[Sheet, Column]]
    doubt: str = ""

    @property
    def name(self) -> str:
        return self.parts[0][1].name

    def is_named(self, pattern: str) -> bool:
        return is_named(self.name, pattern)

    @property
    def is_unnamed(self) -> bool:
        """Whether the name is only a number, so that the values must tell the column's role."""
        return self.is_named(UNNAMED)

    @cached_property
    def texts(self) -> pd.Series:
        cells = [
            column.spread(column.texts, sheet.blank(column, NO_VALUE))
            for sheet, column in self.parts
        ]
        return pd.concat(cells, ignore_index=True)

    @cached_property
    def levels(self) -> pd.Index:
        return pd.Index(self.texts.dropna().unique())

    @property
    def filled(self) -> bool:
        return bool(self.texts.notna().all())

    @property
    def unique(self) -> bool:
        return len(self.levels) == len(self.texts)

    @cached_property
    def kind(self) -> Kind:
        return infer_kind(self.parts)

    @cached_property
    def numbers(self) -> pd.Series | None:
        return self._read(read_numbers) if self.kind == "number" else None

    @cached_property
    def times(self) -> pd.Series | None:
        """The column's times. Digits such as YYMMDD count if the column is named like a date."""
        named = self.is_named(DATED) and (self.kind == "number" or self._all_match(r"\d{6,8}"))
        if self.kind == "time" or named or (self.is_unnamed and self._all_match(MONTH)):
            return self._read(lambda sheet, column: read_times(sheet, column, period_end=False))
        return None

    @property
    def is_time(self) -> bool:
        return self.kind == "time" or self.times is not None or "is ambiguous" in self.doubt

    @property
    def strays(self) -> list[str]:
        """The texts in a column of numbers or times that are neither."""
        fits = look_like_times if self.kind == "time" else look_like_numbers
        found = (c.texts.filter(~fits(c.texts) & ~s.blank(c, NO_QUANTITY)) for s, c in self.parts)
        return sorted({text for texts in found for text in texts.unique().to_pylist()})

    @property
    def fault(self) -> str:
        """Why the column cannot be read as its kind, if it cannot."""
        return self.doubt if self.times is None and self.numbers is None else ""

    def _all_match(self, pattern: str) -> bool:
        return len(self.levels) > 0 and bool(self.levels.str.fullmatch(pattern).all())

    def _read(self, reader: Callable[[Sheet, Column], np.ndarray]) -> pd.Series | None:
        try:
            return pd.Series(np.concatenate([reader(*part) for part in self.parts]))
        except InputError as error:
            if self.kind == "time" or reader is read_numbers or "is ambiguous" in str(error):
                self.doubt = str(error)
            return None

    def overlap(self, other: "Field") -> float:
        """The share of the smaller set of values that is in the other too."""
        fewer = min(len(self.levels), len(other.levels))
        return self.levels.isin(other.levels).sum() / fewer if fewer else 0.0


@dataclass
class Profile:
    """Files with the same columns, which make one table. `used` are the columns given a role.

    `source` holds the settings that say where the rows are, other than `file`. With a query,
    `files` holds the name of the database's table. `counts` are the columns of arrears.
    """

    files: list[str]
    sheets: list[Sheet]
    source: dict[str, Any] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    counts: set[str] = field(default_factory=set)

    @cached_property
    def tape(self) -> Tape | None:
        listed = any(found.is_named(LOAN) and found.unique for found in self.fields)
        return None if listed else find_tape(self.sheets)

    def __getitem__(self, name: str) -> Field:
        return next(found for found in self.fields if found.name == name)

    @cached_property
    def fields(self) -> list[Field]:
        keys = self.sheets[0].columns
        return [Field([(sheet, sheet.columns[key]) for sheet in self.sheets]) for key in keys]

    @property
    def rows(self) -> int:
        return sum(len(sheet.rows) for sheet in self.sheets)

    @property
    def free(self) -> list[Field]:
        return [found for found in self.fields if found.name not in self.used]

    def find(self, *patterns: str, where: Callable[[Field], object] = bool) -> Field | None:
        """The first free column that passes `where`, trying the patterns in order."""
        named = (found for pattern in patterns for found in self.free if found.is_named(pattern))
        return next(filter(where, named), None)

    def take(self, found: Field | None) -> str | None:
        """Mark a column as used, so that no other role gets it, and return its name."""
        if found:
            self.used.add(found.name)
        return found.name if found else None

    def pick(self, *patterns: str, where: Callable[[Field], object]) -> Field | None:
        """Find a free column and mark it as used."""
        self.take(found := self.find(*patterns, where=where))
        return found

    def claim(self, *patterns: str, where: Callable[[Field], object] = bool) -> str | None:
        """Find a free column, mark it as used and return its name."""
        return self.take(self.find(*patterns, where=where))

    def table(self, sort: str, purpose: str, name: str = "") -> DraftTable:
        table = DraftTable(sort, purpose)
        if "query" not in self.source:
            table.set("file", self.files if self.files[1:] else self.files[0])
        elif sort in REPEATED and not name:
            name = self.files[0] + f"_{sort}" * (self.files[0] in Settings.model_fields)
        table.set("name", name)
        for key, value in self.source.items():
            table.set(key, value, WHY.get(key, ""))
        return table

    def add_doubts(self, table: DraftTable, attributes: bool = False) -> None:
        """Mark the cells that will stop a load; those of free columns only if they are read."""
        ignored = table.values.get("ignore", [])
        marks: dict[str, list[str]] = {}
        for found in self.fields:
            if found.name in ignored or not (attributes or found.name in self.used):
                continue
            if found.name in self.counts or (found.name not in self.used and has_marks(found)):
                marks |= {found.name: found.strays} if found.strays else {}
            elif found.fault:
                table.remark(f"CHECK: {found.fault.replace('[its table]', 'this table')}")
        table.set("missing", marks, "CHECK: among numbers or dates, these are read as blanks")


def has_marks(found: Field) -> bool:
    """Whether all that keeps a column from being read is a few texts, such as "unknown"."""
    return bool(found.fault) and 0 < len(found.strays) <= MOST_MARKS


def is_number(found: Field) -> bool:
    return found.kind == "number" and not found.is_time


def is_time(found: Field) -> bool:
    return found.is_time


def is_full_time(found: Field) -> bool:
    return found.is_time and found.filled and not found.is_named(".*(birth|dob|founded).*")


def is_identifier(found: Field) -> bool:
    """Whether a column names things rather than describes them, so that a model cannot use it."""
    if len(found.levels) <= max(20, found.texts.count() / 2) or found.is_time:
        return False
    return found.kind == "text" or is_named_id(found) or _counts_rows(found)


def is_named_id(found: Field) -> bool:
    said = words(found.name)
    return found.is_named(f"{ID}|{PARTY}|.*(unique|loan|listing){ID}|index|row|unnamed0") or bool(
        re.search(r"\b(id|identifier|key|uuid|nr)\b", said)
    )


def _counts_rows(found: Field) -> bool:
    return found.unique and found.numbers is not None and (found.numbers.diff() == 1).mean() > 0.9


def is_later(found: Field, start: Field | None) -> bool:
    """Whether a column's times come after those of `start` in more than a few rows."""
    if start is None or start.times is None or found.times is None:
        return False
    if re.search(PAST, found.name):  # a two-digit year only seems later
        return False
    later = found.times.dt.normalize() > start.times
    return bool(later.sum() > 0.05 * found.times.count())
