"""Graphs held in GDS's memory for the length of a `with` block."""

import os
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import psutil

from riskgraph.errors import ServerError
from riskgraph.store.connection import Database

# A name tells which process on which machine owns it: the prefix, machine, process, and a token.
PREFIX = "riskgraph-projection-"
MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"
# No command holds a projection this long, so an older one is dead wherever it was made.
LIFE_HOURS = 24


@dataclass(frozen=True)
class Projection:
    """A graph in GDS whose nodes are positions among `parties` parties."""

    db: Database
    name: str
    parties: int

    def compute(self, query: str, absent: float, **params: Any) -> np.ndarray:
        """Each party's value under an algorithm; `absent` for those without an edge."""
        return self.by_party(self.db.columns(query, graph=self.name, **params), absent)

    def by_party(self, found: dict[str, Any], absent: float) -> np.ndarray:
        """The lists `party` and `value` as an array over all parties."""
        values = np.full(self.parties, absent)
        values[found["party"]] = found["value"]
        return values


@contextmanager
def projected(db: Database, query: str, edges: pd.DataFrame, parties: int) -> Iterator[Projection]:
    """Project `edges`, of which there is at least one, with a query that takes their columns."""
    name = f"{PREFIX}{MACHINE}-{os.getpid()}-{uuid.uuid4().hex}"
    try:
        db.read(query, graph=name, **{column: edges[column].tolist() for column in edges})
        yield Projection(db, name, parties)
    finally:
        # If the server is gone, so is the projection; the fault that led here matters more.
        with suppress(ServerError):
            db.read("network/drop_projection", graph=name)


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
