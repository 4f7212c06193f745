"""Degree, PageRank and harmonic centrality, each on a scale that the graph's size does not move."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from riskgraph.network.communities.leiden import degrees
from riskgraph.network.projection import projected
from riskgraph.network.ties.measures import ratio
from riskgraph.store.connection import Database

# The rank of a party that nobody pays or links to.
BASE_RANK = 0.15
# Exact harmonic centrality is quadratic, so it is estimated where more parties have an edge.
EXACT_UP_TO = 2_000
SOURCES = 256
# The estimate stops here, which bounds its time on a long thin graph.
MOST_HOPS = 64


def degrees_and_rank(
    db: Database, ties: pd.DataFrame, kinds: dict[str, bool], parties: int
) -> dict[str, np.ndarray]:
    """Degrees by direction and sort of tie, and PageRank. `kinds` is as in `EdgeRule`."""
    wanted = list(_degrees_wanted(kinds))
    found = {degree["name"]: np.zeros(parties) for degree in wanted}
    if ties.empty:
        return found | {"PageRank": np.full(parties, BASE_RANK)}
    edges = _typed(ties, sorted(kinds), parties)
    # GDS refuses a type that no relationship has.
    present = set(edges["sort"].unique())
    wanted = [degree | {"sorts": sorted(degree["sorts"] & present)} for degree in wanted]
    with projected(db, "network/project_ties", edges, parties) as graph:
        asked = [degree for degree in wanted if degree["sorts"]]
        for row in db.read("network/degrees", graph=graph.name, degrees=asked):
            found[row["name"]] = graph.spread(row, 0.0)
        return found | {"PageRank": graph.compute("network/page_rank", BASE_RANK)}


def _typed(ties: pd.DataFrame, kinds: list[str], parties: int) -> pd.DataFrame:
    """The ties as they are projected. A kind goes by its number, so any text is safe."""
    link = ~ties["payment"].to_numpy()
    sorts = np.array([*(f"LINK{number}" for number in range(len(kinds))), "LINK"], dtype=object)
    sort = np.where(ties["kept"], "KEPT", "PAID").astype(object)
    sort[link] = sorts[pd.Index(kinds, dtype="str").get_indexer(ties["kind"][link])]
    links_out = np.bincount(ties["source"], link, parties)[ties["source"]]
    flow = np.where(link, ratio(link, links_out), ties["outflow_share"].fillna(0))
    return ties[["source", "target"]].assign(sort=sort, weight=ties["weight"].fillna(0), flow=flow)


def _degrees_wanted(kinds: dict[str, bool]) -> Iterator[dict[str, Any]]:
    sorts = {kind: f"LINK{number}" for number, kind in enumerate(sorted(kinds))}
    for way, role, orientation in ("in", "customers", "REVERSE"), ("out", "suppliers", "NATURAL"):
        rows: list[tuple[str, set[str], str | None]] = [
            (role, {"KEPT", "PAID"}, None),
            (f"stable {role}", {"KEPT"}, None),
            (f"links {way}", {"LINK", *sorts.values()}, None),
        ]
        for kind, sort in sorts.items():
            rows.append((f"links {way} ({kind})", {sort}, None))
            if kinds[kind]:
                rows.append((f"link weight {way} ({kind})", {sort}, "weight"))
        for name, types, summed in rows:
            yield {"name": name, "sorts": types, "orientation": orientation, "summed": summed}


def harmonic(db: Database, edges: pd.DataFrame, ids: pd.Index, seed: int) -> np.ndarray:
    """Each party's mean of 1 / hops to the others that it can reach; 0 if there are none."""
    if edges.empty:
        return np.zeros(len(ids))
    tied = np.count_nonzero(degrees(edges, len(ids)))
    if tied > EXACT_UP_TO:
        lots = pd.util.hash_array(ids.to_numpy(), hash_key=f"{seed % 16**16:016x}")
        return sampled_harmonic(edges, lots)
    with projected(db, "network/project_edges", edges, len(ids)) as graph:
        total = graph.compute("network/harmonic", 0.0) * (tied - 1)
    component = connected_components(_adjacency(edges, len(ids)))[1]
    return total / np.maximum(np.bincount(component)[component] - 1, 1)


def sampled_harmonic(edges: pd.DataFrame, lots: np.ndarray) -> np.ndarray:
    """Harmonic centrality from the `SOURCES` parties with the lowest `lots` in each component.

    Eppstein and Wang's estimate, which GDS lacks. It is exact in components up to that size.
    """
    adjacency = _adjacency(edges, len(lots))
    component = connected_components(adjacency)[1]
    place = pd.Series(lots).groupby(component).rank(method="first").to_numpy(int) - 1
    total = sum(_closeness_to(place - first, adjacency) for first in range(0, SOURCES, 64))
    sources = np.minimum(np.bincount(component), SOURCES)[component] - (place < SOURCES)
    return total / np.maximum(sources, 1)


def _closeness_to(place: np.ndarray, adjacency: sparse.csr_array) -> np.ndarray:
    """The sum of 1 / hops to the parties in places 0 to 63: 64 searches at once, a bit each."""
    is_source = (place >= 0) & (place < 64)
    seen = is_source.astype(np.uint64) << place.clip(0, 63).astype(np.uint64)
    tied = np.flatnonzero(np.diff(adjacency.indptr))
    front, total = seen.copy(), np.zeros(len(place))
    for hops in range(1, MOST_HOPS + 1):
        reached = np.zeros_like(seen)
        reached[tied] = np.bitwise_or.reduceat(front[adjacency.indices], adjacency.indptr[tied])
        front = reached & ~seen
        if not front.any():
            break
        seen |= front
        total += np.bitwise_count(front) / hops
    return total


def _adjacency(edges: pd.DataFrame, parties: int) -> sparse.csr_array:
    ends = (edges["source"], edges["target"])
    one_way = sparse.csr_array((np.ones(len(edges)), ends), shape=(parties, parties))
    return one_way + one_way.T
