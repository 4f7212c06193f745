"""Exports that lenders really make, each of which could pass for something else."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.pipeline.unread_columns import refuse_unread_columns
from riskgraph.store.loading.reconcile.names import MONTHS, by_name
from store.books import LOANS, PARTIES, PAYMENTS, day

MANY = LOANS.replace("loans.csv", "loans_*.csv")


def test_a_maturity_that_all_rows_share_does_not_date_their_export(project):
    project.configure(loans=MANY)
    header = "loan,firm,opened,defaulted,maturity"
    new = ["L1,A,2024-01-10,{},2029-01-10", "L2,B,2024-01-10,,2029-01-10"]
    project.write("loans_new", new[0].format(""), new[1], header=header)
    project.load()
    rows = [new[0].format("2024-03-01"), new[1], "L3,C,2024-02-10,,2029-02-10"]
    project.write("loans_all", *rows, header=header)
    project.load()
    assert project.book().loans["defaulted"].max() == day("2024-03-01")


def test_a_year_of_files_named_by_month_keeps_its_order(project):
    project.configure(PARTIES.replace("parties.csv", "parties_*.csv"))
    for months in (MONTHS[:8], MONTHS[8:11], MONTHS[11:], MONTHS[:1]):
        for month in months:
            project.write(f"parties_{month[:3]}", f"A,{month}{len(months)}")
        if len(months) == 3:
            with pytest.raises(InputError, match="says otherwise"):
                project.load()
            project.remove("parties_sep")
            project.remove("parties_oct")
        project.load()
        assert project.book().parties["col_region"].tolist() == [f"{month}{len(months)}"]


@pytest.mark.parametrize(
    "names", ["31-03-24 30-04-24", "311223 310124", "1223 0124", "31-03 01-04"]
)
def test_a_short_date_in_a_name_is_never_read_backwards(names):
    assert by_name(*(f"parties_{name}.csv" for name in names.split())) <= 0


@pytest.mark.parametrize("cut", [16, 10])
def test_payments_are_not_doubled_when_a_spreadsheet_cuts_their_times(project, cut):
    project.configure(PAYMENTS)
    times = [f"2024-03-0{date} 10:05:{second}" for date in range(1, 5) for second in (20, 40)]
    project.write("pay_1", *(f"A,B,{time},5" for time in times))
    project.load()
    project.write("pay_2", *(f"A,B,{time[:cut]},5" for time in [*times, "2024-03-09 09:00:10"]))
    assert project.load().totals["payments"].rows == 9
    project.write("pay_3", *(f"A,B,{time},5" for time in [*times, "2024-03-09 09:00:10"]))
    assert project.load().totals["payments"].rows == 9


def test_a_window_that_opens_within_a_day_keeps_its_morning(project):
    project.configure(PAYMENTS)
    rows = [f"A,B,2024-03-{1 + number // 10:02},{number + 1}" for number in range(250)]
    project.write("pay", *rows[:200])
    project.load()
    project.write("pay", *rows[55:])
    assert project.load().totals["payments"].rows == 250


def test_a_mistaken_last_row_leaves_the_book_when_it_is_deleted(project):
    project.configure(PAYMENTS)
    rows = [f"A,B,2024-03-0{number},{number}" for number in range(1, 6)]
    project.write("pay", *rows, "A,B,2024-08-03,9")
    project.load()
    project.write("pay", *rows)
    assert project.load().date == day("2024-03-05")


def test_a_plain_table_that_a_spreadsheet_has_rounded_is_the_same_loans(project):
    project.configure(loans='[loans]\nfile = "loans_*.csv"\noutcome = "bad"')
    table = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=[*"abc"]).assign(bad=0)
    table[:50].to_csv(project.folder / "loans_1.csv", index=False)
    project.load()
    table[::-1].to_csv(project.folder / "loans_2.csv", index=False, float_format="%.9f")
    assert project.load().totals["loans"].rows == 60


def test_new_loans_without_ids_may_start_on_the_books_last_day(project):
    project.configure(loans=LOANS.replace('id = "loan"', ""))
    header = "firm,opened,defaulted"
    project.write("loans", "A,2024-01-10,", "B,2024-01-31,", header=header)
    project.load()
    project.write("loans", "C,2024-01-31,", "A,2024-02-20,", header=header)
    assert project.load().totals["loans"].rows == 4


def test_a_column_that_only_a_derived_one_reads_must_be_readable(project):
    project.configure('[derived]\nhalf = "size / 2"', loans=LOANS + 'ignore = ["size"]')
    project.write("loans", "L1,A,2024-01-10,,5", "L2,B,2024-02-10,,7", "L3,B,2024-02-10,,7o")
    with pytest.raises(InputError, match="row 4: size is '7o'"):
        project.load()


def test_a_damaged_column_is_read_again_once_it_is_a_feature(project):
    project.configure(loans=LOANS + 'ignore = ["size"]')
    project.write("loans", "L1,A,2024-01-10,,5", "L2,B,2024-02-10,,7", "L3,B,2024-02-10,,7o")
    project.load()
    refuse_unread_columns(project.db, project.folder)
    with pytest.raises(InputError, match="size in loans was no feature"):
        refuse_unread_columns(project.db, project.folder, ["size"])
    project.configure()
    with pytest.raises(InputError, match="size in loans was no feature"):
        refuse_unread_columns(project.db, project.folder)
    with pytest.raises(InputError, match="row 4: size is '7o'"):
        project.load()
    project.write("loans", "L1,A,2024-01-10,,5")
    with pytest.raises(InputError, match="bring back the earlier files"):
        project.load()
    project.write("loans", "L1,A,2024-01-10,,5", "L2,B,2024-02-10,,7", "L3,B,2024-02-10,,70")
    project.load()
    refuse_unread_columns(project.db, project.folder)
    assert project.book().loans["col_size"].tolist() == [5, 7, 70]
