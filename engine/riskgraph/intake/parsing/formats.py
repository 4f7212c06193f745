"""Files of every format, and DataFrames, each opened as a sheet of text cells."""

import csv
import lzma
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather, parquet
from pyreadstat import PyreadstatError, ReadstatError
from python_calamine import CalamineError

from riskgraph.errors import InputError
from riskgraph.intake.parsing import containers
from riskgraph.intake.parsing.cells import PADDING, Column, Sheet, among, folded, quoted
from riskgraph.intake.parsing.delimited import Delimited, refuse_open_quote
from riskgraph.intake.parsing.headers import EmptyFileError, Header, find_header
from riskgraph.intake.parsing.limits import check_size
from riskgraph.intake.parsing.totals import not_data
from riskgraph.intake.parsing.typed import from_objects, from_series, from_typed
from riskgraph.intake.parsing.workbooks import UNSAVED, WORKBOOKS, read_workbook
from riskgraph.intake.settings import Source

# What the libraries raise for a file that is damaged, locked with a password or of another format.
DAMAGED = (
    *(OSError, EOFError, ValueError, RuntimeError, StopIteration, IndexError, csv.Error),
    *(BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException),
    *(CalamineError, PyreadstatError, ReadstatError),
)


@dataclass(frozen=True)
class Opener:
    """Opens one file of a table. `expected` names columns by which to recognise its header."""

    label: str
    table: str
    settings: Source
    expected: Sequence[str] = ()

    def open(self, data: Path | pd.DataFrame) -> Sheet:
        if isinstance(data, pd.DataFrame):
            return self._frame(data)
        try:
            return self._file(data)
        except InputError:
            raise
        except DAMAGED as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise InputError(
                    f"{self.label} is not {self.settings.encoding or 'UTF-8'} text; set its "
                    f'encoding under [{self.table}], such as encoding = "cp1252".'
                ) from None
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
            reason = reason or "it is damaged"
            raise InputError(f"{self.label} cannot be read: {reason.rstrip('.')}.") from None

    def arrow(self, table: pa.Table) -> Sheet:
        """A sheet of typed columns."""
        check_size(self.label, table.num_columns, len(table))
        columns = [
            from_typed(name, cells)
            for name, cells in zip(table.column_names, table.columns, strict=True)
            if not name.startswith("__index_level_")
        ]
        return self._sheet(columns, np.arange(len(table)) + 2)

    def _file(self, path: Path, depth: int = 0) -> Sheet:
        if not (size := path.stat().st_size):
            raise EmptyFileError(self.label)
        check_size(self.label, size=size)
        ending = path.suffix.lower()
        if (ending == ".zip" or ending in containers.COMPRESSED) and depth < 2:
            return self._packed(path, depth)
        if ending in WORKBOOKS:
            return self._workbook(path)
        if ending in containers.DATA_SETS:
            return self._frame(containers.read_data_set(path, self.label, self.settings.encoding))
        if ending == ".arrow":  # as the result of a query is kept
            return self.arrow(feather.read_table(path))
        if ending == ".arff":
            return self._frame(containers.read_arff(path, self.settings.encoding))
        return self._parquet(path) if ending in (".parquet", ".pq") else self._text(path)

    def _packed(self, path: Path, depth: int) -> Sheet:
        with TemporaryDirectory() as name:
            folder, sheet = Path(name), self.settings.sheet
            if path.suffix.lower() != ".zip":
                return self._file(containers.decompressed(path, self.label, folder), depth + 1)
            inner = containers.unzipped(path, self.label, folder, sheet, self.table)
            if sheet and sheet.endswith(inner.name):  # it named the member, not a workbook's sheet
                opener = replace(self, settings=self.settings.model_copy(update={"sheet": None}))
                return opener._file(inner, depth + 1)
            return self._file(inner, depth + 1)

    def _frame(self, frame: pd.DataFrame) -> Sheet:
        check_size(self.label, frame.shape[1], len(frame))
        if keys := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(keys)
        columns = [from_series(str(name), cells) for name, cells in frame.items()]
        return self._sheet(columns, np.arange(len(frame)) + 2)

    def _parquet(self, path: Path) -> Sheet:
        with parquet.ParquetFile(path) as file:
            check_size(self.label, len(file.schema_arrow), file.metadata.num_rows)
            return self.arrow(file.read())

    def _workbook(self, path: Path) -> Sheet:
        grid = read_workbook(path, self.label, self.table, self.settings.sheet, self.expected)
        header = find_header(
            self.label, self.table, grid.rows, self.expected, self.settings.columns
        )
        rows = grid.rows[header.first :]
        columns = [
            from_objects(name, [row[place] for row in rows])
            for place, name in enumerate(header.names)
        ]
        sheet = self._sheet(columns, np.array(grid.numbers[header.first :], dtype=int))
        sheet.notes += grid.notes
        _note_spare(sheet, header, grid.numbers)
        advice = "its formula has no saved value, so open the workbook in a spreadsheet and save it"
        for column in sheet.columns.values():
            if not self._ignores(column.name):
                sheet.refuse_texts(column, among(column.texts, [UNSAVED]), advice)
        return sheet

    def _text(self, path: Path) -> Sheet:
        text = Delimited.of(path, self.label, self.table, self.settings, self.expected)
        sheet = self._sheet(*text.read(), text.separator)
        _note_spare(sheet, text.header, range(1, text.header.first + 1))
        for what, rows in text.short.items():
            sheet.note_rows(rows, what)
        refuse_open_quote(sheet, text.separator)
        if self.table in ("payments", "transactions") and not text.ends_its_line():
            cut = "the file ends without a line break, so check that it was not cut short"
            sheet.note(sheet.rows == sheet.rows.max(initial=0), cut)
        return sheet

    def _sheet(
        self, columns: list[Column], rows: np.ndarray, separator: str | None = None
    ) -> Sheet:
        """A sheet of the named columns, without empty rows, totals or headings."""
        sheet = Sheet(self.label, rows, {}, self.table, self.settings, separator)
        named = [column for column in columns if folded(column.name)]
        keep = np.zeros(len(rows), dtype=bool)
        for column in named:
            if not keep.all():
                keep |= ~column.empty[column.codes]
        reasons = dict(not_data(columns, keep, self.table))
        for what in dict.fromkeys(reasons.values()):
            sheet.note_rows(sorted(rows[at] for at in reasons if reasons[at] == what), what)
        keep[list(reasons)] = False
        sheet.rows = rows[keep]
        for column in named:
            name, key = " ".join(column.name.strip(PADDING).split()), folded(column.name)
            if key not in sheet.columns:
                kept = column if keep.all() else column.taken(keep)
                sheet.columns[key] = Column(name, kept.texts, kept.codes, kept.native)
            elif not self._ignores(name):
                twins = quoted([sheet.columns[key].name, name])
                raise InputError(f"{self.label} has a column twice ({twins}); rename one.")
        return sheet

    def _ignores(self, name: str) -> bool:
        return folded(name) in map(folded, self.settings.ignore)


def _note_spare(sheet: Sheet, header: Header, numbers: Sequence[int]) -> None:
    if header.spare is not None:
        sheet.note_rows([numbers[header.spare]], "a second header is left out")
