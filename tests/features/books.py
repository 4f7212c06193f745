"""Small books, written out or drawn at random, for the tests of features."""

import numpy as np
import pandas as pd

from riskgraph.features.measure import measure
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE, DTYPES, ROLES
from riskgraph.moments import TIME
from riskgraph.timeline.book import Book

START = pd.Timestamp("2022-01-01")
LOANS = {"file": "-", "id": "id", "borrower": "who", "opened": "opened", "closed": "closed"}
TAPE = {"file": "-", "name": "tape", "loan": "loan", "date": "month"}
ACCOUNTS = {"file": "-", "name": "accounts", "party": "who", "date": "year"}
ENQUIRIES = {"file": "-", "name": "enquiries", "party": "who", "date": "at", "kind": "type"}
LEDGER = {"file": "-", "party": "who", "date": "day", "amount": "sum", "balance": "balance"}


def times(*stamps):
    return pd.Series(pd.to_datetime(list(stamps), format="ISO8601")).astype(TIME)


def table(sort, /, **columns):
    """A typed table; names that are not roles become the user's own columns."""
    given, roles = pd.DataFrame(columns), ROLES[sort]
    if sort == "history" and "known" not in given:
        given["known"] = given["date"]
    typed = {
        role: given.get(role, pd.Series(None, index=given.index)).astype(DTYPES[kind])
        for role, kind in roles.items()
    }
    own = {ATTRIBUTE + name: given[name] for name in given if name not in roles}
    return pd.DataFrame(typed | own)


def configured(loans=None, **sections):
    return Settings.model_validate({"loans": LOANS | (loans or {}), **sections})


def asking(borrower, *moments, **columns):
    """New applications of one borrower, or of several at one moment."""
    borrowers, moments = np.broadcast_arrays(borrower, times(*moments))
    rows = table("loans", id="new", borrower=borrowers, opened=moments, **columns)
    return rows.assign(moment=rows["opened"])


def book_of(**tables):
    return Book(pd.Timestamp("2030-01-01"), **{"loans": asking("nobody")} | tables)


def values_of(book, rows, spells=None, **sections):
    return measure(book, rows, configured(**sections), spells).values


def same(actual, expected):
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), atol=1e-9)


def stamps(random, count, days=700, step=1):
    """Random times, of which half have no time of day."""
    clock = random.integers(1, 86_399, count) * random.integers(0, 2, count)
    day = random.integers(0, days // step, count) * step
    return (START + pd.to_timedelta(pd.Series(day * 86_400 + clock), unit="s")).astype(TIME)


def random_history(random, subjects, count):
    """Records with gaps, ties, blanks and, for some subjects, late and repeated filings."""
    subject = random.choice(subjects, count)
    date = stamps(random, count, step=30).dt.normalize()
    delay = np.where(subject < subjects[len(subjects) // 2], 5, random.integers(0, 200, count))
    return table(
        "history",
        subject=subject,
        date=date,
        known=date + pd.to_timedelta(delay, unit="D"),
        exposure=random.random(count),
        dpd=random.choice([0, 0, 0, 0, 30, 120, np.nan], count),
        ratio=random.normal(size=count),
        stage=pd.Series(random.choice(["a", "b", None], count), dtype="str"),
        repaid=(date + pd.to_timedelta(random.integers(0, 99, count), unit="D")).astype(TIME),
    )


def random_book(seed):
    """A messy book with every sort of table, its settings, and rows at many moments."""
    random = np.random.default_rng(seed)
    who, ids = list("ABCDE"), [f"L{n}" for n in range(10)]
    opened = stamps(random, 10, days=400)
    loans = table(
        "loans",
        id=ids,
        borrower=random.choice(who, 10),
        opened=opened,
        closed=(opened + pd.to_timedelta(random.integers(1, 900, 10), unit="D")),
        defaulted=(opened + pd.Timedelta(days=150)).where(random.random(10) < 0.2),
        term=random.integers(1, 24, 10),
        exposure=random.random(10),
        joined=stamps(random, 10),
    )
    events = {"party": random.choice(who, 60), "date": stamps(random, 60)}
    events |= {"kind": random.choice(list("xyz"), 60), "claim": random.random(60)}
    ledger = {"party": random.choice(who[1:], 150), "date": stamps(random, 150, step=7)}
    ledger |= {"amount": random.normal(size=150), "balance": random.normal(size=150)}
    book = book_of(
        loans=loans,
        history={
            "tape": random_history(random, ids, 150),
            "accounts": random_history(random, who, 25),
        },
        events={"enquiries": table("events", **events)},
        transactions=table("transactions", **ledger),
        series=table("series", date=stamps(random, 300), rate=1 + random.random(300)),
    )
    settings = configured(
        {"exposure": "amount", "defaulted": "on", "term": "months"}
        | ({"closed": None} if seed % 2 else {}),
        history=[TAPE | {"max_age_months": 9, "exposure": "owed"}, ACCOUNTS],
        events=[ENQUIRIES | {"features": ["claim"]}],
        transactions=LEDGER,
        series={"file": "-", "date": "day"},
        default={"days_past_due": "dpd", "level": "loan" if seed % 3 == 0 else "borrower"},
        thin_file={},
        model={"scoring": "monitoring"},
    )
    rows = loans.sample(30, replace=True, random_state=seed).reset_index(drop=True)
    rows["moment"] = rows["opened"].clip(lower=stamps(random, 30, days=800))
    return book, settings, rows
