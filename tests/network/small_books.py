"""Books that were never loaded, for tests of the network alone."""

import uuid

import pandas as pd

from riskgraph.intake import settings
from riskgraph.moments import TIME
from riskgraph.network.structure import Network
from riskgraph.store.ties import tie_records
from riskgraph.timeline.book import Book, Load

NOBODY = pd.Series(dtype="datetime64[s]")
PAYMENTS = ["payer", "payee", "date", "amount"]
LINKS = ["source", "target", "kind", "weight", "date", "ended"]


def monthly(payer, payee, amount=100.0, start="2023-01", end="2023-12"):
    return [
        (payer, payee, f"{month}-15", amount) for month in pd.period_range(start, end, freq="M")
    ]


def link(source, target, kind="guarantee", weight=None, date=None, ended=None):
    return source, target, kind, weight, date, ended


def network_of(db, cache, payments=(), links=(), borrowers=None, backwards=False, months=12):
    """`borrowers` maps ids to opening days; by default there are none."""
    borrowers, step = borrowers or {}, -1 if backwards else 1
    payments = pd.DataFrame(payments, columns=PAYMENTS).astype({"date": TIME, "amount": float})
    links = pd.DataFrame(links, columns=LINKS).assign(added=None, superseded=None)
    times = dict.fromkeys(["date", "ended", "added", "superseded"], TIME)
    records = tie_records(payments[::step], links.astype({"weight": float} | times)[::step])
    loans = pd.DataFrame(list(borrowers.items()), columns=["borrower", "opened"])
    loans = loans.astype({"borrower": "str", "opened": "datetime64[s]"})
    book = Book(None, loans, loads=(Load(uuid.uuid4().hex, None),), ties=lambda: records)
    return Network(db, book, settings.NetworkSettings(window_months=months), cache, seed=0)
