import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from models.loan_books import hidden, loans, pd_of
from riskgraph import SemiSupervisedCutoff, SubFeatureBinner, VotingEnsemble
from riskgraph.errors import InputError
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.rows import Rows
from riskgraph.models.thresholds import best_cutoff, cutoff_curve

LEVELS = [0.0, 1e-300, 0.1, np.nextafter(0.1, 1), 0.3, 0.5, 0.9, 1.0]
books = st.lists(
    st.tuples(st.sampled_from(LEVELS), st.integers(0, 1), st.floats(0.1, 5)), max_size=25
).map(lambda rows: np.array([*rows, (0.3, 0, 1), (0.5, 1, 1)]).T)


def g_mean(rejected, y, weight=None):
    caught = np.average(rejected, weights=(y == 1) * (1 if weight is None else weight))
    passed = np.average(~rejected, weights=(y == 0) * (1 if weight is None else weight))
    return np.sqrt(caught * passed)


def numbers(rows, seed=0):
    X, y, _ = loans(rows, seed)
    return X.drop(columns="sector"), y


@settings(derandomize=True, deadline=None)
@given(books)
def test_no_cutoff_has_a_higher_g_mean(book):
    probability, y, weight = book
    cutoff = best_cutoff(cutoff_curve(*book), None, 0.5)
    best = max(g_mean(probability >= level, y, weight) for level in LEVELS)
    assert g_mean(probability >= cutoff, y, weight) == pytest.approx(best)


@settings(derandomize=True, deadline=None)
@given(books, st.floats(0.05, 50))
def test_no_cutoff_costs_less(book, ratio):
    probability, y, weight = book

    def cost(cutoff):
        return weight @ np.where(probability >= cutoff, 1 - y, ratio * y)

    cutoff = best_cutoff(cutoff_curve(*book), ratio, np.average(y, weights=weight))
    assert cost(cutoff) == pytest.approx(min(map(cost, [*LEVELS, 2])))


@pytest.mark.parametrize(
    "estimator",
    [None, Scorecard(), make_pipeline(SubFeatureBinner(), LogisticRegression())],
    ids=["ensemble", "scorecard", "pipeline"],
)
def test_the_cutoff_is_the_best_on_held_out_real_labels(estimator):
    X, y, _ = loans(1500)
    y = hidden(y, 0.5)
    model = SemiSupervisedCutoff(estimator).fit(X, y)
    assert model.classes_.tolist() == [0, 1] and (np.isnan(model.held_out_) == (y < 0)).all()
    held, known = model.held_out_[y >= 0], y[y >= 0]
    best = max(g_mean(held >= level, known) for level in held)
    assert g_mean(held >= model.cutoff_, known) == pytest.approx(best)
    assert model.curve_["g_mean"].max() == pytest.approx(best)
    new, truth, _ = loans(5000, seed=1)
    assert (model.predict(new) == (pd_of(model, new) >= model.cutoff_)).all()
    assert g_mean(model.predict(new) == 1, truth) > g_mean(pd_of(model, new) >= 0.5, truth) + 0.08


@pytest.mark.parametrize("estimator", [Scorecard(), LogisticRegression()])
@pytest.mark.parametrize("ratio", [1, 9])
def test_the_cutoff_of_least_cost_is_near_the_break_even_pd(estimator, ratio):
    model = SemiSupervisedCutoff(estimator, cost_ratio=ratio).fit(*numbers(10_000))
    assert model.cutoff_ == pytest.approx(1 / (1 + ratio), rel=0.25)


def test_a_model_that_recalls_its_rows_does_not_flatter_the_curve():
    X, _ = numbers(600)
    y = hidden(np.arange(600) % 4 == 0, 0.5)
    assert SemiSupervisedCutoff(KNeighborsClassifier(1)).fit(X, y).curve_["g_mean"].max() < 0.6


