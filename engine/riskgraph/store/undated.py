"""Values and links without a date: a change holds from the book's date, and the old one is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from riskgraph.intake.tables import ATTRIBUTE, DTYPES, Kind, kind_of
from riskgraph.keys import within
from riskgraph.moments import TIME
from riskgraph.store.tables import layout_of
from riskgraph.store.tables.rows import among, differs, kinds_of, partners, shaped, stacked

UNDATED_ROLES = {"term", "outcome", "exposure", "lgd", "return", "benchmark"}
VERSION: dict[str, Kind] = {"added": "time", "superseded": "time"}


@dataclass(frozen=True)
class Arrival:
    """The day from which a load's undated values count. `None` means from the start.

    Attributes:
        changes: The day for a column or a table that the book had already.
        firsts: The day for a column or a table that is loaded for the first time.
    """

    changes: pd.Timestamp | None
    firsts: pd.Timestamp | None

    def of(self, column: str, before: pd.DataFrame) -> pd.Timestamp | None:
        return self.changes if column in before else self.firsts


def is_undated(column: str) -> bool:
    """Whether a column's values carry no date, so that a change counts from its load."""
    return column.startswith(ATTRIBUTE) or column in UNDATED_ROLES


def by_id(table: pd.DataFrame, ids: pd.Series, kinds: Mapping[str, Kind]) -> pd.DataFrame:
    """These columns of the rows with these ids, blank where the table has neither."""
    rows = table.set_index("id").reindex(ids).rename_axis("id").reset_index()
    return shaped(rows, kinds)


def replaced_values(
    replaced: pd.DataFrame,
    before: pd.DataFrame,
    after: pd.DataFrame,
    known: pd.Series,
    arrival: Arrival,
) -> pd.DataFrame:
    """The record of replaced values once `after` has taken the place of `before`.

    Only the `known` ids can have a change: the values of any other are known from the start.
    """
    was, now = kinds_of(before), kinds_of(after)
    replaced = _recast(replaced, now)
    lasting = [name for name in was if name in now]
    replaced = replaced[
        within(replaced["column"], pd.Series(lasting)) & within(replaced["id"], after["id"])
    ]
    new = after[within(after["id"], known)].reset_index(drop=True)
    old = by_id(before, new["id"], now)
    for column in filter(is_undated, now):
        date = arrival.of(column, before)
        changed = differs(old[column], new[column])
        if date is not None and changed.any():
            entries = pd.DataFrame({"id": new["id"], now[column]: old[column]})[changed]
            replaced = _record(replaced, entries, new.loc[changed, column], date)
    return replaced


def in_kinds(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """`before`, with each column that new settings have given another kind turned into that."""
    was, now = kinds_of(before), kinds_of(after)
    turned = [name for name in was if now.get(name, was[name]) != was[name]]
    return before.assign(**{name: _as_kind(before[name], now[name]) for name in turned})


def _recast(replaced: pd.DataFrame, now: Mapping[str, Kind]) -> pd.DataFrame:
    """The replaced values in their columns' present kinds, so that the past keeps its own."""
    wanted = replaced["column"].map(now)
    for was, kind in permutations(DTYPES, 2):
        if (turned := replaced[was].notna() & (wanted == kind)).any():
            values = replaced[kind].mask(turned, _as_kind(replaced[was][turned], kind))
            replaced = replaced.assign(**{kind: values, was: replaced[was].mask(turned)})
    return replaced


def _as_kind(column: pd.Series, kind: Kind) -> pd.Series:
    """A column in another kind; blank where a value has no such form."""
    texts = column.astype("str").str.removesuffix(".0")
    if kind == "time":
        return pd.to_datetime(texts, format="ISO8601", errors="coerce").astype(TIME)
    return pd.to_numeric(texts, errors="coerce").astype(float) if kind == "number" else texts


def no_later_than(table: pd.DataFrame, date: pd.Timestamp) -> pd.DataFrame:
    """Replaced values, links or events, with what loads dated after `date` counted from it."""
    if "until" in table:
        table = table.sort_values("until", kind="stable")
        table = table.assign(until=table["until"].mask(table["until"] > date, date))
        return table.drop_duplicates(["id", "column", "until"])
    stamps = [name for name in VERSION if name in table]
    return table.assign(**{name: table[name].mask(table[name] > date, date) for name in stamps})


def _record(
    replaced: pd.DataFrame, entries: pd.DataFrame, new: pd.Series, date: pd.Timestamp
) -> pd.DataFrame:
    """Add one column's changes. What held before `date` is what its first change that day found."""
    kind = kind_of(new)
    entries = entries.assign(column=pd.Series(new.name, entries.index, dtype="str"), until=date)
    pending = among(replaced, entries, ["column", "id"]) & (replaced["until"] >= date)
    first = stacked([replaced[pending].sort_values("until"), entries]).drop_duplicates("id")
    first = first.set_index("id").loc[entries["id"]].reset_index().assign(until=date)
    return stacked([replaced[~pending], first[differs(first[kind], new)]])


def as_changes(replaced: pd.DataFrame) -> pd.DataFrame:
    """The stored record in the shape of `Book.replaced`: one `value` column for every kind."""
    value = pd.Series(np.nan, index=replaced.index, dtype=object)
    for kind in DTYPES:
        value = value.mask(replaced[kind].notna(), replaced[kind].astype(object))
    return replaced[["id", "column", "until"]].assign(value=value)


def current_version(table: pd.DataFrame) -> pd.DataFrame:
    """Stored links or events as their files would show them now."""
    if "superseded" in table:
        table = table[table["superseded"].isna()]
    return table.drop(columns=list(VERSION), errors="ignore")


def link_versions(
    before: pd.DataFrame, links: pd.DataFrame, key: list[str], date: pd.Timestamp | None
) -> pd.DataFrame:
    """Every version of `links`. A new or reweighted undated link starts at `date`."""
    stands = before["superseded"].isna()
    current, past = before[stands], before[~stands]
    links, unmatched = with_added(current, links, [*key, "weight"], date)
    outgoing = current[partners(current, links, [*key, "weight"]) < 0]
    if date is None:
        past = past[~among(past, links[unmatched], key)]
    else:
        outgoing = outgoing[partners(outgoing, links[unmatched], key) >= 0]
        held = outgoing["date"].isna() & ~(outgoing["added"] >= date)
        past = stacked([past, outgoing[held].assign(superseded=date)])
    # The day a link ended is a dated fact, so a correction reaches its earlier versions.
    ends = links[among(links, past, key)].sort_values("ended").drop_duplicates(key, keep="last")
    past = past.drop(columns="ended").merge(ends[[*key, "ended"]], on=key)
    return shaped(stacked([links, past]), layout_of("links").roles)


def with_added(
    before: pd.DataFrame, table: pd.DataFrame, key: list[str], date: pd.Timestamp | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table with the day each undated row was `added`, and which of its rows are new."""
    before = shaped(before, kinds_of(table) | VERSION).sort_values("added", na_position="first")
    match = partners(table, before, key)
    earlier = np.r_[before["added"].to_numpy(), np.array([date], dtype=TIME)][match]
    added = pd.Series(earlier, index=table.index).where(table["date"].isna())
    return table.assign(added=added), match < 0
