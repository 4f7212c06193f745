"""Screen the columns of a training table for those that no honest model could use."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskgraph.errors import InputError
from riskgraph.models.raw_values import as_categories, as_frame, as_numbers, as_outcomes, kind_of
from riskgraph.models.rows import borrower_ids
from riskgraph.models.screening import signs as leak_signs
from riskgraph.models.screening.column_power import FEWEST_ROWS, ColumnPower, independent_rows
from riskgraph.models.screening.identifiers import is_identifier
from riskgraph.models.screening.partners import PartnerSearch
from riskgraph.models.screening.rewritten import off_its_grid


def screen(
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    keep: Collection[str] = (),
    suspects: Collection[str] | None = None,
    dates: Collection[str] = (),
    groups: ArrayLike | None = None,
    unlabelled: pd.DataFrame | None = None,
    random_state: int = 0,
) -> dict[str, str]:
    """Find the columns that are empty, constant, ids, or recorded after the outcome.

    Parameters
    ----------
    X : DataFrame
        The training rows.
    y : array of shape (n_loans,)
        1 for a default and 0 otherwise.
    keep : collection of str, optional
        Columns that are never left out.
    suspects : collection of str, optional
        The undated columns, which alone can have been recorded after the outcome; by default all.
    dates : collection of str, optional
        The columns that were dates, and now hold days before the loan opened.
    groups : array of shape (n_loans,), optional
        Each row's borrower.
    unlabelled : DataFrame, optional
        The same columns for loans with no outcome yet.
    random_state : int, default=0
        Seeds the sample of rows.

    Returns
    -------
    dict
        The columns to leave out, in X's order, each with the reason in plain words.

    Examples
    --------
    >>> y = np.arange(200) % 7 == 0
    >>> X = pd.DataFrame({"row": range(200), "term": [12, 24] * 100, "recovered": y * 80.0})
    >>> for column, reason in screen(X, y).items():
    ...     print(column, "-", reason)
    row - it is an id or a row counter
    recovered - it is non-zero only after the outcome: for 100% of defaults and 0% of good loans
    """
    X = _typed(as_frame(X))
    defaulted, ids = _defaulted(y, len(X)), borrower_ids(groups, len(X))
    borrowers = None if groups is None else pd.factorize(ids, sort=True, use_na_sentinel=False)[0]
    reasons = {name: why for name in X if (why := _no_feature(X[name], borrowers))}
    features = X.drop(columns=list(reasons))
    suspects = set(features.columns).intersection(X.columns if suspects is None else suspects)
    if suspects.difference(keep):
        rows = independent_rows(features, defaulted, borrowers, random_state)
        running = pd.DataFrame() if unlabelled is None else _typed_like(as_frame(unlabelled), X)
        reasons |= _leaks(features.iloc[rows], defaulted[rows], suspects, dates, running)
    # Kept columns are judged like the rest, or a kept leak's honest partner would be blamed.
    return {name: reasons[name] for name in X if name in reasons and name not in keep}


def _no_feature(column: pd.Series, borrowers: np.ndarray | None) -> str | None:
    values = column.dropna()
    if values.empty:
        return "it is empty"
    if len(values) == len(column) and (values == values.iloc[0]).all():
        return "it has the same value in every row"
    return "it is an id or a row counter" if is_identifier(column, borrowers) else None


def _leaks(
    X: pd.DataFrame,
    defaulted: np.ndarray,
    suspects: set[str],
    dates: Collection[str],
    running: pd.DataFrame,
) -> dict[str, str]:
    if min(defaulted.sum(), (~defaulted).sum()) < FEWEST_ROWS:
        return {}
    power, reasons = ColumnPower(X, defaulted), {}
    for name in suspects:
        if reason := (
            leak_signs.set_by_outcome(X[name], defaulted)
            or leak_signs.restates_outcome(power, name)
            or leak_signs.unset_while_running(X[name], defaulted, running.get(name))
            or off_its_grid(X[name], defaulted)
            or (name in dates and leak_signs.dated_after_opening(power, name))
        ):
            reasons[name] = reason
    search = PartnerSearch(power, sorted(set(X.columns) - set(reasons)), suspects, running)
    blamed = (leak for leak in search.leaks() if leak.column in suspects)
    return reasons | {leak.column: leak.reason for leak in blamed}


def _typed(X: pd.DataFrame) -> pd.DataFrame:
    """Every column as floats, or as categories in order of name."""
    return pd.DataFrame({name: _typed_column(X[name]) for name in X}, index=range(len(X)))


def _typed_column(column: pd.Series) -> np.ndarray | pd.Categorical:
    if (kind := kind_of(column)) != "category":
        return as_numbers(column, kind)
    positions, names = as_categories(column)
    return pd.Categorical(names).take(positions, allow_fill=True)


def _typed_like(running: pd.DataFrame, X: pd.DataFrame) -> pd.DataFrame:
    """The columns that can be compared with X's: those of the same type, and the wholly blank."""
    running = _typed(running[running.columns.intersection(X.columns)])
    for name in running.columns[running.isna().all()]:
        running[name] = np.nan
    unlike = [name for name in running if X[name].dtype == float and running[name].dtype != float]
    return running.drop(columns=unlike)


def _defaulted(y: ArrayLike, rows: int) -> np.ndarray:
    outcomes = as_outcomes(y, rows)
    if not np.isin(outcomes, (0, 1)).all():
        raise InputError("y must be 1 for a default and 0 otherwise; pass the rest as unlabelled.")
    return outcomes == 1
