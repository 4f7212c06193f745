"""Decide which way each feature may move the pd, and which features may not move it at all."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from riskgraph.models.arrears import arrears_direction
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.ensemble.probe import CLEAR, Evidence, Probe
from riskgraph.models.ensemble.ranks import MOST_CATEGORIES, Ranks
from riskgraph.models.ensemble.trend import Trend, chance_alone
from riskgraph.models.monotone import OPPOSITE, SIGNS, Monotone, by_column
from riskgraph.models.rows import FEWEST_OF_A_CLASS, Rows

# A trend, in standard errors, so strong that it says more about a column than its name does.
UNMISTAKABLE = 5.0
# The held-out log-likelihood that a feature must add.
LEAST_GAIN = 0.5
# Of the features that are kept for what they tell alone, the share that may be noise.
FALSE_FINDS = 0.15
MOST_ROWS = 8000  # of each outcome


@dataclass(frozen=True)
class Survey:
    """What some rows say of each feature. Each part is worked out when it is first needed.

    `bins` tells each feature's kind and special codes, and `fixed` which bins were set by hand.
    `asked` has the directions that were set. `additive` says that the model to be fitted has no
    interactions.
    """

    rows: Rows
    bins: dict[str, Bins]
    fixed: Collection[str]
    asked: dict[str, str]
    seed: int
    additive: bool

    @classmethod
    def of(
        cls, rows: Rows, binner: SubFeatureBinner, monotone: Monotone, seed: int, additive: bool
    ) -> Self:
        """The survey of these rows, or of a sample if they are many. `binner` is fitted on them."""
        asked = by_column(monotone, list(rows.frame.columns), binner.ordered_features())
        asked, fixed = binner.asked_directions() | asked, binner.fixed_bins or ()
        return cls(rows.thinned(MOST_ROWS, seed), binner._bins, fixed, asked, seed, additive)

    def of_wider(self, frame: pd.DataFrame, directions: Mapping[str, str]) -> Self:
        """The survey of these rows with more columns of numbers, which have these directions."""
        rows = replace(self.rows, frame=frame)
        bins = self.bins | dict.fromkeys(directions, Intervals("number", [], []))
        return replace(self, rows=rows, bins=bins, asked=self.given | dict(directions))

    @cached_property
    def given(self) -> dict[str, str]:
        """The directions that hold whatever the evidence, and "auto" for other features."""
        unasked = {name: t for name, t in self._trends.items() if name not in self.asked}
        arrears = {name: _of_arrears(self.rows.frame[name], t) for name, t in unasked.items()}
        return dict.fromkeys(self.rows.frame, "auto") | arrears | self.asked

    @cached_property
    def directions(self) -> dict[str, str]:
        """Each feature's direction: as it is given, or else by the evidence."""
        required = {name: way for name, way in self.given.items() if way != "auto"}
        if len(required) == len(self.given):
            return required
        ways = {name: self._way(name) for name in self.given}
        defaults = self.rows.defaulted.sum()
        if min(defaults, len(self.rows) - defaults) >= FEWEST_OF_A_CLASS:
            gains = pd.Series({name: self.evidence[name].gain[ways[name]] for name in ways})
            kept = {*_supported(gains), *self._telling_alone(), *_vetted_by_bins(self.bins)}
            kept.update(self.fixed)
            ways = {name: way if name in kept else "none" for name, way in ways.items()}
        chosen = {name: way for name, way in ways.items() if name not in required}
        return ways | _bearable(chosen, self.evidence, self.probe) | required

    def gain(self, name: str) -> float:
        """The held-out log-likelihood that a feature adds in its direction."""
        return self.evidence[name].gain.get(self.directions[name], 0.0)

    @property
    def ranks(self) -> Ranks:
        return self._coded[0]

    @property
    def matrix(self) -> np.ndarray:
        return self._coded[1]

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.rows, *self._coded, self.seed, self.additive)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        return self.probe.evidence()

    @cached_property
    def _coded(self) -> tuple[Ranks, np.ndarray]:
        # A direction gives fixed cuts a score. The probe binds nothing.
        ways = dict.fromkeys(self.fixed, "ascending")
        ways |= {name: way for name, way in self.asked.items() if way == "none"}
        return Ranks.fit(self.rows.frame, self.bins, self.fixed, ways)

    @cached_property
    def _trends(self) -> dict[str, Trend]:
        ranks, matrix = self._coded
        return {
            name: Trend.of(matrix[:, ranks.columns[name]], self.rows)
            for name, coding in ranks.codings.items()
            if coding.knots
        }

    def _way(self, name: str) -> str:
        return _one_way(self.evidence[name], self._trends.get(name))

    def _telling_alone(self) -> list[str]:
        """The features with which the default rate clearly varies, by Storey's q-values.

        Of several that say much the same, each adds little to the rest; yet none of them is noise.
        """
        ranks, matrix = self._coded
        chances = [
            chance_alone(matrix[:, columns], self.rows) for columns in ranks.columns.values()
        ]
        # Half of the noise has a chance over a half. The less there is, the less can be let in.
        noise = min(2 * (1 + np.count_nonzero(np.greater(chances, 0.5))) / len(chances), 1)
        return list(
            compress(ranks.columns, noise * false_discovery_control(chances) <= FALSE_FINDS)
        )


