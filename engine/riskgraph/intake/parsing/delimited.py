"""Text files: their layout is found from their first rows, and Arrow reads the rest."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import PADDING, TEXT, Column, Sheet, matches, may_hold, quoted
from riskgraph.intake.parsing.headers import FIGURE, HEADER_WITHIN, Header, find_header, names_found
from riskgraph.intake.parsing.limits import MAX_UNEVEN, check_filler, check_size
from riskgraph.intake.parsing.totals import short_line_is
from riskgraph.intake.settings import Source

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Delimited:
    """A text file's layout.

    Attributes:
        width: The number of cells in a row.
        spaced: Whether spaces pad the cells in a way that Arrow does not see through.
        short: The numbers of the lines that `read` left out as totals or headings, by their note.
    """

    path: Path
    label: str
    encoding: str
    separator: str
    header: Header
    width: int
    spaced: bool
    short: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, path: Path, label: str, table: str, settings: Source, expected: Sequence[str]
    ) -> "Delimited":
        with path.open("rb") as stream:
            start = stream.read(2**20)
        encoding = settings.encoding or json.detect_encoding(start)
        head = start.decode(encoding, errors="replace").removeprefix("\ufeff")
        if re.match(r"([^\n\0-\x08]{0,200}[\0-\x08]){2}", head):
            raise InputError(f"{label} is not text, and its ending names no other known format.")
        separator, top = _separator(head, () if settings.columns else expected)
        header = find_header(label, table, top, expected, settings.columns)
        if "\ufffd" in "".join(header.names):
            raise UnicodeError
        above = head.splitlines()[: header.first + 1]
        spaced = f'{separator} "' in head and any(f"{separator} " in line for line in above)
        width = _row_width(header.names, top[header.first :])
        return cls(path, label, encoding, separator, header, width, spaced or separator == " ")

    def read(self) -> tuple[list[Column], np.ndarray]:
        """The columns below the header, and their row numbers."""
        check_filler(self.label, empty=self._empty_lines(), columns=self.width)
        schema = pa.schema([(str(position), TEXT) for position in range(self.width)])
        uneven: list[arrow_csv.InvalidRow] = []
        batches, count, size = [], 0, 0
        for batch in self._batches(schema, uneven):
            batches.append(batch)
            count, size = count + len(batch), size + batch.nbytes
            # Arrow spends eight bytes on each cell besides its text.
            text = size - 8 * count * self.width
            check_size(self.label, self.width, count - self.header.first, text)
        skipped = np.array([row.number - 1 for row in uneven], dtype=int)
        rows = np.delete(np.arange(count + len(uneven)) + 1, skipped)
        first = np.searchsorted(rows, self.header.first, side="right")
        table = pa.Table.from_batches(batches, schema).slice(first)
        names = chain(self.header.names, repeat(""))
        return list(map(Column.of, names, table.columns)), rows[first:]

    def ends_its_line(self) -> bool:
        """False if the last cell may have been cut."""
        with pa.input_stream(self.path, compression=None) as stream:
            return bool(set(stream.read_at(2, max(stream.size() - 2, 0))) & set(b"\r\n"))

    def _empty_lines(self) -> int:
        """At least how many there are, given that a row takes a byte for each of its cells."""
        ends = np.zeros(2, dtype=int)
        with self.path.open("rb") as stream:
            while len(block := np.frombuffer(stream.read(2**20), np.uint8)):
                ends += [np.count_nonzero(block == end) for end in b"\r\n"]
            return int(ends.max()) - stream.tell() // max(self.width, 2)

    def _batches(
        self, schema: pa.Schema, uneven: list[arrow_csv.InvalidRow]
    ) -> Iterator[pa.RecordBatch]:
        """The file's rows. Titles, totals and blank rows of another width go to `uneven`."""

        def handle(row: arrow_csv.InvalidRow) -> str:
            uneven.append(row)
            return "error" if len(uneven) > MAX_UNEVEN or self._is_damaged(row) else "skip"

        encoding = self.encoding.removesuffix("-sig")
        reading = arrow_csv.ReadOptions(
            use_threads=False, block_size=2**22, column_names=schema.names, encoding=encoding
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=handle,
        )
        try:
            with self._unspaced() if self.spaced else pa.OSFile(str(self.path)) as stream:
                typing = arrow_csv.ConvertOptions(column_types=schema)
                yield from arrow_csv.open_csv(stream, reading, parsing, typing)
        except pa.ArrowInvalid:
            check_filler(self.label, len(uneven))
            if not (uneven and self._is_damaged(row := uneven[-1])):
                raise
            raise InputError(
                f"{self.label}, row {row.number}: {quoted([row.text])} does not have the header's "
                f"{len(schema)} cells; complete or remove the row, and put quotes around any "
                f"value that holds {self.separator!r}."
            ) from None

    def _is_damaged(self, row: arrow_csv.InvalidRow) -> bool:
        """Whether a row of another width is data. Totals and headings are noted in `short`."""
        if row.number <= self.header.first or not row.text.strip(
            PADDING + self.separator + '"\x1a'
        ):
            return False
        cells = _top(row.text, self.separator)[0]
        if self.separator == " " and not any(map(FIGURE.fullmatch, cells)):
            cells = [row.text]
        # A row that was saved with another separator is one cell too.
        foreign = any(cells[0].count(mark) >= self.width - 1 for mark in SEPARATORS)
        what = None if foreign or len(cells) > self.width else short_line_is(cells)
        if what:
            self.short.setdefault(what, []).append(row.number)
        return not what

    def _unspaced(self) -> pa.NativeFile:
        tidy = io.StringIO()
        with self.path.open(encoding=self.encoding, newline="") as text:
            csv.writer(tidy, delimiter=self.separator).writerows(_rows(text, self.separator))
        return pa.BufferReader(tidy.getvalue().encode(self.encoding))


