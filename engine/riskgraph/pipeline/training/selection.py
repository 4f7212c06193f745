"""What training decides before it fits: the edge rule, and which features the model gets."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from riskgraph.errors import InputError, nearest
from riskgraph.features.attributes import MONTHS_ON_BOOK
from riskgraph.features.measure import Measured
from riskgraph.models.arrears import arrears_direction
from riskgraph.models.screening.selection import Validation, choose_groups, clear
from riskgraph.moments import DAY
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.cascade_inputs import NOBODY
from riskgraph.pipeline.contagion import CASCADE_PD
from riskgraph.pipeline.features import (
    FeaturePipeline,
    FeatureTable,
    factor_columns,
    network_features,
)
from riskgraph.pipeline.training.fitted_features import FittedFeatures
from riskgraph.pipeline.training.sample import Sample
from riskgraph.pipeline.view import BookView, Date
from riskgraph.timeline.splits import validation_folds

# The user's own columns are always offered to the model; every other layer is put to the test.
BASE_LAYERS = ("loan", "borrower")
# It moves every pd every month, so it must show clearly that loans season.
SEASONING = "age of the loan"
FEWEST_TO_COMPARE = 30
# Groups are tried on as few snapshots as hold this many defaults, since each is costly to measure.
ENOUGH_DEFAULTS = 800
# Unasked, the factor network is tried on this many rows at most, and this many columns at least.
MOST_FOR_FACTORS, FEWEST_FOR_FACTORS = 20_000, 3


@dataclass(frozen=True)
class Choice:
    """The features of the model, those of them that are not the network's, and the reasons.

    `untried` are the groups in which no feature varies over the training rows.
    """

    columns: list[str]
    without_network: list[str]
    verdicts: pd.DataFrame
    method: str
    untried: list[str]


def rule_date(view: BookView, sample: Sample) -> Date:
    """The last day from which the edge rule may learn: before any snapshot of the test."""
    if not view.status.dated:
        return view.date
    snapshots = sample.rows["snapshot"]
    if sample.split.out_of_time:
        return snapshots[sample.split.test].min().replace(day=1) - DAY
    return snapshots[sample.split.train].max()


def tries_factor_network(
    view: BookView, values: pd.DataFrame, bound: Collection[str], tied: bool
) -> bool:
    """Whether it was asked for, or the book has no ties and is small enough to try it cheaply."""
    section = view.settings.factor_network
    numbers = len(factor_columns(view, values, bound))
    if section is None:
        return not tied and len(values) <= MOST_FOR_FACTORS and numbers >= FEWEST_FOR_FACTORS
    if not numbers:
        raise InputError(
            "[factor_network] needs columns of numbers without a set direction, and the "
            "loans have none."
        )
    return True


def outcomes_reach(view: BookView, sample: Sample, rule: EdgeRule) -> bool:
    """Whether, in a book without dates, the loans to be judged are connected to known outcomes.

    If they lie in a network of their own, a model that leans on neighbours' outcomes would
    validate well and then read their absence as good news.
    """
    snapshot = view.network.snapshot(view.date, rule, NOBODY, featured=False)
    count, ends = len(snapshot.parties), snapshot.ties[["source", "target"]].to_numpy().T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    component = connected_components(graph, directed=False)[1]
    position = snapshot.parties.index.get_indexer(sample.rows["borrower"])
    known = np.bincount(component[position[sample.split.train]], minlength=count)[component]
    tied = np.isin(position, ends)
    reached = known[position] > sample.split.train
    judged = (sample.split.test & tied, (sample.parts() == "unlabelled") & tied)
    usual = reached[sample.split.train & tied].mean() if (sample.split.train & tied).any() else 0
    return all(reached[rows].mean() >= usual / 2 for rows in judged if rows.any())


def rows_to_validate_on(sample: Sample) -> np.ndarray:
    """The training rows of evenly spread snapshots: two, or more to hold enough defaults."""
    rows, train = sample.rows, sample.split.train & sample.fitted_on(held_out=True)
    dates = np.unique(rows["snapshot"][train].dropna())
    for count in range(2, len(dates)):
        spread = dates[np.linspace(0, len(dates) - 1, count).round().astype(int)]
        chosen = train & rows["snapshot"].isin(spread).to_numpy()
        if rows["borrower"][chosen & (rows["label"] == 1)].nunique() >= ENOUGH_DEFAULTS:
            return chosen
    return train


def debtors_do_better(fitted: FittedFeatures, rows: pd.DataFrame, table: FeatureTable) -> bool:
    """Whether the cascade ranks these rows clearly better if only borrowers can fail."""
    contagion, view = fitted.pipeline.contagion, fitted.view
    if contagion is None or not contagion.cascade.contagious or CASCADE_PD not in table.X:
        return False
    if np.bincount(rows["label"], minlength=2).min() < FEWEST_TO_COMPARE:
        return False
    validation = _validation(rows, view)[0]
    judged, inputs = rows[validation.judged_in >= 0], replace(fitted.inputs, safe_strangers=True)
    debtors = network_features(
        judged, partial(contagion.party_features, inputs, groups=["cascade"])
    )
    debtors = contagion.with_own_risk(debtors, fitted.values.loc[judged.index]).reindex(rows.index)
    scores = (each[CASCADE_PD].fillna(0).to_numpy() for each in (debtors, table.X))
    return clear(*validation.gain(*scores))


def choose_features(
    view: BookView, rows: pd.DataFrame, table: FeatureTable, layers: dict[str, str]
) -> Choice:
    """Keep the groups of features that validation on these rows supports."""
    X = table.X
    varying = [name for name in X if X[name].nunique(dropna=False) > 1]
    if not varying:
        raise InputError(
            "No feature is left to learn from: the loans have no usable column and no network."
        )
    group = {name: table.network_groups.get(name, layers[name]) for name in varying}
    if MONTHS_ON_BOOK in group and not view.settings.model.calendar:
        group[MONTHS_ON_BOOK] = SEASONING
    base = [name for name in varying if group[name] in BASE_LAYERS or name in view.settings.bins]
    groups: dict[str, list[str]] = {}
    for name in varying:
        if name not in base:
            groups.setdefault(group[name], []).append(name)
    validation, method = _validation(rows, view)
    must_prove = {*table.network_groups.values(), SEASONING}
    # No lender could defend a model that ignores arrears, though they move an AUC little.
    required = ["history"] if any(map(arrears_direction, groups.get("history", []))) else []
    verdicts = choose_groups(X, base, groups, validation, must_prove, ["cascade"], required)
    if not base and not verdicts["kept"].any():
        verdicts["kept"] = True  # a model needs something to go on
    kept = set(verdicts["group"][verdicts["kept"].astype(bool)])
    columns = [name for name in varying if name in base or group[name] in kept]
    own = [name for name in columns if name not in table.network_groups]
    every = {table.network_groups.get(name, layers[name]) for name in X}
    return Choice(columns, own, verdicts, method, sorted(every - set(group.values())))


def feature_layers(
    pipeline: FeaturePipeline, table: FeatureTable, measured: Measured
) -> dict[str, str]:
    """The family of each feature. A learned group has that of the column it is made from."""
    made = {name: measured.layer[inputs[0]] for name, inputs in pipeline.groupings.sources.items()}
    network = {name: f"network: {group}" for name, group in table.network_groups.items()}
    return {name: (measured.layer | made | network)[name] for name in table.X}


def criterion_layers(
    criteria: dict[str, list[str]],
    layers: dict[str, str],
    pipeline: FeaturePipeline,
    measured: Measured,
) -> dict[str, str]:
    """The layers of the importance report: those of `[criteria]`, else the feature's family."""
    criterion = {column: name for name, columns in criteria.items() for column in columns}
    source = measured.source | {new: old[0] for new, old in pipeline.groupings.sources.items()}
    return {
        name: criterion.get(name) or criterion.get(source.get(name, name), layer)
        for name, layer in layers.items()
    }


def check_names(view: BookView, measured: Measured, table: FeatureTable) -> None:
    """Refuse bins, codes or a direction for a feature that does not exist."""
    codes, features = view.settings.model.special_codes, {*measured.values, *table.X}
    read = measured.operands.keys()
    named: dict[str, Collection[str]] = {
        "[bins]": view.settings.bins,
        "[monotone]": set(view.settings.monotone).difference(measured.source.values(), read),
        "special_codes": codes.keys() - read if isinstance(codes, dict) else {},
    }
    for setting, names in named.items():
        for name in sorted(set(names) - features):
            raise InputError(
                f"{setting} names {name!r}, which is not a feature.{nearest(name, features)}"
            )


def _validation(rows: pd.DataFrame, view: BookView) -> tuple[Validation, str]:
    seed, trees = view.seed, view.settings.model.kind != "scorecard"
    rounds, judged_in, method = validation_folds(rows, seed)
    label, weight = rows["label"].to_numpy(), rows["weight"].to_numpy()
    return Validation(label, weight, rows["borrower"], rounds, judged_in, seed, trees), method
