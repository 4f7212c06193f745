"""The network's features for rows: from a snapshot, from priors, and from the cascade."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.attributes import MONTHS_LEFT
from riskgraph.features.history import delinquency
from riskgraph.keys import within
from riskgraph.moments import DAY, DAYS_PER_MONTH, end_of
from riskgraph.network import cascade as cascades
from riskgraph.network import neighbour_names
from riskgraph.network.cascade import Cascade, Case, PartyState
from riskgraph.network.communities.leiden import degrees, hubs
from riskgraph.network.contagion.likelihood import MATURING
from riskgraph.network.contagion.summaries import RECENT_MONTHS
from riskgraph.network.neighbours import Neighbours
from riskgraph.network.party_features import FEATURE_GROUPS, group_of
from riskgraph.network.propagation.pairs import either
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.neighbours import party_attributes
from riskgraph.pipeline.own_risk import before_maturity, open_share
from riskgraph.pipeline.priors import FOLDS, Priors
from riskgraph.pipeline.view import BookView, Date
from riskgraph.store.connection import Database
from riskgraph.threads import QUERIES_AT_ONCE, side_by_side
from riskgraph.timeline.loan_status import UNLABELLED

BORROWER, CASCADE_PD = "borrower", "cascade pd"
Result = TypeVar("Result")
NOBODY = pd.Series(index=pd.Index([], dtype="str"), dtype="datetime64[s]")


@dataclass(frozen=True)
class CascadeInputs:
    """The source of what the cascade starts from: ties, priors and defaults on any date.

    Attributes
    ----------
    traits
        The features of `[network] traits`, which edge probabilities may depend on.
    outcomes
        In a book without dates, the outcomes that may be seen, by borrower.
    safe_hubs
        Whether a hub that has never borrowed is taken never to fail.
    safe_strangers
        Whether every such party is, which makes the cascade one of debtors alone.
    """

    view: BookView
    rule: EdgeRule
    priors: Priors
    traits: list[str]
    outcomes: pd.Series
    safe_hubs: bool = True
    safe_strangers: bool = False

    def at(self, date: Date, blind_to: int | None = None) -> tuple[Snapshot, PartyState]:
        """The snapshot on a date, with each party's prior and default status.

        No outcome of a borrower in the fold `blind_to` is used.
        """
        view = self.view
        snapshot, months = _with_defaults(view, self.rule, date)
        parties = snapshot.parties.index
        rows, own = view.open_loans(date)
        values = own.values.reindex(columns=self.priors.columns)
        prior = self.priors.by_borrower(rows["borrower"], values, blind_to).reindex(parties)
        traits = own.values.reindex(columns=self.traits)
        traits = traits.groupby(rows["borrower"]).max().reindex(parties)
        traits["is a borrower"], traits["prior"] = prior.notna().astype(float), prior
        if view.settings.default is not None and view.visibility.outcomes:
            traits["delinquency"] = delinquency(view.book, parties, end_of(date), view.settings)
        if not view.status.dated:
            months = self._known_failures(parties, blind_to)
        silent = (snapshot.parties["silent"] & prior.isna()).to_numpy()
        prior = prior.fillna(self.priors.rate(blind_to)).to_numpy()
        state = PartyState(prior, months, traits, silent=silent)
        return snapshot, replace(state, safe=self._safe(snapshot)) if self.safe_hubs else state

    def known_outcomes(self, parties: pd.Index, state: PartyState) -> np.ndarray:
        """1 for a party that defaulted lately, 0 for a borrower known to be sound, else NaN."""
        if not (self.view.status.dated and self.view.visibility.outcomes):
            return self.outcomes.reindex(parties).to_numpy(float)
        sound = (state.traits["is a borrower"] > 0) & ~state.failed
        return np.select([state.failed_months <= RECENT_MONTHS, sound], [1, 0], np.nan)

    def _safe(self, snapshot: Snapshot) -> np.ndarray:
        parties, loans = snapshot.parties.index, self.view.book.loans
        borrowers = loans["borrower"][~(loans["opened"] >= end_of(snapshot.date))]
        lent_to = within(parties, borrowers)
        if self.safe_strangers or lent_to.all():
            return ~lent_to
        return ~lent_to & hubs(snapshot.ties, len(parties))

    def _known_failures(self, parties: pd.Index, blind_to: int | None) -> np.ndarray:
        failed = (self.outcomes.reindex(parties) == 1).to_numpy()
        return np.where(failed & (self.priors.folds(parties) != blind_to), 0.0, np.nan)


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
    """

    rule: EdgeRule
    priors: Priors
    traits: list[str]
    cascade: Cascade
    blind: list[Cascade]
    neighbours: Neighbours = field(default_factory=Neighbours)
    safe_hubs: bool = True
    horizon: int = 0

    @classmethod
    def fit(
        cls,
        view: BookView,
        rule: EdgeRule,
        rows: pd.DataFrame,
        values: pd.DataFrame,
        label: np.ndarray,
        unfitted: Cascade | None = None,
        directions: Mapping[str, str] | None = None,
        neighbours: Neighbours | None = None,
        trial: "Contagion | None" = None,
    ) -> Self:
        """Learn from the rows whose `label` is given; `values` are their own features.

        The priors keep to the `directions` of those. A refit keeps the choices of its `trial`.
        """
        neighbours, dated = neighbours or Neighbours(), view.status.dated
        start, weight = trial.cascade if trial else None, rows["weight"]
        stable_only, directions = start and start.stable_only, directions or {}
        rising = directions.get(MONTHS_LEFT) not in ("descending", "none")
        horizon = view.settings.model.horizon_months if rising else 0
        rows = rows.assign(label=label, open_share=open_share(values, horizon))
        # A prior is the borrower's, over the whole horizon. A loan that matures shows part of it.
        weight = weight * rows["open_share"].mask(label == 1, 1)
        if dated and view.visibility.outcomes:
            shares, stable_only = _own_shares(view, rule, rows, stable_only)
            weight = weight * shares
        unfitted = replace(unfitted or Cascade(stable_only=bool(stable_only)))
        lasting = values.drop(columns=[MONTHS_LEFT] if horizon else [], errors="ignore")
        ways = {name: way for name, way in directions.items() if name in lasting}
        priors = Priors.fit(rows.assign(weight=weight), lasting, label, view.seed, dated, ways)
        traits = _traits(view, values)
        inputs = CascadeInputs(view, rule, priors, traits, outcomes_seen(view, rows, label))
        known = label != UNLABELLED
        rows, values = rows[known], values[known]
        if dated:
            cases = for_snapshots(rows, partial(_dated_case, inputs, values))
            cascade = unfitted.fit(cases, start)
            return cls(rule, priors, traits, cascade, [], neighbours, horizon=horizon)
        fold = priors.folds(rows["borrower"])
        fold_inputs = [inputs.at(view.date, number) for number in range(FOLDS)]
        cases = [_case(*fold_inputs[number], rows[fold == number]) for number in range(FOLDS)]
        blind = side_by_side(
            lambda k: _blind_cascade(inputs, fold_inputs[k], rows, fold, k), range(FOLDS)
        )
        return cls(rule, priors, traits, unfitted.fit(cases, start), blind, neighbours)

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
            measured = inputs.view.network.snapshot(date, inputs.rule, _failed(inputs.view, date))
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
        if not any(cascade.contagious for cascade in [self.cascade, *self.blind]):
            return features.assign(**{CASCADE_PD: 0.0})
        if self.blind:
            return features
        prior = self.priors.by_row(borrowers, values)
        own = self.cascade.priors(PartyState(prior, np.full(len(prior), np.nan), features[[]]))
        chance, power = (
            either(own, features["contagion"].to_numpy()),
            self.cascade.weights_.get(MATURING, 0),
        )
        chance = before_maturity(chance, values, self.horizon, power)
        return features.assign(**{CASCADE_PD: chance.round(cascades.DECIMALS)})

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
        )


