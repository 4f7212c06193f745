"""Tables kept on disk under a digest of all that they depend on."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import ClassVar
from weakref import WeakValueDictionary
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from riskgraph.files import replacing
from riskgraph.progress import log
from riskgraph.store.queries import PACKAGE, QUERIES

MOST_BYTES = 2 * 2**30
ENDING = ".tables"
ALL = slice(None)


@cache
def code_version() -> str:
    """A digest of all of riskgraph's code and queries, so that no upgrade reads stale results."""
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.lock"), *QUERIES.rglob("*.cypher")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


class TableCache:
    """A folder of entries, each a zip of Arrow tables. The least recently used go first."""

    _turns: ClassVar[WeakValueDictionary[Path, Lock]] = WeakValueDictionary()
    _handing_out = Lock()

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self.folder, self.most_bytes = folder, most_bytes

    def tables(
        self, key: object, compute: Callable[[], Sequence[pd.DataFrame]], part: slice = ALL
    ) -> list[pd.DataFrame]:
        """The tables under `key`, or a `part` of them; computed if they are absent or damaged."""
        text = json.dumps([code_version(), key], sort_keys=True, default=str)
        path = self.folder / (hashlib.sha256(text.encode()).hexdigest()[:32] + ENDING)
        # A thread that wants what another is computing waits for it.
        with self._handing_out:
            turn = self._turns.setdefault(path, Lock())
        with turn:
            return self._entry(path, compute, part)

    def _entry(
        self, path: Path, compute: Callable[[], Sequence[pd.DataFrame]], part: slice
    ) -> list[pd.DataFrame]:
        with suppress(OSError, BadZipFile):
            return _read(path, part)
        tables = list(compute())
        try:
            _write(path, tables)
            self._trim()
        except OSError as fault:
            log.warning("Could not keep a snapshot in %s: %s.", self.folder, fault.strerror)
        return tables[part]

    def _trim(self) -> None:
        entries = []
        for path in self.folder.glob(f"*{ENDING}"):
            with suppress(FileNotFoundError):  # Another command may be trimming too.
                entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self.most_bytes:
                path.unlink(missing_ok=True)


def _read(path: Path, part: slice) -> list[pd.DataFrame]:
    with ZipFile(path) as entry:
        names = entry.namelist()[part]
        tables = [pd.read_feather(pa.BufferReader(entry.read(name))) for name in names]
    path.touch()
    return tables


def _write(path: Path, tables: list[pd.DataFrame]) -> None:
    with replacing(path) as draft, ZipFile(draft, "w") as entry:
        for number, table in enumerate(tables):
            with entry.open(str(number), "w", force_zip64=True) as member:
                table.to_feather(member)
