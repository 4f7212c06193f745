"""`refresh --retrain`: train anew, and switch each model that validates at least as well."""

from dataclasses import replace
from pathlib import Path

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.training.challenge import Challenge, challenge
from riskgraph.pipeline.training.questions import study_questions
from riskgraph.pipeline.view import BookView
from riskgraph.progress import log
from riskgraph.store.connection import connect
from riskgraph.timeline.asof import DateLike
from riskgraph.workflows.models import put_forward
from riskgraph.workflows.train import keep


def retrain_models(folder: Path, settings: Settings, as_of: DateLike | None) -> list[Challenge]:
    """Let each new model challenge the current one for its question, that on open loans first."""
    registry, approval = Registry(folder), settings.model.approval
    current = list(map(registry.open, registry.line_up()))
    rivals = {model.scoring: model for model in current}
    if (only := settings.model.scoring) is not None:
        rivals = {only: rivals.get(only, current[0])} if current else {}
    with connect(folder) as db:
        view = BookView.open(db, folder, settings, as_of)
        for model in current:
            model.check_date(view.date)
        found = study_questions(view, all(model.graph for model in current), "default")
        for sentence in found.missing.values():
            if len(current) > 1:
                log.warning("One current model stays, as no new one was trained. %s", sentence)
        chosen, verdicts = dict(rivals), []
        for study in found.studies:
            keep(folder, study)
            scoring = study.model.scoring
            verdicts.append(challenge(view, study, rivals.get(scoring)))
            if verdicts[-1].replaced:
                chosen[scoring] = study.model
        if not chosen:
            told = " ".join(verdict.summary() for verdict in verdicts)
            raise InputError(f"{told} There is no model to score with; run `riskgraph train`.")
        models = sorted(chosen.values(), key=lambda model: model.scoring != "monitoring")
        if [model.version for model in models] != registry.line_up():
            put_forward(db, folder, models, approval)
    if approval:
        return [replace(each, replaced=False, waiting=each.replaced) for each in verdicts]
    return verdicts
