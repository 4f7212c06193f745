"""Which export is newer, what a changed file means, and what is refused."""

import json

import pytest

from riskgraph.errors import InputError, ServerError
from riskgraph.store.loading.reconcile.names import by_name
from riskgraph.store.scores import Run, current_run
from store.books import LEDGER, LOANS, PARTIES, PAYMENTS, TAPE, TWO_LOANS, day
from workflows.projects import run

MANY = LOANS.replace("loans.csv", "loans_*.csv")
WITH_IDS = "id,from,to,date,amount"
MARCH = [f"A,B,2024-03-{number:02},{number}" for number in range(1, 11)]


def loans(project, *columns):
    return project.book().loans[list(columns)].astype(object).fillna("").to_numpy().tolist()


def amounts(project, pair="AB"):
    return [amount for _, amount in project.paid()[pair]]


def refused(project, message):
    graph = project.graph()
    with pytest.raises(InputError, match=message):
        project.load()
    assert project.graph() == graph


@pytest.mark.parametrize(
    "names",
    [
        "9 10",
        "mar apr",
        "December January",
        "31-03-2024 30-04-2024",
        "12-31-2023 01-01-2024",
        "31032024 01042024",
        "202312 2024-01-31",
        "dec_2023 feb_2024",
        "2024-03 2024-03_v2",
        "Q4_2023 Q1_2024",
    ],
)
def test_names_are_ordered_as_people_mean_them(names):
    old, new = (f"loans_{name}.csv" for name in names.split())
    assert (by_name(new, old, 12), by_name(old, new, 12)) == (1, -1)


def test_dates_decide_then_names_then_arrival_and_a_tie_is_refused(project):
    project.configure(loans=MANY)
    project.write("loans_12", "L1,A,2024-01-10,,1")
    project.write("loans_1", "L1,A,2024-01-10,2024-02-01,2")
    project.load()
    assert loans(project, "col_size") == [[2]]
    for name, size in (("10", 3), ("9", 0), ("mended", 4)):
        project.write(f"loans_{name}", f"L1,A,2024-01-10,2024-02-01,{size}")
        project.load()
        assert loans(project, "col_size") == [[size or 3]]
    for name in ("north", "south"):
        project.write(f"loans_{name}", f"L1,A,2024-01-10,2024-02-01,{len(name) + (name < 's')}")
    refused(project, r"loans_north.csv, row 2: loans_south.csv says otherwise")


def test_an_old_export_undoes_nothing_though_the_newer_has_gone(project):
    project.configure(loans=MANY)
    project.write("loans_2", "L1,A,2024-01-10,2024-03-01,2")
    project.load()
    project.remove("loans_2")
    project.write("loans_1", "L1,A,2024-01-10,,1", "L0,B,2024-01-02,,1")
    project.load()
    assert loans(project, "id", "defaulted") == [["L0", ""], ["L1", day("2024-03-01")]]


def test_an_old_export_under_a_later_name_is_refused(project):
    project.configure(PAYMENTS, loans=MANY)
    project.write("loans_1", *TWO_LOANS, "L3,A,2024-03-05,,1")
    project.write("pay_1", *MARCH)
    project.load()
    project.write("loans_12", "L1,A,2024-01-10,,4", TWO_LOANS[1])
    project.write("pay_12", *MARCH[:6], "A,B,2024-03-07,70")
    refused(project, r"loans_12.csv, row 2: .* older export.*\npay_12.csv ends on 2024-03-07")


def test_a_corrected_balance_reaches_a_ledger_row(project):
    project.configure(LEDGER + 'balance = "left"')
    for left in (5, 6):
        rows = ["A,,2024-03-01,1,1", "A,,2024-03-01,1,2", f"A,,2024-03-02,4,{left}"]
        project.write("ledger", *rows, header="firm,other,date,amount,left")
        project.load()
    assert project.book().transactions["balance"].tolist() == [1, 2, 6]


def test_a_changed_file_speaks_for_its_own_days_and_rows_only(project):
    project.configure(PAYMENTS)
    project.write("pay_north", *MARCH)
    project.write("pay_south", "C,D,2024-03-05,1")
    project.write("pay_west", "D,C,2024-03-06,1")
    project.load()
    project.remove("pay_west")
    late = "A,B,2024-03-02,0.5"
    project.write("pay_north", late, *MARCH[5:7], "A,B,2024-03-08,80", *MARCH[8:])
    project.load()
    assert amounts(project) == [1, 0.5, 2, 3, 4, 5, 6, 7, 80, 9, 10]
    assert amounts(project, "CD") == amounts(project, "DC") == [1]


