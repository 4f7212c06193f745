"""Progress of long work. It goes to the `riskgraph` logger, which commands send to stderr."""

import logging
from collections.abc import Collection, Iterable
from typing import TypeVar

T = TypeVar("T")
SINGULARS = {"": "", "are": "is", "have": "has"}

log = logging.getLogger("riskgraph")


def track(items: Collection[T], doing: str) -> Iterable[T]:
    """Iterate with a bar on stderr, shown on a terminal once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(items, desc=doing, delay=1, leave=False, disable=None)


def counted(count: int, noun: str, verb: str = "") -> str:
    """A number of things in words, and then a `verb`, given in the plural, that agrees with it.

    >>> counted(1, "loan"), counted(1200, "loan", "are"), counted(1, "loan", "run")
    ('1 loan', '1,200 loans are', '1 loan runs')
    """
    if count != 1:
        return f"{count:,} {noun}s {verb}".strip()
    return f"1 {noun} {SINGULARS.get(verb, f'{verb}s')}".strip()
