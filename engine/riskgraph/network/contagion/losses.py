"""What if parties fail or a segment worsens: new pds, paths of contagion, and the losses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.network.contagion import scenarios
from riskgraph.network.contagion.calibrated import Calibrated, beyond
from riskgraph.network.contagion.scenarios import Outlook
from riskgraph.network.propagation.pairs import either

Positions = Sequence[int] | np.ndarray

LEVELS = (0.95, 0.99, 0.999)
DECIMALS = 9


@dataclass(frozen=True)
class Shift:
    """The book once some loans' odds have changed. `previous` is as in `Shock`."""

    outlook: Outlook
    previous: np.ndarray


@dataclass(frozen=True)
class Shock:
    """The effect of some parties failing today, after any shift.

    Attributes:
        uplift: By party, the chance that it fails because of them, if it would not have anyway.
        before, after: By party, the chance of failing within the horizon.
        loan_pd: By loan, the new pd.
        previous: By party, the one before it on the likeliest path; negative for none.
    """

    uplift: np.ndarray
    before: np.ndarray
    after: np.ndarray
    loan_pd: np.ndarray
    previous: np.ndarray

    def path(self, party: int) -> list[int]:
        """The likeliest path to this party from where the shock began; empty if it is missed."""
        reached = self.uplift[party] > 0 or self.after[party] != self.before[party]
        path = [int(party)] if reached else []
        while path and self.previous[path[-1]] >= 0:
            path.append(int(self.previous[path[-1]]))
        return path[::-1]


def _with_odds(pds: np.ndarray, odds: np.ndarray | float) -> np.ndarray:
    return np.where(pds == 1, 1.0, odds * pds / (1 + (odds - 1) * pds))


