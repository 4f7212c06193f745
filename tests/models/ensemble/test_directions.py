"""Which way each feature moves the pd."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from sklearn.linear_model import LogisticRegression

from models.loan_books import hidden, pd_of
from riskgraph import Scorecard, SemiSupervisedCutoff, SubFeatureBinner, VotingEnsemble
from riskgraph.errors import InputError
from riskgraph.models.arrears import arrears_direction
from riskgraph.models.ensemble.probe import _rising
from riskgraph.models.monotone import SIGNS

ROWS = 2500
NOISE = [f"noise {k}" for k in range(10)]
SET = {"wave": "ascending", "bowl": "descending", "banded": "descending"}


@pytest.fixture(scope="module")
def book():
    """Risk rises with debt, falls with income, and in this sample falls with missed payments."""
    random = np.random.default_rng(0)
    names = ["debt", "income", "bowl", "wave", "banded", *NOISE]
    X = pd.DataFrame(random.normal(size=(ROWS, len(names))), columns=names)
    X["missed_payments"] = random.poisson(0.5, ROWS)
    X["colour"] = random.choice(["red", "blue"], ROWS)
    risk = X.eval("debt - 0.7 * income + 0.6 * bowl**2 + sin(3 * wave) + abs(banded)")
    risk += 0.5 * X["wave"] * (1 + X["debt"].clip(-1, 1)) - 0.8 * X["missed_payments"]
    X["income"] = X["income"].mask(random.random(ROWS) < 0.1)
    return X, (random.logistic(size=ROWS) < risk - 2).astype(int).to_numpy()


@pytest.fixture(scope="module")
def by_default(book):
    return VotingEnsemble(3).fit(*book)


@pytest.fixture(scope="module")
def models(book, by_default):
    X, y = book
    binner = SubFeatureBinner(fixed_bins={"banded": [-1, 0, 1, 9]})
    wrapped = SemiSupervisedCutoff(VotingEnsemble(3, binner), monotone=SET).fit(X, hidden(y, 0.05))
    restored = SemiSupervisedCutoff.from_state(json.loads(json.dumps(wrapped.to_state())))
    return [by_default, restored.estimator_, Scorecard(binner, monotone=SET).fit(X, y)]


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, ROWS - 20), st.lists(st.floats(-50, 50), max_size=10))
def test_no_member_moves_against_a_direction(book, models, first, extra):
    values = np.sort([-np.inf, *np.linspace(-3, 3, 40), *extra, np.inf])
    loans = book[0].iloc[np.arange(first, first + 20).repeat(len(values))]
    for model in models:
        for name, direction in model.directions_.items():
            if direction == "free" or name == "colour":
                continue
            swept = loans.assign(**{name: np.tile(values, 20)})
            pds = np.column_stack([model.member_probabilities(swept), pd_of(model, swept)])
            steps = np.diff(pds.reshape(20, len(values), -1), axis=1)
            assert (steps * SIGNS[direction] >= 0).all() if direction in SIGNS else not steps.any()


def test_the_default_follows_the_evidence_except_for_arrears(by_default):
    assert (
        by_default.directions_.items()
        >= {
            "debt": "ascending",
            "income": "descending",
            "bowl": "free",
            "wave": "free",
            "banded": "free",
            "missed_payments": "ascending",
        }.items()
    )


def test_directions_that_are_set_hold_whatever_the_evidence(models):
    for model in models[1:]:
        assert SET.items() <= model.directions_.items()


def test_noise_seldom_finds_support_and_without_it_contributes_nothing(book, by_default):
    unused = [name for name in NOISE if by_default.directions_[name] == "none"]
    assert len(unused) >= 8
    assert not by_default.contributions(book[0])[unused].to_numpy().any()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"monotone": "free"}, "free"),
        ({"monotone": {"missed_payments": "auto"}}, "descending"),
        ({"binner": SubFeatureBinner(monotonic={"missed_payments": "descending"})}, "descending"),
        ({"binner": SubFeatureBinner(monotone={"missed_payments": "descending"})}, "descending"),
    ],
)
def test_what_is_asked_for_overrules_the_name(book, arguments, expected):
    model = Scorecard(**arguments).fit(book[0][["missed_payments"]], book[1])
    assert model.directions_ == {"missed_payments": expected}


def test_a_code_in_which_higher_is_better_is_not_taken_for_a_count(book):
    X = pd.DataFrame({"worst_delinquency": 8 - (2 * book[0]["debt"]).clip(0).round()})
    assert Scorecard().fit(X, book[1]).directions_ == {"worst_delinquency": "descending"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Scorecard(monotone={"dept": "ascending"}), "'dept', which is not a column"),
        (Scorecard(monotone={"debt": "up"}), "must be one of"),
        (SubFeatureBinner(monotone=["debt"]), "must be one of"),
        (Scorecard(monotone={"colour": "ascending"}), "holds categories"),
        (SemiSupervisedCutoff(LogisticRegression(), monotone="free"), "takes no monotone"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(book, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*book)


def test_arrears_are_known_by_their_names():
    expected = {
        "ascending": ["DELINQ", "dpd30", "no_of_late_payments", "tape: highest days_past_due"],
        "descending": ["MSinceMostRecentDelq", "months since a neighbour defaulted"],
        None: ["arrears: latest balance", "share_never_late", "collateral", "no_arrears"],
    }
    for direction, names in expected.items():
        assert [arrears_direction(name) for name in names] == [direction] * len(names)


def test_the_probe_finds_the_nearest_rising_curve():
    random = np.random.default_rng(0)
    curves, share = random.normal(size=(20, 6)), random.dirichlet(np.ones(6))
    expected = [isotonic_regression(curve, weights=share).x for curve in curves]
    found = np.column_stack([_rising(curves, share, at) for at in range(6)])
    assert found == pytest.approx(np.array(expected))


def test_one_more_delinquency_never_lowers_a_lending_club_pd(shared_data):
    X = pd.concat(map(pd.read_csv, sorted(shared_data.glob("lending_club/loans_*.csv"))))
    X = X[X["loan_status"].str.contains("Fully Paid|Charged Off")]
    y = X.pop("loan_status").str.contains("Charged Off")
    X = X.drop(columns=["total_pymnt", "recoveries", "last_pymnt_d", "issue_d", "earliest_cr_line"])
    model = VotingEnsemble(3).fit(X, y)
    assert (pd_of(model, X.assign(delinq_2yrs=X["delinq_2yrs"] + 1)) >= pd_of(model, X)).all()
    longer = X.assign(mths_since_last_delinq=X["mths_since_last_delinq"] + 12)
    assert (pd_of(model, longer) <= pd_of(model, X)).all()
