"""SQL Server, Oracle, MySQL and the other databases that SQLAlchemy reaches."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, NullPool, create_engine, inspect, make_url

# For a URL that names no driver: those that pip installs without a compiler or a client library.
DRIVERS = {"mysql": "pymysql", "mariadb": "pymysql", "mssql": "pymssql", "oracle": "oracledb"}
BATCH_ROWS = 100_000


def connect(url: str) -> Connection:
    """A connection whose transaction is never committed."""
    address = make_url(url)
    if driver := DRIVERS.get(address.drivername):
        address = address.set(drivername=f"{address.drivername}+{driver}")
    return create_engine(address, poolclass=NullPool).connect()


def tables(connection: Connection) -> list[tuple[str, str]]:
    """The tables and views of the user's schema, each as SQL spells it and by its name."""
    schema, quote = inspect(connection), connection.dialect.identifier_preparer.quote
    names = sorted([*schema.get_table_names(), *schema.get_view_names()])
    return [(quote(name), name) for name in names]


def rows(connection: Connection, query: str, most: int) -> pa.Table:
    """Up to `most` rows. Each database has its own word for a limit, so reading just stops."""
    # Without parameters, a driver leaves the % of a LIKE alone.
    connection = connection.execution_options(no_parameters=True, stream_results=True)
    result = connection.exec_driver_sql(f"select * from (\n{query}\n) given")
    names = list(result.keys())
    places = [str(place) for place in range(len(names))]
    batches = [pa.table([pa.nulls(0)] * len(names), places)]
    while most and (batch := result.fetchmany(min(most, BATCH_ROWS))):
        batches.append(pa.table(list(map(_cells, zip(*batch, strict=True))), places))
        most -= len(batch)
    return pa.concat_tables(batches, promote_options="permissive").rename_columns(names)


def _cells(values: Sequence[Any]) -> pa.Array:
    """Numbers as such. All else is text, in which a time keeps its offset."""
    types = set(map(type, values)) - {type(None)}
    if types == {int} and max(map(abs, filter(None, values)), default=0) >= 2**63:
        return pa.array(values, pa.decimal128(38))
    if types == {bytes}:  # MySQL's bits, and Oracle's raw ids
        return pa.array([str(int.from_bytes(value)) if value else None for value in values])
    if types <= {int, float} or types in ({str}, {bool}, {Decimal}):
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values])
