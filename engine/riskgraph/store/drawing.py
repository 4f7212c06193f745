"""The labels on parties by which Neo4j Browser colours and marks them."""

from bisect import bisect_right

from riskgraph.store.connection import Database

# The pds from which a risk is medium, and high.
RISK_BOUNDS = [0.02, 0.1]
RISK_LABELS = {
    "low": "RiskgraphLowRisk",
    "medium": "RiskgraphMediumRisk",
    "high": "RiskgraphHighRisk",
    "default": "RiskgraphDefaulted",
}


def risk_level(chance: float, in_default: bool) -> str:
    """The level whose colour a party gets.

    >>> [risk_level(chance, False) for chance in (0.019, 0.02, 0.9)], risk_level(0.01, True)
    (['low', 'medium', 'high'], 'default')
    """
    return list(RISK_LABELS)[-1 if in_default else bisect_right(RISK_BOUNDS, chance)]


def mark_asked(db: Database, party: str | None) -> None:
    """Make this party the only one that is marked."""
    db.write("store/mark_asked", id=party)
