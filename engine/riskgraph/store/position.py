"""The position on the graph, where Browser's queries read it."""

import pandas as pd

from riskgraph.store.connection import Database
from riskgraph.store.properties import put_properties
from riskgraph.timeline.position import DEFAULT, Position

# A loan's `exposure` is the one in the loans file, so the position's is called `balance`.
LOAN_POSITION = ["status", "balance", "days_past_due", "default_date"]
PARTY_POSITION = [*LOAN_POSITION, "connected_group"]


def publish_position(db: Database, position: Position, groups: pd.Series) -> None:
    """Put the position on the loans and parties, with each party's group, in one transaction."""
    with db.transaction() as transaction:
        put_properties(transaction, *position_properties(position, groups))


def position_properties(position: Position, groups: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `LOAN_POSITION` and the `PARTY_POSITION`, by id.

    A loan keeps the date of its latest default after it has closed or cured. A borrower whose loans
    have all ended stays in default if one of them ended so.
    """
    loans = position.loans.set_index("loan_id").drop(columns="default_date")
    loans = loans.join(position.defaults.rename("default_date"), how="outer")
    owing = position.borrowers()
    gone = position.failed.drop(owing.index, errors="ignore").to_frame("default_date")
    parties = pd.concat([owing, gone.assign(status=DEFAULT)])
    parties = parties.join(groups.rename("connected_group"), how="outer")
    return _named(loans)[LOAN_POSITION], _named(parties)[PARTY_POSITION]


def _named(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(balance=table["exposure"], default_date=table["default_date"].dt.date)
