import json

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from riskgraph.errors import InputError
from riskgraph.models.binning.binner import SubFeatureBinner

ROWS = 6000


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def book(random):
    risk = random.normal(size=ROWS)
    X = pd.DataFrame(
        {
            "ratio": np.where(random.random(ROWS) < 0.1, np.nan, risk),
            "count": pd.array(random.poisson(np.exp(risk / 2)), dtype="Int64"),
            "flag": pd.array(risk + random.normal(size=ROWS) > 0, dtype="boolean"),
            "sector": pd.cut(risk, [-9, -1, 0, 1, 9], labels=list("cadb")).astype(str),
            "region": pd.Categorical(random.choice(["north", "south"], ROWS)),
            "founded": pd.Timestamp("2015-01-01") + pd.to_timedelta((300 * risk).round(), unit="D"),
        }
    )
    X.iloc[:20, 1:] = None
    return X, (random.logistic(size=ROWS) < risk - 2).astype(int)


def fit(x, y, weights=None, **settings):
    return SubFeatureBinner(**settings).fit(pd.DataFrame({"x": x}), y, weights)


def woe_at(binner, values):
    return binner.transform(pd.DataFrame({"x": values}))[:, 0]


def real_woe(rows, y):
    return np.log(rows[y == 0].mean() / rows[y == 1].mean())


@parametrize_with_checks([SubFeatureBinner()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_codes_weights_labels_and_indicators_agree(book):
    X, y = book
    binner = SubFeatureBinner().set_output(transform="pandas").fit(X, y)
    woe, indicators = binner.transform(X), binner.indicators(X)
    assert indicators.columns.is_unique and (indicators.sum(axis=1) == X.shape[1]).all()
    for name, codes in zip(X, binner.codes(X).T, strict=True):
        assert (woe[name] == binner.woe_[name][codes]).all()
        assert binner.table(name)["iv"].sum() == pytest.approx(binner.information_value_[name])
        for code in np.unique(codes):
            assert (indicators[binner.labels(name)[code]] == (codes == code)).all()
        assert binner.woe_[name][codes[99]] == pytest.approx(real_woe(codes == codes[99], y))
    assert binner.labels("flag") == ["flag is false", "flag is true", "flag is missing"]
    assert binner.labels("founded")[0].startswith("founded < 201")


def test_one_row_scores_as_it_does_among_many(book):
    X, y = book
    binner = SubFeatureBinner().fit(X, y)
    for row in (0, 500):  # rebuilt from a dict, the columns lose their types and their order
        alone = pd.DataFrame([{"extra": 1, **X.iloc[row, ::-1].to_dict()}])
        assert (binner.transform(alone) == binner.transform(X)[row]).all()


def test_state_survives_json(book):
    X, y = book
    binner = SubFeatureBinner(
        special_codes={"count": np.array([0])}, fixed_bins={"founded": [pd.Timestamp("2015-01-01")]}
    ).fit(X, y)
    restored = SubFeatureBinner.from_state(json.loads(json.dumps(binner.to_state())))
    assert (restored.transform(X) == binner.transform(X)).all()
    assert restored.labels("founded")[1] == "founded >= 2015-01-01"
    for name in X:
        pd.testing.assert_frame_equal(restored.table(name), binner.table(name))


@pytest.mark.parametrize("weighted", [False, True])
def test_order_of_rows_does_not_matter(book, random, weighted):
    X, y = book
    weights, order = random.random(ROWS) ** weighted, random.permutation(ROWS)
    first = SubFeatureBinner().fit(X, y, weights)
    second = SubFeatureBinner().fit(X.iloc[order], y[order], weights[order])
    np.testing.assert_allclose(first.transform(X), second.transform(X), atol=1e-9)


def test_weights_count_as_rows_at_any_scale(book, random):
    X, y = book
    repeats = random.integers(0, 4, ROWS)
    repeated = SubFeatureBinner().fit(X.loc[X.index.repeat(repeats)], y.repeat(repeats))
    for scale in (1, 1e-4):
        weighted = SubFeatureBinner().fit(X, y, repeats * scale)
        np.testing.assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-9)


def test_blanks_and_each_special_code_have_their_real_weight(random):
    x = random.choice([np.nan, -9, -7, 1, 2, 3], ROWS, p=[0.02, 0.02, 0.02, 0.3, 0.3, 0.34])
    y = (random.random(ROWS) < np.select([np.isnan(x), x == -9], [0.6, 0.4], 0.1)).astype(int)
    binner = fit(x, y, special_codes=[-9, -8, -7])
    expected = [real_woe(rows, y) for rows in (np.isnan(x), x == -9, x == -7)]
    assert woe_at(binner, [np.nan, -9, -7, -8]) == pytest.approx([*expected, 0])


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-12, 1e-9), (1, 1e12), (1e200, 0)])
def test_scale_changes_no_bin_and_labels_stay_apart(random, scale, shift):
    x = random.integers(0, 5000, ROWS).astype(float)
    y = random.random(ROWS) < x / 10_000
    moved = fit(x * scale + shift, y)
    assert (woe_at(moved, x * scale + shift) == woe_at(fit(x, y), x)).all()
    printed = [float(label.split()[-1]) for label in moved.labels("x")[:-2]]
    assert printed == moved.cuts_["x"].tolist()


