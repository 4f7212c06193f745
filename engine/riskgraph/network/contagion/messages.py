"""The message passing that feeds the model: in Neo4j, in memory, and backwards for its gradient.

It counts paths of up to `SWEEPS` edges that never turn straight back. Stopping there bounds both
its cost and how far it can overstate a loop.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from riskgraph.network.propagation.pairs import offsets

if TYPE_CHECKING:
    from riskgraph.store.connection import Database

SWEEPS = 4
# No edge is quite certain, so the chance that it spares its target can be divided by.
CEILING = 1 - 1e-6
# Cypher is a hundred times slower than the compiled loop, so more wires are swept in memory.
MOST_WIRES = 250_000


class Wiring(NamedTuple):
    """One *wire* for each ordered pair of parties that has edges, sorted by target.

    Attributes:
        starts: Where the wires into each party begin.
        reverse: The wire that runs the other way, or else a spare last one that carries nothing.
        wire: The wire of each edge.
    """

    starts: np.ndarray
    source: np.ndarray
    reverse: np.ndarray
    wire: np.ndarray

    @classmethod
    def of(cls, source: np.ndarray, target: np.ndarray, parties: int) -> "Wiring":
        keys, wire = np.unique(target * parties + source, return_inverse=True)
        target, source = np.divmod(keys, max(parties, 1))
        starts = offsets(target, parties)
        # Wires are numbered from 1 here, so that a pair without one reads 0.
        numbers = sparse.csr_array((np.arange(len(keys)) + 1, source, starts), (parties, parties))
        back = np.append(numbers[source, target] if len(keys) else keys, 0)
        return cls(starts, np.append(source, 0), np.where(back, back - 1, len(keys)), wire)

    def probability(self, hazard: np.ndarray) -> np.ndarray:
        """Each wire's probability, from the hazards of the edges."""
        return -CEILING * np.expm1(-np.bincount(self.wire, hazard, len(self.source)))


def incoming_hazard(
    source: np.ndarray,
    target: np.ndarray,
    hazard: np.ndarray,
    prior: np.ndarray,
    db: "Database | None" = None,
) -> np.ndarray:
    """The hazard that arrives along each edge, allowing for the chance that its source survives.

    A party is brought down with chance 1 - exp(-the sum over its edges). With `db`, Neo4j runs it.
    """
    if not len(source):
        return np.zeros(0)
    wiring = Wiring.of(source, target, len(prior))
    probability = wiring.probability(hazard)
    if db is None or len(probability) > MOST_WIRES:
        spared = forward(wiring, probability, prior)[0][-1]
    else:
        lists = wiring._asdict() | {"probability": probability, "prior": prior}
        sent = {name: values.tolist() for name, values in lists.items() if name != "wire"}
        spared = np.array(db.columns("cascade/pass_messages", sweeps=SWEEPS, **sent)["spared"])
    share = hazard / np.bincount(wiring.wire, hazard)[wiring.wire]
    return share * np.abs(np.log(spared))[wiring.wire]


@njit(cache=True, nogil=True, error_model="numpy")
def forward(
    wiring: Wiring, probability: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """After each sweep, the chance that each wire spares its target, and each party survives.

    The same steps as cypher/cascade/pass_messages.cypher.
    """
    starts, source, reverse, _ = wiring
    spared, stands = np.empty((SWEEPS + 1, len(source))), np.empty((SWEEPS + 1, len(prior)))
    for sweep in range(SWEEPS + 1):
        for wire in range(len(source)):
            spared[sweep, wire] = 1
            if sweep:
                cavity = stands[sweep - 1, source[wire]] / spared[sweep - 1, reverse[wire]]
                spared[sweep, wire] -= probability[wire] * (1 - cavity)
        for party in range(len(prior)):
            chance = 1 - prior[party]
            for wire in range(starts[party], starts[party + 1]):
                chance *= spared[sweep, wire]
            stands[sweep, party] = chance
    return spared, stands


@njit(cache=True, nogil=True, error_model="numpy")
def backward(
    wiring: Wiring,
    probability: np.ndarray,
    spared: np.ndarray,
    stands: np.ndarray,
    pull: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of `pull` times the log of each party's chance of being spared by all wires.

    Returns it with respect to the wires' probabilities, and to log(1 - prior).
    """
    starts, source, reverse, _ = wiring
    by_probability, by_prior = np.zeros(len(source)), np.zeros(len(pull))
    by_log_stands, by_log_spared = pull, np.zeros(len(source))
    for sweep in range(SWEEPS, 0, -1):
        earlier_stands, earlier_spared = np.zeros(len(pull)), np.zeros(len(source))
        for party in range(len(pull)):
            for wire in range(starts[party], starts[party + 1]):
                by_spared = (by_log_stands[party] + by_log_spared[wire]) / spared[sweep, wire]
                cavity = stands[sweep - 1, source[wire]] / spared[sweep - 1, reverse[wire]]
                by_probability[wire] -= by_spared * (1 - cavity)
                by_log_cavity = by_spared * probability[wire] * cavity
                earlier_stands[source[wire]] += by_log_cavity
                earlier_spared[reverse[wire]] -= by_log_cavity
                by_prior[source[wire]] += by_log_cavity
        by_log_stands, by_log_spared = earlier_stands, earlier_spared
    return by_probability, by_prior
