"""The connection to Neo4j: the user's own server if NEO4J_URI is set, else the project's."""

import logging
import re
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import neo4j
from neo4j.exceptions import CypherSyntaxError, TransientError
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from riskgraph.errors import ServerError
from riskgraph.progress import track
from riskgraph.store.queries import cypher
from riskgraph.store.server import disk
from riskgraph.store.server.address import Address, own_address
from riskgraph.store.server.faults import explained, is_transient, needs_restart
from riskgraph.store.server.process import PrivateServer

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience

OLDEST_NEO4J = (5, 26)
OLDEST_GDS = (2, 13)
SESSIONS = 2
DEADLOCK = "Neo.TransientError.Transaction.DeadlockDetected"

Rows = list[dict[str, Any]]
Batch = TypeVar("Batch")

# The driver logs the faults that it also raises; without a handler they would be printed too.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Versions(NamedTuple):
    """What a server runs. `gds` is None without the plugin."""

    neo4j: str
    gds: str | None

    def check(self, place: str) -> None:
        """Refuse a server that is too old for the queries."""
        for product, found, oldest in [
            ("Neo4j", self.neo4j, OLDEST_NEO4J),
            ("Graph Data Science", self.gds, OLDEST_GDS),
        ]:
            if tuple(map(int, re.findall(r"\d+", found or ""))) < oldest:
                has = f"{product} {found}" if found else f"no {product} plugin"
                raise ServerError(
                    f"The server at {place} has {has}; "
                    f"riskgraph needs {product} {oldest[0]}.{oldest[1]} or later."
                )


class Transaction:
    """Several queries that take effect together or not at all."""

    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction

    def write(self, name: str, /, **params: Any) -> Rows:
        result = self._transaction.run(cypher(name), params)
        keys = result.keys()
        # Record.data() would visit every item of every list.
        return [dict(zip(keys, record, strict=True)) for record in result]


@contextmanager
def open_session(driver: neo4j.Driver, **config: Any) -> Iterator[neo4j.Session]:
    """A session that drops its connection on Ctrl-C, so that the server discards its transaction.

    Ctrl-C may cut a message short, and the server would take a rollback for the rest of it.
    """
    with driver.session(**config) as session:
        try:
            yield session
        except KeyboardInterrupt:
            # Only asynchronous sessions have `cancel`, but this exit does the same for any.
            session.__exit__(CancelledError, CancelledError(), None)
            raise


