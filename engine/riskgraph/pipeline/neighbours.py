"""The attributes that parties show to their neighbours, and which of them a model may read."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from riskgraph.features.attributes import MONTHS_LEFT, MONTHS_ON_BOOK, own_features
from riskgraph.keys import within
from riskgraph.moments import end_of
from riskgraph.network.neighbour_names import NEAR
from riskgraph.network.neighbours import Neighbourhood, Neighbours
from riskgraph.network.snapshot import Snapshot
from riskgraph.pipeline.view import BookView, Date
from riskgraph.timeline.asof import parties_at
from riskgraph.timeline.loan_status import UNLABELLED

CLEAR_ERRORS = 2


def choose_neighbours(
    snapshot: Snapshot,
    rows: pd.DataFrame,
    values: pd.DataFrame,
    label: np.ndarray,
    personal: Collection[str],
) -> Neighbours:
    """The features of neighbours to try, by the rows whose `label` is given.

    No `personal` feature is read. A model may be allowed a borrower's own age or sex, but never
    those of the people around it. Nor are their loans' months read, which time alone moves.
    """
    known = label != UNLABELLED
    numbers = values[known].select_dtypes("number")
    borrowers = within(snapshot.parties.index, rows["borrower"])
    usable = numbers.drop(columns=[*personal, MONTHS_ON_BOOK, MONTHS_LEFT], errors="ignore")
    dated = rows["snapshot"].nunique() > 1
    return Neighbours.choose(snapshot, borrowers, usable, label[known], dated)


def defaults_cluster(snapshot: Snapshot, borrowers: pd.Series, label: np.ndarray) -> bool:
    """Whether neighbours clearly share outcomes more often than chance would have it."""
    known = label != UNLABELLED
    bad = pd.Series(label[known]).groupby(borrowers[known].to_numpy()).max()
    excess = (bad - bad.mean()).reindex(snapshot.parties.index, fill_value=0).to_numpy()
    edges = Neighbourhood(snapshot).weights(NEAR)
    error = np.sqrt(2 * excess**2 @ (edges @ excess**2))
    return bool(excess @ (edges @ excess) > CLEAR_ERRORS * error)


def party_attributes(
    view: BookView, date: Date, parties: pd.Index, columns: list[str]
) -> pd.DataFrame:
    """The parties' own features on a date: the median over each one's performing loans.

    A party without such a loan has only what the parties file said of it by then.
    """
    rows, own = view.open_loans(date)
    table = own.values.reindex(columns=columns).groupby(rows["borrower"]).median()
    if columns and view.settings.parties is not None:
        listed = parties_at(view.book, end_of(date))["id"]
        others = parties[within(parties, listed) & ~within(parties, table.index)]
        no_loans = view.book.loans[:0].reindex(range(len(others))).assign(borrower=others)
        features = own_features(view.rows(no_loans, date), view.settings)
        described = {each.name: each.values for each in features if each.name in columns}
        table = pd.concat([table, pd.DataFrame(described, no_loans.index).set_axis(others)])
    return table.reindex(parties).astype(float)
