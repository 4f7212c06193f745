"""Every shipped query, as `browse` puts it in the editor, on a book small enough to draw.

N -> A -> B -> C -> D      payments; N does not borrow, and X, who has defaulted, pays B
A => B <=> C => A, D <=> E  guarantees; E and F own each other; those of C and D have ended
"""

import json
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest

from chromium import opened, sign_in
from riskgraph import Portfolio
from riskgraph.errors import InputError
from riskgraph.network.communities.history import follow, publish_history
from riskgraph.pipeline.drawing import arrows_of, drawn_parties
from riskgraph.pipeline.network_tables import NetworkTables
from riskgraph.store.drawing import RISK_LABELS
from riskgraph.store.scores import Run, Scored, publish
from riskgraph.store.server.browser import browser_address
from riskgraph.store.tie_scores import TieScores
from riskgraph.workflows.browse import browse, query_text, questions

SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
closed = "closed"
defaulted = "defaulted"
exposure = "amount"
[payments]
file = "payments.csv"
payer = "payer"
payee = "payee"
amount = "amount"
date = "date"
[[links]]
file = "links.csv"
source = "source"
target = "target"
kind = "kind"
date = "date"
ended = "ended"
"""
FILES = {
    "loans": """loan,firm,opened,closed,defaulted,amount
        A0,A,2023-01-01,2023-12-01,,9000  A1,A,2024-01-01,,,100  B1,B,2024-01-01,,,200
        B2,B,2024-01-02,,,300  C1,C,2024-01-01,,,400  D1,D,2024-01-01,,,50  E1,E,2024-01-01,,,60
        X1,X,2024-01-01,,2024-04-01,7000""",
    "payments": """payer,payee,amount,date
        N,A,1,2024-04-30  A,B,1,2024-04-30  B,C,1,2024-04-30  C,D,1,2024-04-30  X,B,1,2024-03-01""",
    "links": """source,target,kind,date,ended
        A,B,Guarantee,2024-01-01,  B,C,Guarantee,2024-01-01,  C,A,Guarantee,2024-01-01,
        C,B,Guarantee,2024-01-01,
        D,E,guarantor,2024-01-01,  E,D,guarantor,2024-01-01,  E,F,owner,2024-01-01,
        F,E,owner,2024-01-01,  C,D,Guarantee,2024-01-01,2024-04-30
        D,C,Guarantee,2024-01-01,2024-02-01""",
}
LOANS = pd.DataFrame(
    [
        ("A1", "A", 0.4, "C", "reject", 0.0),
        ("B1", "B", 0.1, "B", "reject", 0.3),
        ("B2", "B", 0.1, "B", "reject", 0.3),
        ("C1", "C", 0.04, "B", "accept", 0.1),
        ("D1", "D", 0.01, "A", "accept", 0.0),
        ("E1", "E", 0.03, "A", "accept", 0.0),
    ],
    columns=["loan_id", "party_id", "pd", "grade", "decision", "contagion"],
).assign(reasons=[["thin margin", "young"]] * 6)
TIES = pd.DataFrame(
    [
        ("N", "A", True, "", 0.6, 0.0, True),
        ("A", "B", True, "", 0.5, 0.005, True),
        ("B", "C", True, "", 0.4, 0.3, True),
        ("C", "D", True, "", 0.04, 0.0, True),
        ("X", "B", True, "", 0.25, 0.0, False),
        ("A", "B", False, "Guarantee", 0.2, 0.0, True),
        ("C", "A", False, "Guarantee", 0.0, 0.1, True),
    ],
    columns=["source", "target", "payment", "kind", "probability", "reverse_probability", "kept"],
)
MARCH, APRIL = pd.Timestamp("2024-03-31"), pd.Timestamp("2024-04-30")
PARTITIONS = {
    MARCH: pd.Series([0, 0, 1, 1, 1], list("ABDEF")),
    APRIL: pd.Series([0, 0, 0, 0, 1, 1, 1], list("ABCNDEF")),
}
# Communities get their ids in the first period, which needs no database.
FIRST, SECOND = follow(None, {MARCH: PARTITIONS[MARCH]}).members[["A", "D"]].tolist()


BLAME = pd.DataFrame(
    [
        ("B", "X", True, 1.0, 0.4),
        ("B", "A", False, 0.5, 0.2),
        ("B", "A", False, 0.5, 0.1),
        ("B", "C", False, 0.12, 0.02),
        ("A", "N", False, 0.001, 0.0),
        ("C", "B", False, 0.2, 0.6),
    ],
    columns=["party", "counterparty", "in_default", "counterparty_pd", "share"],
)


def records(db, name, about=None):
    return db.driver.execute_query(query_text(name, about), database_=db.name).records


def run(db, name, about=None):
    """The table, once its ranks are known to count its rows."""
    rows = [dict(record) for record in records(db, name, about)]
    for place, row in enumerate(rows, 1):
        assert row.pop("rank", None) in (None, f"{place} of {len(rows)}")
        assert row.pop("drawing", None) is None or place == len(rows)
    return [tuple(row.values()) for row in rows]


def drawn(db, name, about=None):
    """Each edge of the drawing, with its caption."""
    edges = [part for part in records(db, name, about)[-1]["drawing"] if hasattr(part, "nodes")]
    return sorted(
        f"{edge.start_node['id']}>{edge.end_node['id']} {edge.get('chance', edge.type)}"
        for edge in edges
    )


def load(folder):
    (folder / "riskgraph.toml").write_text(SETTINGS)
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text("\n".join(text.split()), encoding="utf-8")
    Portfolio(folder).load()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("book")


@pytest.fixture(scope="module")
def book(module_db, folder):
    db = module_db
    load(folder)
    history = follow(db, PARTITIONS)
    loans = LOANS.assign(community=LOANS["party_id"].map(history.members))
    parties = history.members.to_frame().join(
        LOANS.groupby("party_id")[["pd", "grade", "contagion"]].max()
    )
    parties = parties.reindex(list("ABCDEFNX")).astype({"community": "Int64"})
    parties = drawn_parties(NetworkTables(parties.fillna({"contagion": 0}), TIES, BLAME))
    parties = parties.assign(name=pd.Series({"A": "Acme"}))
    loans = loans.set_index("loan_id")
    earlier = loans.assign(pd=[0.1, 0.05, 0.2, 0.04, 0.5, 0.5], grade="B")
    for run, scores in [
        (Run(pd.Timestamp("2024-02-29"), "m1"), loans.assign(pd=0.0)),
        (Run(MARCH, "m1"), earlier),
        (Run(APRIL, "m2"), loans),
    ]:
        ties = partial(TieScores, TIES, arrows_of(TIES, BLAME))
        publish(db, run, partial(Scored, scores, parties), ties)
    publish_history(db, history)
    Portfolio(folder).exposures()
    return db


REASONS = ["thin margin", "young"]
MEMBERS = [
    (FIRST, "A", "Acme", 0.4, "C", 0.5, None, 100),
    (FIRST, "B", None, 0.1, "B", 0.2, None, 500),
    (FIRST, "C", None, 0.04, "B", 0.12, None, 400),
    (FIRST, "N", None, None, None, 0.001, None, None),
]
STEADY = [
    (SECOND, "2024-03-31", "start", 3, None, ""),
    (SECOND, "2024-04-30", "continuation", 3, 1, ""),
]
CIRCLES = """nodes => nodes.map(node => {
  const circle = node.querySelector('.b-outline'), lines = [...node.querySelectorAll('text')];
  const caption = lines.map(line => line.textContent).join(' ').trim();
  return [caption, circle.getAttribute('fill'), Number(circle.getAttribute('r'))];
})"""
ANSWERS = {
    ("grades", None): [
        ("A", 2, 0.02, 110, 0, "2024-04-30", "m2"),
        ("B", 3, 0.08, 900, 2, "2024-04-30", "m2"),
        ("C", 1, 0.4, 100, 1, "2024-04-30", "m2"),
        ("default", 1, 1, 7000, 0, "2024-04-30", "m2"),
    ],
    ("borrower", None): [
        ("A", "A1", 100, "current", None, None, 0.4, "C", REASONS),
        ("A", "A0", None, "closed", None, None, None, None, None),
    ],
    ("borrower", "C"): [("C", "C1", 400, "current", None, None, 0.04, "B", REASONS)],
    ("borrower", "X"): [("X", "X1", 7000, "default", None, "2024-04-01", None, None, None)],
    ("worsened", None): [
        ("A1", "A", "2024-03-31", 0.1, 0.4, "B", "C", "thin margin"),
        ("B1", "B", "2024-03-31", 0.05, 0.1, "B", "B", "thin margin"),
    ],
    # A's payments and its guarantee make one arrow: 1 - 0.5 x 0.8.
    ("who_endangers", None): [
        ("B", "X", None, "customer", 0.4, 0.25, 1, "2024-04-01"),
        ("B", "A", "Acme", "customer", 0.3, 0.6, 0.5, None),
        ("B", "C", None, "supplier", 0.02, 0.3, 0.12, None),
    ],
    ("who_endangers", "D1"): [("D", "C", None, "customer", 0, 0.04, 0.12, None)],
    # The chain through B beats A's own tie to C, and the one on to D is under 1%.
    ("takes_down", None): [("A", "B", None, 0.6, 1, 500), ("A", "C", None, 0.24, 2, 400)],
    ("takes_down", "C"): [("C", "B", None, 0.3, 1, 500), ("C", "D", None, 0.04, 1, 50)],
    ("takes_down", "E"): [],
    # A: 500 x (1 - 0.5 x 0.8) + 400 x 0.1. X has failed already.
    ("key_parties", None): [
        ("A", "Acme", 0.5, 2, 340, 170),
        ("B", None, 0.2, 2, 160.5, 32.1),
        ("C", None, 0.12, 2, 152, 18.24),
        ("N", None, 0.001, 1, 60, 0.06),
    ],
    ("riskiest_communities", None): [
        (FIRST, 4, 4, 0.16, 0.175, 1000, 106, 0.5),
        (SECOND, 3, 2, 0.02, 0, 110, 2.3, 1),
    ],
    ("community", None): [("A", *member) for member in MEMBERS],
    ("community", "C1"): [("C", *member) for member in MEMBERS],
    ("community", str(FIRST)): [(str(FIRST), *member) for member in MEMBERS],
    ("community_history", None): [
        (FIRST, "2024-03-31", "start", 2, None, ""),
        (FIRST, "2024-04-30", "growth", 4, 0.5, ""),
    ],
    ("community_history", "E"): STEADY,
    ("community_history", "X"): [],
    ("community_history", str(SECOND)): STEADY,
    ("guarantee_circles", None): [
        (["A", "B", "C"], 0, 1000, 0.4),
        (["D", "E"], 0, 110, 0.03),
    ],
    # B has half of its inflow from X, and D all of its own from C.
    ("connected_groups", None): [("X", list("XBCAED"), 8, 7, 8110, 7000, 0.4)],
}


def test_each_query_gives_the_exact_answer_and_changes_nothing(book):
    assert {name for name, _ in ANSWERS} == set(questions())
    assert {asked: run(book, *asked) for asked in ANSWERS} == ANSWERS
    for name in questions():
        plan = book.driver.execute_query(f"EXPLAIN {query_text(name)}", database_=book.name)
        assert plan.summary.query_type == "r"
    assert book.driver.execute_query("CALL gds.graph.list()").records == []
    for name in {name for name, about in ANSWERS if about}:
        assert [row["rank"] for row in records(book, name, "nobody")] == ["Unknown id"]


def test_arrows_point_the_way_of_a_failure_and_show_its_chance(book):
    assert drawn(book, "who_endangers", "B") == ["A>B 0.6", "C>B 0.3", "X>B 0.25"]
    # The second is a guarantee that C gave to A.
    assert drawn(book, "who_endangers", "C") == ["A>C 0.1", "B>C 0.4"]
    assert drawn(book, "takes_down", "C") == ["C>B 0.3", "C>D 0.04"]
    assert drawn(book, "community", "A") == ["A>B 0.6", "B>C 0.4", "C>B 0.3", "N>A 0.6", "N>A PAID"]
    assert len(drawn(book, "guarantee_circles")) == 5


def test_browse_gives_the_table_marks_the_party_and_refuses_an_unknown_id(book, folder):
    marked = "MATCH (party:RiskgraphAsked) RETURN party.id"
    for about, party in [("A", "A"), ("B2", "B")]:
        found = browse(folder, "who_endangers", about, launch=False)
        assert [row[0] for row in book.driver.execute_query(marked).records] == [party]
    assert [row["counterparty"] for row in found.rows] == ["X", "A", "C"]
    assert "Acme" in found.summary()
    assert "first" not in found.summary()
    cut = replace(found, rows=found.rows[:2])
    assert "These are the first 2 of 3 rows." in cut.summary()
    with pytest.raises(InputError, match=r"no party, loan or community 'b2'\. Did you mean 'B2'"):
        browse(folder, "takes_down", "b2", launch=False)


def test_browser_colours_the_drawing_and_its_table_can_be_read(
    book, folder, server_address, chromium
):
    query = browse(folder, "who_endangers", "B", launch=False).query
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NEO4J_URI")
        address = browser_address(server_address.home.parents[1], query)
    with opened(chromium, address.url) as page:
        sign_in(page, server_address.password)
        page.get_by_test_id("editor-Run").click()
        page.locator("g.node").first.wait_for()
        circles = page.locator("g.node").evaluate_all(CIRCLES)
        arrows = page.locator("g.relationship text").all_text_contents()
        page.get_by_test_id("cypherFrameSidebarTable").first.click()
        page.get_by_text("3 of 3").wait_for()
        heights = page.locator("tbody tr").evaluate_all("rows => rows.map(row => row.offsetHeight)")
        settings = json.loads(page.evaluate("localStorage['neo4j.settings']"))
    red, orange = "rgb(143,32,24)", "rgb(240,150,70)"
    assert sorted(circles) == [
        ["Acme A", orange, 35],
        ["B", orange, 50],
        ["C", orange, 35],
        ["X", red, 35],
    ]
    assert sorted(arrows) == ["0.25", "0.3", "0.6"]
    assert len(heights) == 3
    assert max(heights[:-1]) < 100
    assert settings["autoComplete"] is False


def test_a_party_is_coloured_by_the_higher_of_its_pds_and_one_in_default_has_no_contagion(book):
    query = "MATCH (party:RiskgraphParty) RETURN party.id, labels(party), party.contagion"
    rows = {row[0]: row for row in book.driver.execute_query(query).records}
    levels = {
        level: sorted(party for party, row in rows.items() if label in row[1])
        for level, label in RISK_LABELS.items()
    }
    assert levels == {"low": ["D", "N"], "medium": ["E"], "high": list("ABC"), "default": ["X"]}
    assert rows["X"][2] is None


def test_arrows_and_colours_hold_no_party_in_a_book_that_is_replaced(book, folder):
    (folder / "payments.csv").write_text("payer,payee,amount,date\nA,B,1,2024-04-30")
    Portfolio(folder).load(replace=True)
    left = "MATCH (node) WHERE node.id = 'N' OR EXISTS { (node)-[:ENDANGERS]-() } RETURN node"
    assert book.driver.execute_query(left).records == []


def test_queries_find_nothing_in_an_empty_database(db):
    assert [name for name in questions() if run(db, name)] == []


@pytest.mark.parametrize("party", ["O'Hara", 'a"b', "back\\", "\\u0022", "Żuk//;", "A&B #1", "\\&"])
def test_an_id_stays_text(db, party):
    db.driver.execute_query(
        "CREATE (:RiskgraphParty {id: $id})-[:BORROWED]->(:RiskgraphLoan {id: 'L1'})", id=party
    )
    assert [row[:2] for row in run(db, "borrower", party)] == [(party, "L1")]
