"""The logistic regression on sub-features as a model of its own, with its points."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.ensemble.committee import Committee, FittedMember
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.regressions import sub_feature_logistic, sub_feature_logistics
from riskgraph.models.ensemble.significance import COLUMNS, significance
from riskgraph.models.ensemble.subsamples import Subsample, pooled_calibration
from riskgraph.models.estimator import check_number
from riskgraph.models.monotone import Monotone
from riskgraph.models.rows import CrossFit, Rows
from riskgraph.threads import one_blas_thread

FOLDS = 5


class Scorecard(Committee):
    """A penalised logistic regression on the weights of evidence of selected features.

    It has the methods of `VotingEnsemble`, with one member fitted on all rows. Five folds give its
    calibration and cutoff. A riskier bin of a feature never earns more points than a safer one.

    Parameters
    ----------
    binner : SubFeatureBinner, optional
        An unfitted binner, with any special codes and fixed bins.
    default_rate : float, optional
        The mean pd to aim at on the training loans, in place of their own rate.
    cost_ratio : float, optional
        The cost of accepting a default over that of rejecting a good loan. If given, the cutoff is
        that of least cost, and otherwise that of highest G-mean.
    random_state : int or None, default=0
        Seeds the folds and samples.
    monotone : dict or str, optional
        By column, how the pd may move as it rises: "ascending", "descending", "free" (either way)
        or "none" (not at all). One word sets every column. By default arrears raise the pd, and
        held-out rows decide the rest; "auto" leaves a column to them whatever its name.
    base_points : float, default=600
        The points of a loan whose odds are `base_odds`.
    base_odds : float, default=50
        Good loans to a default.
    points_to_double : float, default=20
        How many more points double the odds.

    Attributes
    ----------
    cutoff_ : float
        The pd from which a loan is rejected.
    curve_ : DataFrame
        The `sensitivity`, `specificity` and `g_mean` of each `cutoff`, on held-out rows.
    held_out_ : ndarray of shape (n_loans,)
        Each training row's pd from a model that did not see its borrower.
    directions_ : dict
        The direction that each feature was given.
    binner_ : SubFeatureBinner
        Fitted on all rows. Its tables and labels describe the features.

    Examples
    --------
    >>> X = pd.DataFrame({"guarantors": [0] * 200 + [1] * 200})
    >>> y = [1] * 60 + [0] * 140 + [1] * 10 + [0] * 190
    >>> Scorecard().fit(X, y).points_table()["sub_feature"].tolist()
    ['guarantors < 1', 'guarantors >= 1', 'guarantors is missing']
    """

    _additive = True

    def __init__(
        self,
        binner: SubFeatureBinner | None = None,
        default_rate: float | None = None,
        cost_ratio: float | None = None,
        random_state: int | None = 0,
        monotone: Monotone = None,
        base_points: float = 600,
        base_odds: float = 50,
        points_to_double: float = 20,
    ):
        self.binner = binner
        self.default_rate = default_rate
        self.cost_ratio = cost_ratio
        self.random_state = random_state
        self.monotone = monotone
        self.base_points = base_points
        self.base_odds = base_odds
        self.points_to_double = points_to_double

    def points(self, X: Any) -> np.ndarray:
        """Each row's total of points, unrounded. More is safer.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        ndarray of shape (n_loans,)
            On the scale of `base_points`, `base_odds` and `points_to_double`.
        """
        log_odds = self._member_log_odds(self._matched(X))[:, 0]
        at_even_odds, per_log_odds = self.scale()
        return at_even_odds - per_log_odds * log_odds

    def scale(self) -> tuple[float, float]:
        """The points at even odds, and those lost for each unit of the log-odds of default."""
        check_number("base_points", self.base_points, above=-np.inf)
        check_number("base_odds", self.base_odds, above=0)
        check_number("points_to_double", self.points_to_double, above=0)
        per_log_odds = self.points_to_double / np.log(2)
        return self.base_points - per_log_odds * np.log(self.base_odds), per_log_odds

    def coefficients_table(self) -> pd.DataFrame:
        """The coefficient of each selected feature, and how sure it is.

        Returns
        -------
        DataFrame
            `feature`, `coefficient` (of its weight of evidence, in the log-odds of repayment),
            `standard_error`, `p_value` and `vif`, the variance inflation factor.
        """
        check_is_fitted(self)
        return pd.DataFrame(self._coefficients, columns=["feature", *COLUMNS])

    def points_table(self) -> pd.DataFrame:
        """The points of each bin of each selected feature.

        Returns
        -------
        DataFrame
            `feature`, `sub_feature`, `woe` and `points`, then the feature's line of
            `coefficients_table`. A loan's bins add up to its total.
        """
        check_is_fitted(self)
        (member,) = self._members
        binner = self.binner_
        slopes = dict(zip(self._features, member.woe_slopes, strict=True))
        selected = [name for name in slopes if slopes[name] > 0] or self._features
        at_even_odds, per_log_odds = self.scale()
        share = (at_even_odds - per_log_odds * member.intercept) / len(selected)
        lines = [
            (name, label, woe, share + per_log_odds * slopes[name] * woe)
            for name in selected
            for label, woe in zip(binner.labels(name), binner.woe_[name], strict=True)
        ]
        points = pd.DataFrame(lines, columns=["feature", "sub_feature", "woe", "points"])
        return points.join(self.coefficients_table().set_index("feature"), on="feature")

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"coefficients": self._coefficients}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = super().from_state(state)
        model._coefficients = state.get("coefficients", [])
        return model

    def _fit_rows(self, rows: Rows, guesses: Sequence[Rows] = ()) -> CrossFit:
        self.scale()
        cross_fit = super()._fit_rows(rows, guesses)
        slopes = self._members[0].woe_slopes
        used = np.flatnonzero(slopes)
        with one_blas_thread():
            table = significance(-self.binner_.transform(rows.frame)[:, used], slopes[used], rows)
        self._coefficients = table.assign(feature=rows.frame.columns[used]).to_dict("records")
        return cross_fit

    def _fold_count(self) -> int:
        return FOLDS

    def _fit_members(self, subsamples: Sequence[Subsample]) -> list[FittedMember]:
        members = sub_feature_logistics(subsamples, self.binner_, rough=False)
        scores = list(map(Subsample.held_log_odds, subsamples, members))
        self._calibration = pooled_calibration(subsamples, [score[:, None] for score in scores])
        return [
            FittedMember(
                Member.blend([member], *self._calibration), {"auc": subsample.held_auc(score)}
            )
            for member, score, subsample in zip(members, scores, subsamples, strict=True)
        ]

    def _final_members(self, by_fold: list[FittedMember], rows: Rows) -> list[FittedMember]:
        member = Member.blend([sub_feature_logistic(rows, self.binner_)], *self._calibration)
        mean_auc = float(pd.Series([fold.record["auc"] for fold in by_fold]).mean())
        return [FittedMember(member, {"kind": "scorecard", "auc": mean_auc, "rows": len(rows)})]
