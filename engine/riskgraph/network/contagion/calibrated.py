"""A cascade whose chances of default are the very pds that users see, and shocks to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from riskgraph.network.propagation.pairs import any_of, either
from riskgraph.network.propagation.solver import brought_down

CALIBRATION_ROUNDS = 8
EFFORT = 0.05
# A shock is not followed along paths that are less likely than this.
FAINTEST = 1e-5


def beyond(total: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The chance that, together with an independent `part`, makes `total`; 0 if none is needed."""
    return np.maximum(total - part, 0) / np.maximum(1 - part, 1e-12)


def _calibrate(
    source: np.ndarray, target: np.ndarray, full: np.ndarray, own: np.ndarray, pds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edge probabilities, own risks and chances of being brought down that give the `pds`."""
    scored, strength = ~np.isnan(pds) & (own < 1), np.ones(len(own))
    # Only a defaulter is certain.
    pds = np.minimum(pds, 1 - 1e-9)
    for rounds_left in reversed(range(CALIBRATION_ROUNDS)):
        probability = full * strength[target]
        received = brought_down(source, target, probability, own, EFFORT)
        chance = either(own, received)
        aim = np.where(scored, pds, chance)
        if not rounds_left or np.abs(chance - aim).sum() <= 0.003 * aim[scored].sum():
            break
        # Neighbours are about to reach their pds too. Without allowing for it, circles overshoot.
        coming, now = (
            any_of(target, probability * level[source], len(own)) + 1e-12 for level in (aim, chance)
        )
        # At full strength, so that edges weakened in one round can recover in the next.
        expected = (received + 1e-12) * coming / now / strength
        strength = np.where(scored, np.clip(aim / expected, 1e-9, 1), 1)
        own = np.where(scored, beyond(aim, expected * strength), own)
    return probability, own, received


@dataclass(frozen=True)
class Calibrated:
    """A cascade that reproduces given pds. It has one edge for each ordered pair, by source.

    Attributes:
        sudden: An edge's probability were its source to fail today.
        own: Each party's chance of failing by itself; 1 for a defaulter.
        received: Its chance of being brought down.
    """

    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    sudden: np.ndarray
    own: np.ndarray
    received: np.ndarray

    @classmethod
    def to(cls, pds: np.ndarray, edges: pd.DataFrame, priors: np.ndarray) -> "Calibrated":
        """Make each party's chance of failing its pd; one whose pd is NaN keeps its prior.

        A pd already contains contagion, so own risk is what the contagion leaves of it. Where
        contagion alone would exceed the pd, the party's edges are weakened instead.
        """
        edges = edges[(edges["source"] != edges["target"]) & (priors[edges["target"]] < 1)]
        keys = edges["source"].to_numpy(np.int64) * len(priors) + edges["target"].to_numpy(np.int64)
        keys, pair = np.unique(keys, return_inverse=True)
        source, target = np.divmod(keys, len(priors))
        probability, sudden = (
            any_of(pair, edges[name].to_numpy(float), len(keys))
            for name in ("probability", "if_failed_now")
        )
        probability, own, received = _calibrate(source, target, probability, priors, pds)
        return cls(source, target, probability, sudden, own, received)

    @cached_property
    def chance(self) -> np.ndarray:
        return either(self.own, self.received)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where the edges out of each party begin."""
        return np.searchsorted(self.source, np.arange(len(self.own) + 1))

    def jolt(self, failed: np.ndarray) -> np.ndarray:
        """What failing today adds to own risks: 1 for the failed, and more for their neighbours.

        A failure that is only possible may come too late to do harm within the horizon. One that
        happens today has all of it, and that difference is a second try along each edge.
        """
        out = np.isin(self.source, failed)
        jolt = any_of(
            self.target[out], beyond(self.sudden[out], self.probability[out]), len(self.own)
        )
        jolt[failed] = 1
        return jolt

    def shock(self, failed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Follow the failure, today, of parties that are not yet in default.

        Returns each party's chance of failing because of it, if it would not have anyway, and the
        party before it on the likeliest path from a failed one (negative for none).
        """
        uplift = np.zeros(len(self.own))
        strength = np.where(np.isin(self.source, failed), self.sudden, self.probability)
        near, previous = self._paths(failed, strength)
        if near.any():
            uplift[near] = self._uplift_among(near, self.jolt(failed)[near])
        return uplift, previous

    def with_own(self, own: np.ndarray) -> tuple["Calibrated", np.ndarray]:
        """The same edges with other own risks.

        Also returns the party before each on the likeliest path from one whose risk changed.
        """
        near, previous = self._paths(np.flatnonzero(own != self.own), self.probability)
        received = self.received.copy()
        if near.any():
            found = brought_down(self.source, self.target, self.probability, own, EFFORT)
            # Large circles are sampled. Their noise must not move a party against the change.
            lowest = 0 if (own < self.own).any() else received
            highest = 1 if (own > self.own).any() else received
            received[near] = np.clip(found, lowest, highest)[near]
        return replace(self, own=own, received=received), previous

    def _paths(self, starts: np.ndarray, strength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which parties these reach, and the one before each on its likeliest path."""
        count = len(self.own)
        if not len(starts):
            return np.zeros(count, dtype=bool), np.full(count, -1)
        # The added length keeps a certain edge from being read as no edge.
        length = 1e-12 - np.log(np.maximum(strength, 1e-300))
        graph = sparse.csr_array((length, self.target, self.starts), (count, count))
        distance, previous, _ = dijkstra(
            graph, indices=starts, min_only=True, return_predecessors=True, limit=-np.log(FAINTEST)
        )
        return np.isfinite(distance), previous

    def _uplift_among(self, near: np.ndarray, jolt: np.ndarray) -> np.ndarray:
        """Compare the `near` parties with and without a jolt, the others staying as they are."""
        inner, inbound = (
            near[self.target] & side for side in (near[self.source], ~near[self.source])
        )
        place = np.cumsum(near) - 1
        arriving = self.probability[inbound] * self.chance[self.source[inbound]]
        own = either(self.own[near], any_of(place[self.target[inbound]], arriving, len(jolt)))
        graph = place[self.source[inner]], place[self.target[inner]], self.probability[inner]
        before, after, alone = (
            brought_down(*graph, prior, EFFORT) for prior in (own, either(own, jolt), jolt)
        )
        # The difference of two results is less precise than either, but the jolt alone bounds it.
        return either(jolt, np.minimum(beyond(after, before), alone))

    def reach(self, worth: np.ndarray) -> np.ndarray:
        """A rough cost of each party's failure: its `worth`, and that lost within three edges."""
        shape = (len(worth),) * 2
        usual, sudden = (
            sparse.csr_array((chance, self.target, self.starts), shape)
            for chance in (self.probability, self.sudden)
        )
        return worth + sudden @ (worth + usual @ (worth + usual @ worth))