def refuse_open_quote(sheet: Sheet, separator: str) -> None:
    """A quote left open in the last column swallows the rows below without upsetting the width."""
    if len(sheet.columns) > 1:
        last, mark = list(sheet.columns.values())[-1], re.escape(separator)
        if may_hold(last.texts, b"\n"):
            row = rf"(?s).*\n([^\n{mark}]*{mark}){{{min(len(sheet.columns) - 1, 50)}}}.*"
            advice = "it runs on into the rows below, so close its quote"
            sheet.refuse_texts(last, matches(last.texts, row), advice)


def _separator(head: str, expected: Sequence[str]) -> tuple[str, list[list[str]]]:
    """The separator that shows the `expected` names or else fits best, and the rows under it."""
    stated = re.match(r'"?sep=(.)', head, re.IGNORECASE)
    tops = {mark: _top(head, mark) for mark in (stated[1] if stated else SEPARATORS)}
    # Spaces also part words, so they separate only even rows, with figures, that nothing else does.
    if not stated and all(_width(top)[0] < 0.5 for top in tops.values()):
        top = _top(head, " ")
        if _width(top)[0] > 0.7 and any(FIGURE.fullmatch(cell) for row in top[1:] for cell in row):
            tops[" "] = top
    found = {mark: max(names_found(top, expected), default=0) for mark, top in tops.items()}
    best = max(tops, key=lambda mark: (found[mark], _width(tops[mark])))
    return best, tops[best]


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _top(head: str, separator: str) -> list[list[str]]:
    """The first rows, as they would be under `separator`."""
    lines = (line[:130_000] for line in io.StringIO(head, newline=""))
    top: list[list[str]] = []
    try:
        top.extend(islice(_rows(lines, separator), HEADER_WITHIN))
    except csv.Error:  # under the wrong separator, a quote may never close
        return top or [[head[:100]]]
    return top


def _width(rows: list[list[str]]) -> tuple[float, float]:
    """How well a separator fits: the share of rows of the usual width, and that width."""
    widths = [len(row) for row in rows if row]
    parted = [width for width in widths if width > 1]  # titles and headings are one cell
    usual = median(parted if parted[1:] else widths or [0])
    return (widths.count(int(usual)) / len(widths) if usual > 1 else 0, usual)


def _row_width(names: list[str], below: list[list[str]]) -> int:
    """The number of cells in a row, where the header or the rows may end in a spare separator."""
    first = next((row for row in below if "".join(row).strip()), names)
    spare = names[len(first) :] + first[len(names) :]
    return len(names if "".join(spare).strip() else first)
