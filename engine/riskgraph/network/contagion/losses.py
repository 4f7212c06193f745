"""What if these parties fail: new pds, the paths of contagion, and the book's losses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.network.contagion import scenarios
from riskgraph.network.contagion.calibrated import Calibrated
from riskgraph.network.propagation.pairs import either

Positions = Sequence[int] | np.ndarray

LEVELS = (0.95, 0.99, 0.999)
# Basel's lowest asset correlation for corporate exposures.
CORRELATION = 0.12
DECIMALS = 9


@dataclass(frozen=True)
class Shock:
    """The effect of some parties failing today.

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
        """The likeliest path from a failed party to this one; empty if the shock misses it."""
        path = [int(party)] if self.uplift[party] > 0 else []
        while path and self.previous[path[-1]] >= 0:
            path.append(int(self.previous[path[-1]]))
        return path[::-1]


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
        safest = np.full(len(priors), np.nan)
        np.fmin.at(safest, self._party, self._pds)
        self._cascade = Calibrated.to(safest, edges, priors)
        self._before = np.where(np.isnan(safest) | (priors == 1), self._cascade.chance, safest)

    def shock(self, failed: Positions) -> Shock:
        """Let these parties fail today. One that is in default already changes nothing."""
        uplift, previous = self._cascade.shock(self._newly(failed))
        uplift = uplift.round(DECIMALS)
        loan_pd = either(self._pds, uplift[self._party])
        return Shock(uplift, self._before, either(self._before, uplift), loan_pd, previous)

    def losses(
        self, failed: Positions = (), correlation: float = CORRELATION, seed: int = 0
    ) -> pd.DataFrame:
        """The book's loss over the horizon, `before` and `after` these parties fail.

        Expected loss is the sum of pd x exposure x lgd. The other rows come from simulation, in
        which every party's own risk has this `correlation` through a common economy.
        """
        if not 0 <= correlation < 1:
            raise InputError(f"The correlation is {correlation}; it must be from 0 to below 1.")
        book = self._party, self._pds, self._at_stake
        found = scenarios.simulate(self._cascade, self._newly(failed), *book, correlation, seed)
        table, weight = {}, found.weight
        for side, pds in ("before", self._pds), ("after", self.shock(failed).loan_pd):
            losses = getattr(found, side)
            rows = {"expected loss": (pds * self._at_stake).sum()}
            rows["simulated mean"] = (weight * losses).sum()
            for level in LEVELS:
                name, tail = f"{100 * level:g}%", scenarios.tail(losses, weight, level)
                rows[f"VaR {name}"], rows[f"expected shortfall {name}"] = tail
            table[side] = rows
        return pd.DataFrame(table)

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

    def _newly(self, failed: Positions) -> np.ndarray:
        parties = np.unique(np.asarray(failed, dtype=np.int64))
        if np.any((parties < 0) | (parties >= len(self._before))):
            raise ValueError("Each failed party must be a position in priors.")
        return parties[self._cascade.own[parties] < 1]
