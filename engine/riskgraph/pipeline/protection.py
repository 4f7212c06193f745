"""Protected attributes: keeping them out of a model, and the groups of people that they define."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.ages import age_direction, in_years, is_age_band
from riskgraph.features.attributes import PARTY, region_column
from riskgraph.features.feature import allowed, labels
from riskgraph.features.measure import Measured
from riskgraph.features.protected import one_hot_sets, recognise
from riskgraph.intake.settings import Source
from riskgraph.intake.tables import attributes, kind_of
from riskgraph.pipeline.view import BookView
from riskgraph.timeline.loan_status import LoanStatus

LISTED = "listed in `protected`"
UNBOUND_AGE = "age, in a form that cannot be held to one direction"
MOST_GROUPS = 12
AGE_BANDS = {"24 and under": 25, "25 to 39": 40, "40 to 61": 62, "62 and over": np.inf}


@dataclass(frozen=True)
class ProtectedColumn:
    """A column of the user's, the `layer` of its features, and the `attribute` that it tells.

    It is `named` if its table's `features` lets it into the model, and `offered` unless the
    settings keep it out anyway.
    """

    name: str
    layer: str
    attribute: str
    named: bool
    offered: bool


@dataclass(frozen=True)
class Protection:
    """The protected `columns` and, for each attribute, the group of each row (`groups`)."""

    columns: list[ProtectedColumn]
    groups: pd.DataFrame

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are kept out only because they are protected, each with the reason."""
        kept_out = [each for each in self.columns if each.offered and not each.named]
        return {each.name: f"protected ({each.attribute})" for each in kept_out}

    @property
    def notes(self) -> list[str]:
        used = ", ".join(f"{each.name} ({each.attribute})" for each in self.columns if each.named)
        return [f"Protected, yet offered to the model as `features` asks: {used}."] if used else []

    def barred(self, measured: Measured) -> set[str]:
        """The features that are made from a column which is kept out."""
        out = {(each.layer, each.name) for each in self.columns if not each.named}
        return {
            name
            for name, source in measured.source.items()
            if (measured.layer[name], source) in out
        }

    def permitted(self, measured: Measured) -> Measured:
        """What was measured, without those features."""
        values = measured.values.drop(columns=list(self.barred(measured)))
        return replace(measured, values=values, left_out=measured.left_out | self.left_out)

    def shielded(self, view: BookView, measured: Measured) -> BookView:
        """The view, with settings that make no group, cross or factor from what is kept out.

        Nor is an age grouped or crossed, since categories have no direction.
        """
        settings, barred = view.settings, self.barred(measured)
        changes: dict[str, object] = {}
        if thin := settings.thin_file:
            out = barred | set(age_directions(measured))
            kept = {
                "mapping": {
                    name: groups for name, groups in thin.mapping.items() if name not in out
                },
                "group": thin.group and [name for name in thin.group if name not in out],
                "cross": [names for names in thin.cross if out.isdisjoint(names)],
            }
            changes["thin_file"] = thin.model_copy(update=kept)
        if (factors := settings.factor_network) and factors.columns:
            columns = [name for name in factors.columns if name not in barred]
            changes["factor_network"] = factors.model_copy(update={"columns": columns})
        if regions := settings.regions:
            out = {c.name for c in self.columns if c.layer == "regions" and not c.named}
            regions = regions.model_copy(update={"ignore": [*regions.ignore, *sorted(out)]})
            changes["regions"] = None if region_column(settings) in barred else regions
        if (shielded := settings.model_copy(update=changes)) == settings:
            return view
        return replace(view, status=LoanStatus(view.book, shielded))


