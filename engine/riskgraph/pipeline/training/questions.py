"""A model for each question that the book can answer: on open loans, and on applications."""

from dataclasses import dataclass

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Question, Settings
from riskgraph.pipeline.training.sample import Sample, draw_sample
from riskgraph.pipeline.training.selection import rule_date
from riskgraph.pipeline.training.study import Study, run_study
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.progress import log
from riskgraph.timeline.asof import defaults_are_dated

STANDS_IN = {
    "monitoring": "open loans keep the pd of their application",
    "application": "applications are scored as loans that have just opened",
}


@dataclass(frozen=True)
class Studies:
    """The `studies`, that on open loans first, and a sentence for each model that is `missing`."""

    studies: list[Study]
    missing: dict[Question, str]


def study_questions(view: BookView, graph: bool, target: Target) -> Studies:
    """Train the model that `scoring` asks for or, without it, both that the book can support."""
    if view.settings.model.scoring is not None:
        view, sample = draw_sample(view)
        return Studies([run_study(view, sample, graph, target, rule_date(view, sample))], {})
    lacking = _lacking_dates(view.settings)
    asked: list[Question] = ["application"] if lacking else ["monitoring", "application"]
    drawn, studies = {}, list[Study]()
    faults: dict[Question, str] = {}
    for scoring in asked:
        try:
            drawn[scoring] = draw_sample(view.answering(scoring))
        except InputError as fault:
            faults[scoring] = str(fault)
    for scoring, date in _rule_dates(drawn).items():
        log.info("Training the %s model", scoring)
        try:
            # Settings may name a feature that only open loans have, such as the months on book.
            studies.append(run_study(*drawn[scoring], graph, target, date, strict=not studies))
        except InputError as fault:
            faults[scoring] = str(fault)
    if not studies:
        raise InputError(_neither(faults))
    if lacking:
        faults["monitoring"] = lacking
    return Studies(studies, {scoring: _without(scoring, why) for scoring, why in faults.items()})


def _lacking_dates(settings: Settings) -> str | None:
    """Why the book's dates cannot support a monitoring model; None if they may."""
    if not (settings.loans.opened or any(history.loan for history in settings.history)):
        return "The book does not say when loans were open, which [loans] `opened` would."
    if not defaults_are_dated(settings):
        return "The book does not date its defaults, which [loans] `defaulted` or [default] would."
    return None


def _rule_dates(drawn: dict[Question, tuple[BookView, Sample]]) -> dict[Question, Date]:
    """The day on which each model learns its edge rule.

    With one day for both, they share the rule, its snapshots and the communities' history. That day
    must come before either test, so it is used only if it has a whole window of ties to learn from.
    """
    dates = {scoring: rule_date(*pair) for scoring, pair in drawn.items()}
    known = [date for date in dates.values() if date is not None]
    if len(known) < 2:
        return dates
    earliest, view = min(known), drawn["monitoring"][0]
    window = pd.DateOffset(months=view.network.months)
    paid = view.network.first_payment(max(known))
    ready = view.network.has_ties(earliest) if paid is None else paid + window <= earliest
    return dict.fromkeys(dates, earliest) if ready else dates


def _without(scoring: Question, why: str) -> str:
    return f"There is no {scoring} model, so {STANDS_IN[scoring]}: {why[0].lower()}{why[1:]}"


def _neither(faults: dict[Question, str]) -> str:
    if len(set(faults.values())) == 1:
        return next(iter(faults.values()))
    return " ".join(f"No {scoring} model can be trained. {why}" for scoring, why in faults.items())
