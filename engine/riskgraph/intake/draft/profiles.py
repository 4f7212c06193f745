"""What can be told about a file's columns before anything is known of their roles."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.parsing.cells import NO_VALUE, Column, Sheet, folded
from riskgraph.intake.parsing.dates import read_times
from riskgraph.intake.parsing.formats import Opener
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.numbers import read_numbers
from riskgraph.intake.settings import Source
from riskgraph.intake.tables import Kind

# Patterns match a column's whole name, in lower case and without spaces or punctuation.
ID = "(id|no|nr|num|number|code|key|ref)"
PARTY = f"(borrower|customer|client|cust|firm|company|obligor|debtor|party|member|account){ID}?"
AMOUNT = "(loan|credit|funded|original|payment|transaction)?(amount|amnt|amt|sum)(eur|usd|gbp)?"
CURRENCY = "(currency|ccy)(code)?"
DATED = ".*(date|time|timestamp|dt|period|opened|closed|defaulted)|date.*|month|(fiscal)?year"


@dataclass
class Field:
    """One column, across the files that share it."""

    parts: list[tuple[Sheet, Column]]
    doubt: str = ""

    @property
    def name(self) -> str:
        return self.parts[0][1].name

    def is_named(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, re.sub(r"\W", "", folded(self.name))))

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
        if self.kind == "time" or (self.kind == "number" and self.is_named(DATED)):
            return self._read(lambda sheet, column: read_times(sheet, column, period_end=False))
        return None

    @property
    def is_time(self) -> bool:
        return self.kind == "time" or self.times is not None or "is ambiguous" in self.doubt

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
    """Files with the same columns, which make one table. `used` are the columns given a role."""

    files: list[str]
    sheets: list[Sheet]
    used: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, path: Path, folder: Path) -> "Profile":
        name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        sheet = Opener(path.name, "its table", Source(file=name)).open(path)
        if not len(sheet.rows):
            raise InputError(f"{path.name} has no rows below its header.")
        return cls([name], [sheet])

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

    def table(self, sort: str, purpose: str) -> DraftTable:
        table = DraftTable(sort, purpose)
        table.set("file", self.files if self.files[1:] else self.files[0])
        return table

    def add_doubts(self, table: DraftTable, attributes: bool = False) -> None:
        """Mark the cells that will stop a load; those of free columns only if they are read."""
        for found in self.fields:
            read = attributes or found.name in self.used
            if read and found.times is None and found.numbers is None and found.doubt:
                table.remark(f"CHECK: {found.doubt.replace('[its table]', 'this table')}")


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
    return found.kind == "text" or found.is_named(f".*id|{ID}|{PARTY}|index|row|unnamed0")


def is_later(found: Field, start: Field | None) -> bool:
    """Whether a column's times come after those of `start` in more than a few rows."""
    if start is None or start.times is None or found.times is None:
        return False
    later = found.times.dt.normalize() > start.times
    return bool(later.sum() > 0.05 * found.times.count())
