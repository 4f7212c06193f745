"""Where a server listens and how to sign in, for the driver and for Neo4j Browser."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from riskgraph.errors import InputError, ServerError
from riskgraph.files import replacing
from riskgraph.store.locks import STATE, state_folder

CONSOLE_LOG = "logs/console.log"  # under a private server's home
OWN_SERVER = "own-server"  # in the state folder: the server that the book was last loaded into
SCHEMES = {f"{kind}{tls}" for kind in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")}


@dataclass(frozen=True)
class Address:
    """A server and a user of it. `home` is a private server's folder, None for the user's own."""

    uri: str
    password: str = field(repr=False)
    username: str = "neo4j"
    database: str = "neo4j"
    home: Path | None = None

    @property
    def place(self) -> str:
        """Host and port, for messages."""
        return urlsplit(self.uri).netloc

    @property
    def patience_seconds(self) -> float:
        """How long to wait for a connection. A private server is known to be there, if busy."""
        return 60 if self.home else 6


def remember_server(folder: Path, address: Address) -> None:
    """Record that the project's book is on the user's own server, if it is."""
    if address.home is None:
        with replacing(state_folder(folder) / OWN_SERVER) as draft:
            draft.write_text(address.uri, encoding="utf-8")


def own_address(folder: Path) -> Address | None:
    """The server that the NEO4J_ variables name, if they name one.

    A project whose book is on such a server never falls back on an empty private one.
    """
    uri = os.environ.get("NEO4J_URI", "").strip()
    if not uri and (record := folder / STATE / OWN_SERVER).exists():
        raise ServerError(
            f"This project's book is on the server at {record.read_text(encoding='utf-8')}, but "
            "NEO4J_URI is not set; set it, with NEO4J_PASSWORD, or delete "
            f"{STATE}/{OWN_SERVER} to use the project's private server."
        )
    if not uri:
        return None
    if not _is_bolt_uri(uri):
        # The value is not repeated, since it may hold a password.
        raise InputError(
            "NEO4J_URI must look like bolt://host:7687 or neo4j+s://host, "
            "with the user in NEO4J_USERNAME and the password in NEO4J_PASSWORD."
        )
    return Address(
        uri,
        password=os.environ.get("NEO4J_PASSWORD", ""),
        username=os.environ.get("NEO4J_USERNAME") or "neo4j",
        database=os.environ.get("NEO4J_DATABASE") or "neo4j",
    )


def _is_bolt_uri(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
        return (
            parts.scheme in SCHEMES and bool(parts.hostname) and parts.port != 0 and "@" not in uri
        )
    except ValueError:
        return False