def test_a_file_that_lost_many_rows_is_refused_until_accepted(project):
    project.configure(PAYMENTS)
    project.write("pay", *MARCH)
    project.load()
    project.write("pay", MARCH[0], MARCH[-1])
    refused(project, r"lacks 8 of the 10 rows.*\(2024-03-02, A, B, 2.0\).*--accept")
    assert "Accepted" in run(project.folder, "load", "--accept").output
    assert amounts(project) == [1, 10]


def test_a_later_batch_of_the_same_day_adds_its_rows(project):
    project.configure(PAYMENTS)
    for payer, amount in (("C", 1), ("D", 2)):
        others = (f"{payer},{payee},2024-03-01,{amount}" for payee in "XYZ")
        project.write("pay", f"A,B,2024-03-01,{amount}", *others)
        totals = project.load().totals["payments"]
    assert (totals.rows, totals.amount) == (8, 12)


def test_a_tape_of_todays_loans_keeps_the_history_of_the_others(project):
    project.configure(TAPE)
    rows = ["L1,2024-01-31,2024-02-02,0", "L2,2024-01-31,2024-02-02,95"]
    project.write("tape", *rows)
    project.load()
    project.write("tape", "L1,2024-01-31,2024-03-02,5", "L1,2024-02-29,2024-03-02,0")
    project.load()
    assert project.book().history["tape"]["col_arrears"].tolist() == [0, 5, 0, 95]


def test_ids_that_start_again_are_other_payments(project):
    project.configure(PAYMENTS + 'id = "id"')
    project.write("pay_1", "1,A,B,2024-01-15,1", "2,B,A,2024-01-20,2", header=WITH_IDS)
    project.write("pay_2", "1,A,B,2024-02-15,3", "2,B,C,2024-02-20,4", header=WITH_IDS)
    project.load()
    project.write("pay_3", "1,A,B,2024-02-15,30", header=WITH_IDS)
    project.load()
    assert [amounts(project, pair) for pair in ("AB", "BA", "BC")] == [[1, 30], [2], [4]]


def test_two_sides_booked_days_apart_are_one_transfer(project):
    project.configure(LEDGER + 'id = "ref"')
    days = [f"2024-03-{number:02}" for number in range(1, 14)]
    out = [f"T{i},A,B,{date},-5" for i, date in enumerate(days[:10])]
    into = [f"T{i},B,A,{date},5" for i, date in enumerate([*days[3:], "2024-03-30"])]
    project.write("ledger", *out, *into, header="ref,firm,other,date,amount")
    project.load()
    assert [date for date, _ in project.paid()["AB"]] == [*days[:10], "2024-03-30"]


def test_loans_without_ids_keep_theirs_or_are_refused(project):
    project.configure(loans=LOANS.replace('id = "loan"', ""))
    header = "firm,opened,defaulted,size"
    project.write("loans", "A,2024-01-10,2024-02-01,5", "B,2024-02-10,,7", header=header)
    project.load()
    project.write("loans", "C,2024-03-01,,1", "B,2024-02-10,2024-03-01,8", header=header)
    project.load()
    assert loans(project, "id", "borrower", "col_size") == [
        ["1", "A", 5],
        ["2", "B", 8],
        ["3", "C", 1],
    ]
    project.write("loans", "C,2024-03-01,,1", "B,2024-02-11,2024-03-01,8", header=header)
    refused(project, "loans.csv, row 3: without ids")


def test_loans_with_nothing_but_features_are_known_by_them_within_their_file(project):
    project.configure(loans='[loans]\nfile = "loans_*.csv"\noutcome = "bad"')
    header = "a,b,c,d,bad"
    project.write("loans_1", "1,1,1,1,0", "2,2,2,2,1", header=header)
    project.write("loans_2", "3,3,3,3,", "4,4,4,4,", header=header)
    project.load()
    project.write("loans_2", "2,2,2,2,", "4,4,4,9,", "3,3,3,3,1", header=header)
    project.load()
    assert loans(project, "id", "col_d", "outcome")[1:] == [
        ["loans_1.csv:2", 2, 1],
        ["loans_2.csv:1", 3, 1],
        ["loans_2.csv:2", 9, ""],
        ["loans_2.csv:3", 2, ""],
    ]


def test_an_id_that_could_be_two_is_refused(project):
    project.configure(PARTIES, PAYMENTS)
    project.write("parties", "01,x", "001,x")
    project.write("pay", "01,001,2024-03-01,1")
    project.load()
    project.write("pay_2", "1,A,2024-03-02,1")
    refused(project, r"pay_2.csv, row 2: the id '1' could be '0+1' or '0+1'")


