"""Score the open loans, or new applications."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.models.grades import Grades
from riskgraph.network.communities.history import publish_history
from riskgraph.network.groups import Groups
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.drawing import arrows_of, drawn_parties, party_names
from riskgraph.pipeline.overrides import by_borrower
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.view import Target
from riskgraph.pipeline.watchlist import ScoreDrivers
from riskgraph.progress import log
from riskgraph.report.output import check_output, write_table
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.store.position import publish_position
from riskgraph.store.reading import read_catalog
from riskgraph.store.scores import HISTORY, TIE_SCORES, Run, current_run, publish, read_scores, runs
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.exposures import groups_of
from riskgraph.workflows.models import list_models

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]
AT_OPENING = (
    "Each pd is that of the loan's opening, whatever has happened since: the project has no "
    "monitoring model. `riskgraph train` without [model] scoring adds one, or says why it cannot."
)


@dataclass(frozen=True)
class Scoring:
    """The `scores` of one run's `rows`, the model's features `X`, and the own ones, `values`."""

    rows: pd.DataFrame
    scores: pd.DataFrame
    X: pd.DataFrame
    values: pd.DataFrame
    run: Run
    model: SavedModel
    out: Path | None = None
    note: str | None = None

    @property
    def cutoff(self) -> float:
        return self.model.estimator.cutoff_

    def drivers(self, scorer: Scorer) -> ScoreDrivers:
        """The features and counterparties behind the scores.

        A counterparty with several ties to a borrower is described by the strongest.
        """
        blame = scorer.blame(self.rows, self.scores["pd"])
        parts = {"pd_part": "sum", "relation": "first", "in_default": "first"}
        by_party = blame.groupby(["loan_id", "counterparty"], as_index=False).agg(parts)
        features = self.X.join(self.values.drop(columns=self.X.columns, errors="ignore"))
        return ScoreDrivers(features.set_axis(self.scores["loan_id"]), by_party)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.model.stamp(self.run.as_of),
            "scored": len(self.scores),
            "rejected": int((self.scores["decision"] == "reject").sum()),
            "referred": int((self.scores["decision"] == "refer").sum()),
            "mean_pd": float(self.scores["pd"].mean()),
            "cutoff": self.cutoff,
            "out": self.out and str(self.out),
            "note": self.note,
        }

    def summary(self) -> str:
        facts = self.to_dict()
        when = f" as of {facts['as_of']}" if facts["as_of"] else ""
        months = self.model.horizon_months
        horizon = f"{months} months" if months else "the loan's life"
        above = (self.scores["pd"] >= self.cutoff).sum()
        line = (
            f"Scored {facts['scored']:,} loans{when} with {facts['scoring']} model "
            f"{facts['model']}: mean pd {facts['mean_pd']:.4f} over {horizon}, "
            f"{above:,} at or above the cutoff of {self.cutoff:.4f}."
            if facts["scored"]
            else f"Scored 0 loans: none is open with its outcome unknown{when}. "
            "To score new applications, name their file."
        )
        referred = f"Referred: {facts['referred']:,}; the column `referral` says why."
        line = f"{line}\n{referred}" if facts["referred"] else line
        written = f"Scores: {self.out}" if self.out else None
        return "\n".join(filter(None, [line, self.note, written]))


def score(
    folder: Path,
    applications: Path | pd.DataFrame | None = None,
    as_of: DateLike | None = None,
    out: Path | None = None,
    target: Target = "default",
) -> Scoring:
    """Score with the current model. The book's own scores also go on the graph."""
    read_settings(folder)
    lock = locked(folder) if applications is None else nullcontext()
    with lock, open_scorer(folder, as_of, target, applications is not None) as scorer:
        if out is not None:
            inputs = [applications] if isinstance(applications, Path) else []
            check_output(out, folder, scorer.settings, *inputs)
        if applications is not None:
            scoring = score_rows(*application_rows(scorer, applications, as_of), applications=True)
        else:
            scorer.refuse_stale_sources(as_of)
            scoring = score_book(scorer)
            if target == "default":
                groups = groups_of(scorer.view, scorer.settings, scorer.position)
                publish_scores(scorer, scoring, scoring.drivers(scorer), groups)
    if out is None:
        return scoring
    write_table(scoring.scores, out)
    return replace(scoring, out=out)


