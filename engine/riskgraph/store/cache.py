"""The stored tables, read through a Parquet copy that is rebuilt from the graph when missing."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from riskgraph.errors import BusyError
from riskgraph.files import replacing
from riskgraph.intake.tables import DTYPES
from riskgraph.progress import log
from riskgraph.store.catalog import Catalog, read_header, sort_of
from riskgraph.store.connection import Database
from riskgraph.store.locks import state_folder
from riskgraph.store.tables import layout_of
from riskgraph.store.tables.rows import kinds_of


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Restore the column types of a table read from Parquet, which has no unit of seconds."""
    return table.astype({name: DTYPES[kind] for name, kind in kinds_of(table).items()})


@dataclass
class StoredTables:
    """The tables that `catalog` lists. A copy is named by its load, so it is never stale.

    Attributes:
        db: `None` will do if every table that is read is `held`.
        held: The tables that are in memory.
    """

    db: Database | None
    folder: Path
    catalog: Catalog
    held: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __getitem__(self, key: str) -> pd.DataFrame:
        """A table; without rows if it is not stored."""
        if key not in self.held:
            stored = key in self.catalog.tables
            self.held[key] = self._fetch(key) if stored else layout_of(key).blank()
        return self.held[key]

    @property
    def tie_keys(self) -> list[str]:
        """The stored tables of payments and links."""
        return sorted(key for key in self.catalog.tables if sort_of(key) in ("payments", "links"))

    @property
    def pairs_path(self) -> Path:
        """Where the payments are kept in order of pairs."""
        loads = [(key, self.catalog.tables[key].token) for key in self.tie_keys]
        return self._copies / f"pairs-{hashlib.sha256(repr(loads).encode()).hexdigest()[:32]}.npz"

    def keep(self, key: str, table: pd.DataFrame) -> None:
        """Save the copy of a table. A full disk costs only the time to read the graph again."""
        repeating = [name for name, kind in kinds_of(table).items() if kind != "number"]
        with suppress(OSError), replacing(self._path(key)) as draft:
            table.to_parquet(
                draft,
                index=False,
                use_dictionary=repeating,
                write_statistics=False,
                write_page_checksum=True,
            )

    def tidy(self) -> None:
        """Delete the copies of earlier loads."""
        current = {self.pairs_path, *map(self._path, self.catalog.tables)}
        for path in set(self._copies.glob("*")) - current:
            path.unlink(missing_ok=True)

    @property
    def _copies(self) -> Path:
        return state_folder(self.folder) / "cache" / "book"

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        return self._copies / f"{name}-{self.catalog.tables[key].token}.parquet"

    def _fetch(self, key: str) -> pd.DataFrame:
        entry = self.catalog.tables[key]
        with suppress(OSError, ValueError, pa.ArrowException):
            table = typed(pd.read_parquet(self._path(key), page_checksum_verification=True))
            if len(table) == entry.rows and kinds_of(table) == entry.kinds:
                return table
        assert self.db
        log.info("Reading %s from the graph", key)
        table = layout_of(key).arranged(layout_of(key).read(self.db, entry.kinds))
        header = read_header(self.db)
        if header is None or header.loading or header.catalog != self.catalog:
            raise BusyError("The book was being loaded while it was read; try again.")
        self.keep(key, table)
        return table
