"""How firms fail in a generated economy, month by month.

It is deliberately not the cascade that riskgraph fits. A loss builds up as pressure that is felt
some months later, and raises the monthly hazard of default while it lasts.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

Mechanism = Literal["mixed", "customer", "supplier", "guarantee", "threshold"]

# The hazard, summed over time, from losing all customers, all suppliers, or one guaranteed firm.
INCOMING_HAZARDS: dict[Mechanism, tuple[float, float, float]] = {
    "mixed": (0.9, 0.2, 0.5),
    "customer": (1.2, 0, 0),
    "supplier": (0, 1.5, 0),
    "guarantee": (0, 0, 1.2),
    "threshold": (1, 0, 0),
}
# A loss passes through two stages, leaving each at this monthly rate: eight months' delay in all.
EASING = 0.25
# Under "threshold", a firm shrugs off a smaller loss of income and is in crisis above it.
BEARABLE_LOSS, CRISIS_HAZARD = 0.3, 0.13
CHURN_HAZARD, CHURN_CONTAGION = 0.0015, 0.7
NEVER = np.iinfo(np.int32).max


@dataclass
class FirmState:
    """Arrays of firms by runs. `fresh` and `felt` are the two stages of recent losses."""

    gone: np.ndarray
    fresh: np.ndarray
    felt: np.ndarray
    tempted: np.ndarray

    @classmethod
    def calm(cls, firms: int) -> "FirmState":
        return cls(np.zeros((firms, 1), dtype=bool), *np.zeros((3, firms, 1)))

    def repeated(self, runs: int) -> "FirmState":
        return FirmState(*(np.repeat(array, runs, axis=1) for array in vars(self).values()))


@dataclass(frozen=True)
class FailureModel:
    """The true process by which the firms of a generated economy fail or leave.

    Attributes:
        income: Monthly amounts; rows receive from columns.
        guarantees: Rows guarantee columns.
        joined: The month in which each firm starts to trade.
        borrowed: The month of its first loan. It can fail or leave from the month after.
        own_hazard: Its monthly hazard of failing by itself.
        fragility: Multiplies the hazard that comes from others.
    """

    mechanism: Mechanism
    income: sparse.csr_array
    guarantees: sparse.csr_array
    joined: np.ndarray
    borrowed: np.ndarray
    own_hazard: np.ndarray
    fragility: np.ndarray

    def history(self, months: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The months in which firms failed, and those in which they left for another bank."""
        state = FirmState.calm(len(self.joined))
        failed, churned = np.full((2, len(self.joined)), NEVER)
        for month in range(months):
            failing, leaving = self._draw(state, month, self._risk(state, month), rng)
            failed[failing[:, 0]], churned[leaving[:, 0]] = month, month
            self._advance(state, month, failing, leaving)
        return failed, churned

    def replay(self, failed: np.ndarray, churned: np.ndarray, months: int) -> FirmState:
        """The state after the first `months` months of a history."""
        state = FirmState.calm(len(self.joined))
        for month in range(months):
            self._advance(state, month, (failed == month)[:, None], (churned == month)[:, None])
        return state

    def outlook(self, state: FirmState, months: range, rng: np.random.Generator) -> np.ndarray:
        """Each firm's chance of failing in `months`, averaged over the state's runs.

        Summing a run's monthly risks has the same mean as counting its failures, and less noise.
        """
        chance = np.zeros(len(self.joined))
        for month in months:
            risk = self._risk(state, month)
            chance += risk.mean(axis=1)
            self._advance(state, month, *self._draw(state, month, risk, rng))
        return chance

    def _exposed(self, state: FirmState, month: int) -> np.ndarray:
        return (self.borrowed < month)[:, None] & ~state.gone

    def _risk(self, state: FirmState, month: int) -> np.ndarray:
        if self.mechanism == "threshold":
            pressure = CRISIS_HAZARD * (state.fresh + state.felt > BEARABLE_LOSS)
        else:
            pressure = EASING * state.felt
        hazard = self.own_hazard[:, None] + self.fragility[:, None] * pressure
        return -np.expm1(-hazard) * self._exposed(state, month)

    def _draw(
        self, state: FirmState, month: int, risk: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        luck = rng.random(risk.shape)
        failing = luck < risk
        restless = CHURN_HAZARD + EASING / 2 * self.fragility[:, None] * state.tempted
        return failing, (luck > 1 - restless) & self._exposed(state, month) & ~failing

    def _advance(
        self, state: FirmState, month: int, failing: np.ndarray, leaving: np.ndarray
    ) -> None:
        trading = (self.joined <= month)[:, None] & ~state.gone
        inflow, outflow = self.income @ trading + 1e-9, self.income.T @ trading + 1e-9
        customer, supplier, guarantee = INCOMING_HAZARDS[self.mechanism]
        loss = customer * (self.income @ failing) / inflow
        loss += supplier * (self.income.T @ failing) / outflow
        loss += guarantee * (self.guarantees @ failing)
        state.felt += EASING * (state.fresh - state.felt)
        state.fresh += loss * trading - EASING * state.fresh
        state.tempted += (
            CHURN_CONTAGION * trading * (self.income @ leaving) / inflow
            - EASING / 2 * state.tempted
        )
        state.gone |= failing | leaving
