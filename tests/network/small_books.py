"""Books written straight into the graph, for tests of the network alone."""

import uuid

import pandas as pd

from riskgraph.intake import settings
from riskgraph.network.structure import Network
from riskgraph.timeline.book import Book, Load

NOBODY = pd.Series(dtype="datetime64[s]")
PAYMENTS = ["payer", "payee", "date", "amount"]
LINKS = ["source", "target", "kind", "weight", "date", "ended"]

PAY = """
UNWIND $pairs AS pair
MATCH (payer:RiskgraphParty {id: pair[0]}), (payee:RiskgraphParty {id: pair[1]})
CREATE (payer)-[:PAID {dates: [day IN pair[2] | date(day)], amounts: pair[3]}]->(payee)
"""
LINK = """
UNWIND $links AS link
MATCH (source:RiskgraphParty {id: link[0]}), (target:RiskgraphParty {id: link[1]})
CREATE (source)-[:LINKED {kind: link[2], weight: link[3], since: date(link[4]),
                          ended: date(link[5])}]->(target)
"""


def monthly(payer, payee, amount=100.0, start="2023-01", end="2023-12"):
    return [
        (payer, payee, f"{month}-15", amount) for month in pd.period_range(start, end, freq="M")
    ]


def link(source, target, kind="guarantee", weight=None, date=None, ended=None):
    return source, target, kind, weight, date, ended


def network_of(db, cache, payments=(), links=(), borrowers=None, backwards=False, months=12):
    """Replace the graph. `borrowers` maps ids to opening days; by default there are none."""

    def run(query, **params):
        db.driver.execute_query(query, params, database_=db.name)

    payments = pd.DataFrame(payments, columns=PAYMENTS).astype({"date": "str", "amount": float})
    pairs = {}
    for payer, payee, date, amount in payments.sort_values(PAYMENTS).itertuples(index=False):
        dates, amounts = pairs.setdefault((payer, payee), ([], []))
        dates.append(date)
        amounts.append(amount)
    borrowers, step = borrowers or {}, -1 if backwards else 1
    ids = sorted({end for tie in [*pairs, *links] for end in tie[:2]} | set(borrowers))
    run("MATCH (party:RiskgraphParty) DETACH DELETE party")
    db.write("store/unique_party")
    run("UNWIND $ids AS id CREATE (:RiskgraphParty {id: id})", ids=ids[::step])
    run(PAY, pairs=[[*ends, *paid] for ends, paid in pairs.items()][::step])
    run(LINK, links=list(links)[::step])
    loans = pd.DataFrame(list(borrowers.items()), columns=["borrower", "opened"])
    loans = loans.astype({"borrower": "str", "opened": "datetime64[s]"})
    book = Book(None, loans, loads=(Load(uuid.uuid4().hex, None),))
    return Network(db, book, settings.NetworkSettings(window_months=months), cache, seed=0)
