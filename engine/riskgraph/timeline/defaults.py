"""Spells of default: when each loan's default became known, and when its cure did."""

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Default, Settings
from riskgraph.keys import within
from riskgraph.moments import END_OF_TIME, TIME, add_months, end_of, known_at
from riskgraph.timeline.book import Book
from riskgraph.timeline.tapes import ended, reports_of, tapes


def default_spells(book: Book, settings: Settings) -> pd.DataFrame:
    """Every spell of default as `loan`, `borrower`, `start` and `cured` (missing while it lasts).

    Both times say when the fact became known, so later records never move them. A loan's spells
    do not overlap.
    """
    loans = pd.DataFrame(
        {
            "loan": book.loans["id"],
            "borrower": book.loans["borrower"],
            "opened": known_at(book.loans["opened"]),
            "ended": known_at(ended(book, settings)).fillna(END_OF_TIME),
        }
    )
    of_loans, of_parties = _stated_spells(book, settings)
    own = of_loans.merge(loans, left_on="subject", right_on="loan")
    own["start"] = own["start"].mask(own["opened"] > own["start"], own["opened"])
    shared = [of_parties.rename(columns={"subject": "borrower"})]
    if settings.default and settings.default.level == "borrower":
        shared.append(_borrower_spells(own, settings.default))
    spells = _merged(pd.concat([own, _spread(pd.concat(shared), loans)]), ["loan", "borrower"])
    spells["cured"] = spells["cured"].where(spells["cured"] < end_of(book.date))
    return spells.assign(start=_stamps(spells["start"]), cured=_stamps(spells["cured"]))


def _stated_spells(book: Book, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spells that the records state, of loans and of parties."""
    cure_months = settings.default.cure_months if settings.default else 0
    loans = book.loans.dropna(subset="defaulted")
    dated = reports_of(loans["id"], loans["defaulted"], loans["defaulted"], bad=True)
    loan_tapes = tapes(book, settings, of_loans=True)
    # A default date joins the first tape, so that the tape can cure it.
    of_loans = [pd.concat([dated, *loan_tapes[:1]]), *loan_tapes[1:]]
    of_parties = [dated[:0], *tapes(book, settings, of_loans=False)]
    return (
        pd.concat([_spells(reports, cure_months) for reports in of_loans]),
        pd.concat([_spells(reports, cure_months) for reports in of_parties]),
    )


def _spells(reports: pd.DataFrame, cure_months: int) -> pd.DataFrame:
    """Follow each subject's reports in the order they became known."""
    reports = reports[reports["stated"]]
    reports = reports[within(reports["subject"], reports["subject"][reports["bad"]])]
    reports = reports.sort_values(["subject", "known", "date", "bad"], ignore_index=True)
    # Filing a defaulted month again is no new default.
    reports = reports[~(reports["bad"] & reports.duplicated(["subject", "date", "bad"]))]
    subject, bad = reports["subject"], reports["bad"]
    last_bad = reports["date"].where(bad).groupby(subject).cummax().groupby(subject).ffill()
    cures = ~bad & (reports["date"] >= add_months(last_bad, cure_months))

    # Starts and cures alternate once repeats are dropped, and each subject's first is a start.
    turns = reports[bad | cures]
    turns = turns[turns["bad"] != turns.groupby("subject")["bad"].shift(fill_value=False)]
    cured = turns.groupby("subject")["known"].shift(-1).fillna(END_OF_TIME)
    spells = pd.DataFrame({"subject": turns["subject"], "start": turns["known"], "cured": cured})
    return spells[turns["bad"]]


def _borrower_spells(own: pd.DataFrame, rule: Default) -> pd.DataFrame:
    """A loan that ends in default never cures, but its borrower does, `cure_months` later."""
    released = add_months(own[["start", "ended"]].max(axis=1), rule.cure_months)
    return own[["borrower", "start"]].assign(cured=np.minimum(own["cured"], released))


def _spread(spells: pd.DataFrame, loans: pd.DataFrame) -> pd.DataFrame:
    """Borrowers' spells, over each of their loans that was open at some time during them."""
    pairs = _merged(spells, ["borrower"]).merge(loans, on="borrower")
    during = ~(pairs["opened"] >= pairs["cured"]) & (pairs["ended"] > pairs["start"])
    start = pairs["start"].mask(pairs["opened"] > pairs["start"], pairs["opened"])
    return pairs.assign(start=start)[during]


def _merged(spells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Join the spells of one subject that overlap or touch."""
    spells = spells[spells["start"] <= spells["cured"]]
    spells = spells.sort_values([*keys, "start"], ignore_index=True)
    subject = spells[keys[0]]
    reach = spells["cured"].groupby(subject).cummax().groupby(subject).shift()
    runs = spells.groupby((~(spells["start"] <= reach)).cumsum())
    joined = runs.agg({**dict.fromkeys(keys, "first"), "start": "min", "cured": "max"})
    return joined.reset_index(drop=True).astype({"start": TIME, "cured": TIME})


def _stamps(known: pd.Series) -> pd.Series:
    """Undo `known_at`: what was known at the end of a day is stamped with the day alone."""
    days = known.dt.normalize()
    return known.mask(known == known_at(days), days)
