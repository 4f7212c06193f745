"""Protected attributes reach no score, by any path, and the report compares their groups."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy.stats.contingency import association as uncorrected
from sklearn.metrics import roc_auc_score

from riskgraph.report.fairness import association
from workflows.projects import PLAIN, plain_loans, project

LINKS = '[links]\nfile = "links.csv"\nsource = "a"\ntarget = "b"\n'
DERIVED = """
[thin_file]
cross = [["x7", "sector"], ["age", "sector"]]
filled = ["religion"]

[factor_network]
columns = ["debt", "margin", "status_Single"]

[model]
protected = ["postcode"]
"""


def people(count=1500):
    """Sex, marital status and postcode all tell of default, as does old age; height tells sex."""
    random, loans = np.random.default_rng(5), plain_loans(count)
    bad = loans["bad"].fillna(0).to_numpy(int)
    man, single, east = random.random((3, count)) < 0.4 + 0.35 * bad
    return loans.assign(
        x7=np.where(man, "M", "F"),
        status_Single=single * 1,
        status_Married=1 - single,
        postcode=np.where(east, "east", "west"),
        religion=np.where(man & single, "some", None),
        height=(165 + 12 * man + random.normal(0, 5, count)).round(),
        age=random.normal(42 + 8 * bad, 12).clip(18, 80).round(),
    )


@pytest.fixture(scope="module")
def portfolio(module_db, tmp_path_factory):
    loans = people()
    links = pd.DataFrame({"a": loans["loan"][:300], "b": loans["loan"][300:600].to_numpy()})
    return project(
        tmp_path_factory.mktemp("book"), PLAIN + LINKS + DERIVED, loans=loans, links=links
    )


@pytest.fixture(scope="module")
def training(portfolio):
    return portfolio.train()


def test_they_are_listed_and_change_no_score(portfolio, training):
    protected = ["postcode", "religion", "status_Married", "status_Single", "x7"]
    assert sorted(training.left_out) == protected
    assert training.left_out["x7"] == "protected (sex)"
    applications = people().drop(columns="bad")[:200]
    without = applications.drop(columns=protected)
    pd.testing.assert_frame_equal(portfolio.score(applications), portfolio.score(without))
    assert not [name for name in training.table() if "x7" in name or "age by" in name]


def test_being_older_never_raises_the_pd(portfolio, training):
    applications = people().drop(columns="bad")[:200]
    pds = [portfolio.score(applications.assign(age=age))["pd"] for age in (22, 45, 75)]
    assert (np.diff(pds, axis=0) <= 1e-12).all()


def test_the_comparison_agrees_with_fairlearn(training):
    test = training.findings.held_out.rows.merge(people(), left_on="loan_id", right_on="loan")
    accepted = test["pd"] < training.findings.held_out.estimator.cutoff_
    good, group = test["label"] == 0, {"sensitive_features": test["x7"]}
    of_decisions = {"accepted": metrics.selection_rate, "good_accepted": metrics.true_positive_rate}
    of_pds = {"pd": metrics.mean_prediction, "auc": roc_auc_score, "rate": lambda y, _: y.mean()}
    theirs = metrics.MetricFrame(metrics=of_decisions, y_true=good, y_pred=accepted, **group)
    more = metrics.MetricFrame(metrics=of_pds, y_true=test["label"], y_pred=test["pd"], **group)
    expected, fairness = theirs.by_group.join(more.by_group), training.to_dict()["fairness"]
    ours = pd.DataFrame(fairness["x7"]["groups"]).set_index("group")
    np.testing.assert_allclose(ours.loc[expected.index, expected.columns], expected)
    parity = metrics.demographic_parity_ratio(good, accepted, **group)
    assert ours["acceptance_ratio"].min() == pytest.approx(parity)
    assert set(fairness) == {"x7", "status", "postcode", "religion", "age"}
    assert next(iter(fairness["x7"]["stand_ins"])) == "height"
    assert "By x7" in training.report.read_text(encoding="utf-8")


def test_closeness_is_cramers_v_without_its_bias():
    random = np.random.default_rng(0)
    group, noise = random.integers(0, 3, 2000), random.integers(0, 20, 2000)
    related = group + random.integers(0, 3, 2000)
    plain = uncorrected(pd.crosstab(group, related).to_numpy())
    assert association(group, related) == pytest.approx(plain, abs=0.005)
    assert association(group, noise) < 0.05 < uncorrected(pd.crosstab(group, noise).to_numpy())


def test_features_lets_one_in_and_a_mistyped_one_is_refused(portfolio):
    settings = portfolio.folder / "riskgraph.toml"
    settings.write_text(PLAIN + 'features = ["debt", "x7"]\n[model]\nkind = "scorecard"\n')
    training = portfolio.train(graph=False)
    assert set(training.findings.layers) == {"debt", "x7"}
    assert "x7 (sex)" in training.summary()
    settings.write_text(PLAIN + '[model]\nprotected = ["postcod"]\n')
    with pytest.raises(ValueError, match="Did you mean 'postcode'"):
        portfolio.train()
