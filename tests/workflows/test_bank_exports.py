"""A generated bank, from its tape, accounts and ledger to scores."""

import pytest
from sklearn.metrics import roc_auc_score

from riskgraph.synthetic.bank import generate
from riskgraph.workflows.browse import query_text
from workflows.projects import only, query


@pytest.fixture(scope="module")
def bank():
    return generate(loans=1200, months=40)


@pytest.fixture(scope="module")
def portfolio(module_db, bank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    bank.write(folder)
    portfolio = only("monitoring", folder)
    portfolio.load()
    return portfolio


@pytest.fixture(scope="module")
def training(portfolio):
    return portfolio.train(graph=False)


@pytest.fixture(scope="module")
def scores(portfolio, bank, training):
    latest = bank.tape[bank.tape["month"] == bank.date]
    return portfolio.score().merge(latest, left_on="loan_id", right_on="loan")


def test_arrears_raise_pd_and_a_borrowers_loans_share_it(portfolio, scores):
    late = scores["days_past_due"] >= 30
    assert scores["days_past_due"].max() <= 90
    assert scores["pd"][late].mean() > 2 * scores["pd"][~late].mean()
    assert (
        scores["pd"][late].mean() > 0.25 and scores["pd"][scores["days_past_due"] > 80].min() > 0.3
    )
    assert scores["borrower_id"].duplicated().any()
    assert (scores.groupby("borrower_id")["pd"].nunique() == 1).all()
    worst = scores.loc[scores["days_past_due"].idxmax()]
    explained = portfolio.explain(worst["loan_id"])
    assert explained.score["pd"] == pytest.approx(worst["pd"], abs=1e-12)
    assert sum("days past due" in reason.lower() for reason in explained.reasons) == 1
    assert not any(scores[f"reason_{k}"].str.contains("[<>=_:]").any() for k in range(1, 5))


def test_exposure_follows_the_tape(portfolio, scores):
    exposure = portfolio.stress().loans.set_index("loan_id")["exposure"]
    assert exposure[scores["loan_id"]].tolist() == pytest.approx(scores["balance"].tolist())


def test_every_total_is_the_tapes(portfolio, bank, scores, module_db):
    still_open = bank.loans["loan"][bank.loans["closed"].isna()]
    tape = bank.tape[(bank.tape["month"] == bank.date) & bank.tape["loan"].isin(still_open)]
    grades, position = query(module_db, query_text("grades")), portfolio.position()
    parties = query(module_db, "MATCH (p:RiskgraphParty) RETURN p.balance AS exposure")
    stressed = portfolio.stress().loans
    for table in (position.loans, stressed, grades, parties, portfolio.exposures().groups):
        assert table["exposure"].sum() == pytest.approx(tape["balance"].sum())
    assert set(scores["loan_id"]) == set(position.performing["loan_id"])
    assert grades.set_index("grade")["loans"]["default"] == len(tape) - len(scores) > 0
    ever = query(module_db, "MATCH (l:RiskgraphLoan) WHERE l.default_date IS NOT NULL RETURN l.id")
    assert set(ever["l.id"]) >= set(bank.tape["loan"][bank.tape["days_past_due"] > 90])


def test_accounts_filed_after_a_default_add_nothing(portfolio, training):
    """`auditor_doubt` foretells defaults, as shows once its filing date is left out."""

    def power(training):
        rows = training.table().query("part == 'train'")
        return roc_auc_score(rows["label"], rows["accounts: latest auditor_doubt"].fillna(0))

    assert power(training) < 0.56
    settings = portfolio.folder / "riskgraph.toml"
    settings.write_text(settings.read_text().replace('known = "filed"', 'ignore = ["filed"]'))
    portfolio.load()
    assert power(portfolio.train(graph=False)) > 0.7
