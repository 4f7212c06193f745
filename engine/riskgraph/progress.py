"""Progress of long work. It goes to the `riskgraph` logger, which commands send to stderr."""

import logging
from collections.abc import Collection, Iterable
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("riskgraph")


def track(items: Collection[T], doing: str) -> Iterable[T]:
    """Iterate with a bar on stderr, shown on a terminal once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(items, desc=doing, delay=1, leave=False, disable=None)


def counted(count: int, noun: str) -> str:
    """A number of things, in words.

    >>> counted(1, "loan"), counted(1200, "loan")
    ('1 loan', '1,200 loans')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
