"""Matching the communities of one period with those of the next.

After Greene, Doyle and Cunningham, "Tracking the evolution of communities in dynamic social
networks" (2010): communities are matched by the Jaccard overlap of their members. A partition is a
Series from party id to community; parties outside all communities are left out or have `NONE`.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.network.communities.leiden import NONE

LEAST_OVERLAP = 0.3
# A community is not the same as one of which it is this share or less.
SPLINTER = 0.1
# A change in size up to this share is neither growth nor contraction.
STEADY = 0.1


def overlaps(before: pd.Series, after: pd.Series) -> pd.DataFrame:
    """A row for each `old` and `new` community with members in common, closest first.

    `of_old` and `of_new` are the common members' share of each, and `overlap` of their union.
    """
    before, after = before[before != NONE], after[after != NONE]
    both = pd.concat({"old": before, "new": after}, axis=1, join="inner")
    pairs = both.groupby(["old", "new"]).size().reset_index(name="common")
    common = pairs.pop("common")
    old_size = before.value_counts()[pairs["old"]].to_numpy()
    new_size = after.value_counts()[pairs["new"]].to_numpy()
    pairs = pairs.assign(
        of_old=common / old_size,
        of_new=common / new_size,
        overlap=common / (old_size + new_size - common),
    )
    return pairs.sort_values("overlap", ascending=False, kind="stable")


def stabilities(before: pd.Series | None, after: pd.Series) -> pd.DataFrame:
    """For each party of `after`, from 0 to 1; missing outside communities and with no `before`.

    `community stability` is its community's overlap with the closest earlier one, and
    `member stability` the overlap between its own earlier and present communities.
    """
    columns = ["community stability", "member stability"]
    table = pd.DataFrame(np.nan, index=after.index, columns=columns)
    if before is None:
        return table
    overlap = overlaps(before, after).set_index(["old", "new"])["overlap"]
    moves = pd.MultiIndex.from_arrays([before.reindex(after.index, fill_value=NONE), after])
    table[columns[0]] = overlap.groupby("new").max().reindex(after, fill_value=0.0).to_numpy()
    table[columns[1]] = overlap.reindex(moves, fill_value=0.0).to_numpy()
    return table.where(after != NONE, axis=0)


@dataclass(frozen=True)
class Matching:
    """What became of the old communities.

    Attributes:
        heir: For an old community that lives on, the new one that it is.
        sources: For a new community, the old ones that went mostly into it.
        pieces: For an old community, the new ones that came mostly out of it.
        closest: For a new community, its overlap with the closest old one.
    """

    heir: dict[int, int]
    sources: dict[int, list[int]]
    pieces: dict[int, list[int]]
    closest: dict[int, float]


def match(before: pd.Series, after: pd.Series) -> Matching:
    """Pair communities off, closest first, where they overlap enough or one holds the other."""
    found = Matching({}, defaultdict(list), defaultdict(list), {})
    taken = set()
    for old, new, of_old, of_new, overlap in overlaps(before, after).itertuples(index=False):
        found.closest.setdefault(new, overlap)
        if of_old > 0.5:
            found.sources[new].append(old)
        if of_new > 0.5:
            found.pieces[old].append(new)
        holds = max(of_old, of_new) > 0.5 and min(of_old, of_new) > SPLINTER
        if (overlap >= LEAST_OVERLAP or holds) and old not in found.heir and new not in taken:
            found.heir[old] = new
            taken.add(new)
    return found


def events(matching: Matching, before: pd.Series, after: pd.Series) -> list[dict[str, object]]:
    """What happened to each community, given partitions that share the ids of those that last.

    Both sides of a merge or a split get the event, and name each other as `related`.
    """
    old_sizes, new_sizes = before.value_counts().to_dict(), after.value_counts().to_dict()
    merged = _relatives(matching.sources, leaving=old_sizes.keys() - new_sizes.keys())
    split = _relatives(matching.pieces, leaving=new_sizes.keys() - old_sizes.keys())
    rows: list[dict[str, object]] = []
    for community in sorted(old_sizes | new_sizes):
        was, size = old_sizes.get(community, 0), new_sizes.get(community, 0)
        event = "merge" if community in merged else "split" if community in split else None
        stability = matching.closest.get(community, 0.0) if size else np.nan
        related = sorted({*merged.get(community, ()), *split.get(community, ())})
        row = {"community": community, "event": event or _change_in_size(was, size), "size": size}
        rows.append(row | {"stability": stability, "related": related})
    return rows


def _relatives(parts: dict[int, list[int]], leaving: set[int]) -> dict[int, list[int]]:
    """Each whole with its parts that exist in only one of the periods, and each part with it."""
    related = defaultdict(list)
    for whole, members in parts.items():
        for part in leaving.intersection(members):
            related[whole].append(part)
            related[part].append(whole)
    return related


def _change_in_size(was: int, size: int) -> str:
    if not was or not size:
        return "death" if was else "birth"
    if abs(size - was) <= STEADY * was:
        return "continuation"
    return "growth" if size > was else "contraction"
