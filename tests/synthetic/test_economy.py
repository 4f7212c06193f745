import tomllib

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from riskgraph.errors import InputError
from riskgraph.synthetic.economy import TAX_OFFICE, generate

DATE = pd.Timestamp("2023-12-31")


@pytest.fixture(scope="module")
def economy():
    return generate(firms=600)


def first_defaults(economy):
    return economy.loans.groupby("firm")["defaulted"].min().reindex(economy.chains.index)


@pytest.mark.parametrize("mechanism", ["mixed", "customer", "supplier", "guarantee", "threshold"])
def test_the_truth_is_calibrated_and_beats_own_risk(mechanism):
    economy = generate(firms=12_000, mechanism=mechanism, noise=0)
    truth = economy.truth(DATE, 12, runs=10)
    bad = first_defaults(economy) > DATE
    assert truth.sum() == pytest.approx(bad.sum(), rel=0.12)
    at_risk = truth > 0
    assert 0.04 < bad[at_risk].mean() < 0.09
    own = roc_auc_score(bad[at_risk], economy.fates.own_hazard[at_risk])
    assert roc_auc_score(bad[at_risk], truth[at_risk]) > own + 0.05


@pytest.mark.parametrize(
    ("options", "contagious"), [({}, True), ({"contagion": 0}, False), ({"rewired": True}, False)]
)
def test_defaults_cluster_in_chains_only_with_contagion(options, contagious):
    economy = generate(firms=4000, **options)
    bad = first_defaults(economy).notna()
    assert (bad.groupby(economy.chains).mean().var() > 1.4 * bad.var() / 20) == contagious


def test_defaulters_stop_paying(economy):
    last = economy.payments.groupby("payer")["date"].max().reindex(economy.chains.index)
    assert first_defaults(economy).notna().sum() > 50
    assert not (last >= first_defaults(economy)).any()
    assert economy.payments["payee"].mode().item() == TAX_OFFICE


def test_an_earlier_export_knows_nothing_later(economy, tmp_path):
    economy.write(tmp_path, until="2023-06-15")
    assert tomllib.loads((tmp_path / "riskgraph.toml").read_text())["loans"]["file"] == "loans.csv"
    for name, whole in economy.tables().items():
        table = pd.read_csv(tmp_path / f"{name}.csv", dtype="str")
        assert 0 < len(table) < len(whole)
        assert table[whole.select_dtypes("datetime").columns].stack().dropna().max() <= "2023-06-15"


def test_the_seed_decides_everything(economy):
    again = generate(firms=600).tables()
    assert all(table.equals(again[name]) for name, table in economy.tables().items())
    assert not generate(firms=600, seed=1).loans.equals(economy.loans)


def test_bad_input_is_refused(economy):
    with pytest.raises(InputError, match="mixed, customer"):
        generate(mechanism="luck")
    with pytest.raises(InputError, match="at least 20 firms"):
        generate(firms=3)
    with pytest.raises(InputError, match="month ends"):
        economy.truth("2023-06-15")
