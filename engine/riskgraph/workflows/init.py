"""Start a project from the user's files or database."""

from collections.abc import Sequence
from pathlib import Path

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.intake.draft import draft_settings
from riskgraph.intake.passwords import without_passwords
from riskgraph.progress import log


def init(folder: Path, places: Sequence[Path | str], force: bool = False) -> Path:
    """Write a draft of riskgraph.toml in `folder`."""
    path = folder / "riskgraph.toml"
    if path.exists() and not force:
        raise InputError(f"{path} already exists; use --force to replace it.")
    text = draft_settings(places, folder)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    if any(without_passwords(str(place)) != str(place) for place in places):
        log.warning("The password is not saved; put it in the environment variable PGPASSWORD.")
    return path
