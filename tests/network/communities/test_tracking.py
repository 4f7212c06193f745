"""Planted histories of communities are told back."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.network.communities.history import follow
from riskgraph.network.communities.tracking import overlaps, stabilities

MONTHS = pd.date_range("2024-01-31", periods=6, freq="ME")


def partition(*groups, alone=()):
    numbers = {f"p{party:03}": number for number, group in enumerate(groups) for party in group}
    return pd.Series(numbers | {f"p{party:03}": -1 for party in alone}, dtype=int).sort_index()


@pytest.fixture(scope="module")
def history_of(module_db):
    return lambda *partitions: follow(module_db, dict(zip(MONTHS, partitions, strict=False)))


def last_events(history):
    events = history.events
    return events[events["period"] == history.periods["period"].iloc[-1]].set_index("community")


def test_every_event_is_recovered(history_of):
    r = range
    before = partition(r(10), r(10, 20), r(20, 30), r(30, 40), r(40, 52), r(52, 60), r(60, 80))
    after = partition(
        r(72, 80), r(60, 72), r(40, 60), r(20, 26), [*r(10, 20), 90, 91, 92], r(10), r(100, 105)
    )
    old, history = history_of(before).members, history_of(before, after)
    new, events = history.members, last_events(history)
    told = {
        name: (row.event, row.size, row.related)
        for row in events.itertuples()
        for name in [row.Index]
    }
    assert told == {
        old["p000"]: ("continuation", 10, []),
        old["p010"]: ("growth", 13, []),
        old["p020"]: ("contraction", 6, []),
        old["p030"]: ("death", 0, []),
        old["p040"]: ("merge", 20, [old["p052"]]),
        old["p052"]: ("merge", 0, [old["p040"]]),
        old["p060"]: ("split", 12, [new["p072"]]),
        new["p072"]: ("split", 8, [old["p060"]]),
        new["p100"]: ("birth", 5, []),
    }
    assert events.loc[old["p010"], "stability"] == pytest.approx(10 / 13, abs=1e-6)
    assert history.periods["count"].tolist() == [7, 7]


def test_an_identity_outlasts_all_its_first_members(history_of):
    drifting = [partition(range(3 * month, 3 * month + 10)) for month in range(6)]
    assert history_of(*drifting).events["community"].nunique() == 1


def test_ids_do_not_depend_on_where_the_series_starts(history_of):
    steady = partition(range(10), range(10, 20), alone=[30, 31])
    renumbered = partition(range(10, 20), range(10), alone=[30, 31])
    members = history_of(steady, renumbered, steady).members
    assert members.equals(history_of(renumbered).members)
    assert members.nunique() == 4


def test_a_dead_communitys_id_is_not_given_again(history_of):
    alive, gone = partition(range(5)), partition(alone=range(5))
    events = history_of(alive, gone, alive).events
    assert events["event"].tolist() == ["start", "death", "birth"]
    assert events["community"].nunique() == 2


labels = st.dictionaries(st.sampled_from("abcdefghijkl"), st.integers(-1, 3)).map(
    lambda found: pd.Series(found, index=pd.Index(sorted(found), dtype="str"), dtype=int)
)


def mates(numbers, party):
    inside = party in numbers.index and numbers[party] >= 0
    return set(numbers.index[numbers == numbers[party]]) if inside else set()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(labels, labels)
def test_stabilities_are_overlaps_of_sets(module_db, before, after):
    found = stabilities(module_db, before, after)
    for party in after.index:
        now = mates(after, party)

        def overlap(other, now=now):
            return len(now & mates(before, other)) / len(now | mates(before, other))

        closest = now and max(map(overlap, before.index), default=0)
        expected = [closest, overlap(party)] if now else [np.nan, np.nan]
        np.testing.assert_allclose(found.loc[party], expected)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(labels, min_size=1, max_size=3))
def test_lasting_ids_keep_the_last_partition(history_of, partitions):
    history, last = history_of(*partitions), partitions[-1]
    for party in last.index:
        assert mates(history.members, party) == (mates(last, party) or {party})
    assert last_events(history)["size"].sum() == (last >= 0).sum()
    assert not history.events.duplicated(["period", "community"]).any()


@pytest.mark.parametrize("seed", range(8))
def test_the_query_pairs_communities_off_as_a_plain_search_does(module_db, seed):
    rng = np.random.default_rng(seed)
    # Runs of neighbours overlap in chains, where a first choice is often taken.
    before, after = (pd.Series(np.cumsum(rng.random(400) < 0.3) - 1) for _ in range(2))
    candidates = []
    for old, new in set(zip(before, after, strict=True)):
        was, now = set(before.index[before == old]), set(after.index[after == new])
        shares, overlap = (
            [len(was & now) / len(s) for s in (was, now)],
            len(was & now) / len(was | now),
        )
        if min(old, new) >= 0 and (overlap >= 0.3 or (max(shares) > 0.5 and min(shares) > 0.1)):
            candidates.append((-overlap, old, new))
    heirs = {}
    for _, old, new in sorted(candidates):
        if old not in heirs and new not in heirs.values():
            heirs[old] = new
    same = overlaps(module_db, before, after).query("same")
    assert dict(zip(same["old"], same["new"], strict=True)) == heirs
