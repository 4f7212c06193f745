"""Fixtures for every test: a real Neo4j with GDS, and the public data sets."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from riskgraph.store.connection import open_database
from riskgraph.store.server.process import PrivateServer

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared/data"


@pytest.fixture(scope="session", autouse=True)
def _no_server_of_the_users():
    """Tests must never reach a server that the developer's shell happens to name."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("URI", "USERNAME", "PASSWORD", "DATABASE"):
            patch.delenv(f"NEO4J_{name}", raising=False)
        yield


@pytest.fixture(scope="session")
def server_address(tmp_path_factory, worker_id):
    """One server for each worker. It stays up if RISKGRAPH_TEST_SERVER names a folder."""
    kept = os.environ.get("RISKGRAPH_TEST_SERVER")
    server = PrivateServer(Path(kept, worker_id) if kept else tmp_path_factory.mktemp("server"))
    try:
        yield server.start()
    finally:
        if not kept:
            server.stop()


@contextmanager
def emptied(address, patch):
    with open_database(address) as database:
        patch.setenv("NEO4J_URI", address.uri)
        patch.setenv("NEO4J_USERNAME", address.username)
        patch.setenv("NEO4J_PASSWORD", address.password)
        for query in (
            "MATCH (node) DETACH DELETE node",
            "CALL gds.graph.list() YIELD graphName AS name "
            "CALL gds.graph.drop(name) YIELD graphName RETURN graphName",
        ):
            database.driver.execute_query(query, database_=database.name)
        yield database


@pytest.fixture
def db(server_address, monkeypatch):
    """An empty database, which `connect` and the commands also use. Constraints are kept."""
    with emptied(server_address, monkeypatch) as database:
        yield database


@pytest.fixture(scope="module")
def module_db(server_address):
    """The same, for a module whose tests share one book."""
    with pytest.MonkeyPatch.context() as patch, emptied(server_address, patch) as database:
        yield database


@pytest.fixture(scope="module")
def chromium():
    """The Chromium on PATH. Playwright holds an event loop, so it stops after each module."""
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    from chromium import FLAGS

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED_DATA
