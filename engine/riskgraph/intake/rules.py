"""What becomes of doubtful rows: which are refused, mended or left out with a note.

Each rule takes a file's typed rows, mends them in place, and returns those to leave out.
"""

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import NO_VALUE, Sheet, quoted
from riskgraph.intake.parsing.labels import is_listed, joined, read_ids, surely_distinct, values_of
from riskgraph.intake.parsing.numbers import read_numbers
from riskgraph.intake.project import listed
from riskgraph.intake.settings import History, Links, Overrides, Payments, Transactions
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.moments import DAY, known_at


def settle_payments(sheet: Sheet, frame: pd.DataFrame, payments: Payments) -> pd.Series:
    """Apply the rule for refunds; return the dropped refunds, zeros and payments to oneself."""
    refund = frame["amount"] < 0
    dropped = refund & (payments.refunds == "drop")
    if payments.refunds == "refuse":
        advice = 'amounts must be positive, unless refunds = "reverse" or "drop" under [payments]'
        sheet.refuse(payments.amount, refund, advice)
    elif payments.refunds == "reverse":
        sheet.note(refund, "a refund is read as a payment the other way")
        payer, payee = frame["payer"], frame["payee"]
        frame["payer"], frame["payee"] = payer.mask(refund, payee), payee.mask(refund, payer)
        frame["amount"] = frame["amount"].abs()
    zero, own = frame["amount"] == 0, frame["payer"] == frame["payee"]
    sheet.note(dropped, "a refund is left out")
    sheet.note(zero, "a payment of zero is left out")
    sheet.note(own, "a payment to oneself is left out")
    return dropped | zero | own


def settle_transactions(sheet: Sheet, frame: pd.DataFrame, ledger: Transactions) -> None:
    if ledger.direction:
        frame["amount"] = _signed(sheet, frame["amount"], ledger.direction, ledger)
    elif ledger.amount:
        unsigned = np.full(len(frame), (frame["amount"] >= 0).all())
        sheet.note(unsigned, "no amount is negative and `direction` is not set, so all are inflows")
    own = frame["counterparty"] == frame["party"]
    sheet.note(own, "a transfer to oneself has no counterparty")
    frame["counterparty"] = frame["counterparty"].mask(own)


def net_amounts(sheet: Sheet, credit: str, debit: str) -> pd.Series:
    """A ledger's credits less its debits. Where no debit is positive, they carry their sign."""
    paid_in, paid_out = (pd.Series(read_numbers(sheet, sheet[name])) for name in (credit, debit))
    sheet.refuse(credit, paid_in.isna() & paid_out.isna(), f"every row needs it or its {debit}")
    if not (paid_out > 0).any():
        return paid_in.add(paid_out, fill_value=0)
    sheet.note(paid_out < 0, f"a negative {debit} is money coming back in")
    return paid_in.sub(paid_out, fill_value=0)


def _signed(sheet: Sheet, amount: pd.Series, direction: str, ledger: Transactions) -> pd.Series:
    column = sheet[direction]
    outward = is_listed(column, ledger.outflow or [])
    blank = sheet.blank(column, NO_VALUE) & ~outward
    sheet.refuse(direction, blank[column.codes] & (amount != 0), "every row needs its direction")
    inward = ~outward & ~blank
    if not outward.any() and len(column.texts.filter(inward).unique()) > 1:
        raise InputError(
            f"{sheet.label}: {column.name} holds none of the values in [transactions] `outflow`; "
            f"choose them from {values_of(column, inward)}."
        )
    sheet.note(inward[column.codes], f"{column.name} {values_of(column, inward)} counts as inflow")
    out = outward[column.codes]
    if not (amount[out] > 0).any():  # the amounts carry their sign already
        return amount
    sheet.note(amount < 0, "a negative amount reverses its direction")
    return amount.mask(out, 0 - amount)


def read_counterparties(sheet: Sheet, ledger: Transactions) -> pd.Series:
    """The other side of each row. Of several columns the last is the account, the rest its bank."""
    *bank, account = (read_ids(sheet, name, NO_VALUE) for name in listed(ledger.counterparty))
    if not bank:
        return account
    no_bank = pd.concat(bank, axis=1).isna().all(axis=1)
    account = account.mask(no_bank & account.str.fullmatch("0+"))
    full = joined([*(part.fillna("") for part in bank), account])
    # Without a bank the account is the lender's own, so it must be spelled as `party` is.
    return full.mask(no_bank, account) if len(listed(ledger.party)) == 1 else full


