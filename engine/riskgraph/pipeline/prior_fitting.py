"""Fitting the priors' models. It needs scikit-learn, which scoring with them does not."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from riskgraph.models.ensemble.boosting import SYMMETRIC, boosted_members
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.subsamples import Subsample, draw, pooled_loss
from riskgraph.models.logistic import fit_logistic
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side, working_on

# Trees are used only if they lower the held-out log loss by this share.
LEAST_GAIN = 0.003
# The first is used untuned.
RIDGES = (60.0, 250.0, 15.0)


def fit_folds(
    values: pd.DataFrame,
    label: np.ndarray,
    weight: np.ndarray,
    held_out: dict[int, np.ndarray],
    seed: int,
    tuned: bool,
    directions: Mapping[str, str] | None,
) -> tuple[Ranks, dict[int, Member]]:
    """For each fold, a model of all the rows but those that it has `held_out`."""
    seen = Rows.of(values, label, weight)
    ranks, matrix = Ranks.fit(seen.frame, directions=directions)
    signs = ranks.signs(directions or {})
    samples = [draw(seen, matrix, held[seen.position], seed, signs) for held in held_out.values()]
    with working_on(len(seen)):
        return ranks, dict(zip(held_out, _members(samples, tuned), strict=True))


def _members(samples: list[Subsample], tuned: bool) -> list[Member]:
    """A regression for each subsample, with trees on top where they clearly help."""

    def regressions(ridge: float) -> list[Member]:
        return side_by_side(lambda sample: _regression(sample, ridge), samples)

    def loss(members: list[Member]) -> float:
        return pooled_loss(samples, list(map(Subsample.held_log_odds, samples, members)))

    if not tuned:
        return regressions(RIDGES[0])
    plain = min(map(regressions, RIDGES), key=loss)
    boosted = boosted_members(samples, plain, SYMMETRIC._replace(depth=5))
    return boosted if loss(boosted) < loss(plain) * (1 - LEAST_GAIN) else plain


def _regression(sample: Subsample, ridge: float) -> Member:
    """An adaptive ridge: the penalty moves from the few columns that matter to the many others."""
    rows, matrix = sample.seen, sample.seen_matrix
    spread, size = matrix.std(axis=0), np.ones(matrix.shape[1])
    for _ in range(3):
        penalty = ridge * size.mean() / size
        slopes, intercept = fit_logistic(
            matrix, rows.defaulted, rows.weight, ridge=penalty, signs=sample.signs
        )
        effect = (slopes * spread) ** 2
        size = effect + effect.mean() / 4 + 1e-12
    return Member(intercept, rank_slopes=slopes)
