"""Properties of loans and parties. Neo4j itself skips a value that is there already.

Nodes are found by our own ids. Neo4j's element ids hold only within one transaction.
"""

import pandas as pd

from riskgraph.store.connection import Transaction
from riskgraph.store.drawing import RISK_BOUNDS, RISK_LABELS

BATCH = 20_000


def put_properties(transaction: Transaction, loans: pd.DataFrame, parties: pd.DataFrame) -> None:
    """Give the loans and parties, by id, the tables' columns, and take those from all others.

    Parties are then coloured by their risk.
    """
    names = {"of_loans": list(loans), "of_parties": list(parties)}
    (holders,) = transaction.write("store/scored_ids", **names)
    colours = {"bounds": RISK_BOUNDS, "labels": [*RISK_LABELS.values()]}
    for nodes, table in (("loans", loans), ("parties", parties)):
        table = table.reindex(table.index.union(pd.Index(holders[nodes], dtype="str")))
        for start in range(0, len(table), BATCH):
            batch = table.iloc[start : start + BATCH]
            rows = zip(*as_lists(batch).values(), strict=True)
            columns = list(batch)
            values = [dict(zip(columns, row, strict=True)) for row in rows]
            ids = batch.index.tolist()
            transaction.write(f"store/score_{nodes}", ids=ids, values=values, **colours)


def as_lists(table: pd.DataFrame) -> dict[str, list]:
    """Each column as a list, with `None` for a blank."""
    return {
        str(name): cells.to_numpy(object, na_value=None).tolist() for name, cells in table.items()
    }
