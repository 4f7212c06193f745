"""How well a set of weights explains past cases, and the gradient of that."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import expit

from riskgraph.network.contagion import messages, terms
from riskgraph.network.contagion.party_state import Case, PartyState
from riskgraph.network.contagion.terms import Belief, Edges, Key, Scales, Term

PRIOR_LEVEL: Key = ("own risk", "level of the odds")
PRIOR_SLOPE: Key = ("own risk", "slope of the log odds")
SILENT: Key = ("own risk", "no loan, and has stopped paying")
MATURING: Key = ("loan", "power of the share of the horizon before it matures")
# The weights that are not those of edges. The first three make a party's own risk.
OF_PARTIES = {
    PRIOR_LEVEL: Belief(0, 2),
    PRIOR_SLOPE: Belief(1, 0.5, least=0),
    SILENT: Belief(0, 2.5),
    MATURING: Belief(0.8, 0.3, least=0),
}
OWN, POWER, EDGES = slice(3), 3, slice(4, None)
# The log odds about which the slope turns.
PIVOT = -3.0
# Above FEW_EDGES, weak edges are sampled; above MOST_EDGES, whole communities are too.
FEW_EDGES, MOST_EDGES = 60_000, 250_000


def own_terms(state: PartyState) -> np.ndarray:
    """What the `OWN` weights multiply: a row for each party."""
    return np.column_stack(np.broadcast_arrays(1.0, state.log_odds - PIVOT, state.silent))


def refitted(own_terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Own risk, once the contagion that was part of it has been taken out."""
    return expit(PIVOT + (own_terms * weights[OWN]).sum(axis=1))


