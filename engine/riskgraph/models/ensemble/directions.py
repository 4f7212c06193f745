"""Decide which way each feature may move the pd, and which features may not move it at all."""

import numpy as np
import pandas as pd

from riskgraph.models.arrears import arrears_direction
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Groups
from riskgraph.models.ensemble.probe import CLEAR, Evidence, Probe
from riskgraph.models.ensemble.ranks import MOST_CATEGORIES, Ranks
from riskgraph.models.ensemble.trend import Trend
from riskgraph.models.monotone import OPPOSITE, SIGNS, Monotone, by_column
from riskgraph.models.rows import FEWEST_OF_A_CLASS, Rows

# A trend, in standard errors, so strong that it says more about a column than its name does.
UNMISTAKABLE = 5.0
# The held-out log-likelihood that a feature must add.
LEAST_GAIN = 0.5


def choose_directions(
    rows: Rows, binner: SubFeatureBinner, monotone: Monotone, seed: int, additive: bool
) -> dict[str, str]:
    """Each feature's direction: as `monotone` or the binner says, or else by the evidence.

    `binner` is fitted on the rows, and tells each feature's kind, special codes and fixed bins.
    `additive` says that the model to be fitted has no interactions.
    """
    columns = list(rows.frame.columns)
    given = binner.asked_directions() | by_column(monotone, columns, binner.ordered_features())
    if all(given.get(name, "auto") != "auto" for name in columns):
        return {name: given[name] for name in columns}
    fixed, unused = binner.fixed_bins or {}, {n: d for n, d in given.items() if d == "none"}
    in_order = dict.fromkeys(
        fixed, "ascending"
    )  # gives fixed cuts a score; the probe binds nothing
    ranks, matrix = Ranks.fit(rows.frame, binner._bins, fixed, in_order | unused)
    trends = {
        name: Trend.of(matrix[:, ranks.columns[name]], rows)
        for name, coding in ranks.codings.items()
        if coding.knots
    }
    for name in trends.keys() - given.keys():
        given[name] = _of_arrears(rows.frame[name], trends[name])
    probe = Probe(rows, ranks, matrix, seed, additive)
    evidence = probe.evidence()
    directions = {name: _one_way(evidence[name], trends.get(name)) for name in columns}
    gains = pd.Series({name: evidence[name].gain[directions[name]] for name in columns})
    if min(rows.defaulted.sum(), (1 - rows.defaulted).sum()) >= FEWEST_OF_A_CLASS:
        kept = {*_supported(gains), *fixed, *_vetted_by_bins(binner)}
        directions = {name: directions[name] if name in kept else "none" for name in columns}
    required = {name: way for name, way in given.items() if way != "auto"}
    chosen = {name: way for name, way in directions.items() if name not in required}
    return directions | _bearable(chosen, evidence, probe) | required


def _bearable(
    chosen: dict[str, str], evidence: dict[str, Evidence], probe: Probe
) -> dict[str, str]:
    """Free the more doubtful half of the bound features while held-out rows object to the lot.

    Directions that each cost little can cost much together, where features interact.
    """
    bound = [name for name in chosen if chosen[name] in SIGNS]
    bound.sort(key=lambda name: evidence[name].objection[chosen[name]])
    while bound and probe.objects_to(chosen):
        half = len(bound) // 2
        bound, chosen = bound[:half], chosen | dict.fromkeys(bound[half:], "free")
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


def _vetted_by_bins(binner: SubFeatureBinner) -> list[str]:
    """The features with more credible categories than the probe has flags for."""
    return [
        name
        for name, bins in binner._bins.items()
        if isinstance(bins, Groups) and sum(map(len, bins.groups)) > MOST_CATEGORIES
    ]
