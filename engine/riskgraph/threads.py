"""Run independent pieces of work side by side.

Each piece uses one thread, so its result does not depend on the number of cores, and it does not
stall, as OpenMP does, when another process wants them.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# A query runs on one of the server's threads, so that it repeats, and a second uses another core.
# Each holds a window's ties in memory, which is why there are no more.
QUERIES_AT_ONCE = 2


def side_by_side(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], at_once: int | None = None
) -> list[Result]:
    """The result of `work` on each piece, in order, with at most `at_once` of them running."""
    pieces = list(pieces)
    with one_blas_thread():
        if len(pieces) == 1:
            return [work(pieces[0])]
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(work, pieces))


def one_blas_thread() -> AbstractContextManager:
    """Hold BLAS to one thread: it adds in another order for each number, which moves results."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
