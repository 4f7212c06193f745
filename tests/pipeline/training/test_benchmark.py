import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from riskgraph.pipeline.training.benchmark import compare_with_benchmark


def rated(scale, rows=3_000, seed=0):
    """Loans whose risk rises along `scale`; `place` is a loan's true place in it."""
    rng = np.random.default_rng(seed)
    place = rng.integers(len(scale), size=rows)
    chance = 0.02 + 0.4 * place / len(scale)
    return pd.DataFrame(
        {
            "borrower_id": np.arange(rows).astype(str),
            "benchmark": pd.array(np.array(scale)[place], dtype="str"),
            "label": rng.binomial(1, chance),
            "pd": chance + rng.normal(0, 0.1, rows),
            "place": place,
        }
    )


@pytest.mark.parametrize(
    ("scale", "reading"),
    [
        (["1", "2", "9", "10", "11.5"], "higher is riskier"),
        (["850", "700", "99", "-5"], "lower is riskier"),
        (list("ABCDEFG"), "written order, safest first: A, B, C"),
        (list("GFEDCBA"), "written order, safest first: G, F, E"),
        (["AAA", "AA+", "AA", "AA-", "A", "BBB+", "BBB", "BB", "B-", "CCC"], "AAA, AA+, AA, AA-"),
        ([f"{letter}{step}" for letter in "ABCDEFG" for step in range(1, 6)], "A5, B1, …, F5"),
        (["low", "medium", "high"], "default rates, safest first: low, medium, high"),
    ],
)
def test_the_scale_is_put_in_its_true_order(scale, reading):
    test = rated(scale, seed=1)
    found = compare_with_benchmark(rated(scale), test)
    theirs, ours = (roc_auc_score(test["label"], test[name]) for name in ("place", "pd"))
    assert reading in found.reading
    assert (found.auc.value, found.gain.value) == pytest.approx((theirs, ours - theirs))
    assert found.gain.low < found.gain.value < found.gain.high


@pytest.mark.parametrize("scale", [["1", "2", "3"], ["A", "B", "C"], ["low", "medium", "high"]])
def test_the_test_rows_have_no_say_in_the_order(scale):
    found = compare_with_benchmark(rated(scale), rated(scale[::-1], seed=1))
    assert found.auc.high < 0.5


@pytest.mark.parametrize("scale", [["1", "2", "3"], ["A", "B", "C"]])
def test_a_few_unlucky_training_defaults_do_not_turn_a_sound_rating_round(scale):
    train = rated(scale)[:300].assign(label=0)
    for place, defaults in enumerate([7, 6, 6]):
        train.loc[train.index[train["place"] == place][:defaults], "label"] = 1
    assert roc_auc_score(train["label"], train["place"]) < 0.5
    assert compare_with_benchmark(train, rated(scale, seed=1)).auc.low > 0.6


def test_both_scores_are_judged_on_the_rows_that_have_a_benchmark():
    train, test = rated(["1", "2", "3"]), rated(["1", "2", "3"], seed=1)
    test.loc[:499, "benchmark"], test.loc[500:599, "benchmark"] = None, "unrated"
    train.loc[:99, "benchmark"] = "unrated"
    found, rest = compare_with_benchmark(train, test), test[600:]
    assert found.risk.index.equals(rest.index)
    assert found.model_auc.value == pytest.approx(roc_auc_score(rest["label"], rest["pd"]))


def test_a_grade_new_in_the_test_takes_its_written_place():
    test = rated(list("ABCD"), seed=1)
    found = compare_with_benchmark(rated(list("ABD")), test)
    assert found.auc.value == pytest.approx(roc_auc_score(test["label"], test["place"]))


def test_a_score_gains_exactly_nothing_over_itself():
    test = rated(list("ABC"), seed=1)
    gain = compare_with_benchmark(rated(list("ABC")), test.assign(pd=test["place"])).gain
    assert (gain.low, gain.value, gain.high) == (0, 0, 0)


def test_no_comparison_without_both_outcomes():
    rows = rated(list("ABC"))
    goods_only = rows.assign(benchmark=rows["benchmark"].where(rows["label"] == 0))
    assert compare_with_benchmark(rows, goods_only) is None
    assert compare_with_benchmark(goods_only, rows) is None
    assert compare_with_benchmark(rows, rows.assign(benchmark=None)) is None
