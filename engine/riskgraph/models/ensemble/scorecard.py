"""The logistic regression on sub-features as a model of its own, with its points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from riskgraph.models.auc import auc
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.ensemble.committee import Committee, Judged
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

    It has the parameters, attributes and methods of `VotingEnsemble`, with a single member that is
    fitted on all rows. Five folds give its calibration, `held_out_` and cutoff. A riskier bin never
    earns more points than a safer bin of the same feature.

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
        """Each row's total of points, unrounded. More is safer."""
        log_odds = self._member_log_odds(self._matched(X))[:, 0]
        return POINTS_AT_EVEN_ODDS - POINTS_PER_LOG_ODDS * log_odds

    def points_table(self) -> pd.DataFrame:
        """feature, sub_feature, woe and points, for each bin of each feature that was selected.

        A loan falls in one bin of each feature, and the points of those bins add up to its total.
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

    def _judge(self, subsamples: Sequence[Subsample]) -> list[Judged]:
        members = sub_feature_logistics(subsamples, self.binner_)
        scores = list(map(Subsample.held_log_odds, subsamples, members))
        self._calibration = pooled_calibration(subsamples, [score[:, None] for score in scores])
        return [
            Judged(Member.blend([member], *self._calibration), {"auc": auc(score, subsample.held)})
            for member, score, subsample in zip(members, scores, subsamples, strict=True)
        ]

    def _seat(self, judged: list[Judged], rows: Rows) -> list[Judged]:
        member = Member.blend([sub_feature_logistic(rows, self.binner_)], *self._calibration)
        mean_auc = float(pd.Series([fold.record["auc"] for fold in judged]).mean())
        return [Judged(member, {"kind": "scorecard", "auc": mean_auc, "rows": len(rows)})]