def choose_directions(
    rows: Rows, binner: SubFeatureBinner, monotone: Monotone, seed: int, additive: bool
) -> dict[str, str]:
    """Each feature's direction: as `monotone` or the binner says, or else by the evidence."""
    return Survey.of(rows, binner, monotone, seed, additive).directions


def _bearable(
    chosen: dict[str, str], evidence: dict[str, Evidence], probe: Probe
) -> dict[str, str]:
    """Keep only the surest third of the bound features while held-out rows object to the lot.

    Directions that each cost little can cost much together, where features interact.
    """
    bound = [name for name in chosen if chosen[name] in SIGNS]
    bound.sort(key=lambda name: evidence[name].objection[chosen[name]])
    while bound and probe.objects_to(chosen):
        kept = len(bound) // 3
        bound, chosen = bound[:kept], chosen | dict.fromkeys(bound[kept:], "free")
    return chosen


def _of_arrears(column: pd.Series, trend: Trend) -> str:
    """The direction of a column that is named like arrears; "auto" for any other.

    Some bureaus code arrears so that higher is better. Such a code runs unmistakably against its
    name, and unlike a count of arrears it is not most often zero.
    """
    direction = arrears_direction(str(column.name))
    if direction is None:
        return "auto"
    is_count = direction == "ascending" and column.mode().isin([0]).any()
    return direction if is_count or SIGNS[direction] * trend.rise > -UNMISTAKABLE else "auto"


def _one_way(evidence: Evidence, trend: Trend | None) -> str:
    """The way of the feature's trend unless held-out rows object, then the other, then "free"."""
    if trend is None or trend.turns:
        return "free"
    first = max(SIGNS, key=lambda way: SIGNS[way] * trend.rise)
    if abs(trend.rise) < CLEAR:
        first = max((first, OPPOSITE[first]), key=evidence.gain.__getitem__)
    return next(way for way in (first, OPPOSITE[first], "free") if evidence.objection[way] < CLEAR)


def _supported(gains: pd.Series) -> pd.Index:
    """The features that add enough or, as a model needs something to go on, the best one.

    The best of many gain something by luck, so the k-th of p needs log(p / k), which bounds the
    share of false finds much as Benjamini and Hochberg's rule does.
    """
    gains = gains.sort_values(ascending=False, kind="stable")
    needed = np.log(len(gains) / np.arange(1, len(gains) + 1)).clip(LEAST_GAIN)
    return gains.index[: np.flatnonzero(gains >= needed).max(initial=0) + 1]


def _vetted_by_bins(by_name: Mapping[str, Bins]) -> list[str]:
    """The features with more credible categories than the probe has flags for."""
    return [
        name
        for name, bins in by_name.items()
        if isinstance(bins, Groups) and sum(map(len, bins.groups)) > MOST_CATEGORIES
    ]