class Likelihood:
    """The posterior of the cascade's weights, with all past cases joined into one graph.

    A vector of weights follows `keys`: those `OF_PARTIES`, and then the edges' terms.
    """

    def __init__(
        self, cases: Sequence[Case], scales: Scales, stable_only: bool, from_scores: bool
    ) -> None:
        edges, labelled, stands_for = zip(*_draw(cases, stable_only), strict=True)
        first = np.cumsum([0, *(len(case.label) for case in cases)])
        start = np.repeat(first[:-1], [len(own.tie) for own in edges])
        ends = np.concatenate([[own.source, own.target] for own in edges], axis=1) + start
        # Of a large book, most parties have no part in what was drawn.
        is_labelled = np.concatenate(labelled)
        used = is_labelled | (np.bincount(ends.ravel(), minlength=first[-1]) > 0)

        def joined(of_case: Callable[[Case], np.ndarray]) -> np.ndarray:
            return np.concatenate(list(map(of_case, cases)))[used]

        self.source, self.target = (np.cumsum(used) - 1)[ends]
        self.wiring = messages.Wiring.of(self.source, self.target, int(used.sum()))
        self.stands_for = np.concatenate(stands_for)
        self.failed = joined(lambda case: case.state.failed)
        self.own_terms = joined(lambda case: own_terms(case.state))
        self.log_share = np.log(joined(lambda c: np.broadcast_to(c.open_share, len(c.label))))
        self.seeding = joined(lambda case: case.state.at_risk) & from_scores
        self.labelled = np.flatnonzero(is_labelled[used])
        self.bad = joined(lambda case: case.label)[self.labelled] == 1
        # Horizons overlap, so one default labels several cases; it is evidence only once.
        defaulters = {
            party
            for case, rows in zip(cases, labelled, strict=True)
            for party in case.snapshot.parties.index[rows & (case.label == 1)].tolist()
        }
        self.evidence = max(len(defaulters), 1) / max(self.bad.sum(), 1)
        beliefs, self.design = _design(cases, edges, scales)
        beliefs = OF_PARTIES | beliefs
        self.keys = list(beliefs)
        self.mean, self.deviation, self.most, self.least = np.array(
            list(beliefs.values()), dtype=float
        ).T

    def chances(self, weights: np.ndarray) -> np.ndarray:
        """Each labelled party's chance of default."""
        own = refitted(self.own_terms, weights)
        probability = self.wiring.probability(self._hazard(weights))
        spared, _ = messages.forward(self.wiring, probability, self._seeds(own))
        return self._chance(self._open(weights) * (_log_not(own) + self._log_spared(spared)))

    def loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient. Without weights of edges, none passes."""
        own, exposed = refitted(self.own_terms, weights), self._open(weights)
        log_survival, contagious = _log_not(own), len(weights) > EDGES.start
        if contagious:
            hazard = self._hazard(weights)
            probability = self.wiring.probability(hazard)
            spared, stands = messages.forward(self.wiring, probability, self._seeds(own))
            log_survival += self._log_spared(spared)
        chance, pull = self._chance(exposed * log_survival), np.zeros(len(own))
        misfit = -np.log(np.where(self.bad, chance, 1 - chance)).sum()
        # The gradient by each party's log chance of surviving the whole horizon.
        pull[self.labelled] = np.where(self.bad, (1 - chance) / chance, -1) * exposed[self.labelled]
        by_power, by_edges = (pull * log_survival) @ self.log_share, np.empty(0)
        if contagious:
            by_wire, by_seed = messages.backward(self.wiring, probability, spared, stands, pull)
            by_hazard = (by_wire * (messages.CEILING - probability))[self.wiring.wire]
            pull, by_edges = pull + by_seed * self.seeding, self.design.T @ (by_hazard * hazard)
        gradient = np.r_[-(pull * own) @ self.own_terms, by_power, by_edges]
        mean, deviation = self.mean[: len(weights)], self.deviation[: len(weights)]
        surprise = (weights - mean) / deviation
        loss = self.evidence * misfit + surprise @ surprise / 2
        return loss, self.evidence * gradient + surprise / deviation

    def curvature(self, weights: np.ndarray) -> np.ndarray:
        """Roughly the Hessian of `loss`: Fisher's information, from each path's last edge."""
        own, exposed = refitted(self.own_terms, weights), self._open(weights)[self.labelled]
        hazard, by_term = -_log_not(own), np.empty((len(own), 0))
        if len(weights) > EDGES.start:
            arriving = -np.expm1(-self._hazard(weights)) * self._seeds(own)[self.source]
            by_term = _by_target(self.design, self.target, arriving, len(own))
            hazard += np.bincount(self.target, arriving, len(own))
        slopes = np.column_stack([self.own_terms * own[:, None], hazard * self.log_share, by_term])
        odds = np.expm1((exposed * hazard[self.labelled]).clip(1e-6, 50))
        slopes = slopes[self.labelled] * (exposed * np.sqrt(self.evidence / odds))[:, None]
        return slopes.T @ slopes + np.diag(self.deviation[: len(weights)] ** -2)

    def _hazard(self, weights: np.ndarray) -> np.ndarray:
        return terms.hazard_of(self.design @ weights[EDGES]) * self.stands_for

    def _open(self, weights: np.ndarray) -> np.ndarray:
        """The part of each party's hazard that comes before its loans mature."""
        return np.exp(weights[POWER] * self.log_share)

    def _seeds(self, own: np.ndarray) -> np.ndarray:
        return np.where(self.seeding, own, self.failed)

    def _log_spared(self, spared: np.ndarray) -> np.ndarray:
        """The log of each party's chance of being spared by all its wires."""
        starts = self.wiring.starts
        # `reduceat` gives a party without wires the next party's first.
        by_all = np.where(np.diff(starts), np.multiply.reduceat(spared[-1], starts[:-1]), 1)
        return np.log(by_all.clip(1e-300))

    def _chance(self, log_survival: np.ndarray) -> np.ndarray:
        return -np.expm1(log_survival[self.labelled]).clip(1e-12 - 1, -1e-12)


