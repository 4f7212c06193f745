"""The network's features for rows: from a snapshot, from priors, and from the cascade."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.special import logit

from riskgraph.keys import within
from riskgraph.models.ensemble.members import Member
from riskgraph.models.ensemble.vote import Vote
from riskgraph.network import cascade as cascades
from riskgraph.network import neighbour_names
from riskgraph.network.cascade import Cascade
from riskgraph.network.communities.leiden import degrees
from riskgraph.network.contagion.likelihood import MATURING, PIVOT, PRIOR_LEVEL, PRIOR_SLOPE
from riskgraph.network.neighbours import Neighbours
from riskgraph.network.party_features import FEATURE_GROUPS, group_of
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.cascade_inputs import CascadeInputs, visible_defaults
from riskgraph.pipeline.neighbours import party_attributes
from riskgraph.pipeline.own_risk import OwnRisk
from riskgraph.pipeline.priors import Priors
from riskgraph.pipeline.view import BookView, Date
from riskgraph.store.connection import Database
from riskgraph.threads import QUERIES_AT_ONCE, side_by_side

BORROWER, CASCADE_PD = "borrower", "cascade pd"
Result = TypeVar("Result")


@dataclass(frozen=True)
class Contagion:
    """All that is learned about the network.

    Attributes
    ----------
    blind
        In a book without dates, a cascade for each fold of borrowers that saw none of the fold's
        outcomes. A borrower with an outcome gets its features from that one.
    safe_hubs
        As in `CascadeInputs`.
    horizon
        In months; 0 if `cascade pd` takes no account of when a loan matures.
    balanced
        How `adding_up_to` hands the contribution of `cascade pd` back.
    """

    rule: EdgeRule
    priors: Priors
    traits: list[str]
    cascade: Cascade
    blind: list[Cascade]
    neighbours: Neighbours = field(default_factory=Neighbours)
    safe_hubs: bool = True
    horizon: int = 0
    balanced: bool = True

    def inputs(self, view: BookView, outcomes: pd.Series) -> CascadeInputs:
        return CascadeInputs(view, self.rule, self.priors, self.traits, outcomes, self.safe_hubs)

    def party_features(
        self,
        inputs: CascadeInputs,
        date: Date,
        db: Database | None = None,
        groups: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """The features of each party that has a tie. With `db`, Neo4j does the sums.

        If `groups` are given, other features may be left out.
        """
        snapshot, state = inputs.at(date)
        risky = groups is None or cascades.AROUND in groups
        risk = self.cascade.features(snapshot, state, db, risky)
        parties, fold = snapshot.parties.index, np.full(len(snapshot.parties), -1)
        if len(inputs.outcomes):
            fold = np.where(within(parties, inputs.outcomes.index), self.priors.folds(parties), -1)
        for number, cascade in enumerate(self.blind):
            blind = cascade.features(*inputs.at(date, number), db, risky)
            risk[fold == number] = blind[fold == number]
        features, neighbours = [risk], self.neighbours_in(groups)
        if neighbours.names:
            attributes = party_attributes(inputs.view, date, parties, list(neighbours.scales))
            outcomes = inputs.known_outcomes(parties, state)
            features.append(neighbours.features(snapshot, attributes, outcomes, fold, db))
        if groups is None or FEATURE_GROUPS.keys() & groups:
            measured = inputs.view.network.snapshot(
                date, inputs.rule, visible_defaults(inputs.view, date)
            )
            features.insert(0, measured.parties.drop(columns="community"))
        return pd.concat(features, axis=1)[degrees(snapshot.ties, len(parties)) > 0]

    def neighbours_in(self, groups: Collection[str] | None) -> Neighbours:
        """The features of neighbours that belong to these groups, or all."""
        names = self.neighbours.names
        return self.neighbours.only([n for n in names if not groups or network_group(n) in groups])

    def with_own_risk(self, features: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
        """Finish the features that `for_rows` gave, with the rows' own `values`.

        A row's `cascade pd` starts from its own prior, as an applicant may have no loan or tie in
        the snapshot. Where no contagion was found it is 0, lest own risk pass for the network's.
        """
        borrowers, features = features[BORROWER], features.drop(columns=BORROWER)
        if self.own_risk.given and self.own_risk.contagious:
            return features
        log_odds = logit(self.priors.by_row(borrowers, values))
        chance = self.own_risk.from_prior(log_odds, values, features["contagion"].to_numpy())
        return features.assign(**{CASCADE_PD: chance})

    @cached_property
    def own_risk(self) -> OwnRisk:
        """The priors and the cascade's refit of them, as plain data."""
        priors, weights = self.priors, self.cascade.weights_
        rates = logit(np.clip(priors.rates, 1e-9, 1 - 1e-9)).tolist()
        members = [each or Member(rate) for each, rate in zip(priors.members, rates, strict=True)]
        level, slope = (weights.get(key, 0) for key in (PRIOR_LEVEL, PRIOR_SLOPE))
        return OwnRisk(
            vote=Vote.of(priors.ranks, members),
            seed=priors.seed,
            intercept=PIVOT + level - slope * PIVOT,
            slope=float(slope),
            contagious=any(each.contagious for each in [self.cascade, *self.blind]),
            given=bool(self.blind),
            decimals=cascades.DECIMALS,
            horizon=self.horizon,
            power=weights.get(MATURING, 0.0),
            balanced=self.balanced,
        )

    def to_state(self) -> dict[str, Any]:
        return {
            "rule": self.rule.to_state(),
            "priors": self.priors.to_state(),
            "ages": self.traits,
            "cascade": self.cascade.to_state(),
            "blind": [cascade.to_state() for cascade in self.blind],
            "neighbours": self.neighbours.to_state(),
            "safe_hubs": self.safe_hubs,
            "horizon": self.horizon,
            "balanced": self.balanced,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            EdgeRule.from_state(state["rule"]),
            Priors.from_state(state["priors"]),
            state["ages"],
            Cascade.from_state(state["cascade"]),
            [Cascade.from_state(cascade) for cascade in state["blind"]],
            Neighbours.from_state(state["neighbours"]),
            state["safe_hubs"],
            state["horizon"],
            state["balanced"],
        )


def by_snapshot(rows: pd.DataFrame) -> list[tuple[Date, pd.DataFrame]]:
    """The rows grouped by the date of the snapshot that they see, oldest first."""
    parts = rows.groupby("snapshot", dropna=False)
    return [(None if pd.isna(date) else date, part) for date, part in parts]


def for_snapshots(rows: pd.DataFrame, work: Callable[[Date, pd.DataFrame], Result]) -> list[Result]:
    """The result of `work` on each snapshot's date and the rows that see it, oldest first."""
    return side_by_side(lambda seeing: work(*seeing), by_snapshot(rows), QUERIES_AT_ONCE)


def for_rows(borrowers: pd.Series, parties: pd.DataFrame) -> pd.DataFrame:
    """Party features for rows, to be finished by `Contagion.with_own_risk`.

    A borrower without a tie has a degree and a contagion of 0, and nothing else.
    """
    features = parties.reindex(borrowers).set_axis(borrowers.index)
    none = [
        name for name in features if network_group(name) == "degree" or name.startswith("contagion")
    ]
    return features.fillna(dict.fromkeys(none, 0.0)).assign(**{BORROWER: borrowers})


def network_group(column: str) -> str:
    """The group of a party feature, by which validation keeps or drops it."""
    try:
        return neighbour_names.group_of(column) or group_of(column)
    except KeyError:
        return cascades.group_of(column)
