"""The terms that make up an edge's probability.

A tie is two edges, since either party's failure can hurt the other. An edge's *hazard* is the
exponential of a weighted sum of terms, and its probability is 1 - exp(-hazard). So the hazards of
parallel edges add up.

The names of terms are the keys of saved models. Add new ones freely, but never reword one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.network.contagion.party_state import PartyState
from riskgraph.network.snapshot import Snapshot

Key = tuple[str, str]

EVERY, PAYMENT, TIMING = "every tie", "payment tie", "timing"
CUSTOMER, SUPPLIER = "lost customer", "lost supplier"
FORWARD, BACKWARD = "link, source fails", "link, target fails"
VICTIM, UNFAILED = "party at risk", "counterparty not in default"
LEVEL, SHARE = "level", "share of the party's trade, per doubling"
PENDING: Key = (TIMING, "counterparty not yet in default")
FADING: Key = (TIMING, "per month since the default")
DOUBLING = np.log(2)


class Belief(NamedTuple):
    """A weight's Bayesian prior: a normal distribution, cut off at `most` and at `least`."""

    mean: float
    deviation: float
    most: float = np.inf
    least: float = -np.inf


# One-off payments swell a party's trade, and so make its lasting ties' shares look small.
DILUTED = Belief(-0.3, 0.3)
# The shares of its trade past which a party's losses may hurt more, and how long one is felt.
THRESHOLDS, FELT_MONTHS = (0.1, 0.2, 0.3, 0.5), 12
# The traits that measure a party's own risk, more of which never softens a blow.
RISKS = ("prior", "delinquency")
# A loss takes months to be felt, so its effect may fade late, but must fade after a year.
LATER_FADING = {
    3: Belief(-0.04, 0.08, most=0),
    6: Belief(-0.07, 0.08, most=0),
    12: Belief(-0.06, 0.05, most=-0.05),
}


class Term(NamedTuple):
    """One input to the hazard: its name, its `values` on the edges `rows`, and its prior."""

    key: Key
    rows: np.ndarray
    values: np.ndarray
    belief: Belief


