"""Payments that account ledgers show."""

import pandas as pd

from riskgraph.intake.tables import ROLES
from riskgraph.store.tables.rows import in_order, partners, shaped, stacked

TRANSFER = ["day", "payer", "payee", "cents"]


def listed_payments(payments: pd.DataFrame) -> pd.DataFrame:
    """Of the stored payments, those from the payments files."""
    if "origin" not in payments:
        return payments
    return payments[payments["origin"].isna()].drop(columns="origin")


def with_ledger(payments: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    """The payments, and the ledger's rows with a counterparty that are not among them.

    One transfer can show in the payments file, in the payer's ledger and in the payee's. Rows of
    different sources that agree on payer, payee, day and amount are that one transfer.
    """
    named = ledger[ledger["counterparty"].notna()]
    sides = [
        named[named["amount"] < 0].rename(columns={"party": "payer", "counterparty": "payee"}),
        named[named["amount"] > 0].rename(columns={"party": "payee", "counterparty": "payer"}),
    ]
    for side in (side for side in sides if len(side)):
        side = shaped(side[["payer", "payee", "date", "amount"]], ROLES["payments"])
        side = in_order(side.assign(amount=side["amount"].abs()), ["date"])
        unseen = side[partners(_transfers(side), _transfers(payments), TRANSFER) < 0]
        origin = pd.Series("ledger", index=unseen.index, dtype="str")
        payments = stacked([payments, unseen.assign(origin=origin)])
    return payments


def _transfers(payments: pd.DataFrame) -> pd.DataFrame:
    return payments.assign(day=payments["date"].dt.normalize(), cents=payments["amount"].round(2))
