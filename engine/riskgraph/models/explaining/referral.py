"""Which applications are too unlike those of training to get an automatic answer.

Every check also catches some ordinary applications, and with many columns those add up. So each
training borrower is judged by the others alone, and the checks are eased until few are caught.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from riskgraph.models.explaining.phrases import Phrase, capitalised

# The share of ordinary applications that each of the three kinds of check may refer.
FALSE_ALARMS = 0.005
# This share of a column's different values, at each end, may be typing errors.
STRAYS = 0.001
# A category is rare with fewer borrowers than this.
RARE = 5
REACHES = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Familiar:
    """What training saw of the columns that are checked.

    Attributes
    ----------
    filled
        The columns that were never blank.
    ranges
        Each column's lowest and highest value, strays aside.
    reach
        How far outside its range a value may lie, in the unit of `limits`.

    Examples
    --------
    >>> X = pd.DataFrame({"income": np.linspace(10_000, 90_000, 500)})
    >>> familiar = Familiar.learn(X, ["income"], np.arange(500))
    >>> incomes = {"income": np.array([120_000, -50_000.0])}
    >>> familiar.causes(incomes, {"income": Phrase.of("income")}, 2).tolist()
    [None, 'Income (-50,000) is far outside the range of training (10,000 to 90,000)']
    """

    filled: list[str]
    ranges: dict[str, list[float]]
    reach: float
    categories: dict[str, list[str]]
    special_codes: dict[str, list[float]]

    @classmethod
    def learn(
        cls,
        X: pd.DataFrame,
        important: Sequence[str],
        borrowers: np.ndarray,
        latest: np.ndarray | None = None,
        special_codes: Mapping[str, Collection[float]] | None = None,
    ) -> Self:
        """Learn the range of every number in X, and the blanks and categories of the `important`.

        Those come most important first. `borrowers` numbers each row's borrower, and `latest`
        marks the most recent rows, which show whether new categories keep coming.
        """
        numbers = X.select_dtypes("number")
        codes = {name: list((special_codes or {}).get(name, ())) for name in numbers}
        columns = {
            name: Numbers.of(column.mask(column.isin(codes[name])).to_numpy(float), borrowers)
            for name, column in numbers.items()
        }
        columns = {name: column for name, column in columns.items() if len(column.distinct) > 1}
        text = X[[name for name in important if name not in numbers]]
        return cls(
            filled=list(_never_blank(X[list(important)], borrowers)),
            ranges={name: column.ends() for name, column in columns.items()},
            reach=_reach(list(columns.values()), len(X)),
            categories=dict(_closed_lists(text, borrowers, latest)),
            special_codes={name: codes[name] for name in columns if codes[name]},
        )

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.filled, *self.ranges, *self.categories]))

    def causes(
        self, values: Mapping[str, Any], phrases: Mapping[str, Phrase], rows: int
    ) -> np.ndarray:
        """Why each row is referred, with each fact named once; None for a row that is not."""
        causes, told = np.full(rows, None), dict[str, np.ndarray]()
        for name, caught in self._caught(values):
            if caught.any():
                phrase, column = phrases[name], np.asarray(values[name][caught])
                fact = phrase.blank_fact if pd.isna(column[0]) else phrase.fact
                new = caught & ~told.setdefault(fact, np.zeros(rows, bool))
                told[fact] |= caught
                codes, distinct = pd.factorize(column[new[caught]], use_na_sentinel=False)
                said = np.array([self._cause(name, phrase, each) for each in distinct], object)
                causes[new] = joined(causes[new], said[codes])
        return causes

    def _caught(self, values: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
        """The checks that catch any row, with the rows that they catch."""
        if self.ranges:
            numbers, (low, high) = np.array([values[name] for name in self.ranges]), self._limits
            far, names = (numbers < low) | (numbers > high), list(self.ranges)
            for at in np.flatnonzero(far.any(axis=1)):
                codes = self.special_codes.get(names[at], [])
                yield names[at], far[at] & ~np.isin(numbers[at], codes)
        for name, seen in self._seen.items():
            if not seen.issuperset(column := list(values[name])):
                yield name, np.array([each not in seen for each in column]) & pd.notna(column)
        for name in self.filled:
            if True in (blank := pd.isna(values[name])).tolist():
                yield name, blank

    @cached_property
    def _limits(self) -> np.ndarray:
        return np.array([limits(ends, self.reach) for ends in self.ranges.values()]).T[..., None]

    @cached_property
    def _seen(self) -> dict[str, set[str]]:
        return {name: set(seen) for name, seen in self.categories.items()}

    def _cause(self, name: str, phrase: Phrase, value: Any) -> str:
        if pd.isna(value):
            return f"{phrase.sentence(value)}, which never happened in training"
        what = f"{capitalised(phrase.subject)} ({phrase.shown(value)})"
        if name in self.categories:
            return f"{what} was never seen in training"
        low, high = map(phrase.shown, self.ranges[name])
        return f"{what} is far outside the range of training ({low} to {high})"


class Numbers(NamedTuple):
    """A column, its different `distinct` values in order, and which of them one borrower has."""

    values: np.ndarray
    distinct: np.ndarray
    lone: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, borrowers: np.ndarray) -> "Numbers":
        finite = np.isfinite(values)
        distinct, codes = np.unique(values[finite], return_inverse=True)
        return cls(values, distinct, _lone(codes, borrowers[finite]))

    def ends(self, more: int = 0) -> list[float]:
        """The range without strays, nor `more` values at each end. A shared value is no stray."""
        most = min(int(STRAYS * len(self.distinct)) + more, len(self.distinct) - 1)
        low, high = (
            np.append(lone[:most], False).argmin() for lone in (self.lone, self.lone[::-1])
        )
        return [float(self.distinct[low]), float(self.distinct[-1 - high])]


def limits(ends: Sequence[float], reach: float) -> tuple[float, float]:
    """The values beyond which one is far outside a range.

    Each end moves out by the range's width, or by its own distance from 0 if that is less. So an
    amount may double, but not turn negative.

    >>> limits([4_000, 90_000], 1), limits([660, 850], 1)
    ((0, 176000), (470, 1040))
    """
    low, high = ends
    below, above = (reach * min(high - low, abs(end)) for end in ends)
    return max(low - below, 0) if low >= 0 else low - below, high + above


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two arrays of causes as one, where either may be None."""
    both = pd.notna(first) & pd.notna(second)
    causes = np.where(pd.notna(first), first, second)
    causes[both] = first[both] + "; " + second[both]
    return causes


