"""Score the open loans, or new applications."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.models.grades import Grades
from riskgraph.network.communities.history import publish_history
from riskgraph.network.groups import Groups
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.baseline import forget_baseline
from riskgraph.pipeline.drawing import arrows_of, drawn_parties, party_names
from riskgraph.pipeline.overrides import by_borrower
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.scorer import NO_BLAME, Scorer, Voted, open_scorer
from riskgraph.pipeline.taking_apart import keep_workings, workings_of
from riskgraph.pipeline.view import Target
from riskgraph.pipeline.watchlist import ScoreDrivers
from riskgraph.progress import counted, log
from riskgraph.report.output import check_output, write_table
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.store.position import position_properties
from riskgraph.store.reading import read_catalog
from riskgraph.store.scores import HISTORY, Run, Scored, publish, read_scores, runs
from riskgraph.store.tie_scores import TieScores
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.exposures import groups_of
from riskgraph.workflows.models import list_models

Result = TypeVar("Result")

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]
NO_SCORES = pd.DataFrame(
    columns=["loan_id", "borrower_id", "pd", "decision", "grade", *REASONS], dtype="str"
).astype({"pd": float})
AT_OPENING = (
    "Each pd is that of the loan's opening, whatever has happened since: the project has no "
    "monitoring model. `riskgraph train` without [model] scoring adds one, or says why it cannot."
)
TO_HISTORY = "The graph keeps its scores of a later date; these went to the history only."


@dataclass(frozen=True)
class Scoring:
    """The `scores` of one run. Those of the book's loans were `voted`, unless there are none.

    The run is `current` if its scores are those on the graph's loans.
    """

    scores: pd.DataFrame
    run: Run
    model: SavedModel
    voted: Voted | None = None
    note: str | None = None
    out: Path | None = None
    current: bool = False

    @property
    def cutoff(self) -> float:
        return self.model.committee.cutoff

    @property
    def X(self) -> pd.DataFrame:
        """The model's features of the book's loans."""
        return self.voted.X if self.voted else pd.DataFrame(columns=self.model.columns, dtype=float)

    @cached_property
    def drivers(self) -> ScoreDrivers:
        """The features and counterparties behind the scores of the book's loans.

        A counterparty with several ties to a borrower is described by the strongest.
        """
        features, blame = self.X, NO_BLAME
        if self.voted:
            features = self.X.join(self.voted.values.drop(columns=self.X.columns, errors="ignore"))
            blame = self.voted.blame(self.scores["pd"])
        parts = {"pd_part": "sum", "relation": "first", "in_default": "first"}
        by_party = blame.groupby(["loan_id", "counterparty"], as_index=False).agg(parts)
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
            f"Scored {counted(facts['scored'], 'loan')}{when} with {facts['scoring']} model "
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
    settings, of_book = read_settings(folder), applications is None
    if out is not None:
        inputs = [applications] if isinstance(applications, Path) else []
        check_output(out, folder, settings, *inputs)
    lock = locked(folder) if of_book else nullcontext()
    with lock, open_scorer(folder, as_of, target, not of_book, refuse_stale=of_book) as scorer:
        if applications is not None:
            scoring = _score_applications(*application_rows(scorer, applications, as_of))
        elif target == "default":
            scoring = score_onto_graph(scorer, as_of)[0]
            finish_run(folder, scoring)
        else:
            scoring = _score(scorer)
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


def score_onto_graph(
    scorer: Scorer,
    as_of: DateLike | None,
    before: Callable[[Scoring, Groups], Result] | None = None,
) -> tuple[Scoring, Result | None]:
    """Score the open loans, and put the scores on the graph with the position.

    The server reads and writes the ties while another thread scores the loans. What is done
    `before` ends before the graph changes, and its result is returned too.
    """
    view = scorer.view

    def of_ties() -> TieScores:
        if scorer.contagion is None:
            return TieScores()
        ties, blame = scorer.ties_and_blame(view.date)
        return TieScores(ties, arrows_of(ties, blame))

    def work() -> tuple[Scoring, Groups, Scored]:
        ties.result()
        scoring, groups = _score(scorer), groups_of(view, scorer.settings, scorer.position)
        log.info("Putting the scores on the graph")
        return scoring, groups, _for_graph(scorer, scoring.scores, groups)

    def finish(scoring: Scoring, groups: Groups) -> Result | None:
        result = before(scoring, groups) if before else None
        scoring.drivers.keep(view.folder, view.date, scoring.scores)
        return result

    def keep(scoring: Scoring) -> None:
        if scoring.voted:
            workings = workings_of(scorer, scoring.voted, scoring.scores, scoring.note)
            keep_workings(scorer, workings, by_default=as_of is None)

    with ExitStack() as stack:
        thread = ThreadPoolExecutor(1)
        # After a fault or Ctrl-C, the steps that have not begun must write nothing.
        stack.callback(thread.shutdown, cancel_futures=True)
        ties, done = thread.submit(of_ties), thread.submit(work)
        finished = thread.submit(lambda: finish(*done.result()[:2]))
        kept = thread.submit(lambda: keep(done.result()[0]))
        run = Run(view.date, scorer.model.version)
        current = publish(view.db, run, lambda: done.result()[2], ties.result, finished.result)
        scoring = done.result()[0]
        if current and scorer.contagion is not None:
            publish_history(view.db, view.network.history(view.date, scorer.contagion.rule))
        kept.result()
    if not current:
        scoring = replace(scoring, note=" ".join(filter(None, [scoring.note, TO_HISTORY])))
    return replace(scoring, current=current), finished.result()


def finish_run(folder: Path, scoring: Scoring) -> None:
    """Drop what a rerun would need to compare with earlier scores. It is a command's last step."""
    forget_baseline(folder, scoring.run, scoring.current)
    if scoring.current:
        ScoreDrivers.forget_earlier(folder, scoring.run.as_of, scoring.scores)


