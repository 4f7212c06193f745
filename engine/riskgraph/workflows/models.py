"""The saved models: listing them, and making one current."""

import shutil
from pathlib import Path

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.report.output import write_table
from riskgraph.store.connection import Database, connect
from riskgraph.store.locks import locked


def list_models(folder: Path) -> pd.DataFrame:
    """A row for each saved model, oldest first, with its held-out figures."""
    registry, rows = Registry(folder), []
    for version in registry.versions():
        state = registry.state(version)
        figures = [state["held_out"][name] for name in ("auc", "test_rows", "split")]
        current = version == registry.current_version(state["target"])
        rows.append([version, current, state["target"], state["as_of"], *figures])
    columns = ["model", "current", "target", "as_of", "auc", "test_rows", "split"]
    return pd.DataFrame(rows, columns=columns)


def roll_back(folder: Path, version: str | None = None) -> str:
    """Make a saved model current again: the one named, or else the one before the present one."""
    registry = Registry(folder)
    with locked(folder):
        earlier = registry.succession()[:-1]
        if version is None and not earlier:
            raise InputError("No model came before the current one; `riskgraph models` lists all.")
        model = registry.open(version or earlier[-1])
        with connect(folder) as db:
            make_current(db, folder, model, back=version is None)
    return model.version


def make_current(db: Database, folder: Path, model: SavedModel, back: bool = False) -> Path:
    """Put a saved model's report, scorecard and factor network in place; return the report."""
    registry = Registry(folder)
    prefix = "" if model.target == "default" else f"{model.target}-"
    report = folder / f"{prefix}report.html"
    with replacing(report) as draft:
        shutil.copyfile(registry.report(model.version), draft)
    if model.settings.model.kind == "scorecard":
        points = model.estimator.estimator_.points_table().assign(model=model.version)
        write_table(points, folder / f"{prefix}scorecard.csv")
    if model.target == "default":
        if model.pipeline.similarity is None:
            db.write("factor/clear")
        else:
            model.pipeline.similarity.publish(db)
    registry.use(model, back)
    return report
