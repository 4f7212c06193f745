"""One voter: a sum of log-odds from sub-features, ranks and trees."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.fitted import FittedBins
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.trees import Trees


@dataclass(frozen=True)
class Member:
    """The log-odds of default, as a sum of an intercept and any of three parts.

    `woe_slopes` multiply minus the weights of evidence of `binner`, so are never negative.
    `rank_slopes` read the matrix of `Ranks`. `trees` read that and, after it, the weights of
    evidence of the features at the positions `grouped`.
    """

    intercept: float = 0.0
    binner: FittedBins | None = None
    woe_slopes: np.ndarray = field(default_factory=lambda: np.empty(0))
    rank_slopes: np.ndarray = field(default_factory=lambda: np.empty(0))
    trees: tuple[Trees, ...] = ()
    grouped: tuple[int, ...] = ()

    @classmethod
    def blend(cls, members: Sequence["Member"], weights: np.ndarray, intercept: float) -> Self:
        """`intercept` plus a weighted sum of members, whose binners and `grouped` must agree."""
        pairs = list(zip(members, weights.tolist(), strict=True))

        def slopes(name: str) -> np.ndarray:
            parts = [weight * getattr(member, name) for member, weight in pairs]
            return np.atleast_1d(np.sum([part for part in parts if len(part)] or [[]], axis=0))

        return cls(
            intercept + sum(weight * member.intercept for member, weight in pairs),
            next((member.binner for member in members if member.binner is not None), None),
            slopes("woe_slopes"),
            slopes("rank_slopes"),
            tuple(trees.times(weight) for member, weight in pairs for trees in member.trees),
            max((member.grouped for member in members), key=len),
        )

    def log_odds(self, frame: pd.DataFrame, matrix: np.ndarray) -> np.ndarray:
        """The log-odds of rows whose ranks are at hand, as in training. `Vote` scores new loans."""
        total = np.full(len(matrix), self.intercept)
        for at in np.flatnonzero(self.woe_slopes).tolist():
            total -= self.woe_slopes[at] * self._woe(frame, at)
        if len(self.rank_slopes):
            # Unlike BLAS, this gives equal rows equal sums wherever they stand.
            total += np.einsum("ij,j->i", np.ascontiguousarray(matrix), self.rank_slopes)
        matrix = self.tree_matrix(frame, matrix)
        for trees in self.trees:
            total += trees.log_odds(matrix)
        return total

    def tree_matrix(self, frame: pd.DataFrame, matrix: np.ndarray) -> np.ndarray:
        """The columns that the trees read: `matrix`, then the `grouped` weights of evidence."""
        columns = [self._woe(frame, at).astype(matrix.dtype) for at in self.grouped]
        return np.column_stack([matrix, *columns]) if columns else matrix

    def base(self, ranks: Ranks) -> float:
        """The log-odds of a loan that is average in every feature."""
        linear = self.rank_slopes @ ranks.means if len(self.rank_slopes) else 0.0
        return self.intercept + linear + sum(trees.base for trees in self.trees)

    def to_state(self) -> dict[str, Any]:
        return {
            "intercept": float(self.intercept),
            "binner": None if self.binner is None else self.binner.state,
            "woe_slopes": self.woe_slopes.tolist(),
            "rank_slopes": self.rank_slopes.tolist(),
            "trees": [trees.to_state() for trees in self.trees],
            "grouped": list(self.grouped),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            state["intercept"],
            state["binner"] and FittedBins.from_state(state["binner"]),
            np.array(state["woe_slopes"]),
            np.array(state["rank_slopes"]),
            tuple(map(Trees.from_state, state["trees"])),
            tuple(state.get("grouped", ())),
        )

    def _woe(self, frame: pd.DataFrame, position: int) -> np.ndarray:
        assert self.binner is not None
        name = list(self.binner.bins)[position]
        return self.binner.woe_of(name, frame[name])
