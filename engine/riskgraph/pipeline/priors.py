"""Each borrower's own probability of default, from a model that never saw that borrower."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from riskgraph.models.ensemble.boosting import SYMMETRIC, boosted_members
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.subsamples import Subsample, draw, pooled_loss
from riskgraph.models.logistic import fit_logistic
from riskgraph.models.rows import Rows
from riskgraph.threads import one_blas_thread, side_by_side
from riskgraph.timeline.loan_status import UNLABELLED
from riskgraph.timeline.splits import folds

FOLDS = 4
# With fewer defaults than this to learn from, a fold gets their rate alone.
FEWEST_DEFAULTS = 10
# Trees are used only if they lower the held-out log loss by this share.
LEAST_GAIN = 0.003
# The first is used untuned.
RIDGES = (60.0, 250.0, 15.0)


@dataclass(frozen=True)
class Priors:
    """For each fold of borrowers, a model and a default rate learned from the other folds."""

    columns: list[str]
    ranks: Ranks | None
    members: list[Member | None]
    rates: list[float]
    seed: int

    @classmethod
    def fit(
        cls,
        rows: pd.DataFrame,
        values: pd.DataFrame,
        label: np.ndarray,
        seed: int,
        tuned: bool,
        directions: Mapping[str, str] | None = None,
    ) -> Self:
        """Fit each fold's model on the labelled rows of the other folds.

        Unless `tuned`, the penalty is fixed, so a fold's outcomes have no say in its model at all.
        """
        fold, weight = folds(rows["borrower"], FOLDS, seed), rows["weight"].to_numpy()
        known = (label != UNLABELLED) & (weight > 0)
        others = [known & (fold != number) for number in range(FOLDS)]
        rates = [float(np.average(label[fit], weights=weight[fit])) for fit in others]
        enough = [np.bincount(label[fit], minlength=2).min() >= FEWEST_DEFAULTS for fit in others]
        if not (values.shape[1] and any(enough)):
            return cls(list(values.columns), None, [None] * FOLDS, rates, seed)
        seen = Rows.of(values[known], label[known], weight[known])
        ranks, matrix = Ranks.fit(seen.frame, directions=directions)
        signs = ranks.signs(directions or {})
        numbers = np.flatnonzero(enough).tolist()
        samples = [
            draw(seen, matrix, fold[known][seen.position] == k, seed, signs) for k in numbers
        ]
        with one_blas_thread():
            fitted = dict(zip(numbers, _members(samples, tuned and all(enough)), strict=True))
        return cls(list(values.columns), ranks, list(map(fitted.get, range(FOLDS))), rates, seed)

    def folds(self, borrowers: pd.Series | pd.Index) -> np.ndarray:
        return folds(borrowers, FOLDS, self.seed)

    def by_row(
        self, borrowers: pd.Series, values: pd.DataFrame, blind_to: int | None = None
    ) -> np.ndarray:
        """Each row's prior, from its own fold's model or else from that of the fold `blind_to`."""
        fold = self.folds(borrowers) if blind_to is None else np.full(len(borrowers), blind_to)
        prior = np.array(self.rates)[fold]
        for number, member in enumerate(self.members):
            if self.ranks is not None and member is not None and (chosen := fold == number).any():
                frame = values.loc[chosen, self.columns]
                prior[chosen] = expit(member.log_odds(frame, self.ranks.matrix(frame)))
        return prior

    def by_borrower(
        self, borrowers: pd.Series, values: pd.DataFrame, blind_to: int | None = None
    ) -> pd.Series:
        """The mean prior of each borrower's rows."""
        prior = self.by_row(borrowers, values, blind_to)
        return pd.Series(prior).groupby(borrowers.to_numpy()).mean()

    def rate(self, blind_to: int | None = None) -> float:
        """The prior of a party that has no loan."""
        return float(np.mean(self.rates)) if blind_to is None else self.rates[blind_to]

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {
            "ranks": self.ranks and self.ranks.to_state(),
            "members": [member and member.to_state() for member in self.members],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        ranks = state["ranks"] and Ranks.from_state(state["ranks"])
        members = [member and Member.from_state(member) for member in state["members"]]
        return cls(state["columns"], ranks, members, state["rates"], state["seed"])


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
