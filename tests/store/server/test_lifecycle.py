"""One private server through every mishap, since each start is dear. The tests run in order."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import replace
from types import SimpleNamespace
from zipfile import ZipFile

import psutil
import pytest
import requests
from click.testing import CliRunner

from riskgraph.cli.db import db as db_command
from riskgraph.errors import InputError, ServerError
from riskgraph.store.connection import connect, open_database
from riskgraph.store.server import disk
from riskgraph.store.server.process import PrivateServer, is_alive

START = [sys.executable, "-c", "from riskgraph.cli.db import db; db()", "start", "--json"]
FILES = {
    ".riskgraph/models/1/model.json": "the model",
    ".riskgraph/project.json": "the identity",
    "riskgraph.toml": "the settings",
}


def command(folder, *arguments):
    with chdir(folder):
        arguments = [*map(str, arguments), "--json"]
        return json.loads(CliRunner().invoke(db_command, arguments, catch_exceptions=False).stdout)


def query(folder, text):
    with connect(folder) as db:
        return [record[0] for record in db.driver.execute_query(text).records]


def loans(folder):
    return query(folder, "MATCH (loan:Loan) RETURN loan.id ORDER BY loan.id")


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("lifecycle")
    yield root
    for folder in root.iterdir():
        if folder.is_dir():
            command(folder, "stop")


@pytest.fixture(scope="module")
def project(root):
    """A project whose first start was killed half way, and then made by two commands at once."""
    folder = root / "crédit book"
    folder.mkdir()
    server = PrivateServer(folder)
    with subprocess.Popen(START, cwd=folder) as first:
        while not (server.home / "data/databases/system/neostore").exists():
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    server.process().kill()
    ascii_locale = os.environ | {"LC_ALL": "C"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    both = [subprocess.Popen(START, cwd=folder, env=ascii_locale, **pipes) for _ in range(2)]
    # This would never return if the server kept the commands' pipes open.
    answers = [json.loads(each.communicate(timeout=600)[0]) for each in both]
    query(folder, "CREATE CONSTRAINT loan FOR (loan:Loan) REQUIRE loan.id IS UNIQUE")
    query(folder, "CREATE (:Loan {id: 1}), (:Loan {id: 2})")
    write_files(folder, FILES | {".riskgraph/cache/snapshot": "not worth saving"})
    return SimpleNamespace(folder=folder, answers=answers)


@pytest.fixture(scope="module")
def saved(project, root):
    """A backup, taken of a store that was not closed."""
    if process := PrivateServer(project.folder).process():
        process.kill()
    command(project.folder, "backup", root / "book.zip")
    return root / "book.zip"


def test_commands_in_a_new_folder_make_nothing(tmp_path):
    assert not command(tmp_path, "status")["running"]
    assert not command(tmp_path, "stop")["stopped"]
    with pytest.raises(InputError, match="no book"):
        command(tmp_path, "backup", "book.zip")
    assert not list(tmp_path.iterdir())


def test_two_commands_at_once_share_one_server_that_outlives_them(project):
    assert project.answers[0] == project.answers[1] == command(project.folder, "status")
    assert len(PrivateServer(project.folder).claimants()) == 1


def test_the_server_is_private(project):
    server = PrivateServer(project.folder)
    address, process = server.start(), server.process()
    listening = {each.laddr for each in process.net_connections() if each.status == "LISTEN"}
    assert {(host.removeprefix("::ffff:"), port) for host, port in listening} == {
        ("127.0.0.1", port) for port in server.ports
    }
    assert server.password_file.stat().st_mode & 0o777 == 0o600
    assert server.state.stat().st_mode & 0o777 == 0o700
    seen = [process.cmdline(), process.environ(), project.answers, address]
    seen += [log.read_text() for log in server.home.glob("logs/*")]
    assert address.password not in str(seen)
    with (
        pytest.raises(ServerError, match="refused its password"),
        open_database(replace(address, password="neo4j")),
    ):
        pass
    reporting = "SHOW SETTINGS 'dbms.usage_report.enabled' YIELD value RETURN value"
    assert query(project.folder, reporting) == ["false"]


def test_browser_is_served_and_kept_from_other_sites(project):
    page = requests.get(project.answers[0]["browser"], timeout=60)
    assert "Neo4j Browser" in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_a_copy_does_not_use_or_stop_the_originals_server(project, root):
    copy = shutil.copytree(project.folder, root / "copy")
    assert not command(copy, "status")["running"]
    assert not command(copy, "stop")["stopped"]
    assert command(project.folder, "status")["pid"] == project.answers[0]["pid"]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_a_server_disabled_by_a_failed_write_is_restarted(project):
    process = PrivateServer(project.folder).process()
    process.rlimit(psutil.RLIMIT_FSIZE, (2**20, 2**20))  # writes fail as on a full disk
    with pytest.raises(ServerError, match="could not do the work"):
        query(project.folder, "UNWIND range(3, 20000) AS id CREATE (:Loan {id: id})")
    assert PrivateServer(project.folder).process() is None
    assert "Stopping" not in (PrivateServer(project.folder).home / "logs/console.log").read_text()
    assert loans(project.folder) == [1, 2]
    assert PrivateServer(project.folder).process().pid != process.pid


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_an_ordinary_shutdown_after_a_failed_write_loses_nothing(project):
    server = PrivateServer(project.folder)
    process, log = server.process(), server.home / "data/transactions/neo4j"
    process.rlimit(psutil.RLIMIT_FSIZE, (2**20, psutil.RLIM_INFINITY))
    with pytest.raises(ServerError), open_database(server.address()) as db:  # as from Browser
        db.driver.execute_query("CREATE (:Note)")
        db.driver.execute_query("UNWIND range(3, 20000) AS id CREATE (:Loan {id: id})")
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    server.stop()
    assert max(file.stat().st_size for file in log.iterdir()) > 2**20, "the log was not damaged"
    assert loans(project.folder) == [1, 2]
    assert query(project.folder, "MATCH (note:Note) RETURN count(note)") == [1]
    assert not disk.recovery_options(server.home)


def test_db_start_keeps_up_a_server_that_a_command_started(project):
    assert command(project.folder, "status")["stops_when_idle"]
    assert not command(project.folder, "start")["stops_when_idle"]
    loans(project.folder)
    assert not command(project.folder, "status")["stops_when_idle"]


def test_a_folder_replaced_under_its_server_is_not_served_by_it(project, root):
    aside = project.folder.rename(root / "aside")
    shutil.copytree(aside, project.folder)
    assert PrivateServer(project.folder).process() is None
    shutil.rmtree(project.folder)
    aside.rename(project.folder)
    assert PrivateServer(project.folder).process() is not None


def test_a_moved_folder_gets_a_new_server_and_keeps_its_book(project, root):
    old, before = PrivateServer(project.folder).process(), project.folder
    project.folder = before.rename(root / "moved book")
    assert loans(project.folder) == [1, 2]
    assert not old.is_running() or old.status() == psutil.STATUS_ZOMBIE
    assert not before.exists()


def test_a_server_killed_in_a_command_is_one_sentence(project):
    with connect(project.folder) as db:
        PrivateServer(project.folder).process().kill()
        with pytest.raises(ServerError, match="stopped answering; run the command again"):
            db.read("server/any_node")
    assert not command(project.folder, "status")["running"]


def test_a_backup_recovers_a_killed_server_on_a_new_port(project, request):
    server = PrivateServer(project.folder)
    ports = server.ports
    with socket.create_server(("127.0.0.1", ports.bolt)):
        saved = request.getfixturevalue("saved")
    assert server.ports.bolt != ports.bolt
    assert server.process() is None
    assert saved.stat().st_mode & 0o777 == 0o600
    with ZipFile(saved) as archive:
        files = {name for name in archive.namelist() if not name.endswith("/")}
    assert files == {*FILES, "neo4j.dump", "riskgraph-backup.json"}


@pytest.mark.parametrize("name", ["riskgraph.toml", ".riskgraph/book.zip"])
def test_a_backup_is_refused_a_place_where_something_would_be_lost(project, name):
    with pytest.raises(InputError, match="backup"):
        command(project.folder, "backup", name)
    assert (project.folder / "riskgraph.toml").read_text() == "the settings"


def with_member(saved, target, name, content):
    with ZipFile(saved) as source, ZipFile(target, "w") as archive:
        for member in source.namelist():
            archive.writestr(member, content if member == name else source.read(member))


def test_a_refused_or_failed_restore_changes_nothing(project, saved, tmp_path):
    def everything():
        files = [path for path in project.folder.rglob("*") if path.is_file()]
        return {path: path.stat().st_mtime_ns for path in files if "lock" not in path.name}

    whole, before = saved.read_bytes(), everything()
    (tmp_path / "cut").write_bytes(whole[:-100])
    (tmp_path / "flipped").write_bytes(whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:])
    with_member(saved, tmp_path / "newer", "riskgraph-backup.json", '{"format": 2}')
    with_member(saved, tmp_path / "no graph", "neo4j.dump", "not a dump")
    with pytest.raises(InputError, match="--force"):
        command(project.folder, "restore", saved)
    for name, expected in {
        "absent": "no file",
        "cut": "not a whole backup",
        "flipped": "damaged",
        "newer": "upgrade riskgraph",
        "no graph": "could not load the graph",
    }.items():
        with pytest.raises((InputError, ServerError), match=expected):
            command(project.folder, "restore", tmp_path / name, "--force")
    assert everything() == before


def test_restore_brings_back_the_graph_and_models_and_nothing_else(saved, root):
    folder = root / "restored"
    write_files(folder, {".riskgraph/models/2/model.json": "later", ".riskgraph/cache/a": "stale"})
    command(folder, "restore", saved, "--force")
    assert {name: (folder / name).read_text() for name in FILES} == FILES
    assert not list(folder.glob(".riskgraph/restore*"))
    assert not (folder / ".riskgraph/models/2").exists()
    assert not (folder / ".riskgraph/cache").exists()
    assert loans(folder) == [1, 2]
    assert query(folder, "SHOW CONSTRAINTS YIELD name RETURN name") == ["loan"]
    assert command(folder, "stop")["stopped"]
    assert PrivateServer(folder).stopped_cleanly()


def test_a_commands_server_stops_once_it_is_left_idle(root, monkeypatch):
    server = PrivateServer(root / "restored")
    monkeypatch.setenv("RISKGRAPH_IDLE_MINUTES", "soon")
    with pytest.raises(InputError, match="RISKGRAPH_IDLE_MINUTES is 'soon'"):
        loans(server.folder)
    monkeypatch.setenv("RISKGRAPH_IDLE_MINUTES", "0.03")
    with connect(server.folder):
        process = server.process()
        time.sleep(4)
        assert "shutdown" not in (server.home / "logs/console.log").read_text()
    deadline = time.monotonic() + 120
    while is_alive(process) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert server.stopped_cleanly()
    assert not (server.home / "logs/idle.log").read_text()
