"""Split each feature into the sub-features that tell most about default."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from riskgraph.errors import InputError, nearest
from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.binning.cuts import Limits
from riskgraph.models.binning.evidence import Totals, information_value, weight_of_evidence
from riskgraph.models.binning.partition import TRENDS
from riskgraph.models.binning.search import (
    Counts,
    Outcomes,
    fix_bins,
    learn_groups,
    learn_intervals,
)
from riskgraph.models.binning.table import beside_fitted, outcome_table, plot_table, share_table
from riskgraph.models.raw_values import as_frame, as_outcomes, as_plain, as_weights, kind_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SubFeatureBinner(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Bins with the highest information value, and their weights of evidence.

    Weight of evidence is log(share of goods / share of bads), so higher is safer. Intervals are
    closed on the left. Blanks and each special code have bins of their own, beyond `max_bins`.

    Parameters
    ----------
    max_bins : the most intervals, or groups of categories, for a feature.
    min_bin_share : the least share of all rows in a bin. It does not bind a single value or
        category whose default rate clearly differs.
    monotonic : the trend of the default rate: "ascending", "descending", "peak", "valley", "auto"
        (the best of these) or None (any). A dict gives it by column, and the rest are "auto".
    special_codes : values that are codes and not amounts: a list, or a dict of lists by column.
    fixed_bins : by column, the cuts or the groups of categories to use as they are.
    categorical : columns whose numbers stand for categories.

    Attributes
    ----------
    cuts_ : by column, the cuts, or the groups of categories.
    woe_ : by column, the weight of evidence of each bin.
    information_value_ : a Series by column.

    Examples
    --------
    >>> X = pd.DataFrame({"guarantors": [0] * 50 + [1] * 30 + [2] * 20})
    >>> y = [1] * 20 + [0] * 30 + ([1] + [0] * 9) * 5
    >>> binner = SubFeatureBinner().fit(X, y)
    >>> binner.table("guarantors")[["bin", "count", "default_rate", "woe"]].round(2)
                         bin  count  default_rate   woe
    0         guarantors < 1   50.0           0.4 -0.69
    1        guarantors >= 1   50.0           0.1  1.10
    2  guarantors is missing    0.0           NaN  0.00
    """

    def __init__(
        self,
        max_bins: int = 8,
        min_bin_share: float = 0.05,
        monotonic: str | Mapping[str, str | None] | None = "auto",
        special_codes: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        fixed_bins: Mapping[str, Sequence[Any]] | None = None,
        categorical: Sequence[str] | None = None,
    ):
        self.max_bins = max_bins
        self.min_bin_share = min_bin_share
        self.monotonic = monotonic
        self.special_codes = special_codes
        self.fixed_bins = fixed_bins
        self.categorical = categorical

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the bins. y is 1 for a default and 0 otherwise; rows of zero weight are ignored."""
        frame = as_frame(X)
        self._check_settings(list(frame.columns))
        y = as_outcomes(y, len(frame))
        classes = _two_classes(y)
        frame, outcomes = _weighed(frame, y == y.max(), sample_weight)
        totals = Totals.of(outcomes.defaulted, outcomes.weights)
        if not (totals.good and totals.bad):
            raise InputError("Only one class has any weight; both goods and defaults are needed.")
        limits = Limits(self.max_bins, self.min_bin_share * totals.weight, totals)
        bins, counts = {}, {}
        for name, column in frame.items():
            bins[name], counts[name] = self._find_bins(column, outcomes, limits)
        return self._keep(bins, counts, totals, classes, named=isinstance(X, pd.DataFrame))

    def transform(self, X: Any) -> np.ndarray:
        """The weight of evidence of each cell's bin; 0 where training had no row in that bin."""
        frame = self._matched(X)
        woe = np.empty((len(frame), self.n_features_in_), order="F")
        for position, (name, codes) in enumerate(self._coded(frame)):
            self.woe_[name].take(codes, out=woe[:, position], mode="clip")  # "raise" would copy
        return woe

    def codes(self, X: Any) -> np.ndarray:
        """Each cell's bin, as a position in `labels(column)` and `woe_[column]`."""
        frame = self._matched(X)
        table = np.empty((len(frame), self.n_features_in_), dtype=np.int32, order="F")
        for position, (_, codes) in enumerate(self._coded(frame)):
            table[:, position] = codes
        return table

    def indicators(self, X: Any) -> pd.DataFrame:
        """A 0/1 column, named by its label, for each bin that held training rows."""
        frame = self._matched(X)
        labels, blocks = [], []
        for name, codes in self._coded(frame):
            occupied = np.flatnonzero(np.add(*self._counts[name]))
            labels += np.array(self.labels(name), dtype=object)[occupied].tolist()
            blocks.append((codes == occupied[:, None]).view(np.int8))
        return pd.DataFrame(np.vstack(blocks).T, index=frame.index, columns=labels, copy=False)

    def labels(self, column: str) -> list[str]:
        """What each bin is called, such as "guarantors >= 1"."""
        check_is_fitted(self)
        _check_known([column], list(self._bins), "The binner was asked about")
        return self._bins[column].labels(column)

    def table(
        self,
        column: str,
        X: Any = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """One row per bin: on the training rows, or on X with the bins frozen."""
        labels = self.labels(column)
        fitted = outcome_table(labels, *self._counts[column], self._totals)
        if X is None:
            if y is not None or sample_weight is not None:
                raise InputError("y and sample_weight describe the rows of X; pass X as well.")
            return fitted
        frame = self._matched(X, [column])[[column]]
        frame, outcomes = _weighed(frame, self._defaulted(y, len(frame)), sample_weight)
        good, bad = outcomes.tally(self._bins[column].codes(frame[column]), len(labels))
        if y is None:
            return beside_fitted(share_table(labels, good), fitted)
        totals = Totals.of(outcomes.defaulted, outcomes.weights)
        return beside_fitted(outcome_table(labels, good, bad, totals), fitted)

    def plot(self, column: str, X: Any = None, y: ArrayLike | None = None) -> "Figure":
        """The table's shares and default rates, as a matplotlib figure."""
        return plot_table(self.table(column, X, y), column)

    def to_state(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            "settings": as_plain(self.get_params()),
            "named": hasattr(self, "feature_names_in_"),
            "classes": self._classes,
            "totals": as_plain(asdict(self._totals)),
            "features": [
                {"name": name, "bins": asdict(bins), "counts": as_plain(self._counts[name])}
                for name, bins in self._bins.items()
            ],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        bins, counts = {}, {}
        for feature in state["features"]:
            shape = Groups if "groups" in feature["bins"] else Intervals
            bins[feature["name"]] = shape(**feature["bins"])
            good, bad = np.array(feature["counts"], dtype=float)
            counts[feature["name"]] = good, bad
        totals = Totals(**state["totals"])
        return cls(**state["settings"])._keep(
            bins, counts, totals, state["classes"], state["named"]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _check_settings(self, columns: list[str]) -> None:
        if not columns:
            raise InputError("X has no columns; at least one is needed.")
        if not isinstance(self.max_bins, Integral) or self.max_bins < 1:
            raise InputError(f"max_bins is {self.max_bins!r}; it must be a whole number from 1.")
        if not isinstance(self.min_bin_share, Real) or not 0 <= float(self.min_bin_share) <= 0.5:
            raise InputError(f"min_bin_share is {self.min_bin_share!r}; it must be from 0 to 0.5.")
        for setting in ("monotonic", "special_codes", "fixed_bins"):
            if isinstance(by_column := getattr(self, setting), Mapping):
                _check_known(list(by_column), columns, f"{setting} names")
        _check_known(_listed(self.categorical), columns, "categorical names")
        for trend in (_for_column(self.monotonic, name, "auto") for name in columns):
            if trend not in (choices := ["auto", *TRENDS]):
                raise InputError(f"monotonic is {trend!r}; it must be one of {choices}.")

    def _find_bins(
        self, column: pd.Series, outcomes: Outcomes, limits: Limits
    ) -> tuple[Bins, Counts]:
        name = column.name
        kind = "category" if name in _listed(self.categorical) else kind_of(column)
        specials = _listed(_for_column(self.special_codes, name, None))
        if self.fixed_bins and name in self.fixed_bins:
            bins = fix_bins(column, kind, specials, self.fixed_bins[name])
        elif kind == "category":
            bins = learn_groups(column, specials, outcomes, limits)
        else:
            trend = _for_column(self.monotonic, name, "auto")
            bins, (good, bad) = learn_intervals(column, kind, specials, trend, outcomes, limits)
            if (good + bad)[:-1].any():
                return bins, (good, bad)
            bins = Groups([], [])  # blanks alone do not show what kind of value may come later
        return bins, outcomes.tally(bins.codes(column), bins.size)

    def _keep(
        self,
        bins: dict[str, Bins],
        counts: dict[str, Counts],
        totals: Totals,
        classes: list[float],
        named: bool,
    ) -> Self:
        self._bins, self._counts, self._totals, self._classes = bins, counts, totals, classes
        self.n_features_in_ = len(bins)
        if named:
            self.feature_names_in_ = np.array(list(bins), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.cuts_ = {name: bins[name].boundaries() for name in bins}
        self.woe_ = {name: weight_of_evidence(*counts[name], totals) for name in bins}
        values = [information_value(*counts[name], totals).sum() for name in bins]
        self.information_value_ = pd.Series(values, index=list(bins), name="information_value")
        return self

    def _matched(self, X: Any, needed: list[str] | None = None) -> pd.DataFrame:
        """X under the fitted names: matched by name if both have names, else by position."""
        check_is_fitted(self)
        frame, names = as_frame(X), list(self._bins)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            _check_known(needed or names, list(frame.columns), "The bins were fitted on")
            return frame
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input."
            )
        return frame.set_axis(names, axis="columns")

    def _coded(self, frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        return ((name, bins.codes(frame[name])) for name, bins in self._bins.items())

    def _defaulted(self, y: ArrayLike | None, rows: int) -> np.ndarray:
        if y is None:
            return np.zeros(rows, dtype=bool)
        outcomes = as_outcomes(y, rows)
        if not np.isin(outcomes, self._classes).all():
            raise InputError(f"y must hold only the outcomes seen in training, {self._classes}.")
        return outcomes == self._classes[1]


def _two_classes(y: np.ndarray) -> list[float]:
    """The outcome of good rows, then that of defaults."""
    if len(y) == 0 or (good := y.min()) == (bad := y.max()):
        raise InputError("y holds at most one class; both goods (0) and defaults (1) are needed.")
    between = y.dtype.kind == "f" or int(bad) - int(good) > 1
    if between and ((y != good) & (y != bad)).any():
        raise InputError("y holds over two classes; it must be 1 for a default and 0 otherwise.")
    return [float(good), float(bad)]


def _weighed(
    frame: pd.DataFrame, defaulted: np.ndarray, sample_weight: ArrayLike | None
) -> tuple[pd.DataFrame, Outcomes]:
    """The rows that have any weight."""
    weights = as_weights(sample_weight, len(frame))
    if weights is None or (weights == 1).all():
        return frame, Outcomes(defaulted, None)
    return frame[weights > 0], Outcomes(defaulted, weights).among(weights > 0)


def _check_known(names: list[str], columns: list[str], asker: str) -> None:
    known = set(columns)
    for name in names:
        if name not in known:
            hint = nearest(str(name), known.difference(names))
            raise InputError(f"{asker} {name!r}, which is not a column of X.{hint}")


def _for_column(setting: Any, name: str, otherwise: Any) -> Any:
    return setting.get(name, otherwise) if isinstance(setting, Mapping) else setting


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]
