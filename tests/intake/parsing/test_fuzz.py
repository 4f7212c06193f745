"""Any cell or file is read right, or refused in a sentence."""

import csv
import datetime
import io
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import TEXT, Column, Sheet
from riskgraph.intake.parsing.dates import read_times
from riskgraph.intake.parsing.headers import NoHeaderError
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.numbers import read_numbers
from riskgraph.intake.settings import Source

seeded = settings(derandomize=True, deadline=None, max_examples=100)
PIECES = [
    *["0", "1", "7", "12", "31", "000", "2024", "9999", "9" * 20, *".,-/:%$€()+eETZ'٣²\uff10"],
    *["Jan", "yrs", "mon", "ND1", "PM", " ", "\n", "\0", "1e999", "+01:00", "10:30", "2024-02-29"],
]
noise = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=6)


def opened(cells, **conventions):
    column = Column.of("x", pa.chunked_array([pa.array(cells, TEXT)]))
    source = Source(file="f", **conventions)
    return Sheet("f", np.arange(len(cells)) + 2, {"x": column}, "loans", source), column


def outcome(read, *arguments, refusal=r"f, row \d+: x is .+; .+\."):
    """What `read` returns, or `None` if it refuses in the form of `refusal`."""
    try:
        return read(*arguments)
    except InputError as error:
        assert re.fullmatch(refusal, str(error))
        return None


@settings(seeded, max_examples=120)
@given(
    st.lists(noise, min_size=1, max_size=3),
    st.sampled_from(
        [
            *[{}, {"decimal": ",", "date_order": "dmy"}, {"time_zone": "Asia/Tokyo"}],
            *[{"date_format": "excel"}, {"date_format": "%y-%b"}],
            {"period_unit": "years", "period_start": "2000-01-01"},
        ]
    ),
)
def test_any_cell_is_read_or_refused(cells, conventions):
    sheet, column = opened(cells, **conventions)
    assert infer_kind([(sheet, column)]) in ("text", "number", "time")
    numbers = outcome(read_numbers, sheet, column)
    if numbers is not None:
        # Nothing that was written vanishes without a note.
        assert sheet.notes or (np.isfinite(numbers) == ~column.empty[column.codes]).all()
    times = outcome(read_times, sheet, column, True)
    if times is not None:
        assert (np.isnat(times) | (times > np.datetime64("1799"))).all()


@seeded
@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=4),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["-{}", "({})", "{}-", "\u2212{}"]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{}%"]),
    st.sampled_from([0, 2, 3]),
)
def test_a_number_is_read_right_or_called_ambiguous(values, marks, minus, unit, places):
    values = [round(value, places) for value in values]
    digits = [f"{abs(v):,}".translate(str.maketrans(",.", marks)) for v in values]
    cells = [
        (minus if value < 0 else "{}").format(unit.format(text))
        for value, text in zip(values, digits, strict=True)
    ]
    found = outcome(read_numbers, *opened(cells), refusal=".*is ambiguous.*")
    scale = Decimal("0.01" if "%" in unit else "1")
    assert found is None or found.tolist() == [float(value * scale) for value in values]


@seeded
@given(
    st.lists(
        st.dates(datetime.date(1950, 1, 1), datetime.date(2049, 12, 31)), min_size=1, max_size=3
    ),
    st.sampled_from(
        [
            *["%m%Y", "%Y%m", "%m/%Y", "%b-%Y", "%b-%y", "%YM%m", "%d%b%Y", "%d-%b-%y"],
            *["%B %d, %Y", "%m%d%Y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%m-%d-%y"],
        ]
    ),
)
def test_a_date_is_read_right_or_called_ambiguous(dates, layout):
    cells = [date.strftime(layout) for date in dates]
    found = outcome(read_times, *opened(cells), False, refusal=".*is ambiguous.*")
    meant = [date if "%d" in layout else date.replace(day=1) for date in dates]
    assert found is None or pd.Series(found).dt.date.tolist() == meant


loan = st.tuples(st.integers(1, 10**6), st.sampled_from(["car", "house", ""]), st.integers(0, 1))
asides = st.sampled_from([[], ["Loans of the north"], ["Total", "12", "", "3"], ["", "", "", ""]])


@seeded
@given(
    st.lists(loan, min_size=2, max_size=6),
    st.sampled_from(["L{}", "{}"]),
    st.sampled_from(",;|\t"),
    st.sampled_from([[], [["Loan book"]], [["Loan book"], []]]),
    st.sampled_from([0, 1, 2]),
    st.lists(st.tuples(st.integers(1, 6), asides), max_size=2),
)
def test_any_layout_gives_exactly_its_loans(read, loans, ids, separator, title, headers, extras):
    rows = [[ids.format(100 + at), *cells] for at, cells in enumerate(loans)]
    expected = [row[:2] for row in rows]
    for at, row in extras:
        rows.insert(at, row)
    names = [["", "X1", "X2", "Y"], ["id", "amount", "purpose", "bad"]][2 - headers :]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(title + names + rows)
    roles = 'id = "id"\noutcome = "bad"\n'
    try:
        frame = read("loans", text.getvalue(), roles)
        assert headers
    except NoHeaderError:
        assert not headers
        frame = read("loans", text.getvalue(), roles + 'columns = ["id","amount","purpose","bad"]')
    assert frame[["id", "col_amount"]].to_numpy().tolist() == expected


@settings(seeded, max_examples=200)
@given(st.lists(st.sampled_from([*',,;| "\n\n\r', "id", "id,x\n", "Total", "1", "é", "sep="])))
def test_any_text_is_read_or_refused(read, pieces):
    frame = outcome(read, "parties", "".join(pieces), refusal=r"(parties\.csv.+[.?]\n?)+")
    assert frame is None or frame["id"].notna().all()
