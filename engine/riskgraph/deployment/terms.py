"""Each feature as a small tree over an application's columns and a table of parties."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.features.derived import special_codes
from riskgraph.features.measure import Measured, measure
from riskgraph.intake.expressions import Call as Operation
from riskgraph.intake.expressions import Expression, parse
from riskgraph.intake.tables import ATTRIBUTE, Kind
from riskgraph.models.ensemble.vote import UNSEEN
from riskgraph.moments import TIME
from riskgraph.network.wording import network_name
from riskgraph.pipeline.columns import Columns, arrays, frame_of
from riskgraph.pipeline.known_book import PARTY
from riskgraph.pipeline.origination import ApplicationModel

# No party has this id, so it shows what any stranger gets.
STRANGER = "\0stranger"
SOME_VALUE: dict[Kind, object] = {"text": "x", "number": 1.0, "time": "2000-01-01"}


@dataclass(frozen=True)
class Stated:
    """A column of the application."""

    name: str
    kind: Kind


@dataclass(frozen=True)
class OfParty:
    """A column of the table of parties."""

    name: str
    kind: Kind


@dataclass(frozen=True)
class Grouped:
    """The group of a category: as `groups` says, or else `other`. A blank stays blank."""

    category: "Term"
    groups: tuple[tuple[str, str], ...]
    other: str | None


@dataclass(frozen=True)
class Call:
    """A function of terms. "cross" joins categories, and "label" makes a category of a number."""

    function: Literal["ratio", "filled", "years since", "label", "cross"]
    arguments: tuple["Term", ...]


@dataclass(frozen=True)
class Worked:
    """A step of `[derived]`, which is blank if an argument is blank or it has no result.

    The function "amount" gives its first argument, unless that is one of the others.
    """

    function: str
    arguments: tuple["Term | float", ...]


Term: TypeAlias = Stated | OfParty | Grouped | Call | Worked


def kind_of(term: Term) -> Kind:
    if isinstance(term, Call | Worked):
        return "text" if term.function in ("label", "cross") else "number"
    return "text" if isinstance(term, Grouped) else term.kind


@dataclass(frozen=True)
class Terms:
    """Finds features' terms. `table` gains the parties' columns that they read.

    Its columns have a row for each of `parties`, the last of which is a stranger.
    """

    model: ApplicationModel
    table: Columns = field(default_factory=dict)

    @cached_property
    def parties(self) -> np.ndarray:
        known = self.model.known
        tied = (party for ties in known.ties.values() for party in ties.features.ids)
        overridden = known.shown.overrides["subject"]
        ids = {*known.spellings["borrower"].names, *tied, *overridden}
        return np.array([*sorted(ids), STRANGER], object)

    @cached_property
    def rows(self) -> Columns:
        """A blank application of each party, on the book's date."""
        ids = np.full(len(self.parties), STRANGER, object)
        return self.model.known.rows({"id": ids, "borrower": self.parties})

    @cached_property
    def network(self) -> tuple[Columns, pd.DataFrame | None]:
        model, risk = self.model, self.model.own_risk
        features, blame = model.known.network(self.rows) if risk else ({}, None)
        if risk and not risk.contagious:
            features["cascade pd"] = np.zeros(len(self.parties))
        elif risk and not risk.given:
            del features["cascade pd"]
        own = model.decider.reasoner.own
        return {network_name(name, own): column for name, column in features.items()}, blame

    def of_party(self, name: str, values: np.ndarray) -> OfParty:
        self.table[name] = values
        return OfParty(name, "text" if values.dtype.kind in "OU" else "number")

    def of(self, name: str) -> Term:
        """The term of one of the model's features, or of an own feature."""
        model = self.model
        if name in model.groupings.sources:
            sources = model.groupings.sources[name]
            parts = tuple(map(self._group, sources))
            return parts[0] if len(parts) == 1 else Call("cross", parts)
        if (column := model.stated.get(name)) is not None:
            if column.startswith(ATTRIBUTE):
                return Stated(name, model.known.loan_kinds[column])
            return self.of_party(name, self.rows[column])
        if name in model.known.settings.derived:
            return Worked("amount", (self._worked(parse(model.known.settings.derived[name])),))
        if name in model.decider.reasoner.own:
            return self._measured(name)
        if name in self.network[0]:
            return self.of_party(name, self.network[0][name])
        raise _cannot(name)

    def category(self, name: str) -> Term:
        term = self.of(name)
        return term if kind_of(term) == "text" else Call("label", (term,))

    def _worked(self, expression: Expression) -> Term | float:
        if isinstance(expression, Operation):
            return Worked(expression.function, tuple(map(self._worked, expression.arguments)))
        if not isinstance(expression, str):
            return expression
        known, name = self.model.known, expression
        column: Term = Stated(name, "number")
        if ATTRIBUTE + name not in known.loan_kinds:
            source = name if PARTY + name in self.rows else name.removeprefix("borrower ")
            column = self.of_party(name, self.rows[PARTY + source])
        return Worked("amount", (column, *map(float, special_codes(name, known.settings))))

    def _group(self, column: str) -> Term:
        """The column's group or, if it has none, its category."""
        groupings, shown = self.model.groupings, self.model.known.shown
        if column not in groupings.replaces:
            return self.category(column)
        names = {*groupings.mapped_.get(column, ())}
        if column in groupings.learned_:
            names.update(groupings.learned_[column].excess)
        if column in groupings.regions_:
            names.update(groupings.regions_[column].members, shown.regions["id"])
        asked = np.array([*sorted(names), UNSEEN], object)
        sources = {name: asked for each in groupings.sources.values() for name in each}
        *groups, other = arrays(groupings.transform(frame_of(sources), shown))[f"{column} group"]
        pairs = zip(asked[:-1], groups, strict=True)
        return Grouped(self.category(column), tuple(p for p in pairs if p[1] != other), other)

    def _measured(self, name: str) -> Term:
        """A feature that is the same whatever the application says goes in the table."""
        blank, filled = self._probes
        source, kinds = blank.source[name], self.model.known.loan_kinds
        stated = Stated(source, kinds.get(ATTRIBUTE + source, "number"))
        of_loan = blank.layer[name] == "loan"
        if name == f"{source} against the previous loan":
            previous = (1 / filled.values[name].to_numpy()).round(6)
            return Call("ratio", (stated, self.of_party(f"previous {source}", previous)))
        if of_loan and name == f"{source} is filled":
            return Call("filled", (stated,))
        if of_loan and name == f"years since {source}" and stated.kind == "time":
            return Call("years since", (stated,))
        of_application = name in blank.undated and blank.layer[name] not in ("borrower", "events")
        if of_application or blank.layer[name] == "application":
            raise _cannot(name)
        if not blank.values[name].equals(filled.values[name]):
            raise _cannot(name)
        return self.of_party(name, arrays(blank.values[[name]])[name])

    @cached_property
    def _probes(self) -> tuple[Measured, Measured]:
        """Every party's features with a blank application, and with one that is filled in."""
        known, count = self.model.known, len(self.parties)
        filled = {
            name: np.full(count, SOME_VALUE[kind], TIME if kind == "time" else None)
            for name, kind in known.loan_kinds.items()
            if name.startswith(ATTRIBUTE) or name in ("exposure", "term")
        }
        blank, given = (
            measure(known.book, frame_of(rows), known.settings, known.spells)
            for rows in (self.rows, self.rows | filled)
        )
        return blank, given


def _cannot(name: str) -> InputError:
    return InputError(
        f"The scorecard reads {name!r}, which cannot be written as SQL or PMML; train without it "
        "(see docs/deployment.md), or export model.riskgraph."
    )
