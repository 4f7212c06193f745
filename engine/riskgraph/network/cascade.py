"""The learned cascade: how likely a failure is to pass along each tie, and what that adds up to."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.network.contagion import fitting, messages, terms
from riskgraph.network.contagion.likelihood import (
    OF_PARTIES,
    PRIOR_SLOPE,
    Likelihood,
    own_terms,
    refitted,
)
from riskgraph.network.contagion.party_state import Case, PartyState
from riskgraph.network.contagion.summaries import risk_around
from riskgraph.network.contagion.terms import Edges, RankScale, Scales
from riskgraph.network.propagation.pairs import either
from riskgraph.network.propagation.solver import brought_down, propagate
from riskgraph.network.snapshot import Snapshot
from riskgraph.threads import one_blas_thread, side_by_side

if TYPE_CHECKING:
    from riskgraph.store.connection import Database

__all__ = ["Cascade", "Case", "PartyState", "group_of"]

METHODS = {"gradient": fitting.by_gradient, "grid": fitting.on_grid, "constant": fitting.constant}
# These sum up the other features. With few defaults to learn from, the others only blur them.
CORE = ("cascade pd", "contagion", "contagion from defaulters")
AROUND = "neighbourhood risk"
DECIMALS = 9
# The edges that are left out add at most this much hazard to a party, were all to fire at once.
NEGLIGIBLE = 0.005
# Only the strongest edges are kept beyond this many, which Neo4j must hold in one transaction.
MOST_EDGES = 1_500_000


def group_of(column: str) -> str:
    """The group of one of `Cascade.features`.

    >>> [group_of(name) for name in ("contagion", "contagion through links", "customers' mean pd")]
    ['cascade', 'neighbourhood risk', 'neighbourhood risk']
    """
    return "cascade" if column in CORE else AROUND


class _Hazards(NamedTuple):
    """All `edges` on a date, with their hazards `today` and were the source to fail `suddenly`."""

    snapshot: Snapshot
    state: PartyState
    edges: Edges
    today: np.ndarray
    suddenly: np.ndarray


@dataclass
class Cascade:
    """A model of contagion: an independent cascade with edge probabilities learned from defaults.

    Parameters
    ----------
    weights : {"gradient", "grid", "constant"}, default="gradient"
        How the weights are learned: by gradient through message passing, on a grid scored by the
        defaults caught among the riskiest parties, or as one probability for every tie.
    seeds : {"scores", "defaults"}, default="scores"
        Whether every party can start a cascade, with its prior, or only known defaulters can.
    stable_only : bool, default=False
        Whether to use only the ties that the edge rule keeps.

    Attributes
    ----------
    weights_ : dict
        Each term's weight, keyed by what it applies to and its attribute. An absent one is 0.
    scales_ : Scales
        The rank scales of parties' traits and of links' weights.
    loss_ : float
        The negative log posterior of the weights, on the cases that they were fitted to.

    Examples
    --------
    Without past cases no contagion is found, so parties keep their priors.

    >>> cascade = Cascade().fit([])
    >>> months_in_default = np.array([np.nan, 3])
    >>> parties = PartyState(np.array([0.02, 0.1]), months_in_default, pd.DataFrame(index=[0, 1]))
    >>> cascade.contagious, cascade.priors(parties).round(2).tolist()
    (False, [0.02, 1.0])
    """

    weights: Literal["gradient", "grid", "constant"] = "gradient"
    seeds: Literal["scores", "defaults"] = "scores"
    stable_only: bool = False
    weights_: fitting.Weights = field(init=False, repr=False)
    scales_: Scales = field(init=False, repr=False)
    loss_: float = field(init=False, repr=False, compare=False, default=np.inf)
    _latest: "_Hazards | None" = field(init=False, repr=False, compare=False, default=None)

    def __post_init__(self) -> None:
        if self.weights not in METHODS or self.seeds not in ("scores", "defaults"):
            raise InputError(
                f"weights is one of {', '.join(METHODS)}, and seeds is scores or defaults."
            )

    def fit(self, cases: Sequence[Case], start: "Cascade | None" = None) -> "Cascade":
        """Learn the edges' weights, and the prior's level and slope with them.

        Cases that do not show contagion convincingly give a cascade without edges. The
        search is shorter if it can `start` from a cascade that was fitted on similar cases.
        """
        self.weights_, self.scales_ = {PRIOR_SLOPE: 1.0}, Scales({}, {})
        self._latest = None
        if cases:
            traits = pd.concat([case.state.traits for case in cases])
            ties = [case.snapshot.ties for case in cases]
            links = pd.concat([own[["kind", "weight"]][~own["payment"]] for own in ties])
            self.scales_ = Scales.learn(traits, links)
            likelihood = Likelihood(cases, self.scales_, self.stable_only, self.seeds == "scores")
            if likelihood.bad.any() and not likelihood.bad.all():
                with one_blas_thread():
                    method, first = METHODS[self.weights], start.weights_ if start else {}
                    self.weights_, self.loss_ = method(likelihood, first)
        return self

    @property
    def contagious(self) -> bool:
        """Whether any contagion was found."""
        return bool(self.weights_.keys() - OF_PARTIES.keys())

    def table(self) -> pd.DataFrame:
        """The weights of edges. Each that applies multiplies an edge's hazard by its `factor`."""
        rows = [
            (*key, weight, np.exp(weight))
            for key, weight in self.weights_.items()
            if key not in OF_PARTIES
        ]
        return pd.DataFrame(rows, columns=["applies to", "attribute", "weight", "factor"])

    def priors(self, party_state: PartyState) -> np.ndarray:
        """Each party's chance of failing by itself, with contagion taken out; 1 for a defaulter."""
        weights = np.array([self.weights_.get(key, 0) for key in OF_PARTIES])
        own = refitted(own_terms(party_state), weights)
        return np.where(party_state.at_risk, own, party_state.failed)

    def edges(self, snapshot: Snapshot, party_state: PartyState) -> pd.DataFrame:
        """The edges along which failure passes from `source` to `target`, positions of parties.

        `probability` is the chance that the source's default, past or within the horizon, brings
        the target down within the horizon. `if_failed_now` is the chance were it to fail today.
        `tie` is a row of `snapshot.ties`, and `forward` whether the edge runs as the tie does.
        """
        *_, edges, hazard, sudden = self._hazards(snapshot, party_state)
        table = pd.DataFrame(edges._asdict())
        table.insert(2, "probability", -np.expm1(-hazard))
        table["if_failed_now"] = -np.expm1(-sudden)
        return table[_worth_keeping(edges, sudden)].reset_index(drop=True)

    def features(
        self,
        snapshot: Snapshot,
        party_state: PartyState,
        db: "Database | None" = None,
        around: bool = True,
    ) -> pd.DataFrame:
        """Each party's contagion features and, if `around`, the risk among its neighbours.

        With `db`, messages are passed in Neo4j. On loops these figures run high, so show
        users `contagion` instead.
        """
        edges, hazard = self._carrying(snapshot, party_state)
        incoming = messages.incoming_hazard(
            edges.source, edges.target, hazard, self._seeds(party_state), db
        )
        paid = snapshot.ties["payment"].to_numpy(bool)[edges.tie]
        origins = {
            "contagion": True,
            "contagion from defaulters": party_state.failed[edges.source],
            "contagion from customers": paid & edges.forward,
            "contagion from suppliers": paid & ~edges.forward,
            "contagion through links": ~paid,
        }
        columns = {
            name: 1 - np.exp(-np.bincount(edges.target, incoming * chosen, len(party_state.prior)))
            for name, chosen in origins.items()
        }
        columns = {"cascade pd": either(self.priors(party_state), columns["contagion"])} | columns
        if around:
            every_edge = Edges.of(snapshot, party_state, self.stable_only)
            columns |= risk_around(snapshot, party_state, every_edge)
        return pd.DataFrame(columns, index=snapshot.parties.index, dtype=float).round(DECIMALS)

    def own_shares(self, snapshot: Snapshot, party_state: PartyState) -> pd.Series:
        """The share of each party's cascade pd that is its own risk, by its id."""
        edges, hazard = self._carrying(snapshot, party_state)
        incoming = messages.incoming_hazard(
            edges.source, edges.target, hazard, self._seeds(party_state)
        )
        own = self.priors(party_state)
        total = either(own, -np.expm1(-np.bincount(edges.target, incoming, len(own))))
        return pd.Series(own / total, snapshot.parties.index).round(DECIMALS)

    def contagion(self, snapshot: Snapshot, party_state: PartyState) -> np.ndarray:
        """The chance that others bring each party down, corrected for loops; 0 for a defaulter."""
        edges, hazard = self._carrying(snapshot, party_state)
        return brought_down(
            edges.source, edges.target, -np.expm1(-hazard), self._seeds(party_state)
        ).round(DECIMALS)

    def blame(
        self, snapshot: Snapshot, party_state: PartyState, parties: Sequence[int] | np.ndarray
    ) -> pd.DataFrame:
        """The counterparties behind the risk of `parties` (positions), largest first.

        `share` splits a party's cascade pd in proportion to hazard; what its rows leave of 1 is
        its own risk. `counterparty_pd` is the counterparty's cascade pd, corrected for loops.
        """
        edges, hazard = self._carrying(snapshot, party_state)
        probability, seeds = -np.expm1(-hazard), self._seeds(party_state)
        incoming = messages.incoming_hazard(edges.source, edges.target, hazard, seeds)
        rows = np.flatnonzero(np.isin(edges.target, parties) & (incoming > 0))
        party, counterparty = edges.target[rows], edges.source[rows]
        total = np.bincount(party, incoming[rows])[party] - np.log1p(
            -self.priors(party_state)[party]
        )
        chance = propagate(edges.source, edges.target, probability, seeds)
        table = {
            "party": party,
            "counterparty": counterparty,
            "tie": edges.tie[rows],
            "forward": edges.forward[rows],
            "probability": probability[rows],
            "counterparty_pd": chance[counterparty],
            "share": incoming[rows] / total,
        }
        ranked = pd.DataFrame(table).round(DECIMALS)
        return ranked.sort_values(
            ["party", "share", "tie"], ascending=[True, False, True], ignore_index=True
        )

    def to_state(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("weights", "seeds", "stable_only")}
        weights = [[*key, weight] for key, weight in self.weights_.items()]
        return {"settings": settings, "weights": weights} | {
            part: [[name, asdict(scale)] for name, scale in named.items()]
            for part, named in self.scales_._asdict().items()
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Cascade":
        cascade = cls(**state["settings"])
        cascade.weights_ = {
            (applies_to, attribute): weight for applies_to, attribute, weight in state["weights"]
        }
        cascade.scales_ = Scales(
            *({name: RankScale(**ranks) for name, ranks in state[part]} for part in Scales._fields)
        )
        return cascade

    def _seeds(self, party_state: PartyState) -> np.ndarray:
        return (
            self.priors(party_state) if self.seeds == "scores" else party_state.failed.astype(float)
        )

    def _hazards(self, snapshot: Snapshot, party_state: PartyState) -> _Hazards:
        """The latest answer is kept, since scoring asks about one date several times."""
        if (known := self._latest) and known.snapshot is snapshot and known.state is party_state:
            return known
        edges = Edges.of(snapshot, party_state, self.stable_only)
        edges = edges.where(np.full(len(edges.tie), self.contagious))
        tie_terms = terms.tie_terms(snapshot.ties, party_state, edges, self.scales_)
        parts = tie_terms, terms.timing_terms(party_state, edges, self.scales_)
        tie, timing = (terms.weighted(part, self.weights_, len(edges.tie)) for part in parts)
        hazards = terms.hazard_of(tie + timing), terms.hazard_of(tie + timing.clip(0))
        self._latest = found = _Hazards(snapshot, party_state, edges, *hazards)
        return found

    def _carrying(self, snapshot: Snapshot, party_state: PartyState) -> tuple[Edges, np.ndarray]:
        """The edges that carry more than a negligible hazard today, and their hazards."""
        *_, edges, hazard, _ = self._hazards(snapshot, party_state)
        # A defaulter's edge is sure to be tried, where another's is only now and then.
        kept = _worth_keeping(edges, hazard * np.where(party_state.failed[edges.source], 10, 1))
        return edges.where(kept), hazard[kept]


def on_ties_that_matter(cases: Sequence[Case]) -> Cascade:
    """A cascade from known defaulters, on stable ties alone unless the others clearly tell more.

    One-off payments are many, and blur what the lasting ties show. Where the stable ties show no
    contagion, every tie stays.
    """
    ways = [False] if all(case.snapshot.ties["kept"].all() for case in cases) else [False, True]
    fitted = side_by_side(lambda way: Cascade(seeds="defaults", stable_only=way).fit(cases), ways)
    every, stable = fitted[0], fitted[-1]
    enough = stable.contagious and stable.loss_ < every.loss_ + fitting.CONVINCING
    return stable if enough else every


def _worth_keeping(edges: Edges, hazard: np.ndarray) -> np.ndarray:
    """Which edges to keep. A party with many keeps weaker ones, since small hazards add up."""
    kept = hazard * np.bincount(edges.target)[edges.target] >= NEGLIGIBLE
    if kept.sum() > MOST_EDGES:
        kept[np.argsort(np.where(kept, -hazard, 0), kind="stable")[MOST_EDGES:]] = False
    return kept
