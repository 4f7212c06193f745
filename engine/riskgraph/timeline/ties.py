"""Every payment and link of a book, arranged so that any stretch of time is quick to sum."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.moments import TIME


class TieRecords(NamedTuple):
    """Payments by pair, and links. Ends are positions in `parties`, and days count from 1970.

    No party is tied to itself.

    Attributes:
        parties: The sorted ids of all ends.
        payer, payee: The ends of each pair, sorted.
        starts: Pair i has the `days` and `amounts` from `starts[i]` up to `starts[i + 1]`, in
            order of time.
        links: Each version's `source`, `target`, `kind` and `weight`. It counts from the day
            `since` up to the day `ended`, either of which may be missing.
    """

    parties: pd.Index
    payer: np.ndarray
    payee: np.ndarray
    starts: np.ndarray
    days: np.ndarray
    amounts: np.ndarray
    links: pd.DataFrame


def no_ties() -> TieRecords:
    """The records of a book without payments or links."""
    kinds = {"source": int, "target": int, "kind": "str", "weight": float}
    kinds |= {"since": TIME, "ended": TIME}
    none, links = np.zeros(0, int), pd.DataFrame(columns=list(kinds)).astype(kinds)
    return TieRecords(pd.Index([], dtype="str"), none, none, np.zeros(1, int), none, none, links)
