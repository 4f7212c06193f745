"""Directions hold for the final pd, by whichever path a column reaches it."""

import numpy as np
import pandas as pd
import pytest

from riskgraph import Scorecard
from riskgraph.errors import InputError
from riskgraph.features.measure import Measured
from riskgraph.intake.settings import Default, Settings, ThinFile
from riskgraph.models.metrics import auc
from riskgraph.pipeline.directions import Directions
from riskgraph.pipeline.priors import Priors
from riskgraph.pipeline.registry import Registry
from workflows.projects import PLAIN, plain_loans, project, read, refusal

SOURCES = {
    "income": ("loan", "income"),
    "years since founded": ("borrower", "founded"),
    "late_payments": ("loan", "late_payments"),
    "tape: latest status": ("history", "status"),
    "tape: change in status": ("history", "status"),
    "tape: mean balance in 3 months": ("history", "balance"),
    "tape: latest balance": ("history", "balance"),
    "latest balance": ("account behaviour", "balance"),
}


def directions_of(target="default", ages=(), **sections):
    layer, source = (
        dict(zip(SOURCES, part, strict=True)) for part in zip(*SOURCES.values(), strict=True)
    )
    measured = Measured(pd.DataFrame(columns=list(SOURCES), dtype=float), layer, source, set(), {})
    settings = Settings.model_validate({"loans": {"file": "loans.csv"}})
    return Directions.of(measured, settings.model_copy(update=sections), target, dict(ages))


def test_a_column_binds_what_is_made_from_it():
    monotone = {"tape: latest balance": "free", "balance": "ascending", "founded": "ascending"}
    directions = directions_of(monotone=monotone, default=Default(days_past_due="status"))
    assert directions.required == {
        "years since founded": "descending",
        "tape: latest status": "ascending",
        "tape: change in status": "none",
        "tape: mean balance in 3 months": "ascending",
        "tape: latest balance": "free",
    }
    assert "late_payments" in directions.bound and "income" not in directions.bound
    assert set(directions_of("churn", monotone=monotone).required.values()) == {"auto"}


def test_a_change_goes_the_way_of_its_level_and_the_previous_value_makes_up_for_it():
    random = np.random.default_rng(0)
    latest, previous = random.normal(size=(2, 4000))
    columns = {"latest": latest, "previous": previous, "change in": latest - previous}
    values = pd.DataFrame({f"accounts: {name} margin": columns[name] for name in columns})
    risk = -latest - previous
    label = (random.logistic(size=4000) < risk - 2).astype(int)
    monotone = directions_of().given(values, label)
    assert monotone == {"accounts: change in margin": "descending"}
    found = Scorecard(monotone=monotone).fit(values, label).predict_proba(values)[:, 1]
    assert auc(label, found) > auc(label, risk) - 0.01


def test_contagion_runs_one_way():
    groups = {
        "contagion": "cascade",
        "months since a neighbour defaulted": "neighbourhood risk",
        "degree": "degree",
    }
    rules = directions_of().of_network(groups)
    assert [rule.direction for rule in rules.values()] == ["ascending", "descending"]


def test_a_cross_frees_a_column_unless_it_must_be_one_way():
    crossed = ThinFile(cross=[["income", "late_payments"]])
    with pytest.raises(InputError, match="'late_payments' move the pd either way"):
        directions_of(thin_file=crossed)
    assert directions_of(thin_file=crossed, monotone={"late_payments": "free"}).bound == []


def test_an_age_cannot_reach_the_hazards_as_a_trait():
    network = Settings(loans={"file": "a"}, network={"traits": ["age"]}).network
    with pytest.raises(InputError, match="Being older never counts against a person"):
        directions_of(ages={"age": "descending"}, network=network)


def test_the_priors_keep_to_the_directions():
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(1500, 3)), columns=["debt", "wave", "unused"])
    label = (
        random.logistic(size=1500) < values.eval("debt + 2 * sin(2 * wave) + unused")
    ).to_numpy(int)
    rows = pd.DataFrame({"borrower": np.arange(1500).astype(str), "weight": 1.0})
    directions = {"debt": "descending", "wave": "ascending", "unused": "none"}
    priors = Priors.fit(rows, values, label, 0, True, directions)
    before = priors.by_row(rows["borrower"], values)
    debt, wave, unused = (
        priors.by_row(rows["borrower"], values.assign(**{name: values[name] + 0.5})) - before
        for name in values
    )
    assert debt.max() <= 0 and wave.min() >= 0 < wave.max() and not unused.any()


def test_settings_reach_the_scores_the_factor_network_and_the_report(db, tmp_path):
    loans = plain_loans(600)
    loans["delinquencies"] = (-loans["debt"]).clip(0).round()
    loans[["size", "tenure"]] = np.random.default_rng(1).normal(size=(600, 2))
    rest = '[model]\nkind = "scorecard"\n[scorecard]\nbase_points = 500\n[factor_network]\n'
    settings = f'{PLAIN}{rest}[monotone]\nmargin = "ascending"\n'
    portfolio = project(tmp_path, settings, loans=loans)
    found = portfolio.train().findings
    listed = found.directions.set_index("feature")["direction"]
    assert listed["margin"] == listed["delinquencies"] == "ascending"
    assert Registry(tmp_path).current().pipeline.similarity.columns == ["debt", "size", "tenure"]
    applications = loans.drop(columns="bad")
    worse = applications.assign(
        margin=loans["margin"] + 1, delinquencies=loans["delinquencies"] + 1
    )
    assert (portfolio.score(worse)["pd"] >= portfolio.score(applications)["pd"]).all()
    assert found.estimator.estimator_.base_points == 500
    assert (
        read(tmp_path / "scorecard.csv")[["standard_error", "p_value", "vif"]]
        .notna()
        .all(axis=None)
    )
    report = (tmp_path / "report.html").read_text()
    assert "It measures arrears" in report and "Standard error" in report

    (tmp_path / "riskgraph.toml").write_text(f'{PLAIN}[monotone]\nmargn = "ascending"\n')
    assert "'margn', which is not a feature" in refusal(tmp_path, "train")
