"""The page, from real trainings."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

from riskgraph import Portfolio
from riskgraph.network.communities.history import follow
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.training.findings import NetworkFindings
from riskgraph.report.glossary import TERMS
from riskgraph.report.page import render
from riskgraph.report.review import Review
from riskgraph.synthetic.economy import generate
from workflows.projects import only

MARKUP = "</style><script>alert(1)</script>{{ 7 * 7 }}"
CATEGORY = '"><img src=x onerror=alert(1)>&amp;'
GRADE = "</text><b>worst"


class Page(HTMLParser):
    """The tags, attributes and visible text of a report."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.pieces = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += [(name, value or "") for name, value in attrs]

    def handle_data(self, data):
        if self.lasttag == "style":
            assert not re.search(r"url\(|@import", data)
        else:
            self.pieces.append(data)


def checked(html):
    """The page, once it is known to stand alone and to show no stray value."""
    page = Page(html)
    assert not page.tags & {"script", "img", "iframe", "object", "form"}
    ids = [f"#{value}" for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    targets = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert {*targets, *re.findall(r"url\((.*?)\)", html)} == {*ids, "data:,"}
    assert not re.search(r"\b(nan|NaN|NaT|None|inf)\b", f"{page.text} {page.attributes}")
    return page


def test_report_of_a_monitored_book_with_a_network(db, tmp_path):
    generate(firms=350, months=40, contagion=1.5).write(tmp_path)
    portfolio = only("monitoring", tmp_path)
    portfolio.load()
    training = portfolio.train()
    found, text = training.findings, checked(training.report.read_text(encoding="utf-8")).text

    rows = found.held_out.rows
    label, chance = rows["label"], rows["pd"]
    auc, rejected = roc_auc_score(label, chance), chance >= found.held_out.estimator.cutoff_
    recalls = recall_score(label, rejected, average=None)
    rating = roc_auc_score(label, rows["benchmark"].astype(float))
    assert found.benchmark_gain.value == pytest.approx(auc - rating)
    for expected in (
        f"AUC {auc:.3f}",
        f"Gini {2 * auc - 1:.3f}",
        f"KS {ks_2samp(chance[label == 1], chance[label == 0]).statistic:.3f}",
        f"Brier {brier_score_loss(label, chance):.4f}",
        f"G-mean {np.sqrt(recalls.prod()):.3f}",
        f"Sensitivity is {recalls[1]:.1%} and specificity {recalls[0]:.1%}",
        f"Benchmark {rating:.3f} {auc:.3f} {auc - rating:+.3f}",
        f"All {len(rows):,} {rows['borrower_id'].nunique():,} {label.sum()} {chance.mean():.2%}",
        found.network_verdict(),
        found.network.rule.describe(),
        "Default rate by vintage",
        "Agreement with the period before",
        f"pd {TERMS['pd']}",
        f"community {TERMS['community']}",
        *found.layers,
        *found.undated,
        *found.groups["group"],
        *found.network.weights["attribute"],
    ):
        assert expected in text

    review = Review(found)
    assert [level["share"].sum() for level in review.importance] == pytest.approx([1, 1, 1])
    for feature in review.features:
        assert sum(tested["defaults"] for _, tested in feature.bins()) == label.sum()
    for periods in review.periods.values():
        assert periods["defaults"].sum() == (found.table["label"] == 1).sum()

    coverage = pd.DataFrame({"period": ["2021-01"], "rows": [40], "covered": [30], "share": [0.75]})
    text = checked(render(replace(found, target="churn", coverage=coverage, notes=[MARKUP]))).text
    assert "2021-01 40 30 75.0%" in text
    assert "Churn rate by vintage" in text
    assert MARKUP in text


def test_report_of_an_undated_table_with_markup_for_names(db, tmp_path):
    rng, count = np.random.default_rng(0), 500
    size, odd = rng.normal(size=count), rng.random(count) < 0.4
    bad = rng.logistic(size=count) < size + 2 * odd - 2.5
    columns = {
        MARKUP: size.round(3),
        "sector": np.where(odd, CATEGORY, "farming"),
        "<i>copy": bad * 7,
        "<u>rating": np.where(size > 0.5, "<s>", "<a>"),
        "earned": (size + rng.normal(size=count)).round(3),
        "bad": bad.astype(int),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "riskgraph.toml").write_text(
        "[loans]\nfile = 'loans.csv'\noutcome = 'bad'\nbenchmark = '<u>rating'\nreturn = 'earned'\n"
        f"[model]\nkind = 'scorecard'\ngrades = {{best = 0.1, '{GRADE}' = 1}}\n"
        "[criteria]\n'<em>trade' = ['sector']\n"
    )
    portfolio = Portfolio(tmp_path)
    portfolio.load()
    found = portfolio.train(graph=False).findings
    page = checked((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"u", "s", "em"}
    for expected in (
        MARKUP,
        f"sector = {CATEGORY}",
        GRADE,
        "<em>trade",
        f"<i>copy {found.left_out['<i>copy']}",
        "safest first: <a>, <s>",
        "No network was used.",
        "The test is not out of time",
        "there are no vintages",
        "The scorecard's points",
        *(f"{error:.4g}" for error in found.returns["test_mse"]),
    ):
        assert expected in page.text

    one_period = follow(None, {None: pd.Series([0, 0, 1, 1], list("abcd"))})
    network = NetworkFindings(EdgeRule(), one_period, pd.DataFrame(), outcomes_used=False)
    text = checked(render(replace(found, network=network))).text
    assert "The network has one period, with 2 communities" in text
    assert "no convincing contagion" in text

    # The smallest test there can be: one row of each outcome, and no benchmark for either.
    two = found.held_out.rows.drop_duplicates("label").assign(benchmark=None)
    for rows in (two, two.assign(pd=0.2, pd_without_network=0.2)):
        text = checked(render(replace(found, held_out=replace(found.held_out, rows=rows)))).text
        assert "The rarer outcome has only 1 of the test's borrowers" in text
        assert "The benchmark <u>rating cannot be compared" in text
