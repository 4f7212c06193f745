"""The NEO4J_URI path, against a server that was started separately."""

import json
import socket
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner
from neo4j.exceptions import ClientError, CypherSyntaxError

from riskgraph.cli.db import db as db_command
from riskgraph.errors import InputError, ServerError
from riskgraph.store import connection
from riskgraph.store.connection import Transaction, Versions, connect
from riskgraph.store.queries import cypher
from riskgraph.store.server.address import Address
from riskgraph.store.server.browser import browser_address
from riskgraph.store.server.faults import explained

QUERIES = {
    "add": "CREATE (:Note {name: $name})",
    "names": "MATCH (n:Note) WITH n ORDER BY n.name RETURN collect(n.name) AS names",
    "unknown": "MATCH (n:Absent) RETURN n.absent",
    "count": "MATCH (a:Note {name: $first}) SET a.count = coalesce(a.count, 0) + 1",
    "wrong": "RETRUN 1",
}


@pytest.fixture(autouse=True)
def _queries(monkeypatch):
    monkeypatch.setattr(connection, "cypher", lambda name: QUERIES.get(name) or cypher(name))


def refusal(folder):
    with pytest.raises((ServerError, InputError)) as caught, connect(folder):
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_connect_uses_the_named_server_and_keeps_text_as_text(db, tmp_path):
    text = "'}) DETACH DELETE n //"
    with connect(tmp_path) as database:
        database.write("add", name=text)
    assert db.columns("names") == {"names": [text]}
    assert not list(tmp_path.iterdir())


def test_a_transaction_is_all_or_nothing(db):
    with db.transaction() as tx:
        tx.write("add", name="a")
        tx.write("add", name="b")
    with pytest.raises(ZeroDivisionError), db.transaction() as tx:
        tx.write("add", name="c")
        raise ZeroDivisionError
    assert db.columns("names") == {"names": ["a", "b"]}


@pytest.mark.parametrize("sent", [0, 1, 2], ids=["begin", "first query", "second query"])
def test_ctrl_c_in_mid_message_drops_the_connection(db, monkeypatch, sent):
    (pooled,) = (link for links in db.driver._pool.connections.values() for link in links)
    send, messages = pooled.socket.sendall, []

    def interrupted(data):
        messages.append(bytes(data))
        if len(messages) <= sent:
            return send(data)
        if len(messages) > sent + 1:
            raise OSError("The server is still waiting for the rest of the last message.")
        send(messages[-1][:5])
        raise KeyboardInterrupt

    monkeypatch.setattr(pooled.socket, "sendall", interrupted)
    with pytest.raises(KeyboardInterrupt), db.transaction() as tx:
        tx.write("add", name="a")
        tx.write("add", name="b")
    assert pooled.closed() and len(messages) == sent + 1
    db.write("add", name="next")
    assert db.columns("names") == {"names": ["next"]}


def test_a_batch_that_loses_a_deadlock_is_written_once(db, monkeypatch):
    db.write_batches("add", "ab", lambda name: {"name": name}, "Adding")
    write, meetings = Transaction.write, [threading.Barrier(2, timeout=30)] * 2

    def crosswise(self, name, /, first, second):
        write(self, name, first=first)
        if meetings:
            meetings.pop().wait()
        return write(self, name, first=second)

    monkeypatch.setattr(Transaction, "write", crosswise)
    orders = [{"first": "a", "second": "b"}, {"first": "b", "second": "a"}]
    db.write_batches("count", orders, dict, "Counting", repeatable=False)
    assert db.driver.execute_query("MATCH (n:Note) RETURN collect(n.count)").records[0][0] == [2, 2]


def test_a_wrong_query_is_left_to_surface_as_a_bug(db):
    with pytest.raises(CypherSyntaxError):
        db.read("wrong")
    with pytest.raises(ClientError, match="read access mode"):
        db.read("add", name="a")


def test_notifications_are_silent(db, caplog, recwarn):
    assert db.read("unknown") == []
    assert not caplog.records
    assert not [warning for warning in recwarn if warning.category is not ResourceWarning]


def test_a_dropped_connection_is_retried(db):
    (pooled,) = (link for links in db.driver._pool.connections.values() for link in links)
    pooled.socket._socket.shutdown(socket.SHUT_RDWR)  # as a firewall might
    db.write("add", name="once")
    assert db.columns("names") == {"names": ["once"]}


