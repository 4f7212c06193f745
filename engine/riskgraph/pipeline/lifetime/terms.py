"""Each loan's age, remaining life and rate, with what must be assumed where the book is silent."""

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.parsing.cells import folded
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import attributes
from riskgraph.moments import DAY, DAYS_PER_MONTH, end_of
from riskgraph.progress import counted
from riskgraph.timeline.asof import maturity
from riskgraph.timeline.lifetimes import months_begun, months_between, openings
from riskgraph.timeline.loan_status import LoanStatus

LONGEST_MONTHS = 720
OVERDUE_MONTHS = 12


def schedule(status: LoanStatus, settings: Settings) -> pd.DataFrame:
    """Every loan's `opened`, `due` and `term` in months. A blank term is the book's median.

    In a book without dates, loans count as opened on the day of the book.
    """
    loans = status.book.loans
    opened, term = openings(status).fillna(end_of(status.book.date)), loans["term"]
    term = term.where(term > 0)
    term = term.fillna(term.median()) if term.notna().any() else term
    per_month = DAYS_PER_MONTH if settings.loans.term_unit == "days" else 1
    term = term.clip(upper=LONGEST_MONTHS * per_month)
    due = maturity(pd.DataFrame({"opened": opened, "term": term}), settings)
    return pd.DataFrame({"opened": opened, "due": due, "term": term / per_month})


def life_left(plan: pd.DataFrame, date: pd.Timestamp | None, settings: Settings) -> pd.DataFrame:
    """The `age_months` and `months_left` on a date, and whether the balance `runs_off`.

    `days_overdue` counts from the maturity, and is missing before it.
    """
    now = end_of(date)
    overdue = ((now - DAY - plan["due"].dt.normalize()) / DAY).where(lambda days: days > 0)
    left = months_begun(now, plan["due"]).mask(overdue.notna(), OVERDUE_MONTHS)
    columns = {
        "age_months": months_between(plan["opened"], now).round().clip(lower=0).astype(np.int64),
        "months_left": left.fillna(settings.ecl.life_months).astype(np.int64),
        "runs_off": left.notna() & overdue.isna() & (settings.ecl.repayment != "bullet"),
        "days_overdue": overdue,
    }
    return pd.DataFrame(columns)


def life_notes(
    loans: pd.DataFrame, life: pd.DataFrame, plan: pd.DataFrame, settings: Settings
) -> list[str]:
    """What was assumed about the lives of these loans."""
    if plan["term"].isna().all():
        return [
            f"No loan has a term, so each is taken to stay at its balance for "
            f"{settings.ecl.life_months} more months; set [loans] `term` or [ecl] `life_months`."
        ]
    notes = []
    if settings.loans.opened is None:
        notes.append("Without [loans] `opened`, terms run from when the book first shows a loan.")
    if blank := int((~(loans["term"] > 0)).sum()):
        usual = plan["term"].median()
        notes.append(
            f"{counted(blank, 'loan', 'have')} no term; the median, {usual:.3g} months, is assumed."
        )
    if overdue := int(life["days_overdue"].notna().sum()):
        notes.append(
            f"{counted(overdue, 'loan', 'are')} past maturity; the balance is taken to stay "
            f"for {OVERDUE_MONTHS} months."
        )
    return notes


def rates(loans: pd.DataFrame, chosen: pd.Index, settings: Settings) -> tuple[pd.Series, list[str]]:
    """The effective yearly rate of the `chosen` among the book's loans, as a share."""
    name = settings.loans.rate
    if not isinstance(name, str):
        if name is not None and not -1 < name <= 1:
            raise InputError(f"[loans] rate is {name:g}; write a share, such as 0.08 for 8%.")
        undiscounted = "A rate of 0 is assumed, so nothing is discounted; set [loans] `rate`."
        return pd.Series(name or 0.0, chosen), [undiscounted] if name is None else []
    given, notes = _rate_column(loans, name, settings), []
    if (given > 1).sum() > given.count() / 10:
        given = given / 100
        notes.append(f"The rates in {name} are read as per cent.")
    if (wrong := given <= -1).any():
        loan = loans["id"][wrong].iloc[0]
        raise InputError(f"Loan {loan} has a {name} of -100% or less; list the code in `missing`.")
    if blank := int(given[chosen].isna().sum()):
        notes.append(
            f"{counted(blank, 'loan', 'have')} no {name}; "
            f"the median, {given.median():.2%}, is assumed."
        )
    return given[chosen].fillna(given.median()), notes


def _rate_column(loans: pd.DataFrame, name: str, settings: Settings) -> pd.Series:
    """The column of rates, which stays a feature, or serves as the benchmark."""
    columns = dict(attributes(loans).items())
    if settings.loans.benchmark:
        columns[settings.loans.benchmark] = loans["benchmark"]
    found = [column for key, column in columns.items() if folded(key) == folded(name)]
    if not found:
        raise InputError(
            f"[loans] rate names {name!r}, and no column of the loans by that name has any value."
            f"{nearest(name, columns)}"
        )
    numbers = pd.to_numeric(found[0].astype("str"), errors="coerce").astype(float)
    if numbers.count() < max(found[0].count(), 1):
        raise InputError(f"[loans] rate names {name!r}, which must hold rates such as 0.08 or 8%.")
    return numbers
