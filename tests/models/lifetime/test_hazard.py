"""The hazard model, against known hazards and against statsmodels."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from riskgraph.errors import InputError
from riskgraph.models.lifetime.hazard import SeasonedHazards

AGES = np.arange(60)
DEFAULT = 0.002 + 0.008 * (AGES / 15) * np.exp(1 - AGES / 15)
PREPAY = 0.03 * np.minimum(AGES / 24, 1)


def lives(count=20_000, slope=0.0, prepay=PREPAY):
    """Each loan's column, duration and event. Loans are censored at all ages."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 1)).round(1)
    default = random.random((count, 60)) < DEFAULT * np.exp(slope * X)
    leaves = default | (random.random((count, 60)) < prepay)
    month = np.where(leaves.any(axis=1), leaves.argmax(axis=1) + 1, 61)
    watched = np.minimum(random.integers(1, 90, count), 60)
    failed = default[np.arange(count), np.minimum(month, 60) - 1]
    return X, np.minimum(month, watched), np.where(month <= watched, 2 - failed, 0)


def test_the_curve_is_the_aalen_johansen_estimate_and_the_truth():
    _, duration, event = lives()
    curve = SeasonedHazards().fit(None, duration, event).cumulative_pd(None, 60)[0]
    peer = CumIncidenceRight(duration, event).cinc[0]
    truth = np.cumsum(DEFAULT * np.r_[1, np.cumprod((1 - DEFAULT) * (1 - PREPAY))[:-1]])
    assert curve[5:] == pytest.approx(peer[5:], rel=0.03)
    assert curve[11:] == pytest.approx(truth[11:], rel=0.05)
    # Taking prepayment for censoring would be far off.
    assert 1 - np.prod(1 - DEFAULT) > 1.4 * curve[-1]


def test_late_entry_gives_the_left_truncated_kaplan_meier_estimate():
    _, duration, event = lives(prepay=0)
    entry = np.random.default_rng(1).integers(-10, 40, len(duration)).clip(0)
    duration, event, entry = (each[duration > entry] for each in (duration, event, entry))
    curve = SeasonedHazards().fit(None, duration, event, entry).cumulative_pd(None, 60)[0]
    peer = SurvfuncRight(duration, event, entry=entry + 0.5)
    assert curve[11:] == pytest.approx(1 - peer.surv_prob[11:], rel=0.04)
    naive = SeasonedHazards().fit(None, duration, event).cumulative_pd(None, 60)[0]
    assert naive[23] < 0.7 * curve[23]


def test_a_slope_is_that_of_coxs_regression():
    X, duration, event = lives(6000, slope=0.6)
    log_odds = SeasonedHazards().fit(X, duration, event).log_odds([[0.0], [1.0]])
    cox = PHReg(duration, X, status=event == 1, ties="efron").fit().params[0]
    default, prepay = (log_odds[:, 1] - log_odds[:, 0])[:, [3, 30]]
    assert default.mean() == pytest.approx(cox, abs=0.04)
    assert prepay == pytest.approx(0, abs=0.12)


def test_hazards_stay_level_beyond_the_ages_seen_and_an_unseen_exit_never_happens():
    _, duration, event = lives(3000, prepay=0)
    model = clone(SeasonedHazards()).fit(None, duration, event)
    default, prepay = expit(model.log_odds(None)[:, 0])
    assert (model.oldest_, prepay.max()) == (60, 0)
    assert default[60:] == pytest.approx(default[60], rel=1e-3)
    assert model.cumulative_pd(None, 1, age=700)[0, 0] == pytest.approx(default[-1])


@pytest.mark.parametrize(
    ("X", "duration", "event", "entry", "message"),
    [
        (None, [1.5], [1], 0, "whole numbers"),
        (None, [4], [3], 0, "An event must be"),
        (None, [4], [1], 4, "watched for a month"),
        ([[np.nan]], [4], [1], 0, "without blanks"),
    ],
)
def test_impossible_lives_are_refused(X, duration, event, entry, message):
    with pytest.raises(InputError, match=message):
        SeasonedHazards().fit(X, duration, event, entry)
