"""Open Neo4j Browser on the book, with one of the shipped queries in its editor."""

import json
import webbrowser
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.project import read_settings
from riskgraph.store.connection import Database, Rows, connect
from riskgraph.store.drawing import mark_asked
from riskgraph.store.queries import QUERIES, cypher
from riskgraph.store.scores import current_run
from riskgraph.store.server.browser import browser_address
from riskgraph.store.server.browser_style import STYLE_SHEET, style_command

FOLDER = QUERIES / "browser"
STYLE = "style"
# The line of a query that names whom it is about.
NOBODY = "WITH null AS chosen"
# What a query gives for a rank if it does not know the id.
UNKNOWN = "Unknown id"
# A mistyped id is compared with at most this many parties, and as many loans.
MOST_SUGGESTED = 10_000


@dataclass(frozen=True)
class Browsing:
    """Where Browser is, how to sign in, and the `rows` of the query's table.

    `password_file` is None for the user's own server.
    """

    url: str
    username: str
    password_file: Path | None
    query: str | None
    opened: bool
    scored: bool
    rows: Rows

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"style": STYLE_SHEET, "queries": questions()}

    def summary(self) -> str:
        # The address with a query in it is long, and is needed only to open it by hand.
        url = self.url.partition("&cmd=")[0] if self.opened else self.url
        lines = [
            f"{'Opened' if self.opened else 'Open'} Neo4j Browser at {url}",
            f"Sign in as {self.username}, with the password in "
            f"{self.password_file or 'NEO4J_PASSWORD'}.",
        ]
        if not self.scored:
            lines.append("The graph has no scores yet; `riskgraph score` puts them there.")
        if self.query:
            lines.append("Then run what is in the editor, with Ctrl+Enter.")
            return "\n".join(
                lines if self.query == style_command() else [self._table(), "", *lines]
            )
        if self.opened and self.password_file is None:
            lines.append(
                "The editor holds the style sheet; run it the first time, with Ctrl+Enter."
            )
        return "\n".join([*lines, "", listing()])

    def _table(self) -> str:
        if not self.rows:
            return "The query finds nothing."
        table = pd.DataFrame(self.rows, dtype=object).dropna(axis=1, how="all").map(_cell)
        lines = [table.drop(columns="rank", errors="ignore").to_string(index=False)]
        total = int(self.rows[0].get("rank", "0").split()[-1])
        if total > len(table):
            lines.append(f"These are the first {len(table)} of {total:,} rows.")
        return "\n".join(lines)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return shorten(", ".join(value), 60, placeholder=" ...")
    if isinstance(value, float):
        return f"{value:,.2f}" if value > 1 else f"{value:.4f}"
    return "" if value is None else str(value)


def questions() -> dict[str, str]:
    """The question that each shipped query answers, by its name."""
    names = sorted(path.stem for path in FOLDER.glob("*.cypher"))
    return {name: cypher(f"browser/{name}").splitlines()[0].removeprefix("// ") for name in names}


def listing() -> str:
    entries = {STYLE: "Sets colours and captions on a server of your own.", **questions()}
    return "\n".join(
        [
            "`riskgraph browse NAME` puts one of these in the editor:",
            *(f"  {name:22}{question}" for name, question in entries.items()),
            f"Their files are in {FOLDER}.",
        ]
    )


def query_text(name: str, about: str | None = None) -> str:
    """A shipped query as it is pasted into Browser, `about` a party, loan or community if given."""
    names = [STYLE, *questions()]
    if name not in names:
        hint = nearest(name, names) or " `riskgraph browse --list` names them."
        raise InputError(f"There is no query called {name!r}.{hint}")
    text = style_command() if name == STYLE else cypher(f"browser/{name}")
    if about is None:
        return text
    if NOBODY not in text:
        raise InputError(f"The query {name} is about the whole book, so it takes no id.")
    # A JSON string is also a Cypher string. Browser's address cannot carry & or # as they are.
    quoted = json.dumps(about, ensure_ascii=False).replace("&", r"\u0026").replace("#", r"\u0023")
    return text.replace(NOBODY, f"WITH {quoted} AS chosen")


def browse(
    folder: Path, name: str | None = None, about: str | None = None, launch: bool = True
) -> Browsing:
    """Answer the query and, if `launch` and there is a web browser, open Browser on it."""
    query = None if name is None else query_text(name, about)
    read_settings(folder)  # No server is started in a folder that is not a project.
    with connect(folder) as db:
        scored = current_run(db) is not None
        rows = _answer(db, query, about) if query and name != STYLE else []
    address = browser_address(folder, query)
    # Only the private server hands Browser the style sheet by itself.
    unstyled = query is None and address.password_file is None
    first = browser_address(folder, style_command()) if unstyled else address
    return Browsing(*address, query, launch and webbrowser.open(first.url), scored, rows)


def _answer(db: Database, query: str, about: str | None) -> Rows:
    """The query's table. The party that it is about, in the second column, is marked."""
    records = db.driver.execute_query(query, database_=db.name, routing_="r").records
    if about is not None and records and records[0]["rank"] == UNKNOWN:
        hint = nearest(about, db.columns("store/some_ids", most=MOST_SUGGESTED)["ids"])
        raise InputError(f"The book has no party, loan or community {about!r}.{hint}")
    mark_asked(db, records[0][1] if records and " AS chosen" in query else None)
    return [{key: value for key, value in row.items() if key != "drawing"} for row in records]
