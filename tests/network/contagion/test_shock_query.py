"""The analyst's cascade over the stored ties agrees with the engine's."""

import numpy as np
import pytest

from riskgraph.network.contagion.messages import incoming_hazard

STORE = """
UNWIND $ties AS tie
MERGE (one:RiskgraphParty {id: tie[0]}) MERGE (other:RiskgraphParty {id: tie[1]})
CREATE (one)-[:LINKED {probability: tie[2], reverse_probability: tie[3]}]->(other)
"""


def shocked(db, ties, failing):
    db.driver.execute_query(STORE, ties=ties, database_=db.name)
    return {row["party"]: row["chance"] for row in db.read("cascade/shock", failing=failing)}


def test_chances_multiply_along_a_chain_and_spare_a_bystander(db):
    ties = [["A", "B", 0.5, 0.9], ["C", "B", 0.7, 0.4], ["D", "A", 0.8, 0.0], ["E", "F", 1.0, 1.0]]
    assert shocked(db, ties, ["A"]) == {"B": 0.5, "C": 0.2}


def test_the_query_passes_the_messages_that_the_engine_does(db):
    rng, parties = np.random.default_rng(0), 40
    one = rng.integers(parties, size=70)
    other = (one + rng.integers(1, 5, len(one))) % parties
    chance = rng.random((2, len(one))) * (rng.random((2, len(one))) < 0.8)
    ties = [[str(a), str(b), *p] for a, b, p in zip(one, other, chance.T.tolist(), strict=True)]
    source, target = np.append(one, other), np.append(other, one)
    hazard = 1e-15 - np.log1p(-chance.ravel())
    incoming = incoming_hazard(source, target, hazard, (np.arange(parties) < 2).astype(float))
    expected = -np.expm1(-np.bincount(target, incoming, parties))[2:]
    found = shocked(db, ties, ["0", "1"])
    assert len(found) > 10
    assert [found.get(str(party), 0) for party in range(2, parties)] == pytest.approx(
        expected, abs=1e-4
    )
