"""The flat tables that score saved models, against the members that they are made from."""

import json
import subprocess
import sys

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
def test_a_vote_equals_its_members_for_many_rows_and_exactly_itself_for_one(kind):
    binner = SubFeatureBinner(special_codes=[-9], fixed_bins={"fixed": [0]}, categorical=["code"])
    model = kind(binner=binner, monotone="free").fit(*loans(1500, 0))
    X = loans(300, 1)[0]
    X.loc[:2, "debt"], X.loc[3, "town"] = [np.inf, -np.inf, model.binner_.cuts_["debt"][0]], "new"
    frame = model.with_combinations(X)
    values, vote = arrays(frame), Vote.of(model._ranks, model._members)
    votes, matrix = vote.cast(values, len(X)), model._ranks.matrix(frame)
    members = np.column_stack([member.log_odds(frame, matrix) for member in model._members])
    assert vote.member_log_odds(values, len(X)) == pytest.approx(members, abs=1e-12)
    assert votes.log_odds == pytest.approx(np.median(members, axis=1), abs=1e-12)
    assert votes.base + votes.contributions.sum(axis=1) == pytest.approx(votes.log_odds, abs=1e-6)
    for row in range(30):
        one = vote.cast({name: column[[row]] for name, column in values.items()}, 1)
        assert one.log_odds[0] == votes.log_odds[row]
        assert one.contributions[0].tolist() == votes.contributions[row].tolist()


def test_a_saved_committee_votes_without_scikit_learn_or_scipy():
    X, y = loans(600, 0)
    model = VotingEnsemble(3, combine=False).fit(X, y)
    script = """
import json, sys, numpy as np
from riskgraph.models.ensemble.saved import SavedCommittee
from riskgraph.models.ensemble.vote import Vote
state, loan = json.load(sys.stdin)
saved = SavedCommittee.from_state(state)
votes = Vote.of(saved.ranks, saved.members).cast({k: np.array([loan[k]]) for k in loan}, 1)
assert not {"sklearn", "scipy.stats", "scipy.special", "numba"} & set(sys.modules)
print(votes.log_odds[0])
"""
    loan = X.dropna()[:1]
    given = json.dumps([model.to_state(), loan.to_dict("records")[0]])
    printed = subprocess.check_output([sys.executable, "-c", script], input=given, text=True)
    assert expit(float(printed)) == pytest.approx(model.predict_proba(loan)[0, 1], abs=1e-12)
