"""The earlier scores that a refresh compares with, kept on disk until it has finished.

A refresh that is killed after its transaction leaves its own run as the latest on the graph. That
run may even have replaced the earlier one, if both have the same date and model.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from riskgraph.files import replacing
from riskgraph.pipeline.scorer import Scorer
from riskgraph.store.catalog import timestamp
from riskgraph.store.locks import state_folder
from riskgraph.store.scores import HISTORY, SEEN, Run, read_scores
from riskgraph.timeline.asof import cut
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import position_of


class Baseline(NamedTuple):
    """An earlier `run`, and its `scores` with the days past due that it saw."""

    run: Run
    scores: pd.DataFrame


def read_baseline(scorer: Scorer, run: Run) -> Baseline:
    """A run's scores, with the arrears that it saw or, if it kept none, those of its date."""
    scores = read_scores(scorer.view.db, run, [*HISTORY, *SEEN])
    if scores["days_past_due"].isna().any():
        book, settings = scorer.status.book, scorer.status.settings
        loans = position_of(LoanStatus(cut(book, settings, run.as_of), settings)).loans
        days = loans.set_index("loan_id")["days_past_due"]
        scores["days_past_due"] = days.reindex(scores["loan_id"]).array
    return Baseline(run, scores)


def keep_baseline(folder: Path, unfinished: Run, baseline: Baseline) -> None:
    """Note what a refresh compares with, before its run goes on the graph."""
    run, scores = baseline.run, baseline.scores.copy()
    scores.attrs = {"as_of": run.as_of and run.as_of.isoformat(), "model": run.model}
    with replacing(_path(folder, unfinished)) as draft:
        scores.to_parquet(draft)


def kept_baseline(folder: Path, run: Run) -> Baseline | None:
    """What the refresh that made this run compared with; None if it finished."""
    if not (path := _path(folder, run)).exists():
        return None
    scores = pd.read_parquet(path)
    earlier, scores.attrs = scores.attrs, {}
    return Baseline(Run(timestamp(earlier["as_of"]), earlier["model"]), scores)


def forget_baseline(folder: Path, finished: Run, current: bool) -> None:
    """Drop the note of a finished run and, if it is the `current` one, those of all others."""
    path = _path(folder, finished)
    path.unlink(missing_ok=True)
    if current and path.parent.exists():
        shutil.rmtree(path.parent)


def _path(folder: Path, run: Run) -> Path:
    day = "" if run.as_of is None else f"{run.as_of:%Y-%m-%d}-"
    return state_folder(folder) / "unfinished" / f"{day}{run.model}.parquet"