def outcomes_seen(view: BookView, rows: pd.DataFrame, label: np.ndarray) -> pd.Series:
    """The outcomes by borrower that a book without dates may use; missing where it may not."""
    known = (label != UNLABELLED) & (not view.status.dated)
    outcomes = pd.Series(label[known]).groupby(rows["borrower"][known].to_numpy()).max()
    return outcomes.where(np.full(len(outcomes), view.visibility.outcomes))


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


def _traits(view: BookView, values: pd.DataFrame) -> list[str]:
    named, numbers = view.settings.network.traits, values.select_dtypes("number").columns
    for name in named:
        if name not in numbers:
            raise InputError(
                f"[network] traits names {name!r}, which is not a feature that holds numbers."
                f"{nearest(name, numbers)}"
            )
    return list(dict.fromkeys(named))


def _failed(view: BookView, date: Date) -> pd.Series:
    timed = view.status.dated and view.visibility.outcomes
    return view.status.failed(date) if date is not None and timed else NOBODY


def _with_defaults(view: BookView, rule: EdgeRule, date: Date) -> tuple[Snapshot, np.ndarray]:
    """The snapshot, and the months since each party's dated default, if it may be seen."""
    failed = _failed(view, date)
    snapshot = view.network.snapshot(date, rule, failed, featured=False)
    if date is None:
        return snapshot, np.full(len(snapshot.parties), np.nan)
    days = (date - failed.reindex(snapshot.parties.index)) / DAY
    return snapshot, (days / DAYS_PER_MONTH).to_numpy(float)


