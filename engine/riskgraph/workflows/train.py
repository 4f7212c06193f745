"""`train`: fit, test and save the models, and say how they did."""

from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.intake.settings import Question
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.saved_model import horizon_of
from riskgraph.pipeline.training.estimator import fit_estimator
from riskgraph.pipeline.training.findings import CHANCE, NO_BETTER_THAN_CHANCE, Findings
from riskgraph.pipeline.training.questions import study_questions
from riskgraph.pipeline.training.study import Study
from riskgraph.pipeline.view import BookView, Target
from riskgraph.progress import log
from riskgraph.report.fairness import comparisons
from riskgraph.report.output import check_output, write_table
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.models import beside, put_forward, scorecard_paths

WAITING = "Nothing changes until `riskgraph approve` makes what was trained current."


@dataclass(frozen=True)
class Training:
    """The result of `train`: that of the model for open loans, from which the other is reached.

    Attributes
    ----------
    findings
        Every table and figure that the report shows.
    report
        The path of the report.
    waiting
        Whether the models wait for `approve`.
    second
        The application model, where it was trained beside a monitoring model.
    missing
        For each of the two models that the book could not support, why not.
    """

    findings: Findings
    report: Path
    waiting: bool = False
    second: "Training | None" = None
    missing: dict[Question, str] = field(default_factory=dict)

    @property
    def scoring(self) -> Question:
        """The question that this model answers: `"monitoring"` or `"application"`."""
        return self.findings.settings.model.scoring or "application"

    @property
    def models(self) -> dict[Question, "Training"]:
        """The result for each model that was trained, by its `scoring`."""
        return {each.scoring: each for each in (self, self.second) if each is not None}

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
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        found = self.findings
        labels = found.table.filter(like="label").astype("Int64")
        table = found.table.assign(**labels.mask(labels < 0), held_out_pd=found.held_out.rows["pd"])
        view = found.features.view
        # Training measured the network's dropped groups only where it judged them.
        with connect(view.folder) if found.network else nullcontext(view.db) as db:
            X = replace(found.features, view=replace(view, db=db)).table().X
        return table.join(X.rename(columns={name: f"{name} (feature)" for name in table}))

    def to_dict(self) -> dict[str, Any]:
        facts = {scoring: each._facts() for scoring, each in self.models.items()}
        return {
            **facts[self.scoring],
            "models": facts,
            "missing": self.missing,
            "waiting": self.waiting,
            "report": str(self.report),
        }

    def summary(self) -> str:
        ending = [*self.missing.values(), *[WAITING] * self.waiting, f"Report: {self.report}"]
        lines = self._account()
        if self.second is not None:
            # What both models make of the columns is said once.
            said = self._columns()
            lines += ["", *(line for line in self.second._account() if line not in said)]
        return "\n".join([*lines, *ending])

    def _facts(self) -> dict[str, Any]:
        found = self.findings
        return {
            "model": found.version,
            "target": found.target,
            "scoring": self.scoring,
            "horizon_months": horizon_of(found.settings),
            "as_of": found.as_of and f"{found.as_of:%Y-%m-%d}",
            **found.held_out.figures(),
            "network": found.network_verdict(),
            "benchmark_gain": found.benchmark_gain and asdict(found.benchmark_gain),
            "cutoff": found.estimator.cutoff_,
            "pseudo_labels": found.estimator.pseudo_labels_,
            "counts": found.funnel,
            "left_out": found.left_out,
            "protected": {each.name: each.attribute for each in found.protection.columns},
            "fairness": {each.column: each.to_dict() for each in comparisons(found)},
            "undated": found.undated,
            "features": list(found.layers),
            "groups": found.groups.to_dict("records"),
            "validation": found.validation,
            "returns": None if found.returns is None else found.returns.to_dict("records"),
            "notes": found.notes,
        }

    def _account(self) -> list[str]:
        """What applies to this book. The report and `--json` have every count and group."""
        found, figures = self.findings, self.findings.held_out.figures()
        when = "" if found.as_of is None else f" as of {found.as_of:%Y-%m-%d}"
        low, high = figures["auc_interval"]
        groups, kept = found.groups, found.groups[found.groups["kept"]]
        without = f"; without the network {self.auc_without_network:.3f}"
        return [
            f"Trained {self.scoring} model {found.version}{when}.",
            *_counts(found.funnel),
            *self._columns(),
            *_listed(
                f"Validation kept {len(kept)} of {len(groups)} groups of features",
                kept["group"].tolist(),
            ),
            *found.notes,
            f"Test: {figures['test_defaults']:,} bad of {figures['test_rows']:,} rows, "
            f"{figures['split']}.",
            f"Held-out AUC {self.auc:.3f} (95% interval {low:.3f} to {high:.3f})"
            f"{without if kept['network'].any() else ''}.",
            *[NO_BETTER_THAN_CHANCE] * (low <= CHANCE),
            *([found.network_verdict()] if groups["network"].any() else []),
            *filter(None, [found.benchmark_verdict()]),
            f"Loans are rejected from a pd of {found.estimator.cutoff_:.4f}; "
            f"the held-out G-mean is {figures['g_mean']:.3f}.",
        ]

    def _columns(self) -> list[str]:
        found = self.findings
        return [
            *(f"Left out {column}: {reason}." for column, reason in found.left_out.items()),
            *_listed("Undated, so taken as known from the start", found.undated),
        ]

    def __repr__(self) -> str:
        return self.summary()


