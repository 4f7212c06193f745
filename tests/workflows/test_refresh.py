"""The scheduled refresh, through a book's months. The tests follow one another."""

import shutil

import pandas as pd
import psutil
import pytest

from riskgraph import Portfolio
from workflows.projects import answer, query, read, run, small_economy, started, write_economy


@pytest.fixture(scope="module")
def economy():
    return small_economy()


@pytest.fixture(scope="module")
def folder(module_db, economy, tmp_path_factory):
    portfolio = write_economy(economy, tmp_path_factory.mktemp("refresh"), "2023-08-31")
    portfolio.load()
    portfolio.train()
    portfolio.score()
    return portfolio.folder


def on_graph(db):
    found = query(db, "MATCH (l:RiskgraphLoan WHERE l.pd >= 0) RETURN l.id AS id, l.pd AS pd")
    return found.set_index("id")["pd"].to_dict()


def test_a_killed_refresh_leaves_the_old_scores_and_blocks_no_rerun(module_db, economy, folder):
    before = on_graph(module_db)
    write_economy(economy, folder, "2023-10-31")
    payments = economy.tables("2023-10-31")["payments"]
    late = (payments["date"].dt.month == 9) & (payments.index % 3 == 0)
    late &= payments["date"].dt.year == 2023
    payments[~late].to_csv(folder / "payments.csv", index=False)
    with started(folder, "refresh") as process:
        assert any(line.startswith("Scoring") for line in process.stderr)
        psutil.Process(process.pid).suspend()
        overlapping = run(folder, "refresh")
        process.kill()
    assert overlapping.exit_code == 75
    assert on_graph(module_db) == before


def test_the_watchlist_has_those_that_worsened_and_why(module_db, economy, folder):
    before = pd.Series(on_graph(module_db))
    result = answer(folder, "refresh")
    scores = read(folder / "scores.csv").set_index("loan_id")["pd"]
    watchlist = read(folder / "watchlist.csv").set_index("loan_id")
    assert on_graph(module_db) == scores.to_dict()
    assert (result["as_of"], result["previous"]["as_of"]) == ("2023-10-31", "2023-08-31")
    assert result["worsened"] == len(watchlist) > 0
    assert result["new"] == len(scores.index.difference(before.index))
    assert watchlist["pd_before"].tolist() == before[watchlist.index].tolist()
    assert (watchlist["pd"] > watchlist["pd_before"]).all()
    assert set((scores - before).loc[lambda rise: rise > 0.1].index) <= set(watchlist.index)
    assert watchlist["expected_loss_rise"].is_monotonic_decreasing
    hit = watchlist[watchlist["trigger"] == "counterparty"]
    assert len(hit) and all(row.counterparty in row.because for row in hit.itertuples())
    loans = economy.tables("2023-10-31")["loans"]
    named = watchlist["counterparty"][watchlist["counterparty_in_default"].eq(True)]
    assert len(named) and named.isin(loans["firm"][loans["defaulted"].notna()]).all()
    assert read(folder / "drift.csv")["feature"].tolist() == ["pd", *result["drift"]["features"]]
    assert query(module_db, "CALL gds.graph.list()").empty


def test_a_back_test_without_a_tape_spreads_each_pd_evenly(economy, folder):
    history, result = Portfolio(folder).history(), answer(folder, "backtest")
    scores = history[history["as_of"] == "2023-08-31"]
    loans = economy.tables("2023-10-31")["loans"]
    assert (
        result["defaults"]
        == scores["loan_id"].isin(loans["loan"][loans["defaulted"].notna()]).sum()
    )
    assert result["forecast_defaults"] == pytest.approx(scores["pd"].sum() * 61 / 274)


def test_a_second_refresh_finds_nothing_and_loses_no_watchlist(folder):
    earlier = (folder / "watchlist.csv").read_bytes()
    result = answer(folder, "refresh")
    assert (result["load"]["changed"], result["worsened"]) == (False, 0)
    assert [path.read_bytes() for path in (folder / "watchlists").iterdir()] == [earlier]
    assert Portfolio(folder).history()["as_of"].nunique() == 2


def test_a_refresh_that_fails_on_the_ties_writes_no_file(folder, monkeypatch):
    monkeypatch.setattr("riskgraph.workflows.score.arrows_of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Portfolio(folder).refresh(out=folder / "failed.csv")
    assert not (folder / "failed.csv").exists()


def test_scores_as_of_an_earlier_date_say_that_the_graph_keeps_its_own(module_db, folder):
    before = on_graph(module_db)
    result = answer(folder, "score", "--as-of", "2023-08-31", "--out", "august.csv")
    assert "history only" in result["note"] and on_graph(module_db) == before


def test_late_payments_give_the_scores_of_a_fresh_load(economy, folder):
    stale = read(folder / "scores.csv")["pd"]
    portfolio = write_economy(economy, folder, "2023-10-31")
    refreshed = portfolio.refresh()
    assert refreshed.loaded.changed_from.strftime("%Y-%m") == "2023-09"
    assert not refreshed.scores["pd"].equals(stale)
    assert "worsened" in refreshed.summary()
    shutil.rmtree(folder / ".riskgraph/cache")
    portfolio.load(replace=True)
    pd.testing.assert_frame_equal(portfolio.score(), refreshed.scores, check_exact=True)


def test_a_refresh_cut_off_after_its_transaction_keeps_its_watchlist(economy, folder, monkeypatch):
    portfolio = write_economy(economy, folder, "2023-11-30")
    files = [folder / "watchlist.csv", folder / "month-end.html"]
    monkeypatch.setattr("riskgraph.workflows.score.publish_history", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        portfolio.refresh()
    monkeypatch.undo()
    written = [path.read_bytes() for path in files]
    portfolio.refresh("2023-08-31", out=folder / "august/scores.csv")
    rerun = portfolio.refresh()
    assert len(rerun.watchlist) and f"{rerun.previous.as_of:%F}" == "2023-10-31"
    assert [path.read_bytes() for path in files] == written
    assert portfolio.refresh().watchlist.empty


def test_a_killed_training_leaves_the_model_as_it_was(module_db, economy, folder):
    write_economy(economy, folder).load()
    before = answer(folder, "models"), (folder / "report.html").read_bytes()
    with started(folder, "train") as process:
        while query(module_db, "CALL gds.graph.list() YIELD graphName").empty:
            assert process.poll() is None
        process.kill()
    assert (answer(folder, "models"), (folder / "report.html").read_bytes()) == before


def test_retraining_compares_on_the_same_rows(module_db, folder):
    result = answer(folder, "refresh", "--retrain")
    verdict = result["retrain"]
    assert verdict["method"] == "on the same test rows"
    assert verdict["replaced"] == (verdict["new_auc"] >= verdict["old_auc"])
    assert result["model"] == verdict["new_model" if verdict["replaced"] else "old_model"]
    assert result["model"] in (folder / "report.html").read_text()
    assert query(module_db, "CALL gds.graph.list()").empty
