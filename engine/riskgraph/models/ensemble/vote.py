"""Fitted members as flat tables, which score raw columns with NumPy alone.

All the cuts that any member makes in a feature split it into *cells*, within which every member's
weight of evidence and every flag is constant. So a value is looked up once, whatever the number of
members. The tables are filled by asking the members' own bins about one value of each cell.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import INFINITE, Coding, Ranks
from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.raw_values import as_categories, category_name

FEW_ROWS = 16
ROWS_AT_ONCE = 20_000
UNSEEN = "\0unseen"

# By feature: floats for amounts and dates, and raw values for categories.
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Cells:
    """One feature's cells: below the first of `edges` and from each on, or else each of
    `categories` and any other. The last cell is that of blanks.

    Amounts are interpolated between `knots`, if there are any, to give their `scores`.
    """

    name: str
    edges: np.ndarray | None
    categories: list[str]
    knots: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, name: str, coding: Coding, others: Sequence[Bins]) -> Self:
        bins, every = coding.bins, [coding.bins, *others]
        if isinstance(bins, Groups):
            lists = [[*b.groups, b.special_codes] for b in every if isinstance(b, Groups)]
            names = sorted({name for groups in lists for group in groups for name in group})
            return cls(name, None, names, np.empty(0), np.empty(0))
        cut = [each for each in every if isinstance(each, Intervals)]
        codes = np.array([code for each in cut for code in each.special_codes], float)
        edges: list[Any] = [*(each.cuts for each in cut), codes, np.nextafter(codes, np.inf)]
        knots, scores = ([], []) if bins.cuts else (coding.knots, coding.scores)
        return cls(name, np.unique(np.concatenate(edges)), [], np.array(knots), np.array(scores))

    def examples(self) -> pd.Series:
        """A value of each cell."""
        if self.edges is None:
            return pd.Series([*self.categories, UNSEEN, None], dtype=object)
        return pd.Series([-np.inf, *self.edges, np.nan])

    def of_values(self, values: np.ndarray | pd.Series) -> Any:
        """The cell of each value."""
        if self.edges is not None:
            return self._edges.searchsorted(values, "right")
        cell, other = self._cell.get, len(self.categories)
        if len(values) <= FEW_ROWS and isinstance(values, np.ndarray):
            given = values.tolist()
            return [
                other + 1 if v is None or v != v else cell(category_name(v), other) for v in given
            ]
        positions, names = as_categories(pd.Series(values, dtype=values.dtype))
        return np.array([*(cell(name, other) for name in names), other + 1])[positions]

    @cached_property
    def _edges(self) -> np.ndarray:
        assert self.edges is not None
        return np.append(self.edges, np.nan)  # NaN sorts last, so blanks get the last cell

    @cached_property
    def _cell(self) -> dict[str, int]:
        return {name: cell for cell, name in enumerate(self.categories)}


class Votes(NamedTuple):
    """Rows' `log_odds` in the member that decides, and that member's `base` and `contributions`.

    `of_members` has every member's log-odds, rows by members.
    """

    log_odds: np.ndarray
    base: np.ndarray
    contributions: np.ndarray
    of_members: np.ndarray


@dataclass(frozen=True)
class Vote:
    """The members of a committee, or of the priors' folds.

    Attributes
    ----------
    added
        What each cell adds to each member's log-odds through its weight of evidence. The cells of
        a feature begin at its place in `starts`.
    table, table_starts, reads
        Column j of the matrix is `table[table_starts[j] + cell]`, for the cell of feature
        `reads[j]`; where that is NaN, it is the feature's interpolated score. The columns are
        those of `Ranks`, and then the weights of evidence that trees read.
    spans
        Member k has the trees from `spans[k]` to `spans[k + 1]`.
    """

    features: list[Cells]
    starts: np.ndarray
    added: np.ndarray
    table: np.ndarray
    table_starts: np.ndarray
    reads: np.ndarray
    means: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    bases: np.ndarray
    trees: Trees
    spans: list[int]

    @classmethod
    def of(cls, ranks: Ranks | None, members: Sequence[Member]) -> Self:
        codings = ranks.codings if ranks else {}
        binners = [member.binner for member in members if member.binner is not None]
        features = [
            Cells.of(name, coding, [binner.bins[name] for binner in binners])
            for name, coding in codings.items()
        ]
        examples = [cells.examples() for cells in features]
        starts = np.cumsum([0, *map(len, examples)])
        added, columns, forests = np.zeros((starts[-1], len(members))), [], []
        if any(len(member.rank_slopes) or member.trees for member in members):
            for at, coding in enumerate(codings.values()):
                columns += [(at, each) for each in _columns(coding, features[at], examples[at])]
        width = len(columns)
        slopes = np.zeros((len(members), width))
        for k, member in enumerate(members):
            woe = _evidence(member, features, examples)
            if len(member.woe_slopes):
                added[:, k] = -np.concatenate(woe) * member.woe_slopes.repeat(np.diff(starts))
            slopes[k, : len(member.rank_slopes)] = member.rank_slopes
            trees, shift = Trees.joined(member.trees), np.uint32(len(columns) - width)
            forests.append(replace(trees, feature=trees.feature + shift * (trees.feature >= width)))
            columns += [(at, woe[at]) for at in member.grouped]
        return cls(
            features=features,
            starts=starts[:-1],
            added=added,
            table=np.concatenate([[], *(column for _, column in columns)]).astype(np.float32),
            table_starts=np.cumsum([0, *(len(column) for _, column in columns)])[:-1],
            reads=np.array([at for at, _ in columns], int),
            means=ranks.means[:width] if ranks else np.empty(0),
            slopes=slopes,
            intercepts=np.array([member.intercept for member in members]),
            bases=np.array([each.base(ranks) if ranks else each.intercept for each in members]),
            trees=Trees.joined(forests),
            spans=np.cumsum([0, *(len(forest.roots) for forest in forests)]).tolist(),
        )

    @cached_property
    def names(self) -> list[str]:
        return [cells.name for cells in self.features]

    def cast(self, values: Values, rows: int, deciding: np.ndarray | None = None) -> Votes:
        """Each row's vote: that of the median member, or of the one that `deciding` names."""
        return Votes(*self._in_pieces(self._cast, values, rows, deciding))

    def member_log_odds(self, values: Values, rows: int) -> np.ndarray:
        """Every member's log-odds, rows by members. It is quicker than `cast`."""
        return self._in_pieces(lambda *piece: self._count(*piece[:2])[:1], values, rows, None)[0]

    def _in_pieces(
        self, work: Callable, values: Values, rows: int, deciding: np.ndarray | None
    ) -> Sequence[np.ndarray]:
        if rows <= ROWS_AT_ONCE:
            return work(values, rows, deciding)
        from riskgraph.threads import side_by_side

        def piece(start: int) -> Sequence[np.ndarray]:
            part, count = slice(start, start + ROWS_AT_ONCE), min(rows - start, ROWS_AT_ONCE)
            some = {name: values[name][part] for name in self.names}
            return work(some, count, None if deciding is None else deciding[part])

        pieces = side_by_side(piece, range(0, rows, ROWS_AT_ONCE))
        return list(map(np.concatenate, zip(*pieces, strict=True)))

    def _count(self, values: Values, rows: int) -> tuple[Any, ...]:
        """Every member's log-odds, then what the cells add, the matrix and any paths in trees."""
        cells = np.array([each.of_values(values[each.name]) for each in self.features], np.intp)
        cells = np.ascontiguousarray(cells.reshape(len(self.features), rows).T)
        added, matrix, paths = self.added.take(cells + self.starts, axis=0), None, None
        log_odds = added.sum(axis=1) + self.intercepts
        if len(self.reads):
            matrix = self._matrix(values, cells)
            paths = self.trees.paths(matrix) if rows <= FEW_ROWS else None
            log_odds += self._of_matrix(matrix, paths)
        return log_odds, added, matrix, paths

    def _cast(self, values: Values, rows: int, deciding: np.ndarray | None) -> Votes:
        (log_odds, added, matrix, paths), each_row = self._count(values, rows), np.arange(rows)
        deciding = median_member(log_odds) if deciding is None else deciding
        contributions = added[each_row, :, deciding]
        if matrix is not None:
            contributions += self._by_feature(self._parts(matrix, paths, deciding))
        return Votes(log_odds[each_row, deciding], self.bases[deciding], contributions, log_odds)

    def _matrix(self, values: Values, cells: np.ndarray) -> np.ndarray:
        matrix = self.table.take(cells[:, self.reads] + self.table_starts)
        scored, columns = self._interpolated
        if scored:
            amounts = np.array([values[each.name] for each in scored]).clip(-INFINITE, INFINITE)
            scores = [np.interp(x, c.knots, c.scores) for x, c in zip(amounts, scored, strict=True)]
            given = matrix[:, columns]
            matrix[:, columns] = np.where(np.isnan(given), np.array(scores).T, given)
        return matrix

    def _of_matrix(self, matrix: np.ndarray, paths: np.ndarray | None) -> np.ndarray:
        """What each member's slopes and trees add. Unlike BLAS, this sums every row alike."""
        log_odds = np.einsum("ij,kj->ik", matrix[:, : len(self.means)].astype(float), self.slopes)
        for k, (span, forest) in enumerate(self._forests):
            if paths is None:
                log_odds[:, k] += forest.log_odds(matrix)
            else:
                log_odds[:, k] += forest.leaf_sums(paths[..., span])
        return log_odds

    def _parts(
        self, matrix: np.ndarray, paths: np.ndarray | None, deciding: np.ndarray
    ) -> np.ndarray:
        """What each column of the matrix adds in the member that decides."""
        parts, width = np.zeros(matrix.shape), len(self.means)
        for k in set(deciding.tolist()):
            its, (span, forest) = deciding == k, self._forests[k]
            if paths is None:
                parts[its] = forest.contributions(matrix[its])
            else:
                parts[its] = forest.path_sums(paths[:, its, span], matrix.shape[1])
        parts[:, :width] += (matrix[:, :width] - self.means) * self.slopes[deciding]
        return parts

    def _by_feature(self, parts: np.ndarray) -> np.ndarray:
        rows, count = len(parts), len(self.features)
        places = self.reads + count * np.arange(rows)[:, None]
        return np.bincount(places.ravel(), parts.ravel(), rows * count).reshape(rows, count)

    @cached_property
    def _forests(self) -> list[tuple[slice, Trees]]:
        spans = map(slice, self.spans, self.spans[1:])
        return [(span, self.trees.part(span)) for span in spans]

    @cached_property
    def _interpolated(self) -> tuple[list[Cells], np.ndarray]:
        """The features whose score is interpolated, and its column, which is their first."""
        places = [at for at, cells in enumerate(self.features) if len(cells.knots)]
        return [self.features[at] for at in places], self.reads[: len(self.means)].searchsorted(
            places
        )


def median_member(log_odds: np.ndarray) -> np.ndarray:
    """The position of the member that decides each row, given their log-odds."""
    return log_odds.argsort(axis=1, kind="stable")[:, log_odds.shape[1] // 2]


def _columns(coding: Coding, cells: Cells, examples: pd.Series) -> list[np.ndarray]:
    coding = replace(coding, bins=_undated(coding.bins))
    columns = coding.columns(examples)
    if len(cells.knots):
        columns[0] = np.where(coding.bins.codes(examples) < coding.bins.ordinary, np.nan, 0)
    return columns


def _evidence(member: Member, features: list[Cells], examples: list[pd.Series]) -> list[Any]:
    """For each feature, the member's weight of evidence in each cell."""
    if (binner := member.binner) is None:
        return []
    pairs = zip((cells.name for cells in features), examples, strict=True)
    return [binner.woe[name][_undated(binner.bins[name]).codes(values)] for name, values in pairs]


def _undated(bins: Bins) -> Bins:
    """The bins as they read the examples of cells, in which dates are already numbers."""
    return replace(bins, kind="number") if isinstance(bins, Intervals) else bins
