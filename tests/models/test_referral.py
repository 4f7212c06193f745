"""Which applications are referred, and that few ordinary ones are."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from riskgraph.models.explaining.phrases import Phrase
from riskgraph.models.explaining.referral import Familiar


def applications(count, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": random.lognormal(11, 0.8, count).round(),
            "amount": random.integers(10, 350, count) * 100.0,
            "margin": np.where(random.random(count) < 0.1, np.nan, random.normal(size=count)),
            "sector": random.choice(["farm", "shop"], count),
            "colour": random.choice(["red", "blue"], count),
        }
    )


def learned(X, important=None, **options):
    options.setdefault("borrowers", np.arange(len(X)))
    familiar = Familiar.learn(X, important or list(X), **options)
    return Familiar(**json.loads(json.dumps(asdict(familiar))))


def causes(familiar, X):
    values = {name: X[name].array for name in X}
    return familiar.causes(values, {name: Phrase.of(name) for name in X}, len(X))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"income": -50_000}, "Income (-50,000) is far outside the range of training"),
        ({"amount": 5e6}, "Amount (5,000,000) is far outside the range of training (1000 to 34,9"),
        ({"amount": np.inf}, "Amount (infinite) is far outside"),
        ({"income": np.nan}, "Income is not given, which never happened in training"),
        ({"sector": "mine"}, "Sector (mine) was never seen in training"),
        ({"sector": "mine", "amount": -1}, "34,900); Sector (mine)"),
        ({"amount": 40_000, "margin": np.nan, "colour": "green"}, None),
        ({"amount": np.nan, "colour": None}, None),
    ],
)
def test_an_unfamiliar_application_gets_its_cause(change, cause):
    X = applications(3000)
    familiar = learned(X, ["income", "margin", "sector"])
    ordinary, changed = causes(familiar, pd.concat([X[:1], X[:1].assign(**change)]))
    assert ordinary is None
    assert cause in changed if cause else changed is None


def test_a_typing_error_in_training_does_not_widen_the_range():
    X = applications(3000)
    X.loc[0, "income"] = -70_000
    assert causes(learned(X), X[:1].assign(income=-50_000))[0].startswith("Income")


def test_a_special_code_is_familiar_and_no_part_of_the_range():
    X = applications(500)
    X.loc[:50, "amount"] = 9_999_999
    familiar = learned(X, special_codes={"amount": [9_999_999]})
    found = causes(familiar, X[:2].assign(amount=[9_999_999, 5e6]))
    assert pd.notna(found).tolist() == [False, True]


def awkward(count, seed):
    """Many columns with heavy tails, rare blanks and rare categories."""
    random = np.random.default_rng(seed)
    columns = {f"tail {k}": random.pareto(1.0, count) for k in range(60)}
    columns |= {f"rare {k}": random.zipf(3.0, count).astype(str) for k in range(40)}
    for k in range(60):
        columns[f"gap {k}"] = np.where(random.random(count) < 0.001, np.nan, random.random(count))
    return pd.concat([applications(count, seed), pd.DataFrame(columns)], axis=1)


@pytest.mark.parametrize(("count", "repeats"), [(500, 1), (1000, 3), (5000, 1)])
def test_few_ordinary_applications_are_referred_however_many_the_columns(count, repeats):
    borrowers = np.tile(np.arange(count), repeats)
    familiar = learned(awkward(count, 1).iloc[borrowers], borrowers=borrowers)
    new = awkward(4000, 2)
    assert pd.notna(causes(familiar, new)).mean() < 0.02
    for change in ({"income": -50_000}, {"amount": 5e6}, {"sector": "mine"}, {"income": np.nan}):
        assert causes(familiar, new[:1].assign(**change))[0]


def test_categories_that_keep_coming_are_not_checked():
    X = applications(1000).assign(campaign=[f"c{row // 50}" for row in range(1000)])
    assert list(learned(X, latest=np.arange(1000) >= 900).categories) == ["sector", "colour"]


def test_reasons_and_referrals_need_neither_scikit_learn_nor_the_store():
    homes = ["models.explaining.referral", "models.explaining.shares", "models.explaining.wording"]
    code = f"import sys, {', '.join(f'riskgraph.{home}' for home in homes)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "neo4j", "riskgraph.store"} & set(loaded)
