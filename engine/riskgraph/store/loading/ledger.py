"""Payments that account ledgers show."""

import numpy as np
import pandas as pd

from riskgraph.intake.tables import ROLES
from riskgraph.store.tables.rows import codes, in_order, partners, shaped, stacked

TRANSFER = ["payer", "payee", "cents"]
# How many days apart two sides may book one transfer: three working days and a weekend.
SETTLEMENT_DAYS = 5


def listed_payments(payments: pd.DataFrame) -> pd.DataFrame:
    """Of the stored payments, those from the payments files."""
    if "origin" not in payments:
        return payments
    return payments[payments["origin"].isna()].drop(columns="origin")


def with_ledger(payments: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    """The payments, and the ledger's rows with a counterparty that are not among them.

    One transfer can show in the payments file, in the payer's ledger and in the payee's. Rows of
    different sources that agree on payer, payee and amount, a few days apart at most, are one.
    """
    named = ledger[ledger["counterparty"].notna()]
    sides = [
        named[named["amount"] < 0].rename(columns={"party": "payer", "counterparty": "payee"}),
        named[named["amount"] > 0].rename(columns={"party": "payee", "counterparty": "payer"}),
    ]
    for side in (side for side in sides if len(side)):
        side = shaped(side[["payer", "payee", "date", "amount"]], ROLES["payments"])
        side = in_order(side.assign(amount=side["amount"].abs()), ["date"])
        unseen = side[~_seen(_transfers(side), _transfers(payments))]
        origin = pd.Series("ledger", index=unseen.index, dtype="str")
        payments = stacked([payments, unseen.assign(origin=origin)])
    return payments


def _transfers(payments: pd.DataFrame) -> pd.DataFrame:
    days = payments["date"].to_numpy().astype("datetime64[D]").astype(float)
    return payments[["payer", "payee"]].assign(day=days, cents=payments["amount"].round(2))


def _seen(side: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which of one side's transfers are among `others`, each of which stands for one at most."""
    match = partners(side, others, ["day", *TRANSFER])
    seen = match >= 0
    if seen.all() or seen.sum() == len(others):
        return seen
    groups = codes(stacked([side, others]), TRANSFER)
    mine, theirs = groups[: len(side)], groups[len(side) :]
    # Equal daily transfers that are booked late pair up best if all of them are paired anew.
    unsettled = np.intersect1d(mine[~seen], np.delete(theirs, match[seen]))
    # On one line of days, on which different transfers lie far apart.
    ours, rest = (g * 1e6 + rows["day"].to_numpy() for g, rows in ((mine, side), (theirs, others)))
    again = np.flatnonzero(np.isin(mine, unsettled))
    again = again[np.argsort(ours[again], kind="stable")]
    seen[again] = _in_step(ours[again].tolist(), np.sort(rest[np.isin(theirs, unsettled)]).tolist())
    return seen


def _in_step(days: list[float], others: list[float]) -> list[bool]:
    """Pair two ordered lists of days, earliest first, which pairs as many as can be.

    >>> _in_step([2, 3, 30], [0, 9, 31])
    [True, False, True]
    """
    seen, place = [], 0
    for day in days:
        while place < len(others) and others[place] < day - SETTLEMENT_DAYS:
            place += 1
        seen.append(place < len(others) and others[place] <= day + SETTLEMENT_DAYS)
        place += seen[-1]
    return seen
