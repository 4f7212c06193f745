"""From features to pds, decisions, grades and reasons. Every score file is made here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Reason
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.vote import Vote, Votes
from riskgraph.models.grades import Grades
from riskgraph.pipeline.columns import Columns
from riskgraph.pipeline.drivers import Drivers, Reasoner

DECISIONS = np.array(["accept", "reject"], object)


@dataclass(frozen=True)
class Decider:
    """A saved model's vote and words, with today's grades and reason codes, as plain data.

    Throughout, `seen` holds the rows' own features and those that the model sees.
    """

    vote: Vote
    cutoff: float
    grade_bounds: int | list[float] | dict[str, float] | None
    reasoner: Reasoner
    codes: dict[str, Reason]
    combinations: list[Combination]

    @cached_property
    def grades(self) -> Grades:
        return Grades(self.grade_bounds)

    def widened(self, seen: Columns) -> Columns:
        """With the columns that the estimator works out for itself."""
        return seen | {each.name: each.values(seen) for each in self.combinations}

    def drivers(
        self, seen: Columns, borrowers: np.ndarray, blame: pd.DataFrame | None
    ) -> tuple[Votes, Drivers]:
        """The rows' votes, and what their features and named counterparties add to them."""
        seen = self.widened(seen)
        votes = self.vote.cast(seen, len(borrowers))
        parts = votes.contributions
        return votes, self.reasoner.drivers(self.vote.names, parts, seen, borrowers, blame)

    def decisions(
        self, loans: np.ndarray, borrowers: np.ndarray, probability: np.ndarray
    ) -> Columns:
        """The columns that every score file starts with."""
        return {
            "loan_id": loans,
            "borrower_id": borrowers,
            "pd": probability,
            "decision": DECISIONS.take(probability >= self.cutoff),
            "grade": self.grades.assign(probability),
        }

    def reasons(self, drivers: Drivers, probability: np.ndarray) -> Columns:
        """The columns `reason_1`, `reason_2` and so on."""
        reasons = self.reasoner.reasons(drivers, probability >= self.cutoff, self.codes)
        return {f"reason_{place}": column for place, column in enumerate(reasons.T, 1)}
