"""An export's scores from each engine, beside those of the project."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pyarrow as pa

from riskgraph import load_model

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]


def assert_exported_alike(portfolio, path, applications, singly=8):
    """The file scores as the project does, for all the applications at once and for each alone."""
    portfolio.export(path)
    model, expected = load_model(path), portfolio.score(applications)
    close = {"atol": 1e-9, "rtol": 0}
    pd.testing.assert_frame_equal(model.score(applications), expected, **close)
    alone = pd.concat([model.score(applications[row : row + 1]) for row in range(singly)])
    pd.testing.assert_frame_equal(alone.reset_index(drop=True), expected[:singly], **close)
    return expected


def assert_sql_alike(portfolio, path, applications, expected, postgresql):
    exported, tables = portfolio.export(path), {"applications": applications}
    if exported.parties:
        ids = {"party_id": str}
        tables[exported.parties.stem] = pd.read_csv(exported.parties, dtype=ids)
    query = path.read_text(encoding="utf-8")
    assert query.startswith("SELECT")
    with (
        closing(sqlite3.connect(":memory:")) as lite,
        duckdb.connect() as duck,
        postgresql.cursor() as cursor,
    ):
        for name, table in tables.items():
            table.to_sql(name, lite, index=False)
            duck.register(name, table)
            cursor.adbc_ingest(name, pa.Table.from_pandas(table, preserve_index=False), "replace")
        cursor.execute("SET jit = off")
        cursor.execute(query)
        answers = [cursor.fetch_df(), pd.read_sql(query, lite), duck.execute(query).df()]
    texts = ["borrower_id", "decision", "grade", *REASONS]
    for found in answers:
        found = found.set_index("loan_id").loc[expected["loan_id"]].reset_index()
        assert (found["pd"] - expected["pd"]).abs().max() < 1e-9
        pd.testing.assert_frame_equal(found[texts].astype("str"), expected[texts])
    return found
