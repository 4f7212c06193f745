"""A saved model at work on the book as of a date."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.project import read_settings
from riskgraph.intake.settings import Settings
from riskgraph.keys import within
from riskgraph.models.grades import Grades
from riskgraph.network.cache import ALL, TableCache
from riskgraph.pipeline.contagion import (
    CascadeInputs,
    Contagion,
    by_snapshot,
    outcomes_seen,
)
from riskgraph.pipeline.explainer import Drivers, Explainer
from riskgraph.pipeline.features import FACTOR_GROUP, network_features, uses_ties
from riskgraph.pipeline.network_tables import NetworkTables, network_tables_of
from riskgraph.pipeline.overrides import with_overrides
from riskgraph.pipeline.pooling import pooled
from riskgraph.pipeline.reason_codes import check_reason_codes
from riskgraph.pipeline.referrals import borrowers_defaults, referrals
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.view import BookView, Date, Target
from riskgraph.store.connection import connect
from riskgraph.store.reading import check_unchanged
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import Position, position_of

RISK_GROUPS = {"cascade", "neighbourhood risk"}
BLAME = {
    **dict.fromkeys(["loan_id", "counterparty", "relation"], "str"),
    "in_default": "bool",
    **dict.fromkeys(["counterparty_pd", "probability", "share", "pd_part"], "float64"),
}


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
            network = network_features(rows, self._party_features)
        if FACTOR_GROUP not in self.model.network_groups.values():
            pipeline = replace(pipeline, similarity=None)
        added = pipeline.groupings.transform(values, self.view.book)
        return pipeline.join(values, added, network, rows["id"]).select(self.model.columns)

    def probabilities(self, rows: pd.DataFrame, X: pd.DataFrame, share: bool = True) -> np.ndarray:
        """Each row's pd. Unless `share`, none is pooled with those of its borrower's other rows."""
        probability = self.model.estimator.predict_proba(X)[:, 1]
        return pooled(probability, [rows["borrower"]], share and self.model.pools)

    def decisions(self, rows: pd.DataFrame, probability: np.ndarray) -> pd.DataFrame:
        """The columns that every score file starts with."""
        rejected = probability >= self.model.estimator.cutoff_
        columns = {
            "loan_id": rows["id"],
            "borrower_id": rows["borrower"],
            "pd": probability,
            "decision": np.where(rejected, "reject", "accept"),
            "grade": Grades(self.settings.model.grades).assign(probability),
        }
        return pd.DataFrame(columns)

    def scores(
        self, rows: pd.DataFrame, applications: bool = False, values: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The score file's rows, and the features behind them.

        New `applications` share no pd with each other, and may be referred.
        """
        check_reason_codes(self.settings, self.view.book)
        values = self.own_features(rows) if values is None else values
        X = self.features(rows, values)
        scores = self.decisions(rows, self.probabilities(rows, X, share=not applications))
        drivers, rejected = (
            self.drivers(rows, X, values),
            (scores["decision"] == "reject").to_numpy(),
        )
        scores = scores.join(self.explainer.reasons(drivers, rejected, self.settings.reasons))
        if applications:
            scores["referral"] = pd.array(self._referrals(rows, values), dtype="str")
            scores["decision"] = scores["decision"].mask(scores["referral"].notna(), "refer")
        shown = self.shown or self
        if self.model.target == "default":
            scores = with_overrides(scores, shown.view.book, self.settings, applications)
        if self.contagion is not None:
            parties = shown._network_rows("parties", shown.view.date, "id", rows["borrower"])
            parties = parties.set_index("id").reindex(rows["borrower"])
            scores["community"] = parties["community"].astype("Int64").array
            scores["contagion"] = parties["contagion"].fillna(0).to_numpy()
        if self.model.forecaster is not None:
            scores["expected_return"] = self.model.forecaster.predict(values, rows["id"])
        return scores, X

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model)

    def drivers(self, rows: pd.DataFrame, X: pd.DataFrame, values: pd.DataFrame) -> Drivers:
        """What the rows' own features and their named counterparties add to their log-odds."""
        return self.explainer.drivers(X, values, rows["borrower"], self.blamed(rows))

    def _referrals(self, rows: pd.DataFrame, values: pd.DataFrame) -> np.ndarray:
        if self.model.familiar is None or self.model.target == "churn":
            return np.full(len(rows), None)
        defaults = borrowers_defaults(self.view.status)
        return referrals(self.model.familiar, self.explainer.phrases, rows, values, defaults)

    def blame(self, rows: pd.DataFrame, probability: pd.Series) -> pd.DataFrame:
        """Each loan's counterparties, with their `pd_part`; none unless the model uses their risk.

        The pd is split as message passing splits the borrower's cascade pd.
        """
        found = self.blamed(rows)
        loans, chance = rows["id"].array[found["row"]], probability.to_numpy()[found["row"]]
        return found.assign(loan_id=loans, pd_part=found["share"] * chance)[list(BLAME)]

    def blamed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The network's `blame` as each row sees it, with the position of that `row`."""
        loans = pd.DataFrame({"row": np.arange(len(rows)), "party": rows["borrower"]})
        parts = []
        if RISK_GROUPS & set(self.model.network_groups.values()):
            for date, part in by_snapshot(rows):
                blame = self._network_rows("blame", date, "party", part["borrower"])
                parts.append(loans.loc[part.index].merge(blame, on="party"))
        nobody = pd.DataFrame(columns=["row", *BLAME]).astype({"row": "int64", **BLAME})
        return pd.concat(parts or [nobody], ignore_index=True)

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
        return NetworkTables(*self._network_tables(date, ALL))

    def _network_rows(
        self, table: str, date: Date, column: str, parties: pd.Series
    ) -> pd.DataFrame:
        """The rows of one of the network tables that are about these parties."""
        place = NetworkTables._fields.index(table)
        rows = (
            self._network_tables(date, slice(place, place + 1))[0].rename_axis("id").reset_index()
        )
        return rows[within(rows[column], parties)]

    def _network_tables(self, date: Date, part: slice) -> list[pd.DataFrame]:
        contagion = self.contagion
        assert contagion is not None
        return self._cached(
            "network tables", date, lambda: network_tables_of(contagion, self.inputs, date), part
        )

    def _party_features(self, date: Date) -> pd.DataFrame:
        contagion, db = self.contagion, self.view.db
        assert contagion is not None
        return self._cached(
            "features", date, lambda: [contagion.party_features(self.inputs, date, db)]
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
    folder: Path, as_of: DateLike | None, target: Target = "default", applications: bool = False
) -> Iterator[Scorer]:
    """The current model for open loans, or for `applications`, on the book as of a date."""
    settings = read_settings(folder)
    model = Registry(folder).current(target, applications)
    with connect(folder) as db:
        view = BookView.open(db, folder, model.reading(settings), as_of, target)
        yield Scorer.of(model, view, settings)
        check_unchanged(db, view.book)
