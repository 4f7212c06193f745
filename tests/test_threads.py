"""Work side by side."""

import threading

import numpy as np  # noqa: F401  (loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from riskgraph.threads import one_blas_thread, side_by_side, working_on


def blas_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def test_overlapping_limits_hold_until_the_last_ends():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == 1
        assert blas_threads() == before


def test_few_rows_are_worked_on_in_turn_unless_a_number_is_named():
    def threads(rows, at_once=None):
        with working_on(rows):
            return set(side_by_side(lambda _: threading.get_ident(), range(3), at_once))

    assert threads(100) == {threading.get_ident()}
    assert threading.get_ident() not in threads(100, 2) | threads(10**6)
