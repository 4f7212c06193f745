"""The bins found, against brute force."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.cuts import round_cut

counts = st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12)), min_size=2, max_size=8)


def rows_of(counts):
    values = np.repeat(np.arange(len(counts)), [good + bad for good, bad in counts])
    return values, np.concatenate([[0] * good + [1] * bad for good, bad in counts])


def value_of(good, bad):
    good, bad = good / good.sum(), bad / bad.sum()
    return ((good - bad) * np.log(good / bad)).sum()


def follows(rates, trend):
    rises = np.diff(rates) * (-1 if trend in ("descending", "valley") else 1)
    turns = range(len(rises) + 1) if trend in ("peak", "valley") else [len(rises)]
    return trend is None or any((rises[:t] >= 0).all() and (rises[t:] <= 0).all() for t in turns)


def brute_force(good, bad, max_bins, share, trend):
    best = 0
    for cuts in (c for k in range(max_bins) for c in combinations(range(1, len(good)), k)):
        goods, bads = np.add.reduceat(good, [0, *cuts]), np.add.reduceat(bad, [0, *cuts])
        sizes = goods + bads
        fits = sizes.min() >= share * sizes.sum() - 1e-9 and goods.all() and bads.all()
        if fits and follows(bads / sizes, trend):
            best = max(best, value_of(goods, bads))
    return best


@settings(derandomize=True, deadline=None, max_examples=250)
@given(
    counts,
    st.integers(1, 6),
    st.sampled_from([0, 0.1, 0.25]),
    st.sampled_from([None, "ascending", "descending", "peak", "valley"]),
)
def test_cuts_match_brute_force(counts, max_bins, share, trend):
    values, y = rows_of(counts)
    binner = SubFeatureBinner(max_bins, share, trend).fit(values[:, None], y)
    table = binner.table("x0").iloc[:-1]
    best = brute_force(*np.array(counts).T, max_bins, share, trend)
    assert len(table) <= max_bins and follows(table["default_rate"], trend)
    assert value_of(table["goods"], table["defaults"]) >= best - 1e-9
    if table["share"].min() >= share:  # else a value that clearly differs stands alone
        assert binner.information_value_["x0"] == pytest.approx(best, abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(counts.filter(lambda counts: len(counts) <= 6), st.integers(2, 3))
def test_groups_match_the_best_of_all_groupings(counts, max_bins):
    values, y = rows_of(counts)
    good, bad = np.array(counts).T
    groupings = (
        np.unique(bins, return_inverse=True)[1]
        for bins in product(range(max_bins), repeat=len(counts))
    )
    best = max(value_of(np.bincount(bins, good), np.bincount(bins, bad)) for bins in groupings)
    binner = SubFeatureBinner(max_bins, 0, categorical=["x0"]).fit(values[:, None], y)
    assert binner.information_value_["x0"] == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_refining_comes_within_a_thousandth_of_trying_every_raw_value(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.normal(size=3000))
    y = (random.logistic(size=3000) < x - 1).astype(int)
    bad = np.append(0, y.cumsum()) / y.sum()
    good = np.append(0, (1 - y).cumsum()) / (1 - y).sum()

    def value(start, end):
        goods, bads = good[end] - good[start], bad[end] - bad[start]
        return (goods - bads) * np.log(goods / bads)

    low, high = np.triu_indices(2701, 300)
    low, high = low[low >= 300], high[low >= 300]
    best = (value(0, low) + value(low, high) + value(high, 3000)).max()
    found = SubFeatureBinner(3, 0.1, None).fit(x[:, None], y).information_value_["x0"]
    assert 0.999 * best <= found <= best + 1e-9


@pytest.mark.parametrize(
    ("shape", "turns"),
    [(lambda x: x, 0), (lambda x: -x, 0), (np.abs, 1), (lambda x: -np.abs(x), 1)],
)
def test_auto_finds_the_trend(shape, turns):
    random = np.random.default_rng(0)
    x = random.normal(size=20_000)
    y = random.logistic(size=len(x)) < shape(x) - 1
    woe = SubFeatureBinner().fit(pd.DataFrame({"x": x}), y).woe_["x"][:-1]
    assert len(woe) == 8
    assert np.count_nonzero(np.diff(np.sign(np.diff(woe)))) == turns


@settings(derandomize=True, deadline=None)
@given(st.sets(st.floats(allow_nan=False), min_size=2, max_size=2))
def test_a_round_cut_separates_its_neighbours(pair):
    below, above = sorted(pair)
    assert below < round_cut(below, above) <= above