def test_the_gds_client_is_imported_only_when_used(db):
    script = (
        "import pathlib, sys; from riskgraph.store.connection import connect\n"
        "with connect(pathlib.Path()) as db:\n"
        "    print('graphdatascience' in sys.modules, db.gds.server_version())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["False", db.versions.gds], "")


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("NEO4J_PASSWORD", "hunter2", "refused the password of user 'neo4j'"),
        ("NEO4J_PASSWORD", "", "NEO4J_PASSWORD"),
        ("NEO4J_DATABASE", "elsewhere", "has no database 'elsewhere'"),
        ("NEO4J_URI", "bolt://neo4j:hunter2@127.0.0.1:1", "must look like"),
        ("NEO4J_URI", "127.0.0.1:1", "must look like"),
        ("NEO4J_URI", "bolt://127.0.0.1:port", "must look like"),
    ],
)
def test_a_wrong_variable_is_one_sentence(db, tmp_path, monkeypatch, variable, value, expected):
    monkeypatch.setenv(variable, value)
    sentence = refusal(tmp_path)
    assert expected in sentence
    assert "hunter2" not in sentence


@pytest.mark.parametrize(("scheme", "listening"), [("bolt", 0), ("neo4j", 0), ("bolt", 1)])
def test_a_dead_or_silent_server_is_one_sentence(tmp_path, monkeypatch, scheme, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        monkeypatch.setenv("NEO4J_URI", f"{scheme}://127.0.0.1:{port.getsockname()[1]}")
        assert refusal(tmp_path).startswith("Cannot reach Neo4j at 127.0.0.1:")


def test_a_server_without_gds_is_refused(db, tmp_path, monkeypatch):
    monkeypatch.setitem(QUERIES, "server/gds_version", "RETURN absent.version()")
    assert "has no Graph Data Science plugin" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Memory required to run Leiden (9b) exceeds available memory (1b)", "too small a heap"),
        ("minimum estimated memory (9 GiB) exceeds current free memory (1 GiB).", "too small a"),
        ("gds.list is unavailable because it is sandboxed and has", r"unrestricted=gds\.\*"),
        ("Aura Graph Analytics is versionless.", "is AuraDB"),
    ],
)
def test_a_refusal_by_gds_is_one_sentence(said, expected):
    code = "Neo.ClientError.Procedure.ProcedureCallFailed"
    with pytest.raises(ServerError, match=expected), explained(Address("bolt://host:1", "")):
        raise ClientError._hydrate_neo4j(code=code, message=said)


def test_versions_are_compared_as_numbers():
    Versions("2025.06.2", "2.100.0").check("here")
    with pytest.raises(ServerError, match=r"has Neo4j 5\.9\.0; riskgraph needs Neo4j 5\.26"):
        Versions("5.9.0", "2.13.9").check("here")
    with pytest.raises(ServerError, match=r"has Graph Data Science 2\.6\.8"):
        Versions("5.26.0", "2.6.8").check("here")


def test_db_commands_leave_the_users_server_alone(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not json.loads(CliRunner().invoke(db_command, ["stop", "--json"]).stdout)["stopped"]
    status = json.loads(CliRunner().invoke(db_command, ["status", "--json"]).stdout)
    assert (status["running"], status["private"], status["gds"]) == (True, False, db.versions.gds)
    for command in ("backup", "restore"):
        assert "neo4j-admin" in str(CliRunner().invoke(db_command, [command, "file"]).exception)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("uri", "page"),
    [
        ("bolt://graph.example:7687", "http://graph.example:7474/browser/"),
        ("neo4j+s://graph.example", "https://graph.example:7473/browser/"),
        ("bolt://[::1]:7687", "http://[::1]:7474/browser/"),
    ],
)
def test_browser_of_the_users_server(tmp_path, monkeypatch, uri, page):
    monkeypatch.setenv("NEO4J_URI", uri)
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2")
    address = browser_address(tmp_path, "RETURN 'a&b' + '#'")
    assert address.url.startswith(page)
    assert parse_qs(urlsplit(address.url).query) == {
        "dbms": [uri.replace("://", "://neo4j@")],
        "db": ["neo4j"],
        "cmd": ["edit"],
        "arg": ["RETURN 'a&b' + '#'"],
    }
    assert address.password_file is None
