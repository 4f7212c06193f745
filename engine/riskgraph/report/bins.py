"""Every feature's bins at once. `SubFeatureBinner.table` gives the same, a feature at a time."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.evidence import Totals, information_value, weight_of_evidence


class Bin(NamedTuple):
    label: str
    rows: float
    share: float
    defaults: float
    rate: float
    woe: float


class Tally(NamedTuple):
    """The weight of the good and the bad rows in each bin of one feature."""

    labels: list[str]
    good: np.ndarray
    bad: np.ndarray
    totals: Totals

    @classmethod
    def fitted(cls, binner: SubFeatureBinner) -> dict[str, Self]:
        """By feature, of the rows that the binner learned from."""
        state = binner.to_state()
        counts = {feature["name"]: np.array(feature["counts"]) for feature in state["features"]}
        totals = Totals(**state["totals"])
        return {name: cls(binner.labels(name), g, b, totals) for name, (g, b) in counts.items()}

    @classmethod
    def of(cls, binner: SubFeatureBinner, X: pd.DataFrame, label: pd.Series) -> dict[str, Self]:
        """By feature, of other rows."""
        bad, tallies = label.to_numpy() == 1, {}
        totals = Totals.of(bad, None)
        for name, codes in zip(binner.feature_names_in_, binner.codes(X).T, strict=True):
            labels = binner.labels(name)
            goods, bads = np.bincount(2 * codes + bad, minlength=2 * len(labels)).reshape(-1, 2).T
            tallies[name] = cls(labels, goods, bads, totals)
        return tallies

    @property
    def iv(self) -> float:
        return float(information_value(self.good, self.bad, self.totals).sum())

    def psi(self, fitted: "Tally") -> float:
        """The population stability index: the information value of telling the two apart."""
        new, old = self.good + self.bad, fitted.good + fitted.bad
        return float(information_value(new, old, Totals(new.sum(), old.sum())).sum())

    def bins(self) -> list[Bin]:
        rows = self.good + self.bad
        rate = self.bad / np.where(rows > 0, rows, np.nan)
        woe = weight_of_evidence(self.good, self.bad, self.totals)
        columns = np.array([rows, rows / rows.sum(), self.bad, rate, woe]).tolist()
        return list(map(Bin, self.labels, *columns))
