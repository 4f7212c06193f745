"""Learning the priors and the cascade from the rows of a sample."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.attributes import MONTHS_LEFT
from riskgraph.network import cascade as cascades
from riskgraph.network.cascade import Cascade, Case, PartyState
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.cascade_inputs import CascadeInputs, outcomes_seen, with_defaults
from riskgraph.pipeline.contagion import Contagion, by_snapshot, for_snapshots
from riskgraph.pipeline.directions import among
from riskgraph.pipeline.own_risk import open_share
from riskgraph.pipeline.priors import FOLDS, Priors
from riskgraph.pipeline.view import BookView, Date
from riskgraph.threads import side_by_side
from riskgraph.timeline.loan_status import UNLABELLED


def fit_contagion(
    view: BookView,
    rule: EdgeRule,
    rows: pd.DataFrame,
    values: pd.DataFrame,
    directions: Mapping[str, str],
    trial: Cascade | None = None,
    unfitted: Cascade | None = None,
) -> Contagion:
    """Learn from the `rows` that have a label; `values` are their own features.

    The priors keep to the `directions` of those. A refit keeps the choices of its `trial`.
    """
    rising = directions.get(MONTHS_LEFT) not in ("descending", "none")
    horizon = view.settings.model.horizon_months if rising else 0
    rows, label = rows.assign(open_share=open_share(values, horizon)), rows["label"].to_numpy()
    # A prior is the borrower's, over the whole horizon. A loan that matures shows part of that.
    weight = rows["weight"] * rows["open_share"].mask(label == 1, 1)
    dated, stable_only = view.status.dated, trial.stable_only if trial else None
    if dated and view.visibility.outcomes:
        shares, stable_only = _own_shares(view, rule, rows, stable_only)
        weight = weight * shares
    lasting = values.drop(columns=[MONTHS_LEFT] if horizon else [], errors="ignore")
    ways = among(directions, lasting.columns)
    priors = Priors.fit(rows.assign(weight=weight), lasting, label, view.seed, dated, ways)
    traits = _traits(view, values)
    inputs = CascadeInputs(view, rule, priors, traits, outcomes_seen(view, rows, label))
    rows, blind = rows[label != UNLABELLED], []
    if dated:
        cases = for_snapshots(rows, partial(_dated_case, inputs, values))
    else:
        fold, each = priors.folds(rows["borrower"]), range(FOLDS)
        seen = [inputs.at(view.date, k) for k in each]
        cases = [_case(*seen[k], rows[fold == k]) for k in each]
        blind = side_by_side(lambda k: _blind_cascade(inputs, seen[k], rows, fold, k), each)
    cascade = replace(unfitted or Cascade(stable_only=bool(stable_only))).fit(cases, trial)
    return Contagion(rule, priors, traits, cascade, blind, horizon=horizon)


def _traits(view: BookView, values: pd.DataFrame) -> list[str]:
    named, numbers = view.settings.network.traits, values.select_dtypes("number").columns
    for name in named:
        if name not in numbers:
            raise InputError(
                f"[network] traits names {name!r}, which is not a feature that holds numbers."
                f"{nearest(name, numbers)}"
            )
    return list(dict.fromkeys(named))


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
        snapshot, months = with_defaults(view, rule, date)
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
    silent = state.silent & own.isna().to_numpy()
    return _case(snapshot, replace(state, prior=prior, silent=silent), rows)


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
