"""Text files: their layout is found from their first rows, and Arrow reads the rest."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import PADDING, TEXT, Column, Sheet, matches, may_hold, quoted
from riskgraph.intake.parsing.headers import HEADER_WITHIN, check_size, find_header

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Delimited:
    """A text file's layout.

    Attributes:
        above: The number of rows down to and including the header.
        spaced: Whether quotes follow a separator and a space, where Arrow does not see them.
    """

    path: Path
    label: str
    encoding: str
    separator: str
    names: list[str]
    above: int
    spaced: bool

    @classmethod
    def of(
        cls, path: Path, label: str, encoding: str | None, expected: Sequence[str]
    ) -> "Delimited":
        with _stream(path) as stream:
            start = stream.read(2**20)
        encoding = encoding or json.detect_encoding(start)
        head = start.decode(encoding, errors="replace").removeprefix("\ufeff")
        stated = re.match(r'"?sep=(.)', head, re.IGNORECASE)
        tops = {mark: _top(head, mark) for mark in (stated[1] if stated else SEPARATORS)}
        headers = {mark: find_header(label, top, expected) for mark, top in tops.items()}
        separator = max(tops, key=lambda mark: (headers[mark][0], _width(tops[mark])))
        top, header = tops[separator], headers[separator][1]
        check_size(label, columns=len(top[header]))
        if "\ufffd" in "".join(top[header]):
            raise UnicodeError
        spaced = f'{separator} "' in head and f"{separator} " in head.splitlines()[header]
        names = _padded(top[header], top[header + 1 :])
        return cls(path, label, encoding, separator, names, header + 1, spaced)

    def read(self) -> tuple[list[Column], np.ndarray]:
        """The columns below the header, and their row numbers."""
        schema = pa.schema([(str(position), TEXT) for position in range(len(self.names))])
        uneven: list[arrow_csv.InvalidRow] = []
        batches, count, size = [], 0, 0
        for batch in self._batches(schema, uneven):
            batches.append(batch)
            count, size = count + len(batch), size + batch.nbytes
            # Arrow spends eight bytes on each cell besides its text.
            check_size(self.label, rows=count - self.above, size=size - 8 * count * len(schema))
        skipped = np.array([row.number - 1 for row in uneven], dtype=int)
        rows = np.delete(np.arange(count + len(uneven)) + 1, skipped)
        first = np.searchsorted(rows, self.above, side="right")
        table = pa.Table.from_batches(batches, schema).slice(first)
        return list(map(Column.of, self.names, table.columns)), rows[first:]

    def ends_its_line(self) -> bool:
        """False if the last cell may have been cut. A cut gzip file cannot be read at all."""
        with _stream(self.path) as stream:
            return not stream.seekable() or bool(
                set(stream.read_at(2, max(stream.size() - 2, 0))) & set(b"\r\n")
            )

    def _batches(
        self, schema: pa.Schema, uneven: list[arrow_csv.InvalidRow]
    ) -> Iterator[pa.RecordBatch]:
        """The file's rows. Titles and blank rows of another width go to `uneven` instead."""

        def is_data(row: arrow_csv.InvalidRow) -> bool:
            return row.number > self.above and bool(row.text.strip(PADDING + self.separator))

        def handle(row: arrow_csv.InvalidRow) -> str:
            uneven.append(row)
            return "error" if is_data(row) else "skip"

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
            with self._unspaced() if self.spaced else _stream(self.path) as stream:
                typing = arrow_csv.ConvertOptions(column_types=schema)
                yield from arrow_csv.open_csv(stream, reading, parsing, typing)
        except pa.ArrowInvalid:
            if not (uneven and is_data(row := uneven[-1])):
                raise
            raise InputError(
                f"{self.label}, row {row.number}: {quoted([row.text])} does not have the header's "
                f"{len(schema)} cells; complete or remove the row, and put quotes around any "
                f"value that holds {self.separator!r}."
            ) from None

    def _unspaced(self) -> pa.NativeFile:
        tidy = io.StringIO()
        with io.TextIOWrapper(_stream(self.path), self.encoding, newline="") as text:
            rows = csv.reader(text, delimiter=self.separator, skipinitialspace=True)
            csv.writer(tidy, delimiter=self.separator).writerows(rows)
        return pa.BufferReader(tidy.getvalue().encode(self.encoding))


def refuse_open_quote(sheet: Sheet, separator: str) -> None:
    """A quote left open in the last column swallows the rows below without upsetting the width."""
    if len(sheet.columns) > 1:
        last, mark = list(sheet.columns.values())[-1], re.escape(separator)
        if may_hold(last.texts, b"\n"):
            row = rf"(?s).*\n([^\n{mark}]*{mark}){{{min(len(sheet.columns) - 1, 50)}}}.*"
            advice = "it runs on into the rows below, so close its quote"
            sheet.refuse_texts(last, matches(last.texts, row), advice)


def _stream(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None)


def _top(head: str, separator: str) -> list[list[str]]:
    """The first rows, as they would be under `separator`."""
    lines = (line[:130_000] for line in io.StringIO(head, newline=""))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    top: list[list[str]] = []
    try:
        top.extend(islice(rows, HEADER_WITHIN))
    except csv.Error:  # under the wrong separator, a quote may never close
        return top or [[head[:100]]]
    return top


def _width(rows: list[list[str]]) -> tuple[float, float]:
    """How well a separator fits: the share of rows of the usual width, and that width."""
    widths = [len(row) for row in rows if row]
    usual = median(widths)
    return (widths.count(int(usual)) / len(widths) if usual > 1 else 0, usual)


def _padded(header: list[str], below: list[list[str]]) -> list[str]:
    """The header at the width of the rows below, where either ends in a spare separator."""
    first = next((row for row in below if "".join(row).strip()), header)
    spare = header[len(first) :] + first[len(header) :]
    return header if "".join(spare).strip() else (header + [""] * len(spare))[: len(first)]
