"""Exports of books whose features come from a tape and from a network."""

import numpy as np
import pandas as pd
import pytest

from deployment.engines import assert_exported_alike, assert_sql_alike
from riskgraph import RiskgraphError, load_model
from workflows.projects import project, small_economy, write_economy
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


def test_a_book_with_a_network(db, tmp_path, postgresql):
    economy = small_economy(500)
    # A lender's column may have the name of a network feature, even if a group stands in for it.
    economy.parties["contagion"] = economy.parties.pop("sector")
    portfolio = write_economy(economy, tmp_path, scoring="application")
    settings = tmp_path / "riskgraph.toml"
    sections = '[thin_file]\ngroup = ["contagion"]\n[model]\nkind = "scorecard"'
    settings.write_text(settings.read_text().replace("[model]", sections))
    portfolio.load()
    assert {"contagion group", "network contagion"} <= set(portfolio.train().table())
    loans = pd.read_csv(tmp_path / "loans.csv").drop_duplicates("firm", keep="last")
    days = pd.to_timedelta(np.resize([-20, 0, 25], len(loans)), "D")
    applications = loans.assign(opened=pd.Timestamp(loans["opened"].max()) + days)
    assert_exported_alike(portfolio, tmp_path / "m.riskgraph", applications, singly=3)
    with pytest.raises(RiskgraphError, match="score it with `riskgraph score`"):
        load_model(tmp_path / "m.riskgraph").score(loans[:1].assign(opened=loans["opened"].min()))

    undated = loans.drop(columns="opened").assign(loan="new " + loans["loan"].astype(str))
    scores = portfolio.score(undated)
    assert scores["reason_1"].str.contains("defaulted|high risk|depends on").any()
    assert_sql_alike(portfolio, tmp_path / "m.sql", undated, scores, postgresql)
