"""The project's identity, by which it knows its own book in a database."""

import json
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.store.locks import STATE, state_folder

if TYPE_CHECKING:
    from riskgraph.store.catalog import Header

PROJECT_FILE = "project.json"


def project_id(folder: Path) -> str | None:
    """The project's identity; `None` before its first load, or if the file is lost or damaged."""
    try:
        return str(json.loads((folder / STATE / PROJECT_FILE).read_bytes())["id"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def identify(folder: Path, identity: str | None = None) -> str:
    """Give the project this identity, or else a new one if it has none."""
    known = project_id(folder)
    identity = identity or known or uuid.uuid4().hex[:12]
    if identity != known:
        with replacing(state_folder(folder) / PROJECT_FILE) as draft:
            draft.write_text(json.dumps({"id": identity}))
    return identity


def check_owner(header: "Header", project: str | None) -> None:
    """Refuse the book of another project, and say the ways out."""
    if header.project != project:
        raise InputError(
            f"This database holds the book of another project (loaded from {header.folder}); "
            "give this project a database of its own or, if that book is yours, take it over "
            f"with `riskgraph load --adopt {header.project}`, adding --replace to forget what "
            "it holds."
        )
