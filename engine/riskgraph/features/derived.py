"""The analyst's own columns, which `[derived]` works out from those of a loan and its borrower."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.attributes import own_columns
from riskgraph.features.feature import FeatureColumn
from riskgraph.intake.expressions import Call, Expression, columns_of, parse
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import kind_of

OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "abs": np.abs,
    "log": np.log,
    "sqrt": np.sqrt,
    "min": np.minimum,
    "max": np.maximum,
}


def derived_features(rows: pd.DataFrame, settings: Settings) -> Iterator[FeatureColumn]:
    """A feature for each line of `[derived]`."""
    columns = amounts_of(operands(rows, settings), settings)
    for name, text in settings.derived.items():
        yield FeatureColumn(name, evaluate(parse(text), columns), "loan", name, undated=True)


def operands(rows: pd.DataFrame, settings: Settings) -> dict[str, FeatureColumn]:
    """The columns that `[derived]` reads, whether or not they are features themselves."""
    if not settings.derived:
        return {}
    own, read = {column.name: column for column, _ in own_columns(rows, settings)}, {}
    for derived, text in settings.derived.items():
        if derived in own:
            raise InputError(f"[derived] {derived!r} is the name of a column; give it another.")
        for name in columns_of(parse(text)):
            if name not in own:
                raise InputError(
                    f"[derived] {derived} reads {name!r}, which is no column of the loans or "
                    f"parties that a feature could be made from.{nearest(name, own)}"
                )
            read[name], values = own[name], pd.Series(own[name].values)
            if kind_of(values) != "number" and values.notna().any():
                raise InputError(f"[derived] {derived} reads {name!r}, which must hold numbers.")
    return read


def amounts_of(columns: Mapping[str, FeatureColumn], settings: Settings) -> dict[str, np.ndarray]:
    """Each column's numbers, with NaN for its special codes."""
    return {
        name: without_codes(np.asarray(column.values, float), special_codes(name, settings))
        for name, column in columns.items()
    }


def special_codes(column: str, settings: Settings) -> Sequence[float]:
    codes = settings.model.special_codes
    return codes.get(column, []) if isinstance(codes, dict) else codes


def without_codes(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """The amounts, with NaN for special codes and infinities."""
    return np.where(np.isin(values, codes) | np.isinf(values), np.nan, values)


def evaluate(expression: Expression, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Each row's result. It is blank if any step has none, as after a blank or a zero divisor.

    >>> columns = {"debt": np.array([3.0, 3.0, np.nan]), "income": np.array([2.0, 0.0, 2.0])}
    >>> evaluate(parse("min(debt / income, 5)"), columns).tolist()
    [1.5, nan, nan]
    """
    if not isinstance(expression, Call):
        return columns[expression] if isinstance(expression, str) else np.array(expression)
    arguments = [evaluate(argument, columns) for argument in expression.arguments]
    with np.errstate(all="ignore"):
        result = OPERATIONS[expression.function](*arguments)
    known = np.isfinite(result) & ~np.isnan(arguments[0]) & ~np.isnan(arguments[-1])
    return np.where(known, result, np.nan)
