"""The learned steps between a row's own features and the table that the model sees."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from riskgraph.features.groupings import Groupings
from riskgraph.network.wording import network_name
from riskgraph.pipeline.contagion import Contagion, for_rows, for_snapshots, network_group
from riskgraph.pipeline.view import BookView, Date
from riskgraph.progress import log

# The factor network needs scikit-learn, so it is imported only for a model that has one.
if TYPE_CHECKING:
    from riskgraph.network.similarity.features import SimilarityFeatures

FACTOR_GROUP = "factor network"


@dataclass(frozen=True)
class FeatureTable:
    """Every candidate feature of some rows, and the network group of those that have one.

    `ungrouped` holds the columns that learned groups stand in for. `monotone` has the
    directions that a model of the table must keep to.
    """

    X: pd.DataFrame
    network_groups: dict[str, str]
    ungrouped: pd.DataFrame
    monotone: dict[str, str] = field(default_factory=dict)

    def select(self, columns: list[str]) -> pd.DataFrame:
        """A model's columns. A refit may group one that the training rows alone did not."""
        return pd.concat([self.X, self.ungrouped], axis=1)[columns]


@dataclass(frozen=True)
class FeaturePipeline:
    """The fitted steps that add groups and network features to a row's own features.

    `own` names the measured features that it starts from.
    """

    own: list[str]
    groupings: Groupings
    contagion: Contagion | None
    similarity: "SimilarityFeatures | None"

    def join(
        self, values: pd.DataFrame, added: pd.DataFrame, network: pd.DataFrame, loans: pd.Series
    ) -> FeatureTable:
        """Put own, grouped and network features in one table."""
        own = pd.concat([values.drop(columns=self.groupings.replaces), added], axis=1)
        if self.contagion is not None and len(network.columns):
            network = self.contagion.with_own_risk(network, values)
        groups = {name: network_group(name) for name in network}
        if self.similarity is not None:
            placed = self.similarity.transform(values, loans)
            network, groups = network.join(placed), groups | dict.fromkeys(placed, FACTOR_GROUP)
        names = {name: network_name(name, self.own) for name in network}
        X = pd.concat([own, network.rename(columns=names)], axis=1)
        groups = {names[name]: group for name, group in groups.items()}
        return FeatureTable(X, groups, values[self.groupings.replaces])

    def to_state(self) -> dict[str, Any]:
        return {
            "own": self.own,
            "groupings": self.groupings.to_state(),
            "contagion": self.contagion and self.contagion.to_state(),
            "similarity": self.similarity and self.similarity.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            state["own"],
            Groupings.from_state(state["groupings"]),
            state["contagion"] and Contagion.from_state(state["contagion"]),
            saved_similarity(state["similarity"]),
        )


def network_features(
    rows: pd.DataFrame, party_features: Callable[[Date], pd.DataFrame]
) -> pd.DataFrame:
    """Each row's features from the snapshot that it sees, in training and in scoring alike."""
    parts = for_snapshots(rows, lambda date, part: for_rows(part["borrower"], party_features(date)))
    return pd.concat(parts).reindex(rows.index)


def factor_columns(view: BookView, values: pd.DataFrame, bound: Collection[str]) -> list[str]:
    """The columns of the factor network. It keeps no direction, so reads none that is `bound`."""
    from riskgraph.network.similarity.features import chosen_columns

    chosen = chosen_columns(values, view.settings.factor_network)
    return [name for name in chosen if name not in bound]


def fit_similarity(
    view: BookView, values: pd.DataFrame, loans: pd.Series, bound: Collection[str]
) -> "SimilarityFeatures":
    """The factor network of these rows."""
    from riskgraph.network.similarity.features import SimilarityFeatures, factor_network

    log.info("Building the factor network")
    section = view.settings.factor_network
    chosen = values[factor_columns(view, values, bound)]
    return SimilarityFeatures.fit(view.db, chosen, loans, factor_network(section), view.seed)


def saved_similarity(state: dict[str, Any] | None) -> "SimilarityFeatures | None":
    """The factor network that a saved model has, if any."""
    if not state:
        return None
    from riskgraph.network.similarity.features import SimilarityFeatures

    return SimilarityFeatures.from_state(state)


def uses_ties(network_groups: dict[str, str]) -> bool:
    """Whether any of these features comes from payments or links."""
    return bool(set(network_groups.values()) - {FACTOR_GROUP})
