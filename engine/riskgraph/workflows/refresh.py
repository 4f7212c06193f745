"""Load what is new, rescore, and say what changed. Made for a scheduler."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.keys import within
from riskgraph.models.drift import Spread, reading
from riskgraph.models.grades import Grades
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.stale_sources import refuse_stale_sources
from riskgraph.pipeline.watchlist import ScoreDrivers, with_causes, worsened
from riskgraph.report.output import check_output, printed, write_table
from riskgraph.store.connection import Database, connect
from riskgraph.store.locks import locked
from riskgraph.store.scores import Run, read_scores, runs
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.load import LoadResult, load
from riskgraph.workflows.score import Scoring, publish_scores, score_book

if TYPE_CHECKING:
    from riskgraph.pipeline.training.challenge import Challenge

SHOWN = 10


@dataclass(frozen=True)
class Refresh:
    """What a refresh did.

    Attributes
    ----------
    challenges
        After retraining, how each new model did against the current one for its question.
    waiting
        The models that wait for `approve`.
    previous
        The run that the watchlist compares with; `None` before the first.
    moves
        How many loans are `new` to the scores, have `defaulted`, or have `ended` since.
    drift
        The `psi` and its `reading`, first for pd and then for each `feature`, largest first.
    files
        Where the watchlist and the drift were written.
    """

    loaded: LoadResult
    challenges: "list[Challenge]"
    waiting: list[str]
    scoring: Scoring
    previous: Run | None
    moves: dict[str, int]
    watchlist: pd.DataFrame
    drift: pd.DataFrame
    files: dict[str, Path]

    @property
    def scores(self) -> pd.DataFrame:
        return self.scoring.scores

    @property
    def challenge(self) -> "Challenge | None":
        """The first of `challenges`: that of the model for open loans, if it had one."""
        return next(iter(self.challenges), None)

    def to_dict(self) -> dict[str, Any]:
        score, features = self.drift.iloc[0], self.drift[1:]
        return {
            **self.scoring.to_dict(),
            "load": self.loaded.to_dict(),
            "retrain": self.challenge and asdict(self.challenge),
            "challenges": list(map(asdict, self.challenges)),
            "waiting": self.waiting,
            "previous": self.previous and self.previous.parameters(),
            **self.moves,
            "worsened": len(self.watchlist),
            "drift": {
                "psi": score["psi"],
                "reading": score["reading"],
                "features": dict(zip(features["feature"], features["psi"], strict=True)),
            },
            **{f"{name}_file": str(path) for name, path in self.files.items()},
        }

    def summary(self) -> str:
        parts = [self.loaded.summary(), *(each.summary() for each in self.challenges)]
        if self.waiting:
            parts.append(f"Waiting for `riskgraph approve`: {', '.join(self.waiting)}.")
        parts += [self.scoring.summary(), self._changes()]
        if len(self.scores):
            score, features = self.drift.iloc[0], self.drift[1:]
            moved = features[features["reading"] != "stable"].head(SHOWN)
            listed = ", ".join(f"{row.feature} ({row.psi:.2f})" for row in moved.itertuples())
            parts.append(
                f"Drift of pd from training: PSI {score['psi']:.3f}, {score['reading']}. "
                f"Features that moved: {listed or 'none'}.\nDrift: {self.files['drift']}"
            )
        return "\n\n".join(parts)

    def _changes(self) -> str:
        if self.previous is None:
            return "There are no earlier scores to compare with."
        since = f"{self.previous.as_of:%Y-%m-%d}" if self.previous.as_of else "the last scores"
        moves = ", ".join(f"{count:,} {move}" for move, count in self.moves.items())
        lines = [f"Since {since}: {len(self.watchlist):,} loans worsened; {moves}."]
        if len(self.watchlist):
            shown = ["loan_id", "pd_before", "pd", "counterparty", "because"]
            lines.append(printed(self.watchlist.head(SHOWN)[shown]))
        return "\n".join([*lines, f"Watchlist: {self.files['watchlist']}"])

    def __repr__(self) -> str:
        return self.summary()


def refresh(
    folder: Path, as_of: DateLike | None = None, retrain: bool = False, out: Path | None = None
) -> Refresh:
    """Load, retrain if asked, and score. The watchlist and the drift are written beside `out`."""
    settings, out = read_settings(folder), out or folder / "scores.csv"
    files = {name: out.with_name(f"{name}.csv") for name in ("watchlist", "drift")}
    check_output(out, folder, settings, *files.values())
    for path in files.values():
        check_output(path, folder, settings)
    with locked(folder):
        registry = Registry(folder)
        model = registry.current() if not retrain or registry.line_up() else None
        loaded = load(folder)
        with connect(folder) as db:
            refuse_stale_sources(db, folder, settings, model, as_of)
        verdicts = []
        if retrain:
            from riskgraph.workflows.retrain import retrain_models

            verdicts = retrain_models(folder, settings, as_of)
        with open_scorer(folder, as_of) as scorer:
            scoring = replace(score_book(scorer), out=out)
            drivers = scoring.drivers(scorer)
            previous, moves, watchlist = _compare(scorer, scoring, drivers)
            drift = _drift(scorer, scoring)
            # Files first: if it is killed now, the rerun still compares with the earlier scores.
            if len(watchlist):
                write_table(watchlist, out.with_name("watchlists") / _archive_name(scorer))
            write_table(watchlist, files["watchlist"])
            write_table(drift, files["drift"])
            write_table(scoring.scores, out)
            publish_scores(scorer, scoring, drivers)
    registry = Registry(folder)
    waiting = [version for version in registry.waiting() if version not in registry.line_up()]
    return Refresh(loaded, verdicts, waiting, scoring, previous, moves, watchlist, drift, files)


def _compare(
    scorer: Scorer, scoring: Scoring, drivers: ScoreDrivers
) -> tuple[Run | None, dict[str, int], pd.DataFrame]:
    view, scores = scorer.view, scoring.scores
    previous = _latest_run(view.db, view.date)
    before = scores[:0] if previous is None else read_scores(view.db, previous)
    loans = view.book.loans
    gone = before["loan_id"][~within(before["loan_id"], scores["loan_id"])]
    spells = view.status.spells
    bad = within(gone, spells["loan"][spells["cured"].isna()])
    bad |= within(gone, loans["id"][loans["outcome"] == 1])
    moves = {"new": len(scores) - len(before) + len(gone), "defaulted": int(bad.sum())}
    moves["ended"] = len(gone) - moves["defaulted"]
    worse = worsened(before, scores, Grades(scorer.settings.model.grades))
    if previous is not None and previous.model != scorer.model.version:
        then, unknown = None, "the model changed"
    else:
        then, unknown = ScoreDrivers.kept(view.folder, before), "the earlier features are not kept"
    return previous, moves, with_causes(worse, scorer.model, drivers, then, unknown)


def _latest_run(db: Database, date: pd.Timestamp | None) -> Run | None:
    earlier = [run for run in runs(db) if date is None or run.as_of is None or run.as_of <= date]
    return earlier[-1] if earlier else None


def _drift(scorer: Scorer, scoring: Scoring) -> pd.DataFrame:
    columns = [scoring.scores["pd"], *(column for _, column in scoring.X.items())]
    pairs = zip(scorer.model.spreads, columns, strict=True)
    table = pd.DataFrame(
        [(column.name, Spread(**spread).psi(column)) for spread, column in pairs],
        columns=["feature", "psi"],
    )
    features = table[1:].sort_values("psi", ascending=False, kind="stable")
    table = pd.concat([table[:1], features], ignore_index=True)
    return table.assign(reading=table["psi"].map(reading, na_action="ignore"))


def _archive_name(scorer: Scorer) -> str:
    """The same for a rerun, and another once the book or the model has changed."""
    view = scorer.view
    day = "" if view.date is None else f"{view.date:%Y-%m-%d}-"
    return f"{day}load-{len(view.book.loads)}-model-{scorer.model.version}.csv"
