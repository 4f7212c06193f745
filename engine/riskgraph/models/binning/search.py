"""Find one column's bins, from the data or from the analyst's own cuts and groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from riskgraph.errors import InputError
from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.binning.categories import best_groups
from riskgraph.models.binning.cuts import Limits, best_cuts, round_cut
from riskgraph.models.binning.evidence import Counts, count_repeats
from riskgraph.models.binning.ranking import Ranking, merged
from riskgraph.models.raw_values import Kind, as_categories, as_numbers, category_name


@dataclass(frozen=True)
class Outcomes:
    """Which rows defaulted, and their weights, all positive."""

    defaulted: np.ndarray
    weights: np.ndarray | None

    def tally(self, codes: np.ndarray, size: int) -> Counts:
        """The good and the bad weight under each code."""
        cells = codes.astype(np.min_scalar_type(2 * size)) * 2 + self.defaulted
        counts = np.bincount(cells, self.weights, minlength=2 * size).astype(float)
        return counts[0::2], counts[1::2]

    @property
    def distinct_rows(self) -> int:
        """The number of rows; 0 if weights count repeats, so that rows and weight are the same."""
        repeats = self.weights is None or count_repeats(self.defaulted, self.weights)
        return 0 if repeats else len(self.defaulted)

    def among(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(self.defaulted[rows], None if self.weights is None else self.weights[rows])


def learn_intervals(
    column: pd.Series,
    kind: Kind,
    special_codes: Sequence[Any],
    trend: str | None,
    outcomes: Outcomes,
    limits: Limits,
) -> tuple[Intervals, Counts]:
    """The best intervals of a column of numbers or dates, and the goods and bads in each bin."""
    values, specials = as_numbers(column, kind), _special_numbers(special_codes, kind)
    ordinary = ~np.isnan(values)
    for code in specials:
        ordinary &= values != code
    apart = np.flatnonzero(~ordinary)
    ranked = outcomes.among(ordinary) if len(apart) else outcomes
    values = values[ordinary] if len(apart) else values
    ranking = Ranking(values, ranked.defaulted, ranked.weights, limits.totals.lightest_row)
    edges = best_cuts(ranking, trend, limits)
    below, above = ranking.values[edges - 1], ranking.values[edges]
    cuts = above.tolist() if kind == "date" else list(map(round_cut, below, above))
    bins = Intervals(kind, cuts, specials)
    # The ranking has counted the intervals already, which saves a pass over the rows.
    good, bad = outcomes.among(apart).tally(bins.codes(column.iloc[apart]), bins.size)
    if ranking.size:
        good[: bins.ordinary], bad[: bins.ordinary] = np.diff(
            ranking.below(merged(edges, [0, ranking.size]))
        )
    return bins, (good, bad)


def learn_groups(
    column: pd.Series, special_codes: Sequence[Any], outcomes: Outcomes, limits: Limits
) -> Groups:
    """The best groups of a column's categories."""
    positions, names = as_categories(column)
    good, bad = (weight[1:] for weight in outcomes.tally(positions + 1, len(names) + 1))
    specials = _special_names(special_codes, names)
    by_name = sorted(range(len(names)), key=names.__getitem__)  # not by the order of rows
    ordinary = np.array([i for i in by_name if names[i] not in specials], dtype=np.intp)
    rows = np.bincount(positions + 1, minlength=len(names) + 1)[1:]
    groups = best_groups(good[ordinary], bad[ordinary], rows[ordinary], limits)
    return Groups([[names[i] for i in ordinary[group]] for group in groups], specials)


def fix_bins(column: pd.Series, kind: Kind, special_codes: Sequence[Any], fixed: Any) -> Bins:
    """The analyst's bins: a list of cuts, or a list of groups of categories."""
    if not is_list_like(fixed) or len({is_list_like(entry) for entry in fixed}) > 1:
        raise InputError(
            f"The bins of {column.name!r} must be cuts, such as [10, 20], "
            'or groups of categories, such as [["a", "b"], ["c"]].'
        )
    if any(map(is_list_like, fixed)):
        return _fixed_groups(column, special_codes, fixed)
    kind = "number" if kind == "category" else kind
    cuts = as_numbers(pd.Series(list(fixed), name=f"bins of {column.name}"), kind)
    if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
        raise InputError(f"The cuts of {column.name!r} must be finite and rising, not {fixed}.")
    return Intervals(kind, cuts.tolist(), _special_numbers(special_codes, kind))


def _fixed_groups(column: pd.Series, special_codes: Sequence[Any], fixed: Any) -> Groups:
    groups = [[category_name(value) for value in group] for group in fixed]
    listed = Counter(name for group in groups for name in group)
    if not all(groups) or max(listed.values()) > 1:
        raise InputError(
            f"The groups of {column.name!r} must not be empty, nor name a category twice."
        )
    unlisted = [name for name in as_categories(column)[1] if name not in listed]
    return Groups(groups, _special_names(special_codes, unlisted))


def _special_numbers(codes: Sequence[Any], kind: Kind) -> list[float]:
    """The special codes that apply to a numeric column; codes that are text are skipped."""
    numbers = [float(code) for code in codes if not isinstance(code, str) and pd.notna(code)]
    return list(dict.fromkeys(numbers)) if kind == "number" else []


def _special_names(codes: Sequence[Any], present: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(map(category_name, codes)) if name in present]
