import re

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.currency import convert
from riskgraph.intake.sources import read_applications, sources
from riskgraph.intake.tables import DTYPES, ROLES, attributes

OUTCOME = 'outcome = "bad"\n'
DATED = 'opened = "opened"\ndefaulted = "defaulted"\n'
PAYMENTS = "payer,payee,amount,date\n"
DIRECTION = 'direction = "way"\noutflow = ["debit"]'


def notes(frame):
    return " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    ("cells", "more", "outcomes"),
    [
        (["1", "0.0", "", "TRUE", "no"], "", [1, 0, np.nan, 1, 0]),
        ([" b ", "A", "C", ""], 'bad = ["B"]\ngood = ["a"]', [1, 0, np.nan, np.nan]),
        (["2.0", "1", "3"], 'bad = ["2"]\ngood = [1.0]', [1, 0, np.nan]),
        (["1", "0"], "bad = [1]", [1, 0]),
        (["B", "A"], 'bad = ["B"]\nclosed = "closed"', [1, np.nan]),
        (["B", ""], 'bad = ["B"]\ngood = [""]', [1, 0]),
    ],
)
def test_outcomes(read, cells, more, outcomes):
    text = "x,bad,closed\n" + "".join(f"1,{cell},\n" for cell in cells)
    np.testing.assert_array_equal(read("loans", text, OUTCOME + more)["outcome"], outcomes)


