"""What `riskgraph db start`, `stop` and `status` do and report."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from riskgraph.store.connection import connect, kill_if_disabled
from riskgraph.store.locks import locked
from riskgraph.store.server.address import own_address
from riskgraph.store.server.backup import discard_staging
from riskgraph.store.server.browser import browser_address
from riskgraph.store.server.process import PrivateServer


@dataclass(frozen=True)
class Status:
    """The server that commands in a folder would use.

    `private` is false under NEO4J_URI. `stops_when_idle` is true of one that a command started.
    """

    running: bool
    private: bool = True
    uri: str | None = None
    browser: str | None = None
    username: str | None = None
    password_file: Path | None = None
    pid: int | None = None
    neo4j: str | None = None
    gds: str | None = None
    stops_when_idle: bool = False

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        if not self.running:
            return "The project's server is stopped; the next command that needs it will start it."
        whose = "The project's server" if self.private else "Your own server (NEO4J_URI)"
        idle = "\nIt stops when it is left idle; `riskgraph db start` keeps it up."
        return (
            f"{whose} is running at {self.uri}, with Neo4j {self.neo4j} and GDS {self.gds}.\n"
            f"Browser: {self.browser}\n"
            f"Sign in as {self.username}, with the password in "
            f"{self.password_file or 'NEO4J_PASSWORD'}.{idle if self.stops_when_idle else ''}"
        )


def start(folder: Path) -> Status:
    """Start the private server, to stay up until it is stopped. The user's own is only checked."""
    if not own_address(folder):
        PrivateServer(folder).start()
    return _running(folder)


def _running(folder: Path) -> Status:
    with connect(folder) as database:
        address, (neo4j, gds) = database.address, database.versions
    browser = browser_address(folder)
    server = PrivateServer(folder)
    process = server.process() if address.home else None
    return Status(
        running=True,
        private=bool(address.home),
        uri=address.uri,
        browser=browser.url,
        username=browser.username,
        password_file=browser.password_file,
        pid=process.pid if process else None,
        neo4j=neo4j,
        gds=gds,
        stops_when_idle=bool(address.home) and not server.stays_up(),
    )


def status(folder: Path) -> Status:
    """Describe the server if it is up. A stopped one is left so."""
    server = PrivateServer(folder)
    if own_address(folder):
        return _running(folder)
    if server.process():
        with server.held():  # it may be on its way down
            if server.process():
                return _running(folder)
    return Status(running=False)


def stop(folder: Path) -> bool:
    """Stop the private server, never the user's own, and say whether it was running."""
    server = PrivateServer(folder)
    if not (server.state.exists() or server.claimants()):
        return False
    with locked(folder):
        discard_staging(server)
        return kill_if_disabled(server) or server.stop()
