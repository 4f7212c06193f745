"""The feature pipeline fitted on a sample, and the tables that it makes of the sample's rows."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from riskgraph.features.groupings import Groupings
from riskgraph.network.cascade import Cascade
from riskgraph.network.neighbours import Neighbours
from riskgraph.network.similarity.features import SimilarityFeatures
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.cascade_inputs import CascadeInputs, outcomes_seen
from riskgraph.pipeline.directions import Directions, required_by
from riskgraph.pipeline.features import (
    FACTOR_GROUP,
    FeaturePipeline,
    FeatureTable,
    network_features,
)
from riskgraph.pipeline.training.cascade_fitting import fit_contagion
from riskgraph.pipeline.view import BookView


@dataclass(frozen=True)
class FittedFeatures:
    """A `pipeline` that was learned from those `rows` that have a label.

    Attributes
    ----------
    values, grouped
        The rows' own features, and their learned groups, which saw no row's own outcome.
    monotone
        The directions of the own features.
    """

    pipeline: FeaturePipeline
    view: BookView
    rows: pd.DataFrame
    values: pd.DataFrame
    grouped: pd.DataFrame
    directions: Directions
    monotone: dict[str, str]
    _in_full: list[pd.DataFrame] = field(default_factory=list, init=False)

    @classmethod
    def fit(
        cls,
        view: BookView,
        rows: pd.DataFrame,
        values: pd.DataFrame,
        directions: Directions,
        similarity: SimilarityFeatures | None,
        rule: EdgeRule | None = None,
        neighbours: Neighbours | None = None,
        trial: Cascade | None = None,
    ) -> Self:
        """Learn the groups and, with an edge `rule`, the priors and the cascade."""
        groupings, weight, label = (
            Groupings(view.settings),
            rows["weight"],
            rows["label"].to_numpy(),
        )
        grouped = groupings.fit_transform(values, label, view.book, weight, rows["borrower"])
        contagion, monotone = None, directions.given(values, label)
        if rule is not None:
            monotone = directions.chosen(rows, values, label)
            # Without dates a loan's outcome must not reach its own prior, even by a direction.
            bound = monotone if view.status.dated else directions.without_outcomes
            contagion = fit_contagion(view, rule, rows, values, bound, trial)
            contagion = replace(contagion, neighbours=neighbours or Neighbours())
        pipeline = FeaturePipeline(list(values.columns), groupings, contagion, similarity)
        return cls(pipeline, view, rows, values, grouped, directions, monotone)

    @property
    def inputs(self) -> CascadeInputs:
        assert self.pipeline.contagion is not None
        outcomes = outcomes_seen(self.view, self.rows, self.rows["label"].to_numpy())
        return self.pipeline.contagion.inputs(self.view, outcomes)

    def table(
        self, groups: Collection[str] | None = None, chosen: np.ndarray | slice = slice(None)
    ) -> FeatureTable:
        """The `chosen` rows' own features, with at least these `groups` of the network's, or all.

        The network's are costly, so they are measured only where they are asked for.
        """
        pipeline, rows = self.pipeline, self.rows[chosen]
        network = pd.DataFrame(index=rows.index)
        if pipeline.contagion is not None and (groups is None or set(groups) - {FACTOR_GROUP}):
            network = self._network(rows, groups)
        if groups is not None and FACTOR_GROUP not in groups:
            pipeline = replace(pipeline, similarity=None)
        table = pipeline.join(self.values[chosen], self.grouped[chosen], network, rows["id"])
        rules = self.directions.of_network(table.network_groups)
        return replace(table, monotone=self.monotone | required_by(rules))

    def _network(self, rows: pd.DataFrame, groups: Collection[str] | None) -> pd.DataFrame:
        """The rows' network features. Rows that were measured for all groups are remembered."""
        assert self.pipeline.contagion is not None
        parts, new = [*self._in_full], rows
        for part in parts:
            new = new.drop(part.index, errors="ignore")
        if len(new):
            of_parties = partial(self.pipeline.contagion.party_features, self.inputs, groups=groups)
            parts.append(network_features(new, of_parties))
            self._in_full.extend(parts[-1:] if groups is None else [])
        return pd.concat(parts, join="inner").loc[rows.index]
