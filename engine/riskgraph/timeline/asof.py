"""The book as it was known at the end of a date. Everything downstream sees only this view."""

import datetime
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.moments import TIME, add_months, end_of
from riskgraph.timeline.book import Book

DateLike: TypeAlias = str | datetime.date | pd.Timestamp


def defaults_are_dated(settings: Settings) -> bool:
    """Whether the book says when a default happened, rather than only that it did."""
    return settings.loans.defaulted is not None or settings.default is not None


def outcomes_are_given(settings: Settings) -> bool:
    """Whether nothing in the book says when an outcome became known."""
    loans = settings.loans
    matures = loans.opened is not None and bool(loans.term or loans.matures)
    return not (defaults_are_dated(settings) or matures or loans.closed is not None)


def has_records(settings: Settings) -> bool:
    """Whether the book has dated records of what its borrowers did."""
    events = any(table.date for table in settings.events)
    return bool(settings.payments or settings.transactions or settings.history or events)


def book_date(book: Book, settings: Settings) -> pd.Timestamp | None:
    """The day up to which the book is complete."""
    exported = settings.model.exported
    return book.date if exported is None else pd.Timestamp(exported).as_unit("s")


def resolve_date(book: Book, settings: Settings, as_of: DateLike | None) -> pd.Timestamp | None:
    """Return the as-of date asked for, if the book can support it; by default, the book's date."""
    latest = book_date(book, settings)
    if as_of is None:
        return latest
    date = parse_date(as_of)
    if latest is None:
        raise InputError("This book has no dates, so it is one snapshot; leave out --as-of.")
    if date > latest + pd.DateOffset(months=1):
        raise InputError(
            f"{date:%Y-%m-%d} is more than a month past the book's date, {latest:%Y-%m-%d}, and "
            "silence would be read as repayment; load newer files or set [model] exported."
        )
    if date < latest and outcomes_are_given(settings):
        raise InputError(
            f"The book does not say which outcomes were known on {date:%Y-%m-%d}; a past --as-of "
            "needs `defaulted`, `closed`, or `opened` with `term` under [loans]."
        )
    return date


def parse_date(as_of: DateLike) -> pd.Timestamp:
    """The day that an as-of date names."""
    try:
        day = datetime.date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
    except ValueError:
        raise InputError(f"The as-of date is {as_of!r}; write it as YYYY-MM-DD.") from None
    return pd.Timestamp(day.year, day.month, day.day).as_unit("s")


def maturity(loans: pd.DataFrame, settings: Settings) -> pd.Series:
    """When each loan's term runs out; missing without an opening date or a term."""
    if settings.loans.term_unit == "days":
        return (loans["opened"] + pd.to_timedelta(loans["term"], unit="D")).astype(TIME)
    return add_months(loans["opened"], loans["term"])


def values_at(
    table: pd.DataFrame, replaced: pd.DataFrame | None, moments: pd.Series | pd.Timestamp
) -> pd.DataFrame:
    """Rows of loans or parties with the undated values that held at each row's moment."""
    if replaced is None or replaced.empty:
        return table
    table = table.copy()
    asked = pd.DataFrame({"id": table["id"], "moment": moments}).rename_axis("row").reset_index()
    changes = asked.merge(replaced, on="id")
    pending = changes[changes["moment"] < changes["until"] + pd.Timedelta(days=1)]
    # The value that held is the one which the first change still to come would replace.
    held = pending.sort_values("until", kind="stable").drop_duplicates(["row", "column"])
    for column, old in held[held["column"].isin(table.columns)].groupby("column"):
        table.loc[old["row"].to_numpy(), column] = old["value"].astype(table[column].dtype).array
    return table


def parties_at(book: Book, moment: pd.Timestamp) -> pd.DataFrame:
    """The rows that the parties file had at a moment, with the values that held then."""
    parties = values_at(book.parties, book.replaced.get("parties"), moment)
    return parties[parties["id"].notna()].reset_index(drop=True)


def cut(book: Book, settings: Settings, date: pd.Timestamp | None) -> Book:
    """Remove every record, value and column that was not known by the end of `date`."""
    if date is None:
        return book
    moment = end_of(date)
    parties = parties_at(book, moment)
    return replace(
        book,
        date=date,
        loans=_loans_known(book, settings, date),
        parties=_filled(_blank_later(parties, ["churned"], moment)),
        replaced={
            name: changes[changes["until"] < moment] for name, changes in book.replaced.items()
        },
        events={name: _before(rows, "date", moment) for name, rows in book.events.items()},
        history={name: _before(rows, "known", moment) for name, rows in book.history.items()},
        transactions=_before(book.transactions, "date", moment),
        overrides=_before(book.overrides, "date", moment),
        series=_before(book.series, "date", moment),
        regions=_filled(values_at(book.regions, book.replaced.get("regions"), moment)),
    )


def _loans_known(book: Book, settings: Settings, date: pd.Timestamp) -> pd.DataFrame:
    moment = end_of(date)
    loans = values_at(book.loans, book.replaced.get("loans"), moment)
    latest = book_date(book, settings)
    if latest is not None and date < latest:
        # A file's outcomes are those of its own date. Earlier, only ended loans had one.
        ended = loans["closed"].fillna(maturity(loans, settings))
        known = (ended < moment) | (loans["defaulted"] < moment)
        if filed := [load.date for load in book.loads if load.date and load.date <= date]:
            known |= ~(loans["opened"] >= end_of(max(filed)))
        known &= ~(loans["defaulted"] >= moment)
        loans = loans.assign(**{role: loans[role].where(known) for role in ("outcome", "return")})
    return _before(_blank_later(loans, ["closed", "defaulted"], moment), "opened", moment)


def _blank_later(table: pd.DataFrame, columns: list[str], moment: pd.Timestamp) -> pd.DataFrame:
    return table.assign(**{name: table[name].where(table[name] < moment) for name in columns})


def _before(table: pd.DataFrame, column: str, moment: pd.Timestamp) -> pd.DataFrame:
    later = table[column] >= moment
    return _filled(table[~later].reset_index(drop=True) if later.any() else table)


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the attribute columns that hold nothing yet: they do not exist at this date."""
    blank = [name for name in table if name.startswith(ATTRIBUTE) and table[name].isna().all()]
    return table.drop(columns=blank)
