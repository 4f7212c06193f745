"""Small projects to load, and ways to look at what the graph holds."""

import shutil
from dataclasses import fields

import numpy as np
import pandas as pd

from riskgraph.store.reading import read_book
from riskgraph.workflows.load import load

LOANS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
defaulted = "defaulted"
"""
PARTIES = '[parties]\nfile = "parties.csv"\nid = "firm"\n'
PAYMENTS = """
[payments]
file = "pay*.csv"
payer = "from"
payee = "to"
amount = "amount"
date = "date"
"""
LINKS = """
[[links]]
name = "ties"
file = "links.csv"
source = "from"
target = "to"
kind = "kind"
weight = "weight"
"""
LEDGER = """
[transactions]
file = "ledger*.csv"
party = "firm"
date = "date"
amount = "amount"
counterparty = "other"
"""
TAPE = """
[[history]]
name = "tape"
file = "tape*.csv"
loan = "loan"
date = "date"
known = "known"
"""
EVENTS = '[[events]]\nname = "suits"\nfile = "suits.csv"\nparty = "firm"\nkind = "kind"\n'
SERIES = '[series]\nfile = "rates.csv"\ndate = "date"\n'
REGIONS = '[regions]\nfile = "regions.csv"\nid = "region"\ncolumn = "region"\n'

HEADERS = {
    "loans": "loan,firm,opened,defaulted,size",
    "parties": "firm,region",
    "pay": "from,to,date,amount",
    "links": "from,to,kind,weight",
    "ledger": "firm,other,date,amount",
    "tape": "loan,date,known,arrears",
    "suits": "firm,kind",
    "rates": "date,USD",
    "regions": "region,wage",
}
TWO_LOANS = ("L1,A,2024-01-10,,5", "L2,B,2024-02-10,,7")


def day(text):
    return pd.Timestamp(text)


class Project:
    def __init__(self, folder, db):
        self.folder, self.db = folder, db
        folder.mkdir(exist_ok=True)
        self.configure()
        self.write("loans", *TWO_LOANS)

    def configure(self, *sections, loans=LOANS):
        (self.folder / "riskgraph.toml").write_text("\n".join([loans, *sections]))

    def write(self, name, *rows, header=None):
        header = header or HEADERS[name.partition("_")[0]]
        (self.folder / f"{name}.csv").write_text("\n".join([header, *rows]) + "\n")

    def remove(self, name):
        (self.folder / f"{name}.csv").unlink()

    def load(self, **options):
        return load(self.folder, **options)

    def book(self):
        """The book as the graph has it, having checked that the cache says the same."""
        cached = read_book(self.db, self.folder)
        cached.ties()
        shutil.rmtree(self.folder / ".riskgraph/cache", ignore_errors=True)
        fresh = read_book(self.db, self.folder)
        assert_same_book(cached, fresh)
        return fresh

    def ask(self, query, **params):
        records = self.db.driver.execute_query(query, params, database_=self.db.name).records
        return [tuple(record) for record in records]

    def paid(self):
        """Each pair's payments, as (day, amount)."""
        found = self.ask(
            "MATCH (a:RiskgraphParty)-[paid:PAID]->(b:RiskgraphParty) "
            "RETURN a.id + b.id, paid.dates, paid.amounts"
        )
        assert len({pair for pair, *_ in found}) == len(found)
        return {
            pair: list(zip(map(str, dates), amounts, strict=True)) for pair, dates, amounts in found
        }

    def links(self):
        return self.ask(
            "MATCH (a)-[link:LINKED]->(b) RETURN a.id + b.id AS pair, link.weight AS weight, "
            "toString(link.since) AS since, toString(link.ended) ORDER BY pair, weight, since"
        )

    def replaced(self, table):
        changes = self.book().replaced.get(table)
        return (
            []
            if changes is None
            else [
                (id_, column, f"{until:%F}", None if pd.isna(value) else value)
                for id_, column, until, value in changes.itertuples(index=False)
            ]
        )

    def graph(self):
        """Everything in the database but the book's own node, in a form that can be compared."""
        nodes = self.ask("MATCH (n) WHERE NOT n:RiskgraphBook RETURN labels(n), properties(n)")
        ties = self.ask("MATCH (a)-[r]->(b) RETURN [a.id, type(r), b.id], properties(r)")
        return sorted(repr((name, sorted(values.items()))) for name, values in nodes + ties)


def assert_same_book(left, right):
    for name in (field.name for field in fields(left)):
        mine, theirs = getattr(left, name), getattr(right, name)
        if name == "loads":
            assert [one.changed_from for one in mine] == [one.changed_from for one in theirs]
        elif name == "date":
            assert mine == theirs
        elif name == "ties":
            np.testing.assert_equal(mine()[1:-1], theirs()[1:-1])
            assert mine().parties.equals(theirs().parties)
            assert mine().links.equals(theirs().links)
        elif isinstance(mine, dict):
            assert mine.keys() == theirs.keys()
            for key in mine:
                pd.testing.assert_frame_equal(mine[key], theirs[key], check_exact=True)
        else:
            pd.testing.assert_frame_equal(mine, theirs, check_exact=True)
