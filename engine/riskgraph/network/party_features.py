"""Features of a party from its ties, its neighbours and its community."""

import numpy as np
import pandas as pd

from riskgraph.moments import DAYS_PER_MONTH
from riskgraph.network.communities.leiden import NONE, degrees, same_community
from riskgraph.network.ties.measures import ratio

# A column for one kind of link adds the kind in brackets: "links in (guarantee)".
FEATURE_GROUPS = {
    "degree": (
        "customers",
        "suppliers",
        "stable customers",
        "stable suppliers",
        "links in",
        "links out",
        "link weight in",
        "link weight out",
    ),
    "turnover": (
        "monthly inflow",
        "monthly outflow",
        "largest customer's share",
        "largest supplier's share",
        "change in inflow",
        "change in outflow",
        "silent customers' share",
        "silent suppliers' share",
    ),
    "centrality": ("PageRank", "harmonic centrality"),
    "neighbourhood": ("neighbours' mean degree", "change in customers' inflow"),
    "community": (
        "community size",
        "community cohesion",
        "share of ties inside community",
        "change in community's inflow",
    ),
    "stability": ("community stability", "member stability", "tie stability"),
}
_GROUP_OF = {name: group for group, names in FEATURE_GROUPS.items() for name in names}


def group_of(column: str) -> str:
    """The group of a snapshot's feature.

    >>> group_of("links in (guarantee)")
    'degree'
    """
    return _GROUP_OF[column.partition(" (")[0]]


def summaries(
    ties: pd.DataFrame, edges: pd.DataFrame, community: np.ndarray
) -> dict[str, np.ndarray]:
    """Features from all `ties`, the `edges` that communities are made of, and the communities."""
    parties, paid = len(community), ties[ties["payment"]]
    features = _trade(paid, parties, "target", "inflow", "customer")
    features |= _trade(paid, parties, "source", "outflow", "supplier")
    upstream = features["change in inflow"][paid["source"]]
    features["neighbours' mean degree"] = _neighbours_degree(edges, parties)
    features["change in customers' inflow"] = _mean(
        paid["target"], upstream, paid["monthly"], parties
    )
    features["tie stability"] = _tie_stability(ties, parties)
    return features | _community(ties, community)


def _trade(
    paid: pd.DataFrame, parties: int, end: str, flow: str, role: str
) -> dict[str, np.ndarray]:
    """The money at one end of each party's ties."""
    party, monthly = paid[end].to_numpy(), paid["monthly"].to_numpy()
    total, largest = np.bincount(party, monthly, parties), np.zeros(parties)
    np.maximum.at(largest, party, monthly)
    return {
        f"monthly {flow}": total,
        f"largest {role}'s share": ratio(largest, total),
        f"change in {flow}": _change(party, paid, parties),
        f"silent {role}s' share": _mean(party, _silent(paid), monthly, parties),
    }


def silent_payers(ties: pd.DataFrame, parties: int) -> np.ndarray:
    """Which parties paid someone regularly, and are now late with everyone."""
    paid = ties[["source", "silent_days", "span", "months"]][ties["payment"]]
    patience, silence = np.full((2, parties), np.inf)
    np.minimum.at(patience, paid["source"].to_numpy(), _patience(paid))
    np.minimum.at(silence, paid["source"].to_numpy(), paid["silent_days"].to_numpy())
    return silence > patience


def _silent(paid: pd.DataFrame) -> np.ndarray:
    return (paid["silent_days"] > _patience(paid)).to_numpy(float)


def _patience(paid: pd.DataFrame) -> np.ndarray:
    """After how many days a pair that paid in three months or more is late: twice its gap."""
    usual_gap = np.maximum(
        (paid["span"] - paid["silent_days"] / DAYS_PER_MONTH) / paid["months"], 1
    )
    return np.where(paid["months"] >= 3, 2 * usual_gap * DAYS_PER_MONTH, np.inf)


def _change(group: np.ndarray, paid: pd.DataFrame, groups: int) -> np.ndarray:
    """From the window's earlier half to its later: -1 if all money stopped, 1 if all is new."""
    earlier, later = (np.bincount(group, paid[half], groups) for half in ("earlier", "later"))
    return ratio(later - earlier, later + earlier)


def _mean(party: np.ndarray, values: np.ndarray, weight: np.ndarray, parties: int) -> np.ndarray:
    """Each party's weighted mean of the values that are not missing."""
    weight = np.where(np.isnan(values), 0, weight)
    total = np.bincount(party, weight * np.nan_to_num(values), parties)
    return ratio(total, np.bincount(party, weight, parties))


def _neighbours_degree(edges: pd.DataFrame, parties: int) -> np.ndarray:
    degree = degrees(edges, parties)
    ends = edges[["source", "target"]].to_numpy()
    return ratio(np.bincount(ends.ravel(), degree[ends[:, ::-1].ravel()], parties), degree)


def _tie_stability(ties: pd.DataFrame, parties: int) -> np.ndarray:
    """The mean stability of a party's ties, each weighing its share of the flow, and a link 1."""
    party = np.concatenate([ties["source"], ties["target"]])
    weight = pd.concat([ties["outflow_share"], ties["inflow_share"]]).fillna(1).to_numpy()
    return _mean(party, np.tile(ties["stability"], 2), weight, parties)


def _community(ties: pd.DataFrame, community: np.ndarray) -> dict[str, np.ndarray]:
    parties, paid = len(community), ties[ties["payment"]]
    group, groups = community - NONE, parties + 1
    inside = degrees(ties, parties, same_community(ties, community).astype(float))
    degree = degrees(ties, parties)
    of_community = {
        "community size": np.bincount(group),
        "community cohesion": ratio(np.bincount(group, inside), np.bincount(group, degree)),
        "change in community's inflow": _change(group[paid["target"]], paid, groups),
    }
    return {"share of ties inside community": ratio(inside, degree)} | {
        name: np.where(community == NONE, np.nan, values[group])
        for name, values in of_community.items()
    }