def note_on(scorer: Scorer) -> str | None:
    """What a reader of the open loans' scores must know."""
    status = scorer.view.status
    return AT_OPENING if status.dated and not status.monitoring else None


def _score(scorer: Scorer) -> Scoring:
    """Score the open loans, storing nothing."""
    rows = scorer.open_rows()
    log.info("Scoring %s", counted(len(rows), "loan"))
    voted = scorer.vote(rows) if len(rows) else None
    scoring = _stamped(scorer, scorer.scores(voted) if voted else NO_SCORES)
    return replace(scoring, voted=voted, note=note_on(scorer))


def _score_applications(scorer: Scorer, rows: pd.DataFrame) -> Scoring:
    log.info("Scoring %s", counted(len(rows), "loan"))
    return _stamped(scorer, scorer.application_scores(rows)[0] if len(rows) else NO_SCORES)


def _stamped(scorer: Scorer, scores: pd.DataFrame) -> Scoring:
    run = Run((scorer.shown or scorer).view.date, scorer.model.version)
    types = {"model": "str", "scoring": "str", "horizon_months": "Int64", "as_of": "str"}
    return Scoring(scores.assign(**scorer.model.stamp(run.as_of)).astype(types), run, scorer.model)


def _for_graph(scorer: Scorer, scores: pd.DataFrame, groups: Groups) -> Scored:
    """The loans and parties with their scores and their position."""
    told = scores[REASONS].to_numpy(object).tolist()
    reasons = pd.Series(
        [[why for why in row if isinstance(why, str)] for row in told], scores.index, object
    )
    loans = scores.assign(reasons=reasons).set_index("loan_id")
    parties = party_names(scorer.view.book).to_frame()
    if scorer.contagion is not None:
        parties = drawn_parties(scorer.network_tables(scorer.view.date)).join(parties, how="outer")
    worst = by_borrower(scores, Grades(scorer.settings.model.grades))
    of_loans, of_parties = position_properties(scorer.position, groups.members)
    return Scored(
        loans.join(of_loans, how="outer"),
        parties.join(worst, how="outer").join(of_parties, how="outer"),
    )
