"""The penalised logistic regression, against a general optimiser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from riskgraph.models.logistic import fit_logistic


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.sampled_from([np.float32, np.float64]), st.floats(0.5, 50))
def test_bound_slopes_are_the_best_even_for_columns_that_repeat_each_other(seed, kind, ridge):
    random = np.random.default_rng(seed)
    matrix = 2 + random.normal(size=(400, 3)) @ random.normal(size=(3, 6))
    y, weight = random.logistic(size=400) < matrix[:, 0] - 3, random.uniform(0.5, 4, 400)
    signs = random.integers(-1, 2, 6)

    def cost(b):
        log_odds = matrix @ b[:-1] + b[-1]
        return weight @ (np.logaddexp(0, log_odds) - y * log_odds) + ridge * b[:-1] @ b[:-1] / 2

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[sign] for sign in [*signs, 0]]
    best = minimize(cost, np.zeros(7), bounds=bounds, tol=1e-12).fun
    for start in (None, (3.0 * signs, 5.0)):
        found = fit_logistic(matrix.astype(kind), y, weight, ridge=ridge, signs=signs, start=start)
        assert (found[0] * signs >= 0).all()
        assert cost(np.append(*found)) == pytest.approx(best, abs=0.01)
