"""How many cells an .xls, .xlsb or .ods sheet spans, found before calamine sets aside memory."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from riskgraph.intake.parsing.limits import check_packing

# The records that give a sheet's first and last row and column, known by their type and length.
XLS_SPAN = re.compile(rb"\x00\x02\x0e\x00(..\0\0..[\0\x01]\0.\0.[\0\x01])\0\0", re.DOTALL)
XLSB_SPAN = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell")


def extents(path: Path, label: str) -> Iterator[tuple[int, int]]:
    """For each sheet, the cells in the rectangle around its values, and the bytes that hold it."""
    size = path.stat().st_size
    if path.suffix.lower() == ".xls":
        for span in XLS_SPAN.findall(path.read_bytes()):
            top, below, left, beyond = struct.unpack("<2I2H", span)
            yield (below - top) * (beyond - left), size
        return
    with ZipFile(path) as book:
        check_packing(label, size, sum(part.file_size for part in book.infolist()))
        yield from _of_parts(book)


def _of_parts(book: ZipFile) -> Iterator[tuple[int, int]]:
    for part in book.infolist():
        if part.filename == "content.xml":
            for sheet in re.split(rb"<table:table[\s>]", book.read(part))[1:]:
                yield _ods_extent(sheet), len(sheet)
        elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", part.filename):
            with book.open(part) as stream:
                if found := XLSB_SPAN.search(stream.read(1024)):
                    top, bottom, left, right = struct.unpack("<4I", found[1])
                    yield (bottom - top + 1) * (right - left + 1), part.file_size


def _ods_extent(sheet: bytes) -> int:
    number = height = width = 0
    for row in re.split(rb"<table:table-row(?=[\s/>])", sheet)[1:]:
        number += 1 + _repeats(row, b"rows")
        if (last := row.rfind(b"office:value-type")) >= 0:
            filled = row[: row.find(b">", last)]
            cells = len(ODS_CELL.findall(filled)) + _repeats(filled, b"columns")
            height, width = number, max(width, cells)
    return height * width


def _repeats(xml: bytes, what: bytes) -> int:
    """How many more rows or columns the elements stand for than they are."""
    return sum(int(count) - 1 for count in re.findall(rb'%s-repeated="(\d{1,18})"' % what, xml))
