"""Every table goes into the graph and comes back, and loading again changes only what differs."""

import datetime
import json

import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.project import read_settings
from riskgraph.intake.sources import sources
from riskgraph.store.connection import Transaction
from riskgraph.store.loading.planning import Counts
from riskgraph.store.reading import read_book
from store.books import (
    EVENTS,
    LEDGER,
    LINKS,
    LOANS,
    PARTIES,
    PAYMENTS,
    REGIONS,
    SERIES,
    TAPE,
    TWO_LOANS,
    Project,
    day,
)


@pytest.fixture
def full(project):
    project.configure(PARTIES, PAYMENTS, LINKS, LEDGER, TAPE, EVENTS, SERIES, REGIONS)
    project.write("parties", "A,north", "Z,")
    project.write("pay", "A,B,2024-03-02 09:30:00,10", "A,B,2024-01-05,20")
    project.write("links", "A,C,owner,0.5", "B,C,guarantee,")
    project.write("ledger", "A,,2024-03-04,-3", "B,,2024-01-04,8")
    project.write(
        "tape",
        "L1,2024-01-31,2024-02-02,0,ok,",
        "L1,2024-02-29,2024-03-02,,,2024-02-20",
        "L2,2024-02-29,2024-03-02,,,",
        header="loan,date,known,arrears,note,visited",
    )
    project.write("suits", "A,debt", "A,debt")
    project.write("rates", "2023-12-29,1.1", "2024-01-02,1.2")
    project.write("regions", "north,900")
    project.load()
    return project


def test_tables_come_back_as_they_were_read(full):
    book = full.book()
    stored = vars(book) | book.history | book.events
    for source in sources(read_settings(full.folder)):
        if source.table not in ("payments", "links"):
            (read,) = source.read(full.folder, source.files(full.folder), {})
            pd.testing.assert_frame_equal(
                stored[source.name], read.reset_index(drop=True), check_like=True
            )
    assert book.date == day("2024-03-04")


def test_the_graph_reads_as_an_analyst_would_expect(full):
    assert full.ask("MATCH (p:RiskgraphParty) RETURN p.id, toString(p.since) ORDER BY p.id") == [
        ("A", "2024-01-05"),
        ("B", "2024-01-05"),
        ("C", None),
        ("Z", None),
    ]
    assert full.ask(
        "MATCH (p {col_region: 'north'})-[:BORROWED]->(loan:RiskgraphLoan) "
        "RETURN loan.id, loan.opened, loan.col_size"
    ) == [("L1", datetime.date(2024, 1, 10), 5.0)]
    assert full.paid() == {"AB": [("2024-01-05", 20), ("2024-03-02", 10)]}
    assert full.links() == [("AC", 0.5, None, None), ("BC", None, None, None)]


def test_loading_twice_writes_nothing(full, monkeypatch):
    asked, write = [], Transaction.write
    monkeypatch.setattr(
        Transaction,
        "write",
        lambda self, name, **params: asked.append(name) or write(self, name, **params),
    )
    result = full.load()
    assert asked == ["store/header"]
    assert (result.changed, len(result.skipped)) == (False, 9)
    assert result.tables["history/tape"] == Counts(total=3)
    assert "Nothing changed" in result.summary()
    assert json.loads(json.dumps(result.to_dict()))["date"] == "2024-03-04"


def test_reordered_rows_are_no_change(full):
    loads = full.book().loads
    full.write("loans", *reversed(TWO_LOANS))
    assert not full.load().changed
    assert full.book().loads == loads


def test_a_bad_file_leaves_the_book_as_it_was(full):
    graph = full.graph()
    full.write("loans", "L3,C,2024-03-01,,1")
    full.write("pay", "A,B,2024-03-02,many")
    for options in ({}, {"prune": True}, {"replace": True}):
        with pytest.raises(InputError, match="many"):
            full.load(**options)
    assert full.graph() == graph
    assert len(full.book().loans) == 2


def test_absent_rows_and_tables_stay_until_pruned(full):
    full.configure(PAYMENTS, REGIONS)
    full.write("loans", TWO_LOANS[0])
    full.write("pay", "A,B,2024-01-05,20")
    result = full.load()
    assert not result.changed
    assert any("tape is no longer" in note for note in result.notes)

    result = full.load(prune=True)
    assert result.tables["loans"] == Counts(removed=1, total=1)
    pruned = full.graph()
    assert full.book().date == day("2024-01-10")
    full.load(replace=True)
    assert pruned == full.graph()


def test_a_restatement_is_a_new_row_and_a_correction_is_not(project):
    project.configure(TAPE)
    project.write("tape_1", "L1,2024-01-31,2024-02-02,0", "L1,2024-02-29,2024-03-02,0")
    project.load()
    project.write("tape_2", "L1,2024-01-31,2024-04-02,9", "L1,2024-02-29,2024-03-02,30")
    result = project.load()
    assert result.tables["history/tape"] == Counts(added=1, changed=1, total=3)
    assert result.changed_from == day("2024-03-02")
    assert project.book().history["tape"]["col_arrears"].tolist() == [0, 9, 30]


def test_history_of_an_unknown_loan_waits_for_it(project):
    project.configure(TAPE)
    project.write("tape", "L9,2024-01-31,2024-02-02,0")
    assert any("L9" in note for note in project.load().notes)
    assert project.book().history["tape"]["subject"].tolist() == ["L9"]


