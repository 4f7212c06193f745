"""Reading generated payments from a database, beside the same rows from Parquet.

    python benchmarks/databases.py [--rows 1000000] [--url postgresql://...]

Each time runs from the settings to the checked table, and is the best of three. CPU time is
this process's, without the server's. SQLite needs nothing.
With --url, a table named riskgraph_benchmark is made in that database and dropped again.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from adbc_driver_postgresql import dbapi as postgresql
from adbc_driver_sqlite import dbapi as sqlite
from pyarrow import parquet

from riskgraph.intake.project import parse_settings
from riskgraph.intake.sources import sources

TABLE = "riskgraph_benchmark"
ROLES = {name: name for name in ("payer", "payee", "amount", "date")}


def payments(count: int) -> pa.Table:
    random = np.random.default_rng(0)
    payer, payee = (
        pa.array(np.char.add("F", random.integers(0, 50_000, count).astype(str))) for _ in "ab"
    )
    days = np.datetime64("2022-01-01") + random.integers(0, 1_000, count)
    amount = random.lognormal(7, 1, count).round(2)
    return pa.table({"payer": payer, "payee": payee, "amount": amount, "date": days})


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def read(folder: Path, where: dict[str, str]) -> tuple[np.ndarray, pd.DataFrame]:
    settings = parse_settings({"loans": {"file": "-", "outcome": "-"}, "payments": ROLES | where})
    source, seconds = sources(settings)[1], []
    for _ in range(3):
        start = clocks()
        (table,) = source.read(folder, source.files(folder), {})
        seconds.append(clocks() - start)
    return np.min(seconds, axis=0), table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--url")
    arguments = parser.parse_args()
    rows = payments(arguments.rows)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parquet.write_table(rows, folder / "payments.parquet")
        base, expected = read(folder, {"file": "payments.parquet"})
        print(f"Parquet     {base[0]:.2f} s")
        databases = [("SQLite", sqlite, str(folder / "book.db"), "sqlite:///book.db")]
        if arguments.url:
            databases.append(("PostgreSQL", postgresql, arguments.url, arguments.url))
        for label, driver, address, url in databases:
            with driver.connect(address) as connection, connection.cursor() as cursor:
                cursor.adbc_ingest(TABLE, rows)
                connection.commit()
                try:
                    seconds, table = read(folder, {"url": url, "query": f"select * from {TABLE}"})
                finally:
                    cursor.execute(f"drop table {TABLE}")
                    connection.commit()
            pd.testing.assert_frame_equal(table, expected)
            elapsed, cpu = seconds / base
            print(f"{label:<11} {seconds[0]:.2f} s, {elapsed:.2f}x; in CPU time {cpu:.2f}x")


if __name__ == "__main__":
    main()
