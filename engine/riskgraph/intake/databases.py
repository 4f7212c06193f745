"""Rows straight from a database. PostgreSQL, SQLite and DuckDB hand them over as Arrow."""

import importlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.intake.parsing.cells import matches
from riskgraph.intake.parsing.limits import MAX_ROWS, check_size
from riskgraph.intake.passwords import filled_in

RESULTS = Path(".riskgraph", "cache", "queries")
# As SQLAlchemy has it. The driver after a plus sign is passed over for the engines in `MODULES`.
URL = re.compile(r"(\w+)(?:\+\w+)?://(.*)", re.DOTALL)
MODULES = {
    "postgresql": "adbc_driver_postgresql.dbapi",
    "sqlite": "adbc_driver_sqlite.dbapi",
    "duckdb": "duckdb",
}
OTHERS = "riskgraph.intake.other_databases"
SYNONYMS = {"postgres": "postgresql", "mariadb": "mysql"}
EXTRAS = (*MODULES, "mysql", "mssql", "oracle")
SELECT = re.compile(r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(select|with|values|table)\b")
TABLES = {
    "sqlite": """select '"' || replace(name, '"', '""') || '"', name from sqlite_master
        where type in ('table', 'view') and name not glob 'sqlite_*' order by name""",
    "duckdb": """select '"' || replace(table_name, '"', '""') || '"', table_name
        from information_schema.tables where table_schema = current_schema() order by 2""",
    "postgresql": """select oid::regclass::text, relname::text from pg_class
        where relkind in ('r', 'v', 'm', 'p') and not relispartition and pg_table_is_visible(oid)
        and relnamespace::regnamespace::text <> 'pg_catalog'
        and has_table_privilege(oid, 'select') order by relname""",
}
# PostgreSQL's types that reach Arrow as they are meant. Any other is fetched as text.
PLAIN = {
    *("smallint", "integer", "bigint", "real", "double precision"),
    *("boolean", "text", "character varying"),
}


@dataclass(frozen=True)
class Database:
    """A database that is only read. `label` names it in messages, which never show `url`.

    The path of an SQLite or DuckDB file starts from `folder`.
    """

    url: str = field(repr=False)
    folder: Path
    label: str

    def tables(self) -> dict[str, str]:
        """For the name of each table and view, a query that gives its rows."""
        with self._cursor() as (engine, cursor):
            if engine in TABLES:
                found = cursor.execute(TABLES[engine]).fetchall()
            else:
                found = importlib.import_module(OTHERS).tables(cursor)
        return {name: f"select * from {quoted}" for quoted, name in found}

    def rows(self, query: str, most: int = MAX_ROWS + 1) -> pa.Table:
        """The result of a query, up to `most` rows."""
        if not SELECT.match(query):
            raise InputError(f"{self.label} must be one SELECT statement, as riskgraph only reads.")
        # As a subquery it cannot be a command, not even one that a read-only session allows.
        query = re.sub(r";\s*(--[^\n']*\s*)*$", "", query)
        result = f"(select * from (\n{query}\n) as given limit {most}) as result"
        with self._cursor() as (engine, cursor):
            if engine == "duckdb":
                rows = pa.table(cursor.sql(f"select * from {result}"))
            elif engine in MODULES:
                rows = (_from_sqlite if engine == "sqlite" else _from_postgresql)(cursor, result)
            else:
                rows = importlib.import_module(OTHERS).rows(cursor, query, most)
        check_size(self.label, rows.num_columns, len(rows))
        return rows

    def export(self, query: str, name: str) -> Path:
        """Write a query's result to the project's cache, from where it is loaded like any file."""
        rows = self.rows(query)
        path = self.folder / RESULTS / f"{quote(name, safe='')}.arrow"
        for folder in (path.parents[2], path.parents[1], path.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        with replacing(path) as draft:
            feather.write_feather(rows, draft, compression="uncompressed", chunksize=len(rows) + 1)
        return path

    @contextmanager
    def _cursor(self) -> Iterator[tuple[str, Any]]:
        """The name of the engine, and a cursor through which nothing is changed."""
        url, secrets = filled_in(self.url)
        if not (parts := URL.fullmatch(url)):
            raise InputError(
                f"{self.label} cannot be read: its url should be like "
                "postgresql://user:${PGPASSWORD}@host/database or sqlite:///book.db."
            )
        engine = SYNONYMS.get(parts[1], parts[1])
        try:
            with ExitStack() as opened:
                yield engine, self._open(opened, engine, url, parts[2])
            return
        except ImportError as error:
            extra = f"'riskgraph[{engine}]'" if engine in EXTRAS else "sqlalchemy"
            reason = f"it needs {error.name}; install that, or run pip install {extra}"
        except InputError:
            raise
        except Exception as error:  # no two drivers share a class of errors
            reason = _reason(str(error), secrets)
        # Raised out here, so that no traceback holds the driver's own words.
        raise InputError(f"{self.label} cannot be read: {reason}.")

    def _open(self, opened: ExitStack, engine: str, url: str, rest: str) -> Any:
        driver = importlib.import_module(MODULES.get(engine, OTHERS))
        if engine not in MODULES:
            return opened.enter_context(driver.connect(url))
        if engine == "duckdb":
            return opened.enter_context(driver.connect(self._file(engine, rest), read_only=True))
        on_disk = engine == "sqlite"
        address = f"{self._file(engine, rest).as_uri()}?mode=ro" if on_disk else _server(rest)
        cursor = opened.enter_context(opened.enter_context(driver.connect(address)).cursor())
        if not on_disk:
            cursor.execute("set transaction read only")
        return cursor

    def _file(self, engine: str, rest: str) -> Path:
        path = (self.folder / Path(rest.removeprefix("/")).expanduser()).absolute()
        if not path.is_file():
            raise InputError(
                f"{self.label} cannot be read: there is no file {path}. After {engine}:/// comes "
                "a path from the project folder, or a full path with its own slash."
            )
        return path


def _server(rest: str) -> str:
    """libpq would wait for ever on a server that does not answer."""
    patience = "" if "connect_timeout=" in rest else f"{'?&'['?' in rest]}connect_timeout=20"
    return f"postgresql://{rest}{patience}"


def _reason(said: str, secrets: list[str]) -> str:
    """The database's own words, without the driver's preamble or a password."""
    for secret in secrets:
        said = said.replace(secret, "***")
    cause = re.split(
        r"ERROR: +|FATAL: +|^\([\w.]+\) |\[libpq\] |\[SQLite\] ", said.partition("\n")[0]
    )[-1]
    return cause[:300].rstrip(". ")


def _from_sqlite(cursor: Any, result: str) -> pa.Table:
    # A column of SQLite may mix types, so the driver must see every row before it chooses one.
    cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(MAX_ROWS + 1)})
    rows = cursor.execute(f"select * from {result}").fetch_arrow_table()
    if not (mixed := [name for name in rows.column_names if _was_rounded(rows[name])]):
        return rows
    columns = [
        f"cast({_quoted(name)} as text) as {_quoted(name)}" if name in mixed else _quoted(name)
        for name in rows.column_names
    ]
    return cursor.execute(f"select {', '.join(columns)} from {result}").fetch_arrow_table()


