"""Columns whose unreadable cells were stored as missing, since nothing used them at the time."""

from collections.abc import Sequence
from pathlib import Path

from riskgraph.errors import InputError
from riskgraph.intake.parsing.conventions import UNREADABLE
from riskgraph.intake.project import read_settings
from riskgraph.intake.sources import sources
from riskgraph.store.catalog import name_of, table_key
from riskgraph.store.connection import Database
from riskgraph.store.reading import read_catalog


def refuse_unread_columns(db: Database, folder: Path, features: Sequence[str] = ()) -> None:
    """Refuse if the settings now use such a column, or if one is among a model's `features`."""
    for key, entry in read_catalog(db, folder).sources.items():
        for name in entry.conventions.get(UNREADABLE, []):
            plans = (
                s.plan for s in sources(read_settings(folder)) if table_key(s.table, s.name) == key
            )
            if name in features or any(plan.uses(name) for plan in plans):
                raise InputError(
                    f"{name} in {name_of(key)} was no feature when it was loaded, so cells that "
                    "could not be read are missing; make it one and run `riskgraph load`, or "
                    "train a model without it."
                )
