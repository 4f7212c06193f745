"""The voting ensemble: the best of several kinds of model on each subsample, and their median."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
from pandas.api.types import is_list_like

from riskgraph.errors import InputError
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Groups
from riskgraph.models.ensemble.boosting import (
    RANDOMISED,
    SYMMETRIC,
    Shape,
    average_member,
    boosted_members,
)
from riskgraph.models.ensemble.committee import Committee, FittedMember
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.regressions import rank_logistics, sub_feature_logistics
from riskgraph.models.ensemble.subsamples import Subsample, pooled_calibration
from riskgraph.models.metrics import standard_errors_ahead
from riskgraph.models.monotone import Monotone
from riskgraph.models.raw_values import check_columns
from riskgraph.threads import side_by_side

# A lead in AUC of fewer standard errors than this is a tie, and a tie goes to the blend.
CLEAR_LEAD = 2.0
MANY_CATEGORIES = 12
# Trees that learn from more rows than this gain too little from patience to be worth its time.
FEW_ROWS = 12_000


class VotingEnsemble(Committee):
    """Members fitted on subsamples of a raw table, which vote on each loan.

    Each member holds out one fold of borrowers, and learns from every other default and a sample
    of goods. It is a blend of four kinds of model, unless one of them has a clearly higher AUC.
    The pd is the median of the calibrated members, so it reaches `cutoff_` exactly when most of
    them vote to reject.

    Parameters
    ----------
    n_members : int, default=5
        An odd number, at least 3.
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
    combine : bool or list of str, default=True
        Whether to add the differences and ratios of the strongest columns that validate, or the
        only columns that may enter one.

    Attributes
    ----------
    cutoff_ : float
        The pd from which a loan is rejected.
    curve_ : DataFrame
        The `sensitivity`, `specificity` and `g_mean` of each `cutoff`, on held-out rows.
    held_out_ : ndarray of shape (n_loans,)
        Each training row's pd from a model that did not see its borrower.
    directions_ : dict
        The direction that each feature has, by itself and through any combination.
    combinations_ : dict
        The differences and ratios that were added, such as "debt / income", with their directions.
    binner_ : SubFeatureBinner
        Fitted on all rows. Its tables and labels describe the features and combinations.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"leverage": np.linspace(0, 4, 400), "sector": ["farm", "shop"] * 200})
    >>> y = np.random.default_rng(0).logistic(size=400) < 2 * X["leverage"] - 6
    >>> model = VotingEnsemble().fit(X, y)
    >>> model.predict(pd.DataFrame({"leverage": [0.5, 3.9], "sector": ["shop", "mine"]})).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_members: int = 5,
        binner: SubFeatureBinner | None = None,
        default_rate: float | None = None,
        cost_ratio: float | None = None,
        random_state: int | None = 0,
        monotone: Monotone = None,
        combine: bool | Sequence[str] = True,
    ):
        self.n_members = n_members
        self.binner = binner
        self.default_rate = default_rate
        self.cost_ratio = cost_ratio
        self.random_state = random_state
        self.monotone = monotone
        self.combine = combine

    def _combinable(self) -> Sequence[str]:
        if isinstance(self.combine, bool | np.bool_):
            return self._features if self.combine else ()
        if not is_list_like(self.combine):
            raise InputError(f"combine is {self.combine!r}; it must be True, False or a list.")
        check_columns(list(self.combine), self._features, "combine names")
        return list(self.combine)

    def _fold_count(self) -> int:
        count = self.n_members
        if not isinstance(count, Integral) or count < 3 or count % 2 == 0:
            raise InputError(f"n_members is {count!r}; it must be an odd number, at least 3.")
        return count

    def _fit_members(self, subsamples: Sequence[Subsample]) -> list[FittedMember]:
        kinds = _fit_kinds(subsamples, self.binner_)
        rivals = [dict(zip(kinds, row, strict=True)) for row in zip(*kinds.values(), strict=True)]
        scores = side_by_side(
            lambda k: np.column_stack(list(map(subsamples[k].held_log_odds, rivals[k].values()))),
            range(len(subsamples)),
        )
        return side_by_side(lambda k: _choose(k, rivals[k], subsamples, scores), range(len(rivals)))


def _fit_kinds(
    subsamples: Sequence[Subsample], binner: SubFeatureBinner
) -> dict[str, list[Member]]:
    """Fit each kind of model on each subsample."""
    on_bins = sub_feature_logistics(subsamples, binner)
    on_ranks = rank_logistics(subsamples)
    averages = [average_member(subsample.seen) for subsample in subsamples]

    def boosted(starts: list[Member], shape: Shape) -> list[Member]:
        starts = list(map(_with_groups, starts, on_bins))
        return boosted_members(subsamples, starts, shape, len(subsamples[0].seen) < FEW_ROWS)

    return {
        "scorecard": on_bins,
        "logistic": on_ranks,
        "boosted": boosted(averages, RANDOMISED),
        "symmetric": boosted(on_ranks, SYMMETRIC),
    }


def _with_groups(start: Member, scorecard: Member) -> Member:
    """A copy of `start` whose trees also see how the scorecard grouped many categories.

    With a flag for each postcode, trees would have to learn the same thing once for each.
    """
    assert scorecard.binner is not None
    grouped = tuple(
        position
        for position, bins in enumerate(scorecard.binner.bins.values())
        if isinstance(bins, Groups)
        and sum(map(len, bins.groups)) >= MANY_CATEGORIES
        and scorecard.woe_slopes[position] > 0
    )
    return replace(start, binner=scorecard.binner, grouped=grouped)


def _choose(
    k: int, rivals: dict[str, Member], subsamples: Sequence[Subsample], scores: list[np.ndarray]
) -> FittedMember:
    """The best of subsample k's models and their blend, calibrated on the other held-out folds.

    `scores` has, for each subsample, its models' log-odds on its held-out rows.
    """
    held, others = subsamples[k].held, [*subsamples[:k], *subsamples[k + 1 :]]
    other_scores = scores[:k] + scores[k + 1 :]
    kind, members = "blend", list(rivals.values())
    weights, intercept = pooled_calibration(others, other_scores)
    blended = scores[k] @ weights
    aucs = dict(zip(rivals, map(subsamples[k].held_auc, scores[k].T), strict=True))
    best = int(np.argmax(list(aucs.values())))
    if standard_errors_ahead(scores[k][:, best], blended, held) >= CLEAR_LEAD:
        kind, members = list(rivals)[best], [members[best]]
        weights, intercept = pooled_calibration(others, [s[:, [best]] for s in other_scores])
    aucs["blend"] = subsamples[k].held_auc(blended)
    record = {"kind": kind, "auc": aucs[kind], "rows": len(subsamples[k].seen)}
    record |= {f"auc_{name}": value for name, value in aucs.items()}
    return FittedMember(Member.blend(members, weights, intercept), record)
