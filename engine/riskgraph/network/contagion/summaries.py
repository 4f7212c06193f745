"""The risk around each party, without the party itself and without anything learned."""

import numpy as np
import pandas as pd

from riskgraph.network.contagion.party_state import PartyState
from riskgraph.network.contagion.terms import Edges
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.ties.measures import ratio

RECENT_MONTHS = 12


def risk_around(snapshot: Snapshot, state: PartyState, edges: Edges) -> dict[str, np.ndarray]:
    """Mean pds and defaults among neighbours and community; NaN where there are none."""
    risk = state, np.where(state.at_risk, state.prior, 0), state.failed_months <= RECENT_MONTHS
    kept = edges.where(snapshot.ties["kept"].to_numpy(bool)[edges.tie])
    community = snapshot.parties["community"].to_numpy(np.int64)
    return _neighbours(kept, *risk) | _trade(snapshot, edges, *risk) | _community(community, *risk)


def _neighbours(
    edges: Edges, state: PartyState, prior: np.ndarray, recent: np.ndarray
) -> dict[str, np.ndarray]:
    """Over the ties that the edge rule keeps. A neighbour counts once, however many it has."""
    parties = len(prior)
    pairs = np.sort(pd.unique(edges.target * parties + edges.source))
    party, neighbour = np.divmod(pairs, max(parties, 1))
    latest = np.full(parties, np.nan)
    np.fmin.at(latest, party, state.failed_months[neighbour])
    return {
        "neighbours' mean pd": ratio(
            np.bincount(party, prior[neighbour], parties),
            np.bincount(party, state.at_risk[neighbour], parties),
        ),
        "recently defaulted neighbours": np.bincount(party, recent[neighbour], parties),
        "months since a neighbour defaulted": latest,
    }


def _trade(
    snapshot: Snapshot, edges: Edges, state: PartyState, prior: np.ndarray, recent: np.ndarray
) -> dict[str, np.ndarray]:
    shares = np.nan_to_num(edges.shares(snapshot.ties)[0])
    features: dict[str, np.ndarray] = {}
    for role, flow, side in (
        ("customers", "inflow", edges.forward),
        ("suppliers", "outflow", ~edges.forward),
    ):
        at_risk, sound, lost = (
            np.bincount(edges.target[side], shares[side] * values[edges.source[side]], len(prior))
            for values in (prior, ~state.failed, recent)
        )
        features[f"{role}' mean pd"] = ratio(at_risk, sound)
        features[f"share of {flow} lost to defaults"] = lost
    return features


def _community(
    community: np.ndarray, state: PartyState, prior: np.ndarray, recent: np.ndarray
) -> dict[str, np.ndarray]:
    def of_the_others(values: np.ndarray) -> np.ndarray:
        return np.where(
            community < 0, 0, np.bincount(community + 1, values)[community + 1] - values
        )

    sound = of_the_others(state.at_risk)
    return {
        "community's mean pd": ratio(of_the_others(prior), sound),
        "community's default share": ratio(of_the_others(recent), sound + of_the_others(recent)),
    }