def _counts(funnel: dict[str, int]) -> list[str]:
    """A line for each step that counts something. The test's rows have a sentence of their own."""
    steps = {step: count for step, count in funnel.items() if count and step != "test rows"}
    if steps["rows (a loan at a moment)"] == steps["loans in the book"]:
        del steps["rows (a loan at a moment)"]
    return [f"{count:>11,}  {step}" for step, count in steps.items()]


def _listed(title: str, names: list[str], most: int = 10) -> list[str]:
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
    """Train on what was known by the end of `as_of`, and put the models forward."""
    settings = read_settings(folder)
    for path, second in ((export, "application"), (scorecard, "monitoring")):
        for written in (path, beside(path, second)) if path else ():
            check_output(written, folder, settings)
    with locked(folder), connect(folder) as db:
        found = study_questions(BookView.open(db, folder, settings, as_of, target), graph, target)
        for study in found.studies:
            keep(folder, study)
        models = [study.model for study in found.studies]
        report = put_forward(db, folder, models, settings.model.approval)
        waiting = bool(Registry(folder).waiting(target))
    first, *rest = (Training(study.findings, report, waiting) for study in found.studies)
    if scorecard is not None:
        for study, (_, path) in zip(found.studies, scorecard_paths(models, scorecard), strict=True):
            write_table(_points(study), path)
    if export is not None:
        write_table(first.table(), export)
        for other in rest:
            write_table(other.table(), beside(export, other.scoring))
    return replace(first, second=next(iter(rest), None), missing=found.missing)


def _points(study: Study) -> pd.DataFrame:
    """The points of a scorecard on the model's features, whichever kind of model scores."""
    estimator, settings = study.model.estimator, study.findings.settings
    if settings.model.kind != "scorecard":
        model = settings.model.model_copy(update={"kind": "scorecard"})
        settings = settings.model_copy(update={"model": model})
        directions = estimator.estimator_.directions_
        estimator = fit_estimator(study.X, study.sample, settings, False, directions)
    return estimator.estimator_.points_table()


def keep(folder: Path, study: Study) -> None:
    """Save a study's model with its report."""
    from riskgraph.report.page import write_report

    registry = Registry(folder)
    log.info("Writing the report of model %s", study.model.version)
    write_report(study.findings, registry.report(study.model.version))
    registry.save(study.model, study.trial)
