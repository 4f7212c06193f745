"""Applications and their scores as JSON objects, and the OpenAPI description of both."""

import math
from typing import Any

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.form import READ
from riskgraph.intake.parsing.cells import folded
from riskgraph.intake.tables import ATTRIBUTE, ROLES
from riskgraph.pipeline.columns import WHOLE
from riskgraph.pipeline.origination import ApplicationModel

MOST_APPLICATIONS = 1000
LABEL = "The request"
SCHEMAS = {
    "number": {"type": ["number", "null"]},
    "text": {"type": ["string", "null"]},
    "time": {"type": ["string", "null"], "format": "date"},
}
REFUSALS = {
    "400": "The body is not JSON",
    "401": "The token is missing or wrong",
    "413": "The body or the list is too long",
    "422": "A field is missing or wrong; `detail` names it",
}


def score_records(model: ApplicationModel, records: list[Any]) -> list[dict[str, Any]]:
    """An object of the score file's columns for each object of the loans file's."""
    if not records:
        return []
    names = _fields(model, records)
    rows = [[record.get(name) for name in names] for record in records]
    cells = model.form.plain(names, rows)
    if cells is None:
        cells = _read(model, pd.DataFrame(rows, columns=names, dtype=object))
    else:
        cells = model.checked(cells, LABEL)
    columns = {name: column.tolist() for name, column in model.stamped(cells).items()}
    return [
        {name: _plain(name, cell) for name, cell in zip(columns, row, strict=True)}
        for row in zip(*columns.values(), strict=True)
    ]


def description(model: ApplicationModel, with_token: bool) -> dict[str, Any]:
    """OpenAPI for the model that is being served, whose fields it lists."""
    form = model.form
    fields = {n: ROLES["loans"][role] for role in READ for n in form.roles.get(role, [])}
    fields |= {name.removeprefix(ATTRIBUTE): kind for name, kind in form.kinds.items()}
    reasons = [f"reason_{place}" for place in range(1, 5)]
    texts = ["loan_id", "borrower_id", "grade", *reasons, "referral", "model", "scoring", "as_of"]
    score = {
        "pd": {"type": "number"},
        "decision": {"enum": ["accept", "reject", "refer"]},
        **dict.fromkeys(texts, SCHEMAS["text"]),
        "horizon_months": {"type": ["integer", "null"]},
    }
    application = {name: SCHEMAS[kind] for name, kind in fields.items()}
    answers = {code: {"description": text} for code, text in REFUSALS.items()}
    scoring = {
        "summary": "Score an application, or a list of them",
        "security": [{"token": []}] * with_token,
        "requestBody": {"required": True, **_one_or_many("Application")},
        "responses": {"200": {"description": "The scores", **_one_or_many("Score")}} | answers,
    }
    health = {"responses": {"200": {"description": "The model that is being served"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "riskgraph", "version": model.stamp["model"]},
        "paths": {"/score": {"post": scoring}, "/health": {"get": health}},
        "components": {
            "schemas": {
                "Application": {
                    "type": "object",
                    "properties": application,
                    "required": _required(model),
                },
                "Score": {"type": "object", "properties": score},
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _one_or_many(schema: str) -> dict[str, Any]:
    one = {"$ref": f"#/components/schemas/{schema}"}
    many = {"type": "array", "items": one, "maxItems": MOST_APPLICATIONS}
    return {"content": {"application/json": {"schema": {"oneOf": [one, many]}}}}


def _required(model: ApplicationModel) -> list[str]:
    ids = [name for role in ("id", "borrower") for name in model.form.roles.get(role, [])]
    return [*ids, *(name for name in model.needs if ATTRIBUTE + name in model.known.loan_kinds)]


def _fields(model: ApplicationModel, records: list[Any]) -> list[str]:
    """The names of all the fields. One that is left out of an object must not pass for a blank."""
    names: dict[str, None] = {}
    for record in records:
        if not (isinstance(record, dict) and record):
            raise InputError("An application must be a JSON object of the loans file's columns.")
        for name, cell in record.items():
            if isinstance(cell, list | dict) or cell in (math.inf, -math.inf):
                raise InputError(f"{name!r} must be a finite number, text, true, false or null.")
        names |= dict.fromkeys(record)
    for number, record in enumerate(records, 1):
        if absent := {folded(name) for name in names if name not in record}:
            for name in (name for name in _required(model) if folded(name) in absent):
                raise InputError(f"Application {number} has no {name!r}; send null for a blank.")
    return list(names)


def _read(model: ApplicationModel, frame: pd.DataFrame) -> dict[str, Any]:
    try:
        cells = model.read(frame)
    except UnicodeError:
        raise InputError("The request holds text that is not Unicode.") from None
    if len(cells["id"]) != len(frame):
        raise InputError("An application is empty, repeats another, or reads as a row of totals.")
    return cells


def _plain(name: str, cell: Any) -> Any:
    return None if cell != cell else int(cell) if name in WHOLE else cell
