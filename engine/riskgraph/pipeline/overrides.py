"""Grades that a credit officer has put in the place of the model's."""

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.models.grades import Grades
from riskgraph.timeline.book import Book


def in_force(book: Book) -> pd.DataFrame:
    """Each subject's latest override, by subject, unless it had run out before the book's date."""
    latest = book.overrides.sort_values("date").drop_duplicates("subject", keep="last")
    if book.date is None and latest["until"].notna().any():
        raise InputError(
            "The book has no date, so it cannot tell which overrides have run out; "
            "set [model] exported."
        )
    return latest[~(latest["until"] < pd.Timestamp(book.date))].set_index("subject")


def with_overrides(
    scores: pd.DataFrame, book: Book, settings: Settings, applications: bool
) -> pd.DataFrame:
    """Scores with their final `grade`, and after it `model_grade`, `override_reason` and so on.

    An application gets its borrower's override, but not that of a loan which has the same id.
    """
    if (table := settings.overrides) is None:
        return scores
    overrides = in_force(book)[: 0 if applications and table.loan else None]
    found = overrides.reindex(scores["loan_id" if table.loan else "borrower_id"])
    given = _on_scale(found["grade"], Grades(settings.model.grades)).set_axis(scores.index)
    final = scores.assign(grade=given.fillna(scores["grade"]))
    added = {
        "model_grade": scores["grade"],
        "override_reason": found["reason"].array,
        "override_by": found["by"].array,
    }
    for place, (name, column) in enumerate(added.items(), list(final).index("grade") + 1):
        final.insert(place, name, column)
    return final


def refuse_off_scale(overrides: pd.DataFrame, stored: pd.DataFrame, settings: Settings) -> None:
    """Refuse a new row whose grade is off the scale. A `stored` one may be of an earlier scale."""
    new, old = (rows.set_index(["subject", "date", "grade"]).index for rows in (overrides, stored))
    given = overrides[~new.isin(old)].set_index("subject")["grade"]
    _on_scale(given, Grades(settings.model.grades))


def by_borrower(scores: pd.DataFrame, grades: Grades) -> pd.DataFrame:
    """Each borrower's highest `pd`, and the worst `grade` and `model_grade` of its loans."""
    scale = pd.CategoricalDtype(grades.names, ordered=True)
    graded = scores.columns.intersection(["grade", "model_grade"])
    loans = scores[["pd", *graded]].astype(dict.fromkeys(graded, scale))
    return loans.groupby(scores["borrower_id"]).max().astype(dict.fromkeys(graded, "str"))


def _on_scale(given: pd.Series, grades: Grades) -> pd.Series:
    """The grades as the scale spells them."""
    spelled = {name.upper(): name for name in grades.names}
    known = given.where(given.isin(grades.names), given.str.upper().map(spelled)).astype("str")
    for subject, grade in given[given.notna() & known.isna()].items():
        raise InputError(
            f"[overrides] gives {subject!r} the grade {grade!r}, which is not on the scale "
            f"({', '.join(grades.names)}); correct the row, or set [model] grades."
        )
    return known
