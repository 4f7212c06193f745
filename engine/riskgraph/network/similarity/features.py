"""Features from a network of similar loans: measured by GDS, then usable without a database."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from riskgraph.errors import InputError, nearest
from riskgraph.intake import settings
from riskgraph.models.raw_values import kind_of
from riskgraph.network.communities.leiden import NONE
from riskgraph.network.harmonic import adjacency_of, estimated_sums, exact_sums, sums_in_gds
from riskgraph.network.projection import projected
from riskgraph.network.similarity.distance import DistanceNetwork
from riskgraph.network.similarity.factor import FactorNetwork
from riskgraph.network.similarity.loan_network import NEW, LoanNetwork, packed, row_hashes, unpacked
from riskgraph.store.connection import Database
from riskgraph.timeline.splits import lottery

NETWORKS: dict[str, type[LoanNetwork]] = {"factor": FactorNetwork, "distance": DistanceNetwork}
# Exact harmonic centrality takes a search of the whole network for every loan.
EXACT_LOANS = 5_000
EXACT_EDGES = 500_000
LANDMARKS = 256
NAMED_COMMUNITIES = 20
FEWEST_MEMBERS = 10
BATCH = 50_000


def chosen_columns(
    values: pd.DataFrame, section: settings.FactorNetworkSettings | None
) -> list[str]:
    """The features that networks are built on: those named in the settings, else all numbers."""
    numeric = [name for name in values if kind_of(values[name]) in ("number", "flag")]
    if section is None or section.columns is None:
        return numeric
    for name in section.columns:
        if name not in values:
            raise InputError(
                f"[factor_network] columns names {name!r}, which is not among the model's "
                f"features.{nearest(name, numeric)}"
            )
        if name not in numeric:
            raise InputError(f"[factor_network] columns names {name!r}; it must hold numbers.")
    return list(dict.fromkeys(section.columns))


def factor_network(section: settings.FactorNetworkSettings | None) -> FactorNetwork:
    """The unfitted network that the settings describe."""
    section = section or settings.FactorNetworkSettings()
    return FactorNetwork(**section.model_dump(exclude={"columns"}))


@dataclass(frozen=True)
class SimilarityFeatures:
    """A fitted network, and what GDS found for each of its `loans`.

    Attributes:
        monitored: Whether loans had several rows, so that their values change over time.
        harmonic: The sum of 1 / hops to the other loans.
        community: Louvain communities, numbered from the largest; -1 for an isolated loan.
        landmarks: The loans from which `harmonic` is estimated; none if it is exact.
    """

    network: LoanNetwork
    loans: pd.Index
    monitored: bool
    degree: np.ndarray
    harmonic: np.ndarray
    community: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def fit(
        cls, db: Database, values: pd.DataFrame, loans: pd.Series, network: LoanNetwork, seed: int
    ) -> Self:
        """Build a copy of `network` on all columns of `values`, with one row for each loan."""
        ids = pd.Index(loans, dtype="str")
        contents = pd.util.hash_pandas_object(values, index=False).to_numpy()
        order = np.lexsort((contents, pd.factorize(ids, sort=True)[0]))
        order = order[~ids[order].duplicated()]
        network = clone(network).fit(values.iloc[order])
        measures = _measure(db, network, lottery(ids[order], seed, "landmark"))
        return cls(network, ids[order], len(order) < len(ids), *measures)

    @property
    def columns(self) -> list[str]:
        """The columns that `transform` reads."""
        return self.network.columns_

    @property
    def notes(self) -> list[str]:
        estimated = (
            f"Harmonic centrality in the {self.network.name} network is estimated from "
            f"{len(self.landmarks)} of its {np.count_nonzero(self.degree):,} linked loans."
        )
        return [*self.network.notes, *([estimated] if len(self.landmarks) else [])]

    def transform(self, values: pd.DataFrame, loans: pd.Series) -> pd.DataFrame:
        """Each row's features, which depend on no other row.

        A row with the same values as a training loan (its twin) gets that loan's features. Any
        other row is placed in the network. Ids matter only under monitoring, where they keep a
        loan from being linked to its own earlier row.
        """
        hashes = row_hashes(self.network.points(values))
        twin = self._position_by_hash.reindex(hashes, fill_value=NEW).to_numpy()
        own = self.loans.get_indexer(pd.Index(loans, dtype="str"))
        own = own if self.monitored else np.full(len(values), NEW)
        degree, harmonic, community = self.degree[twin], self.harmonic[twin], self._voted[twin]
        new = np.flatnonzero(twin == NEW)
        for start in range(0, len(new), BATCH):
            rows = new[start : start + BATCH]
            degree[rows], harmonic[rows], community[rows] = self.place(values.iloc[rows], own[rows])
        features = {
            "degree": degree,
            "harmonic centrality": self._centrality(harmonic),
            "community": pd.array(self._community_names[community], dtype="str"),
        }
        return pd.DataFrame(features, values.index).add_prefix(f"{self.network.name} network ")

    def place(self, values: pd.DataFrame, own: np.ndarray) -> tuple[np.ndarray, ...]:
        """Rows' degrees, sums of 1 / hops, and the commonest community among their neighbours."""
        neighbours = self.network.neighbours(values, own)
        harmonic = (
            estimated_sums(self._adjacency, neighbours, own, self.landmarks)
            if len(self.landmarks)
            else exact_sums(self._adjacency, neighbours, own)
        )
        return np.diff(neighbours.indptr), harmonic, _commonest(neighbours, self.community)

    def publish(self, db: Database) -> None:
        """Put the network on the graph in place of the earlier one, all of it or nothing."""
        linked = np.flatnonzero(self.degree)
        with db.transaction() as transaction:
            transaction.write("factor/clear")
            for start in range(0, len(self.network.edges_), BATCH):
                edges = self.network.edges_[start : start + BATCH]
                ends, pairs = np.unique(edges, return_inverse=True)
                source, target = pairs.reshape(-1, 2).T.tolist()
                transaction.write(
                    "factor/write_links",
                    loans=self.loans[ends].tolist(),
                    source=source,
                    target=target,
                    network=self.network.name,
                )
            transaction.write(
                "factor/write_measures",
                loans=self.loans[linked].tolist(),
                degree=self.degree[linked].astype(int).tolist(),
                harmonic=self._centrality(self.harmonic[linked]).tolist(),
                community=(self.community[linked] + 1).tolist(),
            )

    def to_state(self) -> dict[str, Any]:
        names = ("degree", "harmonic", "community", "landmarks")
        return {
            "kind": self.network.name,
            "network": self.network.to_state(),
            "loans": self.loans.tolist(),
            "monitored": self.monitored,
            "measures": packed(**{name: getattr(self, name) for name in names}),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        network = NETWORKS[state["kind"]].from_state(state["network"])
        loans = pd.Index(state["loans"], dtype="str")
        return cls(network, loans, state["monitored"], **unpacked(state["measures"]))

    def _centrality(self, harmonic: np.ndarray) -> np.ndarray:
        return (harmonic / (len(self.loans) - 1)).round(10)

    @cached_property
    def _adjacency(self) -> sparse.csr_array:
        return adjacency_of(self.network.edges_, len(self.loans))

    @cached_property
    def _position_by_hash(self) -> pd.Series:
        """The position of a training loan by the hash of its point."""
        positions = pd.Series(np.arange(len(self.loans)), row_hashes(self.network.points_))
        return positions[~positions.index.duplicated(keep="last")]

    @cached_property
    def _voted(self) -> np.ndarray:
        """Each training loan's community by the rule for new loans: that of most neighbours."""
        return _commonest(self._adjacency, self.community)

    @cached_property
    def _community_names(self) -> np.ndarray:
        """Each community's label, then "isolated". Those too small to learn from share one."""
        sizes = np.bincount(self.community[self.community != NONE])
        named = np.count_nonzero(sizes[:NAMED_COMMUNITIES] >= FEWEST_MEMBERS)
        names = [f"community {number + 1}" for number in range(named)]
        return np.array([*names, *["small"] * (len(sizes) - named + 1), "isolated"], dtype=object)


def _measure(db: Database, network: LoanNetwork, lots: np.ndarray) -> tuple[np.ndarray, ...]:
    """Every loan's degree, harmonic sum and community, and the landmarks: the lowest `lots`."""
    loans, landmarks = len(lots), np.empty(0, dtype=int)
    if not len(network.edges_):
        return np.zeros(loans), np.zeros(loans), np.full(loans, NONE), landmarks
    edges = pd.DataFrame(network.edges_, columns=["source", "target"])
    with projected(db, "factor/project", edges, loans) as graph:
        degree = graph.compute("degree_centrality", 0.0)
        community = _largest_first(graph.compute("louvain", NONE))
        linked = np.flatnonzero(degree)
        if len(linked) <= EXACT_LOANS and len(edges) <= EXACT_EDGES:
            return degree, sums_in_gds(graph, len(linked)), community, landmarks
    landmarks = linked[np.argsort(lots[linked])[:LANDMARKS]]
    adjacency = adjacency_of(network.edges_, loans)
    harmonic = estimated_sums(adjacency, adjacency, np.arange(loans), landmarks)
    return degree, harmonic, community, landmarks


def _largest_first(labels: np.ndarray) -> np.ndarray:
    """Communities numbered from 0 by falling size, and then by their first members."""
    community = np.full(len(labels), NONE)
    found = pd.factorize(labels[labels != NONE])[0]
    community[labels != NONE] = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    return community


def _commonest(neighbours: sparse.csr_array, community: np.ndarray) -> np.ndarray:
    """The community of most of each row's neighbours, the larger in a tie; -1 with no neighbours.

    Neighbours that are otherwise isolated have no community. With only such, a row gets the number
    after the last.
    """
    after = community.max() + 1
    rows = np.repeat(np.arange(neighbours.shape[0]), np.diff(neighbours.indptr))
    theirs = community[neighbours.indices]
    cells = rows[theirs != NONE], theirs[theirs != NONE]
    votes = sparse.csr_array((np.ones(len(cells[0])), cells), (neighbours.shape[0], after + 1))
    without = np.where(np.diff(neighbours.indptr), after, NONE)
    return np.where(np.diff(votes.indptr), votes.argmax(axis=1), without)
