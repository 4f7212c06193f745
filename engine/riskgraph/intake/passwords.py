"""A database's URL: filled in from the environment, and shown without its password."""

import os
import re
from urllib.parse import quote, unquote

from riskgraph.errors import InputError

VARIABLE = re.compile(r"\$\{(\w+)\}")
STAND_IN = "${PGPASSWORD}"
PORT = r"""\d+(?:/\w*\?|(?:/[^@\s]*)?["'\s])"""
END_OF_STRING = r"""["'](?:\s+#|,\s)"""
# After `user:`, a password may hold any character, so it runs to the URL's last @.
PASSWORDS = (
    re.compile(rf"(://[^:/\s]*:)(?!{PORT})((?:(?!{END_OF_STRING}).)+|.+)(?=@)"),
    re.compile(r"""([?&](?:ssl)?password=)([^&\s]+?)(?=&|["']*[,}\];.]*(?:\s|$))"""),
    # In an ODBC connection string, which may itself be escaped.
    re.compile(
        r"""(?i)((?:(?:[?&;=]|%3B)p(?:ass)?wd|(?:;|%3B)password)(?:=|%3D))"""
        r"""(\{.*?\}|%7B.*?%7D|.+?)(?=;|%3B|&|["'][,}\]]*(?:\s|$)|$)""",
        re.MULTILINE,
    ),
)


def without_passwords(text: str) -> str:
    """Text in which each password typed into a URL is replaced by a reference to a variable.

    >>> without_passwords("postgresql://risk:p@ss/word@host/bank")
    'postgresql://risk:${PGPASSWORD}@host/bank'
    """
    for pattern in PASSWORDS:
        text = pattern.sub(lambda m: m[0] if VARIABLE.fullmatch(m[2]) else m[1] + STAND_IN, text)
    return text


def filled_in(url: str) -> tuple[str, list[str]]:
    """The URL with each `${NAME}` replaced and its password escaped, and the texts to hide."""
    secrets = []

    def escaped(found: re.Match[str]) -> str:
        password = _expanded(unquote(found[2]))
        secrets.extend([quote(password, safe=""), password])
        return found[1] + quote(password, safe="")

    url = _expanded(url) if VARIABLE.match(url) else url
    for pattern in PASSWORDS:
        url = pattern.sub(escaped, url)
    return _expanded(url), list(filter(None, secrets))


def _expanded(text: str) -> str:
    if unset := [name for name in VARIABLE.findall(text) if name not in os.environ]:
        raise InputError(f"The database's url needs the environment variable {unset[0]}; set it.")
    return VARIABLE.sub(lambda found: os.environ[found[1]], text)
