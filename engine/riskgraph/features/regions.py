"""Regions grouped by Ward clustering of their standardised indicators."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.features.feature import candidates
from riskgraph.intake.settings import Regions
from riskgraph.intake.tables import attributes


@dataclass(frozen=True)
class RegionGroups:
    """The groups of the regions seen in training, and what is needed to place any other.

    Attributes:
        members: The group, counted from 0, of each region seen in training.
        centres: Each group's mean of the standardised indicators.
    """

    indicators: list[str]
    means: list[float]
    deviations: list[float]
    centres: list[list[float]]
    members: dict[str, int]

    @classmethod
    def learn(cls, names: pd.Series, regions: pd.DataFrame, table: Regions) -> "RegionGroups":
        """Cluster the regions in `names`, each counted once. A missing indicator is its mean."""
        from scipy.cluster.hierarchy import cut_tree, ward

        seen = candidates(regions, table).select_dtypes("number").set_axis(regions["id"])
        seen = seen[seen.index.isin(names.dropna().unique())].dropna(how="all").sort_index()
        if seen.empty:
            raise InputError(
                f"No training loan's {names.name} is among the ids of [regions] with a numeric "
                "indicator; column must name the loan or party column that holds those ids."
            )
        seen = seen.loc[:, seen.nunique() > 1]
        means, deviations = seen.mean(), seen.std()
        scores = ((seen - means) / deviations).fillna(0.0)
        groups = np.zeros(len(scores), dtype=int)
        if scores.size:
            count = min(table.groups, len(scores.drop_duplicates()))
            groups = cut_tree(ward(scores.to_numpy()), n_clusters=count).ravel()
        return cls(
            indicators=seen.columns.tolist(),
            means=means.tolist(),
            deviations=deviations.tolist(),
            centres=scores.groupby(groups).mean().to_numpy().tolist(),
            members=dict(zip(seen.index, groups.tolist(), strict=True)),
        )

    def assign(self, names: pd.Series, regions: pd.DataFrame) -> pd.Series:
        """Each name's group. An unseen region joins the nearest; one without figures is missing."""
        known = attributes(regions).set_axis(regions["id"]).reindex(columns=self.indicators)
        known = known.dropna(how="all")
        scores = ((known.to_numpy() - self.means) / self.deviations)[:, None, :]
        nearest = np.nansum((scores - np.array(self.centres)) ** 2, axis=2).argmin(axis=1)
        groups = dict(zip(known.index, nearest.tolist(), strict=True)) | self.members
        return names.map({name: f"group {n + 1}" for name, n in groups.items()}).astype("str")
