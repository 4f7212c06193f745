"""Groups of connected clients, against networkx and on a book small enough to draw."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from riskgraph.workflows.browse import query_text
from workflows.projects import answer, project, query, read, run

SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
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
weight = "weight"
date = "date"
"""


def loans_of(firms, amounts, defaulted=None):
    columns = {"firm": firms, "opened": "2022-01-01", "defaulted": defaulted, "amount": amounts}
    return pd.DataFrame({"loan": [f"L{firm}" for firm in firms]} | columns)


def test_each_tie_says_why_and_lone_and_defaulted_borrowers_count(db, tmp_path):
    loans = loans_of(list("ABCDEZ"), [10, 20, 30, 40, 50, 900], [None, "2023-01-05", *[None] * 4])
    paid = [("N", "C", 50), ("E", "C", 25), ("A", "C", 25), ("N", "D", 9), ("Z", "clerk", 5)]
    payments = pd.DataFrame(paid, columns=["payer", "payee", "amount"]).assign(date="2023-06-30")
    linked = [("H", "A", "Owns", 60), ("H", "B", "Owns", 100), ("H", "E", "Owns", 5)]
    links = pd.DataFrame(
        [*linked, ("E", "Z", "referral", 1)], columns=["source", "target", "kind", "weight"]
    ).assign(date="2022-01-01")
    portfolio = project(tmp_path, SETTINGS, loans=loans, payments=payments, links=links)
    found = answer(tmp_path, "exposures", "--out", "groups.csv")
    table = read(tmp_path / "groups.csv")
    assert table[["group", "members", "exposure", "exposure_in_default"]].to_numpy().tolist() == [
        ["Z", "Z", 900, 0],
        ["D", "D; C", 70, 0],
        ["E", "E", 50, 0],
        ["B", "B; A", 30, 20],
    ]
    assert read(tmp_path / "groups_ties.csv")["why"].tolist() == [
        "control: H -> A (Owns, 60%)",
        "control: H -> B (Owns, 100%)",
        "dependence: N pays 50% of the inflow of C",
        "dependence: N pays 100% of the inflow of D",
    ]
    assert table["ties"][3] == "control: H -> A (Owns, 60%); control: H -> B (Owns, 100%)"
    assert "referral (1)" in found["notes"][1]
    assert "6 borrowers form 4 groups" in run(tmp_path, "exposures").stdout

    (tmp_path / "riskgraph.toml").write_text(SETTINGS + '[groups]\nlinks = ["Referral"]')
    assert portfolio.exposures().groups["members"].tolist() == ["Z; E", "D; C", "B", "A"]
    assert "0 groups" not in portfolio.exposures("2021-12-31").summary()


def expected_groups(payments, links, borrowers, day):
    year = payments[payments["date"].between(day - pd.DateOffset(years=1), day, "right")]
    sums = year.groupby(["payer", "payee"])["amount"].sum()
    main = sums[sums >= sums.groupby("payee").transform("sum") / 2].index
    graph = nx.Graph([pair for pair in main if pair[0] != "state"])
    graph.add_edges_from(links[links["date"] <= day][["source", "target"]].to_numpy())
    graph.add_nodes_from(borrowers)
    return {frozenset(group & set(borrowers)) for group in nx.connected_components(graph)} - {
        frozenset()
    }


def test_groups_are_those_of_networkx_on_each_date_and_of_browser(db, tmp_path):
    random, firms = np.random.default_rng(0), [f"F{number:03}" for number in range(200)]
    days = pd.date_range("2022-01-01", "2023-12-31")

    def pairs(count, *ends):
        table = pd.DataFrame({end: random.choice(firms, count) for end in ends})
        return table.assign(date=random.choice(days, count))[table[ends[0]] != table[ends[1]]]

    payments = pairs(1800, "payer", "payee")
    payments["amount"] = random.integers(1, 99, len(payments))
    grants = {"payer": "state", "payee": firms[::2], "date": days[-1], "amount": 500}
    payments = pd.concat([payments, pd.DataFrame(grants)])
    links = pairs(30, "source", "target").assign(kind="guarantee", weight=1)
    loans = loans_of(firms[:150], random.integers(1, 10_000, 150))
    portfolio = project(tmp_path, SETTINGS, loans=loans, payments=payments, links=links)
    for day in ("2023-03-31", None):
        groups = portfolio.exposures(day).groups
        expected = expected_groups(payments, links, firms[:150], pd.Timestamp(day or days[-1]))
        assert {frozenset(members.split("; ")) for members in groups["members"]} == expected
        assert 20 < len(expected) < 140
        assert groups["exposure"].sum() == pytest.approx(loans["amount"].sum())
    shown = ["group", "parties", "loans", "exposure"]
    browser = query(db, query_text("connected_groups"))
    assert browser[shown].to_numpy().tolist() == groups[shown].head(25).to_numpy().tolist()
