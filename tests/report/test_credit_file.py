"""The credit file's page, from a made-up explanation with awkward names."""

import re

import pandas as pd
import pytest

from chromium import layout_faults, opened
from riskgraph.report.credit_file import credit_file_page
from riskgraph.store.drawing import RISK_LABELS
from riskgraph.store.server.browser_style import STYLE_SHEET

MARKUP = '<img src="//example.invalid/x">'
NAMES = {
    "B": "Grossgrundbesitzverwaltungsgesellschaft Müller und Töchter",
    "P0": "WORLDWIDE WAREHOUSE MANAGEMENT LIMITED",
    "P1": MARKUP,
}
FOUND = {
    **{"loan_id": "L-2024-000000123456", "borrower_id": "B", "pd": 0.4, "loan_pd": 0.4},
    **{"grade": "9", "decision": "reject", "cutoff": 0.05, "own_risk": 0.062, "note": None},
    **{"as_of": "2024-03-31", "scoring": "monitoring", "model": "20240331-0123456789"},
    **{"horizon_months": 12, "base_log_odds": -3.0, "reasons": [f"{MARKUP} defaulted"]},
}
PARTS = pd.DataFrame({"about": [MARKUP, "margin"], "value": "12%", "contribution": [3.0, -0.4]})
TIES = pd.DataFrame(
    [
        ("P0", "customer", True, 1.0, 0.2),
        ("P1", "supplier", False, 0.15, 0.06),
        ("P0", "guarantee (source)", True, 1.0, 0.04),
        ("P2", "supplier", False, 0.05, 0.01),
        *((f"Q{number:02}", "customer", False, 0.01, 0.001) for number in range(28)),
    ],
    columns=["counterparty", "relation", "in_default", "counterparty_pd", "pd_part"],
)
HISTORY = pd.DataFrame(
    {"as_of": ["2024-01-31", "2024-02-29", "2024-03-31"], "pd": [0.012, 0.03, 0.4]}
).assign(grade=["5", "6", "9"], model=FOUND["model"])


@pytest.fixture
def path(tmp_path):
    page = credit_file_page(FOUND, PARTS, TIES, HISTORY, NAMES, "default")
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    return tmp_path / "page.html"


def text_of(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_the_parts_add_up_to_the_pd_and_names_stay_text(path):
    html = path.read_text(encoding="utf-8")
    assert "<img" not in html
    for expected in (
        "LIMITED (P0) customer in default 24.00% 60.0%",
        "(P1) supplier 15.00% 6.00% 15.0%",
        "6 more 0.60% 1.5% Own risk 6.20% 15.5% pd 40.00% 100.0%",
        "24 more together 6.0%",
        "2024-02-29 3.00% 6",
    ):
        assert expected in text_of(html)


def test_a_loan_in_default_without_counterparties_or_history_has_a_page():
    found = FOUND | {"decision": "default", "pd": 1.0, "grade": None, "own_risk": 0.4}
    text = text_of(credit_file_page(found, PARTS, TIES[:0], HISTORY[:0], {}, "default"))
    assert "Status In default so its pd is 100% pd before that 40.00%" in text
    assert "Counterparties" not in text
    assert "History" not in text


def test_it_fits_a_phone_and_a4_and_colours_by_risk(chromium, path):
    assert layout_faults(chromium, path) == []
    with opened(chromium, path.as_uri()) as page:
        circles = page.locator(".drawing circle")
        fills = circles.evaluate_all("all => all.map(each => getComputedStyle(each).fill)")
    sheet = STYLE_SHEET.read_text()
    colours = [
        re.search(rf"{RISK_LABELS[level]} {{\s+color: (.*);", sheet)[1]
        for level in ("default", "high", "medium", "low")
    ]
    assert [fill.replace(" ", "") for fill in fills[:4]] == colours
