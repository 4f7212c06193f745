"""The difference or the ratio of two features, as a feature of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskgraph.models.raw_values import as_numbers

HUGE = 1e150  # stands for infinity, so that no difference or ratio is undefined
DECIMALS = 10  # so that 0.3 - 0.1 and 0.5 - 0.3 are one value and not two


@dataclass(frozen=True)
class Combination:
    """`first` minus `second`, or divided by it. A blank or a special code in either gives a blank.

    A "ratio" is of features that were never negative in training, and reads a negative value as
    zero, so that it always rises with `first` and falls with `second`. A "signed ratio" does not.
    Zero over anything is zero, and anything else over zero is infinite.

    Examples
    --------
    >>> burden = Combination("debt", "income", "ratio", [[], [-9]])
    >>> X = pd.DataFrame({"debt": [3, 3, 0, 3], "income": [2, 0, 0, -9]})
    >>> burden.name, burden.values(X).tolist()
    ('debt / income', [1.5, inf, 0.0, nan])
    """

    first: str
    second: str
    kind: Literal["difference", "ratio", "signed ratio"]
    special_codes: list[list[float]]

    @property
    def name(self) -> str:
        sign = " - " if self.kind == "difference" else " / "
        return sign.join(f"({n})" if " - " in n or " / " in n else n for n in self.slopes)

    @property
    def slopes(self) -> dict[str, int]:
        """For each feature: 1 if the result always rises with it, -1 if it falls, and else 0."""
        ordered = int(self.kind != "signed ratio")
        return {self.first: ordered, self.second: -ordered}

    def values(self, frame: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        least = 0 if self.kind == "ratio" else -HUGE
        first, second = (
            # Adding zero turns -0.0 into 0.0, so that a zero divisor has no sign.
            amounts(frame[name], codes).clip(least, HUGE) + 0.0
            for name, codes in zip(self.slopes, self.special_codes, strict=True)
        )
        if self.kind == "difference":
            return (first - second).round(DECIMALS)
        with np.errstate(all="ignore"):
            return np.where((first == 0) & (second == 0), 0, first / second)


def amounts(column: pd.Series | np.ndarray, special_codes: Sequence[float]) -> np.ndarray:
    """A column's numbers, with NaN for its special codes."""
    values = as_numbers(column) if isinstance(column, pd.Series) else np.asarray(column, float)
    return np.where(np.isin(values, special_codes), np.nan, values) if special_codes else values


def widened(frame: pd.DataFrame, combinations: Sequence[Combination]) -> pd.DataFrame:
    """The frame with a column for each combination after its own."""
    if not combinations:
        return frame
    added = pd.DataFrame({each.name: each.values(frame) for each in combinations}, frame.index)
    return pd.concat([frame, added], axis=1)
