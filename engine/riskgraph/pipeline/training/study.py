"""All of training that writes nothing: choose, fit, test on held-out loans, and refit."""

from dataclasses import asdict, dataclass, replace
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.features.calendar import calendar_features
from riskgraph.features.ledger import coverage
from riskgraph.features.measure import Measured
from riskgraph.intake.settings import Settings
from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
from riskgraph.models.drift import Spread
from riskgraph.models.grades import Grades
from riskgraph.network.communities.history import CommunityHistory
from riskgraph.network.neighbours import Neighbours
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.contagion import NOBODY
from riskgraph.pipeline.derived import check_unprotected, columns_behind, combinable
from riskgraph.pipeline.directions import Directions, among
from riskgraph.pipeline.explainer import Explainer
from riskgraph.pipeline.features import (
    FACTOR_GROUP,
    FeaturePipeline,
    FeatureTable,
    fit_similarity,
    uses_ties,
)
from riskgraph.pipeline.neighbours import choose_neighbours, defaults_cluster
from riskgraph.pipeline.pooling import pooled, shares_pd
from riskgraph.pipeline.protection import age_directions, find_protected
from riskgraph.pipeline.reason_codes import check_reason_codes
from riskgraph.pipeline.referrals import learn_familiar
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.training import selection
from riskgraph.pipeline.training.estimator import fit_estimator
from riskgraph.pipeline.training.findings import Findings, HeldOut, NetworkFindings
from riskgraph.pipeline.training.fitted_features import FittedFeatures
from riskgraph.pipeline.training.returns import ReturnStudy, study_returns
from riskgraph.pipeline.training.sample import Sample
from riskgraph.pipeline.training.screening import screen_columns
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.progress import log
from riskgraph.threads import side_by_side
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
    log.info("Measuring and screening %s rows", f"{len(sample.rows):,}")
    measured = view.measure(sample.rows)
    protection = find_protected(view, sample.rows, measured)
    check_unprotected(measured, protection, view.settings)
    view = protection.shielded(view, measured)
    settings = view.settings
    candidates = screen_columns(sample, protection.permitted(measured), settings)
    dating = calendar_features(view.book, measured, settings)
    values = measured.values[[name for name in candidates.columns if name not in dating]]
    directions = Directions.of(measured, settings, target, age_directions(measured))

    rule = neighbours = None
    if graph and view.network.has_ties(view.date):
        log.info("Learning which ties make an edge")
        rule = view.network.learn_rule(rule_day)
        if not view.status.dated and selection.outcomes_reach(view, sample, rule):
            view = view.seeing(replace(view.visibility, outcomes=True))
        snapshot, label = view.network.snapshot(rule_day, rule, NOBODY, False), sample.labels(True)
        personal = protection.personal(measured)
        neighbours = choose_neighbours(snapshot, sample.rows, values, label, personal)
        clustered = view.status.dated or defaults_cluster(snapshot, sample.rows["borrower"], label)
        directions = replace(directions, defaults_cluster=clustered)
    fitted = _trial_features(view, sample, values, directions, graph, rule, neighbours)
    tried = selection.rows_to_validate_on(sample)
    offered = fitted.table(chosen=tried)
    if selection.debtors_do_better(fitted, sample.rows[tried], offered):
        rule = view.network.learn_rule(rule_day, debtors_only=True)
        fitted = _trial_features(view, sample, values, directions, graph, rule, neighbours)
        offered = fitted.table(chosen=tried)
    if strict:
        selection.check_names(view, measured, offered)
    log.info("Validating groups of features")
    trial, families = fitted.pipeline, selection.feature_layers(fitted.pipeline, offered, measured)
    choice = selection.choose_features(view, sample.rows[tried], offered, families)
    kept = {name: group for name, group in offered.network_groups.items() if name in choice.columns}
    pairable = combinable(measured, protection, settings)

    def test() -> tuple[FeatureTable, HeldOut]:
        table = fitted.table(kept.values())
        return table, _test(view, sample, table, choice, pairable)

    def refit() -> tuple[FeaturePipeline, FeatureTable, SemiSupervisedCutoff]:
        again = _final_features(fitted, sample, kept)
        table = again.table(kept.values())
        X = table.select(choice.columns)
        return (
            again.pipeline,
            table,
            fit_estimator(X, sample, settings, False, table.monotone, pairable),
        )

    log.info("Testing the model, and refitting it on every label")
    steps: list[Any] = [test, refit, lambda: rule and view.network.history(view.date, rule)]
    (table, held_out), (pipeline, final, estimator), history = side_by_side(call, steps)
    X = final.select(choice.columns)
    returns = None
    if settings.loans.return_ is not None:
        log.info("Comparing forecasts of return")
        matured, split = sample.whole_horizons()
        returns = study_returns(view.db, matured, values, split, settings, graph)

    layers = selection.criterion_layers(settings.criteria, families, trial, measured)
    inputs = _inputs(choice.columns, pipeline, FACTOR_GROUP in kept.values(), returns, measured)
    described = [name for name in inputs if measured.layer[name] in selection.BASE_LAYERS]
    model = SavedModel(
        target=target,
        as_of=view.date,
        settings=view.configured,
        graph=graph,
        visibility=view.visibility,
        pools=shares_pd(settings),
        pipeline=pipeline,
        layers={name: layers[name] for name in choice.columns},
        network_groups=kept,
        needs=sorted({c for name in described for c in columns_behind(name, measured, settings)}),
        estimator_state=estimator.to_state(),
        forecaster=returns.forecaster if returns else None,
        held_out=held_out.figures(),
        spreads=_spreads(X, estimator, sample, settings),
    )
    model = replace(model, familiar=learn_familiar(model, sample.rows, X, measured))
    tested = replace(trial, similarity=trial.similarity if FACTOR_GROUP in kept.values() else None)
    tried = held_out.estimator.to_state()
    before_refit = replace(model, pipeline=tested, estimator_state=tried, forecaster=None)
    importance = Explainer(before_refit).importance(
        table.X[sample.split.test], values, sample.rows["borrower"], measured.layer | layers
    )
    is_network = choice.verdicts["group"].isin(set(offered.network_groups.values()))
    undated = sorted({measured.source[name] for name in inputs if name in measured.undated})
    if uses_ties(kept):
        undated += [f"links: {links.name}" for links in settings.links if links.date is None]
    findings = Findings(
        target=target,
        version=model.version,
        as_of=view.date,
        settings=settings,
        table=sample.table(),
        X=table.X,
        features=fitted,
        estimator=estimator,
        layers=model.layers,
        held_out=held_out,
        importance=importance,
        funnel=sample.funnel(view),
        left_out=candidates.left_out,
        protection=protection,
        undated=undated if view.status.dated else [],
        directions=_directions(directions, model, final),
        groups=choice.verdicts.assign(network=is_network).astype({"kept": bool}),
        validation=choice.method,
        network=_network_findings(view, pipeline, history),
        coverage=coverage(view.book, sample.rows) if settings.transactions else None,
        returns=returns.table if returns else None,
        notes=[
            *([UNPLACED] if has_records(settings) and not view.status.dated else []),
            *sample.notes,
            *protection.notes,
            *_untried(choice, offered),
            *(pipeline.similarity.notes if pipeline.similarity else []),
            *([returns.summary(), *returns.notes] if returns else []),
        ],
    )
    return Study(model, before_refit, findings, sample, X)


