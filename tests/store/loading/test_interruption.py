"""Wherever a load is cut short, the next one gives the book of a clean run."""

import itertools
from contextlib import contextmanager

import pytest

from riskgraph.errors import BusyError
from riskgraph.store.connection import Transaction
from riskgraph.store.loading.reconcile.stage import Reconciler
from store.books import LINKS, PARTIES, PAYMENTS, TAPE, assert_same_book

# Queries that change nothing, and the journal, which is no part of the book.
HARMLESS = ("header", "former", "read_", "unique_", "put_journal", "journal_")


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """Let `step` writes through to the real database, and die at the next."""
    write, count = Transaction.write, itertools.count()

    def dying(self, name, /, **params):
        if not name.removeprefix("store/").startswith(HARMLESS) and next(count) >= step:
            raise Killed
        return write(self, name, **params)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Transaction, "write", dying)
        yield


def export(project, month):
    """Files that differ from month to month in every table, by additions, changes and removals."""
    project.configure(PARTIES, PAYMENTS, LINKS, TAPE)
    project.write("loans", f"L1,F{month},2024-01-10,,{month}", f"M{month},A,2024-0{month}-01,,1")
    project.write("parties", f"A,region {month}", f"P{month},x")
    project.write(
        "pay", "A,B,2024-01-05,1", f"A,B,2024-0{month}-06,2", f"A,C{month},2024-0{month}-20,3"
    )
    project.write("links", f"A,B,owner,{month}", f"B,D{month},owner,1")
    project.write("tape", f"L1,2024-01-31,2024-01-31,{month}", f"M{month},2024-01-31,2024-01-31,0")


def interrupted_loads(project, **options):
    """Kill a load of the third month's files at each write in turn, for as long as it is marked."""
    for step in itertools.count(1):
        export(project, 3)
        with pytest.raises(Killed), killed_at(step):
            project.load(**options)
        if project.ask("MATCH (book:RiskgraphBook) RETURN book.loading") == [(False,)]:
            assert step > 6
            return
        with pytest.raises(BusyError, match="half loaded"):
            project.book()
        yield step


def test_an_interrupted_load_leaves_no_trace(project):
    export(project, 1)
    project.load()
    graph, book = project.graph(), project.book()
    for _ in interrupted_loads(project, prune=True):
        export(project, 1)
        assert not project.load().changed
        assert project.graph() == graph
    assert len(project.book().loads) == len(book.loads) + 1


def test_a_rerun_with_other_files_gives_a_clean_runs_book_even_if_killed_again(project):
    def start():
        export(project, 1)
        project.load(replace=True)

    start()
    export(project, 2)
    project.load()
    graph, book = project.graph(), project.book()
    start()
    for month, step in [(3, 7), (2, 3)]:
        export(project, month)
        with pytest.raises(Killed), killed_at(step):
            project.load()
    project.load()
    assert project.graph() == graph
    assert_same_book(project.book(), book)


def test_an_interrupted_first_load_or_replacement_is_done_afresh(project):
    export(project, 2)
    project.load()
    graph, book = project.graph(), project.book()
    for step in (2, 5, 11):
        export(project, 3)
        with pytest.raises(Killed), killed_at(step):
            project.load(replace=True)
        export(project, 2)
        project.load()
        assert project.graph() == graph
    assert_same_book(project.book(), book)


def test_a_load_that_another_has_overtaken_writes_nothing(project, monkeypatch):
    project.load()
    graph = project.graph()
    overtake = "MATCH (book:RiskgraphBook) SET book.revision = 'other'"
    monkeypatch.setattr(Reconciler, "_settle_unconfigured", lambda _: project.ask(overtake))
    project.write("loans", "L3,C,2024-03-01,,1")
    with pytest.raises(BusyError, match="Another load"):
        project.load()
    assert [line for line in project.graph() if "Journal" not in line] == graph
