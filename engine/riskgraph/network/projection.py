"""Graphs held in GDS's memory for the length of a `with` block."""

import os
import socket
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import psutil
from neo4j.exceptions import Neo4jError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from riskgraph.errors import ServerError
from riskgraph.store.connection import Database
from riskgraph.store.queries import cypher
from riskgraph.store.server.faults import explained, is_transient

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience
    from graphdatascience.graph import Graph

# A name tells which process on which machine owns it: the prefix, machine, process, and a token.
PREFIX = "riskgraph-projection-"
MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"
# No command holds a projection this long, so an older one is dead wherever it was made.
LIFE_HOURS = 24
ATTEMPTS = 3
WEIGHT = "relationship_weight_property"
ONE_THREAD: dict[str, Any] = {"concurrency": 1, "log_progress": False}

Result = TypeVar("Result")


class Projection:
    """A graph in GDS whose nodes are positions among `parties` parties.

    It is projected when first needed, by a `query` that takes the columns of `edges`, and again if
    the server loses it.
    """

    def __init__(self, db: Database, query: str, edges: pd.DataFrame, parties: int) -> None:
        self.db, self.query, self.edges, self.parties = db, query, edges, parties
        self._name: str | None = None

    def compute(self, algorithm: str, absent: float, **settings: Any) -> np.ndarray:
        """Each party's value under one of the client's algorithms; `absent` without an edge.

        It runs on one thread, since Leiden and Louvain repeat only so.
        """
        return self.using(partial(self._mutate, algorithm, absent, settings))[1]

    def communities(self, algorithm: str, **settings: Any) -> tuple[np.ndarray, float]:
        """Each party's community, or -1 without an edge, and the communities' modularity."""

        def run(gds: "GraphDataScience", graph: "Graph") -> tuple[np.ndarray, float]:
            result, values = self._mutate(algorithm, -1, settings, gds, graph)
            weighted: dict[str, Any] = {WEIGHT: settings.get(WEIGHT)}
            return values, gds.modularity.stats(graph, result, **ONE_THREAD, **weighted).modularity

        return self.using(run)

    def by_party(self, found: dict[str, Any], absent: float) -> np.ndarray:
        """The lists `party` and `value` as an array over all parties."""
        values = np.full(self.parties, absent)
        values[found["party"]] = found["value"]
        return values

    def using(self, work: Callable[["GraphDataScience", "Graph"], Result]) -> Result:
        """What `work` makes of the client and the graph. After a passing fault it starts anew."""
        attempts = Retrying(
            retry=retry_if_exception(lambda error: is_transient(error) or _is_lost(error)),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=0.3),
            before_sleep=lambda _: self.drop(),
            reraise=True,
        )
        try:
            with explained(self.db.address):
                return attempts(self._attempt, work)
        except Neo4jError as error:
            if not _is_lost(error):
                raise
            raise ServerError(
                f"Neo4j at {self.db.address.place} keeps losing the graphs that GDS holds in "
                "memory. In a cluster, point NEO4J_URI at one member with bolt://."
            ) from error

    def drop(self) -> None:
        """Free the graph's memory."""
        name, self._name = self._name, None
        # If the server is gone, so is the projection; the fault that led here matters more.
        with suppress(ServerError):
            if name:
                self.db.read("network/drop_projection", graph=name)

    def _mutate(
        self,
        algorithm: str,
        absent: float,
        settings: dict[str, Any],
        gds: "GraphDataScience",
        graph: "Graph",
    ) -> tuple[str, np.ndarray]:
        """The property in which an algorithm left its result, and that result."""
        result = f"result_{uuid.uuid4().hex}"
        getattr(gds, algorithm).mutate(graph, result, **ONE_THREAD, **settings)
        found = self.db.columns("network/node_values", graph=graph.name(), property=result)
        return result, self.by_party(found, absent)

    def _attempt(self, work: Callable[["GraphDataScience", "Graph"], Result]) -> Result:
        from riskgraph.store.gds_client import client_of

        gds = client_of(self.db)
        if self._name is None:
            self._name = f"{PREFIX}{MACHINE}-{os.getpid()}-{uuid.uuid4().hex}"
            lists = {column: self.edges[column].tolist() for column in self.edges}
            self._graph, _ = gds.graph.project.cypher(cypher(self.query), graph=self._name, **lists)
        return work(gds, self._graph)


@contextmanager
def projected(db: Database, query: str, edges: pd.DataFrame, parties: int) -> Iterator[Projection]:
    """A projection of `edges`, of which there is at least one, that is dropped after the block."""
    graph = Projection(db, query, edges, parties)
    try:
        yield graph
    finally:
        graph.drop()


def _is_lost(error: BaseException) -> bool:
    """Whether a restart or another member of a cluster has lost a projection, or has its name."""
    said = str(error) if isinstance(error, Neo4jError) else ""
    return PREFIX in said and ("does not exist" in said or "already exists" in said)


def drop_leftovers(db: Database) -> None:
    """Drop the projections of commands that were killed. Those of running ones stay."""
    for found in db.read("network/projections", prefix=PREFIX):
        process, _, _ = found["graph"].removeprefix(f"{PREFIX}{MACHINE}-").partition("-")
        died = process.isdecimal() and not _is_running(int(process))
        if died or found["hours"] >= LIFE_HOURS:
            db.read("network/drop_projection", graph=found["graph"])


def _is_running(process: int) -> bool:
    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
