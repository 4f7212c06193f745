import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from riskgraph.pipeline.priors import FOLDS, Priors


def book(count, log_odds):
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(count, 8))).add_prefix("x")
    rows = pd.DataFrame({"borrower": [f"B{row}" for row in range(count)], "weight": 1.0})
    truth = expit(log_odds(values))
    return rows, values, (rng.random(count) < truth).to_numpy(int), truth


def linear(values):
    return values["x0"] - 2.5


def test_untuned_priors_never_see_their_own_fold():
    rows, values, label, _ = book(1500, linear)
    priors = Priors.fit(rows, values, label, 0, tuned=False)
    fold = priors.folds(rows["borrower"])
    flipped = Priors.fit(rows, values, np.where(fold == 0, 1 - label, label), 0, tuned=False)
    before, after = (each.by_row(rows["borrower"], values) for each in (priors, flipped))
    assert np.array_equal(before[fold == 0], after[fold == 0])
    assert not np.allclose(before[fold != 0], after[fold != 0], rtol=0.1)


@pytest.mark.parametrize(
    ("log_odds", "trees"), [(linear, False), (lambda values: values["x0"] ** 2 - 3.5, True)]
)
def test_trees_are_used_only_where_they_help(log_odds, trees):
    rows, values, label, truth = book(3000, log_odds)
    priors = Priors.fit(rows, values, label, 0, tuned=True)
    assert all(bool(member.trees) == trees for member in priors.members)
    prior = priors.by_row(rows["borrower"], values)
    assert roc_auc_score(label, prior) > roc_auc_score(label, truth) - 0.03
    again = Priors.from_state(json.loads(json.dumps(priors.to_state())))
    assert np.array_equal(again.by_row(rows["borrower"], values), prior)


@pytest.mark.parametrize(("count", "columns"), [(60, 8), (1000, 0)])
def test_with_few_defaults_or_no_features_a_prior_is_the_other_folds_rate(count, columns):
    rows, values, label, _ = book(count, linear)
    values = values.iloc[:, :columns]
    priors = Priors.fit(rows, values, label, 0, tuned=True)
    fold = priors.folds(rows["borrower"])
    rates = np.array([label[fold != number].mean() for number in range(FOLDS)])
    assert priors.by_row(rows["borrower"], values) == pytest.approx(rates[fold])
