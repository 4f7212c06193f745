"""Set the stored scores against what followed them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.project import read_settings
from riskgraph.models.grades import Grades
from riskgraph.models.metrics import auc
from riskgraph.pipeline.backtest import followed
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.score_history import GRADED, final_grades, migration, month_of, runs_until
from riskgraph.pipeline.view import BookView, Date
from riskgraph.progress import track
from riskgraph.report.backtest import jeffreys
from riskgraph.report.output import check_output, companion, wrapped, write_table
from riskgraph.store.connection import connect
from riskgraph.store.reading import check_unchanged
from riskgraph.store.scores import Run, read_scores
from riskgraph.timeline.asof import DateLike, parse_date
from riskgraph.timeline.follow_up import FollowUp, defaults_since
from riskgraph.timeline.position import position_of

TESTED = ["scores", "borrowers", "defaults", "forecast_defaults", "pd", "rate"]
TESTED += ["low", "high", "p_value", "verdict"]
PRINTED = ["scores", "defaults", "forecast_defaults", "pd", "rate", "p_value", "verdict"]
SHOWN_PERIODS = 6
BASES = {
    "passed": "Those whose horizon has passed:",
    "running": "No horizon has passed yet, so each pd is cut to the part that should have shown:",
}


@dataclass(frozen=True)
class Backtest:
    """Stored scores against what followed. A score is one loan in one run.

    Attributes
    ----------
    grades
        By the model's grade: the `defaults`, the `forecast_defaults`, and the Jeffreys `verdict`.
        It rests on the scores whose `horizon` has passed or, until there are any, on all.
    total
        The same for all the grades together.
    periods
        The same for each run, with its `auc` and its number of `overrides`.
    migration
        How many loans went from each grade of the first run to each of the latest, to default,
        or were closed.
    overrides
        Of all the runs: the `scores` and the `loans` with an override, and how many of those
        scores it made `better` or `worse`.
    written
        The files of the grades, the periods and the migration; none unless they were asked for.
    """

    date: Date
    first: Run
    latest: Run
    grades: pd.DataFrame
    total: dict[str, Any]
    periods: pd.DataFrame
    migration: pd.DataFrame
    overrides: dict[str, int]
    written: list[Path]

    def to_dict(self) -> dict[str, Any]:
        tables = {"grades": self.grades, "periods": self.periods, "migration": self.migration}
        return {
            "as_of": _day(self.date),
            "from": _day(self.first.as_of),
            **self.total,
            **{name: table.to_dict("records") for name, table in tables.items()},
            "overrides": self.overrides,
            "out": str(self.written[0]) if self.written else None,
        }

    def summary(self) -> str:
        when = f" from {_day(self.first.as_of)}, followed to {_day(self.date)}" if self.date else ""
        by_grade = [*self.grades.to_dict("records"), self.total | {"grade": "all"}]
        periods = self.periods.dropna(subset="as_of").tail(SHOWN_PERIODS)
        moved = self.migration[self.migration["loans"] > 0]
        moved = moved.loc[:, (moved != 0).any() | moved.columns.isin(moved.columns[-2:])]
        parts = [
            f"The stored scores{when}. {BASES[self.total['horizon']]}\n"
            + _printed(pd.DataFrame(by_grade).query("scores > 0"), ["grade"]),
            len(periods)
            and f"By period (the latest {len(periods)} of {len(self.periods)}):\n"
            + _printed(periods, ["as_of", "horizon", "auc"]),
            f"Migration from the grades of {_day(self.first.as_of) or 'the first run'} to those "
            f"of {_day(self.latest.as_of) or 'the latest'}:\n{moved.to_string(index=False)}",
            "Overrides: {scores:,} scores of {loans:,} loans; {better:,} to a better grade, "
            "{worse:,} to a worse.".format(**self.overrides),
            self.written and "Written: " + ", ".join(map(str, self.written)),
        ]
        return wrapped("\n\n".join(str(part) for part in parts if part))

    def __repr__(self) -> str:
        return self.summary()


def backtest(
    folder: Path,
    start: DateLike | None = None,
    as_of: DateLike | None = None,
    out: Path | None = None,
) -> Backtest:
    """Test each month's last run from `start` on, by what was known at the end of `as_of`."""
    settings = read_settings(folder)
    grades, first_day = Grades(settings.model.grades), None if start is None else parse_date(start)
    written = [out, companion(out, "periods"), companion(out, "migration")] if out else []
    for path in written:
        check_output(path, folder, settings)
    with connect(folder) as db:
        view = BookView.open(db, folder, settings, as_of)
        stored = runs_until(db, view.date)
        runs = _monthly(stored, first_day, view.date)
        rows, periods, overrides = _follow(view, runs, grades)
        before, after = (read_scores(db, run, GRADED) for run in (runs[0], stored[-1]))
        check_unchanged(db, view.book)
    defaulted = defaults_since(view.status, runs[0].as_of, before["loan_id"]).index
    still_open = position_of(view.status).loans["loan_id"]
    moved = migration(before, after, defaulted, still_open, grades)
    rows = rows[rows["passed"]] if rows["passed"].any() else rows
    total = _overall(rows)
    by_grade = grades.table().join(_tested(rows, rows["grade"])).assign(horizon=total["horizon"])
    counts = ["scores", "borrowers", "defaults"]
    by_grade[counts] = by_grade[counts].fillna(0).astype(int)
    for table, path in zip((by_grade, periods, moved), written, strict=False):
        write_table(table, path)
    return Backtest(
        view.date, runs[0], stored[-1], by_grade, total, periods, moved, overrides, written
    )


