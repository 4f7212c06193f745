"""The position on the graph, where Browser's queries read it."""

import pandas as pd

from riskgraph.store.connection import Database
from riskgraph.store.drawing import colour_parties
from riskgraph.store.properties import loan_update, party_update
from riskgraph.timeline.position import DEFAULT, Position

# A loan's `exposure` is the one in the loans file, so the position's is called `balance`.
LOAN_POSITION = ["status", "balance", "days_past_due", "default_date"]
PARTY_POSITION = [*LOAN_POSITION, "connected_group"]


def publish_position(db: Database, position: Position, groups: pd.Series) -> None:
    """Put the position on the loans and parties, with each party's group, in one transaction.

    A loan keeps the date of its latest default after it has closed or cured. A borrower whose loans
    have all ended stays in default if one of them ended so. Parties are then coloured by risk.
    """
    loans = position.loans.set_index("loan_id").drop(columns="default_date")
    loans = loans.join(position.defaults.rename("default_date"), how="outer")
    owing = position.borrowers()
    gone = position.failed.drop(owing.index, errors="ignore").to_frame("default_date")
    parties = pd.concat([owing, gone.assign(status=DEFAULT)])
    parties = parties.join(groups.rename("connected_group"), how="outer")
    updates = [
        loan_update(db, _properties(loans, "loan_id"), LOAN_POSITION),
        party_update(db, _properties(parties, "party_id"), PARTY_POSITION),
    ]
    with db.transaction() as transaction:
        for update in updates:
            update.write(transaction)
        colour_parties(transaction)


def _properties(table: pd.DataFrame, key: str) -> pd.DataFrame:
    table = table.assign(balance=table["exposure"], default_date=table["default_date"].dt.date)
    return table.rename_axis(key).reset_index()
