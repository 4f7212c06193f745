"""The figures that a validator asks of a scorecard, and its scale of points."""

import json

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

from models.loan_books import loans, pd_of
from riskgraph import Scorecard
from riskgraph.errors import InputError


@pytest.fixture(scope="module")
def book():
    X, y, _ = loans(1500)
    return X.assign(margin=X["margin"] - 0.5 * X["leverage"]), y


@pytest.fixture(scope="module")
def scorecard(book):
    return Scorecard(base_points=500, base_odds=20, points_to_double=40).fit(*book)


def test_errors_are_those_of_the_curvature_of_the_likelihood(book, scorecard):
    (X, y), table = book, scorecard.coefficients_table()
    woe = scorecard.binner_.transform(X)[:, X.columns.get_indexer(table["feature"])]
    design = np.column_stack([woe, np.ones(len(X))])
    at = np.linalg.lstsq(design, -logit(pd_of(scorecard, X)))[0]
    assert table["coefficient"].tolist() == pytest.approx(at[:-1])
    curvature = approx_fprime(at, lambda b: (expit(design @ b) - (1 - y)) @ design)
    errors = np.sqrt(np.linalg.inv(curvature).diagonal()[:-1])
    assert table["standard_error"].tolist() == pytest.approx(errors, rel=0.01)
    wald = table["coefficient"] / table["standard_error"]
    assert table["p_value"].tolist() == pytest.approx(2 * norm.sf(wald), rel=1e-6, abs=0)
    for k, vif in enumerate(table["vif"]):
        others = np.delete(woe, k, axis=1)
        fit = LinearRegression().fit(others, woe[:, k]).score(others, woe[:, k])
        assert vif == pytest.approx(1 / (1 - fit))


def test_more_rows_of_the_same_borrowers_add_no_certainty(book, scorecard):
    (X, y), rows = book, np.arange(1500).repeat(4)
    monthly = Scorecard().fit(X.iloc[rows].assign(noise=range(6000)), y[rows], groups=rows)
    once, repeated = (
        model.coefficients_table().set_index("feature")["standard_error"]["leverage"]
        for model in (scorecard, monthly)
    )
    assert repeated == pytest.approx(once, rel=0.25)


def test_the_scale_can_be_set_and_is_saved(book, scorecard):
    X, restored = book[0], Scorecard.from_state(json.loads(json.dumps(scorecard.to_state())))
    assert 1 / (1 + 20 * 2 ** ((restored.points(X) - 500) / 40)) == pytest.approx(
        pd_of(restored, X)
    )
    table = restored.points_table()
    assert table.equals(scorecard.points_table()) and table["vif"].min() >= 1
    bins = [
        restored.binner_.labels(n)[c] for n, c in zip(X, restored.binner_.codes(X)[0], strict=True)
    ]
    assert table["points"][table["sub_feature"].isin(bins)].sum() == pytest.approx(
        restored.points(X)[0]
    )
    with pytest.raises(InputError, match="points_to_double is 0"):
        Scorecard(points_to_double=0).fit(*book)
