"""`train`: fit, test and save a model, and say how it did."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.intake.settings import Settings
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.training.estimator import fit_estimator
from riskgraph.pipeline.training.findings import Findings
from riskgraph.pipeline.training.study import Study, run_study
from riskgraph.pipeline.view import BookView, Target
from riskgraph.progress import log
from riskgraph.report.output import check_output, write_table
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.models import make_current


@dataclass(frozen=True)
class Training:
    """The result of `train`.

    Attributes
    ----------
    findings
        Every table and figure that the report shows.
    report
        The path of report.html.
    """

    findings: Findings
    report: Path

    @property
    def auc(self) -> float:
        """The AUC on the held-out loans."""
        return self.findings.held_out.aucs["with"].value

    @property
    def auc_without_network(self) -> float:
        return self.findings.held_out.aucs["without"].value

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that were screened out, each with the reason."""
        return self.findings.left_out

    def table(self) -> pd.DataFrame:
        """The modelling table: ids, label, part, held-out pd, and every candidate feature."""
        found = self.findings
        label = found.table["label"]
        table = found.table.assign(
            label=label.astype("Int64").mask(label < 0), held_out_pd=found.held_out.rows["pd"]
        )
        return table.join(found.X.rename(columns={name: f"{name} (feature)" for name in table}))

    def to_dict(self) -> dict[str, Any]:
        found = self.findings
        return {
            "model": found.version,
            "target": found.target,
            "as_of": found.as_of and f"{found.as_of:%Y-%m-%d}",
            **found.held_out.figures(),
            "network": found.network_verdict(),
            "benchmark_gain": found.benchmark_gain and asdict(found.benchmark_gain),
            "cutoff": found.estimator.cutoff_,
            "pseudo_labels": found.estimator.pseudo_labels_,
            "counts": found.funnel,
            "left_out": found.left_out,
            "undated": found.undated,
            "features": list(found.layers),
            "groups": found.groups.to_dict("records"),
            "validation": found.validation,
            "returns": None if found.returns is None else found.returns.to_dict("records"),
            "notes": found.notes,
            "report": str(self.report),
        }

    def summary(self) -> str:
        found, figures = self.findings, self.findings.held_out.figures()
        when = "" if found.as_of is None else f" as of {found.as_of:%Y-%m-%d}"
        low, high = figures["auc_interval"]
        lines = [
            f"Trained model {found.version}{when}.",
            *(f"{count:>11,}  {step}" for step, count in found.funnel.items()),
            *(f"Left out {column}: {reason}." for column, reason in found.left_out.items()),
            *_listed("Undated, so taken as known from the start", found.undated),
            *_listed("Kept by validation", found.groups["group"][found.groups["kept"]].tolist()),
            *_listed(
                "Dropped by validation", found.groups["group"][~found.groups["kept"]].tolist()
            ),
            *found.notes,
            f"Test: {figures['test_defaults']:,} bad of {figures['test_rows']:,} rows, "
            f"{figures['split']}.",
            f"Held-out AUC {self.auc:.3f} (95% interval {low:.3f} to {high:.3f}); "
            f"without the network {self.auc_without_network:.3f}.",
            found.network_verdict(),
            *filter(None, [found.benchmark_verdict()]),
            f"Loans are rejected from a pd of {found.estimator.cutoff_:.4f}; "
            f"the held-out G-mean is {figures['g_mean']:.3f}.",
            f"Report: {self.report}",
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def _listed(title: str, names: list[str], most: int = 30) -> list[str]:
    more = f" and {len(names) - most} more, which the report lists" if len(names) > most else ""
    return [f"{title}: {', '.join(names[:most])}{more}."] if names else []


def train(
    folder: Path,
    as_of: DateLike | None = None,
    graph: bool = True,
    export: Path | None = None,
    target: Target = "default",
    scorecard: Path | None = None,
) -> Training:
    """Train on what was known by the end of `as_of`, and make the model current."""
    settings = read_settings(folder)
    for path in filter(None, (export, scorecard)):
        check_output(path, folder, settings)
    with locked(folder), connect(folder) as db:
        view = BookView.open(db, folder, settings, as_of, target)
        study = run_study(view, graph, target)
        training = adopt(view, study)
    if scorecard is not None:
        write_table(_points(study, view.settings), scorecard)
    if export is not None:
        write_table(training.table(), export)
    return training


def _points(study: Study, settings: Settings) -> pd.DataFrame:
    """The points of a scorecard on the model's features, whichever kind of model scores."""
    estimator = study.model.estimator
    if settings.model.kind != "scorecard":
        model = settings.model.model_copy(update={"kind": "scorecard"})
        settings = settings.model_copy(update={"model": model})
        estimator = fit_estimator(study.X, study.sample, settings, held_out=False)
    return estimator.estimator_.points_table()


def adopt(view: BookView, study: Study) -> Training:
    """Save a study's model with its report, and only then make it current."""
    keep(view.folder, study)
    return Training(study.findings, make_current(view.db, view.folder, study.model))


def keep(folder: Path, study: Study) -> None:
    """Save a study's model with its report."""
    from riskgraph.report.page import write_report

    registry = Registry(folder)
    log.info("Writing the report")
    write_report(study.findings, registry.report(study.model.version))
    registry.save(study.model, study.trial)
