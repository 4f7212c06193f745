"""Which columns give a person's age, as against that of a firm, an account or a car."""

import re

import pandas as pd

from riskgraph.features.protected import words
from riskgraph.intake.tables import kind_of

AGE = re.compile(
    r"\b((applicant|borrower|client|customer|cust|person)?age(years|group|band)?|alter|edad|idade|"
    r"eta|leeftijd|wiek|vek|возраст)\b|年龄"
)
BIRTH = re.compile(r"birth|\b(dob|yob|born|nacimiento|naissance|nascita|nascimento)\b|geburt")
THING = re.compile(
    r"\b(vehicle|veh|car|auto|asset|equipment|collateral|property|building|house|home|dwelling|"
    r"company|firm|business|enterprise|account|acct|loan|credit|cr|line|trade|file|bureau|debt|"
    r"invoice|relationship|phone|device|email|domain|child|children|oldest|newest)\b"
)
# Such words make it a person's age again, as in "age at loan start" or "car owner's age".
PERSON = re.compile(r"\b(applicant|borrower|owner|holder|director|guarantor|driver|age at)\b")
BANDS = re.compile(r"\b(age)?(group|band|bracket|class|range|bucket|bin|cat|category)\b")
YOUNGEST, OLDEST = 15, 120
# The rest may be typing errors, or codes for a blank.
MOST = 0.9


def age_direction(name: str, values: pd.Series) -> str | None:
    """The way that the pd must go as this number rises, if it gives a person's age.

    >>> age_direction("Age", pd.Series([25, 61])), age_direction("yob", pd.Series([1984, 1999]))
    ('descending', 'ascending')
    >>> age_direction("vehicle_age", pd.Series([25, 61]))
    """
    spelled = words(name)
    if kind_of(values) != "number" or not _of_a_person(spelled):
        return None
    if in_years(name, values) is not None:
        return "ascending" if values.median() < 0 else "descending"
    if BIRTH.search(spelled) and values.median() > OLDEST:  # a year, or a date as a number
        return "ascending"
    return "descending" if BANDS.search(spelled) or re.search(r"\b(log|ln)\b", spelled) else None


def in_years(name: str, values: pd.Series) -> pd.Series | None:
    """The ages that these numbers give, if they are those of grown people."""
    spelled = words(name).split()
    ages = values.abs() / (365.25 if "days" in spelled else 12 if "months" in spelled else 1)
    return ages if ages[ages > 0].between(YOUNGEST, OLDEST).mean() >= MOST else None


def is_age_band(name: str, values: pd.Series) -> bool:
    """Whether a column gives a person's age as categories, or marks one band of ages."""
    spelled = words(name)
    if spelled in ("senior citizen", "is senior citizen", "elderly"):
        return True
    if kind_of(values) == "time" or not _of_a_person(spelled):
        return False
    if kind_of(values) == "number":
        return bool(values.dropna().isin([0, 1]).all())
    bounds = values.dropna().drop_duplicates().str.extractall(r"(\d+)")[0].astype(float)
    return bounds.empty or bounds.median() >= YOUNGEST


def _of_a_person(spelled: str) -> bool:
    of_age = AGE.search(spelled) or BIRTH.search(spelled)
    return bool(of_age and (PERSON.search(spelled) or not THING.search(spelled)))