def _lone(codes: np.ndarray, borrowers: np.ndarray) -> np.ndarray:
    """For each code, whether all its rows are one borrower's."""
    someone = np.zeros(codes.max(initial=-1) + 1, borrowers.dtype)
    someone[codes] = borrowers
    return np.bincount(codes, borrowers != someone[codes]) == 0


def _reach(columns: list[Numbers], rows: int) -> float:
    """The least reach at which few rows lie far outside the ranges of the others."""
    caught = np.zeros((len(REACHES), rows), bool)
    for column in columns:
        ends = column.ends(more=1)
        for at, reach in enumerate(REACHES if ends[0] < ends[1] else ()):
            low, high = limits(ends, reach)
            caught[at] |= (column.values < low) | (column.values > high)
    shares = caught.mean(axis=1)
    return REACHES[np.argmax(shares <= shares[-1] + FALSE_ALARMS)]


def _never_blank(X: pd.DataFrame, borrowers: np.ndarray) -> Iterator[str]:
    """The first columns without a blank. Those with one show how often such a column gets one."""
    caught = np.zeros(len(X), bool)
    for name, column in X.items():
        blank = column.isna().to_numpy()
        if not blank.any():
            yield str(name)
        elif np.ptp(borrowers[blank]) == 0:
            caught |= blank
            if caught.mean() > FALSE_ALARMS:
                return


def _closed_lists(
    X: pd.DataFrame, borrowers: np.ndarray, latest: np.ndarray | None
) -> Iterator[tuple[str, list[str]]]:
    """The categories of the columns in which a new one is rare, by Good and Turing's estimate."""
    spent = 0.0
    for name, column in X.items():
        codes, names = pd.factorize(column)
        given, codes = codes >= 0, codes[codes >= 0]
        pairs = pd.unique(borrowers[given] * len(names) + codes)
        holders = np.bincount(pairs % max(len(names), 1))
        # Where rare categories were seen, rarer ones were missed, even if none was seen just once.
        rate = max((holders == 1).sum(), (holders < RARE).any()) / (borrowers.max() + 1)
        if latest is not None:
            new = ~np.isin(codes, codes[~latest[given]])
            rate = max(rate, new.sum() / latest.sum())
        if spent + rate <= FALSE_ALARMS:
            spent += rate
            yield str(name), sorted(names)
