"""The text of the queries, which are kept as commented files under cypher/."""

from functools import cache
from pathlib import Path

# The wheel carries the queries inside the package; a checkout keeps them at its top. Going by
# this file's own place passes over the stale copy that an editable install leaves behind.
PACKAGE = Path(__file__).resolve().parents[1]
QUERIES = PACKAGE / "cypher" if (PACKAGE / "cypher").is_dir() else PACKAGE.parents[1] / "cypher"


@cache
def cypher(name: str) -> str:
    """The query at a path under cypher/, without the ending.

    >>> "gds.version()" in cypher("server/gds_version")
    True
    """
    return (QUERIES / f"{name}.cypher").read_text(encoding="utf-8")
