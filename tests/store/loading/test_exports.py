"""What goes wrong between one export and the next, or between two tables."""

import csv

import pytest

from riskgraph.errors import InputError
from store.books import EVENTS, LEDGER, LINKS, PARTIES, PAYMENTS, TAPE


def notes(project):
    return " ".join(project.load().notes)


def test_a_day_without_rows_stops_no_load(project):
    project.configure(PAYMENTS, TAPE)
    project.write("pay_1", "A,B,2024-03-01,10")
    project.write("tape_1", "L1,2024-01-31,2024-02-02,late")
    project.load()
    before = project.graph()
    for name in ("pay", "tape"):
        (project.folder / f"{name}_2.csv").write_text("")
    assert notes(project) == (
        "pay_2.csv is empty and adds no rows. tape_2.csv is empty and adds no rows."
    )
    for name in ("pay", "tape"):
        project.write(f"{name}_3")
    assert not project.load(prune=True).changed
    assert project.graph() == before
    (project.folder / "loans.csv").write_text("")
    with pytest.raises(InputError, match=r"loans\.csv is empty"):
        project.load()


def test_a_half_written_payment_is_pointed_out_and_then_replaced(project):
    project.configure(PAYMENTS)
    (project.folder / "pay.csv").write_text("from,to,date,amount\nA,B,2024-03-01,12")
    assert "row 2: the file ends without a line break" in notes(project)
    project.write("pay", "A,B,2024-03-01,1250")
    project.load()
    assert project.paid() == {"AB": [("2024-03-01", 1250)]}


def test_new_rows_do_not_hide_the_loss_of_archived_ones(project):
    project.configure(PAYMENTS)
    project.write("pay_1", "A,B,20/03/2024,10")
    project.load()
    project.remove("pay_1")
    project.write("pay_2", "A,B,21/04/2024,20", "A,B,22/04/2024,30")
    project.configure(PAYMENTS + 'refunds = "drop"')
    with pytest.raises(InputError, match="only 0 rows of the 1 stored"):
        project.load()


def test_stating_the_date_order_keeps_archived_rows(project):
    project.configure(PAYMENTS)
    project.write("pay_1", "A,B,2024-03-31,10")
    project.load()
    project.remove("pay_1")
    project.write("pay_2", "A,B,01/04/2024,20")
    with pytest.raises(InputError, match="set date_order"):
        project.load()
    project.configure(PAYMENTS + 'date_order = "dmy"')
    assert "stored rows stay" in notes(project)
    assert project.paid() == {"AB": [("2024-03-31", 10), ("2024-04-01", 20)]}


def test_other_spellings_of_a_borrower_or_category_are_one(project):
    project.configure(PAYMENTS, EVENTS, PARTIES)
    project.write("loans", "L1,012,2024-01-10,,5", "L2,B,2024-02-10,,7")
    project.write("pay", "12.0,B,2024-03-01,10")
    project.write("suits", "b,debt")
    project.write("parties", "B,North")
    assert "pay.csv, row 2: payer is respelled, such as '012' for '12'" in notes(project)
    project.write("parties", "C,NORTH")
    project.load()
    book = project.book()
    assert list(project.paid()) == ["012B"]
    assert book.events["suits"]["party"].tolist() == ["B"]
    assert book.parties["col_region"].tolist() == ["North", "North"]


def test_hostile_text_comes_back_from_every_table(project):
    texts = ["a`b", 'say "x"', "$rows", "two\nlines", "=cmd|' /C x'!A0", "\\u0060", "{a}.b", "%s"]
    names = [" ".join(text.split()) for text in texts]

    def write(name, header, row):
        with (project.folder / f"{name}.csv").open("w", newline="") as file:
            rows = ([*row(text), *[text] * len(texts)] for text in texts)
            csv.writer(file).writerows([[*header.split(), *texts], *rows])

    project.configure(PARTIES, PAYMENTS, LINKS, LEDGER, TAPE, EVENTS)
    write("loans", "loan firm opened defaulted", lambda text: [text, text, "2024-01-10", ""])
    write("parties", "firm", lambda text: [text])
    write("pay", "from to date amount", lambda text: [text, "Z", "2024-01-10", 1])
    write("links", "from to kind weight", lambda text: [text, "Z", text, 1])
    write("ledger", "firm other date amount", lambda text: [text, "", "2024-01-10", -1])
    write("tape", "loan date known", lambda text: [text, "2024-01-31", "2024-01-31"])
    write("suits", "firm kind", lambda text: [text, text])
    project.load()
    book = project.book()
    for table in (book.loans, book.parties, book.history["tape"], book.events["suits"]):
        for name in names:
            assert table[f"col_{name}"].tolist() == sorted(texts)
    assert book.transactions["party"].tolist() == sorted(texts)
    assert set(project.paid()) == {f"{text}Z" for text in texts}
    links = project.ask("MATCH (a)-[link:LINKED]->() RETURN a.id, link.kind")
    assert sorted(links) == [(text, text) for text in sorted(texts)]
