"""Base classes of the scikit-learn estimators, which check their input in one way."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from riskgraph.errors import InputError
from riskgraph.models.raw_values import as_frame, check_columns

_LABELS = "1 for a default and 0 for a good loan (or -1, in SemiSupervisedCutoff, if still running)"


class TableEstimator(BaseEstimator):
    """An estimator of raw tables, which remembers its features and finds them in later input."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _keep_features(self, features: list[str], named: bool) -> None:
        if not features:
            raise InputError("X has no columns; at least one is needed.")
        self._features, self.n_features_in_ = features, len(features)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(features, dtype=object)

    def _matched(self, X: Any, needed: list[str] | None = None) -> pd.DataFrame:
        """The fitted features of X, or those `needed`: by name if it can, else by position."""
        check_is_fitted(self)
        frame, needed = as_frame(X), needed or self._features
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            check_columns(needed, frame.columns, "The model needs")
        elif frame.shape[1] == self.n_features_in_:
            frame = frame.set_axis(self._features, axis="columns")
        else:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame[needed]


class DefaultClassifier(ClassifierMixin, TableEstimator):
    """A classifier of raw tables. `classes_` holds the label of good loans, then of defaults."""

    classes_: np.ndarray
    cutoff_: float
    random_state: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of repayment and the probability of default."""
        probability = self._probability(self._matched(X))
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label: that of a default (reject) where its pd is at least `cutoff_`."""
        rejected = self.predict_proba(X)[:, 1] >= self.cutoff_
        return self.classes_[rejected.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _probability(self, frame: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**30))

    def _learn_layout(self, frame: pd.DataFrame, named: bool, classes: np.ndarray) -> None:
        self._restore_layout({"features": list(frame.columns), "named": named, "classes": classes})

    def _layout(self) -> dict[str, Any]:
        check_is_fitted(self)
        named = hasattr(self, "feature_names_in_")
        return {"features": self._features, "named": named, "classes": self.classes_.tolist()}

    def _restore_layout(self, layout: dict[str, Any]) -> None:
        self._keep_features(layout["features"], layout["named"])
        self.classes_ = np.asarray(layout["classes"])


def as_labels(y: Any, rows: int) -> np.ndarray:
    """y as an array with one label for each row, none of them blank."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != rows:
        raise InputError(f"X has {rows} rows and y has {len(labels)}; they must match.")
    if pd.isna(labels).any():
        raise InputError(f"y holds NaN; it must be {_LABELS}.")
    return pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels


def two_classes(labels: np.ndarray) -> np.ndarray:
    """The label of good loans, then that of defaults, which is the greater."""
    distinct = pd.unique(labels).astype(labels.dtype)  # spares sorting every row
    if len(labels) and type_of_target(distinct, "y", raise_unknown=True) == "continuous":
        raise InputError(f"y is continuous; it must be {_LABELS}.")
    classes = np.sort(distinct)
    if len(classes) < 2:
        raise InputError("y holds at most one class; both goods (0) and defaults (1) are needed.")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y holds {len(classes)} different values, "
            f"and must be {_LABELS}."
        )
    if isinstance(classes[1], str):
        warnings.warn(
            f"y holds text, so '{classes[1]}', which sorts last, is taken to mean a default; "
            "pass 1 for a default and 0 for a good loan to be sure.",
            stacklevel=3,
        )
    return classes


def check_optional(name: str, value: Any, below: float, wanted: str) -> None:
    """Refuse a setting that is neither None nor a number strictly between 0 and `below`."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < below):
        raise InputError(f"{name} is {value!r}; it must be None or {wanted}.")


def check_number(name: str, value: Any, above: float) -> None:
    """Refuse a setting that is not a finite number greater than `above`."""
    if not (isinstance(value, Real) and above < float(value) < np.inf):
        wanted = "a number" if above == -np.inf else f"a number above {above:g}"
        raise InputError(f"{name} is {value!r}; it must be {wanted}.")
