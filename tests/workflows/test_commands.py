"""The commands, on one generated economy with contagion."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from chromium import PHONE, layout_faults, opened
from riskgraph import Portfolio
from riskgraph.workflows.working_out import work_out
from workflows.projects import answer, query, read, refusal, run, small_economy, write_economy


@pytest.fixture(scope="module")
def economy():
    return small_economy()


@pytest.fixture(scope="module")
def folder(module_db, economy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("economy")
    write_economy(economy, folder).load()
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    return answer(folder, "train", "--export", "table.csv")


@pytest.fixture(scope="module")
def scores(folder, trained):
    answer(folder, "score", "--out", "scores.csv")
    return read(folder / "scores.csv")


def test_the_reported_auc_is_that_of_the_exported_test_rows(folder, trained):
    table = read(folder / "table.csv")
    test, train = (table[table["part"] == part] for part in ("test", "train"))
    assert trained["auc"] == pytest.approx(roc_auc_score(test["label"], test["held_out_pd"]))
    assert trained["auc"] > trained["auc_without_network"] + 0.02
    assert trained["out_of_time"]
    last_outcome = pd.Timestamp(train["snapshot"].max()) + pd.offsets.MonthEnd(9)
    assert last_outcome <= pd.Timestamp(test["snapshot"].min())
    assert "rating" not in table
    assert trained["model"] in (folder / "report.html").read_text()


def test_scores_cover_the_open_loans_and_agree_with_the_cutoff(economy, trained, scores):
    loans = economy.tables()["loans"]
    running = loans["loan"][loans["closed"].isna() & loans["defaulted"].isna()]
    assert list(scores.columns[:4]) == ["loan_id", "borrower_id", "pd", "decision"]
    assert sorted(scores["loan_id"]) == sorted(running)
    assert ((scores["pd"] >= trained["cutoff"]) == (scores["decision"] == "reject")).all()
    assert scores["community"].notna().all()


def test_the_graph_has_the_scores_and_no_projection(module_db, scores):
    found = query(
        module_db,
        "MATCH (loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL "
        "RETURN loan.id AS loan_id, loan.pd AS pd, loan.grade AS grade ORDER BY loan_id",
    )
    assert found.to_dict("list") == scores[["loan_id", "pd", "grade"]].to_dict("list")
    assert query(module_db, "CALL gds.graph.list()").empty


def test_python_gives_the_commands_scores(folder, scores):
    assert Portfolio(folder).score()["pd"].tolist() == scores["pd"].tolist()
    assert Portfolio(folder).history()["pd"].tolist() == scores["pd"].tolist()


def test_an_analyst_can_query_the_graph(folder, scores):
    with Portfolio(folder).graph() as gds:
        found = gds.run_cypher("MATCH (loan:RiskgraphLoan) RETURN max(loan.pd) AS worst")
    assert found["worst"].item() == scores["pd"].max()


def test_an_explanation_adds_up_to_the_score(folder, economy, scores):
    row = scores.loc[scores["contagion"].idxmax()]
    found = answer(folder, "explain", row["loan_id"])
    contributions = sum(part["contribution"] for part in found["sub_features"])
    parts = sum(party["pd_part"] for party in found["counterparties"])
    assert found["pd"] == pytest.approx(row["pd"], abs=1e-12)
    assert found["base_log_odds"] + contributions == pytest.approx(logit(row["pd"]))
    assert np.median([vote["pd"] for vote in found["votes"]]) == pytest.approx(row["pd"])
    assert 0 < parts < row["pd"]
    assert found["own_risk"] + parts == pytest.approx(row["pd"])
    ends = [economy.payments[["payer", "payee"]], economy.links[["source", "target"]]]
    pairs = {frozenset(pair) for table in ends for pair in table.to_numpy()}
    first = found["counterparties"][0]["counterparty"]
    assert frozenset([first, row["borrower_id"]]) in pairs
    assert first in run(folder, "explain", row["loan_id"]).stdout


def test_a_kept_explanation_is_the_one_that_is_worked_out(folder, scores):
    borrower = scores["borrower_id"].value_counts().index[0]
    for name in (scores["loan_id"][scores["contagion"].idxmax()], borrower):
        with mock.patch("riskgraph.workflows.working_out.work_out", side_effect=AssertionError):
            kept = Portfolio(folder).explain(name)
        afresh = work_out(folder, name, None, "default", None)[0]
        assert kept.summary() == afresh.summary()
        assert kept.score == pytest.approx(afresh.score)
        for table in ("sub_features", "votes", "counterparties"):
            pd.testing.assert_frame_equal(getattr(kept, table), getattr(afresh, table))


def test_browser_and_the_credit_file_show_the_explanation(folder, scores):
    row = scores.loc[scores["contagion"].idxmax()]
    found = answer(folder, "explain", row["borrower_id"], "--out", "credit.html")
    ties = pd.DataFrame(found["counterparties"]).groupby("counterparty")
    shown = pd.DataFrame(answer(folder, "browse", "who_endangers", row["loan_id"])["rows"])
    shown = shown.set_index("counterparty").query("share > 0")
    for column, told in [
        ("share", ties["share"].sum()),
        ("counterparty_pd", ties["counterparty_pd"].max()),
    ]:
        assert shown[column].tolist() == pytest.approx(told[shown.index].tolist(), abs=6e-4)
    page = (folder / "credit.html").read_text(encoding="utf-8")
    for expected in (shown.index[0], f"{found['pd']:.2%}", f"{found['own_risk']:.2%}"):
        assert expected in page
    assert "ends in .html" in refusal(folder, "explain", row["loan_id"], "--out", "loans.csv")
    assert scores["community"].max() < 10**7


def test_the_report_fits_a_phone_and_a4(chromium, folder, trained):
    assert layout_faults(chromium, folder / "report.html") == []
    with opened(chromium, (folder / "report.html").as_uri(), PHONE) as page:
        verdict = page.locator("#calibration .total .tag").bounding_box()
    assert verdict["x"] + verdict["width"] <= PHONE


def test_reasons_name_own_features_and_true_counterparties(folder, economy, scores):
    said = scores.melt("borrower_id", [f"reason_{k}" for k in range(1, 5)]).dropna()
    assert not said["value"].str.contains("[<>=_]|cascade|contagion|pd").any()
    firms = economy.parties.set_index("firm").loc[scores["borrower_id"]]
    indebted = scores["borrower_id"][firms["leverage"].to_numpy() > 0.8]
    told = said["borrower_id"][said["value"].str.startswith("Leverage is high (0.")]
    assert indebted.isin(told).mean() > 0.8
    failed = said["value"].str.extract(r"(F\d+).* defaulted in (\w+ \d{4})$").dropna()
    months = economy.loans.groupby("firm")["defaulted"].min().dt.strftime("%B %Y")
    assert len(failed) and failed[1].tolist() == months[failed[0]].tolist()


def test_a_borrower_and_a_loan_in_default_are_explained(folder, economy, scores):
    portfolio, row = Portfolio(folder), scores.loc[scores["pd"].idxmax()]
    assert portfolio.explain(row["borrower_id"]).score["loan_id"] == row["loan_id"]
    loan = economy.loans.loc[economy.loans["defaulted"].idxmax()]
    found = portfolio.explain(loan["loan"])
    assert (found.score["pd"], found.score["decision"]) == (1, "default")
    assert found.reasons[0] == f"In default since {loan['defaulted']:%B %Y}"
    total = found.base_log_odds + found.sub_features["contribution"].sum()
    assert total == pytest.approx(logit(found.loan_pd), abs=1e-5)
    assert "cascade pd" not in found.summary()


def test_an_application_is_referred_with_its_cause_and_explained(folder, economy, scores):
    sound = economy.loans[economy.loans["loan"] == scores["loan_id"][0]]
    failed = economy.loans.loc[economy.loans["defaulted"].idxmax()]
    new = pd.concat([sound, sound.assign(amount=5e10), sound.assign(firm=failed["firm"])])
    new = new.assign(loan=["A", "B", "C"]).drop(columns=["opened", "closed", "defaulted"])
    new.to_csv(folder / "odd.csv", index=False)
    found = Portfolio(folder).score(new)
    assert (found["decision"] == "refer").tolist() == [False, True, True]
    assert found["referral"][1].startswith("Amount (50,000,000,000) is far outside")
    assert found["referral"][2].startswith("The borrower is in default on loan ")
    explained = answer(folder, "explain", "odd.csv", "B")
    assert (explained["pd"], explained["decision"]) == (pytest.approx(found["pd"][1]), "refer")
    assert Portfolio(folder).explain(new.iloc[0]).score["pd"] == pytest.approx(found["pd"][0])
    assert "3 applications" in refusal(folder, "explain", "odd.csv")


def test_the_lenders_reasons_need_no_retraining(folder, economy, scores):
    path, new = folder / "riskgraph.toml", economy.loans.tail(1).assign(leverage=0.95)
    settings, code = path.read_text(), '\n[reasons]\nR1 = {features = ["%s"], text = "In debt"}'
    try:
        path.write_text(settings + code % "leverage")
        assert "R1: In debt" in Portfolio(folder).explain(new).reasons
        path.write_text(settings + code % "levrage")
        assert "mean 'leverage'" in refusal(folder, "explain", scores["loan_id"][0])
    finally:
        path.write_text(settings)


def test_stress_raises_pds_along_paths_and_stores_nothing(folder, scores):
    portfolio = Portfolio(folder)
    ranked = portfolio.stress(rank=5).costliest
    party = ranked.loc[ranked["contagion"].idxmax(), "party_id"]
    found = answer(folder, "stress", party, "--out", "stress.csv")
    book = read(folder / "stress.csv").set_index("loan_id")
    loans, defaulted = book.loc[scores["loan_id"]], book.drop(scores["loan_id"])
    assert (defaulted["status"] == "default").all() and (defaulted["pd"] == 1).all()
    others = loans[(loans["pd_rise"] > 0) & (loans["borrower_id"] != party)]
    assert loans["pd_before"].tolist() == scores["pd"].tolist()
    assert (loans["pd"][loans["borrower_id"] == party] == 1).all()
    assert (loans["pd"] >= loans["pd_before"]).all()
    assert len(others)
    for path, borrower in zip(others["path"], others["borrower_id"], strict=True):
        assert path.startswith(f"{party} -> ") and path.endswith(f" -> {borrower}")
    before, after = found["losses"]["before"], found["losses"]["after"]
    assert after["expected_loss"] == pytest.approx((book["pd"] * book["exposure"]).sum() * 0.45)
    cost = ranked.set_index("party_id")["cost"][party]
    assert after["expected_loss"] - before["expected_loss"] == pytest.approx(cost)
    assert after["expected_loss"] < after["VaR_99%"] < after["expected_shortfall_99%"]
    assert len(portfolio.history()) == len(scores)
    assert party in run(folder, "stress", party, "--rank", "3").stdout


def test_a_shock_to_a_segment_reaches_others_through_the_cascade(folder, economy, scores):
    sector = economy.parties.set_index(economy.parties.columns[0])["sector"]
    found = answer(
        folder, "stress", "--where", f"sector={sector.iloc[0]}", "--odds", 2, "--out", "s.csv"
    )
    loans = read(folder / "s.csv").query("status != 'default'")
    inside = loans["borrower_id"].map(sector) == sector.iloc[0]
    odds = (loans["pd"] / (1 - loans["pd"])) / (loans["pd_before"] / (1 - loans["pd_before"]))
    assert odds[inside].min() == pytest.approx(2, rel=1e-3)
    assert odds[~inside].min() >= 1
    reached = loans[~inside & (loans["pd_rise"] > 0)]
    assert set(reached["path"].str.split(" -> ").str[0].map(sector)) == {sector.iloc[0]}
    assert found["losses"]["after"]["VaR_99%"] > found["losses"]["before"]["VaR_99%"]


def test_a_main_customers_failure_moves_a_loan_to_stage_2_without_arrears(folder, economy, scores):
    losses = Portfolio(folder).ecl()
    loans = losses.loans.set_index("loan_id")
    named = loans["trigger"].str.extract(r"main customer (\S+) is in default")[0].dropna()
    assert len(named) and (loans["stage"][named.index] == 2).all()
    assert not (loans["days_past_due"][named.index] > 0).all()
    failed = economy.loans.dropna(subset="defaulted").iloc[:, 1]
    assert named.isin(failed).all()
    assert sorted(loans.index[loans["stage"] < 3]) == sorted(scores["loan_id"])
    within_horizon = losses.curves(named.index).query("month <= 9").groupby("loan_id")
    reached = within_horizon["cumulative_pd"].last()[within_horizon.size() == 9]
    assert reached.tolist() == pytest.approx(
        scores.set_index("loan_id")["pd"][reached.index].tolist()
    )


def test_an_application_does_not_depend_on_the_others_in_its_file(folder, economy, scores):
    new = economy.loans.tail(12).drop(columns=["opened", "closed", "defaulted", "rating"])
    new = new.assign(loan=[f"new{number}" for number in range(12)])
    new.iloc[0, new.columns.get_loc("firm")] = "a stranger"
    new.to_csv(folder / "new.csv", index=False)
    answer(folder, "score", "new.csv", "--out", "new.parquet")
    together = pd.read_parquet(folder / "new.parquet")
    alone = pd.concat(Portfolio(folder).score(new[row : row + 1]) for row in (0, 7))
    assert together["loan_id"].tolist() == new["loan"].tolist()
    assert alone["pd"].tolist() == pytest.approx(together["pd"][[0, 7]].tolist(), abs=1e-12)
    assert len(Portfolio(folder).history()) == len(scores)


def test_a_file_that_lacks_a_column_is_named(folder, economy, trained):
    economy.loans.tail(2).drop(columns="months").to_csv(folder / "short.csv", index=False)
    assert "'months'" in refusal(folder, "score", "short.csv", "--out", "never.csv")
    stranger = economy.loans.tail(1).assign(firm="a stranger", levrage=0.9)
    stranger.to_csv(folder / "short.csv", index=False)
    assert "'levrage'" in refusal(folder, "score", "short.csv", "--out", "never.csv")
    assert not (folder / "never.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["score", "--out", "s.csv", "--as-of", "2023-06-30"], "has seen what came after"),
        (["score", "--out", "s.csv", "--as-of", "2024-03-01"], "more than a month past"),
        (["score", "--out", "s.csv", "--as-of", "1/2/2024"], "YYYY-MM-DD"),
        (["score", "--out", "loans.csv"], "among the input files"),
        (["score", "--out", "s.txt"], "ends in .csv"),
        (["explain", "nobody"], "no loan 'nobody'"),
        (["stress", "nobody"], "No party 'nobody'"),
        (["rollback"], "No model came before"),
        (["rollback", "../project"], "no saved model"),
        (["train", "--as-of", "2021-09-30"], "horizon"),
        (["demo", "."], "not empty"),
    ],
)
def test_refusals_are_one_sentence(folder, trained, arguments, words):
    assert words in refusal(folder, *arguments)


def test_churn_has_a_model_of_its_own(folder, trained, scores):
    churn = answer(folder, "train", "--target", "churn")
    leaving = Portfolio(folder).score(target="churn")
    current = {row["target"]: row["model"] for row in answer(folder, "models")["models"]}
    assert current == {"default": trained["model"], "churn": churn["model"]}
    assert leaving["pd"].between(0, 1).all() and len(leaving)
    assert Portfolio(folder).history()["pd"].tolist() == scores["pd"].tolist()
