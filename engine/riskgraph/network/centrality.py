"""Degrees and PageRank, on scales that do not depend on the size of the graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.network.projection import projected
from riskgraph.network.ties.measures import ratio
from riskgraph.store.connection import Database

# The rank of a party that nobody pays or links to.
BASE_RANK = 0.15
# GDS does not divide ranks by the number of parties, so with a fixed count of rounds a rank
# depends only on the parties upstream.
PAGE_RANK = {
    "relationship_weight_property": "flow",
    "damping_factor": 0.85,
    "max_iterations": 20,
    "tolerance": 0.0,
}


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
        # There may be a hundred degrees, which one query gives where the client takes a call each.
        for row in graph.using(
            lambda _, g: db.read("network/degrees", graph=g.name(), degrees=asked)
        ):
            found[row["name"]] = graph.by_party(row, 0.0)
        return found | {"PageRank": graph.compute("page_rank", BASE_RANK, **PAGE_RANK)}


def _typed(ties: pd.DataFrame, kinds: list[str], parties: int) -> pd.DataFrame:
    """The ties to project. Kinds of link are numbered, so users' text never names a type."""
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
