import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from models.loan_books import loans, pd_of
from riskgraph import SubFeatureBinner, VotingEnsemble
from riskgraph.models.ensemble.boosting import SYMMETRIC, Booster, average_member
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.ensemble.subsamples import draw
from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.logistic import fit_logistic
from riskgraph.models.metrics import delong, standard_errors_ahead
from riskgraph.models.rows import Rows


@pytest.fixture(scope="module")
def model():
    return VotingEnsemble().fit(*loans(3000)[:2])


@pytest.fixture(scope="module")
def new_loans():
    return loans(20_001, seed=1)


def test_the_vote_agrees_with_pd_at_every_cutoff(model, new_loans):
    X = new_loans[0][:300]
    members, probability = model.member_probabilities(X), pd_of(model, X)
    for cutoff in np.unique(members):
        assert (((members >= cutoff).sum(axis=1) >= 3) == (probability >= cutoff)).all()
    assert (model.predict(X) == ((members >= model.cutoff_).sum(axis=1) >= 3)).all()


def test_pd_is_close_to_the_true_probability(model, new_loans):
    X, y, truth = new_loans
    probability = pd_of(model, X)
    assert roc_auc_score(y, probability) > roc_auc_score(y, truth) - 0.005
    # The true form of model, fitted on the same sample, shows how near that sample lets one come.
    seen, outcomes, _ = loans(3000)
    best = pd_of(LogisticRegression(C=1e5).fit(pd.get_dummies(seen), outcomes), pd.get_dummies(X))
    fifths = pd.DataFrame({"pd": probability, "best": best}).groupby(pd.qcut(probability, 5)).mean()
    assert fifths["pd"].tolist() == pytest.approx(fifths["best"].tolist(), abs=0.01)


@pytest.mark.parametrize("shape", [VotingEnsemble, Scorecard])
def test_pd_keeps_its_level_when_defaults_are_rare_and_goods_are_sampled(shape):
    X, y, _ = loans(12_000, level=-6.2)
    assert y.mean() < 0.01
    assert pd_of(shape().fit(X, y), loans(10_000, 1)[0]).mean() == pytest.approx(y.mean(), rel=0.1)


def test_weights_undo_the_sampling_of_goods(new_loans):
    X, y, _ = loans(5000)
    kept = (y == 1) | (np.arange(5000) % 5 == 0)
    model = VotingEnsemble(3).fit(X[kept], y[kept], np.where(y[kept], 1, 5))
    assert pd_of(model, new_loans[0]).mean() == pytest.approx(y.mean(), rel=0.1)


@pytest.mark.parametrize("shape", [VotingEnsemble, Scorecard])
def test_default_rate_moves_the_level_of_pd_and_no_decision(shape):
    X, y, _ = loans(1000)
    plain, anchored = shape().fit(X, y), shape(default_rate=0.03).fit(X, y)
    assert pd_of(anchored, X).mean() == pytest.approx(0.03, rel=0.05)
    assert (pd_of(anchored, X).argsort(stable=True) == pd_of(plain, X).argsort(stable=True)).all()
    assert (anchored.predict(X) == plain.predict(X)).mean() > 0.995


def test_an_interaction_that_no_bin_shows_is_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 4))
    truth = expit(2 * X[:, 0] * X[:, 1] - 1.5)
    y = random.random(6000) < truth
    found = pd_of(VotingEnsemble(3).fit(X[:3000], y[:3000]), X[3000:])
    assert roc_auc_score(y[3000:], found) > roc_auc_score(y[3000:], truth[3000:]) - 0.03


def test_trees_see_many_categories_in_groups_and_still_explain_them():
    random = np.random.default_rng(0)
    postcode, income = random.integers(80, size=9000), random.normal(size=9000)
    X = pd.DataFrame({"income": income, "postcode": postcode.astype(str)})
    truth = expit(np.where(postcode % 2, 1.5 * income, -1.5 * income - 2))
    y = random.random(9000) < truth
    model = VotingEnsemble.from_state(VotingEnsemble(3).fit(X[:6000], y[:6000]).to_state())
    X, y, found = X[6000:], y[6000:], pd_of(model, X[6000:])
    assert roc_auc_score(y, found) > roc_auc_score(y, truth[6000:]) - 0.025
    total = model.contributions(X).sum(axis=1) + model.base_log_odds(X)
    assert expit(total.to_numpy()) == pytest.approx(found)