@pytest.mark.parametrize(
    ("table", "text", "more", "message"),
    [
        ("loans", "bad\n1\nB\nC\n", OUTCOME, "the column holds 'B', 'C'"),
        ("loans", "bad\nB\nA\n", OUTCOME + 'bad = ["B"]', "in `good` under [loans], from 'A'"),
        ("loans", "bad\nB\n", OUTCOME + 'bad = ["B"]\ngood = ["b"]', "both `bad` and `good`"),
        ("loans", "bad,fee\n1,2\n", OUTCOME + 'ignore = ["fees"]', "Did you mean 'fee'?"),
        ("loans", "bad,t\n1,30 days\n", OUTCOME + 'term = "t"', 'term_unit = "days"'),
        ("loans", "bad,l\n1,45\n", OUTCOME + 'lgd = "l"', "0.45 or 45%"),
        ("loans", "opened,defaulted\n2024-03-01,\n,2024-05-01\n", DATED, "row 3: opened is empty"),
        ("loans", "opened,defaulted\n2024-03-01,2024-02-29\n", DATED, "before the loan's opening"),
        ("parties", "id,x\na,1\nb,1\na,2\n", "", "row 4: id 'a' is also in row 2, with another x"),
        (
            "payments",
            PAYMENTS + "a,b,-120,2024-01-01",
            "",
            "amount is -120; amounts must be positive",
        ),
        ("payments", PAYMENTS + "a,,1,2024-01-01", "", "row 2: payee is empty"),
        ("payments", PAYMENTS + "a,b,1,9999-12-31", "", "every row needs its date"),
        ("history", "loan,date,x\na,2024-01,1\na,2024-01,2\n", "", "is also in row 2"),
        (
            "links",
            "source,target,s,e\na,b,2024-02-02,2024-02-01\n",
            'date = "s"\nended = "e"',
            "before",
        ),
        (
            "transactions",
            "party,date,amount,way\na,240101,1,D\na,240101,1,C\n",
            DIRECTION,
            "'C', 'D'",
        ),
    ],
)
def test_rows_that_are_refused(read, table, text, more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(table, text, more)


@pytest.mark.parametrize(
    "table", ["parties", "payments", "transactions", "links", "events", "history", "series"]
)
def test_a_file_without_rows_is_an_empty_table(read, table):
    frame = read(table, "id,payer,payee,party,source,target,loan,amount,date\n")
    assert frame.empty
    assert {role: str(frame[role].dtype) for role in ROLES[table]} == {
        role: DTYPES[kind] for role, kind in ROLES[table].items()
    }


def test_columns_with_a_role_are_not_attributes_but_for_exposure_and_term(read):
    text = "part,firm,bad,term,amount,rating,gain,age\ntest,7,1, 36 months,500,650.0,4%,31\n"
    more = (
        'id = ["part", "firm"]\nborrower = "firm"\nterm = "term"\nexposure = "amount"\n'
        'benchmark = "rating"\nreturn = "gain"\n[model]\nsplit = "part"'
    )
    frame = read("loans", text, OUTCOME + more)
    roles = ["id", "borrower", "split", "term", "benchmark", "return"]
    assert frame.iloc[0][roles].tolist() == ["test:7", "7", "test", 36, "650", 0.04]
    assert attributes(frame).iloc[0].to_dict() == {"term": 36, "amount": 500, "age": 31}


def test_an_ignored_column_is_stored_under_the_name_in_the_settings(read):
    frame = read("loans", "bad,TOTAL PAID\n1,5\n", OUTCOME + 'ignore = ["total_paid"]')
    assert list(attributes(frame)) == ["total_paid"]


def test_several_files_are_typed_together_and_number_their_loans_apart(settings_of, tmp_path):
    (tmp_path / "a.csv").write_text("bad,zip,x\n1,12345,\n\n0,23456,\n")
    (tmp_path / "b.csv").write_text("ZIP;bad;x\n01234;1;Aug-2003\n")
    source = sources(settings_of(f'[loans]\nfile = "*.csv"\n{OUTCOME}'))[0]
    loans = pd.concat(source.read(tmp_path, source.files(tmp_path), {}))
    assert loans["id"].tolist() == loans["borrower"].tolist() == ["a.csv:1", "a.csv:2", "b.csv:1"]
    assert loans["col_zip"].tolist() == ["12345", "23456", "01234"]
    assert loans["col_x"].dtype == "datetime64[s]"


def test_a_month_opens_on_its_first_day_and_is_known_on_its_last(read):
    loan = read("loans", "opened,defaulted\nFeb-2024,Feb-2024\n", DATED).iloc[0]
    assert (loan["opened"].day, loan["defaulted"].day) == (1, 29)
    accounts = read("history", "loan,date\na,2023\n", "lag_days = 10").iloc[0]
    assert (str(accounts["date"].date()), str(accounts["known"].date())) == (
        "2023-12-31",
        "2024-01-10",
    )


def test_a_default_on_the_day_of_opening_is_allowed(read):
    assert len(read("loans", "opened,defaulted\n2024-03-01 10:00,2024-03-01\n", DATED)) == 1


def test_identical_rows_collapse_only_where_they_have_an_id(read):
    parties = read("parties", "id,x\n12,\n12.0,\n012,\n")
    assert parties["id"].tolist() == ["12", "012"]
    assert "row 3: an exact repeat" in notes(parties)
    assert len(read("payments", PAYMENTS + "a,b,5,2024-01-01\n" * 2)) == 2


def test_refunds_zeros_and_payments_to_oneself(read):
    text = PAYMENTS + "a,b,-5,2024-01-01\na,b,0,2024-01-01\na,a,6,2024-01-01\na,b,7,2024-01-01\n"
    reverse = read("payments", text, 'refunds = "reverse"')
    assert reverse[["payer", "payee", "amount"]].to_numpy().tolist() == [
        ["b", "a", 5],
        ["a", "b", 7],
    ]
    assert "row 3: a payment of zero" in notes(reverse)
    assert "row 4: a payment to oneself" in notes(reverse)
    assert read("payments", text, 'refunds = "drop"').index.tolist() == [5]


@pytest.mark.parametrize(
    ("amounts", "signed"), [((5, 6, -2), [5, -6, 2]), ((5, -6, -2), [5, -6, -2])]
)
def test_a_direction_signs_amounts_once(read, amounts, signed):
    rows = "a,240101,{},credit\na,240101,{},DEBIT\na,240101,{},debit\n".format(*amounts)
    assert (
        read("transactions", f"party,date,amount,way\n{rows}", DIRECTION)["amount"].tolist()
        == signed
    )


def test_counterparties(read):
    others = ["AB,007", "AB,", ",0", ",26", ",25", "NULL,NULL"]
    text = "party,date,amount,bank,account\n" + "".join(f"25,240101,-1,{o}\n" for o in others)
    frame = read("transactions", text, 'counterparty = ["bank", "account"]')
    assert frame["counterparty"].fillna("").tolist() == ["AB:007", "", "", "26", "", ""]


def test_links(read):
    text = "source,target,kind,until\na,b,,9999-12-31\n,b,x,\nb,b,x,\nb,c,owner,2024-01-05\n"
    frame = read("links", text, 'name = "guarantee"\nkind = "kind"\nended = "until"')
    assert frame["kind"].tolist() == ["guarantee", "owner"]
    assert frame["ended"].isna().tolist() == [True, False]


def test_history_counts_from_when_it_was_known(read):
    text = "loan,date,filed,late\na,2023,2024-06-01,Y\nb,2023,,N\nc,2023,2023-01-01,N\n"
    frame = read("history", text, 'known = "filed"\n[default]\nflag = "late"')
    assert frame["known"].astype(str).tolist() == ["2024-06-01", "2023-12-31"]
    assert frame["col_late"].tolist() == [1, 0]
    assert "row 3: a row without filed is not yet known" in notes(frame)


def test_applications_need_no_outcome_and_take_the_kinds_of_the_book(settings_of):
    settings = settings_of(f'[loans]\nfile = "*.csv"\n{OUTCOME}{DATED}exposure = "amount"')
    new = pd.DataFrame({"Bad": ["?!"], "amount": [5], "ZIP": [12345]})
    frame = read_applications(new, settings, {"col_zip": "text", "col_amount": "number"})
    assert frame.iloc[0].dropna().to_dict() == {
        "id": "1",
        "borrower": "1",
        "exposure": 5,
        "col_amount": 5,
        "col_zip": "12345",
    }
    with pytest.raises(InputError, match="has no column 'firm'"):
        read_applications(new, settings_of(f'[loans]\nfile = "x"\n{OUTCOME}borrower = "firm"'), {})


@pytest.fixture
def in_euros(settings_of, tmp_path):
    def in_euros(rows, base='base = "EUR"'):
        (tmp_path / "loans.csv").write_text(f"opened,defaulted,amount,ccy\n{rows}\n")
        (tmp_path / "fx.csv").write_text("day,USD\n2024-01-08,4\n2024-01-05,2\n2024-01-06,\n")
        settings = settings_of(
            f'[loans]\nfile = "loans.csv"\n{DATED}exposure = "amount"\ncurrency = "ccy"\n'
            f'[series]\nfile = "fx.csv"\ndate = "day"\n{base}'
        )
        loans, series = (s.read(tmp_path, s.files(tmp_path), {})[0] for s in sources(settings))
        return convert(sources(settings)[0].plan.roles, loans, series, settings)

    return in_euros


def test_amounts_take_the_last_rate_on_or_before_their_day(in_euros):
    loans = in_euros("2024-01-05,,8,USD\n2024-01-07,,8,usd\n2024-01-08,,8,USD\n2020-01-01,,8,EUR")
    assert loans["exposure"].tolist() == loans["col_amount"].tolist() == [4, 4, 2, 8]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2024-01-04,,8,USD", "loans.csv, row 2: [series] has no rate for USD on 2024-01-04"),
        ("2024-01-19,,8,USD", "or in the 10 days before"),
        ("2024-01-08,,8,GBP", "no column of rates for GBP"),
        ("2024-01-08,,8,", "has no currency"),
    ],
)
def test_a_rate_that_is_absent_or_stale_is_refused(in_euros, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        in_euros(row)


def test_without_a_base_only_one_currency_will_do(in_euros):
    assert in_euros("2024-01-05,,8,USD", base="")["exposure"].tolist() == [8]
    with pytest.raises(InputError, match="row 3: the currency is EUR where others are in USD"):
        in_euros("2024-01-05,,8,USD\n2024-01-05,,8,EUR", base="")
