"""A segment of the book, named by values in columns of the loans or the parties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import attributes, kind_of
from riskgraph.keys import within
from riskgraph.timeline.book import Book

# "sector=retail", several such, or {"sector": ["retail", "building"]}.
Where: TypeAlias = str | Sequence[str] | Mapping[str, Any]
MOST_ODDS = 1e6
SHOWN_VALUES = 8


@dataclass(frozen=True)
class Segment:
    """Those that have one of the listed values in every column, and a multiplier of their odds."""

    conditions: dict[str, list[str]]
    odds: float

    @classmethod
    def of(cls, where: Where, odds: float | None) -> Self | None:
        """Read what the user asked for. Odds without a condition are for the whole book.

        >>> print(Segment.of(["sector=retail", "sector=farming"], 2))
        2 times the odds of default where sector is retail or farming
        """
        if odds is None:
            if where:
                raise InputError("--where needs --odds, such as 2 to double the odds of default.")
            return None
        if not 0 < odds <= MOST_ODDS:
            raise InputError(f"--odds is {odds:g}; it must be above 0, and at most a million.")
        conditions: dict[str, list[str]] = {}
        for column, value in _pairs(where):
            conditions.setdefault(column.strip(), []).append(value.strip())
        return cls(conditions, float(odds))

    def __str__(self) -> str:
        who = f"where {self._words()}" if self.conditions else "throughout"
        return f"{self.odds:g} times the odds of default {who}"

    def odds_of(
        self, book: Book, settings: Settings, loans: pd.Index, parties: pd.Index
    ) -> tuple[np.ndarray, np.ndarray]:
        """The multiplier for each of these rows of the book's loans, and for each of `parties`.

        A party is in the segment only if every condition is about parties.
        """
        of_loans = _columns(book.loans, settings.loans)
        of_parties = _columns(book.parties, settings.parties)
        in_loans, in_parties = np.ones(len(book.loans), bool), np.ones(len(parties), bool)
        for column, values in self.conditions.items():
            if column in of_loans:
                in_loans &= _matches(of_loans[column], values)
                in_parties[:] = False
            elif column in of_parties:
                members = book.parties["id"][_matches(of_parties[column], values)]
                in_loans &= within(book.loans["borrower"], members)
                in_parties &= within(parties, members)
            else:
                names = [*of_loans, *of_parties]
                hint = nearest(column, names) or f" They have {', '.join(names[:20])}."
                raise InputError(f"Neither loans nor parties have a column {column!r}.{hint}")
        in_loans = in_loans[book.loans.index.get_indexer(loans)]
        if not (in_loans.any() or in_parties.any()):
            raise InputError(f"There is no performing loan where {self._words()}.")
        return np.where(in_loans, self.odds, 1.0), np.where(in_parties, self.odds, 1.0)

    def _words(self) -> str:
        parts = [f"{column} is {' or '.join(values)}" for column, values in self.conditions.items()]
        return " and ".join(parts)


def _pairs(where: Where) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        return [(name, str(one)) for name, values in where.items() for one in np.ravel(values)]
    texts = [where] if isinstance(where, str) else where
    for text in texts:
        if "=" not in text:
            raise InputError(f"--where is {text!r}; write COLUMN=VALUE, such as sector=retail.")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts)]


def _columns(table: pd.DataFrame, roles: Any) -> pd.DataFrame:
    """The table under the user's names: its attributes, and the columns that have a role."""
    named = {getattr(roles, role, None): role for role in table if role not in ("id", "borrower")}
    given = {name: table[role] for name, role in named.items() if isinstance(name, str)}
    return pd.DataFrame(given | dict(attributes(table).items()), table.index)


def _matches(column: pd.Series, values: list[str]) -> np.ndarray:
    """Which cells hold one of `values`. Case does not matter, and 1 and 1.0 are alike."""
    found = np.zeros(len(column), bool)
    for value in values:
        if kind_of(column) == "number":
            same = column == pd.to_numeric(value, errors="coerce")
        else:
            same = column.astype("str").str.lower() == value.lower()
        if not same.any():
            commonest = column.value_counts().index[:SHOWN_VALUES].astype("str")
            raise InputError(
                f"No {column.name} is {value!r}; the commonest are {', '.join(commonest)}."
            )
        found |= same.to_numpy(bool)
    return found
