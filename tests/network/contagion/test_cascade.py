import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import roc_auc_score

from network.contagion import planted
from network.contagion.oracles import clique, enumerated
from network.contagion.planted import planted_case, snapshot_of
from riskgraph.errors import InputError
from riskgraph.network.cascade import Cascade, Case, PartyState, on_ties_that_matter
from riskgraph.network.contagion import likelihood, messages, terms


@pytest.fixture(scope="module")
def cases():
    return [planted_case(8000, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def cascade(cases):
    return Cascade().fit(cases)


@pytest.fixture(scope="module")
def later():
    return planted_case(4000, 9)


def even(probability, **settings):
    """A cascade in which every edge has one probability, as a saved model holds it."""
    weights = [
        ["own risk", "slope of the log odds", 1],
        ["every tie", "level", np.log(-np.log1p(-probability))],
    ]
    return Cascade.from_state({"settings": settings, "weights": weights, "traits": [], "links": []})


def state_of(prior, months=np.nan):
    return PartyState(
        np.array(prior, float),
        np.broadcast_to(months, len(prior)),
        pd.DataFrame(index=range(len(prior))),
    )


def auc(cascade, case):
    chance = cascade.features(case.snapshot, case.state)["cascade pd"]
    return roc_auc_score(case.label[case.labelled], chance[case.labelled])


@pytest.mark.parametrize("from_scores", [True, False])
def test_the_gradient_agrees_with_finite_differences(from_scores):
    small = [planted_case(parties, parties, strength=2) for parties in (15, 200)]
    rng = np.random.default_rng(1)
    for k, case in enumerate(small):
        state = replace(case.state, silent=rng.random(len(case.label)) < 0.2)
        small[k] = replace(case, state=state, open_share=rng.uniform(0.1, 1, len(case.label)))
    scales = terms.Scales.learn(small[0].state.traits, small[0].snapshot.ties)
    fit = likelihood.Likelihood(small, scales, False, from_scores)
    weights = fit.mean + np.random.default_rng(0).normal(0, 0.1, len(fit.keys))
    for at in (weights, weights[: likelihood.EDGES.start]):
        numeric = approx_fprime(at, lambda trial: fit.loss(trial)[0], 1e-7)
        assert fit.loss(at)[1] == pytest.approx(numeric, rel=1e-4, abs=1e-4)


def assert_recovered(cascade):
    ties = {
        "source": [0, 0, 0, 4],
        "target": [1, 2, 3, 0],
        "payment": [True, True, True, False],
        "kind": ["", "", "", "guarantee"],
        "inflow_share": [0.1, 0.3, 0.8, np.nan],
        "outflow_share": [0.3, 0.3, 0.3, np.nan],
        "regularity": [0.35, 0.35, 0.35, np.nan],
    }
    snapshot = snapshot_of(5, ties)
    sudden = np.append(
        planted.LEVEL * (np.array([0.1, 0.3, 0.8]) / 0.3) ** planted.POWER, planted.GUARANTEE
    )
    for months, timing in (
        (1, np.exp(planted.FADING)),
        (6, np.exp(6 * planted.FADING)),
        (np.nan, planted.PENDING),
    ):
        edges = cascade.edges(snapshot, state_of([0.05] * 5, [months, *[np.nan] * 4]))
        assert edges["probability"][edges["source"] == 0].tolist() == pytest.approx(
            -np.expm1(-sudden * timing), rel=0.3
        )
    assert edges["probability"][edges["target"] == 0].sum() < 0.03


def test_planted_weights_are_recovered(cascade):
    assert_recovered(cascade)
    assert cascade.priors(state_of([0.08]))[0] == pytest.approx(0.08 / 1.92, rel=0.15)
    table = cascade.table().set_index(["applies to", "attribute"])["weight"]
    assert table["party at risk", "age, from middling to highest"] == pytest.approx(
        planted.AGE, abs=0.12
    )


def test_edges_are_recovered_from_a_sample_of_a_large_book(cases, monkeypatch):
    monkeypatch.setattr(likelihood, "FEW_EDGES", 1000)
    monkeypatch.setattr(likelihood, "MOST_EDGES", 60_000)
    assert_recovered(Cascade().fit(cases))


def test_gradient_beats_the_baselines(cases, cascade, later):
    own = roc_auc_score(later.label[later.labelled], later.state.prior[later.labelled])
    grid, constant = (
        auc(Cascade(weights).fit(cases[:1]), later) for weights in ("grid", "constant")
    )
    assert own < constant < grid < auc(cascade, later)


def test_contagion_is_not_counted_twice(cascade):
    later = planted_case(30_000, 9)
    chance = cascade.features(later.snapshot, later.state)["cascade pd"][later.labelled]
    assert chance.mean() == pytest.approx(later.label[later.labelled].mean(), rel=0.06)


def test_own_shares_divide_the_cascade_pd():
    snapshot = snapshot_of(3, {"source": [0], "target": [1]})
    shares = even(0.5).own_shares(snapshot, state_of([0.1] * 3, [0, np.nan, np.nan]))
    assert shares.tolist() == pytest.approx([1, 0.1 / 0.55, 1], rel=1e-5)


def test_one_off_payments_do_not_hide_a_lost_customers_share():
    weights = [["party at risk", "stable part of its trade, per doubling", -np.log(2)]]
    cascade = Cascade.from_state({"settings": {}, "weights": weights, "traits": [], "links": []})
    ties = {"source": [0, 1, 0], "target": [2, 2, 3], "inflow_share": [0.4, 0.6, 1]}
    snapshot = snapshot_of(4, ties | {"kept": [True, False, True]})
    edges = cascade.edges(snapshot, state_of([0.1] * 4, [0, *[np.nan] * 3]))
    diluted, whole = -np.log1p(-edges["probability"][edges["source"] == 0])
    assert diluted / whole == pytest.approx(1 / 0.4)


@pytest.mark.parametrize("seed", range(4))
def test_none_is_found_where_none_was_planted(seed):
    case = planted_case(3000, seed, strength=0)
    cascade = Cascade().fit([case] * 3)
    assert not cascade.contagious
    assert cascade.edges(case.snapshot, case.state).empty
    assert cascade.blame(case.snapshot, case.state, [0]).empty
    assert not cascade.contagion(case.snapshot, case.state).any()


def test_with_nothing_to_learn_from_priors_stand(later):
    untied = replace(later, snapshot=replace(later.snapshot, ties=later.snapshot.ties[:0]))
    for cases in ([], [replace(later, label=np.zeros(4000, int))]):
        priors = Cascade().fit(cases).priors(later.state)
        assert priors == pytest.approx(np.where(later.state.failed, 1, later.state.prior))
    for weights in ("gradient", "grid", "constant"):
        assert (
            not Cascade(weights)
            .fit([untied])
            .features(untied.snapshot, untied.state)["contagion"]
            .any()
        )


def test_neo4j_and_the_kernel_agree(db, cascade, later):
    in_neo4j = cascade.features(later.snapshot, later.state, db)
    assert in_neo4j["contagion"].max() > 0.3
    pd.testing.assert_frame_equal(
        in_neo4j, cascade.features(later.snapshot, later.state), check_exact=True
    )


def test_messages_are_exact_on_a_tree_with_parallel_edges():
    source, target = np.array([[0, 1, 1, 1, 2, 1, 3, 4], [1, 0, 2, 2, 1, 3, 4, 3]])
    hazard, prior = np.linspace(0.2, 1.5, 8), np.array([0.1, 0.02, 0.3, 0, 1])
    stands = (1 - prior) * np.exp(
        -np.bincount(target, messages.incoming_hazard(source, target, hazard, prior))
    )
    assert 1 - stands == pytest.approx(
        enumerated(source, target, -np.expm1(-hazard), prior), rel=1e-5
    )


def test_users_are_shown_the_true_chance_on_a_guarantee_circle():
    snapshot = snapshot_of(4, {"source": [0, 0, 0, 1, 1, 2], "target": [1, 2, 3, 2, 3, 3]})
    state, truth = state_of([0.01] * 4), enumerated(*clique(4), 0.7, [0, 0.01, 0.01, 0.01])[0]
    assert even(0.7).contagion(snapshot, state) == pytest.approx(truth, rel=1e-4)
    assert even(0.7).features(snapshot, state)["contagion"].min() > 2 * truth


def test_seeds_and_stable_ties_can_be_restricted():
    snapshot = snapshot_of(
        4, {"source": [1, 2, 3], "target": [0, 0, 0], "kept": [True, True, False]}
    )
    state = state_of([0.1] * 4, [np.nan, np.nan, 0, 0])
    for settings, stands in (
        ({}, 0.95 / 4),
        ({"seeds": "defaults"}, 1 / 4),
        ({"stable_only": True}, 0.95 / 2),
    ):
        assert even(0.5, **settings).contagion(snapshot, state)[0] == pytest.approx(1 - stands)


def test_blame_splits_the_hazard():
    snapshot = snapshot_of(3, {"source": [1, 0], "target": [0, 2]})
    state = state_of([0.1, 0.2, 0.3], [np.nan, np.nan, 0])
    blame = even(0.5).blame(snapshot, state, [0])
    assert blame[["counterparty", "tie", "forward"]].to_numpy().tolist() == [
        [2, 1, False],
        [1, 0, True],
    ]
    assert blame["share"].tolist() == pytest.approx(
        np.log([0.5, 0.9]) / np.log(0.5 * 0.9 * 0.9), rel=1e-5
    )
    assert blame["counterparty_pd"].tolist() == pytest.approx([1, 1 - 0.8 * (1 - 0.5 * 0.55)])


def test_summaries_leave_the_party_out():
    ties = {
        "source": [1, 2, 3, 0, 0],
        "target": [0, 0, 0, 1, 0],
        "inflow_share": [0.5, 0.2, 0.3, 1, 0.1],
        "outflow_share": 1.0,
    }
    state = state_of([0.9, 0.1, 0.5, 0.5], [np.nan, np.nan, 3, 40])
    row = even(0.5).features(snapshot_of(4, ties), state).iloc[0]
    assert row[
        [name for name in row.index if not name.startswith(("cascade", "contagion"))]
    ].to_dict() == pytest.approx(
        {
            "neighbours' mean pd": 0.1,
            "recently defaulted neighbours": 1,
            "months since a neighbour defaulted": 3,
            "customers' mean pd": 0.1,
            "share of inflow lost to defaults": 0.2,
            "suppliers' mean pd": 0.1,
            "share of outflow lost to defaults": 0,
            "community's mean pd": 0.1,
            "community's default share": 0.5,
        }
    )


def test_a_default_long_past_has_spent_its_effect(cascade):
    snapshot = snapshot_of(2, {"source": [0], "target": [1], "inflow_share": 1.0})
    fresh, old = (
        cascade.contagion(snapshot, state_of([0.05] * 2, [months, np.nan]))[1] for months in (0, 48)
    )
    assert old < fresh / 100


def test_a_new_kind_of_link_gets_what_links_share(cascade):
    ties = {"source": [1, 2], "target": [0, 0], "payment": False, "kind": ["guarantee", "cousin"]}
    _, guarantor, cousin = cascade.contagion(
        snapshot_of(3, ties), state_of([0.05] * 3, [0, np.nan, np.nan])
    )
    assert 0.01 < cousin < guarantor


def test_a_saved_cascade_gives_the_same_features(cascade, later):
    again = Cascade.from_state(json.loads(json.dumps(cascade.to_state())))
    assert again == cascade
    assert again.features(later.snapshot, later.state).equals(
        cascade.features(later.snapshot, later.state)
    )


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="gradient, grid, constant"):
        Cascade("magic")
    with pytest.raises(ValueError, match="from 0 to 1"):
        state_of([np.nan])
    with pytest.raises(ValueError, match="future"):
        state_of([0.1], -1)


def two_customers_each(seed, hurts, loose=False):
    """4,000 firms with two customers of 20% each; `hurts` gives a firm's pd by how many failed."""
    rng, firms = np.random.default_rng(seed), 4000
    ties = {
        "source": firms + np.arange(2 * firms),
        "target": np.tile(np.arange(firms), 2),
        "inflow_share": 0.2,
        "kept": np.repeat([True, not loose], firms),
    }
    gone = rng.random((2, firms)) < 0.3
    months = np.append(np.full(firms, np.nan), np.where(gone.ravel(), 1.0, np.nan))
    label = np.append(rng.random(firms) < hurts(*gone), np.full(2 * firms, -1))
    state = state_of(np.full(3 * firms, 0.03), months)
    return Case(snapshot_of(3 * firms, ties), state, label), gone.sum(axis=0)


def test_two_losses_may_hurt_far_more_than_twice_one():
    case, lost = two_customers_each(0, lambda one, other: 0.03 + 0.5 * (one & other))
    chance = Cascade().fit([case]).features(case.snapshot, case.state)["cascade pd"][: len(lost)]
    assert chance.groupby(lost).mean().tolist() == pytest.approx([0.03, 0.03, 0.53], abs=0.06)


@pytest.mark.parametrize("power", [0, 1])
def test_how_much_a_near_maturity_spares_a_loan_is_learned(power):
    case, rng = planted_case(20_000, 3), np.random.default_rng(0)
    share = rng.choice([0.1, 0.5, 1], len(case.label))
    label = case.label * (rng.random(len(share)) < share**power)
    cascade = Cascade().fit([replace(case, label=label, open_share=share)])
    assert cascade.weights_.get(likelihood.MATURING, 0) == pytest.approx(power, abs=0.15)


@pytest.mark.parametrize("hurts", [0, 0.4])
def test_a_customer_that_stops_paying_counts_as_failed_if_that_hurts(hurts):
    case, _ = two_customers_each(2, lambda one, other: 0.03 + 0.4 * one + hurts * other)
    unseen = case.state.failed & (np.arange(12_000) >= 8000)
    months = np.where(unseen, np.nan, case.state.failed_months)
    case = replace(case, state=replace(case.state, failed_months=months, silent=unseen))
    chance = Cascade().fit([case]).features(case.snapshot, case.state)["cascade pd"][:4000]
    only_silent = unseen[8000:] & ~case.state.failed[4000:8000]
    assert chance[only_silent].mean() == pytest.approx(0.03 + hurts, abs=0.05)


@pytest.mark.parametrize("loose_hurts", [0, 0.3])
def test_unstable_ties_are_used_only_where_they_tell(loose_hurts):
    case, _ = two_customers_each(1, lambda one, other: 0.03 + 0.3 * one + loose_hurts * other, True)
    assert on_ties_that_matter([case]).stable_only == (not loose_hurts)


def test_a_safe_hub_neither_starts_nor_relays_a_cascade():
    snapshot = snapshot_of(3, {"source": [0, 2], "target": [1, 1]})
    ordinary = state_of([0.1, 0.1, 0.0], [1, np.nan, np.nan])
    state = replace(ordinary, safe=np.array([False, True, False]))
    cascade = even(0.5)
    assert cascade.contagion(snapshot, ordinary)[2] > 0.2
    assert cascade.contagion(snapshot, state).tolist() == [0, 0, 0]
    assert cascade.priors(state)[1] == 0
    # An analyst may still ask what its failure would do.
    assert cascade.edges(snapshot, state).query("source == 1")["if_failed_now"].tolist() == [0.5]
