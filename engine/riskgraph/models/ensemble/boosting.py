"""The kinds of member that LightGBM grows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from riskgraph.models.boosting_library import import_lightgbm
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.subsamples import Subsample, pooled_loss
from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.logistic import base_rate
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side

# Trees that seek the best cuts. They start from a regression, so need only learn what it missed.
GREEDY = {
    "learning_rate": 0.07,
    "num_leaves": 31,
    "max_depth": 8,
    "min_data_in_leaf": 10,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
}
# Trees that try one random cut per feature. Their errors differ, and they sum to smooth surfaces.
RANDOMISED = {
    "learning_rate": 0.12,
    "num_leaves": 48,
    "max_depth": 12,
    "min_data_in_leaf": 3,
    "lambda_l2": 3,
    "feature_fraction": 0.6,
    "extra_trees": True,
    "max_bin": 127,
}
_ALWAYS = {
    "objective": "binary",
    "num_threads": 1,
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
}

ROUNDS_PER_STEP = 10
MOST_STEPS = 35
PATIENCE = 2
# A step that lowers the loss by a smaller share than this is not worth its time in scoring.
NEGLIGIBLE_GAIN = 3e-4
# Trees that still gain this much after the first steps have far to go, so their pace quickens.
BRISK_GAIN = 5e-3
STEADY_STEPS = 8
QUICKENING = 0.125


class Booster:
    """Boosts trees on top of the member `start`, some rounds at a time, on one thread."""

    def __init__(self, rows: Rows, matrix: np.ndarray, start: Member, settings: dict[str, Any]):
        lightgbm = import_lightgbm()
        self._rate: float = settings["learning_rate"]
        offset = start.log_odds(rows.frame, matrix)
        matrix = start.tree_matrix(rows.frame, matrix)
        # A tree that is dealt a single column can find no interaction.
        two_columns = 2 / max(int(np.count_nonzero(np.ptp(matrix, axis=0))), 2)
        share = max(settings["feature_fraction"], two_columns)
        settings = _ALWAYS | settings | {"feature_fraction": share}
        data = lightgbm.Dataset(
            matrix, rows.defaulted, weight=rows.weight, init_score=offset, params=settings
        )
        self._start = start
        self._model = lightgbm.Booster(settings, data)
        self._earlier_trees = 0
        self._can_split = any(map(data.feature_num_bin, range(matrix.shape[1])))

    def grow(self, rounds: int, pace: float = 1.0) -> None:
        """Add trees, at `pace` times the learning rate."""
        if not self._can_split:
            return
        # LightGBM keeps its verbosity by thread, and this may be a new one.
        self._model.reset_parameter({"verbosity": -1, "learning_rate": pace * self._rate})
        self._earlier_trees = self.size
        for _ in range(rounds):
            self._model.update()

    @property
    def size(self) -> int:
        """The number of trees. A round that finds no split adds none."""
        return self._model.current_iteration()

    def last_growth(self, matrix: np.ndarray) -> np.ndarray:
        """The log-odds that the last call of `grow` added."""
        if self.size == self._earlier_trees or not len(matrix):
            return np.zeros(len(matrix))
        first = self._earlier_trees
        return np.asarray(self._model.predict(matrix, first, raw_score=True, num_threads=1))

    def member(self, size: int) -> Member:
        """The starting member with the first `size` trees added."""
        if not size:
            return self._start
        return replace(self._start, trees=(Trees.from_lightgbm(self._model.model_to_string(size)),))


def average_member(rows: Rows) -> Member:
    """The member that gives every loan the default rate."""
    return Member(float(logit(base_rate(rows.defaulted, rows.weight))))


def _constraints(signs: np.ndarray | None, start: Member) -> dict[str, Any]:
    """The settings that bind trees to `signs`. The grouped categories after them stay free."""
    if signs is None or not signs.any():
        return {}
    return {
        "monotone_constraints": signs.tolist() + [0] * len(start.grouped),
        "monotone_constraints_method": "intermediate",
    }


def boosted_members(
    subsamples: Sequence[Subsample], starts: Sequence[Member], settings: dict[str, Any]
) -> list[Member]:
    """Boost a member on each subsample, in step, while the pooled held-out loss falls.

    Stopping each on its own held-out rows would be noisy, and would flatter it on those rows.
    """

    def begin(k: int) -> Booster:
        subsample = subsamples[k]
        own = settings | {"seed": subsample.seed} | _constraints(subsample.signs, starts[k])
        return Booster(subsample.seen, subsample.seen_matrix, starts[k], own)

    def advance(k: int) -> np.ndarray:
        boosters[k].grow(ROUNDS_PER_STEP, pace)
        return held[k] + boosters[k].last_growth(matrices[k])

    each = range(len(subsamples))
    boosters = side_by_side(begin, each)
    held = list(map(Subsample.held_log_odds, subsamples, starts))
    matrices = [
        starts[k].tree_matrix(s.held.frame, s.held_matrix) for k, s in enumerate(subsamples)
    ]
    least, best_step, pace = np.inf, 0, 1.0
    for step in range(MOST_STEPS):
        held = side_by_side(advance, each)
        loss = pooled_loss(subsamples, held)
        if step >= STEADY_STEPS and loss < least * (1 - BRISK_GAIN):
            pace += QUICKENING
        if loss < least * (1 - NEGLIGIBLE_GAIN * (step - best_step)):
            least, best_step, sizes = loss, step, [booster.size for booster in boosters]
        elif step - best_step >= PATIENCE:
            break
    return list(map(Booster.member, boosters, sizes))
