"""The bins of a fitted binner and their weights of evidence, which need no scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.bins import Bins, Groups, Intervals
from riskgraph.models.binning.evidence import Counts, Totals, one_way, weight_of_evidence
from riskgraph.models.monotone import SIGNS


@dataclass(frozen=True)
class FittedBins:
    """By feature, the `bins`, their goods and defaults, and their weights of evidence.

    `state` is what they were read from: the result of `SubFeatureBinner.to_state`.
    """

    bins: dict[str, Bins]
    counts: dict[str, Counts]
    woe: dict[str, np.ndarray]
    state: dict[str, Any]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        bins, counts = {}, {}
        for feature in state["features"]:
            shape = Groups if "groups" in feature["bins"] else Intervals
            bins[feature["name"]] = shape(**feature["bins"])
            good, bad = np.array(feature["counts"], dtype=float)
            counts[feature["name"]] = good, bad
        totals, monotone = Totals(**state["totals"]), state["settings"].get("monotone")
        return cls(bins, counts, woe_by_feature(bins, counts, totals, monotone), state)

    def woe_of(self, name: str, column: pd.Series) -> np.ndarray:
        """The weight of evidence of each value of a feature."""
        return self.woe[name].take(self.bins[name].codes(column))


def woe_by_feature(
    bins: Mapping[str, Bins], counts: Mapping[str, Counts], totals: Totals, monotone: Any
) -> dict[str, np.ndarray]:
    """Each bin's weight of evidence, made to run one way where `monotone` gives a direction."""
    woe = {name: weight_of_evidence(*counts[name], totals) for name in bins}
    for name, its in bins.items():
        direction = monotone.get(name) if isinstance(monotone, Mapping) else monotone
        if direction in SIGNS and isinstance(its, Intervals):
            ordered, weight = woe[name][: its.ordinary], np.add(*counts[name])[: its.ordinary]
            ordered[:] = one_way(ordered, weight, SIGNS[direction])
    return woe
