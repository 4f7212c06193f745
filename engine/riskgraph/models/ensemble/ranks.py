"""Raw columns as one matrix of numbers, made without looking at outcomes.

An amount becomes the normal score of its rank. That keeps its order, which is all that trees use,
and takes away scale, skew, outliers and infinities, which upset a regression. Categories, blanks
and special codes become 0/1 flags.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.monotone import SIGNS
from riskgraph.models.raw_values import as_categories, as_numbers, kind_of

MOST_KNOTS = 256
MOST_CATEGORIES = 32
FEWEST_FLAGGED_ROWS = 5
INFINITE = 1e300  # stands for infinity, between which and a number nothing can be interpolated


@dataclass(frozen=True)
class Coding:
    """One feature's columns: its score if it has `knots`, then a flag for each `flagged` bin.

    The score is that of the amount or, if `bins` has cuts, that of the amount's bin.
    """

    bins: Bins
    flagged: list[int]
    knots: list[float]
    scores: list[float]

    @property
    def width(self) -> int:
        return bool(self.knots) + len(self.flagged)

    def columns(self, column: pd.Series) -> list[np.ndarray]:
        codes = self.bins.codes(column)
        flags = [codes == code for code in self.flagged]
        if not self.knots:
            return flags
        scores = np.interp(_amounts(column, self.bins), self.knots, self.scores)
        return [np.where(codes < self.bins.ordinary, scores, 0), *flags]


@dataclass(frozen=True)
class Ranks:
    """The coding of every feature, and the mean of each column of the matrix."""

    codings: dict[str, Coding]
    means: np.ndarray

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        bins: Mapping[str, Bins] | None = None,
        fixed: Collection[str] = (),
        directions: Mapping[str, str] | None = None,
    ) -> tuple[Self, np.ndarray]:
        """The coding of `frame`, and its matrix.

        `bins` tells each feature's kind and special codes. A `fixed` one is seen only by its bins,
        which stay in order if it has a direction. One whose direction is "none" is not seen at all.
        """
        codings, directions = {}, directions or {}
        for name, column in frame.items():
            given = bins[name] if bins else _one_bin(column)
            codings[name] = _coding(column, given, name in fixed, directions.get(name))
        matrix = _matrix(codings, frame)
        return cls(codings, matrix.mean(axis=0, dtype=float)), matrix

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return _matrix(self.codings, frame)

    def signs(self, directions: Mapping[str, str]) -> np.ndarray:
        """For each column of the matrix, 1 if the pd may only rise with it and -1 if only fall."""
        signs = np.zeros(len(self.means), dtype=int)
        for name, direction in directions.items():
            if self.codings[name].knots:
                signs[self.columns[name].start] = SIGNS.get(direction, 0)
        return signs

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each feature's columns stand in the matrix."""
        edges = accumulate((coding.width for coding in self.codings.values()), initial=0)
        return dict(zip(self.codings, starmap(slice, pairwise(edges)), strict=True))

    def to_state(self) -> dict[str, Any]:
        codings = [[name, asdict(coding)] for name, coding in self.codings.items()]
        return {"codings": codings, "means": self.means.tolist()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        codings = {}
        for name, coding in state["codings"]:
            shape = Groups if "groups" in coding["bins"] else Intervals
            codings[name] = Coding(**coding | {"bins": shape(**coding["bins"])})
        return cls(codings, np.array(state["means"]))


def _matrix(codings: dict[str, Coding], frame: pd.DataFrame) -> np.ndarray:
    columns = [part for name, coding in codings.items() for part in coding.columns(frame[name])]
    return np.ascontiguousarray(np.array(columns, dtype=np.float32).T)


def _one_bin(column: pd.Series) -> Bins:
    kind = kind_of(column) if column.notna().any() else "category"
    return Groups([], []) if kind == "category" else Intervals(kind, [], [])


def _coding(column: pd.Series, given: Bins, fixed: bool, direction: str | None) -> Coding:
    if direction == "none":
        return Coding(given, [given.size], [], [])  # a flag that no row has
    if fixed and (isinstance(given, Groups) or direction not in SIGNS or not given.cuts):
        return _flags(column, given)
    if isinstance(given, Groups):
        return _flags(column, Groups([[name] for name in _commonest(column)], []))
    bins = given if fixed else Intervals(given.kind, [], given.special_codes)
    codes = bins.codes(column)
    flagged = [code for code in _frequent(codes) if code >= bins.ordinary]
    return Coding(bins, flagged, *_normal_scores(_amounts(column, bins)[codes < bins.ordinary]))


def _flags(column: pd.Series, bins: Bins) -> Coding:
    return Coding(bins, _frequent(bins.codes(column)) or [0], [], [])


def _frequent(codes: np.ndarray) -> list[int]:
    return np.flatnonzero(np.bincount(codes) >= FEWEST_FLAGGED_ROWS).tolist()


def _commonest(column: pd.Series) -> list[str]:
    positions, names = as_categories(column)
    counts = pd.Series(np.bincount(positions + 1, minlength=len(names) + 1)[1:], index=names)
    counts = counts[counts >= FEWEST_FLAGGED_ROWS].sort_index()
    return counts.nlargest(MOST_CATEGORIES).index.tolist()


def _amounts(column: pd.Series, bins: Bins) -> np.ndarray:
    assert isinstance(bins, Intervals)
    if bins.cuts:
        return bins.codes(column).astype(float)
    return as_numbers(column, bins.kind).clip(-INFINITE, INFINITE)


def _normal_scores(values: np.ndarray) -> tuple[list[float], list[float]]:
    """Knots among the values, and their scores. The median scores 0, as blanks do."""
    from scipy.special import ndtri  # slow to import, and not needed to score

    if not len(values):
        return [0.0], [0.0]
    values = np.sort(values)
    knots = np.unique(values)
    if len(knots) > MOST_KNOTS:
        quantiles = values[np.linspace(0, len(values) - 1, MOST_KNOTS).astype(int)]
        knots = np.unique([*quantiles, knots[1], knots[-2]])  # the finite ends, next to infinities
    below, through = (np.searchsorted(values, knots, side) for side in ("left", "right"))
    scores = ndtri((below + through) / (2 * len(values)))
    scores -= np.interp(values[len(values) // 2], knots, scores)
    return knots.tolist(), scores.round(4).tolist()
