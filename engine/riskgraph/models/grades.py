"""The master scale: rating grades that mean the same pd whichever model gave it."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskgraph.errors import InputError

DEFAULT_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
MOST_GRADES = 50


class Grades:
    """Grades from best to worst, each holding the pds from its lower bound to below its upper.

    `setting` is None for the default ten grades, a number of grades, a list of upper bounds, or a
    dict of names and upper bounds. Unnamed grades are numbered from 1, the best. A list that stops
    short of 1 gets one more grade for the rest; a dict must name that grade itself.

    >>> Grades({"A": 0.01, "B": 0.05, "C": 1}).assign([0.002, 0.01, 1.0]).tolist()
    ['A', 'B', 'C']
    >>> Grades().assign([0.0005, 0.03, 0.9]).tolist()
    ['1', '6', '10']
    """

    def __init__(self, setting: int | list[float] | dict[str, float] | None = None) -> None:
        if isinstance(setting, dict):
            self.names = sorted(setting, key=setting.__getitem__)
            self.bounds = [float(setting[name]) for name in self.names]
        else:
            bounds = list(setting) if isinstance(setting, list | tuple) else _spaced(setting)
            self.bounds = bounds if bounds and bounds[-1] >= 1 else [*bounds, 1.0]
            self.names = [str(number + 1) for number in range(len(self.bounds))]
        _check(self.bounds)

    def assign(self, probability: ArrayLike) -> np.ndarray:
        """The grade of each pd."""
        return np.array(self.names)[self.places(probability)]

    def places(self, probability: ArrayLike) -> np.ndarray:
        """The place of each pd's grade on the scale, from 0 for the best."""
        values = np.asarray(probability, dtype=float)
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError("Only a probability of default, from 0 to 1, has a grade.")
        return np.searchsorted(self.bounds[:-1], values, side="right")

    def table(self) -> pd.DataFrame:
        """One row for each grade, best first: grade, pd_from, pd_to."""
        return pd.DataFrame(
            {"grade": self.names, "pd_from": [0.0, *self.bounds[:-1]], "pd_to": self.bounds}
        )


def _spaced(count: int | None) -> list[float]:
    """Bounds of `count` grades, at even steps along the default scale and rounded to two digits."""
    if count is None:
        return list(DEFAULT_BOUNDS)
    if not 2 <= count <= MOST_GRADES:
        raise InputError(f"grades is {count}; a number of grades must be from 2 to {MOST_GRADES}.")
    scale = np.log([0.0005, *DEFAULT_BOUNDS, 0.64])
    steps = np.linspace(0, len(scale) - 1, count + 1)[1:-1]
    return [float(f"{pd_:.2g}") for pd_ in np.exp(np.interp(steps, range(len(scale)), scale))]


def _check(bounds: list[float]) -> None:
    if not all(low < high <= 1 for low, high in pairwise([0, *bounds])):
        raise InputError(
            f"grades has the bounds {bounds}; each must be a probability above the one before, "
            "such as 0.02 for 2%."
        )
    if len(bounds) < 2 or bounds[-1] != 1:
        raise InputError(
            f"grades has the bounds {bounds}; give two grades or more, the worst with the bound 1."
        )
