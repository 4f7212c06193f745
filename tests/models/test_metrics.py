import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

from riskgraph.models import metrics
from riskgraph.models.grades import Grades
from riskgraph.models.metrics import Estimate, auc_draws
from riskgraph.report import backtest


def scored(rows, seed=0, decimals=6, level=-2.5):
    rng = np.random.default_rng(seed)
    chance = (1 / (1 + np.exp(-rng.normal(level, 1, rows)))).round(decimals)
    label = (rng.random(rows) < chance).astype(int)
    label[:2] = 0, 1
    return pd.DataFrame({"borrower_id": np.arange(rows), "label": label, "pd": chance})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 300), st.integers(0, 99), st.integers(0, 4))
def test_figures_match_scikit_learn_and_scipy(rows, seed, decimals):
    _, label, score = (column.to_numpy() for _, column in scored(rows, seed, decimals).items())
    weight = np.random.default_rng(seed).uniform(0.1, 5, rows)
    curve, (goods, bads, _) = (
        metrics.sweep(label, score),
        roc_curve(label, score, drop_intermediate=False),
    )
    gap = stats.ks_2samp(score[label == 1], score[label == 0], method="exact").statistic
    np.testing.assert_allclose(curve[["goods", "bads"]].T, [goods, bads])
    assert metrics.ks(curve) == pytest.approx(gap)
    assert metrics.brier(label, score) == pytest.approx(brier_score_loss(label, score))
    assert metrics.auc(label, score) == pytest.approx(roc_auc_score(label, score))
    assert auc_draws(label, score, range(rows), weight, draws=3)[0] == pytest.approx(
        roc_auc_score(label, score, sample_weight=weight)
    )
    # The accuracy ratio of the gains curve is the Gini coefficient.
    area = np.trapezoid(curve["bads"], curve["rows"]) - 0.5
    assert area / (0.5 - label.mean() / 2) == pytest.approx(2 * roc_auc_score(label, score) - 1)


@pytest.mark.parametrize("rows", [1_500, 30_000])
def test_standard_error_is_delongs_whether_or_not_borrowers_are_dealt_into_lots(rows):
    test = scored(rows)
    bad, good = (test["pd"][test["label"] == label].sort_values() for label in (1, 0))
    places = good.searchsorted(bad) / len(good), bad.searchsorted(good) / len(bad)
    delong = np.sqrt(sum(place.var() / len(place) for place in places))
    estimate = Estimate.of(auc_draws(test["label"], test["pd"], test["borrower_id"]))
    assert estimate.error == pytest.approx(delong, rel=0.12)


def test_repeating_a_borrowers_rows_narrows_no_interval():
    once = scored(800)
    often = pd.concat([once] * 5, ignore_index=True)
    draws = [auc_draws(rows["label"], rows["pd"], rows["borrower_id"]) for rows in (once, often)]
    assert draws[1] == pytest.approx(draws[0])
    tests = [
        backtest.by_grade(rows, Grades())[["low", "high", "p_value"]] for rows in (once, often)
    ]
    pd.testing.assert_frame_equal(*tests)


def test_back_test_is_the_jeffreys_test():
    test = scored(3_000)
    table = backtest.by_grade(test, Grades({"A": 0.0001, "B": 0.05, "C": 1})).set_index("grade")
    assert table.loc["A", ["rows", "verdict"]].isna().all()
    for grade, rows in test.groupby(np.where(test["pd"] < 0.05, "B", "C")):
        bad = rows["label"].sum()
        posterior = stats.beta(bad + 0.5, len(rows) - bad + 0.5)
        expected = [len(rows), bad, posterior.cdf(rows["pd"].mean()), *posterior.interval(0.95)]
        found = table.loc[grade, ["rows", "defaults", "p_value", "low", "high"]]
        assert found.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(0.5, "too low"), (1, "in line"), (2, "conservative")]
)
def test_back_test_tells_a_wrong_level(factor, verdict):
    test = scored(5_000, level=-3.5)
    table = backtest.jeffreys(test.assign(pd=factor * test["pd"]), np.zeros(len(test)))
    assert table["verdict"].tolist() == [verdict]


def test_true_pds_fail_one_time_in_twenty_though_rows_repeat():
    rng, groups, borrowers = np.random.default_rng(0), 600, 200
    each = pd.DataFrame({"borrower_id": np.arange(groups * borrowers), "pd": 0.1})
    each["label"] = rng.binomial(1, 0.1, len(each))
    rows = each.loc[each.index.repeat(rng.integers(1, 7, len(each)))].reset_index(drop=True)
    table = backtest.jeffreys(rows, rows["borrower_id"].to_numpy() // borrowers)
    assert 0.025 < (table["verdict"] == "too low").mean() < 0.08


def test_bands_keep_equal_pds_together():
    test = scored(2_000).assign(pd=np.repeat([0.05, 0.2], [1_700, 300]))
    assert backtest.by_band(test)["rows"].tolist() == [1_700, 300]


def test_vintage_rates_count_only_labelled_rows():
    opened = pd.to_datetime(["2020-01-05", "2020-01-20", "2020-01-31", "2020-03-01"])
    table = pd.DataFrame(
        {"label": [1, 0, -1, -1], "part": ["train", "test", "unlabelled", "unlabelled"]}
    )
    table["borrower_id"] = list("abcd")
    periods = backtest.by_period(table, backtest.vintages(pd.Series(opened)))
    assert periods["period"].tolist() == ["2020-01", "2020-03"]
    assert periods["unlabelled"].tolist() == [1, 1]
    assert periods["rate"].tolist() == pytest.approx([0.5, np.nan], nan_ok=True)
