"""The address of Neo4j Browser for a project, with the sign-in form and the editor filled in."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from riskgraph.store.server.address import own_address
from riskgraph.store.server.process import PrivateServer

HTTP_PORT, HTTPS_PORT = 7474, 7473


class BrowserAddress(NamedTuple):
    """Where to open Browser and how to sign in. Only a private server has a `password_file`."""

    url: str
    username: str
    password_file: Path | None


def browser_address(folder: Path, query: str | None = None) -> BrowserAddress:
    """Where to open Browser. The private server is started if need be.

    Browser ends `query` at its first & or #, however that is encoded.
    """
    server = PrivateServer(folder)
    address = own_address(folder) or server.start(stay_up=False)
    bolt = urlsplit(address.uri)
    secure = "+s" in bolt.scheme
    port = server.ports.http if address.home else HTTPS_PORT if secure else HTTP_PORT
    host = bolt.netloc.removesuffix(f":{bolt.port}")
    fields = {"dbms": f"{bolt.scheme}://{address.username}@{bolt.netloc}", "db": address.database}
    if query:
        fields |= {"cmd": "edit", "arg": query}
    page = f"{'https' if secure else 'http'}://{host}:{port}/browser/"
    return BrowserAddress(
        f"{page}?{urlencode(fields, quote_via=quote, safe=':/@')}",
        address.username,
        server.password_file if address.home else None,
    )
