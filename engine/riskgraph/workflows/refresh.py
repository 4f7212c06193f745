"""Load what is new, rescore, and say what changed. Made for a scheduler."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.models.drift import Spread, reading
from riskgraph.models.explaining.phrases import figure
from riskgraph.network.groups import Groups
from riskgraph.pipeline.baseline import keep_baseline, kept_baseline, read_baseline
from riskgraph.pipeline.changes import Changes, changes_since
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.score_history import month_of, runs_until
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.stale_sources import refuse_stale_sources
from riskgraph.progress import counted, log
from riskgraph.report.month_end import month_end_page
from riskgraph.report.output import SCREEN, check_output, printed, wrapped, write_table
from riskgraph.report.templating import write_page
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.store.reading import stored_tables
from riskgraph.store.scores import Run
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.load import LoadResult, load
from riskgraph.workflows.score import Scoring, finish_run, score_onto_graph

if TYPE_CHECKING:
    from riskgraph.pipeline.training.challenge import Challenge

SHOWN, SHOWN_FEATURES = 10, 3


@dataclass(frozen=True)
class Refresh:
    """What a refresh did.

    Attributes
    ----------
    challenges
        After retraining, how each new model did against the current one for its question.
    waiting
        The models that wait for `approve`.
    changes
        What changed since the last scores. Its `previous`, `moves` and `watchlist` are here too.
    drift
        The `psi` and its `reading`, first for pd and then for each `feature`, largest first.
    files
        Where the watchlist, the drift and the month-end page were written.
    """

    loaded: LoadResult
    challenges: "list[Challenge]"
    waiting: list[str]
    scoring: Scoring
    changes: Changes
    drift: pd.DataFrame
    files: dict[str, Path]

    @property
    def scores(self) -> pd.DataFrame:
        return self.scoring.scores

    @property
    def previous(self) -> Run | None:
        return self.changes.previous

    @property
    def moves(self) -> dict[str, int]:
        return self.changes.moves

    @property
    def watchlist(self) -> pd.DataFrame:
        return self.changes.watchlist

    @property
    def challenge(self) -> "Challenge | None":
        """The first of `challenges`: that of the model for open loans, if one was trained."""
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
            moved = features[features["reading"] != "stable"].head(SHOWN_FEATURES)
            listed = ", ".join(f"{row.feature} ({row.psi:.2f})" for row in moved.itertuples())
            parts.append(
                f"Drift of pd from training: PSI {score['psi']:.3f}, {score['reading']}. "
                f"Features that moved most: {listed or 'none'}.\nDrift: {self.files['drift']}"
            )
        return wrapped("\n\n".join([*parts, f"Month-end page: {self.files['page']}"]))

    def _changes(self) -> str:
        if self.previous is None:
            return "There are no earlier scores to compare with."
        since = f"{self.previous.as_of:%Y-%m-%d}" if self.previous.as_of else "the last scores"
        moves = ", ".join(f"{count:,} {move}" for move, count in self.moves.items())
        lines = [f"Since {since}: {counted(len(self.watchlist), 'loan')} worsened; {moves}."]
        if len(self.watchlist):
            lines += _first_listed(self.watchlist.head(SHOWN))
        return "\n".join([*lines, f"Watchlist: {self.files['watchlist']}"])

    def __repr__(self) -> str:
        return self.summary()


def refresh(
    folder: Path, as_of: DateLike | None = None, retrain: bool = False, out: Path | None = None
) -> Refresh:
    """Load, retrain if asked, and score. The other files are written beside `out`."""
    settings, out = read_settings(folder), out or folder / "scores.csv"
    files = {name: out.with_name(f"{name}.csv") for name in ("watchlist", "drift")}
    check_output(out, folder, settings, *files.values())
    for path in files.values():
        check_output(path, folder, settings)
    files["page"] = out.with_name("month-end.html")
    with locked(folder):
        registry = Registry(folder)
        model = registry.current() if not retrain or registry.line_up() else None
        loaded, verdicts = load(folder), []
        if retrain:
            from riskgraph.workflows.retrain import retrain_models

            with connect(folder) as db:
                refuse_stale_sources(stored_tables(db, folder), settings, model, as_of)
            verdicts = retrain_models(folder, settings, as_of)
        with open_scorer(folder, as_of, refuse_stale=True) as scorer:
            report = partial(_report, scorer, out, files)
            scoring, reported = score_onto_graph(scorer, as_of, report)
        for name in settings.export.files:
            from riskgraph.workflows.export import export

            log.info(export(folder, folder / name, as_of).summary())
        waiting = [version for version in registry.waiting() if version not in registry.line_up()]
        finish_run(folder, scoring)
    assert reported is not None
    return Refresh(loaded, verdicts, waiting, replace(scoring, out=out), *reported, files)


def _report(
    scorer: Scorer, out: Path, files: dict[str, Path], scoring: Scoring, groups: Groups
) -> tuple[Changes, pd.DataFrame]:
    """Write the files, and return the changes and the drift.

    It comes before the graph, so that no scores there lack their files.
    """
    changes, of_month = _changes(scorer, scoring)
    watchlist, drift = changes.watchlist, _drift(scorer, scoring)
    page = month_end_page(scorer.model, scoring.scores, groups, of_month, drift)
    if len(watchlist):
        write_table(watchlist, out.with_name("watchlists") / _archive_name(scorer))
    write_table(watchlist, files["watchlist"])
    write_table(drift, files["drift"])
    write_table(scoring.scores, out)
    write_page(page, files["page"])
    return changes, drift


def _changes(scorer: Scorer, scoring: Scoring) -> tuple[Changes, Changes]:
    """What changed since the last scores, and since the last of an earlier month.

    The scores of an unfinished refresh give way to those that it compared with.
    """
    earlier = runs_until(scorer.view.db, scorer.view.date)
    months = [run for run in earlier if month_of(run.as_of) != month_of(scorer.view.date)]
    since = partial(changes_since, scorer, scoring.scores, scoring.drivers)
    baseline, folder = None, scorer.view.folder
    if earlier:
        baseline = kept_baseline(folder, earlier[-1]) or read_baseline(scorer, earlier[-1])
        keep_baseline(folder, scoring.run, baseline)
    latest = since(baseline)
    if months and months[-1] != latest.previous:
        return latest, since(read_baseline(scorer, months[-1]))
    return latest, latest


def _first_listed(watchlist: pd.DataFrame) -> list[str]:
    """Lines that fit a screen, with as much of `because` as there is room for."""
    shown = watchlist[["loan_id", "pd_before", "pd", "expected_loss_rise"]]
    shown = shown.rename(columns={"expected_loss_rise": "loss_rise"})
    rises = [f"{rise:,.0f}" if abs(rise) >= 100 else figure(rise) for rise in shown["loss_rise"]]
    lines = printed(shown.assign(loss_rise=rises)).splitlines()
    room = max(SCREEN - len(lines[0]) - 2, 20)
    texts = ["because", *watchlist["because"]]
    return [
        f"{line}  {shorten(text, room, placeholder='...')}"
        for line, text in zip(lines, texts, strict=True)
    ]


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
