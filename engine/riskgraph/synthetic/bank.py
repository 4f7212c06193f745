"""A generated bank that exports a monthly loan tape, yearly accounts and an account ledger.

Each borrower has a lasting weakness and a strain that drifts from month to month. Together they
drain its account and push its loans into arrears, from which a loan may cure, default or be
written off. The accounts show the weakness honestly, as `leverage` and `margin`. Their
`auditor_doubt` foretells every default of the following year, but they are filed after that year.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from riskgraph.errors import InputError
from riskgraph.moments import DAY, TIME
from riskgraph.synthetic.exports import write_project

FIRST_MONTH = np.datetime64("2021-01")
DEFAULT_DAYS, WRITE_OFF_DAYS = 90, 360
SECTORS = ["building", "farming", "manufacturing", "retail", "services", "transport"]

SETTINGS = f"""\
[loans]
file = "loans.csv"
id = "loan"
borrower = "borrower"
opened = "opened"
closed = "closed"
term = "months"
exposure = "amount"

[parties]
file = "borrowers.csv"
id = "borrower"

[[history]]
file = "tape.csv"
loan = "loan"
date = "month"
exposure = "balance"

[[history]]
file = "accounts.csv"
party = "borrower"
date = "year_end"
known = "filed"
max_age_months = 36

[default]
days_past_due = "days_past_due"
threshold = {DEFAULT_DAYS}
cure_months = 3

[thin_file]

[model]
horizon_months = 12
"""
LEDGER_SETTINGS = """
[transactions]
file = "ledger.csv"
id = "entry"
party = "borrower"
date = "date"
amount = "amount"
balance = "balance"
counterparty = "counterparty"
"""


@dataclass(frozen=True)
class Bank:
    """A generated bank's exports on its last `date`.

    Attributes
    ----------
    borrowers, loans, tape, accounts, ledger : DataFrame
        A row for each borrower, loan, loan and month, borrower and year, and account entry.

    Examples
    --------
    >>> list(generate(loans=10, months=6, ledger_share=0).tables())
    ['borrowers', 'loans', 'tape', 'accounts']
    """

    date: pd.Timestamp
    borrowers: pd.DataFrame
    loans: pd.DataFrame
    tape: pd.DataFrame
    accounts: pd.DataFrame
    ledger: pd.DataFrame

    def tables(self, until: pd.Timestamp | str | None = None) -> dict[str, pd.DataFrame]:
        """The exports as they would have been made at the end of the day `until`."""
        until = self.date if until is None else pd.Timestamp(until)
        loans = self.loans[self.loans["opened"] <= until]
        tables = {
            "borrowers": self.borrowers,
            "loans": loans.assign(closed=loans["closed"].where(loans["closed"] <= until)),
            "tape": self.tape[self.tape["month"] <= until],
            "accounts": self.accounts[self.accounts["filed"] <= until],
        }
        if len(self.ledger):
            tables["ledger"] = self.ledger[self.ledger["date"] <= until]
        return tables

    def write(self, folder: Path | str, until: pd.Timestamp | str | None = None) -> None:
        """Write a project: `tables(until)` as CSV files, and their riskgraph.toml."""
        settings = SETTINGS + LEDGER_SETTINGS * bool(len(self.ledger))
        write_project(folder, self.tables(until), settings)


def generate(
    loans: int = 2000,
    months: int = 48,
    seed: int = 0,
    *,
    ledger_share: float = 0.7,
    turnover: bool = True,
) -> Bank:
    """Generate a bank whose loan tape starts in January 2021.

    Parameters
    ----------
    loans, months, seed : int
        The number of loans, the months on the tape, and the random seed.
    ledger_share : float, default=0.7
        The share of borrowers whose account is in the ledger.
    turnover : bool, default=True
        Whether loans open and close along the way. If not, every loan has a row in every month.

    Returns
    -------
    Bank
        Its `write` method makes a project.

    Examples
    --------
    >>> len(generate(loans=10, months=6, turnover=False).tape)
    60
    """
    if min(loans, months) < 1 or not 0 <= ledger_share <= 1:
        raise InputError("A bank needs a loan, a month, and a ledger_share between 0 and 1.")
    random = np.random.default_rng(seed)
    count = max(1, loans * 5 // 8)
    names = _ids("B", count)
    holders = random.permutation(np.r_[np.arange(count), random.integers(0, count, loans - count)])
    weakness = random.normal(size=count)
    stress = 0.7 * weakness + _strain(random, months, count)

    first = random.integers(-12, months, loans) if turnover else np.full(loans, -1)
    term = random.choice([24, 36, 48, 60], loans) if turnover else np.full(loans, months + 1)
    days_past_due, last = _arrears(random, stress[:, holders], first, first + term, turnover)
    book = pd.DataFrame(
        {
            "loan": _ids("L", loans),
            "borrower": names[holders],
            "opened": _day(first, random.integers(0, 27, loans)),
            "closed": pd.Series(_month_end(last)).where(last < months),
            "months": term,
            "amount": random.lognormal(10.5, 0.8, loans).round(-2),
        }
    )
    defaults = np.zeros((months, count), dtype=bool)
    month, loan = np.nonzero(days_past_due > DEFAULT_DAYS)
    defaults[month, holders[loan]] = True
    banked = random.random(count) < ledger_share
    return Bank(
        date=pd.Timestamp(_month_end(np.array(months - 1))[()]),
        borrowers=_borrowers(random, names, weakness),
        loans=book,
        tape=_tape(book, first, days_past_due),
        accounts=_accounts(random, names, weakness, defaults),
        ledger=_ledger(random, names[banked], stress[:, banked]),
    )


def _ids(letter: str, count: int) -> pd.Index:
    return letter + pd.RangeIndex(count).astype("str").str.zfill(7)


def _day(month: np.ndarray, day: np.ndarray | int = 0) -> np.ndarray:
    return ((FIRST_MONTH + month).astype("datetime64[D]") + day).astype(TIME)


def _month_end(month: np.ndarray) -> np.ndarray:
    return _day(month + 1) - DAY


def _strain(random: np.random.Generator, months: int, count: int) -> np.ndarray:
    """A stationary autoregression with deviation 0.7; shape (months, borrowers)."""
    strain = 0.7 * random.normal(size=(months, count))
    for month in range(1, months):
        strain[month] = 0.9 * strain[month - 1] + np.sqrt(1 - 0.9**2) * strain[month]
    return strain


def _arrears(
    random: np.random.Generator,
    stress: np.ndarray,
    first: np.ndarray,
    due: np.ndarray,
    write_off: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Days past due by month and loan (-1 off the tape), and the month in which each loan ends."""
    months, loans = stress.shape
    tape, days, last = np.full(stress.shape, -1), np.zeros(loans, int), np.full(loans, months)
    for month in range(months):
        odds = np.select([days == 0, days <= DEFAULT_DAYS], [-4.6, 0.1], 1.2)
        misses = random.random(loans) < expit(odds + np.where(days == 0, 1.0, 0.4) * stress[month])
        days = np.where(misses & (month > first), days + 30, 0)
        running = (first <= month) & (month <= last)
        tape[month, running] = days[running]
        ends = ((month >= due) & (days == 0)) | (write_off & (days >= WRITE_OFF_DAYS))
        last[running & ends] = month
    return tape, last


