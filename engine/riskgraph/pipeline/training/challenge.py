"""Whether a newly trained model validates at least as well as the current one."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.pipeline.cascade_inputs import outcomes_seen
from riskgraph.pipeline.pooling import pooled
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.scorer import Scorer
from riskgraph.pipeline.training.findings import CHANCE
from riskgraph.pipeline.training.study import Study
from riskgraph.pipeline.view import BookView

# With any of these changed, the current model may have learned from the new test rows.
SPLIT_SETTINGS = {"scoring", "horizon_months", "test_from", "split", "seed"}


@dataclass(frozen=True)
class Challenge:
    """The AUC of each model, how they were compared, and whether the new one takes over.

    Under `approval = true`, one that would have taken over is `waiting` instead. Where the
    question had no model, `old_model` and `old_auc` are None.
    """

    new_model: str
    old_model: str | None
    new_auc: float
    old_auc: float | None
    method: str
    replaced: bool
    scoring: str
    waiting: bool = False

    def summary(self) -> str:
        if self.new_model == self.old_model:
            return f"Retraining gave the current {self.scoring} model, {self.old_model}, again."
        new = f"The new {self.scoring} model, {self.new_model},"
        if self.old_model is None:
            verdict = "is adopted" if self.replaced else "is saved, but not adopted"
            verdict = "waits for `riskgraph approve`" if self.waiting else verdict
            return f"{new} has no rival and {verdict}: AUC {self.new_auc:.4f}, {self.method}."
        verdict = "replaces" if self.replaced else "is saved, but does not replace"
        verdict = "waits for `riskgraph approve` to replace" if self.waiting else verdict
        return (
            f"{new} {verdict} {self.old_model}: "
            f"AUC {self.new_auc:.4f} against {self.old_auc:.4f}, {self.method}."
        )


def challenge(view: BookView, study: Study, current: SavedModel | None) -> Challenge:
    """Compare the new model with chance and with the current one, if any, on held-out rows.

    Both are taken as they were before their refit, since only then has neither seen the test.
    """
    held_out, model = study.findings.held_out, study.model
    new = held_out.aucs["with"]
    rival, old, method, replaced = None, None, "on its test rows", True
    if current is not None:
        rival, old, method = current.version, current.held_out["auc"], "each on its own test rows"
        if (theirs := _on_new_test(view, study, current)) is not None:
            old, method = float(held_out.draws(pd.Series(theirs))[0]), "on the same test rows"
        replaced = new.value >= old and model.version != rival
    if replaced and new.low <= CHANCE:
        replaced, method = False, f"{method}, where it does no better than chance"
    return Challenge(model.version, rival, new.value, old, method, replaced, model.scoring)


def _on_new_test(view: BookView, study: Study, current: SavedModel) -> np.ndarray | None:
    """The current model's pd for the new test rows; None if it cannot fairly be had."""
    was, now = (
        model.settings.model.model_dump(include=SPLIT_SETTINGS) for model in (current, study.model)
    )
    if was != now or current.held_out["out_of_time"] != study.sample.split.out_of_time:
        return None
    # A book that has matured is tested on earlier loans than when it was young.
    if _first_day(study.sample.split.method) < _first_day(current.held_out["split"]):
        return None
    trial, sample = Registry(view.folder).trial(current.version), study.sample
    rows, settings = sample.rows[sample.split.test], view.configured
    try:
        theirs = BookView.open(view.db, view.folder, trial.reading(settings), view.date)
        scorer = Scorer.of(trial, theirs, settings)
        seen = outcomes_seen(scorer.view, sample.rows, sample.labels(held_out=True))
        X = replace(scorer, outcomes=seen).features(rows)
    except InputError:  # the book no longer gives its features
        return None
    probability = trial.estimator.predict_proba(X)[:, 1]
    return pooled(probability, [rows["borrower"], rows["moment"]], study.model.pools)


def _first_day(split: str) -> list[str]:
    """The day from which a split, in words, holds rows out; empty if it is not by time."""
    return re.findall(r"\d{4}-\d\d-\d\d", split)
