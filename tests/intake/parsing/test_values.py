import datetime
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.errors import InputError
from riskgraph.intake.parsing.labels import joined, surely_distinct
from riskgraph.intake.tables import kind_of

quick = settings(derandomize=True, deadline=None, max_examples=40)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,200"], [1234.5, 1200]),
        (["1.234,5", "1.200"], [1234.5, 1200]),
        (["1\u00a0234,5", "12'000"], [1234.5, 12000]),
        (["12,34,567", "1,000,000"], [1234567, 1e6]),
        (["(120)", "120-", "\u22125", "+3", "1e3", ".5"], [-120, -120, -5, 3, 1000, 0.5]),
        (["7.24%", "0", "-1 %"], [0.0724, 0, -0.01]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["000123.45", "000002.00"], [123.45, 2]),
        (["1", "?", "NA", "#DIV/0!", "inf", ""], [1, *[np.nan] * 5]),
    ],
)
def test_numbers(column, cells, numbers):
    np.testing.assert_array_equal(column(cells), numbers)


@quick
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_cents_survive_any_locale(column, cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert column(cells).tolist() == [cent / 100 for cent in cents]


def test_a_doubtful_mark_is_settled_by_the_file_or_the_setting(read, column):
    with pytest.raises(InputError, match=r"row 2: x is 1\.234; .* set decimal ="):
        column(["1.234", "12"])
    assert column(["1.234"], 'decimal = ","').tolist() == [1234]
    assert read("parties", "id;x;y\na;1.234;0,5\n")["col_x"].tolist() == [1234]
    assert read("parties", "id;x;y\na;1.234;0.5\n")["col_x"].tolist() == [1.234]
    assert read("parties", 'id,x,y\na,"1,234",1.234\n').iloc[0, -2:].tolist() == [1234, 1.234]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "about 3"], "row 4: x is 'about 3'; it should be a number"),
        ([*map(str, range(20)), *["unknown"] * 30], "list 'x' in `categorical`"),
        (["1.5", "2.25", "3,5"], "row 4: x is '3,5'; the column's decimal mark is '.'"),
        (["5%", "6"], "% sign"),
        (["$5", "€6"], "a column of its own"),
        (["2024-01-05", "2024-01-06", "soon"], "row 4: x is 'soon'; that is not a date"),
        (["2024-01-05", "2024-01-06", "123"], "row 4: x is 123; that is not a date"),
        (["2024-01-05", "2024-02-30"], "row 3"),
        (["2024-01-05", "2204-03-06"], "implausible"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 4"),
        (["01/02/2024"], 'set date_order = "dmy" or "mdy" under [parties]'),
    ],
)
def test_doubtful_cells_are_refused(column, cells, message):
    with pytest.raises(InputError, match=re.escape(message)):
        column(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["12345678901234567", "12345678901234568"],
        ["0", "1", "2", "3+"] * 5,
        ["4 years", "10+ years", "< 1 year"],
        ["NA", "None", "ZA"],
    ],
)
def test_codes_and_levels_stay_text(column, cells):
    assert column(cells).tolist() == cells


def test_settings_and_the_book_fix_a_kind(column):
    assert column(["1", "2.0", "x"], 'categorical = ["x"]').tolist() == ["1", "2", "x"]
    assert column(["1", "2"], kind="text").tolist() == ["1", "2"]
    assert column(["930705"], 'dates = ["x"]').tolist() == [pd.Timestamp("1993-07-05")]
    for missing in ('["x", -999]', '{ x = ["x", -999] }'):
        assert column(["1", "-999.0", "x"], f"missing = {missing}").count() == 1


@pytest.mark.parametrize("kind", ["text", "number", "time"])
def test_an_empty_column_takes_any_kind(column, kind):
    empty = column(["", ""], kind=kind)
    assert kind_of(empty) == kind
    assert empty.isna().all()


