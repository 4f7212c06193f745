"""Where a file's table starts, and how large it may be."""

import re
from collections.abc import Sequence
from typing import Any

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import folded
from riskgraph.intake.parsing.numbers import PLAIN

MAX_COLUMNS = 2_000
MAX_ROWS = 50_000_000
MAX_BYTES = 4 * 2**30
HEADER_WITHIN = 50


class EmptyFileError(InputError):
    """A file without even a header."""

    def __init__(self, label: str) -> None:
        super().__init__(f"{label} is empty; it needs a header row that names its columns.")


def find_header(
    label: str, grid: Sequence[Sequence[Any]], expected: Sequence[str]
) -> tuple[int, int]:
    """How many of the `expected` names the header has, and its position below any title."""
    top = [[folded(str(cell)) for cell in row] for row in grid[:HEADER_WITHIN]]
    filled = [sum(map(bool, row)) for row in top]
    if not any(filled):
        raise EmptyFileError(label)
    wide = [count > 0.6 * max(filled) for count in filled]
    names = set(map(folded, expected))
    found = [len(names.intersection(row)) for row in top]
    for row in range(wide.index(True) + 1, len(top)):
        if found[row] == 1 and any(re.fullmatch(PLAIN, cell) for cell in top[row]):
            found[row] = 0  # data that happens to hold a name, such as "bad"
    position = max(range(len(top)), key=lambda row: (found[row], wide[row]))
    return found[position], position


def check_size(label: str, columns: int = 0, rows: int = 0, size: int = 0) -> None:
    """Refuse a file past the limits; `size` is in bytes."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{label} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows > MAX_ROWS or size > MAX_BYTES:
        raise InputError(
            f"{label} is past the limit of {MAX_ROWS:,} rows or {MAX_BYTES >> 30} GB for one file; "
            "split it, and name the parts with a glob."
        )
