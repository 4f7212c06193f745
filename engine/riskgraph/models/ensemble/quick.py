"""One cheap fit that ranks loans much as the ensemble does."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from riskgraph.models.ensemble.boosting import Booster
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.subsamples import draw
from riskgraph.models.ensemble.symmetric import Symmetric
from riskgraph.models.estimator import DefaultClassifier, as_labels, two_classes
from riskgraph.models.logistic import fit_logistic
from riskgraph.models.raw_values import as_frame
from riskgraph.models.rows import Rows
from riskgraph.threads import one_blas_thread

RIDGE = 50.0
# A penalty that holds a slope where it is put.
RIGID = 1e9
ROUNDS = 40
# No rows are held out to stop on. A split's gain is about a chi-squared statistic, so a floor on
# it lets the trees die away once only noise is left.
TREES = Symmetric(rate=0.3, depth=5, columns=0.5, most_rows=8000, least_split=2.5)


def quick_member(
    rows: Rows, matrix: np.ndarray, seed: int, trees: bool, offset: bool = False
) -> Member:
    """A regression on a matrix of ranks, with `trees` on top.

    If `offset`, the first column holds another model's log-odds, which this one only adds to.
    """
    first = (np.arange(matrix.shape[1]) == 0) & offset
    ridge = np.where(first, RIGID, RIDGE)
    with one_blas_thread():
        slopes, intercept = fit_logistic(
            matrix, rows.defaulted, rows.weight, ridge=ridge, prior=first.astype(float)
        )
    member = Member(intercept, rank_slopes=slopes)
    if not trees:
        return member
    booster = Booster(rows, matrix, member, TREES, seed)
    booster.grow(ROUNDS // 2 if offset else ROUNDS)
    return booster.member()


class QuickModel(DefaultClassifier):
    """Boosted trees on top of a logistic regression on ranks, with nothing tuned or held out.

    It serves where many fits are needed, as in comparing groups of features. Without `trees` it
    ranks as a scorecard does. Its probabilities are roughly calibrated, and `cutoff_` is 0.5.
    """

    cutoff_ = 0.5

    def __init__(self, random_state: int | None = 0, trees: bool = True):
        self.trees = trees
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a raw table. y is 1 for a default."""
        frame = as_frame(X)
        labels = as_labels(y, len(frame))
        self._learn_layout(frame, isinstance(X, pd.DataFrame), two_classes(labels))
        rows = Rows.of(frame, labels == self.classes_[1], sample_weight)
        self._ranks, matrix = Ranks.fit(rows.frame)
        sample = draw(rows, matrix, np.zeros(len(rows), dtype=bool), self._seed())
        self._member = quick_member(sample.seen, sample.seen_matrix, sample.seed, self.trees)
        return self

    def to_state(self) -> dict[str, Any]:
        return {
            "layout": self._layout(),
            "settings": self.get_params(),
            "ranks": self._ranks.to_state(),
            "member": self._member.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["settings"])
        model._restore_layout(state["layout"])
        model._ranks = Ranks.from_state(state["ranks"])
        model._member = Member.from_state(state["member"])
        return model

    def _probability(self, frame: pd.DataFrame) -> np.ndarray:
        return expit(self._member.log_odds(frame, self._ranks.matrix(frame)))