def _trial_features(
    view: BookView,
    sample: Sample,
    values: pd.DataFrame,
    directions: Directions,
    graph: bool,
    rule: EdgeRule | None,
    neighbours: Neighbours | None,
) -> FittedFeatures:
    """The feature pipeline, learned from the training rows alone."""
    rows, label = sample.rows, sample.labels(held_out=True)
    tied, seen = rule is not None, sample.fitted_on(held_out=True)
    similarity = None
    if graph and selection.tries_factor_network(view, values[seen], directions.bound, tied):
        similarity = fit_similarity(view, values[seen], rows["id"][seen], directions.bound)
    if tied:
        log.info("Measuring the network and learning the cascade")
    return FittedFeatures.fit(view, rows, values, label, directions, rule, similarity, neighbours)


def _final_features(trial: FittedFeatures, sample: Sample, kept: dict[str, str]) -> FittedFeatures:
    """The same steps, learned from every row. A factor network that was asked for always stays."""
    view, values, directions = trial.view, trial.values, trial.directions
    rows, seen, similarity = sample.seen(held_out=False), sample.fitted_on(held_out=False), None
    wanted = FACTOR_GROUP in kept.values() or view.settings.factor_network
    if trial.pipeline.similarity and wanted:
        similarity = fit_similarity(view, values[seen], rows["id"][seen], directions.bound)
    tried = trial.pipeline.contagion
    rule, neighbours = (tried.rule, tried.neighbours.only(kept)) if tried else (None, None)
    label = sample.labels(held_out=False)
    return FittedFeatures.fit(
        view, rows, values, label, directions, rule, similarity, neighbours, tried
    )


def _test(
    view: BookView,
    sample: Sample,
    table: FeatureTable,
    choice: selection.Choice,
    pairable: list[str],
) -> HeldOut:
    test, settings = sample.split.test, view.settings
    rows = sample.rows[test]

    def scored(estimator: SemiSupervisedCutoff) -> np.ndarray:
        probability = estimator.predict_proba(table.X[test])[:, 1]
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
    return HeldOut(scores, estimator, sample.split.method, sample.split.out_of_time)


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
