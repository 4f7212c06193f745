"""The lender's own score: which way it runs, learned on training rows, and the gain over it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.models.metrics import Estimate, auc, auc_draws
from riskgraph.timeline.splits import folds

FOLDS = 5
# A grade's default rate is drawn towards the book's as if by this many more rows.
SHRINKAGE = 10
NAMED_GRADES = 12


@dataclass(frozen=True)
class Benchmark:
    """The benchmark and the model on the same test rows: those that have a benchmark.

    Attributes:
        risk: Those rows' benchmark as a number that rises with risk.
        reading: How it was put in order, in words.
    """

    risk: pd.Series
    reading: str
    auc: Estimate
    model_auc: Estimate
    gain: Estimate


def compare_with_benchmark(train: pd.DataFrame, test: pd.DataFrame) -> Benchmark | None:
    """Compare the model's AUC with that of the lender's own score, on the test rows.

    Both tables have `benchmark`, `label` and `borrower_id`, and `test` has `pd`. Returns `None`
    unless the rows with a benchmark hold both outcomes in each table.
    """
    train = train[train["benchmark"].notna()]
    if train["label"].nunique() < 2:
        return None
    risk, reading = as_risk(train, test[test["benchmark"].notna()])
    test = test.loc[risk.index]
    if test["label"].nunique() < 2:
        return None
    theirs, ours = (auc_draws(test["label"], s, test["borrower_id"]) for s in (risk, test["pd"]))
    return Benchmark(risk, reading, *map(Estimate.of, (theirs, ours, ours - theirs)))


def as_risk(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.Series, str]:
    """The `test` rows' benchmark as numbers that rise with risk, and how it was put in order.

    Numbers keep their order. So do grades, unless their default rates order them better in
    cross-validation: noise in the rates of rare grades would handicap the benchmark.
    """
    written, values = train["benchmark"], test["benchmark"]
    names = pd.Index(pd.concat([written, values]).unique())
    numbers = pd.Series(pd.to_numeric(names, errors="coerce"), names, float)
    numbers = numbers.where(np.isfinite(numbers))
    if written.map(numbers).notna().mean() > 0.5:
        # Among numbers, a word such as "unrated" is no score.
        rising = _rises(train, test, numbers)
        risk = values.map(numbers if rising else -numbers).dropna()
        return risk, f"as a number; {'higher' if rising else 'lower'} is riskier"
    place = pd.Series(range(len(names)), sorted(names, key=grade_order), float)
    as_written = _auc(train, written.map(place))
    if _auc(train, _cross_fitted_rates(train)) > max(as_written, 1 - as_written):
        place, how = _rates(train, names.to_series()), "by their default rates"
    else:
        place, how = place if _rises(train, test, place) else -place, "in their written order"
    scale = _listed(place[written.unique()].sort_index().sort_values(kind="stable").index.tolist())
    return values.map(place), f"as grades {how}, safest first: {scale}"


def grade_order(grade: str) -> tuple[str, int, str, float, int, str]:
    """A key that sorts the usual rating scales.

    >>> sorted(["A-", "BBB", "AA+", "B", "AAA", "A", "AA"], key=grade_order)
    ['AAA', 'AA+', 'AA', 'A', 'A-', 'BBB', 'B']
    >>> sorted(["R10", "R9", "Baa1", "Ba2", "Aa3"], key=grade_order)
    ['Aa3', 'Baa1', 'Ba2', 'R9', 'R10']
    """
    letters, *digits = re.split(r"(\d+)", grade.rstrip("+-").upper())
    notch = grade.endswith("-") - grade.endswith("+")
    return letters[:1], -len(letters), letters, float(digits[0]) if digits else 0, notch, grade


def _rises(train: pd.DataFrame, test: pd.DataFrame, scale: pd.Series) -> bool:
    """Whether risk rises along the scale. The test rows have a say only if `train` cannot tell.

    A sound rating that was turned round by chance would lose to any model.
    """
    rarer = train.groupby("label")["borrower_id"].nunique().min()
    error = 1 / np.sqrt(12 * rarer)  # of an AUC of one half
    clear = abs(_auc(train, train["benchmark"].map(scale)) - 0.5) >= 2 * error
    rows = train if clear else pd.concat([train, test], ignore_index=True)
    return _auc(rows, rows["benchmark"].map(scale)) >= 0.5


def _auc(rows: pd.DataFrame, score: pd.Series) -> float:
    return auc(rows["label"][score.notna()], score.dropna())


def _rates(rows: pd.DataFrame, grades: pd.Series) -> pd.Series:
    """The default rate in `rows` of each of `grades`; that of all rows for a grade not seen."""
    overall, by_grade = rows["label"].mean(), rows.groupby("benchmark")["label"]
    rates = (by_grade.sum() + SHRINKAGE * overall) / (by_grade.size() + SHRINKAGE)
    return grades.map(rates).astype(float).fillna(overall)


def _cross_fitted_rates(rows: pd.DataFrame) -> pd.Series:
    fold = folds(rows["borrower_id"], FOLDS, seed=0)
    parts = [_rates(rows[fold != k], rows["benchmark"][fold == k]) for k in np.unique(fold)]
    return pd.concat(parts).reindex(rows.index).fillna(0)


def _listed(grades: list[str]) -> str:
    half = NAMED_GRADES // 2
    shown = grades if len(grades) <= NAMED_GRADES else [*grades[:half], "…", *grades[-half:]]
    return ", ".join(shown)
