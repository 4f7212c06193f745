"""Stored scores on today's master scale, and the migration between grades."""

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.models.grades import Grades
from riskgraph.pipeline.view import Date
from riskgraph.store.connection import Database
from riskgraph.store.scores import Run, runs

DEFAULT, CLOSED = "default", "closed"
# The columns of a run that `final_grades` reads.
GRADED = ["loan_id", "pd", "grade", "override_reason"]


def runs_until(db: Database, date: Date) -> list[Run]:
    """The runs as of this date or earlier, the latest last."""
    return [run for run in runs(db) if date is None or run.as_of is None or run.as_of <= date]


def month_of(date: Date) -> str:
    """The month of a run's date, as text that sorts by time."""
    return "0000-00" if date is None else f"{date:%Y-%m}"


def final_grades(scores: pd.DataFrame, grades: Grades) -> pd.Series:
    """Each score's grade on today's scale: that of its override, or else that of its pd."""
    overridden = scores.reindex(columns=["override_reason"]).notna().any(axis=1)
    given = scores["grade"].astype("str").where(overridden & scores["grade"].isin(grades.names))
    return given.fillna(pd.Series(grades.assign(scores["pd"]), scores.index, "str"))


def migration(
    before: pd.DataFrame,
    after: pd.DataFrame,
    defaulted: pd.Index,
    still_open: pd.Series,
    grades: Grades,
) -> pd.DataFrame:
    """The `loans` of each `grade` of `before`, and how many went to each grade, default or closed.

    A loan that `defaulted` counts there, even if it has since cured or closed. One that is
    `still_open` keeps its grade unless `after` gives it another.
    """
    ids, place = before["loan_id"], pd.Index(grades.names).get_indexer
    first, count = final_grades(before, grades), len(grades.names)
    last = final_grades(after, grades).set_axis(after["loan_id"]).reindex(ids).set_axis(ids.index)
    left = [within(ids, defaulted), ~within(ids, still_open)]
    counts = np.zeros((count, count + 2), int)
    ends = np.select(left, [count, count + 1], place(last.fillna(first)))
    np.add.at(counts, (place(first), ends), 1)
    # A lender's scale may have a grade of the same name.
    exits = [f"{name} (exit)" if name in grades.names else name for name in (DEFAULT, CLOSED)]
    table = pd.DataFrame(counts, columns=[*grades.names, *exits])
    return pd.DataFrame({"grade": grades.names, "loans": counts.sum(axis=1)}).join(table)
