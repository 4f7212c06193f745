"""The saved models: listing them, approving them, and making them current."""

import getpass
from pathlib import Path
from typing import get_args

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.intake.project import read_settings
from riskgraph.pipeline.registry import LineUp, Registry
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.view import Target
from riskgraph.report.joining import joined
from riskgraph.report.output import write_table
from riskgraph.store.connection import Database, connect
from riskgraph.store.locks import locked

COLUMNS = ["model", "current", "target", "as_of", "auc", "test_rows", "split"]
COLUMNS += ["scoring", "horizon_months", "waiting", "approved_by", "approved_at"]


def list_models(folder: Path) -> pd.DataFrame:
    """A row for each saved model, oldest first, with its held-out figures and its approval."""
    registry, rows = Registry(folder), []
    approvals = registry.approvals()
    for version in registry.versions():
        model = registry.open(version)
        current = version in registry.line_up(model.target)
        waiting = not current and version in registry.waiting(model.target)
        approval = {f"approved_{key}": text for key, text in approvals.get(version, {}).items()}
        facts = {"target": model.target, "current": current, "waiting": waiting}
        rows.append(model.held_out | model.stamp(model.as_of) | facts | approval)
    types = {"horizon_months": "Int64", "approved_by": "str", "approved_at": "str"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(types)


def roll_back(folder: Path, version: str | None = None) -> LineUp:
    """Bring back the named model with the one it last served beside, or the previous line-up."""
    registry = Registry(folder)
    with locked(folder):
        if version is None:
            earlier = registry.succession()[:-1]
            if not earlier:
                raise InputError(
                    "No model came before the current one; `riskgraph models` lists all."
                )
            return _switch(registry, earlier[-1], back=True)
        model = registry.open(version)
        served = [line_up for line_up in registry.served(model.target) if version in line_up]
        if not served and read_settings(folder).model.approval:
            raise InputError(
                f"Model {version} was never approved; run `riskgraph approve {version}`."
            )
        return _switch(registry, served[-1] if served else _line_up_for(registry, model))


def approve(folder: Path, version: str | None = None, by: str | None = None) -> pd.DataFrame:
    """Make the waiting models, or the named one, current. Returns their rows of `list_models`."""
    registry, by = Registry(folder), getpass.getuser() if by is None else by.strip()
    if not by:
        raise InputError("An approval needs the name of whoever gives it.")
    with locked(folder):
        if version is None:
            line_up = next(filter(None, map(registry.waiting, get_args(Target))), [])
            if not line_up:
                raise InputError("No model is waiting for approval; `riskgraph models` lists all.")
            version = line_up[0]
        model = registry.open(version)
        line_up = _line_up_for(registry, model)
        new = [each for each in line_up if each not in registry.line_up(model.target)] or [version]
        with connect(folder) as db:
            # The record comes first, so that no interruption leaves a model current without one.
            registry.record_approval(new, by)
            make_current(db, folder, list(map(registry.open, line_up)))
    table = list_models(folder)
    return table[table["model"].isin(new)].reset_index(drop=True)


def put_forward(db: Database, folder: Path, models: list[SavedModel], approval: bool) -> Path:
    """Make new models current or, under `approval`, leave them waiting; return their report."""
    registry, target = Registry(folder), models[0].target
    line_up = [model.version for model in models]
    if approval and line_up != registry.line_up(target):
        registry.keep_waiting(target, line_up)
        return _place_report(registry, models, "waiting-")
    report = make_current(db, folder, models)
    _end_waiting(registry, target)
    return report


def make_current(db: Database, folder: Path, models: list[SavedModel], back: bool = False) -> Path:
    """Put saved models' report, scorecards and factor network in place; return the report."""
    registry, target = Registry(folder), models[0].target
    report = _place_report(registry, models)
    for model, path in scorecard_paths(models, folder / f"{_prefix(target)}scorecard.csv"):
        if model.settings.model.kind == "scorecard":
            points = model.estimator.estimator_.points_table()
            write_table(points.assign(model=model.version), path)
    if target == "default":
        if (similarity := models[-1].pipeline.similarity) is None:
            db.write("factor/clear")
        else:
            similarity.publish(db)
    registry.use(target, [model.version for model in models], back)
    if registry.waiting(target) == registry.line_up(target):
        _end_waiting(registry, target)
    return report


def scorecard_paths(models: list[SavedModel], path: Path) -> list[tuple[SavedModel, Path]]:
    """The points for applications go to `path`, and those of a second model beside it."""
    return [*((model, beside(path, model.scoring)) for model in models[:-1]), (models[-1], path)]


def beside(path: Path, scoring: str) -> Path:
    """Where the second of two models writes what the first writes to `path`."""
    return path.with_name(f"{scoring}-{path.name}")


def _switch(registry: Registry, line_up: LineUp, back: bool = False) -> LineUp:
    with connect(registry.project) as db:
        make_current(db, registry.project, list(map(registry.open, line_up)), back)
    return line_up


def _line_up_for(registry: Registry, model: SavedModel) -> LineUp:
    """The waiting line-up if the model is in it, else the current one with it in its place."""
    if model.version in (waiting := registry.waiting(model.target)):
        return waiting
    current = registry.line_up(model.target)
    if len(current) < 2:
        return [model.version]
    current[0 if model.scoring == "monitoring" else 1] = model.version
    return current


def _end_waiting(registry: Registry, target: Target) -> None:
    if registry.waiting(target):
        registry.keep_waiting(target, [])
        (registry.project / f"waiting-{_prefix(target)}report.html").unlink(missing_ok=True)


def _place_report(registry: Registry, models: list[SavedModel], prefix: str = "") -> Path:
    pages = [registry.report(model.version).read_text(encoding="utf-8") for model in models]
    report = registry.project / f"{prefix}{_prefix(models[0].target)}report.html"
    with replacing(report) as draft:
        draft.write_text(joined(*pages) if pages[1:] else pages[0], encoding="utf-8")
    return report


def _prefix(target: Target) -> str:
    return "" if target == "default" else f"{target}-"
