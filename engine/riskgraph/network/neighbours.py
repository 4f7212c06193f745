"""What a party's neighbours are like: their attributes, their ties and their known outcomes.

No party counts as its own neighbour, even two hops away, so no feature here depends on the party's
own attributes or outcome.
"""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from riskgraph.network.contagion.terms import RankScale
from riskgraph.network.neighbour_names import (
    CLOSE,
    DEFAULTS,
    FAR,
    HIGHEST,
    LOWEST,
    NEAR,
    TIES,
    TYPICAL,
    Parts,
    parts_of,
)
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.ties.edge_rule import link_kinds
from riskgraph.network.ties.measures import ratio
from riskgraph.store.connection import Database

# The strongest attributes are averaged over all neighbours, and a few over each sort of tie.
MOST_ATTRIBUTES, MOST_BY_TIE, MOST_SORTS = 24, 4, 8
# A book without dates has one snapshot to measure, so it can afford these attributes as well.
MOST_CLOSE, MOST_EXTREME = 12, 6
# A sort of tie has features of its own if it leads this share of borrowers to another borrower.
LEAST_COVERAGE = 0.05
# Cypher is a hundred times slower than SciPy at this, so larger sums are made in memory.
MOST_TERMS = 2_000_000
DECIMALS = 6
# Ranks run from -1 to 1.
BELOW_ALL = -2.0


@dataclass(frozen=True)
class Neighbours:
    """The features to measure, and the scales of the attributes that they read.

    The *typical* value of an attribute is the one at the neighbours' mean rank. It is in the
    attribute's own unit, and one outlier cannot upset it.
    """

    names: list[str] = field(default_factory=list)
    scales: dict[str, RankScale] = field(default_factory=dict)

    @classmethod
    def choose(
        cls,
        snapshot: Snapshot,
        borrowers: np.ndarray,
        values: pd.DataFrame,
        bad: np.ndarray,
        dated: bool,
    ) -> Self:
        """Features for the numeric `values` that best tell their own rows' outcomes, `bad`.

        `borrowers` marks parties of the snapshot. How well a feature predicts has no say here, so
        validation can still judge it.
        """
        scales = RankScale.learn(values)
        ranks = pd.DataFrame({name: scale(values[name]) for name, scale in scales.items()})
        strength = (ranks.fillna(0).mul(bad - bad.mean(), axis=0).sum().abs()).round(DECIMALS)
        strongest = strength.sort_values(ascending=False, kind="stable").index[:MOST_ATTRIBUTES]
        typical = [f"{TYPICAL} {name}" for name in strongest]
        names = [f"{reach}: {m}" for reach in (NEAR, FAR) for m in [*typical, TIES, DEFAULTS]]
        for reach in _common_sorts(Neighbourhood(snapshot), borrowers):
            names += [f"{reach}: {measure}" for measure in [*typical[:MOST_BY_TIE], DEFAULTS]]
        if not dated:
            names += [f"{CLOSE}: {measure}" for measure in [*typical[:MOST_CLOSE], TIES, DEFAULTS]]
            extreme = strongest[:MOST_EXTREME]
            names += [f"{NEAR}: {end} {name}" for end in (HIGHEST, LOWEST) for name in extreme]
        return cls(names, {name: scales[name] for name in strongest})

    def only(self, names: Collection[str]) -> Self:
        """Those of the features that are among `names`."""
        kept = [name for name in self.names if name in names]
        read = {parts.attribute for parts in map(parts_of, kept) if parts}
        scales = {name: scale for name, scale in self.scales.items() if name in read}
        return replace(self, names=kept, scales=scales)

    def features(
        self,
        snapshot: Snapshot,
        attributes: pd.DataFrame,
        outcomes: np.ndarray,
        fold: np.ndarray,
        db: Database | None = None,
    ) -> pd.DataFrame:
        """Each party's features; NaN where no neighbour has a value. With `db`, Neo4j adds up.

        `attributes` and `outcomes` (1, 0 or NaN) follow the snapshot's parties. A party whose
        `fold` is not -1 sees no outcome of that fold: were only its own left out, the members of
        a close group could be told apart by what is missing.
        """
        around, columns = Neighbourhood(snapshot, db), {}
        folds, own_fold = np.unique(fold, return_inverse=True)
        seen = np.where((fold[:, None] == folds) & (folds >= 0), np.nan, outcomes[:, None])
        ranks = {name: scale(attributes[name])[:, None] for name, scale in self.scales.items()}
        for (reach, extreme), named in self._batches().items():
            known = [_values(parts, around, ranks, seen) for parts in named.values()]
            stacked = np.column_stack(known)
            found = around.highest(stacked) if extreme else around.means(reach, stacked)
            pieces = np.split(found, np.cumsum([each.shape[1] for each in known])[:-1], axis=1)
            for (name, parts), piece in zip(named.items(), pieces, strict=True):
                columns[name] = self._in_units(parts, piece, own_fold)
        return pd.DataFrame(columns, snapshot.parties.index)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["names"], {name: RankScale(**s) for name, s in state["scales"].items()})

    def _batches(self) -> dict[tuple[str, bool], dict[str, Parts]]:
        """The features that are measured together: by reach, and by whether they are extremes."""
        batches: dict[tuple[str, bool], dict[str, Parts]] = {}
        for name in self.names:
            if parts := parts_of(name):
                key = parts.reach, parts.measure in (HIGHEST, LOWEST)
                batches.setdefault(key, {})[name] = parts
        return batches

    def _in_units(self, parts: Parts, found: np.ndarray, own_fold: np.ndarray) -> np.ndarray:
        found = found.round(DECIMALS) + 0.0
        if parts.measure == DEFAULTS:
            return found[np.arange(len(found)), own_fold]
        if parts.attribute is None:
            return np.exp(found[:, 0]).round(DECIMALS)
        scale, sign = self.scales[parts.attribute], -1 if parts.measure == LOWEST else 1
        return np.interp(sign * found[:, 0], scale.ranks, scale.values)


