"""What earlier releases stored opens whole. The folders here are generated, and final."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from neo4j import time

from deployment.engines import assert_exported_alike
from riskgraph import Portfolio, RiskgraphError, load_model
from riskgraph.intake.tables import attributes
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.scorer import open_scorer
from riskgraph.store.catalog import read_header
from workflows.projects import query, read

NODES = """
UNWIND $nodes AS node
CREATE (made:$(node[0])) SET made = node[1]
WITH collect(made) AS made
UNWIND $ties AS tie
WITH made[tie[0]] AS source, made[tie[1]] AS target, tie
CREATE (source)-[link:$(tie[2])]->(target) SET link = tie[3]
"""


def untagged(value):
    for kind in (time.Date, time.DateTime):
        if f"${kind.__name__}" in value:
            return kind.from_iso_format(value[f"${kind.__name__}"])
    return value


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda p: p.name
)
def test_a_stored_book_and_model_give_their_scores_again(db, tmp_path, stored):
    for name in ("book", "party", "loan", "rows", "run"):
        db.write(f"store/unique_{name}")
    text = gzip.decompress((stored / "graph.json.gz").read_bytes())
    query(db, NODES, **json.loads(text, object_hook=untagged))
    shutil.copy(stored / "riskgraph.toml", tmp_path)
    shutil.copytree(stored / "state", tmp_path / ".riskgraph")
    portfolio, expected = Portfolio(tmp_path), read(stored / "scores.csv.gz")

    assert portfolio.history()["pd"].tolist() == expected["pd"].tolist()
    compared = ["loan_id", "pd", "decision", "grade", "contagion", "expected_return"]
    pd.testing.assert_frame_equal(portfolio.score()[compared], expected[compared], atol=1e-6)
    staged = portfolio.ecl().loans.set_index("loan_id")
    assert staged["score"][expected["loan_id"]].tolist() == pytest.approx(expected["pd"], abs=1e-6)
    assert staged["ecl"].between(0, staged["exposure"] * staged["lgd"]).all()
    assert all(Registry(tmp_path).trial(model).columns for model in portfolio.models()["model"])

    _assert_it_exports(portfolio)

    later = 'replace(book.catalog, $date, \'"date":"2030-01-31"\')'
    date = f'"date":"{read_header(db).catalog.date}"'
    query(db, f"MATCH (book:RiskgraphBook) SET book.catalog = {later}", date=date)
    for command in (portfolio.score, portfolio.stress, portfolio.ecl):
        with pytest.raises(RiskgraphError, match=r"stops on .* goes on to 2030-01-31"):
            command()

    query(db, "MATCH (book:RiskgraphBook) SET book.format = 99")
    with pytest.raises(RiskgraphError, match="upgrade riskgraph"):
        portfolio.score()


def _assert_it_exports(portfolio):
    """An old ensemble of a network scores applications as in training, from an export too."""
    with open_scorer(portfolio.folder, None, applications=True) as scorer:
        loans, named = scorer.view.book.loans.tail(60), scorer.settings.loans
        ids = {named.id: loans["id"], named.borrower: loans["borrower"]}
        applications = attributes(loans).assign(**ids).reset_index(drop=True)
        scorer, rows = application_rows(scorer, applications, None)
        as_in_training = scorer.probabilities(rows, scorer.features(rows), share=False)
    scores = assert_exported_alike(portfolio, portfolio.folder / "m.riskgraph", applications, 2)
    assert scores["pd"].tolist() == pytest.approx(as_in_training, abs=1e-9)
    with pytest.raises(RiskgraphError, match="train a scorecard"):
        portfolio.export(portfolio.folder / "m.sql")


def test_a_released_export_gives_its_decisions_again():
    exports = sorted(Path(__file__).parent.glob("*/model.riskgraph"))
    if not exports:
        pytest.skip("no release has had exports")
    for path in exports:
        scores = load_model(path).score(path.with_name("applications.csv"))
        expected = read(path.with_name("decisions.csv.gz"))
        compared = ["loan_id", "pd", "decision", "grade", "reason_1"]
        pd.testing.assert_frame_equal(scores[compared], expected[compared], atol=1e-9)
