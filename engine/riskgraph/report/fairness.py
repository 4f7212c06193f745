"""How the tested model treats each protected group, and which features stand in for the groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats.contingency import chi2_contingency, crosstab

from riskgraph.models.metrics import auc
from riskgraph.pipeline.protection import classes
from riskgraph.pipeline.training.findings import Findings
from riskgraph.report.backtest import jeffreys

# A smaller group's acceptance is too rough to set the standard for the others, or to be flagged.
FEWEST_ROWS = 30
FOUR_FIFTHS = 0.8
STAND_INS, MOST_BORROWERS = 3, 20_000


@dataclass(frozen=True)
class Comparison:
    """One protected column's `groups`, as `by_group` gives them, and its closest `stand_ins`."""

    column: str
    groups: pd.DataFrame
    stand_ins: dict[str, float]

    @property
    def disfavoured(self) -> list[str]:
        """The groups that are accepted under four fifths as often as the most accepted one."""
        groups = self.groups
        low = (groups["acceptance_ratio"] < FOUR_FIFTHS) & (groups["rows"] >= FEWEST_ROWS)
        return groups["group"][low].tolist()

    def to_dict(self) -> dict[str, Any]:
        return {"groups": self.groups.to_dict("records"), "stand_ins": self.stand_ins}


def comparisons(found: Findings) -> list[Comparison]:
    """A comparison on the test rows for each protected column that has more than one group."""
    test, cutoff = found.held_out.rows, found.held_out.estimator.cutoff_
    groups = found.protection.groups
    groups = groups.loc[:, groups.nunique() > 1]
    if groups.columns.empty:
        return []
    once = found.table.loc[found.X.index].drop_duplicates("borrower_id")
    once = once.sample(min(len(once), MOST_BORROWERS), random_state=0)
    features = found.X.loc[once.index, list(found.layers)]
    classed = {name: classes(features[name], 20, 10).factorize()[0] for name in found.layers}
    return [
        Comparison(
            name,
            by_group(test, groups.loc[test.index, name], cutoff),
            _closest(groups.loc[once.index, name], classed),
        )
        for name in groups.columns
    ]


def by_group(rows: pd.DataFrame, group: pd.Series, cutoff: float) -> pd.DataFrame:
    """For each group of scored rows: acceptance, the mean `pd` against the default `rate`, `auc`.

    `acceptance_ratio` is against the most accepted group, and `good_accepted` is the acceptance of
    the rows that did not default. `low`, `high` and `verdict` are those of the Jeffreys test.
    """
    table = jeffreys(rows, group.to_numpy()).drop(columns="p_value")
    accepted = rows["pd"] < cutoff
    table["accepted"] = accepted.groupby(group).mean()
    large = table["accepted"][table["rows"] >= min(FEWEST_ROWS, table["rows"].max())]
    table["acceptance_ratio"] = table["accepted"] / large.max()
    table["good_accepted"] = accepted[rows["label"] == 0].groupby(group).mean()
    table["auc"] = pd.Series({name: auc(of["label"], of["pd"]) for name, of in rows.groupby(group)})
    return table.rename_axis("group").reset_index()


def association(one: np.ndarray, other: np.ndarray) -> float:
    """Cramér's V of two columns of categories, from 0 to 1, less what chance alone would give.

    The correction is that of Bergsma (2013).

    >>> association(np.arange(100) % 2, np.arange(100) % 2 + 5)
    1.0
    """
    counts, size = crosstab(one, other).count, len(one)
    free = np.array(counts.shape) - 1
    if not 0 < free.min() < size - 1:
        return 0.0
    excess = chi2_contingency(counts, correction=False).statistic / size - free.prod() / (size - 1)
    most = free.min() - free.min() ** 2 / (size - 1)
    return round(float(np.sqrt(np.clip(excess / most, 0, 1))), 6)


def _closest(group: pd.Series, features: dict[str, np.ndarray]) -> dict[str, float]:
    codes = group.factorize()[0]
    found = {
        name: association(codes, each) for name, each in features.items() if name != group.name
    }
    return pd.Series(found, dtype=float).nlargest(STAND_INS).loc[lambda v: v > 0].to_dict()
