"""What is particular to a loans table: ids by default, outcomes, terms and the order of dates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import NO_QUANTITY, Column, Sheet, matches, quoted, replaced
from riskgraph.intake.parsing.dates import read_times
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.labels import (
    NO,
    YES,
    is_listed,
    read_categories,
    read_flags,
    values_of,
)
from riskgraph.intake.parsing.numbers import in_months, read_numbers
from riskgraph.intake.parsing.periods import in_its_century
from riskgraph.intake.settings import Loans, Value
from riskgraph.moments import DAY, DAYS_PER_MONTH, add_months, known_at

UNITS = {
    "months": {r"m|mos?|mons?|mths?|months?": 1, r"y|yrs?|years?": 12},
    "days": {r"d|days?": 1, r"w|wks?|weeks?": 7},
}


def row_ids(count: int, prefix: str) -> pd.Series:
    """Ids for loans that have none: their place among the file's rows, from 1."""
    return prefix + pd.Series(np.arange(1, count + 1)).astype("str")


def read_outcomes(sheet: Sheet, loans: Loans, name: str, other_evidence: bool) -> np.ndarray:
    """1 for bad, 0 for good and NaN while a loan runs.

    `other_evidence` says that dates or a tape can show a loan to be good.
    """
    column = sheet[name]
    if not (loans.bad or loans.good):
        return read_flags(sheet, column, "; list its values in `bad` and `good` under [loans]")
    bad = is_listed(column, loans.bad or [])
    is_flag = not loans.good and all(str(v).lower() in [*YES, "true"] for v in loans.bad or [])
    good = is_listed(column, NO if is_flag else loans.good or [])
    sheet.refuse_texts(column, bad & good, "[loans] lists that in both `bad` and `good`")
    running = ~(bad | good | sheet.blank(column, NO_QUANTITY))
    if not (loans.good or other_evidence or (is_flag and (good.any() or not running.any()))):
        raise InputError(
            f"{sheet.label}: no loan is good, as any {column.name} that is not in `bad` counts as "
            f"still running; list the repaid ones in `good` under [loans]"
            + (f", from {values_of(column, running)}." if running.any() else ".")
        )
    sheet.note(
        running[column.codes], f"{column.name} {values_of(column, running)} counts as still running"
    )
    if unused := [str(value) for value in loans.bad or [] if not _holds(column, value)]:
        unlisted = f"no {column.name} is {quoted(unused)}, which `bad` lists; check its spelling"
        sheet.note(running[column.codes], unlisted)
    return np.select([bad, good], [1.0, 0.0], np.nan)[column.codes]


def _holds(column: Column, value: Value) -> bool:
    return bool(is_listed(replace(column, texts=column.texts.unique()), [value]).any())


def read_terms(sheet: Sheet, name: str, unit: str) -> np.ndarray:
    """Terms in `unit`, from numbers or from text such as "36 months"."""
    column = in_months(sheet[name]) if unit == "months" else sheet[name]
    scale = np.ones(len(column.texts))
    texts = column.texts
    for spelling_unit, spellings in UNITS.items():
        for spelling, size in spellings.items():
            pattern = rf"(?i)^(.*\d) ?(?:{spelling})\.?$"
            spelled = matches(texts, pattern)
            if spelling_unit != unit:
                advice = f'terms are read in {unit} unless term_unit = "{spelling_unit}" is set'
                sheet.refuse_texts(column, spelled, f"{advice} under [loans]")
            elif spelled.any():
                scale[spelled] = size
                texts = pc.if_else(spelled, replaced(texts, pattern, r"\1"), texts)
    return read_numbers(sheet, replace(column, texts=texts)) * scale[column.codes]


def terms_until(sheet: Sheet, name: str, opened: pd.Series, loans: Loans) -> pd.Series:
    """Terms from the dates of maturity, in the settings' unit. A month's fraction is kept."""
    column, start = sheet[name], opened.dt.normalize()
    due = pd.Series(in_its_century(column, read_times(sheet, column, period_end=False), opened))
    sheet.refuse(name, due < start, f"that is before the loan's opening in {loans.opened}")
    if loans.term_unit == "days":
        return (due - start) / DAY
    months = 12.0 * (due.dt.year - start.dt.year) + (due.dt.month - start.dt.month)
    months -= add_months(start, months) > due
    return months + (due - add_months(start, months)) / DAY / DAYS_PER_MONTH


def read_benchmark(sheet: Sheet, name: str, as_text: bool) -> pd.Series:
    """The lender's own score: grades as they are written, numbers in one spelling."""
    column = sheet[name]
    if as_text or infer_kind([(sheet, column)]) != "number":
        return read_categories(sheet, column)
    numbers = pd.Series(read_numbers(sheet, column, f", or list {quoted([name])} in `categorical`"))
    return numbers.astype("str").str.removesuffix(".0")


def check_loans(sheet: Sheet, frame: pd.DataFrame, loans: Loans) -> None:
    """Refuse values that no loan can have."""
    for role in ("closed", "defaulted"):
        if name := getattr(loans, role):
            early = known_at(frame[role]) < frame["opened"]
            sheet.refuse(name, early, f"that is before the loan's opening in {loans.opened}")
    if loans.term:
        sheet.refuse(loans.term, frame["term"] < 0, "a term cannot be negative")
    if loans.exposure:
        sheet.refuse(loans.exposure, frame["exposure"] < 0, "an exposure cannot be negative")
    if isinstance(loans.lgd, str):
        outside = (frame["lgd"] < 0) | (frame["lgd"] > 1)
        sheet.refuse(loans.lgd, outside, "loss given default is a share, such as 0.45 or 45%")
