"""What some scores were worked out from. `score` keeps it, so that `explain` can look it up.

Reading it back imports neither the model nor the book.
"""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from riskgraph.files import SETTINGS_FILE, replacing
from riskgraph.network.cache import code_version
from riskgraph.store.connection import Database
from riskgraph.store.locks import STATE
from riskgraph.store.ownership import project_id

# The name of the tables' index, which no feature has.
ROW = "riskgraph row"
TABLES = ("scores", "votes", "values", "bins", "contributions", "named", "blame")
ROWS_READ_AT_ONCE = 20_000
FOLDER = Path(STATE, "cache", "workings")


@dataclass(frozen=True)
class Workings:
    """Some loans' scores, taken apart. Each table's index is the position of the loan.

    Attributes
    ----------
    facts
        What holds for every loan: the `stamp`, `cutoff`, `target` and `note`, the `members`, and
        for each feature what it is `about` and the `labels` of its bins.
    scores
        The rows of the score file.
    votes
        The `base` log-odds, and then each member's pd.
    values, bins, contributions
        A column for each feature.
    named
        Each `counterparty` that took over a part of those, `who` it is in words, whether it is
        `in_default`, and its `contribution`.
    blame
        Every counterparty, with its part of the pd.
    names
        Of the parties that have one, by id.
    """

    facts: dict[str, Any]
    scores: pd.DataFrame
    votes: pd.DataFrame
    values: pd.DataFrame
    bins: pd.DataFrame
    contributions: pd.DataFrame
    named: pd.DataFrame
    blame: pd.DataFrame
    names: pd.Series

    def only(self, rows: ArrayLike) -> Self:
        """The workings of the loans at these positions."""
        tables = {name: getattr(self, name) for name in TABLES}
        return replace(self, **{name: t[t.index.isin(rows)] for name, t in tables.items()})

    def keep(self, folder: Path, state: str, ids: pd.Series, by_default: bool) -> None:
        """Save them in place of older ones. A full disk costs only the time to work them out.

        `ids` has, by position, each id that stands for the loan. They are of the date that
        commands take `by_default`, or else of one that must be asked for.
        """
        day = self.facts["stamp"]["as_of"]
        home = folder / FOLDER / f"{state}-{day}"
        tables = {name: getattr(self, name) for name in TABLES} | {"ids": ids.to_frame("id")}
        with suppress(OSError):
            latest = max([home, *home.parent.glob(f"{state}-*")])
            for older in set(home.parent.glob("*")) - {home, latest}:
                shutil.rmtree(older)
            for name, table in tables.items():
                _write(table.rename_axis(ROW).sort_index(kind="stable"), home / name)
            _write(self.names.to_frame("name"), home / "names")
            with replacing(home / "facts") as draft:
                days = [str(day)] + [None] * by_default
                draft.write_text(json.dumps([days, self.facts]), encoding="utf-8")

    @classmethod
    def kept(cls, folder: Path, state: str, as_of: object, name: str) -> Self | None:
        """Those of the loan or the borrower with this id, if they were kept and can be read."""
        for home in (folder / FOLDER).glob(f"{state}-*"):
            with suppress(OSError, ValueError, pa.ArrowException):
                days, facts = json.loads((home / "facts").read_bytes())
                if (None if as_of is None else str(as_of)) in days:
                    rows = _read(home / "ids", [("id", "==", name)]).index.tolist()
                    if rows:
                        found = {n: _read(home / n, [(ROW, "in", rows)]) for n in TABLES}
                        return cls(facts, names=_read(home / "names")["name"], **found)
        return None


def state_of(db: Database, folder: Path, model: str) -> str:
    """A digest of all that scores depend on: the code, the settings, the book and the model."""
    settings = (folder / SETTINGS_FILE).read_bytes()
    parts = code_version(), settings, project_id(folder), db.read("store/header"), model
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _write(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        table.to_parquet(
            draft, index=True, row_group_size=ROWS_READ_AT_ONCE, write_page_checksum=True
        )


def _read(path: Path, filters: list[tuple] | None = None) -> pd.DataFrame:
    return pd.read_parquet(path, filters=filters, page_checksum_verification=True)
