"""Terms as SQL: an application's cells, read as a file's would be, and what is made of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riskgraph.deployment.card import PARTY_ID
from riskgraph.deployment.sql_text import (
    NO_NUMBER,
    NO_TEXT,
    Query,
    as_text,
    case,
    double,
    listed,
    number,
    quoted,
    text,
)
from riskgraph.deployment.terms import Call, Grouped, OfParty, Stated, Term, Terms, Worked
from riskgraph.intake.parsing.cells import NO_QUANTITY, NO_VALUE, folded
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.moments import DAYS_PER_MONTH, end_of

DAY = 86_400


@dataclass(frozen=True)
class Values:
    """Adds terms to a query over `a`, the applications, and `p`, the parties."""

    query: Query
    terms: Terms

    def of(self, term: Term) -> str:
        """The name of the term's value: a double or text, or NULL for a blank."""
        match term:
            case Stated():
                return self._stated(term)
            case OfParty():
                return self._of_party(term)
            case Worked():
                given = [number(a) if isinstance(a, float) else self.of(a) for a in term.arguments]
                return self.query.let(_worked(term.function, *(double(a) for a in given)))
            case Grouped():
                value = self.of(term.category)
                branches = [(text(name), text(group)) for name, group in term.groups]
                group = case(branches, text(term.other), of=value)
                return self.query.let(case([(f"{value} IS NULL", NO_TEXT)], group))
        return self.query.let(self._called(term, *map(self.of, term.arguments)))

    def id(self, role: str) -> str | None:
        """The application's id or borrower, over the source's tables, if it has a column."""
        names = self.terms.model.form.roles.get(role, [])
        parts = [f"TRIM({as_text(f'a.{quoted(name)}')})" for name in names]
        if len(parts) > 1:
            parts = [rf"REPLACE(REPLACE({part}, '\', '\\'), ':', '\:')" for part in parts]
        return " || ':' || ".join(parts) or None

    def _called(self, term: Call, first: str, *others: str) -> str:
        match term.function:
            case "ratio":
                return case([(f"{others[0]} > 0", f"{first} / {others[0]}")], NO_NUMBER)
            case "filled":
                return double(case([(f"{first} IS NULL", "0")], "1"))
            case "label":
                whole = f"{first} = FLOOR({first})", as_text(f"CAST({first} AS BIGINT)")
                return case([whole], as_text(first))
            case "cross":
                return " || ' / ' || ".join(f"COALESCE({v}, 'missing')" for v in (first, *others))
            case "years since":
                moment = self._moment()
                known = case(
                    [(f"FLOOR({first} / {DAY}) * {DAY} = {first}", f"{first} + {DAY - 1}")], first
                )
                years = f"({moment} - {first}) / {DAY} / {number(12 * DAYS_PER_MONTH)}"
                return case([(f"{known} < {moment}", years)], NO_NUMBER)

    def _moment(self) -> str:
        """The seconds since 1970 from which the application is seen."""
        model = self.terms.model
        calendar, opened = model.known.calendar, model.form.settings.loans.opened
        end = number(end_of(calendar.date).timestamp())
        if not (calendar.at_opening and opened):
            return end
        given = self.of(Stated(opened, "time"))
        later = f" OR {given} > {end}" * (calendar.reach == calendar.date)
        return self.query.let(case([(f"{given} IS NULL{later}", end)], given))

    def _stated(self, term: Stated) -> str:
        cell, missing = f"a.{quoted(term.name)}", self.terms.model.form.settings.loans.missing
        if isinstance(missing, dict):
            missing = [
                v for name in missing if folded(name) == folded(term.name) for v in missing[name]
            ]
        marks = ["", *(NO_VALUE if term.kind == "text" else NO_QUANTITY), *map(str, missing)]
        marks += [f"{mark}.0" for mark in missing if str(mark).lstrip("-").isdigit()]
        written = f"TRIM({as_text(cell)})"
        value = double(cell) if term.kind == "number" else written
        value = self.query.read(case([(f"{written} IN {listed(marks)}", "NULL")], value))
        if term.kind == "text":
            return self._spelled(value, term.name)
        return self.query.seconds(value) if term.kind == "time" else value

    def _spelled(self, value: str, column: str) -> str:
        """A category as the book spells it, if it differs only in case or spaces."""
        spellings = self.terms.model.known.spellings.get(ATTRIBUTE + column)
        pairs = list(_loose_spellings(spellings.names if spellings else []))
        counts = Counter(key for key, _ in pairs)
        branches = [(text(key), text(name)) for key, name in pairs if counts[key] == 1]
        return self.query.let(case(branches, value, of=f"LOWER(REPLACE({value}, ' ', ''))"))

    def _of_party(self, term: OfParty) -> str:
        """Columns are numbered, since a database may cut a long name short or fold its case."""
        cell, stranger = (
            f"p.{quoted(party_column(self.terms, term.name))}",
            self.terms.table[term.name][-1],
        )
        if term.kind == "text":
            value, default = as_text(cell), text(stranger)
        else:
            value, default = double(cell), number(float(np.float64(stranger)))
        branches = [(f"p.{PARTY_ID} IS NULL", default), (f"{as_text(cell)} = ''", "NULL")]
        return self.query.read(case(branches, value))


def _worked(function: str, first: str, *others: str) -> str:
    second = others[0] if others else first
    match function:
        case "amount":
            return case([(f"{first} = {code}", "NULL") for code in others], first)
        case "+" | "-" | "*":
            return f"{first} {function} {second}"
        case "/":
            return f"{first} / NULLIF({second}, 0)"
        case "abs":
            return f"ABS({first})"
        case "log":
            return case([(f"{first} > 0", f"LN({first})")], "NULL")
        case "sqrt":
            return case([(f"{first} >= 0", f"SQRT({first})")], "NULL")
    sign, yes, no = {"min": ("<", first, second), "max": (">", first, second)}.get(
        function, (function, "1", "0")
    )
    holds = f"{first} {sign} {second}"
    return double(case([(holds, yes), (f"NOT ({holds})", no)], "NULL"))


def party_column(terms: Terms, name: str) -> str:
    """A feature's name in the table of parties: its number, and what fits in 63 bytes."""
    return (
        f"{list(terms.table).index(name) + 1} {name}".encode()[:63].decode(errors="ignore").strip()
    )


def _loose_spellings(names: list[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        yield name.replace(" ", "").lower(), name
        if name.lstrip("-").isdigit():
            yield f"{name}.0", name  # a code that a blank has turned into a float
    if set(names) <= {"true", "false"}:
        yield from (("1", "true"), ("0", "false"))  # as SQLite stores flags
