"""A generated bank of term loans whose hazards are known, to test lifetime losses on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from riskgraph.synthetic.exports import write_project

LAST_MONTH = pd.Period("2024-12", "M")
LGD = 0.4
SETTINGS = """\
[loans]
file = "loans.csv"
id = "loan"
opened = "opened"
closed = "closed"
defaulted = "defaulted"
term = "term"
exposure = "amount"
rate = "rate"
lgd = {lgd}

[[history]]
file = "tape.csv"
loan = "loan"
date = "date"
exposure = "balance"

[series]
file = "economy.csv"
date = "date"

[model]
exported = {exported:%Y-%m-%d}
"""


@dataclass(frozen=True)
class TermLoans:
    """The bank's files, and what is true of its performing loans on the last day.

    Attributes
    ----------
    truth
        By loan: `months_left`, `pd_12m`, `pd_lifetime`, `ecl_12m` and `ecl_lifetime`, in an
        economy that stays at its average.
    """

    loans: pd.DataFrame
    tape: pd.DataFrame
    economy: pd.DataFrame
    truth: pd.DataFrame

    def write(self, folder: Path | str) -> None:
        """Write the bank as a project."""
        tables = {"loans": self.loans, "tape": self.tape, "economy": self.economy}
        write_project(folder, tables, SETTINGS.format(lgd=LGD, exported=LAST_MONTH.end_time))


def generate(
    loans: int = 20_000,
    months: int = 96,
    seed: int = 0,
    terms: Sequence[int] = (24, 36, 60, 84),
    prepayment: float = 0.008,
    watched: int | None = None,
    step: int = 1,
    effect: float = 1.0,
) -> TermLoans:
    """Generate a bank that lent evenly over `months`.

    Parameters
    ----------
    loans, months, seed : int
    terms : sequence of int
        The terms on offer, in months.
    prepayment : float
        The monthly chance that a seasoned loan of average risk is repaid early.
    watched : int, optional
        Records cover only so many last months. Loans that ended before are in no file.
    step : int
        The months between editions of the tape, which is also when exits are recorded.
    effect : float
        What a point of unemployment multiplies the odds of default by.

    Examples
    --------
    >>> bank = generate(loans=500, months=24)
    >>> bool((bank.truth["pd_12m"] <= bank.truth["pd_lifetime"]).all())
    True
    """
    random = np.random.default_rng(seed)
    book = pd.DataFrame(
        {
            "loan": [f"L{number:06}" for number in range(loans)],
            "start": random.integers(0, months, loans),
            "term": random.choice(terms, loans),
            "amount": random.lognormal(9.5, 0.6, loans).round(),
            "rate": random.uniform(0.04, 0.12, loans).round(4),
            "debt_ratio": random.beta(4, 6, loans).round(3),
            "years_employed": random.gamma(2, 3, loans).round(1),
        }
    )
    book["risk"] = 5 * (book["debt_ratio"] - 0.4) - 0.12 * (book["years_employed"] - 6)
    jobless = 2 * np.sin(np.arange(months) / 8 + random.uniform(0, 7)).round(2)
    end, failed = _lives(book, np.log(effect) * jobless, prepayment, random)
    # An exit is recorded in the first edition after it, and editions count back from the last.
    end = end + (months - 1 - end) % step
    first = 0 if watched is None else months - watched
    kept = end >= first
    book, end, failed = book[kept], end[kept], failed[kept]
    over = _days(np.minimum(end, months - 1), months).where(end < months)
    file = book.drop(columns=["start", "risk"]).assign(
        opened=_days(book["start"].to_numpy(), months, "start"),
        closed=over,
        defaulted=over.where(failed),
    )
    economy = {"date": _days(np.arange(months), months), "unemployment": 6 + jobless}
    truth = _truth(book[end >= months], months, prepayment)
    tape = _tape(book, end, np.arange(months - 1, first - 1, -step), months)
    return TermLoans(file, tape, pd.DataFrame(economy), truth)


def _hazards(
    risk: np.ndarray, age: np.ndarray, prepayment: float, economy: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Default peaks in the second year. Prepayment builds up, and safer loans do it more."""
    hump = 0.5 + (age / 16) * np.exp(1 - age / 16)
    default = expit(np.log(0.0022 * hump) + risk + economy)
    return default, prepayment * np.minimum(0.3 + age / 24, 1) * np.exp(-0.2 * risk)


def _lives(
    book: pd.DataFrame, economy: np.ndarray, prepayment: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The month in which each loan ends, which may lie ahead, and whether it ends in default."""
    start, risk = book["start"].to_numpy(), book["risk"].to_numpy()
    end, failed = start + book["term"].to_numpy() - 1, np.zeros(len(book), dtype=bool)
    for month in range(len(economy)):
        running = np.flatnonzero((start <= month) & (end >= month))
        lagged = economy[max(month - 1, 0)]
        default, prepay = _hazards(risk[running], month - start[running], prepayment, lagged)
        failed[running] = random.random(len(running)) < default
        end[running[failed[running] | (random.random(len(running)) < prepay)]] = month
    return end, failed


def _balance(book: pd.DataFrame, paid: np.ndarray) -> np.ndarray:
    """What is owed after so many level instalments."""
    amount, term, rate = book[["amount", "term", "rate"]].to_numpy(float).T
    growth = (1 + rate) ** (1 / 12)
    return amount * (growth**term - growth**paid) / (growth**term - 1)


def _tape(book: pd.DataFrame, end: np.ndarray, editions: np.ndarray, months: int) -> pd.DataFrame:
    parts = []
    for month in editions[::-1]:
        listed = book[(book["start"] <= month) & (end > month)]
        balance = _balance(listed, month + 1 - listed["start"].to_numpy()).round(2)
        day = _days(np.array([month]), months)[0]
        parts.append(pd.DataFrame({"loan": listed["loan"], "date": day, "balance": balance}))
    return pd.concat(parts, ignore_index=True)


def _truth(book: pd.DataFrame, months: int, prepayment: float) -> pd.DataFrame:
    age, risk = months - book["start"].to_numpy(), book["risk"].to_numpy()
    left, there = book["term"].to_numpy() - age, np.ones(len(book))
    names = ["pd_12m", "pd_lifetime", "ecl_12m", "ecl_lifetime"]
    sums = np.zeros((len(names), len(book)))
    for month in range(left.max(initial=0)):
        default, prepay = _hazards(risk, age + month, prepayment)
        chance = there * default * (month < left)
        worth = LGD * _balance(book, age + month) / (1 + book["rate"]) ** ((month + 1) / 12)
        sums += [chance * (month < 12), chance, chance * worth * (month < 12), chance * worth]
        there *= (1 - default) * (1 - prepay)
    return pd.DataFrame(sums.T, book["loan"], names).assign(months_left=left)


def _days(month: np.ndarray, months: int, edge: str = "end") -> pd.DatetimeIndex:
    """The first or last day of each of the bank's months, which are numbered from 0."""
    periods = pd.period_range(end=LAST_MONTH, periods=months, freq="M")[month]
    return periods.to_timestamp(how=edge).normalize()
