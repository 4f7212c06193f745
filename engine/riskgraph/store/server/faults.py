"""Faults of the server or the network: which pass by themselves, and what to tell the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j.exceptions import (
    ConfigurationError,
    ConnectionAcquisitionTimeoutError,
    DatabaseError,
    DatabaseUnavailable,
    DriverError,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
    TransientError,
)

from riskgraph.errors import ServerError
from riskgraph.store.server.address import CONSOLE_LOG, Address
from riskgraph.store.server.disk import is_nearly_full

# What Neo4j's limit on a transaction says, and GDS's checks before a projection and an algorithm.
SHORT_OF_MEMORY = ("OutOfMemory", "exceeds current free memory", "exceeds available memory")
DENIED = (".Security.", ".Forbidden", ".NotALeader")
CUT_SHORT = (".Terminated", ".TransactionTimedOut", ".LockClientStopped")
LOST = (ServiceUnavailable, SessionExpired, ConnectionAcquisitionTimeoutError)


def is_transient(error: BaseException) -> bool:
    """Whether to try again. A commit whose answer was lost is never repeated."""
    if isinstance(error, Neo4jError):
        return error.is_retryable() and not _is_out_of_memory(error)
    return isinstance(error, DriverError) and error.is_retryable()


def needs_restart(error: BaseException | None) -> bool:
    """Whether the server must be restarted: after a failed write it refuses every query."""
    return isinstance(error, DatabaseError | DatabaseUnavailable | ServiceUnavailable)


@contextmanager
def explained(address: Address, connecting: bool = False) -> Iterator[None]:
    """Turn faults that a user can act on into a ServerError. A wrong query stays the bug it is."""
    try:
        yield
    except (DriverError, Neo4jError) as error:
        sentence = _sentence(error, address, connecting)
        if sentence is None:
            raise
        raise ServerError(sentence) from error


def _sentence(error: DriverError | Neo4jError, address: Address, connecting: bool) -> str | None:
    server = "The project's Neo4j server" if address.home else f"Neo4j at {address.place}"
    if _is_disk_full(error, address):
        return f"{server} has run out of disk space; free some and run the command again."
    if _is_out_of_memory(error) or (isinstance(error, LOST) and _died_of_memory(address)):
        remedy = "raise RISKGRAPH_HEAP and run `riskgraph db stop`" if address.home else "raise it"
        return f"{server} has too small a heap for this book; {remedy}, then try again."
    if isinstance(error, Neo4jError):
        return _refusal(error, address, server)
    if isinstance(error, ConfigurationError):
        return f"{server} cannot be used ({error}); riskgraph needs Neo4j 5.26 or later."
    if not isinstance(error, LOST):
        return None
    if address.home:
        return (
            f"{server} stopped answering; run the command again to restart it "
            f"(its logs are in {address.home / 'logs'})."
        )
    if connecting:
        return f"Cannot reach {server}; check that it is running and that NEO4J_URI is right."
    return f"The connection to {server} was lost; run the command again once it is back."


def _refusal(error: Neo4jError, address: Address, server: str) -> str | None:
    code = error.code or ""
    said = (error.message or code).splitlines()[0].rstrip(".")
    if code.endswith(("Security.Unauthorized", "Security.AuthenticationRateLimit")):
        if address.home:
            return (
                f"{server} refused its password; run `riskgraph db stop` and delete "
                f"{address.home / 'password'} to have a new one made."
            )
        return (
            f"{server} refused the password of user {address.username!r}; "
            "check NEO4J_USERNAME and NEO4J_PASSWORD."
        )
    if code.endswith("Database.DatabaseNotFound") and not address.home:
        return f"{server} has no database {address.database!r}; check NEO4J_DATABASE."
    if "because it is sandboxed" in said:
        return (
            f"{server} keeps a plugin in its sandbox; for Graph Data Science, set "
            "dbms.security.procedures.unrestricted=gds.* in neo4j.conf and restart it."
        )
    if "Aura Graph Analytics is versionless" in str(error):
        return (
            f"{server} is AuraDB, which runs Graph Data Science only in separate sessions; "
            "riskgraph needs a server with the plugin itself."
        )
    refused = any(part in code for part in DENIED + CUT_SHORT)
    if refused or isinstance(error, TransientError | DatabaseError):
        return f"{server} could not do the work: {said}."
    return None


def _is_disk_full(error: Exception, address: Address) -> bool:
    # Neo4j often reports only that a commit failed, so look at a private server's disk as well.
    said = "No space left on device" in str(error)
    return said or (address.home is not None and is_nearly_full(address.home))


def _is_out_of_memory(error: Exception) -> bool:
    return any(words in str(error) for words in SHORT_OF_MEMORY)


def _died_of_memory(address: Address) -> bool:
    if address.home is None or not (address.home / CONSOLE_LOG).exists():
        return False
    return b"OutOfMemoryError" in (address.home / CONSOLE_LOG).read_bytes()
