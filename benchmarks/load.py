"""Time `load` from file to committed on generated books, on a private server of its own.

python benchmarks/load.py                       a million payments, beside the usual recipe
python benchmarks/load.py --ids                 the same, with an id on every payment
python benchmarks/load.py --payments 10000000 --no-recipe
python benchmarks/load.py --tape 100000         a tape of so many loans by 48 months
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from neo4j import Result
from pyarrow import csv

from riskgraph.network.projection import projected
from riskgraph.store.connection import Database, connect
from riskgraph.store.reading import read_book
from riskgraph.store.server.process import PrivateServer
from riskgraph.workflows.load import load

START = np.datetime64("2022-01-01")
DAYS = 730
MONTHS = 48
PARTIES = 200_000
LOANS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
defaulted = "defaulted"
"""
PAYMENTS = """
[payments]
file = "payments-*.csv"
payer = "payer"
payee = "payee"
amount = "amount"
date = "date"
"""
TAPE = '[[history]]\nname = "tape"\nfile = "tape-*.csv"\nloan = "loan"\ndate = "date"\n'

FIRMS = "UNWIND $ids AS id MERGE (:Firm {id: id})"
RECIPE = """
UNWIND $rows AS row
MATCH (payer:Firm {id: row.payer})
MATCH (payee:Firm {id: row.payee})
MERGE (payer)-[payment:PAYMENT {id: row.id}]->(payee)
SET payment.date = date(row.date), payment.amount = row.amount
"""
PAIRS = """
MATCH (payer:RiskgraphParty)-[paid:PAID]->(payee:RiskgraphParty)
WITH payer.id AS payer, payee.id AS payee, paid.amounts AS amounts
WITH payer, payee, size(amounts) AS payments, amounts[-1] AS amount
"""
DEGREES = "CALL gds.degree.stream($graph) YIELD nodeId, score RETURN nodeId, score"
BY_ROWS = PAIRS + "RETURN payer, payee, payments, amount"
BY_COLUMNS = (
    PAIRS + "RETURN collect(payer) AS payer, collect(payee) AS payee, "
    "collect(payments) AS payments, collect(amount) AS amount"
)


