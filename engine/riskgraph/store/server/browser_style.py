"""The commands that give Neo4j Browser our colours, captions and settings."""

import json
import re

from riskgraph.store.queries import QUERIES

STYLE_SHEET = QUERIES / "browser/style.grass"


def style_command() -> str:
    """The command that makes Browser take the style sheet.

    The sheet goes as JSON, since Browser splits a server's commands at each semicolon.
    """
    rules = re.findall(r"(\S+) \{\n(.*?)\n\}", STYLE_SHEET.read_text(encoding="utf-8"), re.DOTALL)
    sheet = {name: dict(re.findall(r'(\S+): "?(.*?)"?;', body)) for name, body in rules}
    return f":style {json.dumps(sheet)}"


def defaults_command() -> str:
    """The server's `browser.post_connect_cmd`, which Browser runs when it signs in.

    With `autoComplete` on, Browser would add every tie between the parties that a query draws.
    """
    return f"config autoComplete: false; {style_command().removeprefix(':')}; clear"