def find_protected(view: BookView, rows: pd.DataFrame, measured: Measured) -> Protection:
    """Recognise the protected columns of every table that features are made from."""
    listed, columns, known = view.settings.model.protected, [], set()
    for layer, table, section in _tables(view):
        stems = {name: stem for stem, names in one_hot_sets(table).items() for name in names}
        known |= {*table.columns, *stems.values()}
        told = {name: LISTED for name in table.columns if {name, stems.get(name)} & set(listed)}
        told |= dict.fromkeys(_unbound_ages(table, layer), UNBOUND_AGE) | recognise(table)
        columns += [
            ProtectedColumn(
                name, layer, what, name in (section.features or []), allowed(name, section)
            )
            for name, what in sorted(told.items())
        ]
    for name in sorted(set(listed) - known):
        raise InputError(
            f"[model] protected names {name!r}, which is no column that a feature could be made "
            f"from.{nearest(name, known)}"
        )
    groups = dict(_groups(rows, columns)) | dict(_age_groups(measured))
    return Protection(columns, pd.DataFrame(groups, index=rows.index))


def age_directions(measured: Measured) -> dict[str, str]:
    """For each feature that gives a person's age, the direction in which being older is no harm."""
    own = [name for name in measured.values.columns if measured.layer[name] in ("loan", "borrower")]
    found = {
        name: age_direction(_as_written(name, measured), measured.values[name]) for name in own
    }
    return {name: direction for name, direction in found.items() if direction}


def _as_written(name: str, measured: Measured) -> str:
    """A feature's name without the "borrower" that sets it apart from a loan's column."""
    return measured.source[name] if name == f"borrower {measured.source[name]}" else name


def _tables(view: BookView) -> Iterator[tuple[str, pd.DataFrame, Source]]:
    """The user's columns of each table, with the layer of its features and its settings."""
    book, settings = view.book, view.settings
    tables: list[tuple[str, pd.DataFrame | None, Source | None]] = [
        ("loan", book.loans, settings.loans),
        ("borrower", book.parties, settings.parties),
        ("regions", book.regions, settings.regions),
        *(("history", book.history.get(each.name), each) for each in settings.history),
        *(("events", book.events.get(each.name), each) for each in settings.events),
    ]
    for layer, table, section in tables:
        if table is not None and section is not None:
            yield layer, attributes(table), section


def _unbound_ages(table: pd.DataFrame, layer: str) -> list[str]:
    """Ages in bands, and those in dated tables, which give changes and spreads as features."""
    if layer == "regions":
        return []
    dated = layer in ("history", "events")
    return [
        name
        for name in table.columns
        if is_age_band(name, table[name]) or (dated and age_direction(name, table[name]))
    ]


def _groups(rows: pd.DataFrame, columns: list[ProtectedColumn]) -> Iterator[tuple[str, pd.Series]]:
    """The rows' groups by each protected column of the loans and parties, or set of columns."""
    own = attributes(rows)
    told = {c.name: own[c.name] for c in columns if c.layer == "loan"}
    told |= {c.name: rows[PARTY + c.name] for c in columns if c.layer == "borrower"}
    table = pd.DataFrame(told)
    for stem, categories in one_hot_sets(table).items():
        marks = table[list(categories)].fillna(0)
        yield stem, classes(marks.idxmax(axis=1).where(marks.any(axis=1), "none of these"))
        table = table.drop(columns=list(categories))
    yield from ((name, classes(table[name])) for name in table.columns)


def classes(values: pd.Series, most: int = MOST_GROUPS, quantiles: int = 4) -> pd.Series:
    """A column as a few groups: its `most` common values or, of many numbers, `quantiles`."""
    if kind_of(values) != "text" and values.nunique() > most:
        bands = pd.qcut(values, quantiles, duplicates="drop")
        values = bands.cat.rename_categories(str).astype("str")
    groups = labels(values).fillna("blank")
    counts = groups.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return groups.where(groups.isin(counts.index[:most]), "all others")


def _age_groups(measured: Measured) -> Iterator[tuple[str, pd.Series]]:
    for name in age_directions(measured):
        values = measured.values[name]
        if (ages := in_years(name, values)) is None:
            yield name, classes(values)
        else:
            bands = pd.cut(ages, [0, *AGE_BANDS.values()], right=False, labels=list(AGE_BANDS))
            yield name, bands.astype("str").fillna("blank")
