"""Each borrower's own probability of default, from a model that never saw that borrower."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.timeline.loan_status import UNLABELLED
from riskgraph.timeline.splits import folds

FOLDS = 4
# With fewer defaults than this to learn from, a fold gets their rate alone.
FEWEST_DEFAULTS = 10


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
        from riskgraph.pipeline.prior_fitting import fit_folds

        seen = values[known], label[known], weight[known]
        held_out = {k: fold[known] == k for k in np.flatnonzero(enough).tolist()}
        ranks, fitted = fit_folds(*seen, held_out, seed, tuned and all(enough), directions)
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
        return pd.Series(prior).groupby(borrowers.array).mean()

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
