"""What a saved ensemble or scorecard needs in order to score, read without scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from riskgraph.models.binning.fitted import FittedBins
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.vote import Vote


@dataclass(frozen=True)
class SavedCommittee:
    """The parts of a committee. Its `vote` scores with them.

    `binner` has the bins of all training rows, which describe the features and combinations.
    `records` describes each member.
    """

    ranks: Ranks
    members: list[Member]
    combinations: list[Combination]
    binner: FittedBins
    cutoff: float
    records: list[dict[str, Any]]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """From what `Committee.to_state` returned."""
        return cls(
            Ranks.from_state(state["ranks"]),
            list(map(Member.from_state, state["members"])),
            [Combination(**each) for each in state.get("combinations", [])],
            FittedBins.from_state(state["binner"]),
            state["cutoff"],
            state["records"],
        )

    @cached_property
    def vote(self) -> Vote:
        return Vote.of(self.ranks, self.members)
