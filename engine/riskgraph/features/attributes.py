"""Features from a row's own columns: those of the loan and of its borrower."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.feature import FeatureColumn, allowed, labels, scored_on
from riskgraph.intake.settings import Settings, Source, ThinFile
from riskgraph.intake.tables import attributes, kind_of
from riskgraph.moments import DAY, DAYS_PER_MONTH, END_OF_TIME, known_at
from riskgraph.timeline.asof import maturity

PARTY = "party_"
MONTHS_ON_BOOK = "months on book"
MONTHS_LEFT = "months to maturity"
# Up to this share of dates after the opening are typing errors; more means a column updated later.
LATER_SHARE = 0.01


def own_features(rows: pd.DataFrame, settings: Settings) -> Iterator[FeatureColumn]:
    """Attributes as they are, except that dates become ages and optional fields become flags."""
    thin, region = settings.thin_file or ThinFile(), region_column(settings)
    columns = list(own_columns(rows, settings))
    _check_names([column for column, _ in columns], thin, region)
    moments = rows["moment"].where(rows["moment"] < END_OF_TIME)
    clock = aged_at(rows, settings)
    days = scored_on(rows.assign(moment=clock)).where(moments.notna())
    for column, table in columns:
        values, names = pd.Series(column.values), {column.name, column.source}
        if names & set(thin.filled):
            yield replace(column, name=f"{column.name} is filled", values=_filled(values))
        elif column.name == region:
            yield replace(column, values=labels(values))
        elif not allowed(column.source, table):
            continue
        elif kind_of(values) == "time":
            years = _years_since(values, clock).where(known_at(values) < moments)
            yield replace(column, name=_age_name(column), values=years)
        elif names & set(thin.years):
            yield replace(column, name=_age_name(column), values=_age(column, days))
        else:
            yield column


def ages_stand_still(settings: Settings) -> bool:
    """Whether a running loan keeps the ages of its opening, so that time alone moves no pd."""
    model = settings.model
    return model.scoring == "monitoring" and bool(settings.loans.opened) and not model.calendar


def aged_at(rows: pd.DataFrame, settings: Settings) -> pd.Series:
    """The moment up to which each row's ages are counted."""
    return rows["opened"].fillna(rows["moment"]) if ages_stand_still(settings) else rows["moment"]


def timing_features(rows: pd.DataFrame, settings: Settings) -> Iterator[FeatureColumn]:
    """Features of when the loan was opened."""
    source, opened = settings.loans.opened, rows["opened"]
    if source is None:
        return
    if settings.model.scoring == "monitoring":
        months = ((rows["moment"] - opened) / DAY / DAYS_PER_MONTH).clip(lower=0)
        yield FeatureColumn(MONTHS_ON_BOOK, months, "loan", source)
        if (term := settings.loans.term) and allowed(term, settings.loans):
            # A loan that matures within the horizon has only so long in which to default.
            left = (maturity(rows, settings) - rows["moment"]) / DAY / DAYS_PER_MONTH
            left = left.round().clip(upper=settings.model.horizon_months).where(left > -1)
            yield FeatureColumn(MONTHS_LEFT, left, "loan", term)
    if settings.thin_file and settings.thin_file.day_window:
        first, last = settings.thin_file.day_window
        # Counting round the month lets a window such as 25 to 5 span its end.
        inside = ((opened.dt.day - first) % 31 <= (last - first) % 31).astype(float)
        name = f"opened on day {first} to {last} of the month"
        yield FeatureColumn(name, inside.where(opened.notna()), "application", source)


def recorded_later(rows: pd.DataFrame, settings: Settings) -> dict[str, str]:
    """The features made from dates that fall after the loan's opening, each with the reason.

    Such a column, like the date of the last payment, was written with hindsight.
    """
    reasons = {}
    for column, table in own_columns(rows, settings):
        dates = pd.Series(column.values)
        if kind_of(dates) == "time" and allowed(column.source, table):
            later = (dates.dt.normalize() > rows["opened"]).sum() / max(dates.count(), 1)
            if later > LATER_SHARE:
                reasons[_age_name(column)] = (
                    f"{later:.0%} of the dates in {column.source} fall after the loan was opened"
                )
    return reasons


def region_column(settings: Settings) -> str | None:
    """The loan or party column that names the region."""
    return None if settings.regions is None else settings.regions.column or settings.regions.id


def own_columns(rows: pd.DataFrame, settings: Settings) -> Iterator[tuple[FeatureColumn, Source]]:
    """Every attribute as it stands, with the settings of its table."""
    of_loan = attributes(rows)
    for name in of_loan.columns:
        yield FeatureColumn(name, of_loan[name], "loan", name, undated=True), settings.loans
    for column in rows.columns:
        if column.startswith(PARTY) and settings.parties:
            source = column.removeprefix(PARTY)
            name = f"borrower {source}" if source in of_loan else source
            yield (
                FeatureColumn(name, rows[column], "borrower", source, undated=True),
                settings.parties,
            )


def _check_names(columns: list[FeatureColumn], thin: ThinFile, region: str | None) -> None:
    names = [column.name for column in columns]
    wanted = {
        "[thin_file] filled": thin.filled,
        "[thin_file] years": thin.years,
        "[regions] column": [region] if region else [],
    }
    for setting, listed in wanted.items():
        for name in listed:
            if name not in names:
                raise InputError(
                    f"{setting} must name a column of the loans or parties, and none called "
                    f"{name!r} has any value.{nearest(name, names)}"
                )


def _age_name(column: FeatureColumn) -> str:
    return f"years since {column.name}"


def _filled(values: pd.Series) -> pd.Series:
    return (values.notna() & (values.astype("str").str.strip() != "")).astype(float)


def _years_since(dates: pd.Series, moments: pd.Series) -> pd.Series:
    return (moments - dates) / DAY / (12 * DAYS_PER_MONTH)


def _age(years: FeatureColumn, days: pd.Series) -> pd.Series:
    """Whole years since a calendar year, such as the year of birth."""
    if kind_of(pd.Series(years.values)) != "number":
        raise InputError(
            f"[thin_file] years names {years.source!r}, which must hold years such as 1984."
        )
    age = days.dt.year - years.values
    return age.where(age >= 0)