def test_infinities_are_the_ends_of_the_scale(random):
    x = random.choice([-np.inf, 1, 2, np.inf], ROWS)
    y = (random.random(ROWS) < np.select([x < 0, x > 2], [0.02, 0.5], 0.1)).astype(int)
    binner = fit(x, y)
    assert np.isfinite(binner.cuts_["x"]).all()
    expected = [real_woe(x < 0, y), real_woe(x > 2, y)]
    assert woe_at(binner, [-np.inf, np.inf]) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["flag", "text", "amount", "spike"])
def test_a_rare_value_with_ten_times_the_risk_has_its_own_bin(random, kind):
    rare = random.random(ROWS) < 0.02
    y = (random.random(ROWS) < np.where(rare, 0.3, 0.03)).astype(int)
    x = {
        "flag": rare.astype(int),
        "text": np.where(rare, "pawn", random.choice(list("abc"), ROWS)),
        "amount": rare * random.lognormal(size=ROWS),
        "spike": np.where(rare, 0.5, random.random(ROWS)),
    }[kind]
    assert woe_at(fit(x, y), x[rare]) == pytest.approx(real_woe(rare, y))


def test_the_minimum_share_binds_values_that_do_not_clearly_differ(random):
    y = random.random(ROWS) < 0.1
    assert len(fit(random.random(ROWS) < 0.02, y).cuts_["x"]) == 0
    x = random.integers(0, 60, ROWS)
    assert fit(x, random.random(ROWS) < x / 100).table("x")["share"][:-1].min() >= 0.05


def test_bins_with_one_outcome_are_finite_and_on_the_right_side():
    x = [0] * 900 + [1] * 100 + [np.nan] * 2
    binner = fit(x, [0] * 850 + [1] * 150 + [0] * 2)
    mixed, only_defaults, two_goods = binner.woe_["x"]
    assert -10 < only_defaults < -4 and 0 < two_goods < mixed


def test_unseen_categories_and_blanks_are_neutral(book):
    binner = fit(book[0]["sector"].fillna("a"), book[1])
    assert woe_at(binner, ["mining", None]).tolist() == [0, 0]


def test_codes_are_the_same_category_as_integers_floats_or_text(random):
    x = random.integers(1, 4, ROWS)
    binner = fit(x, random.random(ROWS) < x / 10, categorical=["x"])
    assert woe_at(binner, [3]) == woe_at(binner, [3.0]) == woe_at(binner, ["3"]) < 0


@pytest.mark.parametrize("categories", [ROWS, 1500, 200])
def test_many_categories_of_noise_have_no_power(random, categories):
    x = [f"c{row % categories}" for row in range(ROWS)]
    assert fit(x, random.random(ROWS) < 0.1).information_value_["x"] == pytest.approx(0)


def test_many_categories_with_real_risks_keep_their_power_on_new_rows(random):
    category = random.integers(0, 60, 2 * ROWS)
    y = random.logistic(size=2 * ROWS) < random.normal(size=60)[category] - 2
    X = pd.DataFrame({"x": category.astype(str)})
    binner = SubFeatureBinner().fit(X[:ROWS], y[:ROWS])
    held_out = binner.table("x", X[ROWS:], y[ROWS:])["iv"].sum()
    assert held_out > 0.75 * binner.information_value_["x"] > 0.4


def test_fixed_bins_are_honoured_whatever_the_limits(book):
    X, y = book
    fixed = {"ratio": [-4.5, 0, 0.001], "sector": [["a", "b"], ["never seen"], ["c"]]}
    binner = SubFeatureBinner(max_bins=2, fixed_bins=fixed).fit(X, y)
    assert binner.cuts_["ratio"].tolist() == fixed["ratio"]
    assert binner.cuts_["sector"] == fixed["sector"]
    on_a_cut = X[100:101].assign(ratio=0, sector="d")
    chosen = binner.indicators(on_a_cut).iloc[0]
    assert chosen["sector is any other value"] == 1
    assert binner.labels("ratio")[binner.codes(on_a_cut)[0, 0]] == "0 <= ratio < 0.001"