class Edges(NamedTuple):
    """Failure passes from `source` to `target`, along `tie` or, unless `forward`, against it."""

    source: np.ndarray
    target: np.ndarray
    tie: np.ndarray
    forward: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, state: PartyState, stable_only: bool) -> "Edges":
        """Every edge into a party that may yet fail."""
        ties = snapshot.ties
        if len(state.prior) != len(snapshot.parties):
            raise ValueError("The party state must have a row for each party of the snapshot.")
        one, other = ties["source"].to_numpy(np.int64), ties["target"].to_numpy(np.int64)
        tie = np.flatnonzero((one != other) & (ties["kept"].to_numpy(bool) | (not stable_only)))
        source, target = np.append(one[tie], other[tie]), np.append(other[tie], one[tie])
        edges = cls(source, target, np.tile(tie, 2), np.repeat([True, False], len(tie)))
        return edges.where(state.at_risk[target])

    def where(self, chosen: np.ndarray) -> "Edges":
        return Edges(*(column[chosen] for column in self))

    def shares(self, ties: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The tie's share of the target's trade, and of the source's."""
        inflow, outflow = (
            ties[name].to_numpy(float)[self.tie] for name in ("inflow_share", "outflow_share")
        )
        return np.where(self.forward, inflow, outflow), np.where(self.forward, outflow, inflow)


@dataclass(frozen=True)
class RankScale:
    """A scale from -1 for the lowest value to 1 for the highest, which no outlier upsets."""

    values: list[float]
    ranks: list[float]

    @classmethod
    def learn(cls, samples: pd.DataFrame) -> dict[str, "RankScale"]:
        """A scale for each column that varies."""
        scales = {}
        for name in sorted(samples):
            sample = samples[name].to_numpy(float, na_value=np.nan)
            sample = np.sort(sample[np.isfinite(sample)])
            if len(sample) and sample[0] < sample[-1]:
                values = np.unique(sample[np.linspace(0, len(sample) - 1, 21).astype(int)])
                twice = np.searchsorted(sample, values) + np.searchsorted(sample, values, "right")
                scales[name] = cls(values.tolist(), (twice / len(sample) - 1).tolist())
        return scales

    def __call__(self, values: pd.Series) -> np.ndarray:
        return np.interp(values.to_numpy(float, na_value=np.nan), self.values, self.ranks)


class Scales(NamedTuple):
    """The scales of parties' traits, by name, and of links' weights, by kind."""

    traits: dict[str, RankScale]
    links: dict[str, RankScale]

    @classmethod
    def learn(cls, traits: pd.DataFrame, links: pd.DataFrame) -> "Scales":
        by_kind: dict[str, RankScale] = {}
        for kind, rows in links.groupby("kind"):
            by_kind |= RankScale.learn(rows[["weight"]].set_axis([kind], axis=1))
        return cls(RankScale.learn(traits), by_kind)


def tie_terms(
    ties: pd.DataFrame, state: PartyState, edges: Edges, scales: Scales
) -> Iterator[Term]:
    """The terms of an edge whose source fails today."""
    paid = ties["payment"].to_numpy(bool)[edges.tie]
    every = np.arange(len(paid))
    yield _term(EVERY, LEVEL, every, 1, Belief(-2, 1.5))
    inside = ties["same_community"].to_numpy(float)[edges.tie]
    yield _term(EVERY, "in different communities", every, 1 - inside, Belief(0, 0.5))
    payments, rows = edges.where(paid), every[paid]
    yield from _payment_terms(ties, payments, rows)
    stable = _stable_trade(ties, state, payments)
    diluted = _doublings(stable, 0.8)
    yield _term(VICTIM, "stable part of its trade, per doubling", rows, diluted, DILUTED)
    yield from _threshold_terms(ties, state, payments, rows, stable)
    yield from _link_terms(ties, edges.where(~paid), every[~paid], scales)
    yield from _trait_terms(VICTIM, state, edges.target, every, scales, 0.3)


def timing_terms(state: PartyState, edges: Edges, scales: Scales) -> Iterator[Term]:
    """The terms for when the source fails: a past default fades, and a future one may come late."""
    months = state.failed_months[edges.source]
    past, pending = np.flatnonzero(~np.isnan(months)), np.flatnonzero(np.isnan(months))
    yield _term(*PENDING, pending, 1, Belief(-1, 0.7, most=0))
    silent = np.broadcast_to(state.silent, len(state.prior))[edges.source[pending]]
    yield _term(TIMING, "counterparty has stopped paying", pending, silent, Belief(0.5, 0.7))
    yield from _trait_terms(UNFAILED, state, edges.source[pending], pending, scales, 0.6)
    yield _term(*FADING, past, months[past], Belief(-0.03, 0.08, most=0))
    for after, belief in LATER_FADING.items():
        since = np.maximum(months[past] - after, 0)
        yield _term(TIMING, f"more, per month after {after}", past, since, belief)


def weighted(terms: Iterable[Term], weights: dict[Key, float], edges: int) -> np.ndarray:
    """The sum of the terms on each edge. One that was never learned counts for nothing."""
    total = np.zeros(edges)
    learned = (term for term in terms if term.key in weights)
    for _, on_same_rows in groupby(learned, lambda term: id(term.rows)):
        run = list(on_same_rows)
        total[run[0].rows] += sum(weights[term.key] * term.values for term in run)
    return total


def hazard_of(total: np.ndarray) -> np.ndarray:
    """The hazard for a weighted sum of terms, capped only to prevent overflow."""
    return np.exp(np.minimum(total, 5))


def _payment_terms(ties: pd.DataFrame, edges: Edges, rows: np.ndarray) -> Iterator[Term]:
    own_share, their_share = edges.shares(ties)
    share = _doublings(own_share, 0.3)
    for side, chosen in ((CUSTOMER, edges.forward), (SUPPLIER, ~edges.forward)):
        mine, values = rows[chosen], share[chosen]
        yield _term(side, LEVEL, mine, 1, Belief(0, 1.5))
        yield _term(side, SHARE, mine, values, Belief(DOUBLING, 0.4))
        # Bends let the curve be a threshold, or level off, rather than a power.
        for bend in (0.05, 0.15, 0.3, 0.5):
            beyond = values - np.log2(bend / 0.3)
            word, clip = ("below", np.minimum) if bend < 0.3 else ("above", np.maximum)
            part = clip(beyond, 0)
            yield _term(side, f"more, per doubling {word} {bend:.0%}", mine, part, Belief(0, 0.5))

    def measure(name: str) -> np.ndarray:
        return ties[name].to_numpy(float)[edges.tie]

    for attribute, values, deviation in (
        ("share of the counterparty's trade, per doubling", _doublings(their_share, 0.3), 0.05),
        ("size against turnover, per doubling", _doublings(measure("size_ratio"), 0.2), 0.05),
        ("payments a month, per doubling", _doublings(measure("frequency"), 1), 0.08),
        ("age, per doubling", _doublings(measure("age_months") + 1, 18), 0.08),
        ("regularity, from none to full", measure("regularity") - 0.75, 0.4),
        ("stability, from none to full", measure("stability") - 0.75, 0.3),
    ):
        yield _term(PAYMENT, attribute, rows, values, Belief(0, deviation))
    yield _term(PAYMENT, "not kept by the edge rule", rows, 1 - measure("kept"), Belief(-1.2, 0.8))


def _threshold_terms(
    ties: pd.DataFrame, state: PartyState, edges: Edges, rows: np.ndarray, stable: np.ndarray
) -> Iterator[Term]:
    """Whether the tie's loss, with the target's other recent losses, passes each threshold.

    A firm may bear the loss of one customer and not of two. Losses are shares of the `stable`
    part of its trade, and fade.
    """
    share = np.minimum(np.nan_to_num(edges.shares(ties)[0]) / stable, 1)
    months = state.failed_months[edges.source]
    felt = np.nan_to_num(share * np.exp(-months / FELT_MONTHS))
    coming = np.where(np.isnan(months), share, 0)
    for side, chosen in ((CUSTOMER, edges.forward), (SUPPLIER, ~edges.forward)):
        mine, target = rows[chosen], edges.target[chosen]
        steep = np.square(np.bincount(target, felt[chosen])[target] + coming[chosen])
        steep *= steep * steep
        for threshold in THRESHOLDS:
            # A smooth step, which is 0 on the side where a large tie usually is.
            past = steep / (steep + threshold**6) - (threshold <= 0.3)
            attribute = f"recent losses add up past {threshold:.0%}"
            yield _term(side, attribute, mine, past, Belief(0, 1.5, least=0))


def _stable_trade(ties: pd.DataFrame, state: PartyState, edges: Edges) -> np.ndarray:
    """The share of the target's inflow (or outflow) that is not in other, unstable ties."""
    source, target = ties["source"].to_numpy(np.int64), ties["target"].to_numpy(np.int64)
    loose = ~ties["kept"].to_numpy(bool) & ~state.failed[source] & ~state.failed[target]
    others = []
    for end, name in ((target, "inflow_share"), (source, "outflow_share")):
        share = np.nan_to_num(ties[name].to_numpy(float)) * loose
        others.append((np.bincount(end, share)[end] - share)[edges.tie])
    return (1 - np.where(edges.forward, *others)).clip(0.05)


def _link_terms(
    ties: pd.DataFrame, edges: Edges, rows: np.ndarray, scales: Scales
) -> Iterator[Term]:
    """The terms of links. Each kind adjusts a shared level, which an unseen kind gets as it is."""
    links = ties[["kind", "weight", "stability"]].iloc[edges.tie]
    stability = links["stability"].to_numpy(float) - 1
    yield _term("link", "stability, from none to full", rows, stability, Belief(0, 0.3))
    for side, chosen in ((FORWARD, edges.forward), (BACKWARD, ~edges.forward)):
        yield _term(side, LEVEL, rows[chosen], 1, Belief(0, 1))
        for kind, places in links[chosen].groupby("kind").indices.items():
            yield _term(side, f"kind is {kind}", rows[chosen][places], 1, Belief(0, 1))
    for kind, scale in scales.links.items():
        chosen = (links["kind"] == kind).to_numpy()
        attribute = f"weight of {kind}, from middling to highest"
        yield _term("link", attribute, rows[chosen], scale(links["weight"][chosen]), Belief(0, 0.7))


def _trait_terms(
    whose: str,
    state: PartyState,
    party: np.ndarray,
    rows: np.ndarray,
    scales: Scales,
    deviation: float,
) -> Iterator[Term]:
    for name, scale in scales.traits.items():
        if name in state.traits:
            values = scale(state.traits[name])[party]
            belief = Belief(0, deviation, least=0 if name in RISKS else -np.inf)
            yield _term(whose, f"{name}, from middling to highest", rows, values, belief)


def _doublings(values: np.ndarray, usual: float) -> np.ndarray:
    return np.log2(np.clip(values / usual, 1e-5, 1e3))


def _term(
    applies_to: str, attribute: str, rows: np.ndarray, values: np.ndarray | float, belief: Belief
) -> Term:
    """A term whose missing values count as 0, the value of a typical edge."""
    column = np.broadcast_to(np.where(np.isnan(values), 0.0, values), rows.shape)
    return Term((applies_to, attribute), rows, column, belief)
