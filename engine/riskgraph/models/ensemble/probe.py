"""What held-out rows say of each feature: whether it helps, and whether it runs one way.

An unbound model is fitted for each fold. Each held-out row then has a curve: its log-odds as
one feature runs through its range and the others stay. The curve's mean is the row's score without
the feature, and the nearest rising curve gives its score were the feature bound to rise. So one
fit answers for every feature, and sees those that matter only in combination.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from riskgraph.models.ensemble.boosting import boosted_members
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.regressions import rank_logistic
from riskgraph.models.ensemble.subsamples import Subsample, draw
from riskgraph.models.ensemble.symmetric import Symmetric
from riskgraph.models.logistic import losses
from riskgraph.models.metrics import delong, standard_errors_ahead
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side

FOLDS = 3
RIDGE = 50.0
TREES = Symmetric(rate=0.2, depth=5, columns=0.6, cuts=16, least_split=2.0)
# Those trees leave noise alone, but miss the fine interactions that directions can spoil.
FINE_TREES = Symmetric(rate=0.25, depth=6, columns=0.4, cuts=16, least_split=0.5)
STUMPS = Symmetric(rate=0.5, depth=1, columns=1.0)
CLEAR = 2.0  # standard errors
# Directions are given up if together they cost this much AUC, by this many standard errors.
# The bar is low because the ensemble, with more rows and trees, loses more than the probe does.
MATERIAL_AUC, LIKELY = 0.001, 1.0
LEAST_ERROR = 0.5  # of a log-likelihood, so that a steady but trifling change is never clear
SLOTS = 8
FEW_ROWS = 5000  # with fewer, a first rise in the held-out loss is often chance


@dataclass(frozen=True)
class Evidence:
    """One feature's held-out figures, each for "free", "ascending" and "descending".

    `gain` is the log-likelihood that the feature adds when it is used in that way. `objection` is
    how far that falls short of its gain when free, in standard errors.
    """

    gain: dict[str, float]
    objection: dict[str, float]


class Probe:
    """The unbound models of some rows, whose matrix of `ranks` is `matrix`.

    If `additive`, they have no interactions, as a scorecard has none. `held` is the rows that
    judge them, each with its `fold` and its `log_odds` from the model that did not see it.
    """

    def __init__(self, rows: Rows, ranks: Ranks, matrix: np.ndarray, seed: int, additive: bool):
        fold = rows.folds(FOLDS, seed)
        self._ranks, self._additive = ranks, additive
        self._folds = [draw(rows, matrix, fold == k, seed + k) for k in range(FOLDS)]
        self.held = reduce(Rows.plus, (each.held for each in self._folds))
        self.fold = np.repeat(range(FOLDS), [len(each.held) for each in self._folds])
        self._members = _fit(self._folds, STUMPS if additive else TREES)
        self.log_odds = self._scores(self._members)

    def evidence(self) -> dict[str, Evidence]:
        """What the held-out rows say of each feature."""
        by_fold = side_by_side(
            lambda k: _losses(self._folds[k], self._members[k], self._ranks), range(FOLDS)
        )
        return {
            name: _evidence(np.hstack([each[name] for each in by_fold]), self.held.borrower)
            for name in self._ranks.codings
        }

    def objects_to(self, directions: Mapping[str, str]) -> bool:
        """Whether models that are bound to all these directions at once clearly rank worse."""
        linear = self._scores([replace(member, trees=()) for member in self._members])
        if self._additive or not self._clearly_ahead(self.log_odds, linear):
            return False  # without interactions, `evidence` has seen all that can be lost
        signs = self._ranks.signs(directions)
        bound = _fit([replace(each, signs=signs) for each in self._folds], FINE_TREES)
        return self._clearly_ahead(self._finely, self._scores(bound))

    def lead_with(self, combinations: Sequence[Sequence[Combination]]) -> float:
        """The gain in held-out likelihood from each fold's `combinations`, in standard errors."""
        folds = list(map(_with_combinations, self._folds, combinations))
        wider = np.concatenate(list(map(Subsample.held_log_odds, folds, _fit(folds, TREES))))
        saved = _loss(self.held, self.log_odds) - _loss(self.held, wider)
        return _in_standard_errors(saved, self.held.borrower)

    @cached_property
    def _finely(self) -> np.ndarray:
        return self._scores(_fit(self._folds, FINE_TREES))

    def _scores(self, members: list[Member]) -> np.ndarray:
        return np.concatenate(list(map(Subsample.held_log_odds, self._folds, members)))

    def _clearly_ahead(self, first: np.ndarray, second: np.ndarray) -> bool:
        lead = delong(first, self.held)[0] - delong(second, self.held)[0]
        return lead >= MATERIAL_AUC and standard_errors_ahead(first, second, self.held) >= LIKELY


