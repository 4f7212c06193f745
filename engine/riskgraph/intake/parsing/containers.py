"""Files that wrap a table: archives, and the data sets of SAS, Stata, SPSS and Weka."""

import bz2
import gzip
import lzma
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZipFile

import pandas as pd
import pyreadstat

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import quoted
from riskgraph.intake.parsing.limits import SMALL_BYTES, check_packing, check_size

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DATA_SETS: dict[str, Callable[..., Any]] = {
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
}
# What is packed beside a table without being one.
PAPERS = (".pdf", ".doc", ".docx", ".md", ".html", ".names")


def decompressed(path: Path, label: str, folder: Path) -> Path:
    """Unpack a compressed file into `folder`. Its full size is foretold from the part read."""
    target, size, lines = folder / path.stem, path.stat().st_size, 0
    with (
        path.open("rb") as packed,
        COMPRESSED[path.suffix.lower()](packed) as stream,
        target.open("wb") as unpacked,
    ):
        while block := stream.read(2**22):
            unpacked.write(block)
            lines += block.count(b"\n")
            if unpacked.tell() > SMALL_BYTES:
                scale = size / packed.tell()
                check_packing(label, size, int(unpacked.tell() * scale))
                check_size(label, rows=int(lines * scale))
    return target


def unzipped(path: Path, label: str, folder: Path, chosen: str | None, table: str) -> Path:
    """Unpack a zip's only table, or of several the `chosen` one, into `folder`."""
    with ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _may_be_table(member.filename)]
        found = [m for m in members if chosen in (m.filename, PurePosixPath(m.filename).name)]
        if len(found := found or members) != 1:
            names = quoted([member.filename for member in members], 20)
            advice = f"{names}; set `sheet` under [{table}] to one of them"
            raise InputError(f"{label} holds {advice if members else 'no table'}.")
        check_packing(label, path.stat().st_size, found[0].file_size)
        target = folder / PurePosixPath(found[0].filename).name
        with archive.open(found[0].filename) as stream, target.open("wb") as unpacked:
            shutil.copyfileobj(stream, unpacked)
    return target


def _may_be_table(member: str) -> bool:
    name = PurePosixPath(member).name.lower()
    return not (member.endswith("/") or name.startswith((".", "readme")) or name.endswith(PAPERS))


def read_data_set(path: Path, label: str, encoding: str | None) -> pd.DataFrame:
    """A SAS, Stata or SPSS file, with labels in place of the values that have one."""
    read = DATA_SETS[path.suffix.lower()]
    about = read(path, metadataonly=True, encoding=encoding)[1]
    check_size(label, about.number_columns, about.number_rows or 0)
    frame, about = read(path, dates_as_pandas_datetime=True, encoding=encoding)
    for name, cells in frame.items():
        if labels := about.variable_value_labels.get(name):
            frame[name] = cells.astype(object).replace(labels)
        elif (about.original_variable_types[name] or "").startswith("%tm"):
            # Stata counts months from January 1960. A month must not pass for its first day.
            months = cells.dropna().astype(int)
            frame[name] = (1960 + months // 12).astype(str) + "-" + (months % 12 + 1).astype(str)
        elif about.readstat_variable_types[name] == "float" and cells.dtype == float:
            frame[name] = cells.astype("float32")  # or 0.1 would be 0.10000000149
    return frame


def read_arff(path: Path, encoding: str | None) -> pd.DataFrame:
    """A Weka file, in which `?` is a missing value."""
    from scipy.io import arff  # slow to import, and seldom needed

    with path.open(encoding=encoding or "utf-8-sig") as text:
        frame = pd.DataFrame(arff.loadarff(text)[0])
    for name, cells in frame.select_dtypes(object).items():
        frame[name] = cells.str.decode("ascii").str.strip("'").replace("?", None)
    return frame
