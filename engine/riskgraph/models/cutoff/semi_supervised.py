"""Learn from loans that are still running, and choose the cutoff on real outcomes alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from riskgraph.errors import InputError
from riskgraph.models.cutoff.any_classifier import AnyClassifier
from riskgraph.models.cutoff.self_training import Trained, self_trained
from riskgraph.models.ensemble.committee import Committee
from riskgraph.models.ensemble.quick import QuickModel
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.ensemble.voting import VotingEnsemble
from riskgraph.models.estimator import DefaultClassifier, as_labels, check_optional, two_classes
from riskgraph.models.logistic import base_rate
from riskgraph.models.monotone import Monotone
from riskgraph.models.raw_values import as_frame, as_plain
from riskgraph.models.rows import Rows
from riskgraph.models.thresholds import best_cutoff, cutoff_curve

UNLABELLED = -1
FOLDS = 5
TRIAL_FOLDS = 3
TRIAL_MARGIN = 1.0  # in standard errors; without it, one trial in six would pass by luck
# Guesses stand in for scarce outcomes. With this many of each, a committee has no need of them.
PLENTY = 500
# With fewer running loans than this share of the finished ones, there is nothing to gain.
FEWEST_RUNNING = 0.1
SAVED_AS = {"ensemble": VotingEnsemble, "scorecard": Scorecard, "quick": QuickModel}


class SemiSupervisedCutoff(DefaultClassifier):
    """Wrap a classifier to choose its cutoff, and learn from running loans where that helps.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        By default a `VotingEnsemble` with this seed.
    cost_ratio : float, optional
        The cost of accepting a default over that of rejecting a good loan. If it is given here or
        to the estimator, the cutoff is that of least cost, and otherwise that of highest G-mean.
    random_state : int or None, default=0
        Seeds the folds.
    monotone : dict or str, optional
        Given to the estimator in place of its own; see `VotingEnsemble`.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier. An ensemble or a scorecard has this same `cutoff_`.
    cutoff_ : float
        The pd from which a loan is rejected.
    curve_ : DataFrame
        The `sensitivity`, `specificity` and `g_mean` of each `cutoff`, on held-out real outcomes.
    pseudo_labels_ : int
        How many guessed outcomes the model learned from; 0 if they did not help.
    held_out_ : ndarray of shape (n_loans,)
        Each labelled row's out-of-sample pd; NaN for the other rows.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.linspace(0, 4, 600)[:, None]
    >>> y = (np.random.default_rng(0).logistic(size=600) < 2 * X[:, 0] - 8).astype(int)
    >>> y[::2] = -1
    >>> model = SemiSupervisedCutoff(LogisticRegression()).fit(X, y)
    >>> model.cutoff_ < 0.5, model.predict([[1.0], [3.5]]).tolist()
    (True, [0, 1])
    """

    def __init__(
        self,
        estimator: Any = None,
        cost_ratio: float | None = None,
        random_state: int | None = 0,
        monotone: Monotone = None,
    ):
        self.estimator = estimator
        self.cost_ratio = cost_ratio
        self.random_state = random_state
        self.monotone = monotone

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier and choose its cutoff.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)
        y : array of shape (n_loans,)
            1 for a default, 0 for a good loan and -1 for one still running.
        sample_weight : array of shape (n_loans,), optional
            How many loans each row stands for.
        groups : array of shape (n_loans,), optional
            Each row's borrower, whose rows are held out together.

        Returns
        -------
        self
        """
        check_optional("cost_ratio", self.cost_ratio, np.inf, "a positive number")
        frame = as_frame(X)
        labels = as_labels(y, len(frame))
        labelled = labels != UNLABELLED
        self._learn_layout(frame, isinstance(X, pd.DataFrame), two_classes(labels[labelled]))
        outcomes = np.where(labelled, labels == self.classes_[1], UNLABELLED)
        weighs = has_fit_parameter(self._unfitted(), "sample_weight")
        rows = Rows.of(frame, outcomes, sample_weight, groups, merge_copies=weighs)
        known, running = rows.take(rows.defaulted >= 0), rows.take(rows.defaulted < 0)
        trained = self._train(known, running)
        self.estimator_, self._calibration = trained.estimator, trained.calibration
        self.pseudo_labels_ = trained.guesses
        self.held_out_ = known.spread(trained.cross_fit.probability)
        self._choose_cutoff(trained.cross_fit.probability, known)
        return self

    def to_state(self) -> dict[str, Any]:
        """The fitted model in JSON's types, without `held_out_`. Only for riskgraph's models."""
        layout = self._layout()
        kind = next((k for k, shape in SAVED_AS.items() if type(self.estimator_) is shape), None)
        if kind is None:
            raise InputError(
                f"A {type(self.estimator_).__name__} cannot be saved; "
                "use a VotingEnsemble or a Scorecard."
            )
        settings = self.get_params(deep=False)
        del settings["estimator"]
        return {
            "layout": layout,
            "settings": as_plain(settings),
            "kind": kind,
            "estimator": self.estimator_.to_state(),
            "calibration": self._calibration and list(self._calibration),
            "pseudo_labels": self.pseudo_labels_,
            "cutoff": self.cutoff_,
            "curve": self.curve_.to_dict("list"),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The fitted model that `to_state` described."""
        shape: Any = SAVED_AS[state["kind"]]
        estimator = shape.from_state(state["estimator"])
        model = cls(clone(estimator), **state["settings"])
        model._restore_layout(state["layout"])
        model.estimator_, model._calibration = estimator, state["calibration"]
        model.pseudo_labels_ = state["pseudo_labels"]
        model.cutoff_, model.curve_ = state["cutoff"], pd.DataFrame(state["curve"])
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._unfitted()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.string = inner.allow_nan, inner.string
        return tags

    def _unfitted(self) -> Any:
        if self.estimator is None:
            return VotingEnsemble(random_state=self.random_state, monotone=self.monotone)
        if self.monotone is None:
            return self.estimator
        if "monotone" not in self.estimator.get_params(deep=False):
            raise InputError(
                f"{type(self.estimator).__name__} takes no monotone; pass none, or use a "
                "VotingEnsemble or a Scorecard."
            )
        return clone(self.estimator).set_params(monotone=self.monotone)

    def _adapted(self, estimator: Any) -> AnyClassifier:
        return AnyClassifier(estimator, self.classes_, hasattr(self, "feature_names_in_"))

    def _train(self, known: Rows, running: Rows) -> Trained:
        worth_trying = len(running) >= FEWEST_RUNNING * len(known)
        if isinstance(self._unfitted(), Committee):
            train = partial(self._train_committee, known)
            worth_trying = worth_trying and self._guesses_help_quick_model(known, running)
        else:
            fold = known.folds(FOLDS, self._seed())
            train = partial(self._adapted(self._unfitted()).train, known, fold)
        return self_trained(train, known, running) if worth_trying else train(())

    def _train_committee(self, known: Rows, guesses: Sequence[Rows]) -> Trained:
        """A committee holds rows out as it fits, so one fit does for all folds."""
        committee = clone(self._unfitted())
        committee.cost_ratio = self.cost_ratio or committee.cost_ratio
        committee._restore_layout(self._layout())
        cross_fit = committee._fit_rows(known, guesses)
        return Trained(committee, cross_fit, len(guesses[0]) if guesses else 0)

    def _guesses_help_quick_model(self, known: Rows, running: Rows) -> bool:
        """A cheap trial that spares most books a second fit of the committee."""
        if min(known.defaulted.sum(), len(known) - known.defaulted.sum()) > PLENTY:
            return False
        seed = self._seed()
        quick = self._adapted(QuickModel(seed, trees=False))
        train = partial(quick.cross_train, known, known.folds(TRIAL_FOLDS, seed))
        return self_trained(train, known, running, TRIAL_MARGIN).guesses > 0

    def _choose_cutoff(self, probability: np.ndarray, known: Rows) -> None:
        if isinstance(self.estimator_, Committee):
            self.curve_, self.cutoff_ = self.estimator_.curve_, self.estimator_.cutoff_
            return
        self.curve_ = cutoff_curve(probability, known.defaulted, known.weight)
        rate = base_rate(known.defaulted, known.weight)
        self.cutoff_ = best_cutoff(self.curve_, self.cost_ratio, rate)

    def _probability(self, frame: pd.DataFrame) -> np.ndarray:
        return self._adapted(self.estimator_).probability(self.estimator_, self._calibration, frame)
