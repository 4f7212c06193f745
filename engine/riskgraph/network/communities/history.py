"""Communities with lasting identities, followed over periods and published on the graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.moments import TIME
from riskgraph.network.communities import tracking
from riskgraph.network.communities.leiden import NONE, agreement
from riskgraph.store.connection import Database

# Spreadsheets keep 15 digits, but show more than 11 as a power of ten.
IDS = 10**11
# People read and type ids, so one is cut to its last digits, and is longer only if those are taken.
SHORT_IDS = [10**digits for digits in range(6, 12)]
EVENTS = {
    "period": TIME,
    "community": "int64",
    "event": "str",
    "size": "int64",
    "stability": "float64",
    "related": "object",
}
PERIODS = {"period": TIME, "count": "int64", "stability": "float64", "adjusted_rand": "float64"}


@dataclass(frozen=True)
class CommunityHistory:
    """Communities over a series of periods.

    Attributes:
        members: Each party's lasting community id in the last period. A party outside all
            communities has an id of its own, which `events` does not list.
        events: For each `period` and `community`, its `event`, `size`, `stability` and the ids of
            `related` communities. The event is `start` (there in the first period), `birth`,
            `growth`, `contraction`, `continuation`, `merge`, `split` or `death`.
        periods: For each `period`, the `count` of communities, their mean `stability`, and the
            `adjusted_rand` index with the period before. `Network.history` adds their `modularity`.
    """

    members: pd.Series
    events: pd.DataFrame
    periods: pd.DataFrame


def follow(db: Database, partitions: dict[pd.Timestamp | None, pd.Series]) -> CommunityHistory:
    """Give lasting ids to the communities of successive periods, and list what happened to each."""
    used: set[int] = set()
    before, events, periods = pd.Series(index=pd.Index([], dtype="str"), dtype="int64"), [], []
    for number, (period, partition) in enumerate(partitions.items()):
        inside = partition[partition != NONE]
        pairs = tracking.overlaps(db, before, inside)
        names = _names(pairs[pairs["same"]], inside, used)
        after = inside.map(names).astype("int64")
        rows = tracking.events(pairs.assign(new=pairs["new"].map(names)), before, after)
        table = pd.DataFrame(rows, columns=list(EVENTS)).assign(period=period).astype(EVENTS)
        events.append(table if number else table.assign(event="start", stability=np.nan))
        rand = _agreement(before, after) if number else np.nan
        periods.append((period, after.nunique(), events[-1]["stability"].mean(), rand))
        before = after
    alone = partition.index[partition == NONE]
    own = pd.Series([_unused([lot], used) for lot in _lots(alone)], index=alone, dtype="int64")
    return CommunityHistory(
        members=pd.concat([before, own]).reindex(partition.index).rename("community"),
        events=pd.concat(events, ignore_index=True).round({"stability": 6}),
        periods=pd.DataFrame(periods, columns=list(PERIODS))
        .astype(PERIODS)
        .round({"stability": 6, "adjusted_rand": 6}),
    )


def _names(same: pd.DataFrame, partition: pd.Series, used: set[int]) -> dict[int, int]:
    """Each community's lasting id: inherited, or drawn from the members of a new community.

    A new id is the lowest hash of a member's id. So a series that starts in another period gives
    a community the same id, with a chance equal to the overlap of its members at the two starts.
    """
    names = dict(zip(same["new"].tolist(), same["old"].tolist(), strict=True))
    fresh = partition[~partition.isin(names)]
    for community, lots in pd.Series(_lots(fresh.index)).groupby(fresh.to_numpy()):
        names[community] = _unused(sorted(lots), used)
    return names


def _lots(ids: pd.Index) -> list[int]:
    return (pd.util.hash_array(ids.to_numpy()) % IDS).tolist()


def _unused(lots: list[int], used: set[int]) -> int:
    """Take the first free ending of one of `lots`, shortest first, or else the next free number."""
    endings = (lot % size for size in SHORT_IDS for lot in lots)
    lot = next((ending for ending in endings if ending not in used), lots[0])
    while lot in used:
        lot += 1
    used.add(lot)
    return lot


def _agreement(before: pd.Series, after: pd.Series) -> float:
    """The adjusted Rand index on the parties that are in a community in both periods."""
    old, new = before.align(after, join="inner")
    return agreement(old.to_numpy(), new.to_numpy())


def publish_history(db: Database, history: CommunityHistory) -> None:
    """Replace the graph's `RiskgraphCommunity` nodes with those of `history`, all or nothing."""
    status: dict[int, list[dict[str, Any]]] = {}
    for row in history.events.to_dict("records"):
        status.setdefault(row["community"], []).append(row)
    with db.transaction() as transaction:
        transaction.write("network/clear_communities")
        transaction.write(
            "network/write_communities", communities=list(map(_node, status.values()))
        )


def _node(life: list[dict[str, Any]]) -> dict[str, Any]:
    last = life[-1]
    periods = [row["period"].date() for row in life if pd.notna(row["period"])]
    return {
        "id": last["community"],
        "size": last["size"],
        "stability": None if np.isnan(last["stability"]) else last["stability"],
        "since": periods[0] if periods else None,
        "ended": None if last["size"] else periods[-1],
        "periods": periods,
        "events": [row["event"] for row in life],
        "sizes": [row["size"] for row in life],
        "stabilities": [row["stability"] for row in life],
        "related": [" ".join(map(str, row["related"])) for row in life],
    }
