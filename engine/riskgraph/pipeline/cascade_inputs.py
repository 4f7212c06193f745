"""What the cascade starts from on any date: ties, priors and defaults."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from riskgraph.features.history import delinquency
from riskgraph.keys import within
from riskgraph.moments import DAY, DAYS_PER_MONTH, end_of
from riskgraph.network.cascade import PartyState
from riskgraph.network.communities.leiden import hubs
from riskgraph.network.contagion.summaries import RECENT_MONTHS
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.priors import Priors
from riskgraph.pipeline.view import BookView, Date
from riskgraph.timeline.loan_status import UNLABELLED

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
        return self._latest(date, blind_to)

    @cached_property
    def _latest(self) -> Callable[[Date, int | None], tuple[Snapshot, PartyState]]:
        """Scoring asks about one date several times."""
        return lru_cache(maxsize=1)(self._at)

    def _at(self, date: Date, blind_to: int | None) -> tuple[Snapshot, PartyState]:
        view = self.view
        snapshot, months = with_defaults(view, self.rule, date)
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


def outcomes_seen(view: BookView, rows: pd.DataFrame, label: np.ndarray) -> pd.Series:
    """The outcomes by borrower that a book without dates may use; missing where it may not."""
    known = (label != UNLABELLED) & (not view.status.dated)
    outcomes = pd.Series(label[known]).groupby(rows["borrower"][known].to_numpy()).max()
    return outcomes.where(np.full(len(outcomes), view.visibility.outcomes))


def visible_defaults(view: BookView, date: Date) -> pd.Series:
    """When each borrower in default on a date failed, if the view may see that."""
    timed = view.status.dated and view.visibility.outcomes
    return view.status.failed(date) if date is not None and timed else NOBODY


def with_defaults(view: BookView, rule: EdgeRule, date: Date) -> tuple[Snapshot, np.ndarray]:
    """The snapshot, and the months since each party's dated default, if it may be seen."""
    failed = visible_defaults(view, date)
    snapshot = view.network.snapshot(date, rule, failed, featured=False)
    if date is None:
        return snapshot, np.full(len(snapshot.parties), np.nan)
    days = (date - failed.reindex(snapshot.parties.index)) / DAY
    return snapshot, (days / DAYS_PER_MONTH).to_numpy(float)