def _fit(folds: list[Subsample], trees: Symmetric) -> list[Member]:
    starts = side_by_side(lambda s: rank_logistic(s.seen, s.seen_matrix, RIDGE, s.signs), folds)
    return boosted_members(folds, starts, trees, patient=len(folds[0].seen) < FEW_ROWS)


def _with_combinations(subsample: Subsample, combinations: Sequence[Combination]) -> Subsample:
    seen, held = (
        pd.DataFrame({each.name: each.values(rows.frame) for each in combinations})
        for rows in (subsample.seen, subsample.held)
    )
    ranks, matrix = Ranks.fit(seen)
    return replace(
        subsample,
        seen_matrix=np.hstack([subsample.seen_matrix, matrix]),
        held_matrix=np.hstack([subsample.held_matrix, ranks.matrix(held)]),
    )


def _losses(subsample: Subsample, member: Member, ranks: Ranks) -> dict[str, np.ndarray]:
    """By feature, each held-out row's loss without it, and with it free, rising and falling."""
    held, matrix = subsample.held, subsample.held_matrix
    free, by_name = subsample.held_log_odds(member), {}
    for name, columns in ranks.columns.items():
        log_odds = free + _shifts(member, matrix, columns, bool(ranks.codings[name].knots))
        by_name[name] = _loss(held, log_odds)
    return by_name


def _loss(rows: Rows, log_odds: np.ndarray) -> np.ndarray:
    return rows.weight * losses(log_odds, rows.defaulted)


def _shifts(member: Member, matrix: np.ndarray, columns: slice, ordered: bool) -> np.ndarray:
    """What each row's log-odds gain if a feature is taken out, left free, made to rise or fall."""
    shifts = np.zeros((4, len(matrix)))
    if not len(matrix):
        return shifts
    slot, examples, steps = slots(matrix[:, columns], ordered)
    curves, share = _curves(member, matrix, columns, examples), np.bincount(slot) / len(slot)
    curves[np.arange(len(slot)), slot] = 0  # in its own slot a row keeps its own value
    shifts[0] = curves @ share
    for own in range(steps):
        its = curves[slot == own, :steps]
        shifts[2, slot == own] = _rising(its, share[:steps], own)
        shifts[3, slot == own] = -_rising(-its, share[:steps], own)
    return shifts


def slots(values: np.ndarray, ordered: bool) -> tuple[np.ndarray, np.ndarray, int]:
    """Each row's slot, a typical row's values for each slot, and how many slots are in order.

    Amounts fall in slots by rank, and each flag has a slot after them.
    """
    flags = values[:, int(ordered) :]
    key = (flags @ np.arange(SLOTS, SLOTS + flags.shape[1])).astype(int)
    plain = (key == 0) & ordered
    key[plain] = (rankdata(values[plain, 0]) - 0.5) * SLOTS // max(plain.sum(), 1)
    _, slot, counts = np.unique(key, return_inverse=True, return_counts=True)
    middle = np.lexsort((values[:, 0], slot))[counts.cumsum() - 1 - counts // 2]
    return slot, values[middle], len(np.unique(slot[plain]))


def _curves(member: Member, matrix: np.ndarray, columns: slice, examples: np.ndarray) -> np.ndarray:
    """The change in each row's log-odds were its `columns` those of each example."""
    slopes = member.rank_slopes[columns]
    curves = examples @ slopes - (matrix[:, columns] @ slopes)[:, None]
    for trees in (each.splitting_on(columns) for each in member.trees):
        changed, before = matrix.copy(), trees.log_odds(matrix)
        for position, example in enumerate(examples):
            changed[:, columns] = example
            curves[:, position] += trees.log_odds(changed) - before
    return curves


def _rising(curves: np.ndarray, share: np.ndarray, at: int) -> np.ndarray:
    """Each curve's isotonic regression at one slot: the max-min of the means around the slot."""
    weights = np.append(0, share).cumsum()
    sums = np.vstack([np.zeros(len(curves)), (curves * share).T.cumsum(axis=0)])
    spans = weights[at + 1 :] - weights[: at + 1, None]
    return ((sums[at + 1 :] - sums[: at + 1, None]) / spans[..., None]).min(axis=1).max(axis=0)


def _evidence(by_use: np.ndarray, borrower: np.ndarray) -> Evidence:
    without, free = by_use[:2]
    gain, objection = {}, {}
    for direction, loss in zip(("free", "ascending", "descending"), by_use[1:], strict=True):
        gain[direction] = float((without - loss).sum())
        objection[direction] = _in_standard_errors(loss - free, borrower)
    return Evidence(gain, objection)


def _in_standard_errors(values: np.ndarray, borrower: np.ndarray) -> float:
    """The sum of the values over its standard error, with a borrower's rows counted as one."""
    sums = np.bincount(borrower, values)
    return float(sums.sum() / np.sqrt(sums @ sums + LEAST_ERROR**2))
