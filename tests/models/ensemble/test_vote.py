"""The flat tables that score saved models, against the members that they are made from."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from riskgraph import Scorecard, SubFeatureBinner, VotingEnsemble
from riskgraph.models.ensemble.vote import Vote
from riskgraph.pipeline.columns import arrays


def loans(count, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(count, 3)).round(2), columns=["debt", "margin", "fixed"])
    X["town"], X["code"] = random.integers(0, 14, (2, count))
    risk = X["debt"] * X["margin"] + X["debt"] + X["fixed"] + X["town"] % 3 + X["code"] % 2 - 3
    X = X.astype(float).assign(town="t" + X["town"].astype(str))
    X.loc[random.random(count) < 0.05, "debt"] = -9
    return X.mask(random.random(X.shape) < 0.05), random.random(count) < expit(risk)


@pytest.mark.parametrize("kind", [Scorecard, VotingEnsemble])
def test_a_vote_equals_its_committee_for_many_rows_and_exactly_itself_for_one(kind):
    binner = SubFeatureBinner(special_codes=[-9], fixed_bins={"fixed": [0]}, categorical=["code"])
    model = kind(binner=binner, monotone="free").fit(*loans(1500, 0))
    X = loans(300, 1)[0]
    X.loc[:2, "debt"], X.loc[3, "town"] = [np.inf, -np.inf, model.binner_.cuts_["debt"][0]], "new"
    values = arrays(getattr(model, "with_combinations", lambda X: X)(X))
    vote = Vote.of(model._ranks, model._members)
    votes = vote.cast(values, len(X))
    assert expit(votes.log_odds) == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-12)
    assert votes.contributions == pytest.approx(model.contributions(X).to_numpy(), abs=1e-12)
    assert votes.base + votes.contributions.sum(axis=1) == pytest.approx(votes.log_odds, abs=1e-6)
    for row in range(30):
        one = vote.cast({name: column[[row]] for name, column in values.items()}, 1)
        assert one.log_odds[0] == votes.log_odds[row]
        assert one.contributions[0].tolist() == votes.contributions[row].tolist()
