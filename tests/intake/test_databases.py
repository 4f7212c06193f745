"""Tables read from SQLite, and from a PostgreSQL that these tests start on loopback."""

import sqlite3
import traceback
from contextlib import closing
from urllib.parse import quote
from zipfile import ZipFile

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.dialects import registry

from postgresql import running_postgresql
from riskgraph.errors import InputError
from riskgraph.intake.databases import Database
from riskgraph.intake.draft import draft_settings
from riskgraph.intake.passwords import filled_in, without_passwords
from riskgraph.intake.sources import sources
from riskgraph.store.server.backup import _pack
from riskgraph.store.server.process import PrivateServer

PASSWORD = "s3cr@t/#:x?y"
BOOK = """
create table loans (
    loan_id numeric(20), opened date, amount numeric(12, 3), town text, loan_status text
);
insert into loans values
    (1234567890123456789, '2024-01-05', 1.234, 'Plzeň', 'Fully Paid'),
    (1234567890123456788, '2024-02-05', 2000, null, 'Charged Off');
create table "Loan ""Tape" (loan_id numeric(20), month date, dpd integer);
insert into "Loan ""Tape" values (1234567890123456789, '2024-01-31', 0);
"""
CSV = """loan_id,opened,amount,town,loan_status
1234567890123456789,2024-01-05,1.2340,Plzeň,Fully Paid
1234567890123456788,2024-02-05,2000,,Charged Off
"""
ROLES = """id = "loan_id"
opened = "opened"
outcome = "loan_status"
bad = "Charged Off"
good = "Fully Paid"
"""


@pytest.fixture(scope="module")
def postgresql():
    """The port of a server that holds BOOK and asks for PASSWORD."""
    with running_postgresql(PASSWORD, BOOK) as port:
        yield port


def server_url(port, password):
    return f"postgresql://risk:{password}@127.0.0.1:{port}/postgres"


