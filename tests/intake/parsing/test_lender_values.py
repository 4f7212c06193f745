import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.sources import sources
from riskgraph.timeline.tapes import arrears


def days(times):
    return [str(time)[:10] for time in times]


def test_a_birth_precedes_the_loan_and_a_maturity_follows_it(read):
    rows = "25-10-45,01-03-55,17-08-18,0\n01-01-00,01-03-48,17-08-18,1\n"
    frame = read(
        "loans",
        "Date.of.Birth,maturity,opened,bad\n" + rows,
        'opened = "opened"\noutcome = "bad"\ndate_order = "dmy"',
    )
    assert days(frame["col_Date.of.Birth"]) == ["1945-10-25", "2000-01-01"]
    assert days(frame["col_maturity"]) == ["2055-03-01", "2048-03-01"]


def test_a_year_in_full_keeps_its_century(read):
    frame = read("parties", "id,dob\na,3-Sep-48\nb,3-Sep-2048\n")
    assert days(frame["col_dob"]) == ["1948-09-03", "2048-09-03"]


def test_month_and_year_in_six_digits(column):
    assert days(column(["032019", "122020"])) == ["2019-03-01", "2020-12-01"]
    assert days(column(["32019", "122020"], kind="time")) == ["2019-03-01", "2020-12-01"]


def test_months_that_a_spreadsheet_turned_round(column):
    assert days(column(["9-Nov", "May-93"])) == ["2009-11-01", "1993-05-01"]
    assert days(column(["9-Nov", "11-Apr"], 'date_format = "%y-%b"'))[0] == "2009-11-01"
    with pytest.raises(InputError, match="if the number is its year"):
        column(["9-Nov", "11-Apr"])


@pytest.mark.parametrize(
    ("unit", "ends"),
    [
        ("months", ["1999-12-31", "2000-01-31", "2001-02-28"]),
        ("quarters", ["1999-12-31", "2000-03-31", "2003-06-30"]),
        ("weeks", ["1999-12-31", "2000-01-07", "2000-04-07"]),
        ("days", ["1999-12-31", "2000-01-01", "2000-01-14"]),
        ("hours", ["1999-12-31", "2000-01-01", "2000-01-01"]),
    ],
)
def test_a_numbered_period_is_known_at_its_end(read, unit, ends):
    more = f'period_unit = "{unit}"\nperiod_start = 2000-01-01'
    assert days(read("history", "loan,date\na,-1\na,0\na,13\n", more)["date"]) == ends


def test_numbered_periods_are_never_guessed_to_be_dates(read):
    with pytest.raises(InputError, match="`period_unit`"):
        read("history", "loan,date\na,105\na,106\n")


def test_years_and_months_are_a_number_of_months(column):
    assert column(["5yrs 7mon", "0yrs 0mon", "2 years", "1y, 3m"]).tolist() == [67, 0, 24, 15]


def test_zeros_in_front_of_a_quantity(read, column):
    assert column(["000", "6", "25"]).tolist() == [0, 6, 25]
    assert column(["00000", "12345"]).tolist() == ["00000", "12345"]
    assert read("parties", "id,mi_pct\na,006\nb,025\n")["col_mi_pct"].tolist() == [6, 25]


def test_no_data_codes_are_missing_in_any_column(column):
    codes = ["ND1", "ND2", "ND3", "ND4-2013-06-30", "ND5"]
    for value in ("3", "2020-01-31", "PERF"):
        assert column([value, *codes]).notna().tolist() == [True, *[False] * 5]
    assert column(["ND1", "ND17"]).tolist() == ["ND1", "ND17"]


def test_a_refusal_lists_every_value_in_every_column(read):
    rows = [f"p{n},{n},2024-01-{n:02}" for n in range(1, 29)] + ["q,RA,soon", "r,XX,2024-02-01"]
    with pytest.raises(InputError, match=r"(?s)x is 'RA' .*also hold 'XX'.*\n.*y is 'soon'"):
        read("parties", "\n".join(["id,x,y", *rows]))


@pytest.mark.parametrize("setting", ['ignore = ["x", "y"]', 'features = ["z"]'])
def test_nothing_in_a_column_that_is_no_feature_stops_a_load(read, setting):
    content = "id,x,y,z\na,1,01/02/2024,1\nb,see note,,2\nc,3,,3\n"
    frame = read("parties", content, setting, kinds={"col_x": "number"})
    np.testing.assert_array_equal(frame["col_x"], [1, np.nan, 3])
    assert frame["col_y"].isna().all()
    assert len(frame.attrs["notes"]) == 2


def test_an_ignored_column_may_stand_twice_or_differ_between_repeats(read):
    assert len(read("parties", "id,x,x\na,1,1\na,2,2\n", 'ignore = ["x"]')) == 1


@pytest.fixture
def table(tmp_path, settings_of):
    def table(content, section):
        (tmp_path / "t.csv").write_text(content)
        settings = settings_of(f'[loans]\nfile = "loans.csv"\noutcome = "bad"\n{section}')
        return sources(settings)[1].read(tmp_path, [tmp_path / "t.csv"], {})[0], settings

    return table


LEDGER = '[transactions]\nfile = "t.csv"\nparty = "p"\ndate = "d"\ncredit = "in"\ndebit = "out"'


@pytest.mark.parametrize("sign", ["", "-"])
def test_a_ledger_of_credits_and_debits(table, sign):
    rows = f"p,d,in,out\na,2024-01-01,100,\na,2024-01-02,,{sign}30\na,2024-01-03,0,{sign}5\n"
    assert table(rows, LEDGER)[0]["amount"].tolist() == [100, -30, -5]
    with pytest.raises(InputError, match="row 5: in is empty"):
        table(rows + "a,2024-01-04,,\n", LEDGER)


TAPE = '[history]\nfile = "t.csv"\nloan = "loan"\ndate = "month"\n[default]\n'
LATE = "loan,month,late\n" + "".join(f"a,2024-{n + 1:02},{n}\n" for n in range(8))


def test_three_months_late_is_a_default(table):
    records, settings = table(LATE, TAPE + 'months_past_due = "late"')
    late = arrears(records, settings.default)[0]
    assert (late > settings.default.threshold).tolist() == [False] * 3 + [True] * 5


def test_months_are_not_taken_for_days(table):
    with pytest.raises(InputError, match="`months_past_due`"):
        table(LATE, TAPE + 'days_past_due = "late"')
    few_days = pd.DataFrame({"loan": "a", "month": range(202401, 202409), "late": [0, 3, 5, 2] * 2})
    assert len(table(few_days.to_csv(index=False), TAPE + 'days_past_due = "late"')[0]) == 8
