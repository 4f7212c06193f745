"""Exports of books whose features come from a tape and from a network."""

import numpy as np
import pandas as pd
import pytest

from deployment.engines import assert_exported_alike, assert_sql_alike
from riskgraph import RiskgraphError, load_model
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.scorer import open_scorer
from workflows.projects import project, refusal, small_economy, write_economy
from workflows.test_two_models import MONTHS, SETTINGS, tape_book


def test_a_book_with_a_tape(db, tmp_path, postgresql):
    settings = (
        f'{SETTINGS}scoring = "application"\n[export]\nfiles = ["live.riskgraph"]\n[thin_file]\n'
    )
    portfolio = project(tmp_path, settings, **tape_book())
    portfolio.train()
    days = pd.to_timedelta(np.resize([-200, 0, 1, 20], 80), "D")
    applications = pd.DataFrame({"loan": [f"N{n}" for n in range(80)], "opened": MONTHS[-1] + days})
    applications = applications.assign(client=np.arange(80) * 6, debt=np.linspace(-2, 2, 80))
    scores = assert_exported_alike(portfolio, tmp_path / "m.riskgraph", applications, singly=4)
    assert scores["referral"].str.contains("in default on loan").any()
    with pytest.raises(RiskgraphError, match="too long past the book's date"):
        load_model(tmp_path / "m.riskgraph").score(applications.assign(opened="2024-01-01"))

    undated = applications.drop(columns="opened")
    assert_sql_alike(portfolio, tmp_path / "m.sql", undated, portfolio.score(undated), postgresql)
    portfolio.refresh()
    assert (tmp_path / "live.riskgraph").read_bytes() == (tmp_path / "m.riskgraph").read_bytes()


def test_a_book_with_a_network(db, tmp_path):
    portfolio = write_economy(small_economy(500), tmp_path)
    portfolio.load()
    portfolio.train()
    applications = pd.read_csv(tmp_path / "loans.csv", dtype=str).tail(150)
    scores = assert_exported_alike(portfolio, tmp_path / "m.riskgraph", applications, singly=3)
    assert load_model(tmp_path / "m.riskgraph").decider.reasoner.cascade
    with open_scorer(tmp_path, None, applications=True) as scorer:
        scorer, rows = application_rows(scorer, applications, None)
        as_in_training = scorer.probabilities(rows, scorer.features(rows), share=False)
    assert scores["pd"].tolist() == pytest.approx(as_in_training, abs=1e-9)
    assert "train a scorecard" in refusal(tmp_path, "export", "m.sql")
