"""A saved model at work on the book as of a date."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.project import read_settings
from riskgraph.intake.settings import Settings
from riskgraph.keys import within
from riskgraph.models.ensemble.vote import Votes, median_member
from riskgraph.network.cache import ALL, TableCache
from riskgraph.pipeline.applications import application_model
from riskgraph.pipeline.cascade_inputs import CascadeInputs, outcomes_seen
from riskgraph.pipeline.columns import WHOLE, arrays, frame_of
from riskgraph.pipeline.contagion import Contagion, by_snapshot
from riskgraph.pipeline.decider import Decider
from riskgraph.pipeline.drivers import Drivers
from riskgraph.pipeline.explainer import Explainer
from riskgraph.pipeline.features import FACTOR_GROUP, network_features, uses_ties
from riskgraph.pipeline.network_tables import NetworkTables, parties_of, ties_and_blame
from riskgraph.pipeline.origination import ApplicationModel
from riskgraph.pipeline.overrides import with_overrides
from riskgraph.pipeline.own_risk import chance_of
from riskgraph.pipeline.pooling import pooled
from riskgraph.pipeline.reason_codes import check_reason_codes
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.stale_sources import refuse_stale_sources
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.store.connection import connect
from riskgraph.store.reading import check_unchanged, stored_tables
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import Position, position_of

RISK_GROUPS = {"cascade", "neighbourhood risk"}
BLAME = {
    **dict.fromkeys(["loan_id", "counterparty", "relation"], "str"),
    "in_default": "bool",
    **dict.fromkeys(["counterparty_pd", "probability", "share", "pd_part"], "float64"),
}
NO_BLAME = pd.DataFrame(columns=["row", *BLAME]).astype({"row": "int64", **BLAME})


class Voted(NamedTuple):
    """Some `rows`, their own features (`values`), the model's (`X`), and what it makes of them.

    `blamed` is the network's `blame` as each row sees it.
    """

    rows: pd.DataFrame
    values: pd.DataFrame
    X: pd.DataFrame
    blamed: pd.DataFrame
    votes: Votes
    drivers: Drivers

    def blame(self, probability: pd.Series) -> pd.DataFrame:
        """By row, its counterparties with their `pd_part`; none unless the model uses their risk.

        The pd is split as message passing splits the borrower's cascade pd.
        """
        found, row = self.blamed, self.blamed["row"].to_numpy()
        loans, part = self.rows["id"].array[row], found["share"] * probability.to_numpy()[row]
        return found.assign(loan_id=loans, pd_part=part)[list(BLAME)].set_axis(row)


@dataclass(frozen=True)
class Scorer:
    """Turns rows of the book into features, pds, decisions and reasons with a saved model.

    Attributes
    ----------
    settings
        Today's settings, for grades and losses. The view has those of training.
    shown
        The scorer whose date and network tables go with the scores, if not this one.
    outcomes
        In a book without dates, the outcomes that it may see, if not all.
    """

    model: SavedModel
    view: BookView
    settings: Settings
    shown: "Scorer | None" = None
    outcomes: pd.Series | None = None

    @classmethod
    def of(cls, model: SavedModel, view: BookView, settings: Settings) -> "Scorer":
        model.check_date(view.date)
        return cls(model, replace(view, visibility=model.visibility, trained=model.as_of), settings)

    def beside(self, model: SavedModel) -> "Scorer":
        """Another model at work on the same book."""
        if model.version == self.model.version:
            return self
        reading = model.reading(self.settings)
        view = replace(self.view, configured=reading, status=LoanStatus(self.view.book, reading))
        return Scorer.of(model, view, self.settings)

    @cached_property
    def status(self) -> LoanStatus:
        """The loans' status under today's settings, and not those of training."""
        status, sections = self.view.status, {"loans", "history", "default"}
        today, then = (
            each.model_dump(include=sections) for each in (self.settings, status.settings)
        )
        if today != then and self.model.target == "default":
            return LoanStatus(status.book, self.settings)
        return status

    @cached_property
    def position(self) -> Position:
        """The open loans on the as-of date."""
        return position_of(self.status)

    def open_rows(self) -> pd.DataFrame:
        """A row for each of the position's performing loans, in its order."""
        loans = self.view.book.loans.loc[self.position.performing.index]
        return self.view.rows(loans, self.view.date)

    def own_features(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The measured features that the model starts from."""
        own, measured = self.model.pipeline.own, self.view.measure(rows).values
        for name in own:
            if name not in measured:
                raise InputError(f"The book no longer gives the feature {name!r}; train again.")
        return measured[own]

    def features(self, rows: pd.DataFrame, values: pd.DataFrame | None = None) -> pd.DataFrame:
        """The table that the model sees. No row depends on which others are passed."""
        pipeline, network = self.model.pipeline, pd.DataFrame(index=rows.index)
        values = self.own_features(rows) if values is None else values
        if uses_ties(self.model.network_groups):
            network = network_features(rows, self.party_features)
        if FACTOR_GROUP not in self.model.network_groups.values():
            pipeline = replace(pipeline, similarity=None)
        added = pipeline.groupings.transform(values, self.view.book)
        return pipeline.join(values, added, network, rows["id"]).select(self.model.columns)

    def probabilities(self, rows: pd.DataFrame, X: pd.DataFrame, share: bool = True) -> np.ndarray:
        """Each row's pd. Unless `share`, none is pooled with those of its borrower's other rows."""
        log_odds = self.decider.vote.member_log_odds(self.decider.widened(arrays(X)), len(X))
        deciding = log_odds[np.arange(len(X)), median_member(log_odds)]
        return pooled(chance_of(deciding), [rows["borrower"]], share and self.model.pools)

    def decisions(self, rows: pd.DataFrame, probability: np.ndarray) -> pd.DataFrame:
        """The columns that every score file starts with."""
        loans, borrowers = rows["id"].to_numpy(), rows["borrower"].to_numpy()
        return frame_of(self.decider.decisions(loans, borrowers, probability)).set_axis(rows.index)

    def vote(self, rows: pd.DataFrame, X: pd.DataFrame | None = None) -> Voted:
        """Measure the rows, put them to the vote, and take its result apart."""
        values, blamed = self.own_features(rows), self.blamed(rows)
        X = self.features(rows, values) if X is None else X
        seen = arrays(values.drop(columns=values.columns.intersection(X.columns))) | arrays(X)
        votes, drivers = self.decider.drivers(seen, rows["borrower"].to_numpy(), blamed)
        return Voted(rows, values, X, blamed, votes, drivers)

    def application_scores(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The score file's rows for new applications, and the features behind them.

        They share no pd with each other, and may be referred.
        """
        found, seen = self.for_applications.scores(arrays(rows))
        X = frame_of({name: seen[name] for name in self.model.columns})
        return frame_of(found, WHOLE).set_axis(rows.index), X.set_axis(rows.index)

    def scores(self, voted: Voted) -> pd.DataFrame:
        """The score file's rows for loans of the book."""
        rows, values, _, _, votes, drivers = voted
        probability = pooled(chance_of(votes.log_odds), [rows["borrower"]], self.model.pools)
        reasons = frame_of(self.decider.reasons(drivers, probability)).set_axis(rows.index)
        scores = self.decisions(rows, probability).join(reasons)
        if self.model.target == "default":
            scores = with_overrides(scores, self.view.book, self.settings, applications=False)
        if self.contagion is not None:
            parties = self.parties(self.view.date).reindex(rows["borrower"])
            scores["community"] = parties["community"].astype("Int64").array
            scores["contagion"] = parties["contagion"].fillna(0).to_numpy()
        if self.model.forecaster is not None:
            scores["expected_return"] = self.model.forecaster.predict(values, rows["id"])
        return scores

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model)

    @cached_property
    def decider(self) -> Decider:
        """The model's vote and words, with today's grades and reason codes."""
        check_reason_codes(self.settings, self.view.book)
        committee, today, reasoner = self.model.committee, self.settings, self.explainer.reasoner
        vote, found = committee.vote, committee.combinations
        return Decider(vote, committee.cutoff, today.model.grades, reasoner, today.reasons, found)

    @cached_property
    def for_applications(self) -> ApplicationModel:
        return application_model(self)

    @property
    def blames(self) -> bool:
        """Whether the model uses counterparties' risk, so that its reasons may name them."""
        return bool(RISK_GROUPS & set(self.model.network_groups.values()))

    def blamed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The network's `blame` as each row sees it, with the position of that `row`."""
        loans = pd.DataFrame({"row": np.arange(len(rows)), "party": rows["borrower"]})
        parts = []
        if self.blames:
            for date, part in by_snapshot(rows):
                blame = self.blame(date)
                blame = blame[within(blame["party"], part["borrower"])]
                parts.append(loans.loc[part.index].merge(blame, on="party"))
        return pd.concat(parts or [NO_BLAME], ignore_index=True)

    @property
    def contagion(self) -> Contagion | None:
        return self.model.pipeline.contagion

    @cached_property
    def inputs(self) -> CascadeInputs:
        assert self.contagion is not None
        view, loans, outcomes = self.view, self.view.book.loans, self.outcomes
        if outcomes is None:
            rows = view.rows(loans[:0] if view.status.dated else loans, view.date)
            outcomes = outcomes_seen(view, rows, view.status.label(rows)["label"].to_numpy())
        return self.contagion.inputs(view, outcomes)

    def cascade(self) -> list[pd.DataFrame]:
        """The cascade on the as-of date: its edges between positions, and each party's `prior`."""
        contagion = self.contagion
        assert contagion is not None

        def compute() -> list[pd.DataFrame]:
            snapshot, state = self.inputs.at(self.view.date)
            priors = {"prior": contagion.cascade.priors(state)}
            edges = contagion.cascade.edges(snapshot, state)
            return [edges, pd.DataFrame(priors, index=snapshot.parties.index)]

        return self._cached("cascade", self.view.date, compute)

    def network_tables(self, date: Date) -> NetworkTables:
        """The network as users are shown it."""
        return NetworkTables(self.parties(date), *self.ties_and_blame(date))

    def parties(self, date: Date) -> pd.DataFrame:
        """The first of the `network_tables`."""
        contagion = self.contagion
        assert contagion is not None
        return self._cached("parties", date, lambda: [parties_of(contagion, self.inputs, date)])[0]

    def ties_and_blame(self, date: Date, part: slice = ALL) -> list[pd.DataFrame]:
        """The other two, or a `part` of them."""
        contagion = self.contagion
        assert contagion is not None
        return self._cached(
            "ties and blame", date, lambda: ties_and_blame(contagion, self.inputs, date), part
        )

    def blame(self, date: Date) -> pd.DataFrame:
        """The last of them."""
        return self.ties_and_blame(date, slice(1, None))[0]

    def party_features(self, date: Date) -> pd.DataFrame:
        """Neo4j does the as-of date's sums. Earlier ones are done in memory, as in training."""
        contagion, db = self.contagion, self.view.db if date == self.view.date else None
        assert contagion is not None
        groups = self.model.network_groups.values()
        return self._cached(
            "features", date, lambda: [contagion.party_features(self.inputs, date, db, groups)]
        )[0]

    def _cached(
        self,
        what: str,
        date: Date,
        compute: Callable[[], Sequence[pd.DataFrame]],
        part: slice = ALL,
    ) -> list[pd.DataFrame]:
        book = self.view.book
        key = [what, date, book.date, book.version(None), self.model.version]
        return TableCache(self.view.cache).tables(key, compute, part)


@contextmanager
def open_scorer(
    folder: Path,
    as_of: DateLike | None,
    target: Target = "default",
    applications: bool = False,
    refuse_stale: bool = False,
) -> Iterator[Scorer]:
    """The current model for open loans, or for `applications`, on the book as of a date.

    With `refuse_stale`, no source that the model needs may have stopped while the book went on.
    """
    settings = read_settings(folder)
    model = Registry(folder).current(target, applications)
    with connect(folder) as db:
        stored = stored_tables(db, folder)
        view = BookView.open(db, folder, model.reading(settings), as_of, target, stored)
        scorer = Scorer.of(model, view, settings)
        if refuse_stale:
            refuse_stale_sources(stored, settings, model, as_of)
        stored.held.clear()
        yield scorer
        check_unchanged(db, view.book)
