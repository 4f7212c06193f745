"""Boost trees on top of a member: with LightGBM, or symmetric ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from riskgraph.models.boosting_library import import_lightgbm
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.subsamples import Subsample, pooled_outcomes
from riskgraph.models.ensemble.symmetric import Symmetric, SymmetricGrower
from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.logistic import base_rate, log_loss
from riskgraph.models.rows import Rows
from riskgraph.threads import CORES, side_by_side

# Trees that start from a regression, so need only learn what it missed.
SYMMETRIC = Symmetric()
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
    "bin_construct_sample_cnt": 8000,
}
_ALWAYS = {
    "objective": "binary",
    "num_threads": 1,
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "monotone_constraints_method": "intermediate",
}

ROUNDS_PER_STEP = 10
MOST_STEPS = 30
# Boosting ends past this many times the steps of the least loss. A patient run takes some more.
OVERRUN, PATIENCE = 1.3, 1.5
# A step that lowers the loss by a smaller share than this is not worth its time in scoring.
NEGLIGIBLE_GAIN = 3e-4
# Trees that still gain this much after the first steps have far to go, so their pace quickens.
BRISK_GAIN = 2e-3
STEADY_STEPS = 6
QUICKENING = 0.125


# The settings of LightGBM's trees, or of symmetric ones.
Shape = dict[str, Any] | Symmetric


class LightGrower:
    """Grows LightGBM's trees, which add to the log-odds `offset` and keep to the `signs`."""

    def __init__(
        self,
        rows: Rows,
        matrix: np.ndarray,
        offset: np.ndarray,
        signs: np.ndarray,
        seed: int,
        shape: dict[str, Any],
    ):
        lightgbm = import_lightgbm()
        self._rate: float = shape["learning_rate"]
        # A tree that is dealt a single column can find no interaction.
        two_columns = 2 / max(int(np.count_nonzero(np.ptp(matrix, axis=0))), 2)
        share = max(shape["feature_fraction"], two_columns)
        settings = _ALWAYS | shape | {"feature_fraction": share, "seed": seed}
        settings |= {"monotone_constraints": signs.tolist()} if signs.any() else {}
        data = lightgbm.Dataset(
            matrix, rows.defaulted, weight=rows.weight, init_score=offset, params=settings
        )
        self._model = lightgbm.Booster(settings, data)
        self._can_split = any(map(data.feature_num_bin, range(matrix.shape[1])))

    def grow(self, rounds: int, pace: float) -> Trees:
        earlier = self._model.current_iteration()
        if self._can_split:
            # LightGBM keeps its verbosity by thread, and this may be a new one.
            self._model.reset_parameter({"verbosity": -1, "learning_rate": pace * self._rate})
            for _ in range(rounds):
                self._model.update()
        if self._model.current_iteration() == earlier:  # a round that finds no split adds no tree
            return Trees.joined([])
        return Trees.from_lightgbm(self._model.model_to_string(start_iteration=earlier))


class Booster:
    """Boosts trees on top of the member `start`, some rounds at a time, on one thread.

    `signs` binds the columns of `matrix`. The grouped categories after them stay free.
    """

    def __init__(
        self,
        rows: Rows,
        matrix: np.ndarray,
        start: Member,
        shape: Shape,
        seed: int = 0,
        signs: np.ndarray | None = None,
    ):
        offset, wide = start.log_odds(rows.frame, matrix), start.tree_matrix(rows.frame, matrix)
        bound = np.zeros(wide.shape[1], np.int64)
        bound[: matrix.shape[1]] = 0 if signs is None else signs
        grower: Any = SymmetricGrower if isinstance(shape, Symmetric) else LightGrower
        self._grower, self._start = grower(rows, wide, offset, bound, seed, shape), start
        self._steps: list[Trees] = []

    def grow(self, rounds: int, pace: float = 1.0) -> Trees:
        """Add a step of trees, at `pace` times the learning rate, and return them."""
        self._steps.append(self._grower.grow(rounds, pace))
        return self._steps[-1]

    def member(self, factor: float = 1.0) -> Member:
        """The starting member with the trees added, times `factor`."""
        trees = Trees.joined(self._steps).times(factor)
        return replace(self._start, trees=(trees,)) if len(trees.roots) else self._start


def average_member(rows: Rows) -> Member:
    """The member that gives every loan the default rate."""
    return Member(float(logit(base_rate(rows.defaulted, rows.weight))))


def boosted_members(
    subsamples: Sequence[Subsample], starts: Sequence[Member], shape: Shape, patient: bool = False
) -> list[Member]:
    """Boost a member on each subsample, in step, until the pooled held-out loss stops falling.

    Stopping each on its own held-out rows would be noisy, and would flatter it on those rows.
    Trees grow too sure before they stop learning to rank, so they run on past the least loss,
    further if `patient`, and are then scaled down as far as those rows ask.
    """

    def begin(k: int) -> Booster:
        its = subsamples[k]
        return Booster(its.seen, its.seen_matrix, starts[k], shape, its.seed, its.signs)

    def advance(k: int) -> np.ndarray:
        return boosters[k].grow(ROUNDS_PER_STEP, pace).log_odds(matrices[k])

    each = range(len(subsamples))
    boosters = side_by_side(begin, each)
    matrices = [
        starts[k].tree_matrix(s.held.frame, s.held_matrix) for k, s in enumerate(subsamples)
    ]
    held = pooled_outcomes(subsamples)
    start = np.concatenate(list(map(Subsample.held_log_odds, subsamples, starts)))
    added, least, best, pace, factor = np.zeros(len(start)), np.inf, 0, 1.0, 1.0
    for steps in range(1, MOST_STEPS + 1):
        added += np.concatenate(side_by_side(advance, each, CORES))
        factor = _better_factor(factor, start, added, *held)
        loss = log_loss(start + factor * added, *held)
        if steps > STEADY_STEPS and loss < least * (1 - BRISK_GAIN):
            pace += QUICKENING
        if loss < least * (1 - NEGLIGIBLE_GAIN * (steps - best)):
            least, best = loss, steps
        elif steps > best * OVERRUN + patient * PATIENCE:
            break
    return [booster.member(factor) for booster in boosters]


def _better_factor(
    factor: float, start: np.ndarray, added: np.ndarray, defaulted: np.ndarray, weight: np.ndarray
) -> float:
    """A step of Newton's towards the factor of `added` with the least loss, which is at most 1."""
    probability, pull = expit(start + factor * added), weight * added
    curvature = (pull * added * probability * (1 - probability)).sum() + 1e-9
    return float(np.clip(factor + (pull * (defaulted - probability)).sum() / curvature, 0.1, 1))
