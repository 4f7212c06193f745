"""The rows that each member learns from, and those it is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskgraph.models.ensemble.members import Member
from riskgraph.models.logistic import calibrate, log_loss
from riskgraph.models.metrics import delong
from riskgraph.models.rows import Rows

# Past five goods to a default, more goods cost time and tell little.
GOODS_PER_DEFAULT = 5
FEWEST_GOODS = 5000


@dataclass(frozen=True)
class Subsample:
    """Rows to learn from and rows held out, each with its matrix of ranks.

    `real` is those of the `seen` rows whose outcomes are known and not guessed. `signs` has 1
    for each column of the matrix that may only raise the pd, and -1 if it may only lower it.
    """

    real: Rows
    seen: Rows
    seen_matrix: np.ndarray
    held: Rows
    held_matrix: np.ndarray
    seed: int
    signs: np.ndarray | None = None

    def plus(self, rows: Rows, matrix: np.ndarray) -> "Subsample":
        """A copy that also learns from `rows`, whose outcomes are guessed."""
        stacked = np.vstack([self.seen_matrix, matrix])
        return replace(self, seen=self.seen.plus(rows), seen_matrix=stacked)

    def held_log_odds(self, member: Member) -> np.ndarray:
        return member.log_odds(self.held.frame, self.held_matrix)

    def held_auc(self, score: np.ndarray) -> float:
        return delong(score, self.held)[0]

    def held_loss(self, log_odds: np.ndarray) -> float:
        return log_loss(log_odds, self.held.defaulted, self.held.weight)


def draw(
    rows: Rows, matrix: np.ndarray, held: np.ndarray, seed: int, signs: np.ndarray | None = None
) -> Subsample:
    """Hold out the rows of the mask `held`; of the rest, take every default and some goods.

    The goods drawn weigh as much as all would, so a model fitted on them sees the true rate.
    """
    defaults, goods = (np.flatnonzero(~held & (rows.defaulted == outcome)) for outcome in (1, 0))
    good_weight = rows.weight[goods].sum()
    wanted = max(GOODS_PER_DEFAULT * len(defaults), FEWEST_GOODS)
    chosen = np.sort(np.r_[defaults, np.random.default_rng(seed).permutation(goods)[:wanted]])
    seen = rows.take(chosen)
    seen.weight[seen.defaulted == 0] *= good_weight / seen.weight[seen.defaulted == 0].sum()
    return Subsample(
        seen, seen, matrix[chosen], rows.take(np.flatnonzero(held)), matrix[held], seed, signs
    )


def pooled_loss(subsamples: Sequence[Subsample], log_odds: Sequence[np.ndarray]) -> float:
    """The log loss over every subsample's held-out rows, which is steadier than any one's."""
    return sum(map(Subsample.held_loss, subsamples, log_odds))


def pooled_calibration(
    subsamples: Sequence[Subsample], scores: Sequence[np.ndarray]
) -> tuple[np.ndarray, float]:
    """Weights and an intercept for columns of log-odds, given on each subsample's held-out rows."""
    return calibrate(np.vstack(scores), *pooled_outcomes(subsamples))


def pooled_outcomes(subsamples: Sequence[Subsample]) -> tuple[np.ndarray, np.ndarray]:
    """The outcome and the weight of every subsample's held-out rows."""
    defaulted = np.concatenate([subsample.held.defaulted for subsample in subsamples])
    return defaulted, np.concatenate([subsample.held.weight for subsample in subsamples])