def _tape(loans: pd.DataFrame, first: np.ndarray, days_past_due: np.ndarray) -> pd.DataFrame:
    month, loan = np.nonzero(days_past_due >= 0)
    days = days_past_due[month, loan]
    repaid = (month - first[loan] - days // 30) / loans["months"].to_numpy()[loan]
    return pd.DataFrame(
        {
            "loan": loans["loan"].array.take(loan),
            "month": _month_end(np.arange(len(days_past_due)))[month],
            "balance": (loans["amount"].to_numpy()[loan] * (1 - repaid).clip(0, 1)).round(2),
            "days_past_due": days,
        }
    )


def _borrowers(random: np.random.Generator, names: pd.Index, weakness: np.ndarray) -> pd.DataFrame:
    age_days = (random.lognormal(7.8, 0.6, len(names)) * np.exp(-0.2 * weakness)).astype(int)
    sector, founded = random.choice(SECTORS, len(names)), _day(np.array(-13), -age_days)
    return pd.DataFrame({"borrower": names, "sector": sector, "founded": founded})


def _accounts(
    random: np.random.Generator, names: pd.Index, weakness: np.ndarray, defaults: np.ndarray
) -> pd.DataFrame:
    """Yearly accounts from 2018, filed 13 to 15 months late whatever became of the borrower."""
    years, count = [], len(names)
    for start in range(-24, len(defaults), 12):
        following = defaults[max(start, 0) : max(start + 12, 0)]
        year = {
            "borrower": names,
            "year_end": _month_end(np.full(count, start - 1)),
            "filed": _day(np.array(start + 12), random.integers(15, 90, count)),
            "leverage": expit(0.5 * weakness + 0.5 * random.normal(size=count)).round(3),
            "margin": (0.06 - 0.02 * weakness + 0.04 * random.normal(size=count)).round(3),
            "auditor_doubt": following.any(axis=0).astype(int),
        }
        years.append(pd.DataFrame(year))
    return pd.concat(years, ignore_index=True)


def _ledger(random: np.random.Generator, names: pd.Index, stress: np.ndarray) -> pd.DataFrame:
    """Takings, wages and a payment to a supplier each month, the only row with a counterparty."""
    months, count = stress.shape
    size = random.lognormal(9.5, 0.6, count)
    takings = size * np.exp(-0.1 * stress + 0.1 * random.normal(size=stress.shape))
    balance = size * (0.9 - 0.4 * stress + 0.3 * random.normal(size=stress.shape))
    spent = (takings - np.diff(balance, axis=0, prepend=balance[:1])).clip(min=0.05 * size)
    # Shape (borrowers, months, 3), so that each account's rows are in order.
    amounts = np.stack([takings.T, -0.6 * spent.T, -0.4 * spent.T], axis=2).round(2)
    days = np.sort(random.integers(0, 28, amounts.shape), axis=2)
    holder, month, slot = np.indices(amounts.shape).reshape(3, -1)
    balances = balance[0, :, None] + amounts.reshape(count, months * 3).cumsum(axis=1)
    suppliers = _ids("S", count // 20 + 1)[random.integers(0, count // 20 + 1, count)]
    return pd.DataFrame(
        {
            "entry": np.arange(len(holder)),
            "borrower": names[holder],
            "date": _day(month, days.ravel()),
            "amount": amounts.ravel(),
            "balance": balances.ravel().round(2),
            "counterparty": suppliers[holder].where(slot == 2),
        }
    )
