"""The bins of one feature: which bin a value falls in, and what each bin is called."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from riskgraph.models.raw_values import Kind, as_categories, as_numbers

NAMED_CATEGORIES = 6


@dataclass(frozen=True)
class Intervals:
    """A numeric feature's bins: intervals closed on the left, each special code, then blanks."""

    kind: Kind
    cuts: list[float]
    special_codes: list[float]

    @property
    def ordinary(self) -> int:
        return len(self.cuts) + 1

    @property
    def size(self) -> int:
        return self.ordinary + len(self.special_codes) + 1

    def codes(self, column: pd.Series) -> np.ndarray:
        values = as_numbers(column, self.kind)
        codes = np.zeros(len(values), dtype=np.min_scalar_type(self.size))
        for cut in self.cuts:  # with few cuts, several times faster than a binary search
            codes += (values >= cut).view(np.uint8)
        for code, special in enumerate(self.special_codes, self.ordinary):
            codes[values == special] = code
        codes[np.isnan(values)] = self.size - 1
        return codes

    def boundaries(self) -> np.ndarray:
        cuts = np.array(self.cuts, dtype=float)
        return cuts.astype("datetime64[us]") if self.kind == "date" else cuts

    def labels(self, name: str) -> list[str]:
        specials = [f"{name} = {_number(code)} (special)" for code in self.special_codes]
        return [*self._interval_labels(name), *specials, f"{name} is missing"]

    def _interval_labels(self, name: str) -> list[str]:
        if not self.cuts:
            return [f"{name} has a value"]
        if self.kind == "flag" and self.cuts == [1]:
            return [f"{name} is false", f"{name} is true"]
        cuts = [(_date if self.kind == "date" else _number)(cut) for cut in self.cuts]
        between = [f"{low} <= {name} < {high}" for low, high in pairwise(cuts)]
        return [f"{name} < {cuts[0]}", *between, f"{name} >= {cuts[-1]}"]


@dataclass(frozen=True)
class Groups:
    """A categorical feature's bins: groups, each special code, any other value, then blanks."""

    groups: list[list[str]]
    special_codes: list[str]

    @property
    def ordinary(self) -> int:
        return len(self.groups)

    @property
    def size(self) -> int:
        return self.ordinary + len(self.special_codes) + 2

    @cached_property
    def _code_of(self) -> dict[str, int]:
        bins = [*self.groups, *([code] for code in self.special_codes)]
        return {name: code for code, names in enumerate(bins) for name in names}

    def codes(self, column: pd.Series) -> np.ndarray:
        positions, names = as_categories(column)
        other, missing = self.size - 2, self.size - 1
        return np.array([*(self._code_of.get(name, other) for name in names), missing])[positions]

    def boundaries(self) -> list[list[str]]:
        return self.groups

    def labels(self, name: str) -> list[str]:
        groups = [_group_label(name, group) for group in self.groups]
        specials = [f"{name} = {code} (special)" for code in self.special_codes]
        other = f"{name} is any other value" if groups or specials else f"{name} has a value"
        return [*groups, *specials, other, f"{name} is missing"]


Bins = Intervals | Groups


def _number(value: float) -> str:
    """The shortest text that reads back as exactly this number, so no two cuts print alike."""
    return repr(float(value)).removesuffix(".0")


def _date(microseconds: float) -> str:
    return str(pd.Timestamp(int(microseconds), unit="us")).removesuffix(" 00:00:00")


def _group_label(name: str, group: list[str]) -> str:
    if len(group) == 1:
        return f"{name} = {group[0]}"
    named = [repr(value) if "," in value else value for value in group[:NAMED_CATEGORIES]]
    rest = f" and {len(group) - len(named)} more" if len(group) > len(named) else ""
    return f"{name} in {{{', '.join(named)}{rest}}}"