def _log_not(chance: np.ndarray) -> np.ndarray:
    return np.log1p(-chance.clip(max=1 - 1e-12))


def _by_target(
    design: sparse.csc_array, target: np.ndarray, weight: np.ndarray, parties: int
) -> np.ndarray:
    """The weighted sum of each term over the edges into each party."""
    edge = design.indices
    cells = design.data * weight[edge], target[edge], design.indptr
    return sparse.csc_array(cells, (parties, design.shape[1])).toarray()


def _design(
    cases: Sequence[Case], edges: Sequence[Edges], scales: Scales
) -> tuple[dict[Key, Belief], sparse.csc_array]:
    """The terms of all cases' edges, a column for each."""
    columns: dict[Key, list[Term]] = {}
    first = 0
    for case, own in zip(cases, edges, strict=True):
        of_ties = terms.tie_terms(case.snapshot.ties, case.state, own, scales)
        for term in chain(of_ties, terms.timing_terms(case.state, own, scales)):
            present = np.flatnonzero(term.values)
            rows, values = (term.rows[present] + first).astype(np.int32), term.values[present]
            columns.setdefault(term.key, []).append(term._replace(rows=rows, values=values))
        first += len(own.source)
    parts = list(chain.from_iterable(columns.values()))
    sizes = [sum(len(part.rows) for part in column) for column in columns.values()]
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    values = np.concatenate([part.values for part in parts])
    rows = np.concatenate([part.rows for part in parts])
    design = sparse.csc_array((values, rows, starts), (first, len(columns)))
    return {key: column[0].belief for key, column in columns.items()}, design


def _draw(cases: Sequence[Case], stable_only: bool) -> list[tuple[Edges, np.ndarray, np.ndarray]]:
    """For each case, the edges and labels to learn from, and how many edges each stands for.

    The draw never looks at the outcomes, and keeps the expected hazard into each party that it
    keeps. It gives the same labels whether or not it is `stable_only`, so that losses compare.
    """
    edges = list(map(_near_labels, cases))
    rng, total = np.random.default_rng(0), sum(len(own.tie) for own in edges)
    odds = [
        np.maximum(_importance(case, own), FEW_EDGES / max(total, 1)).clip(max=1)
        for case, own in zip(cases, edges, strict=True)
    ]
    share = MOST_EDGES / max(sum(own.sum() for own in odds), 1)
    drawn = []
    for case, own, chance in zip(cases, edges, odds, strict=True):
        community = case.snapshot.parties["community"].to_numpy(np.int64)
        # Whole communities stay together, so that most paths into their members do.
        group = np.where(community < 0, -1 - np.arange(len(community)), community)
        _, group, size = np.unique(group, return_inverse=True, return_counts=True)
        luck = np.where(
            size[group] * 20 > len(group), rng.random(len(group)), rng.random(len(size))[group]
        )
        kept = (luck < share)[own.target] & (rng.random(len(chance)) < chance)
        kept &= case.snapshot.ties["kept"].to_numpy(bool)[own.tie] | (not stable_only)
        drawn.append((own.where(kept), case.labelled & (luck < share), 1 / chance[kept]))
    return drawn


def _near_labels(case: Case) -> Edges:
    """The edges into labelled parties and into their counterparties, who are few among applicants.

    Little hazard comes from further away.
    """
    edges, near = Edges.of(case.snapshot, case.state, stable_only=False), case.labelled
    near[edges.source[near[edges.target]]] = True
    return edges.where(near[edges.target])


def _importance(case: Case, edges: Edges) -> np.ndarray:
    """Each edge's chance of being drawn: from 0.1, to 1 for links, large shares, defaulters."""
    ties = case.snapshot.ties
    regularity = ties["regularity"].to_numpy(float)[edges.tie]
    weight = np.nan_to_num(edges.shares(ties)[0] * np.sqrt(regularity) * 20, nan=1)
    return np.where(case.state.failed[edges.source], 1, weight.clip(0.1, 1))
