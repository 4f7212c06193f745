"""report.html: one file that needs no script and makes no request."""

import re
from pathlib import Path

from riskgraph.pipeline.explainer import MOST_FOR_IMPORTANCE
from riskgraph.pipeline.training.findings import Findings
from riskgraph.report import plots
from riskgraph.report.fairness import comparisons
from riskgraph.report.glossary import terms_in
from riskgraph.report.review import HIGH_PSI, Review
from riskgraph.report.templating import filled, write_page

# For each target, the words for rows labelled 1 and for the two sides of the cutoff.
WORDS = {
    "default": {"bads": "defaults", "above": "Rejected", "below": "Accepted"},
    "churn": {"bads": "churned rows", "above": "Flagged", "below": "Not flagged"},
}


def write_report(findings: Findings, path: Path) -> None:
    """Replace the file at `path` with the report of a training."""
    write_page(render(findings), path)


def render(findings: Findings) -> str:
    """The report of a training, as HTML."""
    settings = findings.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return filled(
        "page.html",
        plots=plots,
        terms_in=lambda html: terms_in(re.sub("<[^>]*>", " ", html)),
        HIGH_PSI=HIGH_PSI,
        MOST_FOR_IMPORTANCE=MOST_FOR_IMPORTANCE,
        found=findings,
        review=Review(findings),
        fairness=comparisons(findings),
        figures=findings.held_out.figures(),
        settings=settings,
        event=findings.target,
        **WORDS[findings.target],
    )
