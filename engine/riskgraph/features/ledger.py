"""Account behaviour from the ledger. What the ledger does not cover is missing, never zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from riskgraph.features.balances import Balances, closing_rows
from riskgraph.features.feature import FeatureColumn, scored_on
from riskgraph.features.past import (
    ALWAYS,
    NEVER,
    SECONDS_PER_DAY,
    Past,
    known_seconds,
    months_before,
    ratio,
    records_of,
    seconds,
)
from riskgraph.intake.settings import Transactions
from riskgraph.timeline.book import Book

LAYER = "account behaviour"
WINDOW_MONTHS = (3, 12)
# An account without a row for this long has left the ledger.
SILENT_MONTHS = 3
# The whole ledger has a hole once it is silent for four times its usual gap, within these days.
HOLE_DAYS = (10, 31)
FEWEST_MONTHS_FOR_TREND = 3

Measures = Iterator[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Accounts:
    """The rows' accounts, month by month going back from each row's moment.

    Attributes:
        bounds: Month k runs from `bounds[k + 1]` to `bounds[k]`; shape (13, rows).
        present: Whether the ledger has the account at the moment.
        unbroken: Whether the ledger as a whole has no hole in month k; shape (12, rows).
        covered: Whether, besides, the account was in the ledger for all of month k.
    """

    askers: np.ndarray
    owners: np.ndarray
    records: pd.DataFrame
    past: Past
    bounds: np.ndarray
    present: np.ndarray
    unbroken: np.ndarray
    covered: np.ndarray


def ledger_features(
    ledger: pd.DataFrame, rows: pd.DataFrame, table: Transactions
) -> Iterator[FeatureColumn]:
    """Flows and balances of the borrower's account over the months before the moment."""
    accounts = _accounts(ledger, rows)
    parts = [(table.amount or str(table.credit), _flows(accounts))]
    if table.balance:
        parts.append((table.balance, _balances(accounts)))
    for source, part in parts:
        for name, values in part if source not in table.ignore else []:
            yield FeatureColumn(name, np.where(accounts.present, values, np.nan), LAYER, source)


def coverage(book: Book, rows: pd.DataFrame) -> pd.DataFrame:
    """Count, for each month of scoring, the rows and those whose account is in the ledger."""
    present = pd.Series(_accounts(book.transactions, rows).present, index=rows.index)
    by_month = present.groupby(scored_on(rows).dt.to_period("M").astype("str").rename("period"))
    return by_month.agg(rows="size", covered="sum", share="mean").reset_index()


def _accounts(ledger: pd.DataFrame, rows: pd.DataFrame) -> Accounts:
    askers, owners, records = records_of(rows["borrower"], ledger, "party")
    moments = seconds(rows["moment"])
    past = Past(askers, moments, owners, known_seconds(records["date"]), records[["amount"]])
    bounds = np.array([months_before(moments, k) for k in range(max(WINDOW_MONTHS) + 1)])
    present = past.window(bounds[SILENT_MONTHS]).size > 0
    unbroken = ~_in_hole(ledger["date"], bounds[1:], bounds[:-1])
    first_day = past.window().first(past.times) // SECONDS_PER_DAY
    covered = unbroken & (first_day <= bounds[1:] // SECONDS_PER_DAY)
    return Accounts(askers, owners, records, past, bounds, present, unbroken, covered)


def _in_hole(dates: pd.Series, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each period meets a hole in the ledger.

    A hole begins only when the silence has grown too long, so it is judged from the past alone.
    """
    days = np.sort(pd.unique(seconds(dates) // SECONDS_PER_DAY))
    usual = ratio(days - days[:1], np.arange(len(days)))
    patience = np.nan_to_num(4 * usual, nan=HOLE_DAYS[1]).clip(*HOLE_DAYS).astype(int)
    begins = np.r_[ALWAYS, (days + patience + 1) * SECONDS_PER_DAY]
    resumes = np.r_[days * SECONDS_PER_DAY, NEVER]
    holes = begins <= resumes
    return resumes[holes][np.searchsorted(begins[holes], ends) - 1] > starts


def _flows(accounts: Accounts) -> Measures:
    past, bounds, covered = accounts.past, accounts.bounds, accounts.covered
    amounts = past.arrange(accounts.records["amount"])
    credits, debits = amounts.clip(min=0), (-amounts).clip(min=0)
    months = [past.window(start, end) for start, end in zip(bounds[1:], bounds, strict=False)]
    inflow = np.array([month.total(credits) for month in months])
    outflow = np.array([month.total(debits) for month in months])
    count = np.array([month.count(amounts < 0) for month in months])

    last = past.window().last(past.times)
    yield "days since the last transaction", (bounds[0] - last) / SECONDS_PER_DAY
    for span in WINDOW_MONTHS:
        money_in, money_out = _mean(inflow, covered[:span]), _mean(outflow, covered[:span])
        yield f"monthly inflow over {span} months", money_in
        yield f"monthly outflow over {span} months", money_out
        yield f"outflow against inflow over {span} months", ratio(money_out, money_in)
        yield f"monthly debits over {span} months", _mean(count, covered[:span])
    for name, flow in (("inflow", inflow), ("outflow", outflow)):
        trend, volatility = _trend_and_volatility(flow, covered)
        yield f"trend of {name}", trend
        yield f"volatility of {name}", volatility


def _mean(monthly: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Average the covered months, adding them in turn so that rounding is alike for any rows."""
    total = reduce(np.add, np.where(covered, monthly[: len(covered)], 0.0))
    return ratio(total, covered.sum(axis=0))


def _trend_and_volatility(flow: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares slope per month and the deviation, both as shares of the mean."""
    covered = covered & (covered.sum(axis=0) >= FEWEST_MONTHS_FOR_TREND)
    month = -np.arange(len(flow))[:, None]
    mean = _mean(flow, covered)
    x, y = month - _mean(month, covered), flow - mean
    slope = ratio(_mean(x * y, covered), _mean(x * x, covered))
    return ratio(slope, mean), ratio(np.sqrt(_mean(y * y, covered)), mean)


def _balances(accounts: Accounts) -> Measures:
    past, bounds = accounts.past, accounts.bounds
    stated = accounts.records["balance"].notna().to_numpy()
    records, owners = accounts.records[stated], accounts.owners[stated]
    times, balance = known_seconds(records["date"]), records["balance"].to_numpy()
    last = closing_rows(owners, times, records["amount"].to_numpy(), balance)
    balances = Balances(accounts.askers, bounds[0], owners[last], times[last], balance[last])
    closing, overdrawn = map(np.array, zip(*map(balances.at, bounds), strict=True))
    every = past.arrange(accounts.records["balance"])

    yield "latest balance", closing[0]
    yield "lowest balance on record", past.window().lowest(every)
    for span in WINDOW_MONTHS:
        seen = accounts.unbroken[:span] & ~np.isnan(closing[:span])
        carried_in = np.where(accounts.unbroken[span - 1], closing[span], np.nan)
        lowest = np.fmin(past.window(bounds[span]).lowest(every), carried_in)
        days = (-np.diff(overdrawn, axis=0)[:span] * seen).sum(axis=0)
        yield f"lowest balance in {span} months", lowest
        yield f"mean balance over {span} months", _mean(closing, seen)
        yield f"days overdrawn in {span} months", np.where(seen.any(axis=0), days, np.nan)
