"""Downloading the jars, from a tiny Maven mirror on loopback."""

import hashlib
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from riskgraph.errors import ServerError
from riskgraph.store.server.install import LOCK, install, locked_jars

KERNEL = "org/neo4j/annotations/1/annotations-1.jar"
PLUGIN = "org/neo4j/gds/annotations/1/annotations-1.jar"
JARS = {KERNEL: b"kernel" * 1000, PLUGIN: b"plugin" * 1000}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.lstrip("/")
        self.server.requests[path] += 1
        faults = self.server.faults.get(path)
        fault = faults.pop() if faults else None
        body = JARS[path]
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:100], "altered": body.upper()}.get(fault, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.faults = Counter(), {}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://reader:hunter2@127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("RISKGRAPH_MAVEN_MIRROR", url)
        monkeypatch.setenv("RISKGRAPH_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


@pytest.fixture
def lock(tmp_path):
    lines = [f"{hashlib.sha256(jar).hexdigest()} {len(jar)} {path}\n" for path, jar in JARS.items()]
    (tmp_path / "jars.lock").write_text("".join(lines))
    return tmp_path / "jars.lock"


def jars_in(folder):
    return {f"{jar.parent.name}/{jar.name}": jar.read_bytes() for jar in folder.rglob("*.jar")}


INSTALLED = {
    "lib/org.neo4j.annotations-1.jar": JARS[KERNEL],
    "plugins/org.neo4j.gds.annotations-1.jar": JARS[PLUGIN],
}


def test_installers_at_once_download_each_jar_once(mirror, lock):
    with ThreadPoolExecutor(4) as pool:
        (installation,) = set(pool.map(install, [lock] * 4))
    assert jars_in(installation) == INSTALLED
    assert mirror.requests == {KERNEL: 1, PLUGIN: 1}


@pytest.mark.parametrize("fault", ["cut", 503])
def test_a_passing_fault_is_retried(mirror, lock, fault):
    mirror.faults[PLUGIN] = [fault]
    assert jars_in(install(lock)) == INSTALLED


@pytest.mark.parametrize(
    ("faults", "reason"),
    [(["cut"] * 3, "connection failed"), (["altered"] * 3, "SHA-256"), ([404], "answered 404")],
)
def test_a_failed_download_leaves_no_bad_jar_and_resumes(mirror, lock, tmp_path, faults, reason):
    mirror.faults[PLUGIN] = faults
    with pytest.raises(ServerError, match=reason) as refusal:
        install(lock)
    assert "hunter2" not in str(refusal.value)
    assert list(jars_in(tmp_path).values()) == [JARS[KERNEL]]
    assert jars_in(install(lock)) == INSTALLED
    assert mirror.requests[KERNEL] == 1


def test_a_jar_altered_in_the_cache_is_fetched_again(mirror, lock):
    (install(lock) / "lib/org.neo4j.annotations-1.jar").write_bytes(JARS[KERNEL].upper())
    assert jars_in(install(lock)) == INSTALLED


def test_an_unusable_cache_is_named(mirror, lock, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(ServerError, match="RISKGRAPH_CACHE"):
        install(lock)


def test_every_locked_jar_has_a_checksum_and_a_name_of_its_own(tmp_path):
    jars = locked_jars(LOCK)
    assert all(re.fullmatch("[0-9a-f]{64}", jar.sha256) for jar in jars)
    assert len({jar.place(tmp_path).name for jar in jars}) == len(jars) > 300
