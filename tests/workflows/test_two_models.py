"""Two questions, two models, and their sign-off. The tests follow one another."""

import re

import numpy as np
import pandas as pd
import pytest

from chromium import layout_faults
from riskgraph import Portfolio
from riskgraph.pipeline.registry import Registry
from workflows.projects import answer, project, read, refusal, run

SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "client"
opened = "opened"
closed = "closed"

[[history]]
file = "tape.csv"
loan = "loan"
date = "month"

[default]
days_past_due = "days_late"

[model]
kind = "scorecard"
horizon_months = 6
snapshots = 3
"""
MONTHS = pd.date_range("2021-01-31", periods=30, freq="ME")


def tape_book(count=900):
    """Loans that fall behind month by month before they default. Clients have two each."""
    random = np.random.default_rng(0)
    debt, first = random.normal(size=count).round(2), random.integers(0, 27, count)
    trouble = first + random.geometric(0.02 * np.exp(0.8 * debt).clip(max=10))
    loans = pd.DataFrame({"loan": [f"L{n}" for n in range(count)], "debt": debt})
    loans = loans.assign(client=np.arange(count) // 2, opened=MONTHS[first] - pd.Timedelta(days=9))
    last = np.minimum(first + 14, trouble + 4)
    loans["closed"] = MONTHS[last.clip(max=29)].where(last < 29)
    month = np.arange(30)
    loan, month = np.nonzero((month >= first[:, None]) & (month <= last[:, None]))
    late = 30 * (month - trouble[loan] + 1).clip(min=0)
    tape = {"loan": loans["loan"].to_numpy()[loan], "month": MONTHS[month], "days_late": late}
    return {"loans": loans, "tape": pd.DataFrame(tape)}


BOOK = tape_book()
NEW = pd.DataFrame({"loan": ["a", "b"], "client": ["x", "x"], "debt": [-1.0, 1.5]})


@pytest.fixture(scope="module")
def folder(module_db, tmp_path_factory):
    return project(tmp_path_factory.mktemp("tape"), SETTINGS, **BOOK).folder


@pytest.fixture(scope="module")
def trained(folder):
    return answer(folder, "train", "--no-graph", "--export", "table.csv")


def names(trained):
    return [trained["models"][scoring]["model"] for scoring in ("monitoring", "application")]


def serving(folder):
    portfolio = Portfolio(folder)
    return [portfolio.score()["model"][0], portfolio.score(NEW)["model"][0]]


def test_open_loans_and_applications_each_have_their_model(folder, trained):
    book, new = Portfolio(folder).score(), Portfolio(folder).score(NEW)
    stamps = [
        s.loc[0, ["model", "scoring", "horizon_months", "as_of"]].tolist() for s in (book, new)
    ]
    assert stamps == [
        [trained["model"], "monitoring", 6, "2023-06-30"],
        [names(trained)[1], "application", 6, "2023-06-30"],
    ]
    late = BOOK["tape"].query("month == month.max() and days_late >= 60")["loan"]
    behind = book["loan_id"].isin(late)
    assert book["pd"][behind].min() > 2 * book["pd"][~behind].median()
    assert new["pd"][0] < new["pd"][1]


def test_both_are_reported_on_one_page(folder, trained):
    page = (folder / "report.html").read_text(encoding="utf-8")
    ids = re.findall(r'\sid="([^"]*)"', page)
    assert all(name in page for name in names(trained))
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]*)', page)) <= set(ids)
    points = [read(folder / f"{prefix}scorecard.csv") for prefix in ("monitoring-", "")]
    assert [table["model"][0] for table in points] == names(trained)


def test_the_joined_report_of_two_scorecards_fits_a_phone_and_a4(chromium, folder, trained):
    assert layout_faults(chromium, folder / "report.html") == []


def test_the_test_pools_a_borrowers_loans_as_score_does(folder, trained):
    def pds_of_a_borrower(table, *keys):
        return table.groupby(["borrower_id", *keys])[table.columns[-1]].nunique().max()

    columns = ["borrower_id", "snapshot", "held_out_pd"]
    assert pds_of_a_borrower(read(folder / "table.csv")[columns], "snapshot") == 1
    assert pds_of_a_borrower(Portfolio(folder).score()[["borrower_id", "pd"]]) == 1
    assert pds_of_a_borrower(read(folder / "application-table.csv")[columns], "snapshot") == 2
    assert pds_of_a_borrower(Portfolio(folder).score(NEW)[["borrower_id", "pd"]]) == 2


def test_retraining_challenges_each_model(folder, trained):
    verdicts = answer(folder, "refresh", "--retrain")["challenges"]
    assert [each["old_model"] for each in verdicts] == names(trained)
    assert [each["new_auc"] for each in verdicts] == [pytest.approx(v["old_auc"]) for v in verdicts]


@pytest.mark.parametrize("informative", [True, False])
def test_a_model_without_a_rival_gets_a_verdict(folder, trained, monkeypatch, informative):
    registry = Registry(folder)
    registry.use("default", names(trained)[1:])
    if not informative:
        monkeypatch.setattr("riskgraph.pipeline.training.challenge.CHANCE", 1)
    refreshed = Portfolio(folder).refresh(retrain=True)
    first, second = refreshed.to_dict()["challenges"]
    assert (first["scoring"], first["old_model"], first["old_auc"]) == ("monitoring", None, None)
    assert (first["replaced"], second["old_model"]) == (informative, names(trained)[1])
    assert refreshed.scoring.model.scoring == ("monitoring" if informative else "application")
    assert f"{first['new_auc']:.4f}" in refreshed.summary()
    registry.use("default", names(trained))


def test_new_models_wait_for_approval_and_roll_back_together(folder, trained):
    assert "No model is waiting" in refusal(folder, "approve")
    (folder / "riskgraph.toml").write_text(SETTINGS + "approval = true\nseed = 1\n")
    report, new = (folder / "report.html").read_bytes(), answer(folder, "train", "--no-graph")
    assert new["waiting"] and new["report"].endswith("waiting-report.html")
    assert (serving(folder), (folder / "report.html").read_bytes()) == (names(trained), report)
    assert answer(folder, "refresh")["waiting"] == names(new)
    assert "never approved" in refusal(folder, "rollback", new["model"])

    assert "approved by Ada" in run(folder, "approve", new["model"], "--by", "Ada").stdout
    assert serving(folder) == names(new)
    assert not (folder / "waiting-report.html").exists()
    listed = Portfolio(folder).models().query("current")
    assert listed[["model", "approved_by"]].to_numpy().tolist() == [[n, "Ada"] for n in names(new)]
    age = pd.Timestamp.now("UTC") - pd.to_datetime(listed["approved_at"])
    assert (age < pd.Timedelta(minutes=10)).all()

    assert answer(folder, "rollback")["models"] == names(trained) == serving(folder)
    assert answer(folder, "rollback", new["model"])["models"] == names(new)


def test_one_model_serves_where_the_book_cannot_support_the_other(folder):
    (folder / "riskgraph.toml").write_text(
        SETTINGS.replace('opened = "opened"', 'ignore = "opened"')
    )
    Portfolio(folder).load(replace=True)
    training = Portfolio(folder).train(graph=False)
    assert list(training.models) == ["monitoring"]
    assert re.search("no application model.*set .loans. opened", training.summary())
    assert serving(folder) == [training.findings.version] * 2
    assert 0 in training.findings.funnel.values()
    assert not re.search(r"^ +0  |network", training.summary(), re.MULTILINE)


def test_scores_say_so_when_open_loans_keep_the_pd_of_their_opening(folder):
    loans = BOOK["loans"]
    bad = loans["loan"].isin(BOOK["tape"].query("days_late > 90")["loan"])
    loans.assign(bad=(bad * 1).where(loans["closed"].notna())).to_csv(
        folder / "loans.csv", index=False
    )
    undated = (
        SETTINGS[: SETTINGS.index("[[history]]")] + 'outcome = "bad"\n[model]\nkind = "scorecard"'
    )
    (folder / "riskgraph.toml").write_text(undated)
    Portfolio(folder).load(replace=True)
    assert (
        "does not date its defaults"
        in answer(folder, "train", "--no-graph")["missing"]["monitoring"]
    )
    assert "that of the loan's opening" in answer(folder, "score", "--out", "scores.csv")["note"]
    history = Portfolio(folder).history()
    assert set(history["scoring"]) == {"application"} and history["horizon_months"].isna().all()


def test_a_pooled_pd_that_rose_as_a_safer_loan_closed_blames_no_loan(db, tmp_path, monkeypatch):
    # Application models of format 1 pool a borrower's loans.
    monkeypatch.setattr("riskgraph.pipeline.training.study.shares_pd", lambda _: True)
    monkeypatch.setattr("riskgraph.pipeline.watchlist.LEAPS", {1: 0.001})
    portfolio = project(tmp_path, SETTINGS + 'scoring = "application"\n', **BOOK)
    portfolio.train(graph=False)
    loans = BOOK["loans"].copy()
    scored = loans[loans["loan"].isin(portfolio.score()["loan_id"])].sort_values("debt")
    loans.loc[scored.index[scored.duplicated("client", keep="last")], "closed"] = MONTHS[-1]
    loans.to_csv(tmp_path / "loans.csv", index=False)
    because = portfolio.refresh().watchlist["because"]
    assert set(because) == {"The borrower's open loans are riskier on average"}
