"""Why a loan has its score: contributions, reasons, importance, points and grades."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from models.loan_books import loans, pd_of
from riskgraph import SemiSupervisedCutoff, VotingEnsemble
from riskgraph.errors import InputError
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.grades import Grades
from riskgraph.models.reasons import adverse_reasons, breakdown, importance


@pytest.fixture(scope="module")
def book():
    X, y, _ = loans(3000)
    X["margin"] = X["margin"].mask(X["margin"] < -1.3)
    return X.set_axis(np.arange(3000) % 7), y


@pytest.fixture(scope="module")
def scorecard(book):
    return Scorecard().fit(*book)


@pytest.fixture(scope="module", params=["ensemble", "scorecard"])
def model(request, book, scorecard):
    return VotingEnsemble().fit(*book) if request.param == "ensemble" else scorecard


def loan(leverage, margin, sector):
    return pd.DataFrame([{"leverage": leverage, "margin": margin, "sector": sector, "noise": 0.0}])


def test_contributions_add_up_to_the_log_odds(model, book):
    X, _ = book
    total = model.contributions(X).sum(axis=1) + model.base_log_odds(X)
    assert total.to_numpy() == pytest.approx(logit(pd_of(model, X)), abs=1e-6)


def test_a_breakdown_is_the_whole_of_one_score(model):
    X = loan(2.5, 2.0, "mine")
    table = breakdown(model, X)
    assert table["feature"].tolist() == ["leverage", "sector", "noise", "margin"]
    assert table.loc[1, ["value", "sub_feature"]].tolist() == ["mine", "sector = mine"]
    assert table["contribution"].sum() + table.attrs["base"] == pytest.approx(
        logit(pd_of(model, X))
    )
    with pytest.raises(InputError, match="one loan, but X has 2 rows"):
        breakdown(model, X.iloc[[0, 0]])


def test_reasons_name_what_was_planted_in_plain_words(model):
    first, *others = adverse_reasons(model, loan(2.5, None, "mine")).iloc[0].dropna()[:3]
    assert first == "Leverage is high (2.5)"
    assert others == ["Margin is not given", "Sector is mine"]
    assert adverse_reasons(model, loan(-2, 2, "farm")).isna().all(axis=None)


def test_reasons_follow_the_contributions_row_by_row(model, book):
    X = book[0][:300]
    reasons = adverse_reasons(model, X)
    assert reasons.index.equals(X.index) and reasons.columns[-1] == "reason_4"
    for given, (_, raised) in zip(reasons.values, model.contributions(X).iterrows(), strict=True):
        given, ranked = given[pd.notna(given)], raised.sort_values(ascending=False)
        assert len(given) >= (raised >= 0.05).sum() and (ranked[: len(given)] > 0).all()
        assert all(name in words.lower() for name, words in zip(ranked.index, given, strict=False))
    assert adverse_reasons(model, X[7:8]).equals(reasons[7:8])


def test_a_rejected_loan_has_a_reason_however_slight(book):
    X, y = book
    model = VotingEnsemble(3, cost_ratio=1000).fit(X[["leverage"]], y)
    raised = model.contributions(X)["leverage"].to_numpy()
    slight = (raised > 0) & (raised < 0.05) & (model.predict(X) == 1)
    assert slight.any() and adverse_reasons(model, X)["reason_1"][slight].notna().all()


def test_importance_adds_up_across_its_three_levels(model, book):
    X, _ = book
    bins, features, layers = importance(model, X, {"leverage": "finance", "margin": "finance"})
    assert features["feature"].tolist()[::3] == ["leverage", "noise"]
    shares, size = features.set_index("feature")["share"], model.contributions(X).abs().mean()
    assert shares.to_dict() == pytest.approx((size / size.sum()).to_dict())
    assert bins.groupby("feature")["share"].sum().to_dict() == pytest.approx(shares.to_dict())
    assert layers["layer"].tolist() == ["finance", "other"]
    assert layers["share"][0] == pytest.approx(shares["leverage"] + shares["margin"])
    mines = bins.set_index("sub_feature").loc["sector = mine"]
    assert mines["effect"] > 0.3 and mines["rows_share"] == (X["sector"] == "mine").mean()


def test_importance_counts_a_weight_as_repeated_rows(scorecard, book):
    X, weight = book[0][:200], np.arange(200) % 3
    repeated = importance(scorecard, X.iloc[np.repeat(range(200), weight)], {})
    pd.testing.assert_frame_equal(importance(scorecard, X, {}, weight).features, repeated.features)


def test_reasons_come_through_a_cutoff_from_our_own_models_only(book, scorecard):
    X, y = book
    wrapped = SemiSupervisedCutoff(Scorecard()).fit(X, y)
    assert adverse_reasons(wrapped, X).equals(adverse_reasons(scorecard, X))
    with pytest.raises(InputError, match="LogisticRegression gives no reasons"):
        adverse_reasons(SemiSupervisedCutoff(LogisticRegression()).fit(X[["noise"]], y), X)


def test_points_looked_up_in_the_table_give_the_pd(scorecard, book):
    X = pd.concat([book[0], loan(None, 0, "fishing")])
    points, binner = scorecard.points_table().set_index("sub_feature"), scorecard.binner_
    total = sum(
        points["points"][np.array(binner.labels(name))[codes]].to_numpy()
        for name, codes in zip(X, binner.codes(X).T, strict=True)
        if name in set(points["feature"])
    )
    assert total == pytest.approx(scorecard.points(X))
    assert 1 / (1 + 50 * 2 ** ((total - 600) / 20)) == pytest.approx(pd_of(scorecard, X))


def test_a_scorecard_drops_most_noise_and_never_rewards_a_riskier_bin(book):
    X, y = book
    noise = {f"noise {k}": np.random.default_rng(k + 1).random(len(y)) for k in range(20)}
    table = Scorecard().fit(X.assign(**noise), y).points_table()
    assert {"leverage", "margin", "sector"} <= set(table["feature"])
    assert table["feature"].nunique() < 12
    assert table.sort_values("woe").groupby("feature")["points"].is_monotonic_increasing.all()


@pytest.mark.parametrize("setting", [None, 2, 7, 50, [0.01, 0.1], {"B": 1, "A": 0.02}])
def test_grades_cover_every_pd_and_are_closed_on_the_left(setting):
    grades = Grades(setting)
    table = grades.table()
    assert table["pd_from"].tolist() == [0, *table["pd_to"][:-1]] and table["pd_to"].max() == 1
    for inside in (table["pd_from"], np.nextafter(table["pd_to"], 0)):
        assert grades.assign(inside).tolist() == table["grade"].tolist()
    assert grades.assign([1.0]).tolist() == [table["grade"].iloc[-1]]


def test_every_number_of_grades_gives_that_many():
    assert [len(Grades(count).table()) for count in range(2, 51)] == list(range(2, 51))
    assert Grades(10).table().equals(Grades().table())


@pytest.mark.parametrize(
    "setting", [1, 51, [], [0.1, 0.05], [2, 5], [0, 0.1], {"A": 0.1, "B": 0.5}]
)
def test_wrong_grades_get_a_sentence(setting):
    with pytest.raises(InputError, match=r"^grades "):
        Grades(setting)


@pytest.mark.parametrize("value", [-0.1, 3, np.nan])
def test_only_a_probability_has_a_grade(value):
    with pytest.raises(InputError, match="from 0 to 1"):
        Grades().assign([value])
