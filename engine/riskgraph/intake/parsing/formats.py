"""CSV, TSV, gzip, Parquet, Excel and DataFrames, each opened as a sheet of text cells."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from riskgraph.errors import InputError, nearest
from riskgraph.intake.parsing.cells import PADDING, TEXT, Column, Sheet, folded, matches, quoted
from riskgraph.intake.parsing.delimited import Delimited, refuse_open_quote
from riskgraph.intake.parsing.headers import EmptyFileError, check_size, find_header
from riskgraph.intake.parsing.numbers import look_like_numbers
from riskgraph.intake.parsing.typed import from_objects, from_series, from_typed, spelled
from riskgraph.intake.settings import Source

MAX_WORKBOOK_BYTES = 200 * 2**20
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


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
        ending = data.suffix.lower()
        try:
            if not (size := data.stat().st_size):
                raise EmptyFileError(self.label)
            check_size(self.label, size=size)
            if ending in WORKBOOKS:
                return self._workbook(data)
            return self._parquet(data) if ending in (".parquet", ".pq") else self._text(data)
        except (OSError, UnicodeError, csv.Error, pa.ArrowException, CalamineError) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise InputError(
                    f"{self.label} is not {self.settings.encoding or 'UTF-8'} text; set its "
                    f'encoding under [{self.table}], such as encoding = "cp1252".'
                ) from None
            reason = getattr(error, "strerror", None) or str(error).splitlines()[0][:200]
            raise InputError(f"{self.label} cannot be read: {reason.rstrip('.')}.") from None

    def _frame(self, frame: pd.DataFrame) -> Sheet:
        check_size(self.label, frame.shape[1], len(frame))
        if keys := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(keys)
        columns = [from_series(str(name), cells) for name, cells in frame.items()]
        return self._sheet(columns, np.arange(len(frame)) + 2)

    def _parquet(self, path: Path) -> Sheet:
        with parquet.ParquetFile(path) as file:
            check_size(self.label, len(file.schema_arrow), file.metadata.num_rows)
            table = file.read()
        columns = [
            from_typed(name, cells)
            for name, cells in zip(table.column_names, table.columns, strict=True)
            if not name.startswith("__index_level_")
        ]
        return self._sheet(columns, np.arange(len(table)) + 2)

    def _workbook(self, path: Path) -> Sheet:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            limit = MAX_WORKBOOK_BYTES >> 20
            raise InputError(f"{self.label} is past the limit of {limit} MB; export it as CSV.")
        with CalamineWorkbook.from_path(path) as workbook:
            names, chosen = workbook.sheet_names, self.settings.sheet
            if chosen and chosen not in names:
                hint = nearest(chosen, names) or f" Its sheets are {quoted(names)}."
                raise InputError(f"{self.label} has no sheet {chosen!r}.{hint}")
            grids = {name: _cells(workbook, name) for name in ([chosen] if chosen else names)}
        found = {
            name: find_header(self.label, grid, self.expected)[0]
            for name, grid in grids.items()
            if grid
        }
        best = [name for name in found if found[name] == max(found.values())]
        if len(best) > 1 and self.expected and found[best[0]]:
            raise InputError(
                f"{self.label} has the table's columns in sheets {quoted(best)}; "
                f"set `sheet` under [{self.table}]."
            )
        return self._grid(grids[best[0]] if best else [])

    def _grid(self, grid: list[list[Any]]) -> Sheet:
        header = find_header(self.label, grid, self.expected)[1]
        check_size(self.label, len(grid[header]), len(grid))
        columns = [
            from_objects(spelled(name), cells) for name, *cells in zip(*grid[header:], strict=True)
        ]
        return self._sheet(columns, np.arange(header + 1, len(grid)) + 1)

    def _text(self, path: Path) -> Sheet:
        text = Delimited.of(path, self.label, self.settings.encoding, self.expected)
        sheet = self._sheet(*text.read(), text.separator)
        refuse_open_quote(sheet, text.separator)
        if self.table in ("payments", "transactions") and not text.ends_its_line():
            cut = "the file ends without a line break, so check that it was not cut short"
            sheet.note(sheet.rows == sheet.rows.max(initial=0), cut)
        return sheet

    def _sheet(
        self, columns: list[Column], rows: np.ndarray, separator: str | None = None
    ) -> Sheet:
        """A sheet of the named columns, without empty rows or a closing row of totals."""
        sheet = Sheet(self.label, rows, {}, self.table, self.settings, separator)
        keep = np.zeros(len(rows), dtype=bool)
        for column in columns:
            if not keep.all():
                keep |= ~column.empty[column.codes]
        if keep.any() and _is_total(columns, last := np.flatnonzero(keep)[-1]):
            keep[last] = False
            sheet.note(rows == rows[last], "a row of totals is left out")
        sheet.rows = rows[keep]
        for column in columns:
            name, key = " ".join(column.name.strip(PADDING).split()), folded(column.name)
            if key in sheet.columns:
                twins = quoted([sheet.columns[key].name, name])
                raise InputError(f"{self.label} has a column twice ({twins}); rename one.")
            if key:
                kept = column if keep.all() else column.taken(keep)
                sheet.columns[key] = Column(name, kept.texts, kept.codes, kept.native)
        return sheet


def _cells(workbook: CalamineWorkbook, name: str) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False)


def _is_total(columns: list[Column], position: int) -> bool:
    """Whether a row is the word "Total" and otherwise only numbers."""
    cells = [column.cell(position) for column in columns]
    filled = pa.array(filter(None, cells), TEXT)
    words = filled.filter(~look_like_numbers(filled))
    return len(words) == 1 and bool(matches(words, r"(?i)((grand |sub)?totals?|sum):?")[0])
