"""Workbooks: which sheet holds the table, and the cells that calamine cannot be left to read."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from riskgraph.errors import InputError, nearest
from riskgraph.intake.parsing.cells import quoted
from riskgraph.intake.parsing.extents import extents
from riskgraph.intake.parsing.headers import HEADER_WITHIN, EmptyFileError, names_found
from riskgraph.intake.parsing.limits import MAX_WORKBOOK_BYTES

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Stands in for a formula that was never calculated, which calamine would read as a blank.
UNSAVED = "#UNSAVED!"
# calamine sets aside memory for the whole rectangle around a sheet's cells.
ROOMY = 4_000_000
CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
FORMULA = rb"<c( [^>]*?)(?<!/)>\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v>%s</v>)?\s*</c>"


@dataclass(frozen=True)
class Grid:
    """A sheet's rows that are not empty, their `numbers`, and what was left out of the workbook."""

    rows: list[list[Any]]
    numbers: list[int]
    notes: list[str]


def read_workbook(
    path: Path, label: str, table: str, chosen: str | None, expected: Sequence[str]
) -> Grid:
    """The `chosen` sheet; else the visible one with the `expected` columns; else the largest."""
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        limit = MAX_WORKBOOK_BYTES >> 20
        raise InputError(f"{label} is past the limit of {limit} MB; export it as CSV.")
    if any(cells > max(ROOMY, size) for cells, size in extents(path, label)):
        raise InputError(f"{label} has cells far from its table; move or delete them.")
    notes: list[str] = []
    data = _mended(path, label, notes) if path.suffix.lower() in (".xlsx", ".xlsm") else path
    with CalamineWorkbook.from_object(data) as workbook:
        names = _candidates(workbook, label, chosen)
        grids = {name: grid for name in names if (grid := _grid(workbook, name, notes)).rows}
    if not grids:
        raise EmptyFileError(label)
    found = {name: max(names_found(g.rows[:HEADER_WITHIN], expected)) for name, g in grids.items()}
    best = [name for name in found if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise InputError(
            f"{label} has the table's columns in sheets {quoted(best)}; "
            f"set `sheet` under [{table}]."
        )
    return max((grids[name] for name in best), key=lambda grid: len(grid.rows) * len(grid.rows[0]))


def _candidates(workbook: CalamineWorkbook, label: str, chosen: str | None) -> list[str]:
    if chosen and chosen not in (names := workbook.sheet_names):
        hint = nearest(chosen, names) or f" Its sheets are {quoted(names)}."
        raise InputError(f"{label} has no sheet {chosen!r}.{hint}")
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    visible = [each.name for each in workbook.sheets_metadata if (each.typ, each.visible) == shown]
    return [chosen] if chosen else visible


def _grid(workbook: CalamineWorkbook, name: str, notes: list[str]) -> Grid:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows = enumerate(sheet.iter_rows() if sheet.start else [], 1)
    filled = {number: row for number, row in rows if row.count("") < len(row)}
    return Grid(list(filled.values()), list(filled), notes)


def _mended(path: Path, label: str, notes: list[str]) -> Path | io.BytesIO:
    """The workbook without far-off cells, and with a mark for each formula that has no value."""
    with ZipFile(path) as book:
        names = book.namelist()
        # Programs that cannot calculate save a zero, and ask the spreadsheet to do it on opening.
        zeros = "xl/workbook.xml" in names and b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml")
        changed = {}
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
            xml = book.read(name)
            if (mended := _marked(_without_far_cells(xml, label, notes), zeros)) != xml:
                changed[name] = mended
        if not changed:
            return path
        with ZipFile(data := io.BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, changed.get(name) or book.read(name))
    data.seek(0)
    return data


def _marked(xml: bytes, zeros: bool) -> bytes:
    def mark(cell: re.Match[bytes]) -> bytes:
        if b't="str"' in cell[1] and b"<v" in cell[0]:  # a formula whose result is empty text
            return cell[0]
        place = re.sub(rb' t="\w+"', b"", cell[1])
        return b'<c%s t="str"><v>%s</v></c>' % (place, UNSAVED.encode())

    return re.sub(FORMULA % (b"0?" if zeros else b""), mark, xml) if b"</f>" in xml else xml


def _without_far_cells(xml: bytes, label: str, notes: list[str]) -> bytes:
    """A sheet without the few lone cells that would make its rectangle huge."""
    letters, digits, count = set(), set(), 0
    for cell in CELL.finditer(xml):
        letters.add(cell[1])
        digits.add(cell[2])
        count += 1
    room = max(ROOMY, 20 * count)
    columns = {name: _column_number(name) for name in letters}
    if max(columns.values(), default=0) * max(map(int, digits), default=0) <= room:
        return xml
    width, height = 2 * len(letters) + 20, 2 * len(digits) + 100
    far = [c for c in CELL.finditer(xml) if columns[c[1]] > width or int(c[2]) > height]
    places = quoted((cell[1] + cell[2]).decode() for cell in far) or "those at its end"
    if width * height > 4 * room or len(far) > 20 or len({cell[2] for cell in far}) < len(far):
        raise InputError(f"{label} has cells far from its table ({places}); move or delete them.")
    notes.append(f"{label}: what stands alone in {places}, far from the table, is left out.")
    for cell in reversed(far):
        rest = re.split(rb"</(?:\w+:)?c>", xml[cell.end() :], maxsplit=1)[-1]
        xml = xml[: cell.start()] + rest
    return xml


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:4]))
