"""The earliest day that a load's changes affect. A missing day means that all days are affected."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.moments import TIME
from riskgraph.store.catalog import sort_of
from riskgraph.store.loading.draft import KEYED, STATED, Draft
from riskgraph.store.tables.links import in_force
from riskgraph.store.tables.rows import differs, kinds_of, partners, stacked
from riskgraph.store.undated import Arrival, by_id, is_undated

ENDINGS = ("closed", "defaulted", "churned")


def on(day: pd.Timestamp | None) -> pd.Series:
    return pd.Series([day], dtype=TIME)


def earliest(days: Iterable[pd.Series]) -> pd.Timestamp | None:
    """The first of the days; `None` if one is missing, or if there are none."""
    every = pd.concat([on(None).iloc[:0], *days])
    return None if every.empty or every.isna().any() else every.min().normalize()


def reach(draft: Draft, key: str, went: pd.DataFrame, came: pd.DataFrame) -> Iterator[pd.Series]:
    """Yield the days from which removing `went` and adding `came` changes a table."""
    if sort_of(key) == "links":
        yield from _of_links(went, came)
    elif key in KEYED:
        yield from _of_keyed_rows(went, came, _starts(draft, key, went, came), draft.arrival(key))
    else:
        yield from _of_dated_rows(sort_of(key), went, came)


def _of_dated_rows(sort: str, went: pd.DataFrame, came: pd.DataFrame) -> Iterator[pd.Series]:
    for rows in (went, came):
        days = rows["known" if sort == "history" else "date"]
        yield days.fillna(rows["added"]) if "added" in rows else days


def _of_links(went: pd.DataFrame, came: pd.DataFrame) -> Iterator[pd.Series]:
    """A link changes from its start or, if only its end has moved, from the earlier end."""
    match = partners(came, went, ["source", "target", "kind", "weight", "date", "added"])
    old, new, kept = in_force(went), in_force(came), match[match >= 0]
    yield new["since"][match < 0]
    yield old["since"].iloc[np.delete(np.arange(len(old)), kept)]
    yield stacked([old.iloc[kept], new[match >= 0]])["ended"].dropna()


def _of_keyed_rows(
    went: pd.DataFrame, came: pd.DataFrame, starts: pd.Series, arrival: Arrival
) -> Iterator[pd.Series]:
    """Yield the days affected in loans, parties or regions; `starts` is each id's first day."""
    both = came["id"][within(came["id"], went["id"])]
    for rows in (went, came):
        yield starts.reindex(rows["id"][~within(rows["id"], both)])
    was, now = kinds_of(went), kinds_of(came)
    old, new = by_id(went, both, was | now), by_id(came, both, was | now)
    for column in (name for name in was | now if not name.startswith(STATED)):
        changed = differs(old[column], new[column])
        if column in was and was[column] != now.get(column):
            changed = changed | went[column].notna().any()
        day = arrival.of(column, went) if column in now and is_undated(column) else None
        if column in ENDINGS:
            yield pd.concat([old[column][changed], new[column][changed]]).dropna()
        elif changed.any():
            yield starts.reindex(both[changed]) if day is None else on(day)


def _starts(draft: Draft, key: str, went: pd.DataFrame, came: pd.DataFrame) -> pd.Series:
    """By id, the first day on which one of these loans, parties or regions can be seen."""
    arrivals = {draft.arrival(key).of(name, went) for name in came if is_undated(name)}
    if key == "regions":
        new = came["id"][~within(came["id"], went["id"])]
        return pd.Series(None if None in arrivals else draft.date, new, TIME)
    rows = stacked([went, came])
    seen = [(rows["id"], rows["opened"])] if key == "loans" else draft.appearances()
    concerned = [(ids, days, within(ids, rows["id"])) for ids, days in seen]
    firsts = pd.concat(
        [days[its].groupby(ids[its]).min(skipna=False) for ids, days, its in concerned]
    )
    starts = firsts.groupby(level=0).min(skipna=False)
    # A party without a loan or a tie has had no part in any earlier day.
    starts = starts.reindex(rows["id"].unique(), fill_value=draft.date or pd.NaT)
    if key == "parties":
        starts.update(draft.newly_listed())
    # A borrower's first row fills blanks, which is a change like any other.
    if key == "parties" and None not in arrivals and draft.date is not None:
        first = came[within(came["id"], draft.known(key)) & ~within(came["id"], went["id"])]
        starts.update(first.set_index("id")["churned"].fillna(draft.date).clip(upper=draft.date))
    return starts
