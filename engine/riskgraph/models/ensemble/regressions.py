"""The two logistic kinds of member: one on selected sub-features, and one on ranks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.base import clone

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Bins, Groups
from riskgraph.models.binning.fitted import FittedBins
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.subsamples import Subsample, pooled_loss
from riskgraph.models.logistic import fit_logistic
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side

RIDGES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0)
NEGLIGIBLE_LOSS = 0.5
WOE_RIDGE = 5.0
# The chi-squared that a bin earns by chance: 1 for its own rate, and the rest for being chosen.
CHANCE_PER_INTERVAL = 3.0
CHANCE_PER_GROUP = 2.0


def fit_binner(rows: Rows, template: SubFeatureBinner, rough: bool = True) -> SubFeatureBinner:
    """A fitted copy of `template`. Bins that nobody reads may be `rough`: cut only at quantiles."""
    return clone(template)._fit(rows.frame, rows.defaulted, rows.weight * rows.unit, rough)


def sub_feature_logistic(rows: Rows, binner: SubFeatureBinner) -> Member:
    """A regression on weights of evidence, in which no feature counts against its own evidence.

    Bins that were chosen on these rows fit them even where they are noise: the slope of the
    log-likelihood is then about a chi-squared statistic. Charging each feature that much shrinks
    its slope as James and Stein would, and drops it if it has no more to offer than chance.
    """
    directions = binner.asked_directions()
    used = [directions.get(name) != "none" for name in binner.woe_]
    slopes, intercept = fit_logistic(
        -binner.transform(rows.frame) * used,
        rows.defaulted,
        rows.weight,
        ridge=WOE_RIDGE,
        lasso=np.array(list(map(_chance, binner._bins.values(), binner.woe_.values()))),
        at_least=0,
    )
    return Member(intercept, FittedBins.from_state(binner.to_state()), woe_slopes=slopes)


def _chance(bins: Bins, woe: np.ndarray) -> float:
    free = max(int(np.count_nonzero(woe)) - 1, 0)
    if isinstance(bins, Groups):
        return max(CHANCE_PER_GROUP * free, sum(map(len, bins.groups)) - 1)
    return CHANCE_PER_INTERVAL * free


def sub_feature_logistics(
    subsamples: Sequence[Subsample], binner: SubFeatureBinner, rough: bool = True
) -> list[Member]:
    """Fit a scorecard on each subsample, with bins that have not seen its held-out rows.

    `binner`, fitted on all rows, says which columns are categories: a subsample may lack the few
    words that show it.
    """
    ordered = binner.ordered_features()
    categories = [name for name in binner.woe_ if name not in ordered]
    template = clone(binner).set_params(categorical=categories)
    return side_by_side(
        lambda s: sub_feature_logistic(s.seen, fit_binner(s.real, template, rough)), subsamples
    )


def rank_logistic(
    rows: Rows,
    matrix: np.ndarray,
    ridge: float,
    signs: np.ndarray | None = None,
    start: Member | None = None,
) -> Member:
    """A ridge regression on ranks, which is found sooner from the `start` of a similar one."""
    near = (start.rank_slopes, start.intercept) if start else None
    slopes, intercept = fit_logistic(
        matrix, rows.defaulted, rows.weight, ridge=ridge, signs=signs, start=near
    )
    return Member(intercept, rank_slopes=slopes)


def rank_logistics(subsamples: Sequence[Subsample]) -> list[Member]:
    """Fit a regression on each subsample, easing the penalty while the held-out loss falls."""

    def fit(ridge: float, k: int) -> Member:
        each, start = subsamples[k], best[k] if best else None
        return rank_logistic(each.seen, each.seen_matrix, ridge, each.signs, start)

    best: list[Member] = []
    least = np.inf
    for ridge in RIDGES:
        members = side_by_side(partial(fit, ridge), range(len(subsamples)))
        loss = pooled_loss(subsamples, list(map(Subsample.held_log_odds, subsamples, members)))
        if loss > least - NEGLIGIBLE_LOSS:
            break
        best, least = members, loss
    return best
