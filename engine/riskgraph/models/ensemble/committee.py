"""A classifier made of calibrated members, whose median is the probability of default."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Intervals
from riskgraph.models.ensemble.combinations import widened
from riskgraph.models.ensemble.directions import Survey
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.mining import find_combinations, overall_directions
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.regressions import fit_binner
from riskgraph.models.ensemble.saved import SavedCommittee
from riskgraph.models.ensemble.subsamples import Subsample, draw
from riskgraph.models.ensemble.vote import Values, Vote, median_member
from riskgraph.models.estimator import DefaultClassifier, as_labels, check_optional, two_classes
from riskgraph.models.logistic import base_rate, shift_to_rate
from riskgraph.models.monotone import Monotone, by_column
from riskgraph.models.raw_values import as_frame, as_numbers, as_plain
from riskgraph.models.rows import FEWEST_OF_A_CLASS, CrossFit, Rows
from riskgraph.models.thresholds import best_cutoff, cutoff_curve
from riskgraph.threads import working_on


@dataclass(frozen=True)
class FittedMember:
    """A calibrated member, and its line in the table of members."""

    member: Member
    record: dict[str, Any]


class Committee(DefaultClassifier):
    """What `VotingEnsemble` and `Scorecard` share. They differ in how members are fitted."""

    binner: SubFeatureBinner | None
    default_rate: float | None
    cost_ratio: float | None
    monotone: Monotone
    _additive = False

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the members, calibrate them and choose the cutoff.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)
            Raw features: numbers, categories, dates and blanks.
        y : array of shape (n_loans,)
            1 for a default and 0 for a good loan.
        sample_weight : array of shape (n_loans,), optional
            How many loans each row stands for.
        groups : array of shape (n_loans,), optional
            Each row's borrower, whose rows are held out together.

        Returns
        -------
        self
        """
        frame = as_frame(X)
        labels = as_labels(y, len(frame))
        self._learn_layout(frame, isinstance(X, pd.DataFrame), two_classes(labels))
        rows = Rows.of(frame, labels == self.classes_[1], sample_weight, groups)
        self._fit_rows(rows)
        weightless = np.isnan(self.held_out_)
        self.held_out_[weightless] = self._probability(frame[weightless])
        return self

    @property
    def directions_(self) -> dict[str, str]:
        """By feature, how it moves the pd: "ascending", "descending", "free" or "none"."""
        check_is_fitted(self)
        return overall_directions(self._own_directions, self._combinations)

    @property
    def combinations_(self) -> dict[str, str]:
        """The differences and ratios that were found, by name, each with its direction."""
        check_is_fitted(self)
        return {each.name: self._own_directions[each.name] for each in self._combinations}

    def with_combinations(self, X: Any) -> pd.DataFrame:
        """The table that the members and `binner_` read.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        DataFrame of shape (n_loans, n_features + n_combinations)
        """
        return widened(self._matched(X), self._combinations)

    def member_probabilities(self, X: Any) -> np.ndarray:
        """Each member's pd. A member votes to reject from `cutoff_` up.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        ndarray of shape (n_loans, n_members)
        """
        return expit(self._member_log_odds(self._matched(X)))

    def members_table(self) -> pd.DataFrame:
        """Describe the members.

        Returns
        -------
        DataFrame
            Each `member`, its `kind`, its held-out `auc` and how many `rows` it learned from.
        """
        check_is_fitted(self)
        return pd.DataFrame(self._records)

    def contributions(self, X: Any) -> pd.DataFrame:
        """What each feature adds to a row's log-odds, in the member that gave the row's pd.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        DataFrame of shape (n_loans, n_features + n_combinations)
            With `base_log_odds`, a row adds up to the log-odds of its pd.
        """
        frame = self.with_combinations(X)
        values = self._vote.cast(self._values(frame), len(frame)).contributions
        return pd.DataFrame(values, index=frame.index, columns=frame.columns, copy=False)

    def base_log_odds(self, X: Any) -> np.ndarray:
        """The log-odds of an average loan, in the member that gave each row's pd.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        ndarray of shape (n_loans,)
        """
        deciding = median_member(self._member_log_odds(self._matched(X)))
        return self._vote.bases[deciding]

    def to_state(self) -> dict[str, Any]:
        """The fitted model in JSON's types, without `held_out_`, which describes training rows."""
        settings = self.get_params(deep=False)
        del settings["binner"]
        return {
            "layout": self._layout(),
            "settings": as_plain(settings),
            "binner": self.binner_.to_state(),
            "binner_monotone": as_plain(self.binner and self.binner.monotone),
            "combinations": list(map(asdict, self._combinations)),
            "ranks": self._ranks.to_state(),
            "members": [member.to_state() for member in self._members],
            "records": self._records,
            "cutoff": self.cutoff_,
            "curve": self.curve_.to_dict("list"),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The fitted model that `to_state` described."""
        binner = SubFeatureBinner.from_state(state["binner"])
        unfitted = clone(binner).set_params(monotone=state.get("binner_monotone"))
        model = cls(binner=unfitted, **state["settings"])
        model._restore_layout(state["layout"])
        saved = SavedCommittee.from_state(state)
        model.binner_, model._ranks, model._combinations = binner, saved.ranks, saved.combinations
        model._members, model._vote = saved.members, Vote.of(saved.ranks, saved.members)
        model._records = state["records"]
        model.cutoff_, model.curve_ = saved.cutoff, pd.DataFrame(state["curve"])
        return model

    @property
    def _own_directions(self) -> dict[str, str]:
        """How each feature and each combination moves the pd in the terms that read it."""
        names = list(self.binner_.woe_)
        return dict.fromkeys(names, "free") | by_column(self.binner_.monotone, names, names)

    def _combinable(self) -> Sequence[str]:
        """The features whose differences and ratios may be tried."""
        return ()

    def _fold_count(self) -> int:
        raise NotImplementedError

    def _fit_members(self, subsamples: Sequence[Subsample]) -> list[FittedMember]:
        """A calibrated member for each subsample."""
        raise NotImplementedError

    def _final_members(self, by_fold: list[FittedMember], rows: Rows) -> list[FittedMember]:
        """The members that score new loans: by default, those fitted on the subsamples."""
        return by_fold

    def _fit_rows(self, rows: Rows, guesses: Sequence[Rows] = ()) -> CrossFit:
        """Fit on real outcomes and, fold by fold, on guessed ones, which are never held out."""
        check_optional("default_rate", self.default_rate, 1, "a share, such as 0.03 for 3%")
        check_optional("cost_ratio", self.cost_ratio, np.inf, "a positive number")
        seed = self._seed()
        fold = rows.folds(self._fold_count(), seed)
        _warn_if_few(rows)
        with working_on(len(rows)):
            subsamples = self._draw(rows, fold, guesses, seed)
            by_fold = self._fit_members(subsamples)
            final = self._final_members(by_fold, rows.plus(guesses[0]) if guesses else rows)
        held = [s.held_log_odds(each.member) for s, each in zip(subsamples, by_fold, strict=True)]
        log_odds = np.empty(len(rows))
        log_odds[np.argsort(fold, kind="stable")] = np.concatenate(held)
        probability = self._finish(final, log_odds, rows)
        return CrossFit(
            probability, fold, [partial(self._one_member, each.member) for each in by_fold]
        )

    def _draw(
        self, rows: Rows, fold: np.ndarray, guesses: Sequence[Rows], seed: int
    ) -> list[Subsample]:
        unbound = fit_binner(rows, self.binner or SubFeatureBinner())
        survey = Survey.of(rows, unbound, self.monotone, seed, self._additive)
        self._combinations, survey = find_combinations(survey, self._combinable())
        rows, *guesses = (
            replace(each, frame=widened(each.frame, self._combinations))
            for each in (rows, *guesses)
        )
        codes = unbound.special_codes
        if self._combinations and codes is not None and not isinstance(codes, Mapping):
            codes = dict.fromkeys(unbound.woe_, codes)  # a difference of -9 is no code
        directions = {name: survey.directions[name] for name in rows.frame}
        bound = clone(unbound).set_params(monotone=directions, special_codes=codes)
        self.binner_ = binner = fit_binner(rows, bound, rough=False)
        fixed = binner.fixed_bins or ()
        self._ranks, matrix = Ranks.fit(rows.frame, binner._bins, fixed, directions)
        signs, folds = self._ranks.signs(directions), range(self._fold_count())
        subsamples = [draw(rows, matrix, fold == k, seed + k, signs) for k in folds]
        for k, guessed in enumerate(guesses):
            subsamples[k] = subsamples[k].plus(guessed, self._ranks.matrix(guessed.frame))
        return subsamples

    def _finish(self, final: list[FittedMember], log_odds: np.ndarray, rows: Rows) -> np.ndarray:
        """Set the level of pd and the cutoff from held-out log-odds, and return them as pds."""
        rate = self.default_rate or base_rate(rows.defaulted, rows.weight)
        shift = shift_to_rate(log_odds, rows.weight, rate)
        self._members = [
            replace(each.member, intercept=each.member.intercept + shift) for each in final
        ]
        self._vote = Vote.of(self._ranks, self._members)
        self._records = [{"member": k + 1, **each.record} for k, each in enumerate(final)]
        probability = expit(log_odds + shift)
        self.held_out_ = rows.spread(probability)
        self.curve_ = cutoff_curve(probability, rows.defaulted, rows.weight)
        self.cutoff_ = best_cutoff(self.curve_, self.cost_ratio, rate)
        return probability

    def _probability(self, frame: pd.DataFrame) -> np.ndarray:
        return np.median(expit(self._member_log_odds(frame)), axis=1)

    def _one_member(self, member: Member, frame: pd.DataFrame) -> np.ndarray:
        frame = widened(frame, self._combinations)
        return expit(member.log_odds(frame, self._ranks.matrix(frame)))

    def _member_log_odds(self, frame: pd.DataFrame) -> np.ndarray:
        frame = widened(frame, self._combinations)
        return self._vote.member_log_odds(self._values(frame), len(frame))

    def _values(self, frame: pd.DataFrame) -> Values:
        columns = frame.reset_index(drop=True).items()
        return {
            name: as_numbers(column, bins.kind) if isinstance(bins, Intervals) else column
            for (name, column), bins in zip(columns, self.binner_._bins.values(), strict=True)
        }


def _warn_if_few(rows: Rows) -> None:
    defaults = int(rows.defaulted.sum())
    if min(defaults, len(rows) - defaults) < FEWEST_OF_A_CLASS:
        warnings.warn(
            f"{len(rows)} loans with {defaults} defaults are too few for a model to be trusted; it "
            f"needs about 150 loans, with at least {FEWEST_OF_A_CLASS} in each class.",
            stacklevel=4,
        )
