import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import logit
from scipy.stats import binom, norm

from network.contagion.oracles import clique, enumerated
from riskgraph.errors import InputError
from riskgraph.network.contagion import scenarios
from riskgraph.network.contagion.losses import StressTest


@pytest.fixture(autouse=True)
def _fewer_scenarios(monkeypatch):
    monkeypatch.setattr(scenarios, "WORK", 1e7)


def edges_of(source=(), target=(), probability=(), now=None):
    columns = {
        "source": np.array(source, int),
        "target": np.array(target, int),
        "probability": probability,
    }
    return pd.DataFrame(columns | {"if_failed_now": probability if now is None else now})


def loans_of(pds, party=None, exposure=2.0):
    party = np.arange(len(pds)) if party is None else party
    return pd.DataFrame({"party": party, "pd": pds, "exposure": exposure, "lgd": 0.5})


def random_book(parties=400):
    """Its pds disagree with its cascade, and it has defaulters and parties without loans."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(parties, size=(2, 3 * parties))
    now = rng.uniform(0, 0.5, len(source))
    priors = np.where(np.arange(parties) % 25 == 24, 1, 0.04)
    loans = loans_of(
        rng.beta(2, 25, parties), rng.integers(parties, size=parties), rng.lognormal(0, 1, parties)
    )
    return StressTest(edges_of(source, target, now / 2, now), priors, loans), loans


def test_new_pds_agree_with_enumeration():
    source, target = np.hstack([clique(3), [[2, 3, 4], [3, 4, 3]]])
    priors, chance = np.array([0.02, 0.05, 0.1, 0.03, 0.04, 0.2]), np.full(9, 0.5)
    pds = enumerated(source, target, chance, priors)
    shock = StressTest(edges_of(source, target, chance, 0.8), priors, loans_of(pds)).shock([0])
    truth = enumerated(source, target, np.where(source == 0, 0.8, 0.5), [1, *priors[1:]])
    assert shock.loan_pd == pytest.approx(truth, rel=1e-6)
    assert shock.after == pytest.approx(truth, rel=1e-6)


def test_the_likeliest_path_is_not_the_shortest():
    edges = edges_of([0, 0, 1, 3], [2, 1, 2, 0], [0.1, 1, 0.8, 0.9])
    shock = StressTest(edges, np.full(4, 0.001), loans_of([0.05], [2])).shock([0])
    assert [shock.path(party) for party in range(4)] == [[0], [0, 1], [0, 1, 2], []]


def test_no_shock_and_a_known_defaulter_change_nothing():
    test, loans = random_book()
    for failed in ([], [24]):
        assert test.shock(failed).loan_pd.tolist() == loans["pd"].tolist()
    table = test.losses([24])
    assert table["after"].tolist() == table["before"].tolist()


def test_the_simulated_mean_is_the_expected_loss_that_users_see():
    test, loans = random_book()
    table = test.losses(range(20))
    assert table.loc["expected loss", "before"] == pytest.approx(
        (loans["pd"] * loans["exposure"]).sum() / 2
    )
    assert table.loc["simulated mean"].tolist() == pytest.approx(
        table.loc["expected loss"].tolist(), rel=0.025
    )
    assert (table["after"] > table["before"]).all()
    assert table.equals(test.losses(range(20)))


@pytest.mark.parametrize("odds", [3, 0.8])
def test_a_shift_of_the_odds_agrees_with_enumeration(odds):
    """Parties 0 and 1 are the segment, 1 has no loan, and 5 has no tie."""
    source, target = np.hstack([clique(3), [[2, 3, 4], [3, 4, 3]]])
    priors, chance = np.array([0.08, 0.1, 0.1, 0.03, 0.04, 0.2]), np.full(9, 0.3)
    pds, borrowers = enumerated(source, target, chance, priors), [0, 2, 3, 4, 5]
    test = StressTest(edges_of(source, target, chance), priors, loans_of(pds[borrowers], borrowers))
    shift = test.shift(np.array([odds, 1, 1, 1, 1]), np.array([1, odds, 1, 1, 1, 1]))
    own = priors.copy()
    for party in (0, 1):

        def excess(prior, party=party):
            alone = np.where(np.arange(6) == party, prior, priors)
            return logit(enumerated(source, target, chance, alone)[party]) - logit(pds[party])

        own[party] = brentq(lambda prior: excess(prior) - np.log(odds), 1e-9, 0.99)
    shock = test.shock(shift=shift)
    assert shock.loan_pd == pytest.approx(enumerated(source, target, chance, own)[borrowers])
    assert shock.loan_pd[-1] == pds[-1]
    assert [shock.path(party)[1:] for party in (0, 4, 5)] == [[], [2, 3, 4], []]
    truth = enumerated(source, target, chance, np.where(np.arange(6) == 2, 1, own))
    assert test.shock([2], shift).loan_pd == pytest.approx(truth[borrowers])


def test_a_shift_raises_every_figure_and_its_simulated_mean_is_the_expected_loss():
    test, loans = random_book()
    assert test.shock(shift=test.shift(1.0)).loan_pd.tolist() == loans["pd"].tolist()
    odds = np.where(loans.index % 3, 1, 2.5)
    shift = test.shift(odds)
    rise = logit(test.shock(shift=shift).loan_pd) - logit(loans["pd"])
    assert (rise >= np.log(odds) - 1e-9).all()
    assert rise[odds == 1].mean() > 0.02
    table = test.losses(shift=shift)
    assert (table["after"] > table["before"]).all()
    after = table["after"]
    assert after["simulated mean"] == pytest.approx(after["expected loss"], rel=0.025)


# Basel's formula gives 0.1468 at a pd of 3%.
@pytest.mark.parametrize(("given", "rho"), [(0.12, 0.12), (None, 0.1468)])
def test_without_edges_the_tail_is_vasiceks(given, rho):
    test = StressTest(edges_of(), np.zeros(300), loans_of(np.full(300, 0.03)))
    table = test.losses(correlation=given)["before"]
    economy = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    rate = norm.cdf((norm.ppf(0.03) - np.sqrt(rho) * economy) / np.sqrt(1 - rho))
    below = binom.cdf(np.arange(200)[:, None], 300, rate).mean(axis=1)
    for level, name in ((0.95, "95%"), (0.99, "99%"), (0.999, "99.9%")):
        value = np.searchsorted(below, level)
        assert table[f"VaR {name}"] == pytest.approx(value, abs=1)
        shortfall = value + (1 - below[value:]).sum() / (1 - level)
        assert table[f"expected shortfall {name}"] == pytest.approx(shortfall, rel=0.02)


def test_contagion_fattens_the_tail_and_leaves_the_mean():
    source, target = np.hstack([clique(5) + first for first in range(0, 100, 5)])
    tied, apart = (
        StressTest(edges, np.full(100, 0.01), loans_of(np.full(100, 0.04))).losses(correlation=0)[
            "before"
        ]
        for edges in (edges_of(source, target, np.full(len(source), 0.6)), edges_of())
    )
    assert tied["simulated mean"] == pytest.approx(apart["simulated mean"], rel=0.025)
    assert tied["VaR 99%"] > 1.5 * apart["VaR 99%"]


def test_the_costliest_parties_are_those_found_by_shocking_each():
    test, loans = random_book(60)
    cost = np.array(
        [
            ((test.shock([party]).loan_pd - loans["pd"]) * loans["exposure"]).sum() / 2
            for party in range(60)
        ]
    )
    ranking = test.costliest(5)
    assert ranking["party"].tolist() == np.argsort(-cost)[:5].tolist()
    assert ranking["cost"].tolist() == pytest.approx(np.sort(cost)[::-1][:5])


def test_a_customer_without_loans_can_be_the_costliest():
    test = StressTest(
        edges_of([0, 0, 0], [1, 2, 3], [0.6] * 3), np.zeros(4), loans_of([0.0] * 3, [1, 2, 3])
    )
    assert test.costliest(1).iloc[0].tolist() == pytest.approx([0, 1.8, 0, 1.8])


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="exposure"):
        StressTest(edges_of(), np.zeros(1), loans_of([0.1], exposure=np.nan))
    test = StressTest(edges_of(), np.zeros(1), loans_of([0.1]))
    with pytest.raises(InputError, match="correlation"):
        test.losses(correlation=1)
    with pytest.raises(ValueError, match="position"):
        test.shock([-1])
