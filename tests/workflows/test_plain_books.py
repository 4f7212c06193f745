"""Books of loans alone: leaks, scorecards, the factor network, returns, drift and rollback."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from riskgraph import RiskgraphError
from riskgraph.pipeline.migrations import FORMAT
from workflows.projects import PLAIN, answer, plain_loans, project, query, read, refusal, run


def test_ids_and_leaks_are_left_out_and_ids_stay_text(db, tmp_path):
    loans = plain_loans()
    loans["written_off"] = loans["bad"].fillna(0) * 100
    loans["row"] = loans["bad"].fillna(0).rank(method="first")
    loans.loc[loans["bad"].isna().idxmax(), "loan"] = "=1+1"
    project(tmp_path, PLAIN, loans=loans)
    trained = answer(tmp_path, "train", "--scorecard", "points.csv")
    assert {"debt", "margin"} <= set(read(tmp_path / "points.csv")["feature"])
    assert set(trained["left_out"]) == {"written_off", "row"}
    assert 0.75 < trained["auc"] < 0.9
    answer(tmp_path, "score", "--out", "scores.csv")
    running = loans["loan"][loans["bad"].isna()].replace("=1+1", "'=1+1")
    assert sorted(read(tmp_path / "scores.csv")["loan_id"]) == sorted(running)
    assert "no dates" in refusal(tmp_path, "score", "--out", "s.csv", "--as-of", "2020-01-01")
    assert "no exposure" in answer(tmp_path, "stress", "=1+1")["notes"][0]


@pytest.mark.parametrize("defaults", [0, 4])
def test_too_few_defaults_get_a_sentence(db, tmp_path, defaults):
    loans = plain_loans(200).assign(bad=[1] * defaults + [0] * (200 - defaults))
    project(tmp_path, PLAIN, loans=loans)
    assert f"{defaults} bad" in refusal(tmp_path, "train")
    assert "no model yet" in refusal(tmp_path, "score", "--out", "s.csv")


def test_records_that_may_follow_the_default_are_refused(db, tmp_path):
    loans = plain_loans(200)
    loans["failed"] = pd.Series("2024-01-31", loans.index).where(loans["bad"].eq(1).fillna(False))
    events = '[events]\nfile = "suits.csv"\nparty = "loan"\ndate = "failed"\n'
    suits = loans[["loan", "failed"]].dropna()
    project(tmp_path, f'{PLAIN}defaulted = "failed"\n{events}', loans=loans, suits=suits)
    assert "set [loans] opened" in refusal(tmp_path, "train")


def test_a_scorecard_with_fixed_bins_grades_and_an_anchor(db, tmp_path):
    model = '[model]\nkind = "scorecard"\ndefault_rate = 0.05\ngrades = {A = 0.02, B = 1}\n'
    loans = plain_loans()
    portfolio = project(tmp_path, f"{PLAIN}{model}[bins]\ndebt = [-1, 0.5]\n", loans=loans)
    portfolio.train(graph=False)
    scores = portfolio.score(loans.drop(columns="bad"))
    assert scores["pd"].mean() == pytest.approx(0.05, rel=0.1)
    assert ((scores["grade"] == "A") == (scores["pd"] < 0.02)).all()
    shouted = portfolio.score(loans.assign(sector=loans["sector"].str.upper()))
    assert shouted["pd"].equals(scores["pd"])
    assert "-1 <= debt < 0.5" in (tmp_path / "scorecard.csv").read_text()


def test_the_factor_network_is_stored_and_returns_are_forecast(db, tmp_path):
    loans = plain_loans(600)
    noise = np.random.default_rng(1).normal(size=600)
    loans["gain"] = (5 + 3 * loans["margin"] + noise).where(loans["bad"].notna())
    portfolio = project(tmp_path, f'{PLAIN}return = "gain"\n[factor_network]\n', loans=loans)
    training = portfolio.train()
    scores = portfolio.score().merge(loans, left_on="loan_id", right_on="loan")
    assert "factor network degree" in training.table()
    assert set(training.findings.returns["network"]) == {"none", "distance", "factor"}
    assert np.abs(scores["expected_return"] - 5 - 3 * scores["margin"]).mean() < 0.6
    assert query(db, "MATCH ()-[link:RESEMBLES]->() RETURN count(link) AS n")["n"].item() > 0

    loans[:100].to_csv(tmp_path / "loans.csv", index=False)
    portfolio.load(prune=True)
    assert query(db, "MATCH (loan:RiskgraphFormer) RETURN loan.id").empty


def test_a_worse_model_is_not_adopted_and_an_old_one_comes_back(db, tmp_path):
    loans = plain_loans()
    portfolio = project(tmp_path, PLAIN + 'ignore = ["debt"]\n', loans=loans)
    weak = portfolio.train(graph=False).findings.version
    weak_scores = portfolio.score()

    (tmp_path / "riskgraph.toml").write_text(PLAIN)
    better = portfolio.refresh(retrain=True)
    assert better.challenge.replaced
    assert better.watchlist["because"].str.startswith("The model changed").all()

    (tmp_path / "riskgraph.toml").write_text(PLAIN + 'ignore = ["margin", "debt"]\n')
    worse = portfolio.refresh(retrain=True)
    assert not worse.challenge.replaced
    assert worse.scoring.run.model == better.challenge.new_model
    assert portfolio.models()["current"].tolist() == [False, True, False]

    assert weak in run(tmp_path, "rollback").stdout
    assert weak in (tmp_path / "report.html").read_text()
    pd.testing.assert_frame_equal(portfolio.score(), weak_scores)


def test_retraining_adopts_no_first_model_that_does_no_better_than_chance(db, tmp_path):
    loans = plain_loans()
    loans["bad"] = loans["bad"].sample(frac=1, random_state=0).array
    portfolio = project(tmp_path, PLAIN + '[model]\nkind = "scorecard"\n', loans=loans)
    assert "no better than chance" in refusal(tmp_path, "refresh", "--retrain")
    assert portfolio.models()["current"].tolist() == [False]


def test_a_cut_off_refresh_that_replaced_the_earlier_run_keeps_its_watchlist(
    db, tmp_path, monkeypatch
):
    loans = plain_loans()
    portfolio = project(tmp_path, f'{PLAIN}[export]\nfiles = ["model.riskgraph"]\n', loans=loans)
    portfolio.train(graph=False)
    portfolio.score()
    loans.loc[loans["bad"].isna(), "debt"] += 2
    loans.to_csv(tmp_path / "loans.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr("riskgraph.workflows.export.export", lambda *_: 1 / 0)
        for _ in range(2):
            with pytest.raises(ZeroDivisionError):
                portfolio.refresh()
    assert portfolio.refresh().watchlist["because"][0].startswith("Debt went from")
    assert portfolio.refresh().watchlist.empty


def test_drift_shows_the_feature_that_moved(db, tmp_path):
    old, new = plain_loans(), plain_loans(2000, seed=1)
    portfolio = project(tmp_path, PLAIN, loans=old)
    portfolio.train(graph=False)
    new = new.assign(loan="new" + new["loan"], bad=None, debt=new["debt"] + 1.5)
    pd.concat([old, new]).to_csv(tmp_path / "loans.csv", index=False)
    drift = portfolio.refresh().drift.set_index("feature")["reading"]
    assert drift.to_dict() == {"pd": "major", "debt": "major"} | dict.fromkeys(
        ["margin", "sector"], "stable"
    )


def test_a_model_is_plain_data_and_a_newer_or_damaged_one_is_refused(db, tmp_path):
    portfolio = project(tmp_path, PLAIN, loans=plain_loans(400))
    portfolio.train(graph=False)
    (path,) = (tmp_path / ".riskgraph/models").glob("*.gz")
    saved = json.loads(gzip.decompress(path.read_bytes()))
    assert saved["format"] == FORMAT
    path.write_bytes(gzip.compress(json.dumps(saved | {"format": FORMAT + 1}).encode()))
    with pytest.raises(RiskgraphError, match="upgrade riskgraph"):
        portfolio.score()
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(RiskgraphError, match="damaged"):
        portfolio.score()


def test_a_later_file_in_another_currency_is_refused(db, tmp_path):
    roles = "".join(f'{role} = "{role}"\n' for role in ("payer", "payee", "amount", "currency"))
    settings = f'{PLAIN}[payments]\nfile = "paid*.csv"\ndate = "date"\n{roles}'
    paid = pd.DataFrame([{"payer": "a", "payee": "b", "amount": 5, "date": "2024-01-31"}])
    project(tmp_path, settings, loans=plain_loans(20), paid1=paid.assign(currency="EUR"))
    paid.assign(currency="JPY").to_csv(tmp_path / "paid2.csv", index=False)
    assert "EUR in payments, JPY in payments" in refusal(tmp_path, "load")
    assert query(db, "MATCH ()-[paid:PAID]->() RETURN paid.amounts AS a")["a"].tolist() == [[5]]
