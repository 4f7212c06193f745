"""Rows among the data that are not data: totals, headings, notes and repeats of the header."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import TEXT, Column, among, matches, replaced
from riskgraph.intake.parsing.numbers import PLAIN, look_like_numbers
from riskgraph.intake.parsing.workbooks import UNSAVED

TOTAL = r"(?i:(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|suma|gesamt)):?"
LABELLED_TOTAL = rf"{TOTAL}|(?i:(.* )?(sub-?)?totals?:?( .*)?)"
STATISTIC = (
    r"(?i:(weighted |wtd\.? )?(average|avg\.?|mean)|median|m(in|ax)(imum)?|count"
    r"|st(an)?d(ard|\.)? ?dev(iation|\.)?):?"
)
# The most rows that a table's footer may have.
FOOTER = 10
# Every word for a total holds one of these.
STEMS = (b"ota", b"OTA", b"um", b"UM", b"amt", b"AMT")
# Words, as opposed to an id that a cut left alone on its line; or a line drawn with dashes.
WORDS = r"\D*\pL\D*|.*\pL\pL.* .*|.* .*\pL\pL.*|[-=_* +|]{3,}"
TOTALS, HEADING = "a row of totals is left out", "a heading or note is left out"


def short_line_is(cells: list[str]) -> str | None:
    """What a line with fewer cells than the header is, or `None` if it may be damaged data."""
    first = pa.array([cells[0].strip()], TEXT)
    if matches(first, f"{LABELLED_TOTAL}|{STATISTIC}")[0] and _words(cells) == 1:
        return TOTALS
    is_note = len(cells) == 1 or re.match(r"[^\W\d]+( [^\W\d]+)*: ", cells[0])
    return HEADING if is_note and matches(first, WORDS)[0] else None


def not_data(columns: list[Column], filled: np.ndarray, table: str) -> Iterator[tuple[int, str]]:
    """Yield the position of each such row, with a note. `filled` marks rows that are not empty."""
    if len(columns) < 2 or not filled.any():
        return
    yield from ((at, "a repeat of the header is left out") for at in _headers(columns))
    rows = filled.copy()
    for at in _headings(columns, filled, table):
        rows[at] = False
        yield at, HEADING
    footer = _footer(columns, rows)
    rows[footer] = False
    totals = list(_totals(columns, rows, len(rows) - 1 - int(rows[::-1].argmax())))
    yield from ((at, TOTALS) for at in [*footer, *totals, *_under(columns, totals)])


def _headers(columns: list[Column]) -> np.ndarray:
    """Where the header stands again, as in files that were joined end to end."""
    found = np.ones(len(columns[0].codes), dtype=bool)
    for column in sorted(filter(lambda column: column.name, columns), key=lambda c: len(c.texts)):
        found &= among(column.texts, [column.name])[column.codes]
        if not found.any():
            break
    return np.flatnonzero(found)


def _headings(columns: list[Column], filled: np.ndarray, table: str) -> Iterator[int]:
    """Rows with a single cell of words, in a column whose other cells are of another sort."""
    if len(columns) < 3 or sum(not column.empty.any() for column in columns) > 1:
        return
    lone, count = np.flatnonzero(filled), np.zeros(filled.sum(), dtype=int)
    for column in columns:
        count += ~column.empty[column.codes[lone]]
        lone, count = lone[count < 2], count[count < 2]
    for column in columns:
        if (found := lone[~column.empty[column.codes[lone]]]).size:
            words = matches(column.texts, WORDS)
            if table != "loans":  # a party may be known by nothing but a one-word name
                words = words & matches(column.texts, ".* .*")
            others = np.delete(column.codes, found)
            others = others[~column.empty[others]]
            levels = column.texts.take(others).unique()
            if 2 * _of_words(column, others) <= len(others) or 2 * len(levels) <= len(others):
                unseen = ~among(column.texts, levels.to_pylist())
                yield from found[(words & unseen)[column.codes[found]]]


def _totals(columns: list[Column], rows: np.ndarray, last: int) -> Iterator[int]:
    """Rows of a word such as "Total" and otherwise only numbers, unless they fit in as data.

    A firm may be called Total, and a status "Total loss". Such a row's word stands among other
    words, and the row holds no sum, and has its first cell and no gap where the others have none.
    """
    for column in filter(_may_name_a_total, columns):
        found = np.flatnonzero(matches(column.texts, LABELLED_TOTAL)[column.codes] & rows)
        for other in columns:
            if other is not column and len(found):
                found = found[~_are_words(other.texts.take(other.codes[found]))]
        if len(found):
            data = rows.copy()
            data[found] = False
            codes = column.codes[data & ~column.empty[column.codes]]
            odd = _has_gap(columns, data, found)
            if column is not columns[0]:
                odd &= columns[0].empty[columns[0].codes[found]]
            sums = _holds_sum(columns, data, found)
            odd |= sums & (sums.mean() >= 0.5)
            if found.tolist() == [last]:
                odd |= matches(column.texts, TOTAL)[column.codes[last]]
            yield from found[odd | (2 * _of_words(column, codes) < len(codes))]


def _may_name_a_total(column: Column) -> bool:
    """A scan of the bytes, first for single letters, spares the usual column the pattern."""
    data = bytes(column.texts.buffers()[2] or b"")
    return any(all(letter in data for letter in stem) and stem in data for stem in STEMS)


def _footer(columns: list[Column], rows: np.ndarray) -> np.ndarray:
    """The last rows, from one of sums or statistics down, as far as each is unlike the data."""
    places = np.flatnonzero(rows)
    start = max(len(places) - FOOTER, 2)
    body, tail = places[:start], places[start:]
    unlike = list(takewhile(lambda at: _is_unlike(columns, body, at), tail[::-1]))
    for at in reversed(unlike):
        above, chosen = rows & (np.arange(len(rows)) < at), np.array([at])
        gap = _has_gap(columns, above, chosen)[0]
        # Among a few rows, one that is called Average may well be a loan with that rating.
        evident = gap or len(unlike) > 1 or len(body) > FOOTER or _is_misplaced(columns, body, at)
        if (evident and _is_labelled(columns, at, 1)) or (
            gap and above.sum() > 2 and _holds_sum(columns, above, chosen)[0]
        ):
            return tail[tail >= at]
    return tail[:0]


def _is_unlike(columns: list[Column], body: np.ndarray, at: int) -> bool:
    """Whether a row has one word at most, and a gap or a label that no row of data would have."""
    if _words([column.cell(at) for column in columns]) > 1:
        return False
    gaps = (c for c in columns if not c.cell(at) and not c.empty[c.codes[body]].any())
    return any(gaps) or _is_labelled(columns, at, 1) or _is_misplaced(columns, body, at)


def _is_misplaced(columns: list[Column], body: np.ndarray, at: int) -> bool:
    """Whether a row has words in a column that starts with ids or figures."""
    worded = np.flatnonzero(matches(_row(columns, at), WORDS))
    tops = (columns[place].texts.take(columns[place].codes[body[:50]]) for place in worded)
    return any(not matches(top, f"{WORDS}|").any() for top in tops)


def _is_labelled(columns: list[Column], at: int, most: int) -> bool:
    """Whether a row names a total or statistic that its column has `most` times or fewer."""
    for place in np.flatnonzero(matches(_row(columns, at), f"{TOTAL}|{STATISTIC}")):
        column = columns[place]
        if among(column.texts, [column.cell(at)])[column.codes].sum() <= most:
            return True
    return False


def _under(columns: list[Column], totals: list[int]) -> Iterator[int]:
    """The rows of statistics that follow each row of totals."""
    for total in totals:
        below = range(total + 1, len(columns[0].codes))
        for at in takewhile(lambda at: _is_labelled(columns, at, len(totals)), below):
            if _are_words(_row(columns, at)).sum() == 1:
                yield at


def _row(columns: list[Column], at: int) -> pa.Array:
    return pa.array([column.cell(at) for column in columns], TEXT)


def _holds_sum(columns: list[Column], data: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which `chosen` rows hold the sum of a column's `data`, from the top or the last such row."""
    holds = np.zeros(len(chosen), dtype=bool)
    for column in columns:
        bare = replaced(column.texts, r"[, '\p{Sc}]")
        numbers = pc.if_else(matches(bare, PLAIN), bare, "0").cast(pa.float64())
        values = np.asarray(numbers)[column.codes]
        parts = values * data
        running = np.array([np.cumsum(parts)[chosen], np.cumsum(parts != 0)[chosen]])
        for sums, counts in (running, np.diff(running, prepend=0)):
            # A small count may be the sum of those above it by chance.
            holds |= (counts > 1) & (sums >= 10) & (np.abs(sums - values[chosen]) < 0.01)
    return holds


def _has_gap(columns: list[Column], data: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which `chosen` rows are empty in a column that all the `data` rows fill."""
    empties = (column.empty[column.codes] for column in columns)
    return np.any([empty[chosen] & ~empty[data].any() for empty in empties], axis=0)


def _of_words(column: Column, codes: np.ndarray) -> int:
    return int(matches(column.texts, WORDS)[codes].sum())


def _words(cells: list[str]) -> int:
    return int(_are_words(pa.array([cell.strip() for cell in cells], TEXT)).sum())


def _are_words(texts: pa.Array) -> np.ndarray:
    """Which texts are neither empty nor a number."""
    return ~(among(texts, ["", "-", UNSAVED]) | look_like_numbers(texts))