def test_a_later_file_settles_the_decimal_mark_of_an_earlier(project):
    project.configure(PAYMENTS)
    project.write("pay_1", "A,B,2024-03-01,2.000")
    project.load()
    project.write("pay_2", 'A,B,2024-03-02,"1.250,50"')
    project.load()
    project.remove("pay_2")
    project.write("pay_3", "A,B,2024-03-03,3.000")
    project.load()
    assert amounts(project) == [2000, 1250.5, 3000]


def test_the_date_and_the_scores_go_back_after_a_correction(project):
    project.configure(PAYMENTS)
    project.write("pay", "A,B,2024-02-01,1")
    project.load()
    project.write("pay", "A,B,2024-02-01,1", "A,B,2042-02-20,2")
    project.write("loans", "L1,A,2024-01-10,,6")
    refused(project, "pay.csv, row 3: date 2042-02-20 lies far beyond 2024-02-10")
    project.load(accept=True)
    project.db.write(
        "store/put_run", **Run(day("2042-02-20"), "m").parameters(), current=True, scores={}
    )
    project.write("pay", "A,B,2024-02-01,1", "A,B,2024-02-20,2")
    assert project.load().date == day("2024-02-20")
    assert project.replaced("loans") == [("L1", "col_size", "2024-02-20", 5)]
    assert current_run(project.db) is None


def test_rows_past_an_unmoved_export_date_are_refused(project):
    project.configure("[model]\nexported = 2024-02-29")
    project.load()
    project.write("loans", *TWO_LOANS, "L3,A,2024-03-05,,1")
    refused(project, r"row 4: opened 2024-03-05 is past \[model\] exported")
    project.configure("[model]\nexported = 2024-03-31")
    assert project.load().date == day("2024-03-31")


def test_new_settings_never_backdate_a_value(project):
    project.load()
    project.configure(loans=LOANS + 'missing = ["unknown"]')
    project.write("loans", "L1,A,2024-01-10,,6", "L3,A,2024-03-05,,unknown")
    project.load()
    assert project.replaced("loans") == [("L1", "col_size", "2024-03-05", 5)]
    project.write("loans", "L1,A,2024-01-10,,6", TWO_LOANS[1], "L3,A,2024-03-05,,unknown")
    project.configure(loans=LOANS + 'missing = ["unknown"]\ncategorical = ["size"]')
    project.load()
    assert project.replaced("loans") == [("L1", "col_size", "2024-03-05", "5")]


def test_a_dry_run_shows_the_totals_and_writes_nothing(project):
    project.configure(PAYMENTS)
    project.write("pay", *MARCH)
    said = run(project.folder, "load", "--dry-run").output
    assert "payments 10 0 0 10 55.00 2024-03-01 2024-03-10" in " ".join(said.split())
    assert project.ask("MATCH (node) RETURN count(node)") == [(0,)]
    dry, real = project.load(dry_run=True), project.load()
    assert dry.to_dict() == real.to_dict() | {"dry_run": True}


def as_format_1(project):
    catalog = json.loads(project.ask("MATCH (book:RiskgraphBook) RETURN book.catalog")[0][0])
    for source in catalog["sources"].values():
        del source["exports"], source["conventions"]
    query = "MATCH (book:RiskgraphBook) SET book.format = 1, book.catalog = $catalog"
    project.ask(query, catalog=json.dumps(catalog))


def test_a_book_of_format_1_gains_its_records_and_keeps_its_rows(project):
    project.configure(PAYMENTS)
    project.write("pay_1", "A,B,28/02/2024,1")
    project.write("pay_2", *MARCH[:2])
    project.load()
    as_format_1(project)
    graph = project.graph()
    assert not project.load().changed
    assert project.graph() == graph
    project.remove("pay_1")
    project.write("pay_3", "A,B,03/04/2024,3")
    assert project.load().date == day("2024-04-03")

    as_format_1(project)
    project.write("pay_2", MARCH[0], "A,B,2024-03-02,20")
    project.remove("pay_3")
    project.load()
    assert amounts(project) == [1, 1, 20, 3]


def test_a_project_remembers_that_its_book_is_on_another_server(project, monkeypatch):
    project.load()
    monkeypatch.delenv("NEO4J_URI")
    with pytest.raises(ServerError, match="NEO4J_URI is not set"):
        project.load()
    assert not (project.folder / ".riskgraph/neo4j").exists()
