"""What every page shares: its templates, and the way figures are written."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from riskgraph.files import replacing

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


def filled(template: str, **values: Any) -> str:
    """A template with its values, in which users' text stays text."""
    return _environment().get_template(template).render(**values)


def write_page(page: str, path: Path) -> None:
    """Replace the file at `path` with the page."""
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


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
    environment.filters["labelled"] = _labelled
    return environment


def _labelled(rows: Markup, headings: Sequence[str]) -> Markup:
    """Table rows whose cells each carry their heading, for a screen too narrow for columns."""
    labels = [f' data-label="{escape(heading.removeprefix("<"))}"' for heading in headings]

    def labelled(row: str) -> str:
        left = iter(labels)
        return re.sub(r"<t[hd]\b", lambda cell: cell[0] + next(left), row)

    return Markup("</tr>".join(map(labelled, str(rows).split("</tr>"))))


def _formatter(pattern: str) -> Callable[[Any], str]:
    return lambda value: "\N{EN DASH}" if pd.isna(value) else pattern.format(value)