@dataclass(frozen=True)
class Neighbourhood:
    """Means over the neighbours of a snapshot's parties. With `db`, Neo4j adds them up."""

    snapshot: Snapshot
    db: Database | None = None

    @property
    def degree(self) -> np.ndarray:
        return np.diff(self._edges.indptr)

    def means(self, reach: str, values: np.ndarray) -> np.ndarray:
        """The weighted mean of each column over a reach, leaving out blanks."""
        blank = np.isnan(values)
        # Most columns are blank for the same parties, and share one sum of weights.
        pattern = pd.factorize(pd.Series([column.tobytes() for column in blank.T]))[0]
        counted = ~blank[:, np.unique(pattern, return_index=True)[1]]
        terms = np.column_stack([np.nan_to_num(values), counted])
        sums = self._two_hops(terms) if reach == FAR else self._sums(self.weights(reach), terms)
        weight = sums[:, len(pattern) + pattern]
        return ratio(sums[:, : len(pattern)], np.where(weight > 1e-9, weight, 0))

    def highest(self, ranks: np.ndarray) -> np.ndarray:
        """The highest of each column among the neighbours, leaving out blanks."""
        edges, filled = self._edges, np.nan_to_num(ranks, nan=BELOW_ALL)
        found = self._in_neo4j("network/neighbour_highest", edges, filled)
        if found is None:
            found, tied = np.full(ranks.shape, BELOW_ALL), self.degree > 0
            for column, values in enumerate(filled.T):
                starts = edges.indptr[:-1][tied]
                found[tied, column] = np.maximum.reduceat(values[edges.indices], starts)
        return np.where(found > BELOW_ALL, found, np.nan)

    def weights(self, reach: str) -> sparse.csr_array:
        """What the party of each column counts for among the neighbours of that of each row."""
        if reach == NEAR:
            return self._edges
        if reach == CLOSE:
            return (self._edges / self.degree.clip(1)).tocsr()
        ties, inward = self.snapshot.ties, reach.startswith(("customers", "links in"))
        if reach.startswith("links"):
            ties = ties[~ties["payment"] & (ties["kind"] == reach.partition("(")[2][:-1])]
            weight = ties["weight"].fillna(1).clip(lower=0)
        else:
            ties = ties[ties["payment"]]
            weight = ties["inflow_share" if inward else "outflow_share"].fillna(0)
        outward = self._matrix(ties, weight.to_numpy(float))
        return outward.T.tocsr() if inward else outward

    @cached_property
    def _edges(self) -> sparse.csr_array:
        """The pairs with a tie that the edge rule keeps. Each counts once."""
        ties = self.snapshot.ties[["source", "target"]][self.snapshot.ties["kept"]]
        outward = self._matrix(ties, np.ones(len(ties)))
        return (outward + outward.T).sign()

    def _matrix(self, ties: pd.DataFrame, weight: np.ndarray) -> sparse.csr_array:
        parties = len(self.snapshot.parties)
        return sparse.csr_array((weight, (ties["source"], ties["target"])), (parties, parties))

    def _two_hops(self, terms: np.ndarray) -> np.ndarray:
        """Sums over two steps that do not come back. A busy go-between passes on less of each."""
        part = 1 / self.degree.clip(1)[:, None]
        passed = np.column_stack([self._sums(self._edges, terms) * part, part])
        sums = self._sums(self._edges, passed)
        return sums[:, :-1] - sums[:, -1:] * terms

    def _sums(self, weights: sparse.csr_array, terms: np.ndarray) -> np.ndarray:
        sums = self._in_neo4j("network/neighbour_sums", weights, terms)
        return weights @ terms if sums is None else sums

    def _in_neo4j(
        self, query: str, weights: sparse.csr_array, terms: np.ndarray
    ) -> np.ndarray | None:
        """What a query makes of each column; None without a database, or if they are too large."""
        if self.db is None or (weights.nnz + len(terms)) * terms.shape[1] > MOST_TERMS:
            return None
        lists = {"starts": weights.indptr, "neighbour": weights.indices, "weight": weights.data}
        sent = {name: values.tolist() for name, values in (lists | {"columns": terms.T}).items()}
        return np.array(self.db.columns(query, **sent)["found"], dtype=float).T