@pytest.fixture(params=["sqlite", "postgresql", "duckdb", "other"])
def url(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("BANK_PASSWORD", PASSWORD)
        return server_url(request.getfixturevalue("postgresql"), "${BANK_PASSWORD}")
    if request.param == "duckdb":
        with duckdb.connect(tmp_path / "book.db") as book:
            book.execute(BOOK)
        return "duckdb:///book.db"
    with closing(sqlite3.connect(tmp_path / "book.db")) as book:
        book.executescript(BOOK)
    # Under another name, SQLite is read as SQL Server or Oracle would be.
    registry.register("other", "sqlalchemy.dialects.sqlite.pysqlite", "dialect")
    return f"{request.param}:///{tmp_path / 'book.db' if request.param == 'other' else 'book.db'}"


@pytest.fixture
def loans_from(settings_of, tmp_path):
    def loans_from(source):
        (table,) = sources(settings_of(f"[loans]\n{source}\n{ROLES}"))
        return table.read(tmp_path, table.files(tmp_path), {})[0]

    return loans_from


def test_a_query_gives_what_its_export_does(url, loans_from, tmp_path):
    (tmp_path / "loans.csv").write_text(CSV)
    queried = loans_from(f'url = "{url}"\nquery = "-- all\\nselect * from loans; -- done"')
    pd.testing.assert_frame_equal(queried, loans_from('file = "loans.csv"'))
    assert queried["col_amount"].tolist() == [1.234, 2000]
    assert loans_from(f'url = "{url}"\nquery = "select * from loans where 1 = 0"').empty
    with pytest.raises(InputError, match=r"query of \[loans\] has no column 'opened'"):
        loans_from(f'url = "{url}"\nquery = "select loan_id from loans"')


@pytest.mark.parametrize(
    "query",
    [
        "delete from loans",
        "select 1; delete from loans",
        "with gone as (delete from loans returning *) select * from gone",
        "with gone as (select 1) delete from loans",
        "select * into copied from loans",
    ],
)
def test_a_query_cannot_write(url, tmp_path, query):
    database = Database(url, tmp_path, "it")
    with pytest.raises(InputError):
        database.rows(query)
    assert len(database.rows("select * from loans")) == len(database.tables()) == 2


def test_postgresql_is_read_only_and_its_types_keep_their_meaning(postgresql, tmp_path):
    database = Database(server_url(postgresql, PASSWORD), tmp_path, "it")
    with pytest.raises(InputError, match="read-only transaction"):
        database.rows("select * from loans for update")
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    query = f"select 12.5::money as m, '{uuid}'::uuid as u, 'infinity'::date as d, true as \"a b\""
    assert database.rows(query).to_pylist() == [{"m": 12.5, "u": uuid, "d": None, "a b": True}]


def test_a_time_keeps_the_day_that_it_has_in_postgresql(postgresql, tmp_path):
    url = server_url(postgresql, PASSWORD).replace("ql:", "ql+psycopg:")
    database = Database(f"{url}?options=-cTimeZone%3DEurope/Prague", tmp_path, "it")
    found = database.rows("select '2024-03-01 00:00+01'::timestamptz as opened")
    assert found["opened"].to_pylist() == ["2024-03-01T00:00:00+01:00"]


def test_sqlite_columns_of_mixed_types_lose_no_digit(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mixed.db")) as book:
        book.execute("create table t (a, b)")
        rows = [(None, 1)] * 2_000 + [(1234.56789012, 2**53 + 1), ("", 0.5)]
        book.executemany("insert into t values (?, ?)", rows)
        book.commit()
    found = Database("sqlite:///mixed.db", tmp_path, "it").rows("select * from t").to_pylist()
    assert found[-2] == {"a": "1234.56789012", "b": str(2**53 + 1)}


def test_init_drafts_from_a_database(url, tmp_path, settings_of):
    drafted = settings_of(draft_settings([url], tmp_path))
    assert (drafted.loans.url, drafted.loans.id) == (url, "loan_id")
    assert (drafted.history[0].name, drafted.default.days_past_due) == ('Loan "Tape', "dpd")
    assert [len(s.read(tmp_path, s.files(tmp_path), {})[0]) for s in sources(drafted)] == [2, 1]


def test_a_typed_password_works_and_is_shown_nowhere(postgresql, tmp_path, settings_of, loans_from):
    url = server_url(postgresql, PASSWORD)
    source = f'url = "{url}"\nquery = "select * from loans"'
    assert len(loans_from(source)) == 2
    typed = settings_of(f"[loans]\n{source}\n{ROLES}")
    shown = [repr(typed), typed.model_dump_json(), draft_settings([url], tmp_path)]
    for wrong in (
        source.replace("s3cr", "s3cr%zz"),
        source.replace("/postgres", "/absent"),
        source.replace("postgresql:", "oracle:"),
        source.replace("from loans", "from absent"),
        source.replace(f'"{url}"', f'["{url}"]'),
    ):
        with pytest.raises(InputError) as refusal:
            loans_from(wrong)
        shown += traceback.format_exception_only(refusal.value)
    assert "password authentication failed" in shown[3]
    assert not [text for text in shown if "s3cr" in text or ":x?y" in text]


def test_what_is_lacking_is_named(loans_from, tmp_path):
    for source, message in {
        'url = "sqlite:///absent.db"\nquery = "select 1"': "there is no file",
        'url = "${ABSENT_URL}"\nquery = "select 1"': "environment variable ABSENT_URL",
        'url = "sqlite:///absent.db"': "`url` and `query`",
        "": "needs `file`",
    }.items():
        with pytest.raises(InputError, match=message):
            loans_from(source)
    assert not (tmp_path / "absent.db").exists()


@settings(derandomize=True, max_examples=200)
@given(st.text("ab1@/:#?&= '!", min_size=1).map(lambda text: f"Z{text}Z"))
def test_any_password_is_escaped_and_hidden(password):
    url = f"postgresql://risk:{password}@host:5432/bank"
    assert filled_in(url)[0] == url.replace(password, quote(password, safe=""))
    line = f'url = "{url}"  # ask dba@bank'
    assert "Z" not in without_passwords(line)


def test_text_without_a_password_stays():
    for text in ('url = "postgresql://host:5432/bank"  # dba@bank', "postgresql://a:${B}@c/d"):
        assert without_passwords(text) == text
    hidden = without_passwords('url = "postgresql://host/bank?password=x1&user=a"')
    assert hidden == 'url = "postgresql://host/bank?password=${PGPASSWORD}&user=a"'


@pytest.mark.parametrize(
    "rest", ["DSN=a;PWD=s3cr;UID=b", "DSN%3Da%3BPassword%3Ds3cr", "DSN=a;Pwd={s3cr;s3cr}"]
)
def test_a_password_in_an_odbc_string_is_hidden(rest):
    hidden = without_passwords(f'url = "mssql+pyodbc:///?odbc_connect={rest}"\nid = "a"')
    assert "s3cr" not in hidden
    assert hidden.endswith('"\nid = "a"')


def test_a_backup_holds_the_settings_without_their_password(tmp_path):
    text = f'# Plzeň\n[loans]\nurl = "{server_url(5432, PASSWORD)}"\nquery = "select 1"\n'
    (tmp_path / "riskgraph.toml").write_text(text, encoding="utf-8")
    (tmp_path / "dump").touch()
    (tmp_path / ".riskgraph").mkdir()
    _pack(tmp_path / "backup.zip", tmp_path / "dump", PrivateServer(tmp_path))
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert archive.read("riskgraph.toml").decode() == text.replace(PASSWORD, "${PGPASSWORD}")