class Database:
    """One Neo4j database. Queries are named by their path under cypher/, without the ending."""

    def __init__(self, driver: neo4j.Driver, address: Address) -> None:
        self.driver = driver
        self.address = address
        self.name = address.database

    def read(self, name: str, /, **params: Any) -> Rows:
        """Run a query that changes nothing stored. GDS projections and algorithms are such."""
        with explained(self.address):
            return self._run(name, params, neo4j.READ_ACCESS)

    def write(self, name: str, /, **params: Any) -> Rows:
        """Run a query in a transaction of its own, again if a fault is known to pass."""
        with explained(self.address):
            return self._run(name, params, neo4j.WRITE_ACCESS)

    def write_batches(
        self,
        name: str,
        batches: Sequence[Batch],
        parameters: Callable[[Batch], dict[str, Any]],
        doing: str,
        repeatable: bool = True,
    ) -> None:
        """Run a query for each batch, in a transaction of its own, a few at once and in any order.

        A batch that loses a deadlock is written alone at the end. After any other fault it may
        have been committed, so it is tried again only if the query is `repeatable`.
        """
        run = self._run if repeatable else self._run_once
        put_off = []

        def write(batch: Batch) -> None:
            try:
                run(name, parameters(batch), neo4j.WRITE_ACCESS)
            except TransientError as error:
                if error.code != DEADLOCK:
                    raise
                put_off.append(batch)

        with explained(self.address), ThreadPoolExecutor(SESSIONS) as pool:
            try:
                for written in track([pool.submit(write, batch) for batch in batches], doing):
                    written.result()
            finally:
                pool.shutdown(cancel_futures=True)
            for batch in put_off:
                run(name, parameters(batch), neo4j.WRITE_ACCESS)

    def columns(self, name: str, /, **params: Any) -> dict[str, list[Any]]:
        """Run a query that returns one record of lists."""
        (record,) = self.read(name, **params)
        return record

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Commit the block's writes if it succeeds, else none of them. It is not retried."""
        with explained(self.address), self._begin(neo4j.WRITE_ACCESS) as transaction:
            yield transaction

    @cached_property
    def gds(self) -> "GraphDataScience":
        from graphdatascience import GraphDataScience

        return GraphDataScience(self.driver, database=self.name, arrow=False, show_progress=False)

    @cached_property
    def versions(self) -> Versions:
        """The server's versions. There is no retry, so a dead server or bad password fails fast."""
        with explained(self.address, connecting=True), self._session(neo4j.READ_ACCESS) as session:
            kernel = session.run(cypher("server/neo4j_version")).single(strict=True)[0]
            try:
                gds = session.run(cypher("server/gds_version")).single(strict=True)[0]
            except CypherSyntaxError:
                gds = None
        return Versions(kernel, gds)

    def _session(self, access: str) -> AbstractContextManager[neo4j.Session]:
        # Shared bookmarks make a cluster's reads wait for the writes that came before them.
        bookmarks = self.driver.execute_query_bookmark_manager
        return open_session(
            self.driver, database=self.name, default_access_mode=access, bookmark_manager=bookmarks
        )

    @contextmanager
    def _begin(self, access: str) -> Iterator[Transaction]:
        # After a fault it is the session that rolls back, since it knows when not to.
        with self._session(access) as session:
            transaction = session.begin_transaction()
            yield Transaction(transaction)
            transaction.commit()

    @retry(
        retry=retry_if_exception(is_transient),
        stop=stop_after_attempt(4),
        wait=wait_exponential(multiplier=0.3),
        reraise=True,
    )
    def _run(self, name: str, params: dict[str, Any], access: str) -> Rows:
        return self._run_once(name, params, access)

    def _run_once(self, name: str, params: dict[str, Any], access: str) -> Rows:
        with self._begin(access) as transaction:
            return transaction.write(name, **params)


@contextmanager
def open_database(address: Address) -> Iterator[Database]:
    """Connect to a running server, and check that it will do."""
    with explained(address, connecting=True):
        driver = neo4j.GraphDatabase.driver(
            address.uri,
            auth=(address.username, address.password) if address.password else None,
            connection_timeout=address.patience_seconds,
            connection_acquisition_timeout=address.patience_seconds,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
            fetch_size=-1,
        )
    # Explained here as well, for callers that go through `gds` or `driver`.
    with driver, explained(address):
        database = Database(driver, address)
        database.versions.check(address.place)
        yield database


@contextmanager
def connect(folder: Path) -> Iterator[Database]:
    """The database of the project in `folder`. Its private server is started if need be."""
    own = own_address(folder)
    try:
        with ExitStack() as stack:
            yield stack.enter_context(open_database(own)) if own else _open_private(folder, stack)
    except ServerError:
        if not own:
            kill_if_disabled(PrivateServer(folder))
        raise


def kill_if_disabled(server: PrivateServer) -> bool:
    """Kill a server that a failed write has disabled, before anything can stop it gently.

    On its way out it would add the wrong bytes to a half-written transaction log, which would then
    need mending. Killed, it recovers all that was committed. Says whether it was killed.
    """
    if server.process() is None or not server.password_file.exists():
        return False
    try:
        with open_database(server.address()):
            return False
    except ServerError as error:
        return needs_restart(error.__cause__) and server.stop(gently=False)


def _open_private(folder: Path, stack: ExitStack) -> Database:
    server = PrivateServer(folder)
    try:
        database = stack.enter_context(open_database(server.start(stay_up=False)))
    except ServerError as error:
        if not needs_restart(error.__cause__):
            raise
        server.stop(gently=False)
        database = stack.enter_context(open_database(server.start(server.stays_up())))
    disk.note_opened(server.home)
    return database
