"""Where a file's table starts: below a title, under one header row, two, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import NO_DATA, NO_QUANTITY, PADDING, folded, quoted
from riskgraph.intake.parsing.limits import MAX_NAME, check_size
from riskgraph.intake.parsing.typed import spelled

HEADER_WITHIN = 50
# A number or a date, roughly: digits with no letter but those of an exponent or a time.
FIGURE = re.compile(r"\W*\d([\W\d]|[eET](?=[-+\d]))*Z?")
# The shapes of any number and of any date.
FIGURES = ("9", "9-9")

Rows = Sequence[Sequence[Any]]


class EmptyFileError(InputError):
    """A file without even a header."""

    def __init__(self, label: str) -> None:
        super().__init__(f"{label} is empty; it needs a header row that names its columns.")


class NoHeaderError(InputError):
    """A file of `width` columns whose first row is data."""

    def __init__(self, label: str, table: str, row: list[str]) -> None:
        self.width = len(row)
        super().__init__(
            f"{label} has no header, as its first row ({quoted(row, 4)}) is like those below; "
            f"name its {len(row)} columns, in order, in `columns` under [{table}]."
        )


@dataclass(frozen=True)
class Header:
    """The columns' `names`, the position of the `first` row of data, and any `spare` header row."""

    names: list[str]
    first: int
    spare: int | None = None


def find_header(
    label: str, table: str, rows: Rows, expected: Sequence[str], columns: list[str] | None
) -> Header:
    """The header among a file's first `rows`. `columns` are names that the settings give."""
    check_size(label, columns=max(map(len, rows[:HEADER_WITHIN]), default=0))
    top = [[spelled(cell).strip(PADDING) for cell in row] for row in rows[:HEADER_WITHIN]]
    if not any(map(any, top)):
        raise EmptyFileError(label)
    if columns:
        return _given(label, table, top, columns)
    start, found = _start(top), names_found(top, expected)
    at = found.index(max(found)) if max(found) else start
    if at > start and found[at] == 1 and _likeness(top, at)[0]:
        at = start  # data that happens to hold a name, such as "bad"
    if not _is_header(top, at, expected):
        raise NoHeaderError(label, table, top[at])
    if any(len(name.encode()) > MAX_NAME for name in top[at]):
        raise InputError(f"{label} has a column's name of over {MAX_NAME:,} bytes; shorten it.")
    if not _is_second_header(top, at + 1):
        return Header(top[at], at + 1)
    # The lower row, unless it holds units or the settings use the names of the upper one.
    lower = not found[at] and len({*top[at + 1]} - {""}) >= len({*top[at]} - {""})
    return Header(top[at + lower], at + 2, spare=at + (not lower))


def names_found(rows: Rows, expected: Sequence[str]) -> list[int]:
    """How many of the `expected` names each row holds."""
    names = set(map(folded, expected))
    return [
        len(names.intersection(folded(spelled(c)) for c in row)) if names else 0 for row in rows
    ]


def _start(top: list[list[str]]) -> int:
    """The position of the first row that is too full to be a title."""
    filled = [sum(map(bool, row)) for row in top]
    return next(at for at, count in enumerate(filled) if count > 0.6 * max(filled))


def _given(label: str, table: str, top: list[list[str]], columns: list[str]) -> Header:
    """The start of a file whose columns the settings name. A header there is replaced."""
    start = _start(top)
    if any(top[start][len(columns) :]) or len(top[start]) < len(columns):
        raise InputError(
            f"{label} has {len(top[start])} columns, but `columns` under [{table}] names "
            f"{len(columns)}; name each one, in order."
        )
    if list(map(folded, top[start][: len(columns)])) == list(map(folded, columns)):
        return Header(columns, start + 1)
    if _is_second_header(top, start):
        return Header(columns, start + 1, spare=start)
    # A sparse row above the first full one is a title only if it has no figure or a single cell.
    sparse = (at for at in range(start) if sum(map(bool, top[at])) > 1 and _likeness(top, at)[0])
    return Header(columns, next(sparse, start))


def _is_header(top: list[list[str]], at: int, expected: Sequence[str]) -> bool:
    row = top[at]
    below = {folded(cell) for other in _below(top, at) for cell in other}
    named = (set(map(folded, row)) & set(map(folded, expected))) - below
    words = {name for name in named if not FIGURE.fullmatch(name)}
    if len(words) > 1 or folded(row[0]) in words:
        return True
    numbers = [int(cell) for cell in row if re.fullmatch(r"\d{1,4}", cell)]
    counting = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if counting and (len(numbers) == len(row) > 3 or 1950 < numbers[0] < 2100):
        return True  # columns named by their number or by a year
    alike, over_figures = _likeness(top, at)
    if words and (over_figures or not any(map(FIGURE.fullmatch, row))):
        return True
    return alike <= len(over_figures)


def _is_second_header(top: list[list[str]], at: int) -> bool:
    """Whether a row is like the data nowhere, and has names or units over columns of figures."""
    if at >= len(top):
        return False
    alike, over_figures = _likeness(top, at)
    return not alike and len(set(over_figures)) > bool(top[at] and top[at][0])


def _likeness(top: list[list[str]], at: int) -> tuple[int, list[str]]:
    """How many of a row's cells are like the data below them, and its words over figures."""
    alike, over_figures, below = 0, [], _below(top, at)
    for place, cell in enumerate(top[at]):
        if _is_filled(cell):
            shapes = [_shape(row[place]) for row in below if _is_filled(_at(row, place))]
            if _shape(cell) in (shapes or FIGURES):
                alike += 1
            elif 2 * sum(shape in FIGURES for shape in shapes) > len(shapes):
                over_figures.append(cell)
    return alike, over_figures


def _below(top: list[list[str]], at: int) -> list[list[str]]:
    return [row for row in top[at + 1 :] if any(row) and row != top[at]]


def _at(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _is_filled(cell: str) -> bool:
    return bool(cell) and cell not in NO_QUANTITY and not re.fullmatch(NO_DATA, cell)


def _shape(cell: str) -> str:
    """A cell with 9 for each run of digits, so that L17 is like L2; or one of `FIGURES`."""
    if FIGURE.fullmatch(cell):
        return FIGURES[bool(re.search(r"\d[-/]\d", cell))]
    return re.sub(r"\d+", "9", cell)
