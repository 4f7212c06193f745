"""What is learned and chosen from the training rows alone, before any model is tested."""

from dataclasses import dataclass, replace
from functools import partial

from riskgraph.features.calendar import calendar_features
from riskgraph.features.measure import Measured
from riskgraph.network.neighbours import Neighbours
from riskgraph.pipeline.cascade_inputs import NOBODY
from riskgraph.pipeline.derived import check_unprotected, personal
from riskgraph.pipeline.directions import Directions, among
from riskgraph.pipeline.features import (
    FACTOR_GROUP,
    FeatureTable,
    fit_similarity,
)
from riskgraph.pipeline.neighbours import choose_neighbours, defaults_cluster
from riskgraph.pipeline.protection import Protection, age_directions, find_protected
from riskgraph.pipeline.training import selection
from riskgraph.pipeline.training.fitted_features import FittedFeatures
from riskgraph.pipeline.training.sample import Sample
from riskgraph.pipeline.training.screening import screen_columns
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.progress import log


@dataclass(frozen=True)
class Trial:
    """The `features` as the training rows teach them, and the `choice` among them.

    Attributes
    ----------
    measured, protection, left_out
        The rows' own features, those that are protected, and those that screening left out.
    offered
        Every candidate feature, on the rows that validation used.
    families
        The family of each of those.
    """

    measured: Measured
    protection: Protection
    left_out: dict[str, str]
    features: FittedFeatures
    offered: FeatureTable
    families: dict[str, str]
    choice: selection.Choice

    @property
    def network_groups(self) -> dict[str, str]:
        """The network's features that were chosen, each with its group."""
        return among(self.offered.network_groups, self.choice.columns)

    def refitted(self, sample: Sample) -> FittedFeatures:
        """The same steps, learned from every row. A factor network that was asked for stays."""
        tried, kept, similarity = self.features, self.network_groups, None
        view, values, directions = tried.view, tried.values, tried.directions
        rows, seen = sample.seen(held_out=False), sample.fitted_on(held_out=False)
        wanted = FACTOR_GROUP in kept.values() or view.settings.factor_network
        if tried.pipeline.similarity and wanted:
            similarity = fit_similarity(view, values[seen], rows["id"][seen], directions.bound)
        fit = partial(FittedFeatures.fit, view, rows, values, directions, similarity)
        if (contagion := tried.pipeline.contagion) is None:
            return fit()
        return fit(contagion.rule, contagion.neighbours.only(kept), contagion.cascade)


def run_trial(
    view: BookView, sample: Sample, graph: bool, target: Target, rule_day: Date, strict: bool
) -> Trial:
    """Screen the columns, learn the network, and choose the features, as `run_study` asks."""
    log.info("Measuring and screening %s rows", f"{len(sample.rows):,}")
    measured = view.measure(sample.rows)
    protection = find_protected(view, sample.rows, measured)
    check_unprotected(measured, protection, view.settings)
    view = protection.shielded(view, measured)
    candidates = screen_columns(sample, protection.permitted(measured), view.status)
    dating = calendar_features(view.book, measured, view.settings)
    values = measured.values[[name for name in candidates.columns if name not in dating]]
    directions = Directions.of(measured, view.settings, target, age_directions(measured))

    rows, seen = sample.seen(held_out=True), sample.fitted_on(held_out=True)
    tied, similarity = graph and view.network.has_ties(view.date), None
    if graph and selection.tries_factor_network(view, values[seen], directions.bound, tied):
        similarity = fit_similarity(view, values[seen], rows["id"][seen], directions.bound)
    rule, neighbours = None, Neighbours()
    if tied:
        log.info("Learning which ties make an edge")
        rule = view.network.learn_rule(rule_day)
        if not view.status.dated and selection.outcomes_reach(view, sample, rule):
            view = view.seeing(replace(view.visibility, outcomes=True))
        log.info("Measuring the network and learning the cascade")
        snapshot, label = view.network.snapshot(rule_day, rule, NOBODY, False), sample.labels(True)
        private = personal(measured, protection, view.settings)
        neighbours = choose_neighbours(snapshot, rows, values, label, private)
        clustered = view.status.dated or defaults_cluster(snapshot, rows["borrower"], label)
        directions = replace(directions, defaults_cluster=clustered)

    fit = partial(FittedFeatures.fit, view, rows, values, directions, similarity)
    features, tried = fit(rule, neighbours), selection.rows_to_validate_on(sample)
    offered = features.table(chosen=tried)
    if selection.debtors_do_better(features, rows[tried], offered):
        features = fit(view.network.learn_rule(rule_day, debtors_only=True), neighbours)
        offered = features.table(chosen=tried)
    if strict:
        selection.check_names(view, measured, offered)
    log.info("Validating groups of features")
    families = selection.feature_layers(features.pipeline, offered, measured)
    choice = selection.choose_features(view, rows[tried], offered, families)
    return Trial(measured, protection, candidates.left_out, features, offered, families, choice)