def test_a_flag_on_a_dozen_loans_reaches_the_trees():
    flag = np.arange(500) < 12
    rows = Rows.of(pd.DataFrame({"flag": flag}), flag | (np.arange(500) % 10 == 0), None)
    matrix = rows.frame.to_numpy(np.float32)
    booster = Booster(rows, matrix, average_member(rows), SYMMETRIC)
    assert np.diff(booster.grow(10).log_odds(np.array([[0.0], [1.0]]))) > 0.3


def test_no_member_is_judged_on_a_borrower_it_saw():
    """Each borrower has eight similar rows and a random outcome, which trees could recall."""
    random, borrower = np.random.default_rng(0), np.arange(2400) // 8
    X, y = random.normal(size=(300, 5))[borrower], (random.random(300) < 0.3)[borrower]
    X += random.normal(scale=1e-3, size=X.shape)
    assert roc_auc_score(y, VotingEnsemble(3).fit(X, y, groups=borrower).held_out_) < 0.6
    assert roc_auc_score(y, VotingEnsemble(3).fit(X, y).held_out_) > 0.9


def test_the_table_of_members_shows_the_contest(model):
    table = model.members_table()
    assert table["member"].tolist() == [1, 2, 3, 4, 5]
    assert table["auc"].tolist() == [row[f"auc_{row['kind']}"] for _, row in table.iterrows()]
    assert (table["auc"] >= table["auc_blend"]).all()


@pytest.mark.parametrize("shape", [VotingEnsemble, Scorecard])
def test_a_feature_with_fixed_bins_is_seen_only_through_them(shape):
    X, y, _ = loans(1000)
    model = shape(binner=SubFeatureBinner(fixed_bins={"leverage": [0, 1]})).fit(X, y)
    scores = pd_of(model, X.iloc[[0] * 6].assign(leverage=[-3, -0.01, 0, 0.99, 1, 4]))
    assert scores[0] == scores[1] < scores[2] == scores[3] < scores[4] == scores[5]


def test_a_special_code_is_not_read_as_an_amount():
    X, y, _ = loans(1500)
    X["leverage"] = X["leverage"].mask(X["leverage"] > 1.2, -9)
    model = VotingEnsemble(3, SubFeatureBinner(special_codes=[-9])).fit(X, y)
    code, lowest = pd_of(model, X.iloc[[0, 0]].assign(leverage=[-9, -8.9]))
    assert code > 5 * lowest


def test_a_subsample_has_every_default_and_the_weight_of_every_good():
    X, y, _ = loans(20_000, level=-6)
    rows, held = Rows.of(X, y, None), np.arange(20_000) % 5 == 0
    seen = draw(rows, np.zeros((20_000, 1)), held, seed=0).seen
    assert len(seen) < 6000 and not set(seen.position) & set(rows.position[held])
    assert np.bincount(seen.defaulted.astype(int), seen.weight) == pytest.approx(
        np.bincount(y[rows.position[~held]])
    )


def test_flat_trees_score_as_lightgbm_does():
    X, y, _ = loans(1000)
    matrix = X.drop(columns="sector").to_numpy(np.float32).round()
    peer = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(matrix, y), 30)
    trees, expected = (
        Trees.from_lightgbm(peer.model_to_string()),
        peer.predict(matrix, raw_score=True),
    )
    assert trees.log_odds(matrix) == pytest.approx(expected, abs=1e-6)
    assert trees.base + trees.contributions(matrix).sum(axis=1) == pytest.approx(expected, abs=1e-6)


def test_the_regression_agrees_with_scikit_learn():
    X, y, weight = loans(1000)
    matrix = X.drop(columns="sector").to_numpy()
    peer = LogisticRegression(C=1 / 4, tol=1e-10).fit(matrix, y, weight)
    slopes, intercept = fit_logistic(matrix, y, weight, ridge=4.0)
    assert [*slopes, intercept] == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=5e-3)


def test_auc_agrees_with_scikit_learn_and_its_error_with_a_bootstrap():
    X, y, weight = loans(600)
    rows = Rows.of(X, y, 1 + weight)
    first, second = rows.frame["leverage"].round(1).to_numpy(), -rows.frame["margin"].to_numpy()

    def area(score, rows):
        return delong(score, rows)[0]

    assert area(first, rows) == pytest.approx(
        roc_auc_score(rows.defaulted, first, sample_weight=rows.weight)
    )
    draws = np.random.default_rng(0).integers(600, size=(300, 600))
    gains = [area(first[i], rows.take(i)) - area(second[i], rows.take(i)) for i in draws]
    expected = (area(first, rows) - area(second, rows)) / np.std(gains)
    assert standard_errors_ahead(first, second, rows) == pytest.approx(expected, rel=0.15)