def score_history(folder: Path) -> pd.DataFrame:
    """The scores of every run, oldest first, with the question and horizon of their model."""
    read_settings(folder)
    with connect(folder) as db:
        read_catalog(db, folder)
        found = [read_scores(db, run).assign(as_of=run.as_of, model=run.model) for run in runs(db)]
    columns = ["as_of", "model", *HISTORY]
    scores = pd.concat(found)[columns] if found else pd.DataFrame(columns=columns)
    models = list_models(folder)[["model", "scoring", "horizon_months"]]
    return scores.merge(models, on="model", how="left")


def score_book(scorer: Scorer) -> Scoring:
    """Score the open loans, storing nothing."""
    status = scorer.view.status
    stale = status.dated and not status.monitoring
    return replace(score_rows(scorer, scorer.open_rows()), note=AT_OPENING if stale else None)


def score_rows(scorer: Scorer, rows: pd.DataFrame, applications: bool = False) -> Scoring:
    """Score these rows, storing nothing."""
    model = scorer.model
    log.info("Scoring %s loans", f"{len(rows):,}")
    if rows.empty:
        names = ["loan_id", "borrower_id", "pd", "decision", "grade", *REASONS]
        scores = pd.DataFrame(columns=names, dtype="str").astype({"pd": float})
        X = values = pd.DataFrame(columns=model.columns, dtype=float)
    else:
        values = scorer.own_features(rows)
        scores, X = scorer.scores(rows, applications, values)
    run = Run((scorer.shown or scorer).view.date, model.version)
    types = {"model": "str", "scoring": "str", "horizon_months": "Int64", "as_of": "str"}
    scores = scores.assign(**model.stamp(run.as_of)).astype(types)
    return Scoring(rows, scores, X, values, run, model)


def publish_scores(scorer: Scorer, scoring: Scoring, drivers: ScoreDrivers, groups: Groups) -> None:
    """Put the book's scores on the graph, with the position, and in its history."""
    log.info("Putting the scores on the graph")
    view, scores = scorer.view, scoring.scores
    reasons = [[why for why in row if isinstance(why, str)] for row in scores[REASONS].to_numpy()]
    days = scorer.position.performing["days_past_due"].fillna(0).to_numpy()
    loans = scores.assign(reasons=pd.Series(reasons, dtype=object), days_past_due=days)
    worst = by_borrower(scores, Grades(scorer.settings.model.grades))
    parties, ties = worst, pd.DataFrame(columns=["source", "target", "payment", "kind"])
    arrows = None
    if scorer.contagion is not None:
        network_tables = scorer.network_tables(view.date)
        parties, ties = drawn_parties(network_tables).join(worst, how="outer"), network_tables.ties
        # Most ties are one-off payments, which have nothing to show and are dear to write.
        ties = ties[ties[TIE_SCORES].fillna(0).any(axis=1)]
        arrows = arrows_of(ties, network_tables.blame)
    parties = parties.join(party_names(view.book), how="outer")
    drivers.keep(view.folder, view.date, scores)
    publish(
        view.db, scoring.run, loans, parties.rename_axis("party_id").reset_index(), ties, arrows
    )
    if current_run(view.db) != scoring.run:
        return
    publish_position(view.db, scorer.position, groups.members)
    ScoreDrivers.forget_earlier(view.folder, view.date, scores)
    if scorer.contagion is not None:
        publish_history(view.db, view.network.history(view.date, scorer.contagion.rule))
