import bz2
import datetime
import gzip
import io
import lzma
import struct
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.parsing import limits

CSV = b"id,ratio,purpose,since\n7,0.1,car,2024-01-31\n8,,house,2023-05-02\n"
FRAME = pd.read_csv(io.BytesIO(CSV), parse_dates=["since"])
ARFF = """% Loans
@relation loans
@attribute id numeric
@attribute ratio numeric
@attribute purpose {car,house}
@attribute since date yyyy-MM-dd
@data
7,0.1,car,2024-01-31
8,?,house,2023-05-02
"""


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


def workbook(rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return book


def stata(path):
    frame = FRAME.astype({"ratio": "float32", "purpose": "category"})
    frame.to_stata(path, write_index=False, convert_dates={"since": "td"})


def spss(path):
    labels = {"purpose": {1: "car", 2: "house"}}
    frame = FRAME.assign(purpose=[1, 2], ratio=[0.1, -9])
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"ratio": [-9]})


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        (".zip", zipped(a_csv=CSV, README_txt="Loans", _DS="")),
        (".zip", zipped(a_csv_gz=gzip.compress(CSV))),
        (".zip", zipped(a_parquet=FRAME.to_parquet())),
        (".csv.bz2", bz2.compress(CSV)),
        (".csv.xz", lzma.compress(CSV)),
        (".dta", stata),
        (".sav", spss),
        (".sas7bdat", lambda path: pyreadstat.write_sas7bdat(FRAME, path)),
        (".xpt", lambda path: pyreadstat.write_xport(FRAME, path)),
        (".arff", ARFF),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_a_container_gives_the_table_of_the_csv(read, ending, content):
    pd.testing.assert_frame_equal(read("parties", content, ending=ending), read("parties", CSV))


@pytest.mark.parametrize("ending", [".zip", ".gz", ".xz", ".dta", ".sav", ".sas7bdat", ".arff"])
def test_a_damaged_container_is_refused(read, ending):
    with pytest.raises(InputError, match="cannot be read"):
        read("parties", CSV, ending=ending)


def test_a_zip_of_several_tables_needs_a_choice(read):
    both = zipped(a_csv=CSV, b_csv="id\n9\n")
    with pytest.raises(InputError, match=r"holds 'a\.csv', 'b\.csv'; set `sheet`"):
        read("parties", both, ending=".zip")
    assert read("parties", both, 'sheet = "b.csv"', ".zip")["id"].tolist() == ["9"]


def test_a_month_in_stata_is_known_at_its_end(read):
    tape = pd.DataFrame({"loan": [1], "date": [datetime.datetime(2020, 2, 1)]})
    frame = read(
        "history", lambda path: tape.to_stata(path, convert_dates={"date": "tm"}), ending=".dta"
    )
    assert frame["date"].tolist() == [pd.Timestamp("2020-02-29")]


def test_a_hidden_sheet_is_not_the_table(read):
    book = workbook([["id"], ["old"], ["older"]])
    book.create_sheet("Now").append(["id"])
    book["Now"].append(["new"])
    book.active.sheet_state = "hidden"
    assert read("parties", book.save, ending=".xlsx")["id"].tolist() == ["new"]
    assert len(read("parties", book.save, 'sheet = "Sheet"', ".xlsx")) == 2


def test_a_formula_without_a_saved_value_is_no_blank(read):
    book = workbook([["id", "x", "y"], [1, 5, 6], [2, 6, "=B3*2"], ["Total", "=SUM(B2:B3)"]])
    with pytest.raises(InputError, match=r"row 3: y is .* no saved value"):
        read("parties", book.save, ending=".xlsx")
    assert read("parties", book.save, 'ignore = ["y"]', ".xlsx")["col_x"].tolist() == [5, 6]


def test_rows_of_a_workbook_keep_their_numbers(read):
    book = workbook([], C3="id", D3="x", C4="a", D4=1, C7="b", D7=2, H9="checked")
    assert read("parties", book.save, ending=".xlsx").index.tolist() == [4, 7]


def test_a_far_cell_is_left_out_but_a_far_row_is_refused(read):
    rows = [["id", "x"], ["a", 1]]
    frame = read("parties", workbook(rows, XFD1048576="x").save, ending=".xlsx")
    assert frame["id"].tolist() == ["a"]
    assert "XFD1048576" in frame.attrs["notes"][0]
    with pytest.raises(InputError, match="far from its table"):
        read("parties", workbook(rows, A999999="b", B999999=2, AZ1="y").save, ending=".xlsx")


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        (".csv.gz", lambda: gzip.compress(b"id\n" + b"a" * 2**22) * 1300),
        (".zip", lambda: zipped(a_csv=b"a" * (limits.SMALL_BYTES + 1))),
    ],
)
def test_a_file_that_unpacks_to_too_much_is_refused(read, ending, content):
    with pytest.raises(InputError, match="limit"):
        read("parties", content(), ending=ending)


def ods(gap):
    def row(*texts, columns=0):
        blanks = f'<table:table-cell table:number-columns-repeated="{columns}"/>' * bool(columns)
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{blanks}{''.join(map(cell.format, texts))}</table:table-row>"

    blank = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
    rows = row("id", "x") + row("a", "b") + f"{blank}</table:table-row>"
    rows += row("far", columns=gap) if gap else ""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    return data.getvalue()


def test_far_cells_are_refused_in_the_other_workbooks(read):
    assert read("parties", ods(gap=0), ending=".ods")["id"].tolist() == ["a"]
    with zipfile.ZipFile(xlsb := io.BytesIO(), "w") as book:
        spans = struct.pack("<4I", 0, 2**20 - 1, 0, 51)
        book.writestr("xl/worksheets/sheet1.bin", b"\x81\x01\x00\x94\x01\x10" + spans)
    xls = struct.pack("<2H2I3H", 0x200, 14, 0, 2**16, 0, 256, 0)
    for ending, content in {".ods": ods(gap=51), ".xlsb": xlsb.getvalue(), ".xls": xls}.items():
        with pytest.raises(InputError, match="far from its table"):
            read("parties", content, ending=ending)


def test_an_id_too_long_for_the_graph_is_refused(read):
    assert len(read("parties", f"id\n{'a' * 1000}\n")) == 1
    with pytest.raises(InputError, match=r"row 3: .* 1,000 bytes at most"):
        read("parties", f"id\nb\n{'a' * 1001}\n")
