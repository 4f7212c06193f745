"""All of training that writes nothing: choose, fit, test on held-out loans, and refit."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.features.ledger import coverage
from riskgraph.features.measure import Measured
from riskgraph.intake.settings import Settings
from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
from riskgraph.models.drift import Spread
from riskgraph.models.grades import Grades
from riskgraph.network.communities.history import CommunityHistory
from riskgraph.pipeline.derived import columns_behind, combinable
from riskgraph.pipeline.directions import Directions, among
from riskgraph.pipeline.explainer import Explainer
from riskgraph.pipeline.features import (
    FACTOR_GROUP,
    FeaturePipeline,
    FeatureTable,
    uses_ties,
)
from riskgraph.pipeline.pooling import pooled, shares_pd
from riskgraph.pipeline.reason_codes import check_reason_codes
from riskgraph.pipeline.referrals import learn_familiar
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.training import selection
from riskgraph.pipeline.training.estimator import fit_estimator
from riskgraph.pipeline.training.findings import Findings, HeldOut, NetworkFindings
from riskgraph.pipeline.training.returns import ReturnStudy, study_returns
from riskgraph.pipeline.training.sample import Sample
from riskgraph.pipeline.training.trial import Trial, run_trial
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.progress import log
from riskgraph.threads import side_by_side, working_on
from riskgraph.timeline.asof import has_records

UNPLACED = (
    "The loans have no dates, so every dated record counts as known before their outcomes. Any "
    "that came after flatter the AUC; set [loans] opened, or leave them out of the files."
)


@dataclass(frozen=True)
class Study:
    """A model that is not yet saved, what was found, and the rows it was found on.

    Attributes
    ----------
    trial
        The model as it was tested, before it was refitted on every label.
    X
        The features that it was refitted on.
    """

    model: SavedModel
    trial: SavedModel
    findings: Findings
    sample: Sample
    X: pd.DataFrame


def run_study(
    view: BookView, sample: Sample, graph: bool, target: Target, rule_day: Date, strict: bool = True
) -> Study:
    """Train on the sample, with the edge rule that was to be learned by `rule_day`.

    Unless `graph`, no network of any kind is used. If `strict`, settings may name only features
    that these rows have.
    """
    Grades(view.settings.model.grades)
    check_reason_codes(view.settings, view.book)
    with working_on(len(sample.rows)):
        trial = run_trial(view, sample, graph, target, rule_day, strict)
        return _study(trial, sample, graph, target)


def _study(trial: Trial, sample: Sample, graph: bool, target: Target) -> Study:
    view, tried, values = trial.features.view, trial.features.pipeline, trial.features.values
    settings, measured = view.settings, trial.measured
    log.info("Testing the model, and refitting it on every label")
    steps: list[Any] = [partial(step, trial, sample) for step in (_test, _refit)]
    steps.append(lambda: tried.contagion and view.network.history(view.date, tried.contagion.rule))
    (tested_X, held_out), (pipeline, final, estimator), history = side_by_side(call, steps)
    X, kept, returns = final.select(trial.choice.columns), trial.network_groups, None
    if settings.loans.return_ is not None:
        log.info("Comparing forecasts of return")
        matured, split = sample.whole_horizons()
        returns = study_returns(view.db, matured, values, split, settings, graph)

    layers = selection.criterion_layers(settings.criteria, trial.families, tried, measured)
    similar = FACTOR_GROUP in kept.values()
    inputs = _inputs(list(X), pipeline, similar, returns, measured)
    described = [name for name in inputs if measured.layer[name] in selection.BASE_LAYERS]
    model = SavedModel(
        target=target,
        as_of=view.date,
        settings=view.configured,
        graph=graph,
        visibility=view.visibility,
        pools=shares_pd(settings),
        pipeline=pipeline,
        layers={name: layers[name] for name in X},
        network_groups=kept,
        needs=sorted({c for name in described for c in columns_behind(name, measured, settings)}),
        estimator_state=estimator.to_state(),
        forecaster=returns.forecaster if returns else None,
        held_out=held_out.figures(),
        spreads=_spreads(X, estimator, sample, settings),
    )
    model = replace(model, familiar=learn_familiar(model, sample.rows, X, measured))
    before_refit = replace(
        model,
        pipeline=tried if similar else replace(tried, similarity=None),
        estimator_state=held_out.estimator.to_state(),
        forecaster=None,
    )
    importance = Explainer(before_refit).importance(
        tested_X.loc[held_out.rows.index], values, sample.rows["borrower"], measured.layer | layers
    )
    verdicts, of_network = trial.choice.verdicts, set(trial.offered.network_groups.values())
    findings = Findings(
        target=target,
        version=model.version,
        as_of=view.date,
        settings=settings,
        table=sample.table(),
        X=tested_X,
        features=trial.features,
        estimator=estimator,
        layers=model.layers,
        held_out=held_out,
        importance=importance,
        funnel=sample.funnel(view),
        left_out=trial.left_out,
        protection=trial.protection,
        undated=_undated(trial, inputs) if view.status.dated else [],
        directions=_directions(trial.features.directions, model, final),
        groups=verdicts.assign(network=verdicts["group"].isin(of_network)).astype({"kept": bool}),
        validation=trial.choice.method,
        network=_network_findings(view, pipeline, history),
        coverage=coverage(view.book, sample.rows) if settings.transactions else None,
        returns=returns.table if returns else None,
        notes=[
            *([UNPLACED] if has_records(settings) and not view.status.dated else []),
            *sample.notes,
            *trial.protection.notes,
            *_untried(trial.choice, trial.offered),
            *(pipeline.similarity.notes if pipeline.similarity else []),
            *([returns.summary(), *returns.notes] if returns else []),
        ],
    )
    return Study(model, before_refit, findings, sample, X)


def _test(trial: Trial, sample: Sample) -> tuple[pd.DataFrame, HeldOut]:
    """The tested model's features, and its pds on the test rows with and without the network."""
    test, choice, settings = sample.split.test, trial.choice, trial.features.view.settings
    table = trial.features.table(trial.network_groups.values(), sample.fitted_on(True) | test)
    rows = sample.rows[test]
    X = table.X.loc[rows.index]
    pairable = combinable(trial.measured, trial.protection, settings)

    def scored(estimator: SemiSupervisedCutoff) -> np.ndarray:
        probability = estimator.predict_proba(X)[:, 1]
        return pooled(probability, [rows["borrower"], rows["moment"]], shares_pd(settings))

    def fitted(columns: list[str]) -> SemiSupervisedCutoff:
        return fit_estimator(table.X[columns], sample, settings, True, table.monotone, pairable)

    estimator = fitted(choice.columns)
    full = own = scored(estimator)
    if not choice.without_network:
        own = np.full(len(rows), sample.rows["label"][sample.split.train].mean())
    elif choice.without_network != choice.columns:
        own = scored(fitted(choice.without_network))
    scores = sample.table().loc[test, ["loan_id", "borrower_id", "label"]]
    scores = scores.assign(pd=full, pd_without_network=own, benchmark=rows["benchmark"])
    return table.X, HeldOut(scores, estimator, sample.split.method, sample.split.out_of_time)