def _values(
    parts: Parts, around: Neighbourhood, ranks: dict[str, np.ndarray], seen: np.ndarray
) -> np.ndarray:
    """The columns of which a feature is the mean or the highest."""
    if parts.attribute is None:
        return seen if parts.measure == DEFAULTS else np.log(around.degree.clip(1))[:, None]
    return -ranks[parts.attribute] if parts.measure == LOWEST else ranks[parts.attribute]


def _common_sorts(around: Neighbourhood, borrowers: np.ndarray) -> list[str]:
    """The reaches along one sort of tie that join most borrowers, without repeats."""
    coverage, seen = {}, set()
    for reach in _sorts(around.snapshot.ties):
        reached = (around.weights(reach) @ borrowers.astype(float))[borrowers]
        # A tie that is listed from both ends, as "owns" and "is owned by", is one sort.
        if reached.tobytes() not in seen and (reached > 0).sum() > LEAST_COVERAGE * len(reached):
            coverage[reach] = (reached > 0).sum()
            seen.add(reached.tobytes())
    return sorted(coverage, key=lambda reach: -coverage[reach])[:MOST_SORTS]


def _sorts(ties: pd.DataFrame) -> Iterator[str]:
    yield from ("customers", "suppliers")
    for kind in link_kinds(ties):
        if "): " not in kind:  # Its features' names could not be read back.
            yield from (f"links in ({kind})", f"links out ({kind})")
