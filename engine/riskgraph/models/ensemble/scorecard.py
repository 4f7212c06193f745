"""The logistic regression on sub-features as a model of its own, with its points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.ensemble.committee import Committee, FittedMember
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.regressions import sub_feature_logistic, sub_feature_logistics
from riskgraph.models.ensemble.subsamples import Subsample, pooled_calibration
from riskgraph.models.rows import Rows

FOLDS = 5
# 600 points stand for odds of 50 goods to a default, and every 20 more double the odds.
POINTS_PER_LOG_ODDS = 20 / np.log(2)
POINTS_AT_EVEN_ODDS = 600 - POINTS_PER_LOG_ODDS * np.log(50)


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

    Attributes
    ----------
    cutoff_ : float
        The pd from which a loan is rejected.
    curve_ : DataFrame
        The `sensitivity`, `specificity` and `g_mean` of each `cutoff`, on held-out rows.
    held_out_ : ndarray of shape (n_loans,)
        Each training row's pd from a model that did not see its borrower.
    binner_ : SubFeatureBinner
        Fitted on all rows. Its tables and labels describe the features.

    Examples
    --------
    >>> X = pd.DataFrame({"guarantors": [0] * 200 + [1] * 200})
    >>> y = [1] * 60 + [0] * 140 + [1] * 10 + [0] * 190
    >>> Scorecard().fit(X, y).points_table()["sub_feature"].tolist()
    ['guarantors < 1', 'guarantors >= 1', 'guarantors is missing']
    """

    def __init__(
        self,
        binner: SubFeatureBinner | None = None,
        default_rate: float | None = None,
        cost_ratio: float | None = None,
        random_state: int | None = 0,
    ):
        self.binner = binner
        self.default_rate = default_rate
        self.cost_ratio = cost_ratio
        self.random_state = random_state

    def points(self, X: Any) -> np.ndarray:
        """Each row's total of points, unrounded. More is safer.

        Parameters
        ----------
        X : DataFrame or array of shape (n_loans, n_features)

        Returns
        -------
        ndarray of shape (n_loans,)
            600 points stand for 50 goods to a default, and every 20 more double the odds.
        """
        log_odds = self._member_log_odds(self._matched(X))[:, 0]
        return POINTS_AT_EVEN_ODDS - POINTS_PER_LOG_ODDS * log_odds

    def points_table(self) -> pd.DataFrame:
        """The points of each bin of each selected feature.

        Returns
        -------
        DataFrame
            `feature`, `sub_feature`, `woe` and `points`. A loan's bins add up to its total.
        """
        check_is_fitted(self)
        (member,) = self._members
        binner = self.binner_
        slopes = dict(zip(self._features, member.woe_slopes, strict=True))
        selected = [name for name in slopes if slopes[name] > 0] or self._features
        share = (POINTS_AT_EVEN_ODDS - POINTS_PER_LOG_ODDS * member.intercept) / len(selected)
        lines = [
            (name, label, woe, share + POINTS_PER_LOG_ODDS * slopes[name] * woe)
            for name in selected
            for label, woe in zip(binner.labels(name), binner.woe_[name], strict=True)
        ]
        return pd.DataFrame(lines, columns=["feature", "sub_feature", "woe", "points"])

    def _fold_count(self) -> int:
        return FOLDS

    def _fit_members(self, subsamples: Sequence[Subsample]) -> list[FittedMember]:
        members = sub_feature_logistics(subsamples, self.binner_)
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
