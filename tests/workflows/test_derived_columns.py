"""Derived columns and found ratios, from riskgraph.toml to the report, the scores and an export."""

import numpy as np
import pandas as pd
import pytest

from deployment.engines import assert_exported_alike
from riskgraph import RiskgraphError
from riskgraph.pipeline.registry import Registry
from workflows.projects import PLAIN, answer, plain_loans, project, refusal

SETTINGS = f"""{PLAIN}ignore = ["cash held"]

[derived]
cover = "`cash held` / 12"
loss = "written_off + margin"

[bins]
cover = [0.5, 2]

[monotone]
cover = "descending"

[reasons]
R1 = {{ features = ["cover"], text = "Little cash" }}
"""


def loans(count, seed):
    random = np.random.default_rng([seed, 1])
    size, (burden, cash) = random.lognormal(3, 2, count), random.normal(size=(2, count))
    bad = (random.logistic(size=count) < 2 * burden - cash - 2).astype(int)
    table = plain_loans(count, seed).assign(debt=size * np.exp(0.2 * burden) / 2, income=size)
    table["cash held"], table["gender"] = 12 * np.exp(cash), random.integers(0, 2, count)
    return table.assign(bad=bad, written_off=bad * 100.0)


def test_both_kinds_reach_reasons_the_report_and_an_export(db, tmp_path):
    portfolio = project(tmp_path, SETTINGS, loans=loans(2000, 0))
    left_out = answer(tmp_path, "train", "--no-graph")["left_out"]
    assert {"written_off", "loss", "gender"} <= set(left_out)
    registry = Registry(tmp_path)
    report = registry.report(registry.current("default").version).read_text(encoding="utf-8")
    assert "&lt;= debt / income &lt;" in report
    assert "0.5 &lt;= cover &lt; 2" in report

    applications = loans(60, 1).drop(columns=["bad", "written_off"])
    applications.loc[:1, "income"] = [0, np.nan]
    scores = assert_exported_alike(portfolio, tmp_path / "model.riskgraph", applications, 2)
    reasons = pd.Series(scores.filter(like="reason_").to_numpy().ravel()).dropna()
    assert "R1: Little cash" in set(reasons)
    assert scores["reason_1"][0] == "Debt divided by income is high (infinite)"
    parts = portfolio.explain(applications[2:3]).sub_features
    assert "debt divided by income" in set(parts["about"])
    with pytest.raises(RiskgraphError, match="cash held"):
        portfolio.score(applications.drop(columns="cash held"))

    settings = SETTINGS.replace("written_off + margin", "gender * margin")
    (tmp_path / "riskgraph.toml").write_text(settings)
    assert "reads 'gender', which is protected" in refusal(tmp_path, "train")


def test_a_leak_is_found_though_it_is_ignored_and_most_defaults_come_late(db, tmp_path):
    random, count = np.random.default_rng(0), 2000
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1500, count), "D")
    bad, amount = random.random(count) < 0.3, random.lognormal(9, 0.5, count).round(-1)
    defaulted = opened + pd.to_timedelta(random.integers(30, 1100, count), "D")
    bad &= defaulted <= opened.max()
    share = np.where(bad, random.uniform(0.1, 0.6, count), random.uniform(0.95, 1.2, count))
    table = plain_loans(count).drop(columns="bad").assign(opened=opened, amount=amount)
    table = table.assign(defaulted=defaulted.where(bad), paid=(amount * share).round())
    settings = PLAIN.replace('outcome = "bad"', 'opened = "opened"\ndefaulted = "defaulted"')
    settings += 'ignore = ["paid"]\n[model]\nscoring = "application"\n'
    project(tmp_path, settings + '[derived]\nnet = "paid + margin"', loans=table)
    trained = answer(tmp_path, "train", "--no-graph")
    assert set(trained["left_out"]) == {"paid", "net"}
    assert trained["auc"] < 0.6
