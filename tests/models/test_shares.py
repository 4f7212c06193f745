"""Handing the cascade pd's contribution back to own features and contagion."""

import numpy as np
import pytest
from scipy.special import expit, logit

from riskgraph.models.explaining.shares import adding_up_to, cascade_parts


def test_own_risk_and_contagion_get_their_shapley_values():
    random = np.random.default_rng(0)
    own, contagion = random.normal(size=(200, 3)), random.beta(1, 10, 200)

    def cascade(shift, chance):
        return logit(1 - (1 - expit(shift - 3)) * (1 - chance))

    parts = cascade_parts(own, np.full(200, -3.0), contagion, 0.02)
    total = own.sum(axis=1)
    first, last = (cascade(shift, contagion) - cascade(shift, 0.02) for shift in (0, total))
    assert parts[:, -1] == pytest.approx((first + last) / 2)
    assert parts.sum(axis=1) == pytest.approx(cascade(total, contagion) - cascade(0, 0.02))
    assert (np.sign(parts[:, :-1]) == np.sign(own)).all()


def test_features_that_cancel_keep_their_parts():
    parts = cascade_parts(np.array([[2.0, -2.0]]), np.array([-3.0]), np.zeros(1), 0.0)
    assert parts[0] == pytest.approx([2, -2, 0], abs=1e-6)


def test_a_small_part_does_not_absorb_what_a_large_one_overstates():
    contagion, age = adding_up_to(np.array([[5.0, -0.1]]), np.array([2.3]))[0]
    assert (contagion, age) == pytest.approx((2.5, -0.2))


def test_parts_add_up_whatever_they_are():
    random = np.random.default_rng(0)
    parts, total = random.normal(size=(300, 4)), random.normal(size=300)
    parts[0] = 0
    adjusted, mixed = adding_up_to(parts, total), np.ptp(np.sign(parts), axis=1) == 2
    assert adjusted.sum(axis=1) == pytest.approx(total)
    assert (np.sign(adjusted) == np.sign(parts))[mixed].all()