def test_a_vanished_column_keeps_its_values_until_pruned(project):
    project.load()
    project.write(
        "loans", "L2,B,2024-02-10,", "L3,B,2024-02-11,", header="loan,firm,opened,defaulted"
    )
    assert any("size" in note for note in project.load().notes)
    assert project.book().loans["col_size"].fillna(-1).tolist() == [5, 7, -1]
    project.load(prune=True)
    assert "col_size" not in project.book().loans
    assert project.ask("MATCH (n) RETURN count(n.col_size)") == [(0,)]


def test_a_blank_column_takes_the_kind_of_its_first_values(project):
    project.write("loans", "L1,A,2024-01-10,,")
    project.load()
    project.write("loans", "L2,A,2024-01-11,,big")
    project.load()
    assert project.book().loans["col_size"].fillna("").tolist() == ["", "big"]


def test_new_settings_reinterpret_and_keep_no_old_values(project):
    project.configure(PAYMENTS)
    project.write("pay", "A,B,2024-01-05,20,2024-01-07", header="from,to,date,amount,booked")
    project.load()
    project.configure(
        PAYMENTS.replace('date = "date"', 'date = "booked"'), loans=LOANS + 'categorical = ["size"]'
    )
    project.load()
    assert project.paid() == {"AB": [("2024-01-07", 20)]}
    assert project.book().loans["col_size"].tolist() == ["5", "7"]
    assert project.replaced("loans") == []


def test_new_settings_do_not_lose_the_rows_of_archived_files(project):
    project.configure(PAYMENTS)
    project.write("pay_1", "A,B,2024-01-05,20")
    project.load()
    project.remove("pay_1")
    project.write("pay_2", "A,B,2024-01-06,30")
    project.load()
    project.configure(
        PAYMENTS.replace('payer = "from"\npayee = "to"', 'payer = "to"\npayee = "from"')
    )
    with pytest.raises(InputError, match="--prune"):
        project.load()
    project.load(prune=True)
    assert project.paid() == {"BA": [("2024-01-06", 30)]}


def test_names_and_ids_stay_text(project):
    column, firm = "x`}) DETACH DELETE n //", "'}) RETURN 1 // ž"
    project.write(
        "loans", f"007,{firm},2024-01-10,,1", header=f"loan,firm,opened,defaulted,{column}"
    )
    project.load()
    loan = project.book().loans.iloc[0]
    assert (loan["id"], loan["borrower"], loan[f"col_{column}"]) == ("007", firm, 1)


def test_a_damaged_cache_is_rebuilt(full):
    loans = read_book(full.db, full.folder).loans
    for number, path in enumerate(sorted((full.folder / ".riskgraph/cache/book").iterdir())):
        content = path.read_bytes()
        path.write_bytes(content[:50] if number % 2 else content[:30] + bytes(40) + content[70:])
    pd.testing.assert_frame_equal(full.book().loans, loans)


def test_the_banks_own_data_survives_prune_and_replace(full):
    full.ask(
        "MATCH (b:RiskgraphParty {id: 'B'}), (c:RiskgraphParty {id: 'C'}), (l {id: 'L2'}) "
        "CREATE (own:Party:Loan {id: 'B'})-[:PAID {own: true}]->(b), "
        "(own)-[:BORROWED {own: true}]->(l), (b)-[:LINKED {own: true}]->(c)"
    )
    own = "MATCH (a)-[r {own: true}]->(b) RETURN a.id, type(r) AS type, b.id ORDER BY type"
    graph, ties = full.graph(), full.ask(own)
    full.load(replace=True)
    assert full.graph() == graph

    full.configure()
    full.write("loans", TWO_LOANS[0])
    full.load(prune=True)
    assert full.ask(own) == ties
    assert full.ask("MATCH (p:RiskgraphParty) RETURN p.id") == [("A",)]
    assert full.book().loans["id"].tolist() == ["L1"]

    full.write("loans", *TWO_LOANS)
    full.load()
    assert full.ask("MATCH (:Party)-[:BORROWED]->(l:RiskgraphLoan) RETURN l.col_size") == [(7,)]


def test_another_projects_book_is_refused_until_adopted_by_name(project, tmp_path):
    project.load()
    other = Project(tmp_path / "other", project.db)
    other.write("loans", "M1,X,2024-01-10,,5")
    for attempt in (
        other.load,
        other.book,
        lambda: other.load(replace=True),
        lambda: other.load(adopt="x"),
    ):
        with pytest.raises(InputError, match="another project") as refusal:
            attempt()
    identity = str(refusal.value).partition("--adopt ")[2].partition("`")[0]
    other.load(adopt=identity)
    assert other.book().loans["id"].tolist() == ["L1", "L2", "M1"]


def test_an_absent_or_newer_book_is_refused(project):
    with pytest.raises(InputError, match="no book"):
        project.book()
    project.load()
    project.ask("MATCH (book:RiskgraphBook) SET book.format = 99, book.catalog = 'other'")
    for attempt in (project.book, project.load, lambda: project.load(replace=True)):
        with pytest.raises(InputError, match="format 99"):
            attempt()


def test_the_books_date_is_exported_or_the_latest_or_none(project):
    project.configure(loans='[loans]\nfile = "loans.csv"\nid = "loan"\noutcome = "bad"')
    project.write("loans", "L1,1", "L2,0", header="loan,bad")
    assert project.load().date is None
    project.configure(
        "[model]\nexported = 2024-06-30",
        loans='[loans]\nfile = "loans.csv"\nid = "loan"\noutcome = "bad"',
    )
    assert project.load().date == project.book().date == day("2024-06-30")
