"""The exported file: a zip of JSON and arrays of numbers, none of which can run code.

Each object is written as its class's name and its fields. Only the classes listed here are ever
made from a file, so renaming one of them, or a field, needs a new FORMAT and a migration.
"""

import io
import json
import zlib
from dataclasses import fields
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from pydantic import BaseModel

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.intake.form import Form
from riskgraph.intake.settings import Reason, Settings
from riskgraph.intake.spellings import Spellings
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.trees import Trees
from riskgraph.models.ensemble.vote import Cells, Vote
from riskgraph.models.explaining.phrases import Phrase
from riskgraph.models.explaining.referral import Familiar
from riskgraph.pipeline.columns import PartyTable
from riskgraph.pipeline.decider import Decider
from riskgraph.pipeline.drivers import CascadeShare, Reasoner
from riskgraph.pipeline.known_book import Calendar, KnownBook, Ties
from riskgraph.pipeline.origination import ApplicationModel
from riskgraph.pipeline.own_risk import OwnRisk
from riskgraph.timeline.book import Book

FORMAT = 2
NOTICE = (
    "This file holds customer data: what the lender's book knows of each party. "
    "Keep it as you keep the book."
)
BY_FIELDS = {
    kind.__name__: kind
    for kind in (
        *(ApplicationModel, Form, Spellings, KnownBook, Calendar, Ties, Book, PartyTable),
        *(Decider, Vote, Cells, Trees, Reasoner, CascadeShare, OwnRisk, Phrase, Familiar),
        Combination,
    )
}
SETTINGS: dict[str, type[BaseModel]] = {"Settings": Settings, "Reason": Reason}
# Those that have a saved state of their own. Each is imported only if the file has one.
BY_STATE = {
    "Groupings": "riskgraph.features.groupings",
    "SimilarityFeatures": "riskgraph.network.similarity.features",
    "Forecaster": "riskgraph.pipeline.forecaster",
}
TABLES = (
    *("date", "loans", "parties", "replaced", "events", "history"),
    *("transactions", "overrides", "series", "regions"),
)
DAMAGED = (BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError)


def load_model(path: str | PathLike) -> ApplicationModel:
    """Open a model that `riskgraph export` wrote. It needs no project or server.

    Parameters
    ----------
    path : str or path
        A `.riskgraph` file. Opening it runs no code from it.

    Returns
    -------
    ApplicationModel
        Its `score(frame)` gives the score file's columns.

    Examples
    --------
    >>> model = load_model("model.riskgraph")  # doctest: +SKIP
    >>> model.score(pd.read_csv("applications.csv"))[["pd", "decision"]]  # doctest: +SKIP
    """
    try:
        with ZipFile(path) as archive:
            if (stored := int(json.loads(archive.read("about.json"))["format"])) <= FORMAT:
                model = _decoded(json.loads(archive.read("model.json")), archive.read("arrays"))
                if isinstance(model, ApplicationModel):
                    return model
                raise ValueError(path)
    except DAMAGED:
        raise InputError(
            f"{path} is damaged, or is not from `riskgraph export model.riskgraph`; export again."
        ) from None
    raise InputError(
        f"{path} has format {stored}, and this riskgraph reads up to format {FORMAT}; "
        "upgrade riskgraph."
    )


def write_model(model: ApplicationModel, path: Path) -> None:
    """Replace `path` with the model. The same model gives the same bytes."""
    arrays = io.BytesIO()
    content = json.dumps(_encoded(model, arrays))
    about = json.dumps({"format": FORMAT, "notice": NOTICE, **model.stamp}, indent=1)
    entries = {"about.json": about, "model.json": content, "arrays": arrays.getvalue()}
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        archive.comment = NOTICE.encode()
        for name, data in entries.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED, compresslevel=3)  # type: ignore[arg-type]


def _encoded(value: Any, arrays: io.BytesIO) -> Any:
    """Scalars and lists as they are, and anything else as `{its type: its content}`."""

    def each(items: Any) -> dict[str, Any]:
        return {name: _encoded(item, arrays) for name, item in items}

    kind = type(value).__name__
    match value:
        case None | str() | bool() | int() | float():
            return value
        case np.number() | np.bool_():
            return value.item()
        case _ if value is pd.NaT or value is pd.NA:
            return None
        case list():
            return [_encoded(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encoded(list(value), arrays)}
        case dict():
            return {"dict": each(value.items())}
        case pd.Timestamp():
            return {"time": value.isoformat()}
        case np.ndarray() if value.dtype == object:
            codes, distinct = pd.factorize(value)
            return {"objects": _encoded([codes.astype(np.int32), distinct.tolist()], arrays)}
        case np.ndarray():
            start = arrays.tell()
            arrays.write(value.tobytes())
            return {"array": [value.dtype.str, value.shape, start]}
        case pd.DataFrame():
            columns = [(n, [str(c.dtype), c.to_numpy()]) for n, c in value.items()]
            return {"table": each(columns)}
        case Book():
            return {kind: each((name, getattr(value, name)) for name in TABLES)}
        case BaseModel():
            return {kind: value.model_dump(mode="json", by_alias=True, exclude_defaults=True)}
        case _ if kind in BY_STATE:
            return {kind: value.to_state()}
    assert BY_FIELDS[kind] is type(value)
    return {kind: each((f.name, getattr(value, f.name)) for f in fields(value) if f.init)}


def _decoded(value: Any, arrays: bytes) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else _decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    match kind:
        case "tuple":
            return tuple(_decoded(content, arrays))
        case "time":
            return pd.Timestamp(content).as_unit("s")
        case "objects":
            codes, distinct = _decoded(content, arrays)
            return np.array([*distinct, None], object)[codes]
        case "array":
            dtype, shape, start = content
            return np.frombuffer(arrays, dtype, int(np.prod(shape)), start).reshape(shape).copy()
        case _ if kind in SETTINGS:
            return SETTINGS[kind].model_validate(content)
        case _ if kind in BY_STATE:
            return getattr(import_module(BY_STATE[kind]), kind).from_state(content)
    parts = {name: _decoded(item, arrays) for name, item in content.items()}
    if kind == "table":
        return pd.DataFrame(
            {n: pd.Series(cells, dtype=type_) for n, (type_, cells) in parts.items()}
        )
    return parts if kind == "dict" else BY_FIELDS[kind](**parts)
