"""Features that are learned on training rows: groups of regions and categories, and crosses."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskgraph.errors import InputError, nearest
from riskgraph.features.attributes import region_column
from riskgraph.features.categories import RiskGroups
from riskgraph.features.feature import label, labels
from riskgraph.features.regions import RegionGroups
from riskgraph.intake.settings import Settings, ThinFile, Value
from riskgraph.intake.tables import kind_of
from riskgraph.timeline.book import Book

# Unless `group` lists the columns, those with more categories than this are grouped.
MANY_CATEGORIES = 20


class Groupings:
    """Adds a column `<column> group` for each grouped column, and `<a> by <b>` for each cross.

    Training rows should come from `fit_transform`, which judges a category without the row's own
    outcome; `transform` is for all other rows. The saved state stands without the settings.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings
        self.regions_: dict[str, RegionGroups] = {}
        self.mapped_: dict[str, dict[str, str]] = {}
        self.learned_: dict[str, RiskGroups] = {}
        self.crossed_: list[list[str]] = []

    @property
    def replaces(self) -> list[str]:
        """The columns that their groups stand in for."""
        return [*self.regions_, *self.mapped_, *self.learned_]

    @property
    def sources(self) -> dict[str, list[str]]:
        """The columns that each added column is made from."""
        groups = {_group_name(column): [column] for column in self.replaces}
        return groups | {_cross_name(columns): columns for columns in self.crossed_}

    def fit(
        self,
        values: pd.DataFrame,
        y: ArrayLike,
        book: Book,
        sample_weight: ArrayLike | None = None,
        borrowers: ArrayLike | None = None,
    ) -> "Groupings":
        """Learn the groups. Rows whose `y` is neither 1 nor 0 have no say."""
        self.fit_transform(values, y, book, sample_weight, borrowers)
        return self

    def fit_transform(
        self,
        values: pd.DataFrame,
        y: ArrayLike,
        book: Book,
        sample_weight: ArrayLike | None = None,
        borrowers: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Learn the groups and return the training rows' columns, cross-fitted by `borrowers`."""
        loans = _outcomes(values, y, sample_weight, borrowers)
        labelled = values.iloc[loans.index]
        self._fit_without_outcomes(labelled, book)
        held_out = {}
        self.learned_ = {}
        for column in self._to_learn(labelled):
            categories = labels(values[column]).reset_index(drop=True)
            known = loans.assign(category=categories).dropna()
            groups = self.learned_[column] = RiskGroups.learn(known, self._thin.groups)
            bands = groups.assign_held_out(known).combine_first(groups.assign(categories))
            held_out[column] = bands.sort_index().set_axis(values.index)
        return self._added(values, book, held_out)

    def transform(self, values: pd.DataFrame, book: Book) -> pd.DataFrame:
        """The added columns, as text, aligned with `values`."""
        bands = {
            column: groups.assign(labels(values[column]))
            for column, groups in self.learned_.items()
        }
        return self._added(values, book, bands)

    def to_state(self) -> dict[str, Any]:
        return {
            "regions": {column: asdict(groups) for column, groups in self.regions_.items()},
            "mapped": self.mapped_,
            "learned": {column: asdict(groups) for column, groups in self.learned_.items()},
            "crossed": self.crossed_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Groupings":
        self = cls()
        self.regions_ = {name: RegionGroups(**s) for name, s in state["regions"].items()}
        self.learned_ = {name: RiskGroups(**s) for name, s in state["learned"].items()}
        self.mapped_, self.crossed_ = state["mapped"], state["crossed"]
        return self

    @property
    def _thin(self) -> ThinFile:
        return (self.settings and self.settings.thin_file) or ThinFile(group=[])

    def _fit_without_outcomes(self, values: pd.DataFrame, book: Book) -> None:
        thin, table = self._thin, self.settings and self.settings.regions
        region = self.settings and region_column(self.settings)
        _check_names("[thin_file] mapping", list(thin.mapping), values)
        _check_names("[thin_file] group", thin.group or [], values)
        _check_names("[thin_file] cross", [name for names in thin.cross for name in names], values)
        self.mapped_ = {column: _by_value(column, given) for column, given in thin.mapping.items()}
        self.crossed_ = [list(columns) for columns in thin.cross]
        if table and region and region not in self.mapped_:
            _check_names("[regions] column", [region], values)
            self.regions_ = {region: RegionGroups.learn(values[region], book.regions, table)}

    def _to_learn(self, values: pd.DataFrame) -> list[str]:
        columns = self._thin.group
        if columns is None:
            text = [column for column in values.columns if kind_of(values[column]) == "text"]
            # Bins set by hand name the column's own categories.
            fixed = self.settings.bins if self.settings else {}
            columns = [c for c in text if values[c].nunique() > MANY_CATEGORIES and c not in fixed]
        return [column for column in columns if column not in self.regions_ | self.mapped_]

    def _added(self, values: pd.DataFrame, book: Book, bands: dict[str, pd.Series]) -> pd.DataFrame:
        groups = {c: model.assign(values[c], book.regions) for c, model in self.regions_.items()}
        for column, mapping in self.mapped_.items():
            names = labels(values[column])
            groups[column] = names.map(mapping).astype("str").fillna("other").where(names.notna())
        groups |= bands
        added = {_group_name(column): names for column, names in groups.items()}
        for columns in self.crossed_:
            parts = [groups[c] if c in groups else labels(values[c]) for c in columns]
            added[_cross_name(columns)] = parts[0].str.cat(parts[1:], sep=" / ", na_rep="missing")
        return pd.DataFrame(added, index=values.index, dtype="str")


def _group_name(column: str) -> str:
    return f"{column} group"


def _cross_name(columns: list[str]) -> str:
    return " by ".join(columns)


def _outcomes(
    values: pd.DataFrame, y: ArrayLike, weights: ArrayLike | None, borrowers: ArrayLike | None
) -> pd.DataFrame:
    """The labelled rows, by position. Without borrowers, rows alike in every value count as one."""
    if borrowers is None and len(values.columns):
        borrowers = pd.util.hash_pandas_object(values, index=False)
    loans = pd.DataFrame({"bad": np.asarray(y, dtype=float)})
    loans["weight"] = 1.0 if weights is None else np.asarray(weights, dtype=float)
    loans["borrower"] = np.asarray(borrowers)
    return loans[loans["bad"].isin([0, 1]) & (loans["weight"] > 0)]


def _check_names(setting: str, names: list[str], values: pd.DataFrame) -> None:
    for name in names:
        if name not in values:
            raise InputError(
                f"{setting} must name features that have values in training, and {name!r} is not "
                f"one.{nearest(name, values.columns)}"
            )


def _by_value(column: str, mapping: dict[str, list[Value] | str]) -> dict[str, str]:
    """Each value's group, from either way of writing a mapping."""
    groups: dict[str, str] = {}
    for key, entry in mapping.items():
        pairs = [(key, entry)] if isinstance(entry, str) else [(label(v), key) for v in entry]
        for value, group in pairs:
            if groups.setdefault(value, group) != group:
                raise InputError(
                    f"[thin_file] mapping puts the {column} {value!r} in both {groups[value]!r} "
                    f"and {group!r}; a value belongs to one group."
                )
    return groups
