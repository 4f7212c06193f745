"""Read a raw column as numbers or as categories, and outcomes and weights as arrays."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from riskgraph.errors import InputError, nearest

Kind = Literal["number", "flag", "date", "category"]

_KINDS: dict[str, Kind] = {
    "boolean": "flag",
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64", "empty"], "number"),
}


def as_frame(X: Any) -> pd.DataFrame:
    """X with text for column names; an array's are x0, x1 and so on."""
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils.validation import check_array  # slow to import, and seldom needed

        dtype = object if isinstance(X, list) else None  # else one text cell makes all text
        array = check_array(X, dtype=dtype, ensure_all_finite=False)
        return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    frame = X if X.columns.inferred_type == "string" else X.rename(columns=str)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are called {repeated!r}; each needs a name of its own.")
    return frame


def check_columns(names: list[str], columns: Iterable[str], asker: str) -> None:
    """Refuse a name that is not among the columns. `asker` starts the message."""
    known = set(columns)
    for name in names:
        if name not in known:
            hint = nearest(str(name), known.difference(names))
            raise InputError(f"{asker} {name!r}, which is not a column of X.{hint}")


def kind_of(column: pd.Series) -> Kind:
    """Whether a column holds numbers, flags, dates or categories."""
    inferred = infer_dtype(column)
    if inferred in ("mixed", "mixed-integer") and _amounts_with_text(column):
        return "number"  # reading it will name the stray text
    return _KINDS.get(inferred, "category")


def _amounts_with_text(column: pd.Series) -> bool:
    """Many different numbers beside a few words, such as "n/a", are not categories."""
    numbers = {value for value in column.dropna() if isinstance(value, Real)}
    words = {value for value in column if isinstance(value, str)}
    return 0 < 20 * len(words) < len(numbers)


def as_numbers(column: pd.Series, kind: Kind = "number") -> np.ndarray:
    """Floats, with NaN for blanks. Dates are microseconds since 1970 in UTC; durations are days."""
    if kind != "date" and column.dtype.kind in "fiub":
        return np.ascontiguousarray(column.to_numpy(dtype=float))
    present = column.notna().to_numpy()
    numbers = np.full(len(column), np.nan)
    numbers[present] = _parsed(column[present], kind) if present.any() else []
    unread = present & np.isnan(numbers)
    if unread.any():
        wanted = "dates" if kind == "date" else "numbers"
        value = column[unread].tolist()[0]
        raise InputError(
            f"Column {column.name!r} holds {value!r}; it must hold {wanted} or blanks."
        )
    return numbers


def _parsed(column: pd.Series, kind: Kind) -> ArrayLike:
    """NaN where a value is not of this kind."""
    if kind_of(column) == ("number" if kind == "date" else "date"):
        return np.nan
    if kind == "date":
        dates = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        return (dates - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(microseconds=1)
    if infer_dtype(column).startswith("timedelta"):
        return pd.to_timedelta(column) / pd.Timedelta(days=1)
    return pd.to_numeric(column.astype(object), errors="coerce")


def category_name(value: object) -> str:
    """A category as text. 7 and 7.0 are one, as a blank turns a column of codes into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position in a list of category names, or -1 for a blank."""
    if column.dtype == object and infer_dtype(column) != "string":
        column = column.map(category_name, na_action="ignore")
    positions, values = pd.factorize(column)
    return positions, [category_name(value) for value in values.tolist()]


def as_outcomes(y: ArrayLike | None, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("Binning requires y to be passed, but the target y is None.")
    outcomes = np.asarray(y)
    if outcomes.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"y has shape {outcomes.shape}; it needs one value for each of {rows} rows."
        )
    outcomes = outcomes.ravel()
    if outcomes.dtype.kind not in "fiub":
        outcomes = as_numbers(pd.Series(outcomes, name="y"))
    if outcomes.dtype.kind == "f" and not np.isfinite(outcomes).all():
        raise InputError("y holds NaN or infinity; it must be 1 for a default and 0 otherwise.")
    return outcomes


def as_weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must be {rows} finite numbers, none of them negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be positive.")
    return weights


def as_plain(value: Any) -> Any:
    """`value` converted to the types that JSON can hold."""
    if isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [as_plain(item) for item in value]
    if hasattr(value, "isoformat") or isinstance(value, np.datetime64):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value
