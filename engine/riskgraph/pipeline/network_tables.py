"""The network on one date as users see it: on the graph, in scores and in explanations."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.moments import DAYS_PER_MONTH, TIME
from riskgraph.network.snapshot import Snapshot
from riskgraph.pipeline.cascade_inputs import CascadeInputs
from riskgraph.pipeline.contagion import Contagion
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
        For each `party`, largest first: a `counterparty`, its `relation` to the party, whether it
        is the `main` customer or supplier, whether it is `in_default` and `since` when, its
        `counterparty_pd`, the `probability` of the edge, and its `share` of the party's risk.
    """

    parties: pd.DataFrame
    ties: pd.DataFrame
    blame: pd.DataFrame


def parties_of(contagion: Contagion, inputs: CascadeInputs, date: Date) -> pd.DataFrame:
    """The table `parties` on a date."""
    snapshot, state = inputs.at(date)
    cascade, ids = contagion.cascade, snapshot.parties.index
    network, rule = inputs.view.network, contagion.rule
    members = network.history(date, rule).members
    held = network.stabilities(date, rule, snapshot.parties["community"])
    return pd.DataFrame(
        {
            "community": members.astype("Int64").reindex(ids),
            "stability": held["member stability"],
            "contagion": cascade.contagion(snapshot, state),
        }
    )


def ties_and_blame(contagion: Contagion, inputs: CascadeInputs, date: Date) -> list[pd.DataFrame]:
    """The tables `ties` and `blame` on a date. They need no history of communities."""
    snapshot, state = inputs.at(date)
    cascade, ids = contagion.cascade, snapshot.parties.index
    # An applicant may be a party that has never borrowed.
    found = cascade.blame(snapshot, state, np.arange(len(ids)))
    days = np.round(state.failed_months[found["counterparty"]] * DAYS_PER_MONTH)
    today = pd.Series(date if inputs.view.status.dated else None, found.index, TIME)
    blame = pd.DataFrame(
        {
            "party": ids[found["party"]],
            "counterparty": ids[found["counterparty"]],
            "relation": relations(snapshot, found),
            "main": _is_main(snapshot, found),
            "in_default": state.failed[found["counterparty"]],
            "since": today - pd.to_timedelta(days, unit="D"),
        }
    ).join(found[["counterparty_pd", "probability", "share"]])
    return [_ties(snapshot, cascade.edges(snapshot, state)), blame]


def relations(snapshot: Snapshot, edges: pd.DataFrame) -> pd.Series:
    """What each edge's failing end is to the other: a customer, a supplier, or a link's end."""
    kind, kinds = snapshot.ties["kind"].astype("str").factorize(use_na_sentinel=False)
    names = pd.Index(["supplier", "customer"]).append(
        pd.Index([f"{name} ({end})" for name in kinds for end in ("target", "source")], "str")
    )
    sort = np.where(snapshot.ties["payment"], 0, 1 + kind)[edges["tie"]]
    return pd.Series(names.take(2 * sort + edges["forward"]), edges.index)


def _is_main(snapshot: Snapshot, edges: pd.DataFrame) -> np.ndarray:
    """Whether each edge's failing end is the other's largest customer, or largest supplier."""
    ties = snapshot.ties
    customer, supplier = (
        (ties[share] == ties.groupby(end)[share].transform("max")).to_numpy()[edges["tie"]]
        for end, share in (("target", "inflow_share"), ("source", "outflow_share"))
    )
    return np.where(edges["forward"], customer, supplier)


def _ties(snapshot: Snapshot, edges: pd.DataFrame) -> pd.DataFrame:
    ids, ties = snapshot.parties.index, snapshot.ties
    table = ties[["payment", "kind", "stability", "kept"]].assign(
        source=ids[ties["source"]], target=ids[ties["target"]]
    )
    for name, forward in (("probability", True), ("reverse_probability", False)):
        one_way = edges[edges["forward"] == forward]
        table[name] = np.bincount(one_way["tie"], one_way["if_failed_now"], len(ties)).round(6)
    return table
