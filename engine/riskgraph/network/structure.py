"""The network of a book at any date: its edge rule, its snapshots and its communities' history."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from riskgraph.intake.settings import NetworkSettings
from riskgraph.moments import end_of
from riskgraph.network import centrality, harmonic
from riskgraph.network.cache import TableCache
from riskgraph.network.communities import leiden, rule_search, tracking
from riskgraph.network.communities.history import CommunityHistory, follow
from riskgraph.network.communities.leiden import NONE
from riskgraph.network.party_features import silent_payers, summaries
from riskgraph.network.projection import drop_leftovers
from riskgraph.network.snapshot import TIE_COLUMNS, Snapshot
from riskgraph.network.ties import windows
from riskgraph.network.ties.edge_rule import EdgeRule, link_kinds
from riskgraph.network.ties.measures import among, measure
from riskgraph.network.ties.sums import TieReader
from riskgraph.store.connection import Database
from riskgraph.threads import QUERIES_AT_ONCE, side_by_side
from riskgraph.timeline.book import Book

Date: TypeAlias = pd.Timestamp | None
Compute: TypeAlias = Callable[[], Sequence[pd.DataFrame]]
DECIMALS = 6


class Network:
    """A book's network at any date, measured in Neo4j and cached on disk.

    Each method uses only what was known by the end of its `date`, which is `None` for a book
    without dates. Such a book has links and no payments.
    """

    def __init__(
        self, db: Database, book: Book, settings: NetworkSettings, cache: Path, seed: int
    ) -> None:
        self.db, self.book, self.seed = db, book, seed
        self.months = settings.window_months
        self._cache, self._reader = TableCache(cache), TieReader(book.ties)
        self._swept = False
        self._digests: dict[Date, str] = {}

    def has_ties(self, date: Date) -> bool:
        """Whether any payment or link is known by then."""
        (answer,) = self._cached_of_ties(
            "has ties", date, lambda: [pd.DataFrame({"ties": [self._reader.has_ties(date)]})]
        )
        return bool(answer["ties"].item())

    def first_payment(self, date: pd.Timestamp) -> Date:
        """The day of the first payment, if there was one by then."""
        return self._reader.first_payment if self._reader.months_on_file(date) else None

    def ties(self, date: Date, debtors_only: bool = False) -> tuple[pd.Index, pd.DataFrame]:
        """Every borrower and tied party, and the measured ties between their positions."""
        return self._ties(self._reader.ties(_day(date), self.months), date, debtors_only)

    def learn_rule(self, date: Date, debtors_only: bool = False) -> EdgeRule:
        """The edge rule and resolution that give the most stable communities."""

        def learn() -> list[pd.DataFrame]:
            state = self._learn_rule(_day(date), debtors_only).to_state()
            return [pd.DataFrame({"state": [json.dumps(state)]})]

        (stored,) = self._cached(["rule", debtors_only], date, learn)
        return EdgeRule.from_state(json.loads(stored["state"].item()))

    def snapshot(
        self, date: Date, rule: EdgeRule, failed: pd.Series, featured: bool = True
    ) -> Snapshot:
        """Parties, their communities and ties and, if `featured`, their features.

        `failed` gives, by party id, the day on which its present default began. A defaulter stops
        paying, so its payment ties are read from the window that ended then. Features and
        communities do not depend on it.
        """
        day = _day(date)
        failed = pd.to_datetime(failed).dt.normalize().set_axis(failed.index.astype("str"))
        failed = failed[failed < end_of(day)].sort_index()
        key = ["snapshot", rule.choices(), failed.index.tolist(), failed.astype("str").tolist()]
        parties, ties = self._cached(key, day, lambda: self._snapshot(day, rule, failed))
        if featured:
            partition = parties["community"]
            (parties,) = self._cached(
                ["features", key], day, lambda: [self._features(day, rule, partition)]
            )
        return Snapshot(date, parties, ties)

    def stabilities(self, date: Date, rule: EdgeRule, partition: pd.Series) -> pd.DataFrame:
        """How well each party's community in a snapshot has held since a month before."""
        last = None if date is None else windows.months_before(date.normalize(), 1)
        before = self._partition(last, rule) if last and self.has_ties(last) else None
        return tracking.stabilities(self.db, before, partition).round(DECIMALS)

    def history(self, date: Date, rule: EdgeRule) -> CommunityHistory:
        """Communities with lasting ids, over a bounded series of periods that ends at `date`."""
        day = _day(date)

        def track() -> list[pd.DataFrame]:
            borrowers = self._loans_by(day)["borrower"].nunique()
            earlier = [] if day is None else windows.periods(day, borrowers)[:-1]
            days = [*filter(self.has_ties, earlier), day]
            partitions = side_by_side(
                lambda period: self._partition(period, rule), days, QUERIES_AT_ONCE
            )
            found = follow(self.db, dict(zip(days, partitions, strict=True)))
            quality = [self._communities(period, rule)[1]["modularity"].item() for period in days]
            return [
                found.members.to_frame(),
                found.events,
                found.periods.assign(modularity=quality),
            ]

        members, events, periods = self._cached(["history", rule.choices()], day, track)
        # Arrow gives lists back as arrays.
        events["related"] = events["related"].map(lambda ids: list(map(int, ids)))
        return CommunityHistory(members["community"], events, periods)

    def _learn_rule(self, date: Date, debtors_only: bool) -> EdgeRule:
        spans = [(date, self.months)]
        half = min(self.months, self._reader.months_on_file(date) // 2)
        if date is not None and half:
            spans += [(date, half), (windows.months_before(date, half), half)]
        views = side_by_side(
            lambda span: self._ties(self._reader.ties(*span), span[0], debtors_only),
            spans,
            QUERIES_AT_ONCE,
        )
        everyone = views[0][0].append([ids for ids, _ in views]).unique().sort_values()
        present, *disjoint = (_placed(ties, everyone.get_indexer(ids)) for ids, ties in views)
        start = EdgeRule(debtors_only=debtors_only, kinds=link_kinds(present))
        return rule_search.learn(self.db, start, present, disjoint, len(everyone), self.seed)

    def _snapshot(self, date: Date, rule: EdgeRule, failed: pd.Series) -> list[pd.DataFrame]:
        sums = self._reader.ties(date, self.months)
        ids, ties = self._ties(sums, date, rule.debtors_only)
        partition = self._partition(date, rule, (ids, ties))
        if date is not None and len(failed):
            sums = self._reader.moved_back(sums, failed, date, self.months)
            ids, ties = self._ties(sums, date, rule.debtors_only, also=ids)
            partition = partition.reindex(ids, fill_value=NONE)
        ties = ties.assign(
            kept=rule.keeps(ties),
            same_community=leiden.same_community(ties, partition.to_numpy()),
        )
        parties = partition.to_frame().assign(silent=silent_payers(ties, len(ids)))
        return [parties, ties[TIE_COLUMNS].round(DECIMALS)]

    def _features(self, date: Date, rule: EdgeRule, partition: pd.Series) -> pd.DataFrame:
        ids, (tied, ties) = partition.index, self.ties(date, rule.debtors_only)
        ties = _placed(ties, ids.get_indexer(tied)).assign(kept=rule.keeps(ties))
        edges = leiden.kept_edges(ties, len(ids))
        features = {
            "community": partition.to_numpy(),
            **centrality.degrees_and_rank(self.db, ties, rule.kinds, len(ids)),
            "harmonic centrality": harmonic.harmonic(self.db, edges, ids, self.seed),
            **summaries(ties, edges, partition.to_numpy()),
        }
        table = pd.DataFrame(features, index=ids).round(DECIMALS)
        return table.join(self.stabilities(date, rule, partition))

    def _partition(
        self, date: Date, rule: EdgeRule, measured: tuple[pd.Index, pd.DataFrame] | None = None
    ) -> pd.Series:
        """Each party's community, by id. `measured` are the date's `ties`, if they are at hand."""
        return self._communities(date, rule, measured)[0]["community"]

    def _communities(
        self, date: Date, rule: EdgeRule, measured: tuple[pd.Index, pd.DataFrame] | None = None
    ) -> list[pd.DataFrame]:
        """A table of each party's `community`, and one of their `modularity`."""

        def find() -> list[pd.DataFrame]:
            ids, ties = measured or self.ties(date, rule.debtors_only)
            edges = leiden.kept_edges(ties.assign(kept=rule.keeps(ties)), len(ids))
            found, quality = leiden.communities(self.db, edges, len(ids), rule.scale, self.seed)
            modularity = pd.DataFrame({"modularity": [round(quality, DECIMALS)]})
            return [pd.DataFrame({"community": found}, index=ids), modularity]

        return self._cached(["communities", rule.choices()], date, find)

    def _ties(
        self, sums: pd.DataFrame, date: Date, debtors_only: bool, also: pd.Index | None = None
    ) -> tuple[pd.Index, pd.DataFrame]:
        """The parties and measured ties. Shares count every counterparty, borrower or not."""
        borrowers = pd.Index(self._loans_by(date)["borrower"], dtype="str")
        others = borrowers if also is None else also
        ids, ties = measure(sums, self._reader.parties, others, self.months)
        return among(borrowers, ids, ties) if debtors_only else (ids, ties)

    def _loans_by(self, date: Date) -> pd.DataFrame:
        loans = self.book.loans[["borrower", "opened"]]
        return loans[~(loans["opened"] >= end_of(date))]

    def _cached(self, what: object, date: Date, compute: Compute) -> list[pd.DataFrame]:
        """For results that also depend on who the borrowers are, which the target can change."""
        if date not in self._digests:
            hashes = pd.util.hash_pandas_object(self._loans_by(date), index=False)
            self._digests[date] = hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()
        return self._cached_of_ties([what, self._digests[date]], date, compute)

    def _cached_of_ties(self, what: object, date: Date, compute: Compute) -> list[pd.DataFrame]:
        """For results that depend on the stored payments and links alone."""
        day = _day(date)
        version = self.book.version(day and end_of(day) - pd.Timedelta(seconds=1))

        def on_miss() -> Sequence[pd.DataFrame]:
            if not self._swept:
                self._swept = True
                drop_leftovers(self.db)
            return compute()

        return self._cache.tables([what, day, version, self.months, self.seed], on_miss)


def _day(date: Date) -> Date:
    return None if date is None else date.normalize()


def _placed(ties: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    """The ties with their ends renumbered: the party at position i moves to `positions[i]`."""
    return ties.assign(source=positions[ties["source"]], target=positions[ties["target"]])
