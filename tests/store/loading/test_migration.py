"""Dated tables lie in pages of a day, to which a load moves those of a book of format 1."""

import itertools

import pandas as pd
import pytest

from riskgraph.store.cache import StoredTables
from riskgraph.store.reading import read_catalog
from riskgraph.store.tables import arrays, layout_of
from riskgraph.store.tables.encoding import to_array
from store.books import REGIONS, SERIES, TAPE, assert_same_book
from store.loading.test_interruption import Killed, killed_at

PAGES = "MATCH (n:RiskgraphPage {table: 'history/tape'}) RETURN n.page, n.subject ORDER BY n.page"


def month(end, arrears=0, loans=("L1", "L2")):
    return [f"{loan},{end},{end},{arrears}" for loan in loans]


def test_a_new_month_adds_pages_and_a_correction_rewrites_only_its_day(project, monkeypatch):
    monkeypatch.setattr(arrays, "PAGE_ROWS", 2)
    project.configure(TAPE)
    project.write("tape_1", *month("2024-02-29", loans=["L2", "L3", "L1"]))
    project.load()
    project.ask("MATCH (n:RiskgraphPage) SET n.untouched = true")
    project.write("tape_2", *month("2024-03-31"))
    project.load()
    assert project.ask(PAGES) == [
        ("2024-02-29/0", ["L1", "L2"]),
        ("2024-02-29/1", ["L3"]),
        ("2024-03-31/0", ["L1", "L2"]),
    ]
    assert project.ask("MATCH (n:RiskgraphPage {untouched: true}) RETURN count(n)") == [(2,)]
    project.write("tape_1", *month("2024-02-29", loans=["L2", "L3"]))
    project.load(prune=True)
    assert project.ask(PAGES) == [("2024-02-29/0", ["L2", "L3"]), ("2024-03-31/0", ["L1", "L2"])]
    assert len(project.book().history["tape"]) == 4


def subjects_of(key, rows):
    """The nodes in which format 1 kept these rows."""
    column = layout_of(key).order[0]
    names = rows["date"].dt.year.astype("str") if key == "series" else rows.pop(column)
    return [
        {"table": key, "subject": subject, "size": len(own)}
        | {name: to_array(own[name]) for name in own if own[name].notna().any()}
        for subject, own in rows.groupby(names)
    ]


def as_format_1(project, tables):
    nodes = [node for key, rows in tables.items() for node in subjects_of(key, rows.copy())]
    project.ask("MATCH (page:RiskgraphPage) DELETE page")
    project.ask("UNWIND $nodes AS node CREATE (made:RiskgraphRows) SET made = node", nodes=nodes)
    project.ask("MATCH (book:RiskgraphBook) SET book.format = 1")


@pytest.fixture
def tables(project):
    project.configure(TAPE, SERIES, REGIONS.replace('column = "region"', 'column = "size"'))
    project.write("tape", *month("2024-02-29"), *month("2024-03-31", 30))
    project.write("rates", "2023-12-01,1.1", "2024-01-01,", "2024-02-01,1.2")
    project.write("regions", "5,100", "7,")
    project.load()
    stored = StoredTables(project.db, project.folder, read_catalog(project.db, project.folder))
    return {key: stored[key] for key in ("history/tape", "series", "regions")}


def test_format_1_is_read_as_it_is_and_moved_whole_wherever_the_move_is_killed(project, tables):
    graph, book = project.graph(), project.book()
    for step in itertools.count(0, 2):
        as_format_1(project, tables)
        try:
            with killed_at(step):
                project.load()
            break
        except Killed:
            assert_same_book(project.book(), book)
            assert not project.load().changed
            assert project.graph() == graph
    assert step > 4
    assert project.graph() == graph


def test_a_load_that_was_interrupted_in_format_1_is_taken_back(project, tables):
    graph, tape = project.graph(), tables["history/tape"]
    old = tape[tape["subject"] == "L1"]
    new = pd.concat([old.assign(col_arrears=99.0), old.assign(subject="L9")])
    as_format_1(project, tables | {"history/tape": pd.concat([tape.drop(old.index), new])})
    project.ask("MATCH (book:RiskgraphBook) SET book.loading = true, book.revision = 'cut'")
    for side, rows in (("old", old), ("new", new)):
        page = {"load": "cut", "table": "history/tape", "side": side, "start": 0}
        project.db.write(
            "store/put_journal", page=page, place=0, content=rows.to_parquet(index=False)
        )
    assert not project.load().changed
    assert project.graph() == graph
