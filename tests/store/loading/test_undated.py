"""A change to something undated holds from the book's date, and leaves the past as it was."""

import pytest

from riskgraph.moments import end_of
from riskgraph.timeline.asof import parties_at
from riskgraph.timeline.rows import rows_at
from store.books import EVENTS, LINKS, PARTIES, PAYMENTS, REGIONS, TWO_LOANS, day


@pytest.fixture
def project(project):
    """Loaded, with the date 2024-03-01, which `advance` moves."""
    project.configure(PAYMENTS)
    advance(project, "2024-03-01")
    project.load()
    return project


def advance(project, date):
    project.write(f"pay_{date}", f"A,C,{date},1")


def test_each_changed_value_is_kept_until_the_books_date(project):
    project.write("loans", "L1,A,2024-01-10,,", TWO_LOANS[1], "L3,A,2024-03-20,,1")
    advance(project, "2024-04-01")
    assert project.load().changed_from == day("2024-03-20")
    project.write("loans", "L1,A,2024-01-10,,6")
    advance(project, "2024-05-01")
    assert project.load().changed_from == day("2024-05-01")
    assert project.replaced("loans") == [
        ("L1", "col_size", "2024-04-01", 5),
        ("L1", "col_size", "2024-05-01", None),
    ]
    book = project.book()
    assert book.version(day("2024-03-19")) == book.loads[0].token


def test_changes_on_one_date_keep_only_what_held_before_it(project):
    for size, expected in [(6, [5]), (8, [5]), (5, [])]:
        project.write("loans", f"L1,A,2024-01-10,,{size}")
        project.load()
        assert [value for *_, value in project.replaced("loans")] == expected


def test_dated_facts_are_corrected_in_place(project):
    project.write("loans", "L1,A,2024-01-10,2024-02-20,5")
    assert project.load().changed_from == day("2024-02-20")
    project.write("loans", "L1,C,2024-01-12,2024-02-20,5")
    assert project.load().changed_from == day("2024-01-10")
    assert project.ask("MATCH (p)-[:BORROWED]->({id: 'L1'}) RETURN p.id") == [("C",)]
    assert project.replaced("loans") == []


@pytest.mark.parametrize("moved", [False, True])
def test_a_first_column_or_table_holds_from_the_start_unless_the_date_moved(project, moved):
    project.configure(PAYMENTS, PARTIES, LINKS)
    project.write("loans", "L1,A,2024-01-10,,5,x", header="loan,firm,opened,defaulted,size,new")
    project.write("parties", "A,north")
    project.write("links", "A,B,owner,1")
    if moved:
        advance(project, "2024-04-01")
    date = "2024-04-01" if moved else None
    result = project.load()
    assert result.changed_from == (date and day(date))
    assert ("changed for every day" in result.summary()) != moved
    assert project.replaced("loans") == [("L1", "col_new", date, None)] * moved
    assert project.replaced("parties") == [("A", "col_region", date, None)] * moved
    assert project.links() == [("AB", 1, date, None)]


def test_a_new_party_without_a_loan_or_a_tie_leaves_the_past_as_it_was(project):
    project.configure(PAYMENTS, PARTIES)
    project.write("parties", "A,north")
    project.load()
    project.write("parties", "A,north", "N,south")
    assert project.load().changed_from == day("2024-03-01")


def test_a_partys_first_row_is_a_change_only_if_it_had_a_loan(project):
    project.configure(PAYMENTS, PARTIES)
    project.write("parties", "A,north")
    project.load()
    project.write("parties", "B,south", "N,south")
    project.write("loans", "L3,N,2024-02-25,,1")
    assert project.load().changed_from == day("2024-02-25")
    assert project.replaced("parties") == [("B", "col_region", "2024-03-01", None)]


@pytest.mark.parametrize(
    ("loans", "since"), [([], "2024-04-01"), (["L3,C,2024-03-02,,1"], "2024-03-02")]
)
def test_a_counterpartys_first_row_counts_from_the_load_or_its_first_loan(project, loans, since):
    project.configure(PAYMENTS, PARTIES)
    project.write("parties", "A,north")
    project.load()
    project.write("parties", "A,north", "C,south")
    project.write("loans", *TWO_LOANS, *loans)
    advance(project, "2024-04-01")
    assert project.load().changed_from == day(since)
    book, moment = project.book(), day(since)
    assert parties_at(book, moment)["id"].tolist() == ["A"]
    assert parties_at(book, end_of(moment))["id"].tolist() == ["A", "C"]
    rows = rows_at(book, book.loans, book.loans["opened"], 1, None)
    assert rows["party_region"][2:].tolist() == ["south"] * len(loans)


def test_an_undated_link_has_versions(project):
    project.configure(PAYMENTS, LINKS)
    project.write("links", "A,B,owner,1")
    project.load()
    advance(project, "2024-04-01")
    for weight in (2, 3):
        project.write("links", f"A,B,owner,{weight}", "B,C,owner,")
        assert project.load().changed_from == day("2024-04-01")
    assert project.links() == [
        ("AB", 1, None, "2024-04-01"),
        ("AB", 3, "2024-04-01", None),
        ("BC", None, "2024-04-01", None),
    ]
    project.book()
    project.write("links", "B,C,owner,")
    project.load(prune=True)
    assert project.links() == [("BC", None, "2024-04-01", None)]


def test_a_dated_link_is_corrected_in_place_and_ends(project):
    project.configure(PAYMENTS, LINKS + 'date = "date"\nended = "ended"')
    header = "from,to,kind,weight,date,ended"
    for row, changed_from in [
        ("1,2023-05-01,", "2023-05-01"),
        ("2,2023-05-01,", "2023-05-01"),
        ("2,2023-05-01,2024-02-01", "2024-02-01"),
    ]:
        project.write("links", f"A,B,guarantee,{row}", header=header)
        assert project.load().changed_from == day(changed_from)
    assert project.links() == [("AB", 2, "2023-05-01", "2024-02-01")]


def test_later_undated_events_and_regional_figures_get_the_books_date(project):
    project.configure(PAYMENTS, EVENTS, REGIONS)
    project.write("suits", "A,debt")
    project.write("regions", "north,900")
    project.load()
    project.write("suits", "A,debt", "A,debt")
    project.write("regions", "north,950", "south,800")
    assert project.load().changed_from == day("2024-03-01")
    dates = project.book().events["suits"]["date"]
    assert (dates.isna().sum(), dates.max()) == (1, day("2024-03-01"))
    assert project.replaced("regions") == [
        ("north", "col_wage", "2024-03-01", 900),
        ("south", "col_wage", "2024-03-01", None),
    ]


def test_a_book_without_dates_just_replaces(project):
    project.configure(loans='[loans]\nfile = "loans.csv"\nid = "loan"\noutcome = "bad"')
    project.write("loans", "L1,1,5", "L2,,5", header="loan,bad,size")
    project.load(replace=True)
    project.write("loans", "L1,1,6", "L2,0,5", header="loan,bad,size")
    result = project.load()
    assert (result.changed, result.changed_from) == (True, None)
    assert project.replaced("loans") == []
    assert project.book().loans["outcome"].tolist() == [1, 0]
