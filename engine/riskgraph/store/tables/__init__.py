"""Where each table lies in the graph, and how it is written and read."""

from riskgraph.store.catalog import sort_of
from riskgraph.store.tables.arrays import ArrayLayout
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.links import LinkLayout
from riskgraph.store.tables.nodes import LoanLayout, PartyNodeLayout, PartyRowLayout
from riskgraph.store.tables.payments import PaymentLayout

__all__ = ["ArrayLayout", "Change", "TableLayout", "layout_of"]

_LAYOUTS: dict[str, type[TableLayout]] = {
    "nodes": PartyNodeLayout,
    "parties": PartyRowLayout,
    "loans": LoanLayout,
    "payments": PaymentLayout,
    "links": LinkLayout,
}


def layout_of(key: str) -> TableLayout:
    """Return the layout in the graph of the table with this key."""
    return _LAYOUTS.get(sort_of(key), ArrayLayout)(key)
