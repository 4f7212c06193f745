"""Amounts in several currencies, converted to one at the day's rate."""

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.parsing.cells import folded
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE, attributes, kind_of
from riskgraph.moments import DAY, TIME, known_at

MONEY = ("amount", "balance", "exposure")
NEEDS_BASE = "add a [series] table of daily rates, with the `base` currency to convert to."


def convert(
    roles: dict[str, list[str]], frame: pd.DataFrame, series: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """`frame` with its amounts in the base currency.

    `series` has a column for each currency, in units per one of the base. A row takes the last
    rate on or before its date; a loan's date is its opening, or else `[model] exported`.
    """
    if "currency" not in roles:
        return frame
    if not (settings.series and settings.series.base):
        refuse_mixed([frame])
        return frame
    money = _money_columns(roles, frame)
    priced = frame[money].notna().any(axis=1)
    _refuse(frame, priced & frame["currency"].isna(), "an amount has no currency; fill it in.")
    dates = frame["date"] if "date" in frame else frame["opened"]
    if settings.model.exported:
        dates = dates.fillna(pd.Timestamp(settings.model.exported))
    rates = np.ones(len(frame))
    foreign = frame["currency"].where(priced & (frame["currency"] != settings.series.base.upper()))
    for code in sorted(foreign.dropna().unique()):
        rows = (foreign == code).to_numpy()
        rates[rows] = _rates(code, dates[rows], series, settings.series.max_gap_days)
    return frame.assign(**{column: frame[column] / rates for column in money})


def refuse_mixed(frames: list[pd.DataFrame]) -> None:
    """Refuse a table in more than one currency, for want of a base to convert to."""
    first = None
    for frame in frames:
        codes = frame["currency"].dropna()
        first = first or next(iter(codes[:1]), None)
        if len(others := codes[codes != first]):
            _refuse(
                frame,
                frame["currency"] == others.iloc[0],
                f"the currency is {others.iloc[0]} where others are in {first}; {NEEDS_BASE}",
            )


def refuse_mixed_tables(tables: dict[str, pd.DataFrame]) -> None:
    """Refuse a book whose tables are in different currencies and have no base to convert to."""
    where = {code: name for name, rows in tables.items() for code in rows["currency"].unique()}
    found = [f"{code} in {name}" for code, name in where.items() if pd.notna(code)]
    if len(found) > 1:
        raise InputError(f"The book would mix currencies ({', '.join(found)}); {NEEDS_BASE}")


def _money_columns(roles: dict[str, list[str]], frame: pd.DataFrame) -> list[str]:
    twins = {folded(ATTRIBUTE + name) for name in roles.get("exposure", [])}
    named = [column for column in frame.columns if column in MONEY or folded(column) in twins]
    return [column for column in named if kind_of(frame[column]) == "number"]


def _rates(code: str, dates: pd.Series, series: pd.DataFrame, max_gap_days: int) -> np.ndarray:
    """The rate of one currency at each date."""
    quotes = attributes(series).rename(columns=str.upper)
    if code not in quotes or kind_of(quotes[code]) != "number":
        advice = f"[series] has no column of rates for {code}.{nearest(code, quotes.columns)}"
        _refuse(dates, dates.index.to_series().notna(), advice)
    undated = f"an amount in {code} needs a date for its rate; set `opened` or [model] `exported`."
    _refuse(dates, dates.isna(), undated)
    quoted = pd.Series(quotes[code].to_numpy(), series["date"])
    quoted = quoted[quoted > 0].sort_index()
    days, times = quoted.index.to_numpy(TIME), dates.to_numpy(TIME)
    last = np.searchsorted(days, known_at(times), side="right") - 1
    stale = last < 0
    if len(days):
        stale |= (times - days[last]) // DAY > max_gap_days
    if stale.any():
        _refuse(
            dates,
            pd.Series(stale, dates.index),
            f"[series] has no rate for {code} on {dates[stale].iloc[0]:%Y-%m-%d} or in the "
            f"{max_gap_days} days before; add one, or raise `max_gap_days`.",
        )
    return quoted.to_numpy()[last]


def _refuse(rows: pd.DataFrame | pd.Series, wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        raise InputError(f"{rows.attrs.get('file', 'The table')}, row {wrong.idxmax()}: {fault}")
