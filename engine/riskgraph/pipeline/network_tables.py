"""The network on one date as users see it: on the graph, in scores and in explanations."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.network.snapshot import Snapshot
from riskgraph.pipeline.contagion import CascadeInputs, Contagion
from riskgraph.pipeline.view import Date


class NetworkTables(NamedTuple):
    """Tables that name parties by id.

    Attributes
    ----------
    parties
        By id: the lasting `community`, the party's `stability` in it, and `contagion`, its chance
        of being brought down by others.
    ties
        `source`, `target`, `payment`, `kind`, `stability`, `kept`, and the `probability` that the
        source's failure would bring down the target, and the `reverse_probability`.
    blame
        For each borrowing `party`, largest first: a `counterparty`, its `relation` to the party,
        whether it is `in_default`, its `counterparty_pd`, the `probability` of the edge, and its
        `share` of the party's risk.
    """

    parties: pd.DataFrame
    ties: pd.DataFrame
    blame: pd.DataFrame


def network_tables_of(contagion: Contagion, inputs: CascadeInputs, date: Date) -> NetworkTables:
    """The parties, ties and counterparty risks on a date, named by id."""
    snapshot, state = inputs.at(date)
    cascade, ids = contagion.cascade, snapshot.parties.index
    members = inputs.view.network.history(date, contagion.rule).members
    parties = pd.DataFrame(
        {
            "community": members.astype("Int64").reindex(ids),
            "stability": snapshot.parties["member stability"],
            "contagion": cascade.contagion(snapshot, state),
        }
    )
    found = cascade.blame(
        snapshot, state, np.flatnonzero(within(ids, inputs.view.book.loans["borrower"]))
    )
    blame = pd.DataFrame(
        {
            "party": ids[found["party"]],
            "counterparty": ids[found["counterparty"]],
            "relation": relations(snapshot, found),
            "in_default": state.failed[found["counterparty"]],
        }
    ).join(found[["counterparty_pd", "probability", "share"]])
    return NetworkTables(parties, _ties(snapshot, cascade.edges(snapshot, state)), blame)


def relations(snapshot: Snapshot, edges: pd.DataFrame) -> pd.Series:
    """What each edge's failing end is to the other: a customer, a supplier, or a link's end."""
    ties = snapshot.ties.iloc[edges["tie"]].set_axis(edges.index)
    trade = pd.Series(np.where(edges["forward"], "customer", "supplier"), edges.index, "str")
    link = ties["kind"].astype("str") + np.where(edges["forward"], " (source)", " (target)")
    return trade.where(ties["payment"], link)


def _ties(snapshot: Snapshot, edges: pd.DataFrame) -> pd.DataFrame:
    ids, ties = snapshot.parties.index, snapshot.ties
    table = ties[["payment", "kind", "stability", "kept"]].assign(
        source=ids[ties["source"]], target=ids[ties["target"]]
    )
    for name, forward in (("probability", True), ("reverse_probability", False)):
        one_way = edges[edges["forward"] == forward]
        table[name] = np.bincount(one_way["tie"], one_way["if_failed_now"], len(ties)).round(6)
    return table
