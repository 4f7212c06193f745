"""A series' effect is learned from periods, and not from loans."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from riskgraph.models.lifetime.economy import learn_effects, seasoned


def effect(seed, quarters, slope, noise):
    """From a series and other causes that both move slowly, with 5,000 defaults a quarter."""
    random = np.random.default_rng(seed)
    level, others = lfilter([1], [1, -0.85], random.normal(size=(2, quarters + 20)))[:, 20:]
    defaults = random.poisson(5000 * np.exp(slope * level + noise * others))
    return learn_effects(defaults, np.full(quarters, 5000.0), pd.DataFrame({"x": level}))["x"]


@pytest.mark.parametrize("quarters", [16, 40])
def test_a_series_that_does_nothing_is_seldom_believed(quarters):
    assert np.mean([effect(seed, quarters, 0, 0.1).shown for seed in range(200)]) < 0.08


def test_a_real_effect_is_found_within_its_interval():
    found = [effect(seed, 48, 0.2, 0.04) for seed in range(50)]
    assert np.mean([each.shown for each in found]) > 0.85
    assert np.mean([abs(each.slope - 0.2) < each.margin for each in found]) > 0.9


def test_few_periods_show_nothing_however_many_loans_they_hold():
    few = effect(0, 11, 0.3, 0)
    assert not few.shown and "known in 11 of the quarters" in few.describe()
    level = pd.DataFrame({"x": np.ones(20)})
    assert not learn_effects(np.arange(20), np.ones(20), level)["x"].shown


def test_an_ageing_book_is_not_taken_for_a_worsening_economy():
    watched = np.array([[9.0, 5, 1], [1, 5, 9]]) * 1e5
    defaults = watched * [[0.01], [0.03]] * [1, 2, 1]
    ratio = defaults.sum(axis=0) / seasoned(defaults, watched * 0.02)
    assert ratio / ratio[0] == pytest.approx([1, 2, 1], rel=0.01)
