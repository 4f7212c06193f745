"""Every shipped query, as `browse` puts it in the editor, on a book small enough to draw.

N -> A -> B -> C -> D      payments; N does not borrow, and X, who has defaulted, pays B
A => B <=> C => A, D <=> E  guarantees; E and F own each other; those of C and D have ended
"""

import pandas as pd
import pytest

from riskgraph import Portfolio
from riskgraph.network.communities.history import follow, publish_history
from riskgraph.store.scores import Run, publish
from riskgraph.workflows.browse import query_text, questions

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
HISTORY = follow(
    {
        MARCH: pd.Series([0, 0, 1, 1, 1], list("ABDEF")),
        APRIL: pd.Series([0, 0, 0, 0, 1, 1, 1], list("ABCNDEF")),
    }
)
FIRST, SECOND = HISTORY.members[["A", "D"]].tolist()


def run(db, name, about=None):
    """The rows, with a path as the ids along it."""
    records = db.driver.execute_query(query_text(name, about), database_=db.name).records
    return [
        tuple(" ".join(n["id"] for n in v.nodes) if k == "path" else v for k, v in record.items())
        for record in records
    ]


def load(folder):
    (folder / "riskgraph.toml").write_text(SETTINGS)
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text("\n".join(text.split()), encoding="utf-8")
    Portfolio(folder).load()
    Portfolio(folder).exposures()


@pytest.fixture
def book(db, tmp_path):
    load(tmp_path)
    loans = LOANS.assign(community=LOANS["party_id"].map(HISTORY.members))
    parties = HISTORY.members.to_frame().join(
        LOANS.groupby("party_id")[["pd", "grade", "contagion"]].max()
    )
    parties = parties.rename_axis("party_id").reset_index()
    earlier = loans.assign(pd=[0.1, 0.05, 0.2, 0.04, 0.5, 0.5], grade="B")
    publish(db, Run(pd.Timestamp("2024-02-29"), "m1"), loans.assign(pd=0.0), parties, TIES)
    publish(db, Run(MARCH, "m1"), earlier, parties, TIES)
    publish(db, Run(APRIL, "m2"), loans, parties, TIES)
    publish_history(db, HISTORY)
    return db


REASONS = ["thin margin", "young"]
EDGES = [
    (FIRST, "B", "C", 0.4, 0.3, "B C"),
    (FIRST, "N", "A", 0.6, 0, "N A"),
    (FIRST, "A", "B", 0.5, 0.005, "A B"),
    (FIRST, "A", "B", 0.2, 0, "A B"),
    (FIRST, "C", "A", 0, 0.1, "C A"),
]
STEADY = [
    (SECOND, "2024-03-31", "start", 3, None, ""),
    (SECOND, "2024-04-30", "continuation", 3, 1, ""),
]
ANSWERS = {
    ("grades", None): [
        ("A", 2, 0.02, 110, 0, "2024-04-30", "m2"),
        ("B", 3, 0.08, 900, 2, "2024-04-30", "m2"),
        ("C", 1, 0.4, 100, 1, "2024-04-30", "m2"),
        ("default", 1, 1, 7000, 0, "2024-04-30", "m2"),
    ],
    ("borrower", None): [
        ("A", "A1", 100, "current", None, None, 0.4, "C", REASONS, "A A1"),
        ("A", "A0", None, "closed", None, None, None, None, None, "A A0"),
    ],
    ("borrower", "C"): [("C", "C1", 400, "current", None, None, 0.04, "B", REASONS, "C C1")],
    ("borrower", "X"): [("X", "X1", 7000, "default", None, "2024-04-01", None, None, None, "X X1")],
    ("worsened", None): [
        ("A1", "A", "2024-03-31", 0.1, 0.4, "B", "C", "thin margin"),
        ("B1", "B", "2024-03-31", 0.05, 0.1, "B", "B", "thin margin"),
    ],
    ("who_endangers", None): [
        ("B", "X", "customer", 0.25, None, "2024-04-01", "B X"),
        ("B", "A", "customer", 0.5, 0.4, None, "B A"),
        ("B", "A", "Guarantee", 0.2, 0.4, None, "B A"),
        ("B", "C", "supplier", 0.3, 0.04, None, "B C"),
    ],
    ("who_endangers", "D"): [("D", "C", "customer", 0.04, 0.04, None, "D C")],
    # The chain through B beats A's own tie to C, and the one on to D is under 1%.
    ("takes_down", None): [("A", "B", 0.5, 1, 500, "A B"), ("A", "C", 0.2, 2, 400, "A B C")],
    ("takes_down", "C"): [("C", "B", 0.3, 1, 500, "C B"), ("C", "D", 0.04, 1, 50, "C D")],
    # A: 500 x (1 - 0.5 x 0.8) + 400 x 0.1. X has failed already.
    ("key_parties", None): [
        ("A", 0.4, 2, 340),
        ("B", 0.1, 2, 160.5),
        ("C", 0.04, 2, 152),
        ("N", None, 1, 60),
    ],
    ("riskiest_communities", None): [
        (FIRST, 4, 4, 0.16, 0.175, 1000, 106, 0.5),
        (SECOND, 3, 2, 0.02, 0, 110, 2.3, 1),
    ],
    ("community", None): EDGES,
    ("community", "C"): EDGES,
    ("community", str(FIRST)): EDGES,
    ("community_history", None): [
        (FIRST, "2024-03-31", "start", 2, None, ""),
        (FIRST, "2024-04-30", "growth", 4, 0.5, ""),
    ],
    ("community_history", "E"): STEADY,
    ("community_history", str(SECOND)): STEADY,
    ("guarantee_circles", None): [
        (["A", "B", "C"], 1000, 0.4, "A B C A"),
        (["D", "E"], 110, 0.03, "D E D"),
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
        assert run(book, name, "nobody") == []


def test_queries_find_nothing_in_an_empty_database(db):
    assert [name for name in questions() if run(db, name)] == []


@pytest.mark.parametrize("party", ["O'Hara", 'a"b', "back\\", "\\u0022", "Żuk//;", "A&B #1", "\\&"])
def test_an_id_stays_text(db, party):
    db.driver.execute_query(
        "CREATE (:RiskgraphParty {id: $id})-[:BORROWED]->(:RiskgraphLoan {id: 'L1'})", id=party
    )
    assert [row[:2] for row in run(db, "borrower", party)] == [(party, "L1")]
