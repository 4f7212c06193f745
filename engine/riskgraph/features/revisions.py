"""Records that are filed late, out of order, or restated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.features.past import NEVER, Past, keys_of


@dataclass(frozen=True)
class Filings:
    """Each record's subject, the date it describes, and when it was known and restated."""

    owners: np.ndarray
    dates: np.ndarray
    known: np.ndarray
    restated: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Filings":
        return Filings(
            self.owners[which], self.dates[which], self.known[which], self.restated[which]
        )


def restated_at(owners: np.ndarray, dates: np.ndarray, known: np.ndarray) -> np.ndarray:
    """When each record gave way to a later filing for the same subject and date, or `NEVER`.

    >>> restated_at(np.zeros(3, int), np.array([1, 1, 1]), np.array([5, 9, 5]))[[0, 2]].tolist()
    [9, 9]
    """
    keys = keys_of(owners, dates)
    restated = np.full(len(keys), NEVER)
    if np.diff(np.sort(keys, kind="stable")).all():
        return restated
    periods = np.unique(keys, return_inverse=True)[1]
    filings, first, which = np.unique(
        keys_of(periods, known), return_index=True, return_inverse=True
    )
    followed = np.flatnonzero(np.diff(periods[first]) == 0)
    restated[followed] = known[first[followed + 1]]
    return restated[: len(filings)][which]


def as_filed(
    askers: np.ndarray,
    moments: np.ndarray,
    oldest: np.ndarray,
    filings: Filings,
    ties: pd.DataFrame,
) -> Past:
    """Order the records by the date described, as known at each moment and back to `oldest`.

    Where a subject's records were filed in order and never restated, every row sees a run of
    them. Each row of any other subject gets a private copy of the records that stood for it.
    """
    ties = pd.concat([pd.DataFrame(filings.known), ties.reset_index(drop=True)], axis=1)
    past = Past(askers, moments, filings.owners, filings.dates, ties, filings.known)
    untidy = _untidy(filings[past.order])
    if not len(untidy):
        return past
    shared = past.order[~np.isin(filings.owners[past.order], untidy)]
    private = np.flatnonzero(np.isin(askers, untidy))
    by_date = Past(askers[private], moments[private], filings.owners, filings.dates, ties)
    rows, copies = by_date.window(oldest[private]).pairs()
    rows = private[rows]
    stood = (filings.known[copies] < moments[rows]) & (moments[rows] <= filings.restated[copies])
    rows, copies = rows[stood], copies[stood]

    # Codes below -1 are free to name the private copies.
    askers = askers.copy()
    askers[private] = -2 - private
    records = np.r_[shared, copies]
    owners = np.r_[filings.owners[shared], askers[rows]]
    known = np.r_[filings.known[shared], filings.dates[copies]]
    past = Past(askers, moments, owners, filings.dates[records], known=known)
    past.order = records[past.order]
    return past


def _untidy(ordered: Filings) -> np.ndarray:
    """The subjects with a record that was restated, or filed after a newer one."""
    overtaken = (np.diff(ordered.owners) == 0) & (np.diff(ordered.known) < 0)
    return np.union1d(ordered.owners[1:][overtaken], ordered.owners[ordered.restated < NEVER])
