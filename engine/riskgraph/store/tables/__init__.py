"""Where each table lies in the graph, and how it is written and read."""

from riskgraph.store.catalog import sort_of
from riskgraph.store.tables.arrays import Arrays
from riskgraph.store.tables.base import Change, Shelf
from riskgraph.store.tables.links import Links
from riskgraph.store.tables.nodes import Loans, PartyNodes, PartyRows
from riskgraph.store.tables.payments import Payments

__all__ = ["Change", "Shelf", "shelf"]

_SHELVES: dict[str, type[Shelf]] = {
    "nodes": PartyNodes,
    "parties": PartyRows,
    "loans": Loans,
    "payments": Payments,
    "links": Links,
}


def shelf(key: str) -> Shelf:
    """The shelf of the table with this key."""
    return _SHELVES.get(sort_of(key), Arrays)(key)
