import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.parsing.headers import NoHeaderError

HEADER = "id,amount,purpose,bad\n"
ROWS = ["101,500,car,0\n", "102,700,house,1\n", "103,900,car,0\n", "104,1100,car,1\n"]
BODY = "".join(ROWS)
ROLES = 'id = "id"\noutcome = "bad"\n'
NAMED = ROLES + 'columns = ["id", "amount", "purpose", "bad"]\n'


def assert_whole(frame):
    assert frame[["id", "col_amount", "col_purpose", "outcome"]].to_numpy().tolist() == [
        ["101", 500, "car", 0],
        ["102", 700, "house", 1],
        ["103", 900, "car", 0],
        ["104", 1100, "car", 1],
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Total amount funded in policy code 1: 3200",
        "Total amount funded in policy code 1: 3200,,,",
        "Loans that do not meet the credit policy",
        "Loans that do not meet the credit policy,,,",
        "Retail,,,",
        "Source: the bank, 2024",
        "(4 rows affected)",
        "-----------",
        "Total,1200,,1",
        "Subtotal,1200,2,1",
        "Total,1200",
        ",1200,car Total,1",
        HEADER.strip(),
    ],
)
@pytest.mark.parametrize("at", [0, 2, 4])
def test_totals_and_headings_are_left_out_with_a_note(read, line, at):
    frame = read("loans", HEADER + "".join([*ROWS[:at], line + "\n", *ROWS[at:]]), ROLES)
    assert_whole(frame)
    assert [f"row {at + 2}:" in note for note in frame.attrs["notes"]] == [True]


@pytest.mark.parametrize("last", [",3200,,2", "Yhteensä,3200,,2"])
def test_a_last_row_of_sums_is_no_loan_whatever_it_is_called(read, last):
    assert len(read("loans", HEADER + BODY + last, 'outcome = "bad"')) == 4


@pytest.mark.parametrize(
    "footer",
    [
        "Total,3200,,2\nAverage,800,,0.5",
        "Total,3200,,2\nAverage,800\nMax,1100,,1",
        "Yhteensä,3200,,2\nKeskiarvo,800,,0.5",
        "Total,3200,,2\n\n,800,,0.5",
        ",3200,Total,2\n,800,Weighted average,0.5",
        "Mean,800,,0.5",
    ],
)
def test_statistics_under_the_table_are_no_loans(read, footer):
    assert_whole(read("loans", HEADER + BODY + footer + "\n", ROLES))


def test_an_average_under_a_subtotal_goes_and_a_rating_called_average_stays(read):
    rows = [*ROWS[:2], "Total,1200,,1\nAverage,600,,0.5\n", *ROWS[2:]]
    assert_whole(read("loans", HEADER + "".join(rows), ROLES))
    rated = "rating,amount,bad\n" + "Good,5,0\nPoor,6,1\nAverage,7,0\n" * 9
    assert len(read("loans", rated, 'outcome = "bad"')) == 27


def test_blank_lines_are_passed_over_and_a_flood_of_them_is_refused(read):
    assert_whole(read("loans", HEADER + " \n\n" * 1_000 + BODY + "\n" * 100_000, ROLES))
    for flood in (" \n" * 60_000, "\n" * 3_000_000):
        with pytest.raises(InputError, match="blank lines"):
            read("loans", HEADER + BODY + flood, ROLES)


def test_subtotals_among_categories_are_known_by_their_sums(read):
    rows = 'N,500,0\nN,700,1\nTotal,"1,200",1\nS,70,0\nS,10,0\nS Total,80,0\nTotal,1280,1\n'
    frame = read("loans", "region,amount,bad\n" + rows, 'outcome = "bad"')
    assert frame["col_amount"].tolist() == [500, 700, 70, 10]


def test_rows_that_only_resemble_totals_and_headings_are_kept(read):
    firms = "id,sales,staff\nTotal,90,7\nShell,80,6\nAcme Ltd,,\nEni,70,5\n"
    assert read("parties", firms)["id"].tolist() == ["Total", "Shell", "Acme Ltd", "Eni"]
    loans = "amount,status,bad\n5,Paid,0\n6,Total loss,1\n7,Paid,0\n8,Total loss,1\n"
    assert len(read("loans", loans, 'outcome = "bad"')) == 4
    gaps = "id,status,repaid,bad\n1,Paid,5,0\n2,Total loss,,1\n3,Paid,7,0\n4,Lump sum,,0\n"
    assert len(read("loans", gaps, ROLES)) == 4


@pytest.mark.parametrize("line", ["105", "L105", "105,300", "105;300;small car;0"])
def test_a_damaged_row_is_no_heading(read, line):
    with pytest.raises(InputError, match=r"row 6: .* does not have the header's 4 cells"):
        read("loans", HEADER + BODY + line, ROLES)


@pytest.mark.parametrize(
    "content",
    [
        ",X1,X2,Y\n" + HEADER + BODY,
        HEADER + "Number,Sum lent,Used for,In default\n" + BODY,
        HEADER + ",EUR,,\n" + BODY,
        "Loan,,Outcome,\n" + HEADER + BODY,
        (HEADER + BODY).replace(",", " "),
        "Loans of 2024\n" + (HEADER + BODY).replace(",", "   ").replace("\n", " \n  "),
    ],
)
def test_two_header_rows_and_spaces(read, content):
    assert_whole(read("loans", content, ROLES))


def test_the_settings_may_use_the_upper_header(read):
    frame = read("loans", ",X1,X2,Y\n" + HEADER + BODY, 'outcome = "Y"')
    assert frame["col_X1"].tolist() == [500, 700, 900, 1100]


@pytest.mark.parametrize(
    "content",
    [BODY, BODY.replace(",", " "), "Loans\n\n" + BODY, HEADER + BODY, "a,b,c,d\n" + BODY],
)
def test_columns_name_a_file_without_a_header(read, content):
    assert_whole(read("loans", content, NAMED))


def test_a_sparse_first_loan_is_no_title(read):
    assert read("loans", "100,,,1\n" + BODY, NAMED)["id"].tolist()[:2] == ["100", "101"]


@pytest.mark.parametrize(
    "content",
    [BODY, "A11 6 A34 1\nA12 48 A32 2\nA14 12 A34 1\n", "L1,C1\nL2,C7\n", "30,bad\n41,good\n"],
)
def test_the_first_loan_is_never_taken_for_a_header(read, content):
    with pytest.raises(NoHeaderError, match="`columns` under"):
        read("loans", content, 'outcome = "bad"')


def test_columns_must_name_every_column(read):
    with pytest.raises(InputError, match=r"has 5 columns, but `columns` under \[loans\] names 4"):
        read("loans", BODY.replace("\n", ",7\n"), NAMED)


def test_columns_may_be_named_by_years_or_numbers(read):
    assert list(read("parties", "n,2019,2020,id\n1,5,6,7\n"))[-1] == "col_2020"
    assert list(read("parties", "n,2019-01,2019-02,id\n1,5,6,7\n"))[-1] == "col_2019-02"
    numbered = pd.DataFrame([[5, 6, 7, 1], [8, 9, 3, 0]]).to_csv(index=False)
    assert read("loans", numbered, 'outcome = "3"')["outcome"].tolist() == [1, 0]
