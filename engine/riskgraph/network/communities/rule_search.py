"""The search for the edge rule and resolution that give the most stable communities.

A rule is judged by the adjusted Rand index between its communities in two views of the network.
That alone would reward one giant community, many tiny ones, or a rule with few edges. So it is
multiplied by how much of the *other* view's trade the communities explain, measured on all ties.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.network.communities import leiden
from riskgraph.network.communities.leiden import as_edges, degrees, without_hubs
from riskgraph.network.ties.edge_rule import EdgeRule, rule_measure
from riskgraph.store.connection import Database
from riskgraph.threads import QUERIES_AT_ONCE, side_by_side

SMALLEST_SCALE = 4
# A smaller gain in score is taken for chance.
LEAST_GAIN = 0.002
# Below this many ties, stability is chance.
FEWEST_TIES = 50
# Of the parties with several counterparties, the share that a rule must leave with an edge.
LEAST_COVERAGE = 1 / 3
# Without two windows, each view is a random sample of this share of the ties.
THINNED = 0.9
# A network of over twice this many parties is searched on a miniature of that size. It is made of
# whole groups that are found at a coarse scale, so that few true communities are cut.
MINIATURE, COARSE_SCALE = 4_000, 512


@dataclass(frozen=True)
class RuleTrial:
    """How one rule did.

    Attributes:
        kept: The share of ties that it keeps, hubs aside.
        stability: The adjusted Rand index between the two views.
        explained: The modularity of each view's communities on all ties of the other.
    """

    kept: float
    communities: float
    stability: float
    explained: float

    @property
    def score(self) -> float:
        """Stability times explained trade; -1 for a rule that keeps too few ties."""
        if np.isnan(self.stability):
            return -1
        return max(self.stability, 0) * max(self.explained, 0)


class Search:
    """Hill climbing: one setting at a time is moved while that clearly pays.

    `ties` are those of the present window, without hubs, from which floors are drawn.
    """

    def __init__(self, judge: Callable[[EdgeRule], RuleTrial], ties: pd.DataFrame, start: EdgeRule):
        self.judge, self.ties, self.best = judge, ties, start
        self.parties = len(np.union1d(ties["source"], ties["target"]))
        self.tried: list[tuple[EdgeRule, RuleTrial]] = []

    def run(self, with_floors: bool) -> EdgeRule:
        """The best rule found, with the table of all that were tried."""
        if self._trial(self.best).score < 0:
            self.best = replace(self.best, floors={})
        self._tune_scale()
        if with_floors:
            self._tune_floors()
            self._tune_scale()
        return replace(self.best, search=self._table())

    def _tune_scale(self) -> None:
        start = self.best
        doublings = int(np.ceil(np.log2(self.parties / start.scale)))
        larger = (start.scale * 2**step for step in range(1, doublings + 1))
        self._climb((replace(start, scale=scale) for scale in larger), patience=2)
        if self.best is start:
            halvings = int(np.log2(start.scale / SMALLEST_SCALE))
            smaller = (start.scale / 2**step for step in range(1, halvings + 1))
            self._climb((replace(start, scale=scale) for scale in smaller), patience=2)

    def _tune_floors(self) -> None:
        start = self.best
        self._climb([replace(start, floors={})], patience=1)
        self._climb(self._raised(start, "months", [3, 4, 6, 8]), patience=2)
        for name in ("traffic", "mean_payment", "size_ratio", "frequency"):
            kept = self.ties[self.best.keeps(self.ties) & self.ties["payment"]]
            levels = pd.Series(rule_measure(kept, name)).quantile([0.2, 0.4, 0.6, 0.8]).dropna()
            floors = [float(f"{level:.2g}") for level in levels]
            self._climb(self._raised(self.best, name, floors), patience=1)

    def _raised(self, rule: EdgeRule, name: str, floors: list[float]) -> Iterator[EdgeRule]:
        """The rule with each floor in turn, passing over those that drop next to nothing more."""
        kept = rule.keeps(self.ties).sum()
        for floor in floors:
            stricter = replace(rule, floors=rule.floors | {name: float(floor)})
            if (left := stricter.keeps(self.ties).sum()) < 0.98 * kept:
                kept = left
                yield stricter

    def _climb(self, rules: Iterable[EdgeRule], patience: int) -> None:
        misses = 0
        for rule in rules:
            if self._trial(rule).score > self._trial(self.best).score + LEAST_GAIN:
                self.best, misses = rule, 0
            elif (misses := misses + 1) == patience:
                return

    def _trial(self, rule: EdgeRule) -> RuleTrial:
        for known, trial in self.tried:
            if known == rule:
                return trial
        self.tried.append((rule, self.judge(rule)))
        return self.tried[-1][1]

    def _table(self) -> pd.DataFrame:
        rows = [
            {"paid": rule.condition(), "scale": float(rule.scale)}
            | asdict(trial)
            | {"chosen": rule == self.best}
            for rule, trial in self.tried
        ]
        return pd.DataFrame(rows).round(6)


class Judge(ExitStack):
    """Runs Leiden on two views. Their projections stay open while only the scale changes."""

    def __init__(
        self, db: Database, ties: pd.DataFrame, views: list[pd.DataFrame], parties: int, seed: int
    ) -> None:
        super().__init__()
        self.db, self.ties, self.views, self.parties, self.seed = db, ties, views, parties, seed
        self.whole = [as_edges(view, parties) for view in views]
        self.in_both = np.all([degrees(edges, parties) > 0 for edges in self.whole], axis=0)
        self.well_tied = degrees(as_edges(ties, parties), parties) > 1
        # One view is shuffled: in the same order, Leiden's arbitrary cuts would look stable.
        self.orders = [np.arange(parties), np.random.default_rng(seed).permutation(parties)]
        self.floors: dict[str, float] | None = None

    def __call__(self, rule: EdgeRule) -> RuleTrial:
        kept = rule.keeps(self.ties)
        covered = degrees(self.ties[kept], self.parties)[self.well_tied] > 0
        if covered.sum() < LEAST_COVERAGE * len(covered):
            return RuleTrial(kept.mean(), np.nan, np.nan, np.nan)
        if rule.floors != self.floors:
            self._project(rule)
        one, other = side_by_side(
            lambda k: self.finders[k](rule.scale)[self.orders[k]], range(2), QUERIES_AT_ONCE
        )
        explained = map(leiden.modularity, self.whole, (other, one))
        return RuleTrial(
            kept=kept.mean(),
            communities=one.max() + 1,
            stability=round(leiden.agreement(one[self.in_both], other[self.in_both]), 6),
            explained=round(sum(explained) / 2, 6),
        )

    def _project(self, rule: EdgeRule) -> None:
        self.close()

        def project(k: int) -> Callable[[float], np.ndarray]:
            view, order = self.views[k], self.orders[k]
            kept = view[rule.keeps(view)]
            moved = kept.assign(source=order[kept["source"]], target=order[kept["target"]])
            edges = as_edges(moved, self.parties)
            return self.enter_context(leiden.leiden(self.db, edges, self.parties, self.seed))

        self.floors, self.finders = rule.floors, side_by_side(project, range(2), QUERIES_AT_ONCE)


def learn(
    db: Database,
    start: EdgeRule,
    present: pd.DataFrame,
    windows: list[pd.DataFrame],
    parties: int,
    seed: int,
) -> EdgeRule:
    """The most stable rule for the ties of the `present` window.

    `windows` are the ties of two disjoint windows, on the same positions. Without them, or if
    either has few payments, every tie is kept and only the resolution is searched.
    """
    present = without_hubs(present, parties)
    if len(present) < FEWEST_TIES:
        return start
    views = [without_hubs(window, parties) for window in windows]
    in_time = bool(views) and all(view["payment"].sum() >= FEWEST_TIES for view in views)
    if in_time:
        start = replace(start, floors={"months": 2.0})
    else:
        draws = np.random.default_rng(seed).random((2, len(present)))
        views = [present[draw < THINNED] for draw in draws]
    if np.count_nonzero(degrees(present, parties)) > 2 * MINIATURE:
        edges = as_edges(present[start.keeps(present)], parties)
        with leiden.leiden(db, edges, parties, seed) as find:
            present, *views = miniatures([present, *views], find(COARSE_SCALE), seed)
        parties = MINIATURE
    with Judge(db, present, views, parties, seed) as judge:
        return Search(judge, present, start).run(with_floors=in_time)


def miniatures(views: list[pd.DataFrame], group: np.ndarray, seed: int) -> list[pd.DataFrame]:
    """The ties that start from `MINIATURE` parties, who are drawn group by group.

    A tie to an outsider goes to an insider who stands in for it. To drop such ties would take most
    of the noise out of the network, and the rule would then not learn to.
    """
    rng, parties = np.random.default_rng(seed), len(group)
    luck = rng.permutation(2 * parties)[leiden.each_alone(group)]
    untied = degrees(views[0], parties) == 0
    place = np.argsort(np.lexsort((luck, untied)))
    inside = place < MINIATURE
    place = np.where(inside, place, rng.integers(MINIATURE, size=parties))
    small = (view[inside[view["source"]]] for view in views)
    moved = (v.assign(source=place[v["source"]], target=place[v["target"]]) for v in small)
    return [view[view["source"] != view["target"]] for view in moved]