@pytest.mark.parametrize(
    ("cell", "time", "more"),
    [
        ("2017-07-25 08:22:56.000000", "2017-07-25 08:22:56", ""),
        ("2024-03-01T00:30:00.123456789+01:00", "2024-03-01 00:30", ""),
        ("2024-03-01T00:30:00+0100", "2024-03-01 00:30", ""),
        ("2024-03-01T00:30:00+0100", "2024-02-29 23:30", 'time_zone = "UTC"'),
        ("1.3.24 0:30 +0100", "2024-03-01 00:30", 'date_format = "%d.%m.%y %H:%M %z"'),
        ("2024-06-30T23:30:00Z", "2024-07-01 01:30", 'time_zone = "Europe/Prague"'),
        ("2024-06-30 23:30", "2024-06-30 23:30", 'time_zone = "Europe/Prague"'),
        ("30.06.2024 23:30 -05:30", "2024-06-30 23:30", ""),
        ("30.06.2024 23:30 -05:30", "2024-07-01 05:00", 'time_zone = "UTC"'),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05", ""),
        ("1/31/24 1:05:09 pm", "2024-01-31 13:05:09", ""),
        ("31JAN2024:10:00:00", "2024-01-31 10:00", ""),
        ("September 3, 2024", "2024-09-03", ""),
        ("3-Sep-65", "1965-09-03", ""),
        ("Aug-2003", "2003-08-01", ""),
        ("930705", "1993-07-05", ""),
        ("240115", "2024-01-15", ""),
        ("240115", "2015-01-24", 'date_order = "dmy"'),
        ("20240131", "2024-01-31", ""),
        ("20240131093000", "2024-01-31 09:30", ""),
        ("202402", "2024-02-01", ""),
        ("45322.5", "2024-01-31 12:00", ""),
        ("41105", "2004-11-05", 'date_format = "%y%m%d"'),
        ("41105", "2012-07-15", 'date_format = "excel"'),
        ("1289241911.72836", "2010-11-08 18:45:11", ""),
        ("01/02/2024", "2024-01-02", 'date_order = "mdy"'),
        ("01/02/2024 10:00", "2024-02-01 10:00", 'date_format = "%d/%m/%Y"'),
        ("2024 day 60", "2024-02-29", 'date_format = "%Y day %j"'),
        *[(none, "NaT", "") for none in ("9999-12-31", "31/12/9999", "1900-01-01", "0000-00-00")],
        ("9999-12-31T23:59:59Z", "NaT", 'time_zone = "Asia/Tokyo"'),
    ],
)
def test_times(column, cell, time, more):
    assert str(column([cell], more, kind="time").iloc[0]) == str(pd.Timestamp(time))


@quick
@given(
    st.lists(
        st.dates(datetime.date(1950, 1, 1), datetime.date(2049, 12, 31)), min_size=1, max_size=4
    ),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%d %B %Y", "%y%m%d", "%Y%m%d", "%d%m%Y"]
    ),
)
def test_a_date_is_read_right_or_called_ambiguous(column, dates, layout):
    try:
        found = column([date.strftime(layout) for date in dates], kind="time").dt.date.tolist()
    except InputError as error:
        assert "is ambiguous" in str(error)
    else:
        assert found == dates


def test_another_column_shows_the_order_of_day_and_month(read):
    frame = read("parties", "id,x,y\na,01/02/2024,03/25/2024\n")
    assert frame["col_x"].tolist() == [pd.Timestamp("2024-01-02")]


parts = st.text("a:\\", min_size=1, max_size=3)


@quick
@given(st.lists(st.tuples(parts, parts), min_size=1, max_size=30, unique=True))
def test_different_parts_make_different_ids(pairs):
    assert joined([pd.Series(part) for part in zip(*pairs, strict=True)]).is_unique


@quick
@given(st.lists(st.text("aé1", min_size=1, max_size=12), min_size=1, max_size=20), st.booleans())
def test_the_quick_test_of_ids_agrees_with_a_set(ids, repeat):
    ids = ids + ids[:1] * repeat
    assert surely_distinct(pd.Series(["x", *ids]).iloc[1:]) == (len(set(ids)) == len(ids))