def _was_rounded(cells: pa.ChunkedArray) -> bool:
    """Among texts the driver cuts a fraction to seven digits, and among fractions a long id."""
    if pa.types.is_floating(cells.type):
        return (pc.max(pc.abs(cells)).as_py() or 0) >= 2**53
    if not pa.types.is_string(cells.type):
        return False
    suspects = cells.filter(pc.greater(pc.binary_length(cells), 11)).combine_chunks()
    return bool(matches(suspects, r"-?\d\.\d{6}e[+-]\d+").any())


def _from_postgresql(cursor: Any, result: str) -> pa.Table:
    # Joined to one row, an empty result shows its names and types without being worked out.
    empty = f"(select * from {result} limit 0)"
    names = cursor.execute(f"select * from {empty} as result").fetch_arrow_table().column_names
    places = [f"c{place}" for place in range(len(names))]
    renamed = f"({', '.join(places)})"
    asked = ", ".join(f"pg_typeof({place})::text" for place in places)
    cursor.execute(f"select {asked} from (select) as one left join {empty} as r{renamed} on true")
    types = [column[0].as_py() for column in cursor.fetch_arrow_table().columns]
    columns = ", ".join(map(_fetched, places, types))
    rows = cursor.execute(f"select {columns} from {result}{renamed}").fetch_arrow_table()
    cells = [
        _numbers(column) if kind in ("numeric", "money") else column
        for column, kind in zip(rows.columns, types, strict=True)
    ]
    return pa.Table.from_arrays(cells, names)


def _fetched(column: str, kind: str) -> str:
    if kind == "money":
        return f"{column}::numeric::text"
    if kind == "date" or kind.startswith("timestamp"):
        # Arrow would give a time in UTC, where it may fall on another day than in the database.
        value = f"to_json({column}) #>> '{{}}'" if kind.endswith("with time zone") else column
        return f"case when isfinite({column}) then {value} end"
    return column if kind in PLAIN else f"{column}::text"


def _numbers(digits: pa.ChunkedArray) -> pa.ChunkedArray:
    """Exact decimals as numbers. Whole ones stay digits, since they may be long ids."""
    fractions = pc.any(pc.match_substring(digits, ".")).as_py()
    return digits.cast(pa.float64()) if fractions else digits


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
