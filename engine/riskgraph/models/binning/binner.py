"""Split each feature into the sub-features that tell most about default."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from riskgraph.errors import InputError
from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.binning.cuts import Limits
from riskgraph.models.binning.evidence import Counts, Totals, information_value
from riskgraph.models.binning.fitted import FittedBins, woe_by_feature
from riskgraph.models.binning.partition import TRENDS
from riskgraph.models.binning.search import (
    Outcomes,
    fix_bins,
    learn_groups,
    learn_intervals,
)
from riskgraph.models.binning.table import beside_fitted, outcome_table, plot_table, share_table
from riskgraph.models.estimator import TableEstimator, two_classes
from riskgraph.models.monotone import SIGNS, Monotone, by_column
from riskgraph.models.raw_values import (
    as_frame,
    as_outcomes,
    as_plain,
    as_weights,
    check_columns,
    kind_of,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SubFeatureBinner(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Split each feature into the bins that best separate defaults from good loans.

    The bins maximise information value. A bin's weight of evidence is log(share of goods / share
    of bads), so higher is safer. Intervals are closed on the left. Blanks and each special code
    have bins of their own, beyond `max_bins`.

    Parameters
    ----------
    max_bins : int, default=8
        The most intervals, or groups of categories, for a feature.
    min_bin_share : float, default=0.05
        The least share of all rows, and of their weight, in a bin. A single value or category whose
        default rate clearly differs may have a smaller bin.
    monotonic : str, None or dict, default="auto"
        The trend of the default rate: "ascending", "descending", "peak", "valley", "auto" (the
        best of these) or None (any). A dict gives it by column, and the rest are "auto".
    special_codes : list or dict of lists by column, optional
        Values that are codes and not amounts, such as -999.
    fixed_bins : dict, optional
        By column, the cuts or the groups of categories to use as they are.
    categorical : list of str, optional
        Columns whose numbers stand for categories.
    monotone : dict or str, optional
        By column, "ascending" or "descending": the weight of evidence then runs one way, even in
        fixed bins, whatever `monotonic` says. Any other direction of `VotingEnsemble` leaves the
        trend to `monotonic`. One word sets every column.

    Attributes
    ----------
    cuts_ : dict
        By column, the cuts, or the groups of categories.
    woe_ : dict of ndarray
        By column, the weight of evidence of each bin.
    information_value_ : Series
        The information value of each column.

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
        monotone: Monotone = None,
    ):
        self.max_bins = max_bins
        self.min_bin_share = min_bin_share
        self.monotonic = monotonic
        self.special_codes = special_codes
        self.fixed_bins = fixed_bins
        self.categorical = categorical
        self.monotone = monotone

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the bins of every column.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Numbers, dates, flags or text. Blanks are allowed.
        y : array of shape (rows,)
            1 for a default and 0 for a good loan.
        sample_weight : array of shape (rows,), optional
            Rows of zero weight are ignored.

        Returns
        -------
        SubFeatureBinner
            This binner, fitted.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0], [0], [1], [1]], [0, 0, 0, 1]).cuts_
        {'x0': array([1.])}
        """
        return self._fit(X, y, sample_weight, rough=False)

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, rough: bool) -> Self:
        frame = as_frame(X)
        self._check_settings(list(frame.columns))
        y = as_outcomes(y, len(frame))
        classes = two_classes(y).astype(float).tolist()
        frame, outcomes = _weighed(frame, y == y.max(), sample_weight)
        totals = Totals.of(outcomes.defaulted, outcomes.weights)
        if not (totals.good and totals.bad):
            raise InputError("Only one class has any weight; both goods and defaults are needed.")
        share = self.min_bin_share
        limits = Limits(
            self.max_bins, share * totals.weight, totals, share * outcomes.distinct_rows, rough
        )
        bins, counts = {}, {}
        for name, column in frame.items():
            bins[name], counts[name] = self._find_bins(column, outcomes, limits)
        return self._keep(bins, counts, totals, classes, named=isinstance(X, pd.DataFrame))

    def transform(self, X: Any) -> np.ndarray:
        """Replace each value with the weight of evidence of its bin.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Raw values of the fitted features.

        Returns
        -------
        ndarray of shape (rows, features)
            0 where training had no row in the bin.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0]] * 3 + [[1]] * 3, [0, 0, 1, 0, 1, 1]).transform([[1]])
        array([[-0.69314718]])
        """
        frame = self._matched(X)
        woe = np.empty((len(frame), self.n_features_in_), order="F")
        for position, (name, codes) in enumerate(self._coded(frame)):
            self.woe_[name].take(codes, out=woe[:, position], mode="clip")  # "raise" would copy
        return woe

    def codes(self, X: Any) -> np.ndarray:
        """Replace each value with the number of its bin.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Raw values of the fitted features.

        Returns
        -------
        ndarray of shape (rows, features)
            Positions in `labels(column)` and `woe_[column]`.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0], [1]], [0, 1]).codes([[5], [None]]).tolist()
        [[1], [2]]
        """
        frame = self._matched(X)
        table = np.empty((len(frame), self.n_features_in_), dtype=np.int32, order="F")
        for position, (_, codes) in enumerate(self._coded(frame)):
            table[:, position] = codes
        return table

    def indicators(self, X: Any) -> pd.DataFrame:
        """Turn each bin that held training rows into a 0/1 column.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Raw values of the fitted features.

        Returns
        -------
        DataFrame
            One column for each sub-feature, named by its label.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0], [1]], [0, 1]).indicators([[5]])
           x0 < 1  x0 >= 1
        0       0        1
        """
        frame = self._matched(X)
        labels, blocks = [], []
        for name, codes in self._coded(frame):
            occupied = np.flatnonzero(np.add(*self._counts[name]))
            labels += np.array(self.labels(name), dtype=object)[occupied].tolist()
            blocks.append((codes == occupied[:, None]).view(np.int8))
        return pd.DataFrame(np.vstack(blocks).T, index=frame.index, columns=labels, copy=False)

    def labels(self, column: str) -> list[str]:
        """Name the bins of one feature.

        Parameters
        ----------
        column : str
            The feature's name.

        Returns
        -------
        list of str
            In the order of `woe_[column]`.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0], [1]], [0, 1]).labels("x0")
        ['x0 < 1', 'x0 >= 1', 'x0 is missing']
        """
        check_is_fitted(self)
        check_columns([column], self._bins, "The binner was asked about")
        return self._bins[column].labels(column)

    def table(
        self,
        column: str,
        X: Any = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Tabulate the bins of one feature.

        Parameters
        ----------
        column : str
            The feature's name.
        X, y, sample_weight : optional
            Other rows and their outcomes, to count in the fitted bins. By default, the
            training rows.

        Returns
        -------
        DataFrame
            Each `bin`, its `count` and `share`. With outcomes, also `goods`, `defaults`,
            `default_rate`, `woe` and `iv`. With X, also `fitted_share`, `fitted_woe` and `psi`.

        Examples
        --------
        >>> SubFeatureBinner().fit([[0], [1]], [0, 1]).table("x0")["defaults"].tolist()
        [0.0, 1.0, 0.0]
        """
        labels = self.labels(column)
        fitted = outcome_table(labels, *self._counts[column], self._totals)
        fitted["woe"] = self.woe_[column]
        if X is None:
            if y is not None or sample_weight is not None:
                raise InputError("y and sample_weight describe the rows of X; pass X as well.")
            return fitted
        frame = self._matched(X, [column])
        frame, outcomes = _weighed(frame, self._defaulted(y, len(frame)), sample_weight)
        good, bad = outcomes.tally(self._bins[column].codes(frame[column]), len(labels))
        if y is None:
            return beside_fitted(share_table(labels, good), fitted)
        totals = Totals.of(outcomes.defaulted, outcomes.weights)
        return beside_fitted(outcome_table(labels, good, bad, totals), fitted)

    def plot(self, column: str, X: Any = None, y: ArrayLike | None = None) -> "Figure":
        """Chart the share of rows and the default rate in each bin of one feature.

        Parameters
        ----------
        column : str
            The feature's name.
        X, y : optional
            Other rows and their outcomes, to count in the fitted bins. By default, the
            training rows.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = SubFeatureBinner().fit([[0], [1]], [0, 1]).plot("x0")
        """
        return plot_table(self.table(column, X, y), column)

    def ordered_features(self) -> list[str]:
        """The features that can have a direction: all but those that hold categories."""
        return [
            name
            for name, bins in self._bins.items()
            if isinstance(bins, Intervals) or not np.add(*self._counts[name])[:-1].any()
        ]

    def asked_directions(self) -> dict[str, str]:
        """The directions that `monotone` and `monotonic` set. A peak or a valley is "free"."""
        ordered = self.ordered_features()
        trends = {name: _for_column(self.monotonic, name, "auto") for name in ordered}
        shaped = {name: t if t in SIGNS else "free" for name, t in trends.items() if t != "auto"}
        return shaped | by_column(self.monotone, self._features, ordered)

    def to_state(self) -> dict[str, Any]:
        """The fitted binner in JSON's types, for `from_state` to read."""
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
        """Rebuild a fitted binner from what `to_state` returned."""
        fitted, totals = FittedBins.from_state(state), Totals(**state["totals"])
        return cls(**state["settings"])._keep(
            fitted.bins, fitted.counts, totals, state["classes"], state["named"]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _check_settings(self, columns: list[str]) -> None:
        if not isinstance(self.max_bins, Integral) or self.max_bins < 1:
            raise InputError(f"max_bins is {self.max_bins!r}; it must be a whole number from 1.")
        if not isinstance(self.min_bin_share, Real) or not 0 <= float(self.min_bin_share) <= 0.5:
            raise InputError(f"min_bin_share is {self.min_bin_share!r}; it must be from 0 to 0.5.")
        for setting in ("monotonic", "special_codes", "fixed_bins"):
            if isinstance(named := getattr(self, setting), Mapping):
                check_columns(list(named), columns, f"{setting} names")
        check_columns(_listed(self.categorical), columns, "categorical names")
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
            trend = _for_column(self.monotone, name, None)
            trend = trend if trend in list(SIGNS) else _for_column(self.monotonic, name, "auto")
            bins, (good, bad) = learn_intervals(column, kind, specials, trend, outcomes, limits)
            if (good + bad)[:-1].any():
                return bins, (good, bad)
            bins = Groups([], [])  # all blank, so later values may be of any kind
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
        self._keep_features(list(bins), named)
        self.cuts_ = {name: bins[name].boundaries() for name in bins}
        directions = by_column(self.monotone, list(bins), self.ordered_features())
        self.woe_ = woe_by_feature(bins, counts, totals, directions)
        values = [information_value(*counts[name], totals).sum() for name in bins]
        self.information_value_ = pd.Series(values, index=list(bins), name="information_value")
        return self

    def _coded(self, frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        return ((name, bins.codes(frame[name])) for name, bins in self._bins.items())

    def _defaulted(self, y: ArrayLike | None, rows: int) -> np.ndarray:
        if y is None:
            return np.zeros(rows, dtype=bool)
        outcomes = as_outcomes(y, rows)
        if not np.isin(outcomes, self._classes).all():
            raise InputError(f"y must hold only the outcomes seen in training, {self._classes}.")
        return outcomes == self._classes[1]


def _weighed(
    frame: pd.DataFrame, defaulted: np.ndarray, sample_weight: ArrayLike | None
) -> tuple[pd.DataFrame, Outcomes]:
    """Drop the rows of zero weight; return the others and their outcomes."""
    weights = as_weights(sample_weight, len(frame))
    if weights is None or (weights == 1).all():
        return frame, Outcomes(defaulted, None)
    return frame[weights > 0], Outcomes(defaulted, weights).among(weights > 0)


def _for_column(setting: Any, name: str, otherwise: Any) -> Any:
    return setting.get(name, otherwise) if isinstance(setting, Mapping) else setting


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]