@pytest.mark.parametrize("estimator", [VotingEnsemble(3), LogisticRegression()])
def test_running_loans_that_do_not_help_leave_the_model_as_it_was(estimator):
    X, y = numbers(1200, seed=2)
    y = hidden(y, 0.5)
    model = SemiSupervisedCutoff(estimator).fit(X, y)
    ignoring = SemiSupervisedCutoff(estimator).fit(X[y >= 0], y[y >= 0])
    assert model.pseudo_labels_ == 0 and model.cutoff_ == ignoring.cutoff_
    assert (pd_of(model, X) == pd_of(ignoring, X)).all()


class NearestMean(ClassifierMixin, BaseEstimator):
    """Its means are noisy with few labels and many columns, so more rows help it."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        good, bad = (X[y == outcome].mean(axis=0) for outcome in self.classes_)
        self.middle_, self.axis_ = (good + bad) / 2, bad - good
        return self

    def decision_function(self, X):
        return (X - self.middle_) @ self.axis_


def test_guesses_are_kept_where_they_help_and_pd_keeps_its_level():
    random = np.random.default_rng(0)
    y = (random.random(6000) < 0.3).astype(int)
    X = random.normal(size=(6000, 400)) + 0.11 * y[:, None]
    labels = hidden(y[:4000], 0.95, seed=1)
    model = SemiSupervisedCutoff(NearestMean()).fit(X[:4000], labels)
    ignoring = SemiSupervisedCutoff(NearestMean()).fit(X[:4000][labels >= 0], labels[labels >= 0])
    assert model.pseudo_labels_ > 1000
    taught, plain = (roc_auc_score(y[4000:], pd_of(each, X[4000:])) for each in (model, ignoring))
    assert taught > plain + 0.01
    assert pd_of(model, X[4000:]).mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("estimator", [VotingEnsemble(3), Scorecard()])
def test_guesses_reach_a_committee_but_not_its_level_or_its_held_out_rows(estimator, monkeypatch):
    monkeypatch.setattr("riskgraph.models.cutoff.self_training.CLEAR_GAIN", -np.inf)
    X, y, _ = loans(3000)
    labels = hidden(y, 0.7)
    model = SemiSupervisedCutoff(estimator).fit(X, labels)
    assert model.pseudo_labels_ == (labels < 0).sum() // 2
    assert (model.estimator_.members_table()["rows"] > 1500).all()
    assert (np.isnan(model.held_out_) == (labels < 0)).all()
    assert pd_of(model, X).mean() == pytest.approx(y[labels >= 0].mean(), rel=0.1)


def test_a_held_out_borrowers_running_loans_are_not_guessed(monkeypatch):
    monkeypatch.setattr("riskgraph.models.cutoff.self_training.CLEAR_GAIN", -np.inf)
    overlaps = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            self.seen_ = X
            return super().fit(X, y)

        def predict_proba(self, X):
            if not X["running"].any():
                overlaps.append(X["borrower"].isin(self.seen_["borrower"]).any())
            return super().predict_proba(X)

    X, y = numbers(600)
    X = X.assign(borrower=np.arange(600) // 2 / 300, running=np.arange(600) % 2)
    SemiSupervisedCutoff(Spy()).fit(X, np.where(X["running"], -1, y), groups=X["borrower"])
    assert overlaps == [False] * 10


def test_a_classifier_without_probabilities_is_calibrated():
    X, y = numbers(2000)
    probability = pd_of(SemiSupervisedCutoff(LinearSVC()).fit(X, y), X)
    assert probability == pytest.approx(pd_of(LogisticRegression().fit(X, y), X), abs=0.05)


def test_what_another_classifier_cannot_do_gets_a_sentence():
    X, y = numbers(300)
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample_weight"):
        SemiSupervisedCutoff(KNeighborsClassifier()).fit(X, y, 1 + y)
    with pytest.raises(InputError, match="DecisionTreeClassifier cannot be saved"):
        SemiSupervisedCutoff(DecisionTreeClassifier()).fit(X, y).to_state()


def test_folds_keep_borrowers_whole_and_share_out_the_defaults():
    X, y, _ = loans(900)
    rows = Rows.of(X, y, None, groups=np.arange(900) // 3)
    fold = rows.folds(5, seed=0)
    assert (pd.Series(fold).groupby(rows.borrower).nunique() == 1).all()
    assert np.ptp(np.bincount(fold, rows.defaulted)) <= 3