def test_trends_by_column(book):
    binner = SubFeatureBinner(monotonic={"count": "descending"}).fit(*book)
    assert (np.diff(binner.woe_["count"][:-1]) > 0).all()
    assert (np.diff(binner.woe_["ratio"][:-1]) < 0).all()


def test_table_on_new_rows_keeps_the_bins_frozen():
    binner = fit([0] * 50 + [1] * 50, [1] * 5 + [0] * 45 + [1] * 25 + [0] * 25)
    new = pd.DataFrame({"x": [-3, 0.5, 1, 1, 7, 9, 9, 9]})
    table = binner.table("x", new, [0, 1, 0, 0, 0, 0, 0, 1])
    assert table["count"].tolist() == [2, 6, 0] and table["defaults"].tolist() == [1, 1, 0]
    assert (table["fitted_woe"] == binner.woe_["x"]).all()
    psi = -0.25 * np.log(0.5) + 0.25 * np.log(1.5)
    assert binner.table("x", new)["psi"].sum() == pytest.approx(psi)
    assert binner.table("x", new, [0] * 8)["woe"].isna().all()


def test_plot_shows_text_as_it_is(tmp_path):
    binner = fit([r"$\oops$", "b"] * 50, [0, 0, 0, 1] * 25)
    figure = binner.plot("x")
    figure.savefig(tmp_path / "bins.png")
    assert [bar.get_width() for bar in figure.axes[1].patches] == [0, 0.5]
    assert figure.axes[0].get_yticklabels()[0].get_text() == r"x = $\oops$"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.rename(columns={"ratio": "ratios"}), "'ratio'.*Did you mean 'ratios'"),
        (lambda X: X.assign(ratio="n/a"), "'ratio' holds 'n/a'; it must hold numbers"),
        (lambda X: X.assign(ratio=X["founded"]), "'ratio' holds .* must hold numbers"),
        (lambda X: X.assign(founded=2015), "'founded' holds 2015; it must hold dates"),
    ],
)
def test_wrong_columns_are_refused(book, change, message):
    with pytest.raises(InputError, match=message):
        SubFeatureBinner().fit(*book).transform(change(book[0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_bins": 0}, "whole number"),
        ({"min_bin_share": 5}, "from 0 to 0.5"),
        ({"monotonic": "up"}, "must be one of"),
        ({"fixed_bins": {"ration": [1]}}, "Did you mean 'ratio'"),
        ({"fixed_bins": {"ratio": [2, 1]}}, "finite and rising"),
        ({"fixed_bins": {"sector": [1]}}, "must hold numbers"),
        ({"fixed_bins": {"sector": [["a"], ["a", "b"]]}}, "twice"),
        ({"fixed_bins": {"sector": [["a"], "b"]}}, "must be cuts"),
    ],
)
def test_wrong_settings_are_refused(book, settings, message):
    with pytest.raises(InputError, match=message):
        SubFeatureBinner(**settings).fit(*book)


@pytest.mark.parametrize("y", [[0, 0, 0], [0, 1, -1], [0, 1, np.nan], ["bad", "good", "bad"]])
def test_wrong_outcomes_are_refused(y):
    with pytest.raises(InputError, match="y"):
        fit([1, 2, 3], y)


def test_stray_text_among_amounts_is_refused_when_fitting(random):
    with pytest.raises(InputError, match="'x' holds 'n/a'"):
        fit([*random.random(99), "n/a"], [0, 1] * 50)


@pytest.mark.parametrize("default_weight", [40, 40.7])
@pytest.mark.parametrize("categorical", [None, ["x"]])
def test_a_bin_has_its_share_of_rows_and_of_weight(random, default_weight, categorical):
    x = random.normal(size=2000).round(1 if categorical else 3)
    y = random.logistic(size=2000) < x - 4
    weights = np.where(y, default_weight, 1)
    binner = fit(x, y, weights, categorical=categorical)
    codes = binner.codes(pd.DataFrame({"x": x}))[:, 0]
    bins = pd.DataFrame({"x": x, "weight": weights}).groupby(codes)
    joined = bins["x"].nunique() > 1  # one value that clearly differs may stand alone
    assert joined.sum() > 2 and bins.size()[joined].min() >= 100
    assert bins["weight"].sum()[joined].min() >= 0.05 * weights.sum()


def test_a_direction_holds_in_fixed_bins(random):
    x = random.uniform(0, 4, ROWS)
    y = random.random(ROWS) < np.array([0.1, 0.4, 0.2, 0.6])[x.astype(int)]
    binner = fit(x, y, fixed_bins={"x": [1, 2, 3, 9]}, monotone={"x": "ascending"})
    woe = woe_at(binner, [0, 1, 2, 3, 10])
    assert woe[0] > woe[1] == woe[2] > woe[3] == woe[4]
    assert binner.table("x")["woe"][:5].tolist() == woe.tolist()