def _refit(
    trial: Trial, sample: Sample
) -> tuple[FeaturePipeline, FeatureTable, SemiSupervisedCutoff]:
    features, settings = trial.refitted(sample), trial.features.view.settings
    table = features.table(trial.network_groups.values())
    X, pairable = (
        table.select(trial.choice.columns),
        combinable(trial.measured, trial.protection, settings),
    )
    estimator = fit_estimator(X, sample, settings, False, table.monotone, pairable)
    return features.pipeline, table, estimator


def _undated(trial: Trial, inputs: list[str]) -> list[str]:
    """The columns and tables of links without dates that the model's `inputs` come from."""
    measured, links = trial.measured, trial.features.view.settings.links
    columns = sorted({measured.source[name] for name in inputs if name in measured.undated})
    tables = [f"links: {table.name}" for table in links if table.date is None]
    return columns + tables if uses_ties(trial.network_groups) else columns


def _inputs(
    columns: list[str],
    pipeline: FeaturePipeline,
    similar: bool,
    returns: ReturnStudy | None,
    measured: Measured,
) -> list[str]:
    """The measured features that the model's columns and its forecast of return are made from."""
    made_from = pipeline.groupings.sources
    inputs = [name for column in columns for name in made_from.get(column, [column])]
    inputs += pipeline.similarity.columns if pipeline.similarity and similar else []
    inputs += returns.forecaster.columns if returns else []
    return [name for name in inputs if name in measured.source]


def _directions(directions: Directions, model: SavedModel, table: FeatureTable) -> pd.DataFrame:
    """The direction of each feature of the model, and of those that only its priors read."""
    estimator, groups = model.estimator.estimator_, model.network_groups
    fitted = estimator.directions_ | estimator.combinations_
    pipeline = model.pipeline
    if uses_ties(groups):
        unlisted = set(pipeline.own).difference(fitted, pipeline.groupings.replaces)
        fitted |= among(table.monotone, unlisted)
    factors = pipeline.similarity if FACTOR_GROUP in groups.values() else None
    return directions.table(fitted, groups, factors.columns if factors else [])


def _untried(choice: selection.Choice, table: FeatureTable) -> list[str]:
    """A note on the sources that begin too late, or say too little, to be learned from."""
    ties = set(table.network_groups.values()) - {FACTOR_GROUP}
    names = [group for group in choice.untried if group not in {*ties, *selection.BASE_LAYERS}]
    names += ["payments and links"] if ties and ties <= set(choice.untried) else []
    note = f"Not tried, as blank or the same on every training row: {', '.join(names)}."
    return [note] if names else []


def _spreads(
    X: pd.DataFrame, estimator: SemiSupervisedCutoff, sample: Sample, settings: Settings
) -> list[dict[str, Any]]:
    """The distributions of the labelled rows' pd and of each feature, to measure drift from."""
    used = sample.usual()
    rows, X = sample.seen(held_out=False)[used], X[used]
    keys = [rows["borrower"], rows["moment"]]
    scores = pooled(estimator.predict_proba(X)[:, 1], keys, shares_pd(settings))
    columns = [pd.Series(scores), *(column for _, column in X.items())]
    return [asdict(Spread.of(column, rows["weight"].to_numpy())) for column in columns]


def _network_findings(
    view: BookView, pipeline: FeaturePipeline, history: CommunityHistory
) -> NetworkFindings | None:
    if pipeline.contagion is None:
        return None
    rule, cascade = pipeline.contagion.rule, pipeline.contagion.cascade
    return NetworkFindings(rule, history, cascade.table(), view.visibility.outcomes)