def _own_shares(
    view: BookView, rule: EdgeRule, rows: pd.DataFrame, stable_only: bool | None
) -> tuple[pd.Series, bool]:
    """The share of each labelled row's risk that is its own, by a rough cascade; else 1.

    A firm that has just lost its main customer says little about own risk, whether it then fails
    or not. Weighing rows by this share keeps such defaults from blurring the priors.
    Also says whether that cascade keeps to stable ties, which it chooses unless it is told.
    """
    known = rows[rows["label"] != UNLABELLED]
    rate = known["label"].mean()

    def around_defaulters(date: Date, part: pd.DataFrame) -> Case:
        snapshot, months = _with_defaults(view, rule, date)
        state = PartyState(np.full(len(months), rate), months, snapshot.parties[[]])
        hit = state.failed[snapshot.ties["source"]] | state.failed[snapshot.ties["target"]]
        return _case(replace(snapshot, ties=snapshot.ties[hit]), state, part)

    cases = for_snapshots(known, around_defaulters)
    if stable_only is None:
        rough = cascades.on_ties_that_matter(cases)
    else:
        rough = Cascade(seeds="defaults", stable_only=stable_only).fit(cases)
    shares = [
        part["borrower"].map(rough.own_shares(case.snapshot, case.state))
        for (_, part), case in zip(by_snapshot(known), cases, strict=True)
    ]
    return pd.concat(shares).reindex(rows.index).fillna(1), rough.stable_only


def _case(snapshot: Snapshot, state: PartyState, rows: pd.DataFrame) -> Case:
    borrowers = rows.groupby("borrower", sort=False)[["label", "open_share"]].max()
    label, share = (column for _, column in borrowers.reindex(snapshot.parties.index).items())
    return Case(snapshot, state, label.fillna(UNLABELLED).to_numpy(int), share.fillna(1).to_numpy())


def _dated_case(
    inputs: CascadeInputs, values: pd.DataFrame, date: Date, rows: pd.DataFrame
) -> Case:
    snapshot, state = inputs.at(date)
    if inputs.view.status.monitoring:
        return _case(snapshot, state, rows)
    # An applicant's loan comes after the snapshot, yet its prior is the risk to be explained.
    own = inputs.priors.by_borrower(rows["borrower"], values.loc[rows.index])
    own = own.reindex(snapshot.parties.index)
    prior = np.where(own.isna(), state.prior, own)
    return _case(
        snapshot, replace(state, prior=prior, silent=state.silent & own.isna().to_numpy()), rows
    )


def _blind_cascade(
    inputs: CascadeInputs,
    seen: tuple[Snapshot, PartyState],
    rows: pd.DataFrame,
    fold: np.ndarray,
    blind_to: int,
) -> Cascade:
    """A cascade that never sees an outcome of the fold `blind_to`.

    It is fitted on the other folds, each of which is in turn hidden and then predicted.
    """
    snapshot, state = seen
    party_fold = inputs.priors.folds(snapshot.parties.index)
    cases = []
    for number in set(range(FOLDS)) - {blind_to}:
        months = np.where(party_fold == number, np.nan, state.failed_months)
        cases.append(_case(snapshot, replace(state, failed_months=months), rows[fold == number]))
    return Cascade().fit(cases)
