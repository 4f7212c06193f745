import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from riskgraph.models.screening.selection import Validation, choose_groups


@pytest.fixture(scope="module")
def verdicts():
    rng, count = np.random.default_rng(0), 3000
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=["own", "strong", "more", "noise"])
    label = rng.random(count) < expit(0.5 * X["own"] + X["strong"] + X["more"] - 2)
    X["copy"] = X["strong"] + 0.3 * X["more"]
    fold = np.arange(count) % 3
    rounds = [fold != number for number in range(3)]
    validation = Validation(
        label.to_numpy(int), np.ones(count), pd.Series(range(count)), rounds, fold, 0
    )
    groups = {name: [name] for name in ("noise", "more", "copy", "strong")}
    return choose_groups(X, ["own"], groups, validation, groups, ["strong"]).set_index("group")


def test_a_proven_group_comes_first_and_what_repeats_it_is_dropped(verdicts):
    assert verdicts.index[0] == "strong"
    assert set(verdicts.index[verdicts["kept"]]) == {"strong", "more"}


def test_noise_is_not_charged_with_what_later_groups_gained(verdicts):
    assert abs(verdicts["gain"]["noise"]) < 0.015 < verdicts["gain"]["more"]


def test_rounds_with_unequal_shares_of_the_defaults_cost_a_group_nothing():
    count = 600
    label = (np.arange(count) < 24).astype(int)
    fold = np.r_[np.repeat([0, 1, 2], [14, 6, 4]), np.arange(24, count) % 3]
    rounds = [fold != number for number in range(3)]
    validation = Validation(label, np.ones(count), pd.Series(range(count)), rounds, fold, 0, False)
    X = pd.DataFrame({"own": np.random.default_rng(0).normal(size=count) + label, "same": 1.0})
    verdicts = choose_groups(X, ["own"], {"same": ["same"]}, validation, [])
    assert verdicts["gain"].item() == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize(("effect", "kept"), [(0, range(2)), (0.35, range(7, 11))])
def test_one_weak_feature_among_eight_is_mostly_kept_and_noise_is_not(effect, kept):
    found, fold = 0, np.arange(4000) % 3
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(4000, 9))).add_prefix("x")
        label = (rng.random(4000) < expit(-2.5 + 0.8 * X["x0"] + effect * X["x1"])).to_numpy(int)
        rounds = [fold != number for number in range(3)]
        validation = Validation(label, np.ones(4000), pd.Series(range(4000)), rounds, fold, 0)
        found += choose_groups(X, ["x0"], {"more": list(X)[1:]}, validation, [])["kept"].item()
    assert found in kept


class Scripted:
    """Validation in which each column adds its value to the AUC, with a standard error of 0.01."""

    def coded(self, X):
        return X.to_numpy()

    def scores(self, matrix):
        return matrix.sum()

    def improved(self, scores, matrix):
        return scores + matrix.sum()

    def gain(self, challenger, holder):
        return challenger - holder, (challenger - holder) / 0.01


@pytest.mark.parametrize(
    ("gains", "kept"),
    [
        ({"a": 0.02, "b": 0.015, "c": -0.02}, ""),
        ({"a": 0.012, "b": 0.012, "c": 0.005}, "abc"),
        ({"a": 0.03, "b": 0.014, "c": 0.004, "d": -0.01}, "ab"),
        ({"a": 0.03, "b": 0.008, "c": 0.006, "d": -0.01}, "abc"),
    ],
)
def test_small_gains_count_only_together_or_after_a_clear_one(gains, kept):
    groups = {name: [name] for name in gains}
    found = choose_groups(pd.DataFrame([gains]), [], groups, Scripted(), groups)
    assert "".join(sorted(found["group"][found["kept"]])) == kept
