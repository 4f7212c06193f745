"""Matching the communities of one period with those of the next.

After Greene, Doyle and Cunningham, "Tracking the evolution of communities in dynamic social
networks" (2010): communities are matched by the Jaccard overlap of their members. A partition is a
Series from party id to community; parties outside all communities are left out or have `NONE`.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from riskgraph.network.communities.leiden import NONE
from riskgraph.store.connection import Database

LEAST_OVERLAP = 0.3
# A community is not the same as one of which it is this share or less.
SPLINTER = 0.1
# A change in size up to this share is neither growth nor contraction.
STEADY = 0.1
PAIRS = {"old": "int64", "new": "int64"} | dict.fromkeys(["of_old", "of_new", "overlap"], "float64")


def overlaps(db: Database, before: pd.Series, after: pd.Series) -> pd.DataFrame:
    """A row for each `old` and `new` community with members in common, closest first.

    `of_old` and `of_new` are the common members' share of each, and `overlap` of their union.
    Those that are the `same` community were paired off, closest first, where they overlap enough
    or one holds the other.
    """
    if before.empty:
        return pd.DataFrame(columns=[*PAIRS, "same"]).astype(PAIRS | {"same": "bool"})
    old, new = (side.astype("int64").tolist() for side in before.align(after, fill_value=NONE))
    limits = {"least_overlap": LEAST_OVERLAP, "splinter": SPLINTER}
    found = db.columns("network/overlaps", old=old, new=new, **limits)
    matched, pairs = found.pop("matched"), pd.DataFrame(found)
    return pairs.astype(PAIRS).assign(same=pairs.index.isin(matched))


def stabilities(db: Database, before: pd.Series | None, after: pd.Series) -> pd.DataFrame:
    """For each party of `after`, from 0 to 1; missing outside communities and with no `before`.

    `community stability` is its community's overlap with the closest earlier one, and
    `member stability` the overlap between its own earlier and present communities.
    """
    columns = ["community stability", "member stability"]
    table = pd.DataFrame(np.nan, index=after.index, columns=columns)
    if before is None:
        return table
    overlap = overlaps(db, before, after).set_index(["old", "new"])["overlap"]
    moves = pd.MultiIndex.from_arrays([before.reindex(after.index, fill_value=NONE), after])
    table[columns[0]] = overlap.groupby("new").max().reindex(after, fill_value=0.0).to_numpy()
    table[columns[1]] = overlap.reindex(moves, fill_value=0.0).to_numpy()
    return table.where(after != NONE, axis=0)


def events(pairs: pd.DataFrame, before: pd.Series, after: pd.Series) -> list[dict[str, object]]:
    """What happened to each community, given partitions that share the ids of those that last.

    `pairs` are their `overlaps`. Both sides of a merge or a split get the event, and name each
    other as `related`.
    """
    old_sizes, new_sizes = before.value_counts().to_dict(), after.value_counts().to_dict()
    ended, begun = ~pairs["old"].isin(new_sizes), ~pairs["new"].isin(old_sizes)
    merged = _relatives(pairs[ended & (pairs["of_old"] > 0.5)])
    split = _relatives(pairs[begun & (pairs["of_new"] > 0.5)])
    closest = pairs.groupby("new")["overlap"].max().to_dict()
    rows: list[dict[str, object]] = []
    for community in sorted(old_sizes | new_sizes):
        was, size = old_sizes.get(community, 0), new_sizes.get(community, 0)
        event = "merge" if community in merged else "split" if community in split else None
        stability = closest.get(community, 0.0) if size else np.nan
        related = sorted({*merged.get(community, ()), *split.get(community, ())})
        row = {"community": community, "event": event or _change_in_size(was, size), "size": size}
        rows.append(row | {"stability": stability, "related": related})
    return rows


def _relatives(pairs: pd.DataFrame) -> dict[int, list[int]]:
    """Each community with those that it is paired with."""
    related = defaultdict(list)
    for old, new in zip(pairs["old"].tolist(), pairs["new"].tolist(), strict=True):
        related[old].append(new)
        related[new].append(old)
    return related


def _change_in_size(was: int, size: int) -> str:
    if not was or not size:
        return "death" if was else "birth"
    if abs(size - was) <= STEADY * was:
        return "continuation"
    return "growth" if size > was else "contraction"
