import datetime
import gzip
import io
import re
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.parsing import limits
from riskgraph.intake.sources import read_applications

CSV = (
    "id,opened,amount,bad,sector,margin,secured,zip\n"
    "007,2023-01-13 09:30:00,12000.5,1,Café,1.234,true,01234\n"
    "NA,2023-02-03 00:00:00,2500,0,retail,,false,20000\n"
    "12,2023-03-04 17:00:00,10000000000,,,-0.07,true,30000\n"
)
ROLES = 'id = "id"\nopened = "opened"\nexposure = "amount"\noutcome = "bad"\n'
FRAME = pd.read_csv(
    io.StringIO(CSV),
    dtype={"id": str, "zip": str},
    keep_default_na=False,
    na_values=[""],
    parse_dates=["opened"],
)


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True))


@pytest.fixture(scope="module")
def plain(read):
    return read("loans", CSV, ROLES)


def test_the_plain_file(plain):
    assert plain.index.tolist() == [2, 3, 4]
    assert plain["id"].tolist() == ["007", "NA", "12"]
    assert plain["exposure"].tolist() == plain["col_amount"].tolist() == [12000.5, 2500, 1e10]
    assert plain["col_secured"].tolist() == [1, 0, 1]
    assert plain["col_zip"].tolist() == ["01234", "20000", "30000"]
    assert plain["opened"].dtype == plain["closed"].dtype == "datetime64[s]"


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace(",", ";"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "|"),
        CSV.replace(",", ", "),
        CSV.replace(",", ", ").replace("Café", '"Café"'),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
        CSV.replace("\n", "\n\n  \n,,,,,,,\n"),
        CSV.replace("id,opened,amount,bad", " ID ,Opened,AMOUNT,Bad"),
        CSV.replace("é", "e\u0301"),
        CSV.replace("\n12,", "\n12.0,").replace("007", '"=""007"""'),
        CSV.encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CSV.replace(",", ";"),
        'Loans, by "date"\nExported:,today\n\n' + CSV,
        CSV + "Total,,10000014500.5,,,,,\n",
        CSV.rstrip(),
    ],
)
def test_a_csv_however_it_was_saved(read, plain, content):
    assert_same(read("loans", content, ROLES), plain)


def workbook(*sheets):
    def write(path):
        book = openpyxl.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"S{number}")
            for row in rows:
                sheet.append(row)
        book.save(path)

    return write


GRID = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        (".csv.gz", gzip.compress(CSV.encode())),
        (".TSV", CSV.replace(",", "\t")),
        (".parquet", FRAME.to_parquet),
        (".parquet", FRAME.astype({"sector": "category", "margin": "float32"}).to_parquet),
        (".xlsx", workbook([["Notes"]], [["Loans"], [], *GRID])),
    ],
)
def test_every_format_gives_the_table_of_the_csv(read, plain, ending, content):
    assert_same(read("loans", content, ROLES, ending), plain)


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.convert_dtypes(), FRAME.astype(object), FRAME.astype("category")]
)
def test_a_dataframe_gives_it_too(settings_of, plain, frame):
    settings = settings_of(f'[loans]\nfile = "x"\n{ROLES}')
    found = read_applications(frame.set_index("id"), settings, {})
    assert_same(found.drop(columns="outcome"), plain.drop(columns="outcome"))


def test_a_spreadsheet_mixes_numbers_text_and_dates(read):
    rows = [
        ["id", "x", "since"],
        [12, 1.234, datetime.date(2024, 3, 1)],
        ["A", "2,5", "13.03.2024"],
    ]
    frame = read("parties", workbook(rows), ending=".xlsx")
    assert frame["id"].tolist() == ["12", "A"]
    assert frame["col_x"].tolist() == [1.234, 2.5]
    assert frame["col_since"].dt.day.tolist() == [1, 13]


def test_parquet_decimals_zones_and_empty_columns(read):
    frame = pd.DataFrame(
        {
            "id": [Decimal("12.0000000000"), Decimal("0E-10")],
            "x": [Decimal("1.234"), None],
            "at": pd.to_datetime(["2024-03-01 00:30:00.5", None]).tz_localize("Europe/Prague"),
            "day": [datetime.date(2024, 3, 1), datetime.date(9999, 12, 31)],
            "none": [None, None],
        }
    )
    found = read("parties", frame.to_parquet, ending=".parquet")
    assert found.iloc[0].dropna().tolist() == [
        "12",
        1.234,
        pd.Timestamp("2024-03-01 00:30"),
        pd.Timestamp("2024-03-01"),
    ]
    assert found.iloc[1].dropna().tolist() == ["0"]


def test_a_row_of_data_is_not_taken_for_the_header(read):
    with pytest.raises(InputError, match="has no column 'bad'"):
        read("loans", "age,status\n30,good\n41,bad\n52,good\n", 'outcome = "bad"')


def test_two_sheets_that_fit_need_a_choice(read):
    both = workbook([["id"], ["a"]], [["id"], ["b"]])
    with pytest.raises(InputError, match="set `sheet`"):
        read("parties", both, ending=".xlsx")
    assert read("parties", both, 'sheet = "S1"', ".xlsx")["id"].tolist() == ["b"]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    frame = read("parties", 'Title\n\nid,x\na,"two\nlines"\n\n  \nb,y\n')
    assert frame.index.tolist() == [4, 7]


def test_a_party_called_total_is_kept(read):
    frame = read("payments", "payer,payee,amount,date\nTotal,AB,5,2024-01-01\n")
    assert frame["payer"].tolist() == ["Total"]


@pytest.mark.parametrize(
    ("content", "ending", "message"),
    [
        ("", ".csv", "is empty"),
        ("id,x\na,1\nb,1,200\n", ".csv", "row 3: 'b,1,200' does not have the header's 2 cells"),
        ("id,x,y\na,1,2\nb,1", ".csv", "row 3"),
        ('id,x\na,"open\nb,c\nd,e\n', ".csv", "close its quote"),
        ("id,x,X\na,1,2\n", ".csv", "a column twice"),
        ("idd,x\na,1\n", ".csv", "Did you mean 'idd'?"),
        ("id,x\na,Café\n".encode("cp1252"), ".csv", 'encoding = "cp1252"'),
        (gzip.compress(b"id\n" + b"a\n" * 999)[:-12], ".csv.gz", "cannot be read"),
        ("id\na\n", ".parquet", "cannot be read"),
        ("id\na\n", ".xlsx", "cannot be read"),
        ("id\n1.23457E+15\n", ".csv", "rounded this id"),
        (workbook([["id"], [1234567890123456789]]), ".xlsx", "rounded this id"),
        ("id," + ",".join(map(str, range(2000))) + "\n", ".csv", "the limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_trusted_is_refused(read, content, ending, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("parties", content, ending=ending)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    assert len(read("parties", "id\na\nb\n")) == 2
    with pytest.raises(InputError, match="split it"):
        read("parties", "id\na\nb\nc\n")


def test_a_stated_encoding_is_used(read):
    frame = read("parties", "id,město\nŽofie,Plzeň\n".encode("cp1250"), 'encoding = "cp1250"')
    assert frame[["id", "col_město"]].to_numpy().tolist() == [["Žofie", "Plzeň"]]