def timed(name: str, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    print(f"{name:<44}{seconds:8.2f} s", flush=True)
    return seconds


def named(prefix: str, numbers: np.ndarray) -> pd.Series:
    return prefix + pd.Series(pa.array(numbers).cast(pa.string()), dtype="str")


def write(path: Path, **columns: object) -> None:
    csv.write_csv(pa.table(columns), path)


def write_loans(folder: Path, count: int, random: np.random.Generator) -> None:
    write(
        folder / "loans.csv",
        loan=named("L", np.arange(count)),
        firm=named("F", np.arange(count)),
        opened=START - random.integers(0, 365, count),
        defaulted=pa.array(np.full(count, START + 30), mask=random.random(count) > 0.05),
        margin=random.normal(size=count).round(3),
    )


def write_payments(folder: Path, count: int, with_ids: bool) -> Path:
    """A book of `count` payments with skewed degrees, and the next day's file, set aside."""
    random = np.random.default_rng(0)
    firms, daily = count * 115 // 10_000, count // DAYS
    size = random.lognormal(size=firms)
    payers, payees = random.choice(firms, (2, count * 235 // 1_000), p=size / size.sum())
    payers, payees = payers[payers != payees], payees[payers != payees]
    (folder / "riskgraph.toml").write_text(LOANS + PAYMENTS + 'id = "id"' * with_ids)
    write_loans(folder, firms, random)
    for name, days, first in [
        ("payments-1.csv", np.sort(random.integers(0, DAYS, count)), 0),
        ("next.csv", np.full(daily, DAYS), count),
    ]:
        pairs = random.integers(0, len(payers), len(days))
        ids = {"id": named("T", first + np.arange(len(days)))} if with_ids else {}
        write(
            folder / name,
            payer=named("F", payers[pairs]),
            payee=named("F", payees[pairs]),
            date=START + days,
            amount=(1 + random.lognormal(7, 1, len(days))).round(2),
            **ids,
        )
    return folder / "payments-2.csv"


def write_tape(folder: Path, loans: int) -> Path:
    """A tape of `loans` by 48 months, and the next month's file, set aside."""
    random = np.random.default_rng(0)
    (folder / "riskgraph.toml").write_text(LOANS + TAPE)
    write_loans(folder, loans, random)
    for name, months in [("tape-1.csv", np.arange(MONTHS)), ("next.csv", np.array([MONTHS]))]:
        ends = (START.astype("datetime64[M]") + months + 1).astype("datetime64[D]") - 1
        rows = loans * len(months)
        write(
            folder / name,
            loan=named("L", np.tile(np.arange(loans), len(months))),
            date=np.repeat(ends, loans),
            balance=random.lognormal(9, 1, rows).round(2),
            days_past_due=30 * random.poisson(0.1, rows),
            utilisation=random.random(rows).round(3),
        )
    return folder / "tape-2.csv"


def usual_recipe(db: Database, folder: Path) -> None:
    """UNWIND 10,000 row maps, MATCH both firms, and MERGE a relationship for each payment."""
    payments = pd.read_csv(folder / "payments-1.csv")
    payments["id"] = payments.get("id", payments.index)
    run = db.driver.execute_query
    run("CREATE CONSTRAINT IF NOT EXISTS FOR (firm:Firm) REQUIRE firm.id IS UNIQUE")
    run(FIRMS, ids=pd.concat([payments["payer"], payments["payee"]]).unique().tolist())
    for start in range(0, len(payments), 10_000):
        run(RECIPE, rows=payments.iloc[start : start + 10_000].to_dict("records"))


def empty(db: Database, folder: Path) -> None:
    with db.driver.session() as session:
        session.run("MATCH ()-[tie]->() CALL (tie) { DELETE tie } IN TRANSACTIONS").consume()
        session.run("MATCH (node) DELETE node").consume()
    shutil.rmtree(folder / ".riskgraph/cache")


def time_loads(db: Database, folder: Path, arrival: Path) -> float:
    full = timed("load", lambda: load(folder))
    timed("load again", lambda: load(folder))
    (folder / "next.csv").rename(arrival)
    more = timed("load the next file", lambda: load(folder))
    print(f"  {more / full:.0%} of the full load")
    timed("read_book", lambda: read_book(db, folder))
    shutil.rmtree(folder / ".riskgraph/cache")
    timed("read_book without its cache", lambda: read_book(db, folder))
    return full


def time_reading(db: Database) -> None:
    def beside_to_df(what: str, by_columns: Callable[[], object], by_rows: str, **params) -> None:
        def to_df() -> pd.DataFrame:
            return db.driver.execute_query(by_rows, params, result_transformer_=Result.to_df)

        by_columns()  # which warms the server for both
        columns = timed(f"read {what}", by_columns)
        print(f"  {timed('read them with to_df()', to_df) / columns:.1f}x as long")

    def pairs() -> pd.DataFrame:
        return pd.DataFrame(dict(db.driver.execute_query(BY_COLUMNS).records[0].items()))

    beside_to_df(f"{len(pairs()):,} pairs with their ids", pairs, BY_ROWS)
    ends = np.random.default_rng(0).integers(PARTIES, size=(3 * PARTIES, 2))
    edges = pd.DataFrame(ends, columns=["source", "target"])
    with projected(db, "factor/project", edges, PARTIES) as graph:
        feature = partial(graph.compute, "degree_centrality", 0.0)
        name = graph.using(lambda _, held: held.name())
        beside_to_df(f"a GDS feature of {PARTIES:,} parties", feature, DEGREES, graph=name)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--payments", type=int, default=1_000_000)
    parser.add_argument("--ids", action="store_true")
    parser.add_argument("--no-recipe", action="store_true")
    parser.add_argument("--tape", type=int, metavar="LOANS")
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.tape:
            arrival = write_tape(folder, options.tape)
        else:
            arrival = write_payments(folder, options.payments, options.ids)
        try:
            with connect(folder) as db:
                cold = timed("load, on a server just started", lambda: load(folder))
                empty(db, folder)
                full = time_loads(db, folder, arrival)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
                print(f"Python's peak memory so far: {peak:.1f} GB")
                if not options.tape:
                    time_reading(db)
                if not (options.tape or options.no_recipe):
                    usual = timed("the usual recipe", lambda: usual_recipe(db, folder))
                    print(f"  {usual / full:.1f}x as long as load, {usual / cold:.1f}x the first")
        finally:
            PrivateServer(folder).stop()


if __name__ == "__main__":
    main()
