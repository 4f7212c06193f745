"""Run independent pieces of work side by side.

Each piece uses one thread, so its result does not depend on the number of cores, and it does not
stall, as OpenMP does, when another process wants them.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TypeVar

from threadpoolctl import threadpool_limits

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# A query runs on one of the server's threads, so that it repeats, and a second uses another core.
# Each holds a window's ties in memory, which is why there are no more.
QUERIES_AT_ONCE = 2
CORES = os.cpu_count() or 1
FEW_ROWS = 30_000

_in_turn = ContextVar("in turn", default=False)


def side_by_side(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], at_once: int | None = None
) -> list[Result]:
    """The result of `work` on each piece, in order, with at most `at_once` of them running."""
    pieces = list(pieces)
    with one_blas_thread():
        if len(pieces) == 1 or (at_once is None and _in_turn.get()):
            return list(map(work, pieces))
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(work, pieces))


@contextmanager
def working_on(rows: int) -> Iterator[None]:
    """With few rows, run pieces in turn unless they name how many may run `at_once`.

    NumPy's steps are then so short that threads lose more in taking turns than they gain.
    """
    token = _in_turn.set(rows < FEW_ROWS)
    try:
        with one_blas_thread():
            yield
    finally:
        _in_turn.reset(token)


class _BlasLimit:
    """A limit that holds from when the first thread asks for it until the last is done."""

    def __init__(self) -> None:
        self._counting, self._users, self._held = Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._counting:
            if not self._users:
                self._held.enter_context(threadpool_limits(1, "blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._counting:
                self._users -= 1
                if not self._users:
                    self._held.close()


# BLAS adds in another order for each number of threads, which would move results.
one_blas_thread = _BlasLimit()
