"""What keeps a derived column from carrying into a model what its own columns may not."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.features.ages import age_direction
from riskgraph.features.derived import amounts_of, evaluate
from riskgraph.features.measure import Measured
from riskgraph.intake.expressions import Call, Expression, columns_of, parse
from riskgraph.intake.settings import Settings
from riskgraph.models.arrears import arrears_direction
from riskgraph.models.monotone import SIGNS, together
from riskgraph.pipeline.protection import Protection, age_directions

# The ways in which something may move as a column rises: 1 for up and -1 for down.
Ways = set[int]


def columns_behind(feature: str, measured: Measured, settings: Settings) -> list[str]:
    """The user's columns that a measured feature is made from."""
    if feature not in settings.derived:
        return [measured.source[feature]]
    return [measured.operands[name].source for name in columns_of(parse(settings.derived[feature]))]


def check_unprotected(measured: Measured, protection: Protection, settings: Settings) -> None:
    """Refuse a derived column that reads a protected one, unless `features` names that."""
    barred = {(each.layer, each.name): each for each in protection.columns if not each.named}
    for derived, name in _readings(settings):
        column = measured.operands[name]
        if found := barred.get((column.layer, column.source)):
            raise InputError(
                f"[derived] {derived} reads {name!r}, which is protected ({found.attribute}). Take "
                "it out of the expression or, if you may lawfully use it, name it in `features`."
            )


def made_from_leaks(leaks: Collection[str], settings: Settings) -> dict[str, str]:
    """The derived columns that read a column which was left out, each with the reason."""
    return {new: f"it is made from {old}" for new, old in _readings(settings) if old in leaks}


def personal(measured: Measured, protection: Protection, settings: Settings) -> set[str]:
    """The features that tell an age or a protected attribute, even where they are allowed."""
    protected = {(each.layer, each.name) for each in protection.columns}
    values = amounts_of(measured.operands, settings)
    read = {
        name
        for name, column in measured.operands.items()
        if (column.layer, column.source) in protected
        or age_direction(column.source, pd.Series(values[name]))
    }
    return {
        *(name for name, of in measured.source.items() if (measured.layer[name], of) in protected),
        *age_directions(measured),
        *(derived for derived, name in _readings(settings) if name in read),
    }


def combinable(measured: Measured, protection: Protection, settings: Settings) -> list[str]:
    """The features that may enter a difference or a ratio which the model finds by itself."""
    kept_out = {*personal(measured, protection, settings), *settings.derived}
    return [name for name in measured.source if name not in kept_out]


def slopes_of(measured: Measured, settings: Settings) -> dict[tuple[str, str], Ways]:
    """How each derived column may move as each column that it reads rises."""
    values = amounts_of(measured.operands, settings)
    return {
        (derived, name): _ways(parse(settings.derived[derived]), name, values)
        for derived, name in _readings(settings)
    }


def through_derived(
    fitted: Mapping[str, str], slopes: Mapping[tuple[str, str], Ways]
) -> dict[str, str]:
    """The features' directions, with what they do through derived columns counted in."""
    overall = dict(fitted)
    for (derived, name), ways in slopes.items():
        if name in overall and fitted.get(derived, "none") != "none":
            for way in ways:
                overall[name] = together(overall[name], way * SIGNS.get(fitted[derived], 0))
    return overall


def inherited_directions(measured: Measured, settings: Settings) -> dict[str, tuple[str, str]]:
    """For each derived column that reads a bound one: its only sound direction, and that column."""
    values = amounts_of(measured.operands, settings)
    inherited: dict[str, tuple[str, str]] = {}
    for (derived, name), ways in slopes_of(measured, settings).items():
        way = _direction(name, measured.operands[name].source, values[name], settings)
        if way in ("free", "auto"):
            continue
        asked = inherited[derived][0] if derived in inherited else settings.monotone.get(derived)
        sound = [d for d in SIGNS if {SIGNS[d] * each for each in ways} == {SIGNS.get(way)}]
        if asked == "none" or not ways:
            continue
        if not sound or asked not in (None, "auto", *sound):
            raise InputError(
                f"[derived] {derived} could let {name!r} move the pd against its direction, which "
                f"is {way}. Rewrite it so that it runs one way with {name!r} and [monotone] "
                f'agrees, or set {name!r} to "free" in [monotone].'
            )
        inherited[derived] = sound[0], name
    return inherited


def _readings(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each derived column with each column that it reads."""
    for derived, text in settings.derived.items():
        yield from ((derived, name) for name in columns_of(parse(text)))


def _direction(name: str, source: str, values: np.ndarray, settings: Settings) -> str:
    """The direction that a column has whatever the evidence, or else "auto"."""
    asked = settings.monotone.get(name) or settings.monotone.get(source)
    return asked or age_direction(source, pd.Series(values)) or arrears_direction(name) or "auto"


def _ways(expression: Expression, column: str, values: Mapping[str, np.ndarray]) -> Ways:
    """How an expression may move as the column rises, if each part keeps the signs it has had."""
    if not isinstance(expression, Call):
        return {1} if expression == column else set()
    results = (evaluate(each, values) for each in expression.arguments)
    signs = [{sign for sign in (1, -1) if (sign * result > 0).any()} for result in results]
    slopes = _slopes(expression.function, signs[0], signs[-1])
    return {
        slope * way
        for argument, its in zip(expression.arguments, slopes, strict=False)
        for way in _ways(argument, column, values)
        for slope in its
    }


def _slopes(function: str, first: Ways, second: Ways) -> list[Ways]:
    """How a function moves with each of its arguments, given the signs that they take."""
    match function:
        case "-" | ">" | ">=":
            return [{1}, {-1}]
        case "<" | "<=":
            return [{-1}, {1}]
        case "*":
            return [second, first]
        case "/":  # it leaps where its divisor changes sign
            return [second, {-sign for sign in first} if len(second) < 2 else second]
        case "abs":
            return [first]
    return [{1}, {1}]
