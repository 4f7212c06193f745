"""Boosted symmetric trees."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.models.ensemble.symmetric import Symmetric, SymmetricGrower
from riskgraph.models.rows import Rows


def grower(matrix, y, shape, signs=(0, 0, 0), weight=None):
    weight, every = np.ones(len(y)) if weight is None else weight, np.arange(len(y))
    rows = Rows(pd.DataFrame(matrix), y.astype(float), weight, every, every, 1.0)
    return SymmetricGrower(rows, matrix, np.zeros(len(y)), np.array(signs), 0, shape)


def book(seed, rows=1500):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, 3)).round(1).astype(np.float32)
    risk = 2 * matrix[:, 0] * matrix[:, 1] + np.sin(3 * matrix[:, 2]) + matrix[:, 0]
    return matrix, random.logistic(size=rows) < risk


@pytest.mark.parametrize("seed", range(5))
def test_a_stump_is_the_best_of_all_and_takes_a_step_of_newtons(seed):
    matrix, y = book(seed)
    shape = Symmetric(rate=1.0, depth=1, columns=1.0, cuts=255)
    sides = [column > cut for column in matrix.T for cut in np.unique(column)[:-1]]

    def fit(rows):
        gradient, curvature = (y[rows] - 0.5).sum(), rows.sum() / 4 + shape.ridge
        return gradient / curvature, gradient**2 / curvature

    best = max(sides, key=lambda right: fit(right)[1] + fit(~right)[1])
    found = grower(matrix, y, shape).grow(1, 1.0).log_odds(matrix)
    assert found == pytest.approx(np.where(best, fit(best)[0], fit(~best)[0]), abs=1e-4)


def test_the_flat_trees_give_the_odds_that_were_boosted():
    matrix, y = book(0)
    growing = grower(matrix, y, Symmetric(most_rows=500))
    log_odds = sum(growing.grow(10, pace).log_odds(matrix) for pace in (1.0, 2.0))
    assert log_odds == pytest.approx(np.log(growing._state.odds), abs=1e-6)


def test_sampled_and_weighted_rows_give_the_true_default_rates():
    flag = np.arange(8000) % 2
    y = np.arange(8000) // 2 % 10 < 1 + 3 * flag
    matrix = np.column_stack([flag, 0 * flag, 0 * flag]).astype(np.float32)
    trees = grower(matrix, y, Symmetric(most_rows=1000), weight=np.where(y, 1.0, 3.0)).grow(
        150, 1.0
    )
    assert np.exp(trees.log_odds(matrix[:2])) == pytest.approx([1 / 27, 4 / 18], rel=0.05)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 99), st.tuples(*[st.sampled_from([-1, 0, 1])] * 3))
def test_no_tree_moves_against_a_sign(seed, signs):
    matrix, y = book(seed, 400)
    trees = grower(matrix, y, Symmetric(ridge=1.0), signs).grow(20, 3.0)
    for column, sign in enumerate(signs):
        swept = matrix[:30].repeat(61, axis=0)
        swept[:, column] = np.tile(np.linspace(-3, 3, 61), 30)
        assert (sign * np.diff(trees.log_odds(swept).reshape(30, 61)) >= 0).all()
