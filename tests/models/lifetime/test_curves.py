"""Curves that agree with a score, and how long a score goes on telling."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.models.lifetime.curves import PdCurves, learn_persistence

ODDS = np.array([[[0.004, 0.008, 0.006]], [[0.0, 0.01, 0.02]]])


def curves(pds, months, horizon=12, persistence=0.5, age=0):
    pds = np.atleast_1d(pds)
    kind = np.zeros(len(pds), dtype=np.int64)
    return PdCurves.matching(ODDS, kind, kind + age, kind + months, pds, horizon, persistence)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0, 1), st.integers(1, 400), st.integers(1, 36), st.integers(0, 500))
def test_a_curve_reaches_the_score_and_never_passes_one(pd, months, horizon, age):
    (marginal,) = curves(pd, months, horizon, age=age).marginal()
    assert len(marginal) == months and marginal.min() >= 0 and marginal.sum() <= 1 + 1e-12
    assert marginal[:horizon].sum() == pytest.approx(pd, abs=1e-8)


def test_a_curve_is_the_product_of_its_months():
    found = curves(0.05, 27, horizon=2)
    fading = 1 + (found.multiple[0] - 1) * np.repeat([1, 0.5, 0.25, 0.125], [2, 12, 12, 1])
    default, prepay = ODDS[:, 0, np.minimum(np.arange(27), 2)]
    default = default * fading * np.r_[3, 2, np.ones(25)]
    reached = np.r_[1, np.cumprod(1 / (1 + default) / (1 + prepay))[:-1]]
    marginal = found.marginal(np.array([3.0, 2.0]))[0]
    assert marginal == pytest.approx(reached * default / (1 + default))


def test_a_curve_seen_later_has_the_same_hazards():
    opening = curves(0.2, 40)
    later = opening.at(np.array([15]), np.array([25]))
    assert later.hazard() == pytest.approx(opening.hazard()[:, 15:])


@pytest.mark.parametrize("truth", [0.0, 0.5, 1.0])
def test_persistence_is_recovered_whatever_the_economy_did(truth):
    random = np.random.default_rng(0)
    true = curves(random.choice([0.02, 0.2], 8000), 36, persistence=truth)
    fails = random.random((8000, 36)) < true.hazard() * np.repeat([1, 2, 0.7], 12)
    months = np.where(fails.any(axis=1), fails.argmax(axis=1) + 1, 36)
    watched = replace(true, months=months, persistence=0.3)
    assert learn_persistence(watched, fails.any(axis=1)) == pytest.approx(truth, abs=0.1)
    assert learn_persistence(watched, np.zeros(8000, dtype=bool)) == 0.5
