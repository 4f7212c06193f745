"""A scorecard as PMML 4.4, with reason codes."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

import numpy as np

from riskgraph.deployment.card import Card, Characteristic
from riskgraph.deployment.terms import Call, Grouped, OfParty, Stated, Term, Worked, kind_of
from riskgraph.models.explaining.phrases import capitalised
from riskgraph.models.explaining.wording import REASONS

NUMBER = {"optype": "continuous", "dataType": "double"}
TEXT = {"optype": "categorical", "dataType": "string"}
FUNCTIONS = {
    "log": "ln",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
}
# How a function's last argument must compare with zero.
DOMAINS = {"/": "notEqual", "log": "greaterThan", "sqrt": "greaterOrEqual"}
OUTPUTS = ["points", "pd", "grade", "decision", *(f"reason_{n + 1}" for n in range(REASONS))]


def scorecard_pmml(card: Card) -> str:
    """The document. Its inputs are the application's columns and those of the table of parties."""
    fields = Fields(card)
    # As in the table of points, each characteristic carries an equal share of the intercept.
    start = card.at_even_odds - card.per_log_odds * card.intercept
    share = start / max(len(card.characteristics), 1)
    characteristics = [_characteristic(card, each, fields, share) for each in card.characteristics]
    scorecard = node(
        "Scorecard",
        node("MiningSchema", *(node("MiningField", name=name) for name in fields.inputs)),
        node("Output", *_outputs(card, fields)),
        *([node("LocalTransformations", *fields.derived)] if fields.derived else []),
        node("Characteristics", *characteristics),
        modelName=card.model.stamp["model"],
        functionName="regression",
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="neutral",
    )
    document = node(
        "PMML",
        node("Header", node("Application", name="riskgraph")),
        node("DataDictionary", *(node("DataField", name=n, **t) for n, t in fields.inputs.items())),
        scorecard,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def node(tag: str, /, *children: Element, text: object = None, **attributes: object) -> Element:
    element = Element(tag, {name: str(value) for name, value in attributes.items()})
    element.extend(children)
    element.text = None if text is None else str(text)
    return element


class Fields:
    """The document's `inputs`, and the fields that are `derived` from them."""

    def __init__(self, card: Card) -> None:
        self.inputs: dict[str, dict[str, str]] = {}
        self.derived: list[Element] = []
        self._card, self._names = card, dict[Term, str]()

    def of(self, term: Term) -> str:
        """The name of the field that holds the term."""
        kind = TEXT if kind_of(term) == "text" else NUMBER
        match term:
            case Stated(kind="time"):
                self.inputs[term.name] = {"optype": "continuous", "dataType": "date"}
            case Stated() | OfParty():
                self.inputs[term.name] = kind
            case Call("years since", (Stated() as date,)):  # PMML has no clock
                return self.of(Stated(f"years since {date.name}", "number"))
            case Call("label", (Stated() | OfParty() as code,)):
                return self.of(Stated(code.name, "text"))
        if isinstance(term, Stated | OfParty):
            return term.name
        if term not in self._names:
            expression = self._expression(term)
            name = self._names[term] = f"derived {len(self._names) + 1}"
            self.derived.append(node("DerivedField", expression, name=name, **kind))
        return self._names[term]

    def output(self, name: str) -> str:
        """An output's name, which must differ from every input's."""
        return f"model_{name}" if name in self.inputs else name

    def _expression(self, term: Grouped | Call | Worked) -> Element:
        if isinstance(term, Worked):
            given = [
                a if isinstance(a, float) else node("FieldRef", field=self.of(a))
                for a in term.arguments
            ]
            return _worked(term.function, *given)
        if isinstance(term, Grouped):
            rows = [node("row", node("a", text=a), node("b", text=b)) for a, b in term.groups if b]
            pair = node("FieldColumnPair", field=self.of(term.category), column="a")
            other = {"defaultValue": term.other} if term.other else {}
            table = node("InlineTable", *rows)
            return node("MapValues", pair, table, outputColumn="b", dataType="string", **other)
        names = list(map(self.of, term.arguments))
        parts = [node("FieldRef", field=name) for name in names]
        if term.function == "cross":
            parts = [node("FieldRef", field=name, mapMissingTo="missing") for name in names]
            return apply("concat", *[each for part in parts for each in (" / ", part)][1:])
        if term.function == "filled":
            return apply("if", apply("isMissing", parts[0]), 0.0, 1.0)
        return apply("/", *parts) if term.function == "ratio" else parts[0]


def apply(function: str, *arguments: Any) -> Element:
    def constant(value: Any) -> Element:
        return node(
            "Constant", text=value, dataType="string" if isinstance(value, str) else "double"
        )

    parts = (each if isinstance(each, Element) else constant(each) for each in arguments)
    return node("Apply", *parts, function=function)


def _worked(function: str, *given: Any) -> Element:
    """An `if` without its third part gives a blank where its condition fails."""
    if function == "amount":
        value = apply("+", given[0], 0.0)
        return apply("if", apply("isNotIn", *given), value) if given[1:] else value
    value = apply(FUNCTIONS.get(function, function), *given)
    if function[0] in "<>":
        value = apply("if", value, 1.0, 0.0)
    if function in DOMAINS:
        value = apply("if", apply(DOMAINS[function], given[-1], 0.0), value)
    for field in (each for each in given if isinstance(each, Element)):
        value = apply("if", apply("isNotMissing", field), value)
    return value


def _characteristic(card: Card, each: Characteristic, fields: Fields, share: float) -> Element:
    """Its reason code is the lender's, or else says what the feature is."""
    field, phrase = fields.of(each.term), each.phrase
    bins = [(node("SimplePredicate", field=field, operator="isMissing"), each.blank)]
    for edge, added in each.below:
        top = repr(float(np.clip(edge, -1.79e308, 1.79e308)))
        bins.append((node("SimplePredicate", field=field, operator="lessThan", value=top), added))
    for names, added in each.categories:
        equal = [node("SimplePredicate", field=field, operator="equal", value=n) for n in names]
        either = node("CompoundPredicate", *equal, booleanOperator="or")
        bins.append((either if len(equal) > 1 else equal[0], added))
    attributes = [
        node("Attribute", test, partialScore=share - card.per_log_odds * added)
        for test, added in [*bins, (node("True"), each.rest)]
    ]
    codes = (code for code in card.model.decider.codes if phrase.plain.startswith(f"{code}: "))
    code = next(codes, capitalised(phrase.subject))
    return node("Characteristic", *attributes, name=each.name, reasonCode=code, baselineScore=share)


def _outputs(card: Card, fields: Fields) -> Iterator[Element]:
    decider, (points, chance, grade, decision, *reasons) = (
        card.model.decider,
        map(fields.output, OUTPUTS),
    )
    yield node("OutputField", name=points, feature="predictedValue", **NUMBER)
    short = apply("-", node("FieldRef", field=points), card.at_even_odds)
    odds = apply("exp", apply("/", short, card.per_log_odds))
    value, bounds = node("FieldRef", field=chance), decider.grades.bounds
    graded: Any = decider.grades.names[-1]
    for top, name in reversed(list(zip(bounds[:-1], decider.grades.names, strict=False))):
        graded = apply("if", apply("lessThan", value, top), name, graded)
    decided = apply("if", apply("lessThan", value, decider.cutoff), "accept", "reject")
    for name, expression, kind in (
        (chance, apply("/", 1.0, apply("+", 1.0, odds)), NUMBER),
        (grade, graded, TEXT),
        (decision, decided, TEXT),
    ):
        yield node("OutputField", expression, name=name, feature="transformedValue", **kind)
    for rank, name in enumerate(reasons, 1):
        yield node("OutputField", name=name, feature="reasonCode", rank=rank, **TEXT)