def settle_links(sheet: Sheet, frame: pd.DataFrame, links: Links) -> pd.Series:
    frame["kind"] = frame["kind"].fillna(links.name)
    loose = frame["source"].isna() | frame["target"].isna()
    own = frame["source"] == frame["target"]
    sheet.note(loose, "a row that lacks a source or a target is no link")
    sheet.note(own, "a link to oneself is left out")
    kept = ~(loose | own)
    if links.date:
        sheet.note(kept & frame["date"].isna(), "a link without a date is known from the start")
    if links.ended:
        early = kept & (known_at(frame["ended"]) < frame["date"])
        sheet.refuse(links.ended, early, f"that is before the link's start in {links.date}")
    return ~kept


def settle_history(sheet: Sheet, frame: pd.DataFrame, history: History) -> pd.Series:
    """Set when each row became known, and return the rows that are not known yet."""
    if not history.known:
        frame["known"] = frame["date"] + history.lag_days * DAY
    unknown = frame["known"].isna()
    sheet.note(unknown, f"a row without {history.known} is not yet known and is left out")
    early = known_at(frame["known"]) < frame["date"]
    sheet.note(early, f"{history.known} is before {history.date}, so the row counts from the later")
    frame["known"] = frame["known"].mask(early, frame["date"])
    return unknown


def refuse_months_as_days(sheet: Sheet, frame: pd.DataFrame, name: str) -> None:
    """Refuse arrears that grow by one a month. Read as days, they would hide every default."""
    tape = frame[["subject", "date"]].assign(late=frame[ATTRIBUTE + name])
    late = tape[tape["late"] > 0]
    if not late["late"].median() < 30:
        return
    steps = late.sort_values("date").groupby("subject")[["date", "late"]].diff()
    growth = steps["late"][steps["date"].between(28 * DAY, 31 * DAY) & (steps["late"] > 0)]
    if (growth == 1).sum() >= max(5, 0.8 * len(growth)):
        raise InputError(
            f"{sheet.label}: {name} grows by 1 from one month to the next, so it counts months; "
            "name it as `months_past_due` under [default], in place of `days_past_due`."
        )


def settle_overrides(sheet: Sheet, frame: pd.DataFrame, overrides: Overrides) -> None:
    sheet.refuse(overrides.grade, frame["grade"].isna(), "every override needs its grade")
    sheet.refuse(overrides.reason, frame["reason"].isna(), "every override needs its reason")
    if overrides.until:
        early = known_at(frame["until"]) < frame["date"]
        sheet.refuse(overrides.until, early, f"that is before its start in {overrides.date}")


def without_repeats(
    sheet: Sheet, frame: pd.DataFrame, key: list[str], names: list[str]
) -> pd.DataFrame:
    """One row for each `key`, which the file's columns `names` hold. Repeats must be identical."""
    if key == ["id"] and surely_distinct(frame["id"]):
        return frame
    again = frame.duplicated(key)
    if not again.any():
        return frame
    compared = frame.drop(
        columns=[ATTRIBUTE + name for name in sheet.settings.ignore], errors="ignore"
    )
    rivals = compared[frame.duplicated(key, keep=False)].drop_duplicates()
    if (clashing := rivals.duplicated(key)).any():
        second = clashing.idxmax()
        first = (rivals[key] == rivals.loc[second, key]).all(axis=1).idxmax()
        differs = rivals.loc[[first, second]].nunique(dropna=False).idxmax()
        position = int(np.searchsorted(sheet.rows, second))
        cells = " and ".join(f"{name} {quoted([sheet[name].cell(position)])}" for name in names)
        raise InputError(
            f"{sheet.label}, row {second}: {cells} is also in row {first}, with another "
            f"{str(differs).removeprefix(ATTRIBUTE)}; keep one of the rows"
            + (", or list more columns in `id`." if key == ["id"] else ".")
        )
    sheet.note(np.isin(sheet.rows, frame.index[again]), "an exact repeat of a row is left out")
    return frame[~again]