def _monthly(stored: list[Run], start: Date, date: Date) -> list[Run]:
    """The last run of each month, of those from `start` on that the book has moved on from."""
    last = {
        month_of(run.as_of): run
        for run in stored
        if run.as_of is None or ((start or run.as_of) <= run.as_of and run.as_of != date)
    }
    if not last:
        span = (f" from {_day(start)}" if start else "") + (f" before {_day(date)}" if date else "")
        raise InputError(
            f"No scores are stored{span}, so there is nothing to test. `riskgraph refresh` stores "
            "them; for the past, run `train --as-of DATE` and then `refresh --as-of DATE`."
        )
    return list(last.values())


def _follow(
    view: BookView, runs: list[Run], grades: Grades
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """Every score that can be judged, the test of each run, and the count of overrides."""
    follow_up, model = FollowUp(view.status), cache(Registry(view.folder).open)
    borrowers = view.book.loans["borrower"].factorize()[0]
    parts, periods, overrides = [], [], []
    for run in track(runs, "Following the stored scores"):
        scores = read_scores(view.db, run, GRADED)
        overrides.append(given := scores.dropna(subset="override_reason"))
        rows = followed(scores[["loan_id", "pd"]], run.as_of, model(run.model), follow_up)
        if len(rows):
            rows = rows.assign(borrower_id=borrowers[rows["loan"]], grade=grades.places(rows["pd"]))
            parts.append(rows[["borrower_id", "grade", "label", "forecast", "passed"]])
            # What is ranked is the stored pd, whatever share of it has come due.
            facts = {"auc": auc(rows["label"], rows["pd"]), "overrides": len(given)}
            periods.append(model(run.model).stamp(run.as_of) | _overall(rows) | facts)
    if not parts:
        raise InputError(
            "The book shows no outcome yet of any stored score, so there is nothing to test; "
            "load newer files."
        )
    table = pd.DataFrame(periods).astype({"horizon_months": "Int64", "as_of": "str"})
    table.insert(0, "as_of", table.pop("as_of"))
    every = pd.concat(overrides, ignore_index=True)
    return pd.concat(parts, ignore_index=True), table, _count_overrides(every, grades)


def _tested(rows: pd.DataFrame, group: pd.Series) -> pd.DataFrame:
    table = jeffreys(rows.assign(pd=rows["forecast"]), group)
    return table.assign(scores=table["rows"], forecast_defaults=table["rows"] * table["pd"])[TESTED]


def _overall(rows: pd.DataFrame) -> dict[str, Any]:
    horizon = "passed" if rows["passed"].all() else "running"
    tested = _tested(rows, pd.Series(0, rows.index)).to_dict("records")[0]
    return {"horizon": horizon, **tested}


def _count_overrides(overridden: pd.DataFrame, grades: Grades) -> dict[str, int]:
    given = pd.Index(grades.names).get_indexer(final_grades(overridden, grades))
    steps = given - grades.places(overridden["pd"])
    return {
        "scores": len(overridden),
        "loans": overridden["loan_id"].nunique(),
        "better": int((steps < 0).sum()),
        "worse": int((steps > 0).sum()),
    }


def _printed(table: pd.DataFrame, first: list[str]) -> str:
    shown = table[[*first, *PRINTED]].rename(columns={"forecast_defaults": "forecast"})
    # With no default, a small p-value is the prior's alone, and would read as a failure.
    shown["p_value"] = shown["p_value"].where(shown["defaults"] > 0)
    patterns = dict.fromkeys(["scores", "defaults"], "{:,}") | {"forecast": "{:,.1f}"}
    patterns |= dict.fromkeys(["pd", "rate"], "{:.2%}") | dict.fromkeys(
        ["auc", "p_value"], "{:.3f}"
    )
    formatters = {name: pattern.format for name, pattern in patterns.items()}
    return shown.to_string(index=False, formatters=formatters, na_rep="")


def _day(date: Date) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"
