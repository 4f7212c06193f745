"""The algebra of rows, against counting."""

from collections import Counter
from functools import reduce
from operator import or_

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.store.loading.merging import overlay
from riskgraph.store.tables.rows import difference, factorized, in_order, run_batches

quick = settings(derandomize=True, deadline=None, max_examples=40)
rows = st.lists(
    st.tuples(st.sampled_from(["a", "b", None]), st.sampled_from([1.0, 2.0, None])), max_size=7
)


def table(values):
    return pd.DataFrame(values, columns=["id", "x"]).astype({"id": "str", "x": float})


def counted(frame):
    return Counter(map(tuple, frame.to_numpy(dtype=object, na_value=None)))


@quick
@given(rows, rows)
def test_difference_is_that_of_multisets(before, after):
    went, came = difference(table(before), table(after))
    assert counted(went) == Counter(before) - Counter(after)
    assert counted(came) == Counter(after) - Counter(before)


@quick
@given(st.lists(rows, min_size=1, max_size=3))
def test_overlay_has_each_key_as_often_as_any_layer_and_all_of_the_last(layers):
    merged = overlay("regions", [table(layer) for layer in layers])
    assert counted(merged[["id"]]) == reduce(or_, (Counter(r[:1] for r in one) for one in layers))
    assert counted(merged) >= Counter(layers[-1])
    backwards = overlay("regions", [table(layer[::-1]) for layer in layers])
    assert counted(backwards) == counted(merged)


@quick
@given(rows, st.integers(0, 7))
def test_a_file_that_repeats_some_rows_changes_nothing(stored, start):
    assert counted(overlay("regions", [table(stored), table(stored[start:])])) == Counter(stored)


@quick
@given(rows, st.integers(1, 4), st.integers(1, 3))
def test_batches_hold_whole_runs(values, size, runs):
    ordered = in_order(table(values), ["id"])
    pd.testing.assert_frame_equal(ordered, in_order(table(values[::-1]), ["id"]))
    sizes = [n for _, edges in run_batches(ordered, ["id"], size, runs) for n in np.diff(edges)]
    assert sizes == ordered.groupby("id", dropna=False).size().tolist()


def test_order_holds_when_the_keys_have_more_combinations_than_an_integer():
    wide = pd.DataFrame(np.random.default_rng(0).integers(300, size=(2000, 10)) * 1.0)
    wide = wide.add_prefix("c")
    expected = wide.sort_values(list(wide), ignore_index=True)
    pd.testing.assert_frame_equal(in_order(wide, list(wide)[:9]), expected)


@pytest.mark.parametrize("run", [1, 5])
def test_factorizing_by_runs_is_plain_factorizing(run):
    values = np.random.default_rng(run).choice(np.array(["b", "a", "c", None]), 40).repeat(run)
    column = pd.Series(values, dtype="str")
    places, distinct = factorized(column)
    expected = column.factorize(sort=True, use_na_sentinel=False)
    assert places.tolist() == expected[0].tolist()
    assert distinct.equals(expected[1])