def loss_figures(expected: float, losses: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    """The expected loss, and the mean and tail of simulated losses whose weights sum to 1."""
    rows = {"expected loss": expected, "simulated mean": (weight * losses).sum()}
    for level in LEVELS:
        name, tail = f"{100 * level:g}%", scenarios.tail(losses, weight, level)
        rows[f"VaR {name}"], rows[f"expected shortfall {name}"] = tail
    return rows


class StressTest:
    """A loan book on its network, ready for shocks. Parties are positions in `priors`.

    Args:
        edges, priors: As `Cascade.edges` and `Cascade.priors` give them. For a borrower that is in
            no snapshot, append any prior below 1.
        loans: `party`, `pd`, `exposure` and `lgd` of each open loan. The pd is the one that users
            see: it contains contagion, which is not counted again.

    >>> edge = {"source": 0, "target": 1, "probability": 0.2, "if_failed_now": 0.5}
    >>> loan = {"party": 1, "pd": 0.1, "exposure": 1000, "lgd": 0.5}
    >>> test = StressTest(pd.DataFrame([edge]), np.array([0, 0.1]), pd.DataFrame([loan]))
    >>> test.shock([0]).loan_pd.round(3).tolist()
    [0.55]
    """

    def __init__(self, edges: pd.DataFrame, priors: np.ndarray, loans: pd.DataFrame) -> None:
        self._party, self._pds = loans["party"].to_numpy(np.int64), loans["pd"].to_numpy(float)
        self._at_stake = (loans["exposure"] * loans["lgd"]).to_numpy(float)
        if not np.all(np.isfinite(self._at_stake) & (self._pds >= 0) & (self._pds <= 1)):
            raise InputError("A stress test needs an exposure, an lgd and a pd for every loan.")
        if np.any((self._party < 0) | (self._party >= len(priors))):
            raise ValueError("Each loan's party must be a position in priors.")
        self._given, self._parties = (edges, priors, loans), len(priors)
        safest = self._safest(self._pds)
        self._cascade = Calibrated.to(safest, edges, priors)
        self._before = np.where(np.isnan(safest) | (priors == 1), self._cascade.chance, safest)
        self._outlook = Outlook(self._cascade, self._pds)

    def shift(self, odds: np.ndarray | float, others: np.ndarray | float = 1.0) -> Shift:
        """Multiply each loan's odds of default by `odds`, and let the cascade carry the change.

        `others` does the same, by party, for the parties that have no loan. What a loan then gains
        or loses through its counterparties comes on top of its own multiplier.
        """
        cascade, direct = self._cascade, _with_odds(self._pds, odds)
        chance = self._safest(direct)
        chance = np.where(np.isnan(chance), _with_odds(self._before, others), chance)
        # Own risk takes the whole change in the chance of surviving. Only a defaulter is certain.
        own = 1 - (1 - cascade.own) * (1 - chance) / np.maximum(1 - self._before, 1e-12)
        changed = (chance != self._before) & (cascade.own < 1)
        shifted, previous = cascade.with_own(np.where(changed, own.clip(0, 1 - 1e-9), cascade.own))
        was, now = cascade.received[self._party], shifted.received[self._party]
        # A pd below what the borrower received is all contagion, and moves in proportion to it.
        carried = either(beyond(direct, was), now * np.minimum(direct / np.maximum(was, 1e-12), 1))
        pds = np.where(np.abs(now - was) < 10**-DECIMALS, direct, carried)
        return Shift(Outlook(shifted, pds), previous)

    def shock(self, failed: Positions = (), shift: Shift | None = None) -> Shock:
        """Let these parties fail today, on top of a `shift`. A defaulter changes nothing."""
        cascade, pds = shift.outlook if shift else self._outlook
        uplift, previous = cascade.shock(self._newly(failed))
        uplift = uplift.round(DECIMALS)
        shifted = np.where(cascade.chance == self._cascade.chance, self._before, cascade.chance)
        if shift:
            previous = np.where((uplift > 0) | (previous >= 0), previous, shift.previous)
        loan_pd = np.where(uplift[self._party] > 0, either(pds, uplift[self._party]), pds)
        return Shock(uplift, self._before, either(shifted, uplift), loan_pd, previous)

    def losses(
        self,
        failed: Positions = (),
        correlation: float | None = None,
        seed: int = 0,
        shift: Shift | None = None,
    ) -> pd.DataFrame:
        """The book's loss over the horizon, `before` and `after` the `shift` and the failures.

        Expected loss is the sum of pd x exposure x lgd. The other rows come from simulation, in
        which every party's own risk has this `correlation` through a common economy. By default
        it is Basel's for the party's pd before the shock.
        """
        found = self.simulate(failed, correlation, seed, shift)
        sides = {"before": self._pds, "after": self.shock(failed, shift).loan_pd}
        table = {
            side: loss_figures(self.expected_loss(pds), getattr(found, side), found.weight)
            for side, pds in sides.items()
        }
        return pd.DataFrame(table)

    def expected_loss(self, pds: np.ndarray) -> float:
        """The sum of pd x exposure x lgd, with these pds."""
        return float((pds * self._at_stake).sum())

    def simulate(
        self, failed: Positions, correlation: float | None, seed: int, shift: Shift | None
    ) -> scenarios.Scenarios:
        """The simulated losses behind `losses`."""
        if correlation is None:
            correlations = scenarios.basel_correlation(self._before)
        elif 0 <= correlation < 1:
            correlations = np.full(self._parties, correlation)
        else:
            raise InputError(f"The correlation is {correlation}; it must be from 0 to below 1.")
        outlooks = self._outlook, shift.outlook if shift else self._outlook
        book = self._party, self._at_stake
        return scenarios.simulate(outlooks, self._newly(failed), *book, correlations, seed)

    def in_economy(self, odds: float) -> "StressTest":
        """The same book with every loan's odds multiplied. That includes any contagion."""
        edges, priors, loans = self._given
        return StressTest(
            edges, _with_odds(priors, odds), loans.assign(pd=_with_odds(self._pds, odds))
        )

    def costliest(self, count: int = 20) -> pd.DataFrame:
        """The parties whose failure today would add most to the expected loss, costliest first.

        `direct` is the rise on the party's own loans, and `contagion` that on all others. A rough
        pass over every party picks the candidates, and each of these is then shocked in full.
        """
        own = self._cascade.own
        worth = np.bincount(self._party, (1 - self._pds) * self._at_stake, len(own))
        rough = np.where(own < 1, self._cascade.reach(worth), 0)
        candidates = np.argsort(-rough, kind="stable")[: min(count + 10, np.count_nonzero(rough))]
        cost = np.array([(self.shock([party]).uplift * worth).sum() for party in candidates])
        direct = worth[candidates]
        table = {"party": candidates, "cost": cost, "direct": direct, "contagion": cost - direct}
        ranked = pd.DataFrame(table).sort_values(["cost", "party"], ascending=[False, True])
        return ranked.head(count).reset_index(drop=True)

    def _safest(self, pds: np.ndarray) -> np.ndarray:
        """The lowest pd among each party's loans; NaN for a party without any."""
        safest = np.full(self._parties, np.nan)
        np.fmin.at(safest, self._party, pds)
        return safest

    def _newly(self, failed: Positions) -> np.ndarray:
        parties = np.unique(np.asarray(failed, dtype=np.int64))
        if np.any((parties < 0) | (parties >= self._parties)):
            raise ValueError("Each failed party must be a position in priors.")
        return parties[self._cascade.own[parties] < 1]
