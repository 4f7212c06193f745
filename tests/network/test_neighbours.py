import json

import numpy as np
import pandas as pd
import pytest

from riskgraph.network.contagion.terms import RankScale
from riskgraph.network.neighbour_names import group_of
from riskgraph.network.neighbours import Neighbourhood, Neighbours
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.wording import network_phrase
from riskgraph.pipeline.neighbours import choose_neighbours, defaults_cluster

PARTIES = 40


def drawn(seed):
    """A snapshot with payments and two kinds of link, and the parties' attributes and outcomes."""
    rng, count = np.random.default_rng(seed), 110
    source = rng.integers(PARTIES - 2, size=count)
    kind = rng.choice(["", "owns", "backs (in part)"], count)
    ties = pd.DataFrame(
        {
            "source": source,
            "target": (source + rng.integers(1, PARTIES - 2, count)) % (PARTIES - 2),
            "payment": kind == "",
            "kind": kind,
            "kept": (kind != "") | (rng.random(count) < 0.7),
            **{name: rng.random(count) for name in ("weight", "inflow_share", "outflow_share")},
        }
    )
    ids = pd.Index([f"P{number:02}" for number in range(PARTIES)])
    attributes = pd.DataFrame(
        {"debt": rng.lognormal(size=PARTIES), "age": rng.random(PARTIES)}, ids
    )
    attributes = attributes.mask(rng.random(attributes.shape) < 0.2)
    bad = rng.integers(2, size=PARTIES)
    return Snapshot(None, pd.DataFrame(index=ids), ties), attributes, bad


def counted(ties, reach, party):
    """Each neighbour in a reach with its weight, by plain loops."""

    def near(one):
        kept = [{tie.source, tie.target} for tie in ties if tie.kept]
        return {other for ends in kept if one in ends for other in ends - {one}}

    return {
        "neighbours": [(other, 1) for other in near(party)],
        "close neighbours": [(other, 1 / len(near(other))) for other in near(party)],
        "second neighbours": [
            (far, 1 / len(near(other))) for other in near(party) for far in near(other) - {party}
        ],
        "customers": [(t.source, t.inflow_share) for t in ties if t.payment and t.target == party],
        "links out (backs (in part))": [
            (t.target, t.weight) for t in ties if t.kind.startswith("b") and t.source == party
        ],
    }[reach]


@pytest.mark.parametrize(
    "reach",
    [
        "neighbours",
        "close neighbours",
        "second neighbours",
        "customers",
        "links out (backs (in part))",
    ],
)
def test_means_match_plain_loops_in_memory_and_in_cypher(reach, db):
    snapshot, attributes, _ = drawn(0)
    values, ties = attributes.to_numpy(), list(snapshot.ties.itertuples())
    expected = np.full(values.shape, np.nan)
    for party, column in np.ndindex(values.shape):
        pairs = [(values[other, column], weight) for other, weight in counted(ties, reach, party)]
        if pairs := [pair for pair in pairs if not np.isnan(pair[0])]:
            expected[party, column] = sum(v * w for v, w in pairs) / sum(w for _, w in pairs)
    assert np.isfinite(expected).sum() > 20
    for where in (None, db):
        np.testing.assert_allclose(Neighbourhood(snapshot, where).means(reach, values), expected)


def test_extremes_match_plain_loops_in_memory_and_in_cypher(db):
    (snapshot, attributes, bad), names = (
        drawn(0),
        ["neighbours: highest debt", "neighbours: lowest debt"],
    )
    debt, ties = attributes["debt"].clip(0.5, 3).round(), list(snapshot.ties.itertuples())
    around = [debt.iloc[[n for n, _ in counted(ties, "neighbours", p)]] for p in range(PARTIES)]
    neighbours = Neighbours(names, RankScale.learn(debt.to_frame()))
    for where in (None, db):
        found = neighbours.features(
            snapshot, debt.to_frame(), 1.0 * bad, np.full(PARTIES, -1), where
        )
        np.testing.assert_allclose(found, [[each.max(), each.min()] for each in around], atol=1e-4)


def test_defaults_cluster_only_where_neighbours_are_alike():
    ids, rng = pd.Series(np.arange(600).astype(str)), np.random.default_rng(0)
    chain = pd.DataFrame({"source": range(599), "target": range(1, 600), "kept": True})
    snapshot = Snapshot(None, pd.DataFrame(index=pd.Index(ids)), chain)
    runs, turns, noise = np.arange(600) // 10 % 2, np.arange(600) % 2, rng.integers(2, size=600)
    hidden = rng.random(600) < 0.3
    found = [defaults_cluster(snapshot, ids, np.where(hidden, -1, y)) for y in (runs, turns, noise)]
    assert found == [True, False, False]


def chosen(seed, personal=(), snapshots=1):
    snapshot, attributes, bad = drawn(seed)
    rows = pd.DataFrame({"borrower": attributes.index, "snapshot": np.arange(PARTIES) % snapshots})
    return choose_neighbours(snapshot, rows, attributes, bad, personal)


@pytest.mark.parametrize("seed", range(3))
def test_no_feature_of_a_party_knows_its_own_attributes_or_its_folds_outcomes(seed):
    (snapshot, attributes, bad), fold = drawn(seed), np.arange(PARTIES) % 5 - 1
    neighbours, party = chosen(seed), 1 + seed
    before = neighbours.features(snapshot, attributes, bad.astype(float), fold)
    attributes.iloc[party] = 1e12
    flipped = np.where(fold == fold[party], 1.0 - bad, bad)
    after = neighbours.features(snapshot, attributes, flipped, fold)
    pd.testing.assert_series_equal(before.iloc[party], after.iloc[party], check_exact=True)
    changed = before.compare(after).columns.get_level_values(0)
    assert len(set(map(group_of, changed))) == 3


def test_a_book_with_several_snapshots_gets_fewer_features():
    spared = set(chosen(0).names) - set(chosen(0, snapshots=2).names)
    assert {name.split()[0] for name in spared} == {"close", "neighbours:"}
    assert "neighbours: lowest debt" in spared and "neighbours: typical debt" not in spared


def test_personal_attributes_stay_out():
    assert any("age" in name for name in chosen(0).names)
    assert not any("age" in name for name in chosen(0, personal=["age"]).names)


def test_a_saved_part_of_the_features_is_measured_as_before():
    (snapshot, attributes, bad), whole = drawn(1), chosen(1)
    names = ["second neighbours: typical debt", "customers: default share"]
    part = Neighbours.from_state(json.loads(json.dumps(whole.only(names).to_state())))
    given = snapshot, attributes, bad.astype(float), np.full(PARTIES, -1)
    assert list(part.scales) == ["debt"]
    pd.testing.assert_frame_equal(part.features(*given), whole.features(*given)[names])


def test_every_feature_has_a_sentence_of_its_own():
    names = chosen(2).names
    sentences = {network_phrase(name).sentence(0.5) for name in names}
    assert len(sentences) == len(names) > 20
    assert "The typical debt of its customers is 0.5" in sentences
    assert "50% of parties linked to it (owns) with a known outcome defaulted" in sentences
