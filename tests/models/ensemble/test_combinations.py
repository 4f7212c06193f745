"""Differences and ratios that the ensemble finds by itself."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from models.loan_books import pd_of
from riskgraph import SubFeatureBinner, VotingEnsemble
from riskgraph.errors import InputError
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.mining import _direction
from riskgraph.models.monotone import SIGNS
from riskgraph.models.reasons import adverse_reasons, breakdown, importance

RATIO = "debt / income"


def firms(rows, seed):
    """Risk lies in debt over income, and each of the two mostly tells the firm's size."""
    random = np.random.default_rng(seed)
    size, burden = random.lognormal(3, 2, rows), random.normal(size=rows)
    X = pd.DataFrame({"debt": size * np.exp(0.1 * burden) / 2, "income": size})
    X["noise"] = random.normal(size=rows)
    X.loc[::40, "income"] = -9
    return X, (random.logistic(size=rows) < 2 * burden - 2).astype(int)


def fitted(**arguments):
    binner = SubFeatureBinner(special_codes=[-9], fixed_bins=arguments.pop("fixed", None))
    return VotingEnsemble(3, binner, **arguments).fit(*firms(1500, 0))


@pytest.fixture(scope="module")
def model():
    return fitted(monotone={"income": "descending"})


def test_a_ratio_is_found_and_helps_on_new_loans(model):
    X, y = firms(3000, 1)
    assert model.combinations_[RATIO] == "ascending"
    plain = fitted(combine=False)
    assert roc_auc_score(y, pd_of(model, X)) > roc_auc_score(y, pd_of(plain, X)) + 0.03


def test_it_is_named_in_bins_and_reasons_and_adds_up(model):
    X = pd.DataFrame({"debt": [18.0, 5], "income": [20, -9], "noise": 0.0})
    assert adverse_reasons(model, X).loc[0, "reason_1"] == "Debt divided by income is high (0.9)"
    parts = breakdown(model, X[1:]).set_index("feature")
    assert parts.loc[RATIO, "sub_feature"] == f"{RATIO} is missing"
    total = model.contributions(X).sum(axis=1) + model.base_log_odds(X)
    assert total.to_numpy() == pytest.approx(logit(pd_of(model, X)))
    features = importance(model, firms(200, 2)[0], {"debt": "finance"}).features
    assert features.loc[0, ["feature", "layer"]].tolist() == [RATIO, "finance"]


def test_it_is_saved(model):
    restored, X = (
        VotingEnsemble.from_state(json.loads(json.dumps(model.to_state()))),
        firms(99, 3)[0],
    )
    assert (pd_of(restored, X) == pd_of(model, X)).all()


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.floats(-5, 500), st.lists(st.floats(-8, 1000), max_size=10))
def test_directions_hold_through_it_even_at_zero_and_below(model, other, extra):
    values = np.sort([-np.inf, -1, -0.0, 0, *np.geomspace(0.01, 1000, 30), *extra, np.inf])
    assert model.directions_["income"] == "descending"
    for name in model.directions_:
        swept = pd.DataFrame({"debt": other, "income": other, "noise": 0.0} | {name: values})
        steps = np.diff(model.member_probabilities(swept), axis=0)
        assert (steps * SIGNS.get(model.directions_[name], 0) >= 0).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"combine": ["debt", "noise"]},
        {"monotone": {"debt": "ascending", "income": "ascending"}},
        {"monotone": {"income": "none"}},
        {"fixed": {"income": [10, 100]}},
    ],
)
def test_what_is_kept_out_stays_out(arguments):
    assert not [name for name in fitted(**arguments).combinations_ if "debt / income" in name]


def test_a_signed_ratio_reads_no_bound_feature():
    signed = Combination("profit", "equity", "signed ratio", [[], []])
    assert _direction(signed, {"profit": "descending"}) is None


def test_luck_finds_none_among_many():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(size=(1200, 14)))
    y = random.logistic(size=1200) < np.log(X[0]) - 1
    assert VotingEnsemble(3).fit(X, y).combinations_ == {}


def test_an_unknown_column_is_refused():
    with pytest.raises(InputError, match="Did you mean 'debt'"):
        fitted(combine=["dept"])
