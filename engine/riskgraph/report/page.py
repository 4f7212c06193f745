"""report.html: one file that needs no script and makes no request."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from riskgraph.files import replacing
from riskgraph.pipeline.explainer import MOST_FOR_IMPORTANCE
from riskgraph.pipeline.training.findings import Findings
from riskgraph.report import plots
from riskgraph.report.fairness import comparisons
from riskgraph.report.glossary import terms_in
from riskgraph.report.review import HIGH_PSI, Review

FORMATS = {
    "whole": "{:,.0f}",
    "percent": "{:z.1%}",
    "rate": "{:.2%}",
    "tenths": "{:z.1f}",
    "figure": "{:z.3f}",
    "fine": "{:z.4f}",
    "signed": "{:+z.3f}",
    "amount": "{:z.4g}",
    "day": "{:%Y-%m-%d}",
}
# For each target, the words for rows labelled 1 and for the two sides of the cutoff.
WORDS = {
    "default": {"bads": "defaults", "above": "Rejected", "below": "Accepted"},
    "churn": {"bads": "churned rows", "above": "Flagged", "below": "Not flagged"},
}


def write_report(findings: Findings, path: Path) -> None:
    """Replace the file at `path` with the report of a training."""
    page = render(findings)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render(findings: Findings) -> str:
    """The report of a training, as HTML."""
    settings = findings.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    template = _environment().get_template("page.html")
    return template.render(
        found=findings,
        review=Review(findings),
        fairness=comparisons(findings),
        figures=findings.held_out.figures(),
        settings=settings,
        event=findings.target,
        **WORDS[findings.target],
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("riskgraph.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: _formatter(pattern) for name, pattern in FORMATS.items()}
    environment.filters["records"] = lambda table: table.to_dict("records")
    environment.globals |= {
        "plots": plots,
        "terms_in": lambda html: terms_in(re.sub("<[^>]*>", " ", html)),
        "HIGH_PSI": HIGH_PSI,
        "MOST_FOR_IMPORTANCE": MOST_FOR_IMPORTANCE,
    }
    return environment


def _formatter(pattern: str) -> Callable[[Any], str]:
    return lambda value: "\N{EN DASH}" if pd.isna(value) else pattern.format(value)
