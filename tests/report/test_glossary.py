"""The glossary of the report and that of the docs."""

import re
from pathlib import Path

from riskgraph.report.glossary import TERMS, terms_in


def test_the_docs_hold_the_same_entries():
    page = (Path(__file__).parents[2] / "docs" / "glossary.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| (.+?) \| (.+) \|$", page, re.MULTILINE)[1:] == list(TERMS.items())


def test_only_the_terms_in_use_are_shown():
    assert list(terms_in("Two Communities")) == ["community", "party"]
    assert terms_in("the priority of an update") == {}
