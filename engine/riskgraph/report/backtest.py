"""Forecast against observed default rates: by grade, by band of pd and by period."""

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv

from riskgraph.models.grades import Grades
from riskgraph.models.metrics import auc

TAIL = 0.025
# The test is one-sided, at this level: only a pd that is too low fails it.
LEVEL = 0.05
MOST_BANDS = 10
DEFAULTS_PER_BAND = 5
MOST_PERIODS = 24
PARTS = ["train", "young", "refit", "test", "unlabelled"]


def jeffreys(rows: pd.DataFrame, group: np.ndarray | pd.Series) -> pd.DataFrame:
    """Test the mean `pd` of each group of rows against their `label`.

    With D defaults in N rows, the default rate has the posterior Beta(D + 1/2, N - D + 1/2).
    `low` and `high` are its 95% interval, and `p_value` its mass below the mean pd, which is small
    where the pd is too low: that is the `verdict` under `LEVEL`. A pd above the interval passes,
    as "conservative". D and N are first divided by the design effect of the borrowers.

    >>> rows = pd.DataFrame({"borrower_id": range(1000), "pd": 0.01, "label": [1] * 16 + [0] * 984})
    >>> jeffreys(rows, np.zeros(1000))[["p_value", "verdict"]].round(3).to_numpy().tolist()
    [[0.036, 'too low']]
    """
    totals = rows.groupby([group, rows["borrower_id"]], sort=False).agg(
        rows=("label", "size"), defaults=("label", "sum"), pd=("pd", "sum")
    )
    by_group = totals.groupby(level=0)
    table = by_group.sum().assign(borrowers=by_group.size())
    table["pd"] /= table["rows"]
    table["rate"] = table["defaults"] / table["rows"]
    size = table["rows"] / _design_effect(totals, table)
    shape = table["rate"] * size + 0.5, (1 - table["rate"]) * size + 0.5
    table["low"] = betaincinv(*shape, TAIL).where(table["rate"] > 0, 0.0)
    table["high"] = betaincinv(*shape, 1 - TAIL).where(table["rate"] < 1, 1.0)
    table["p_value"] = betainc(*shape, table["pd"])
    # Where next to no default is due, the prior alone would fail a group that has none.
    outside = [
        (table["p_value"] < LEVEL) & (table["rate"] > table["pd"]),
        table["pd"] > table["high"],
    ]
    return table.assign(verdict=np.select(outside, ["too low", "conservative"], "in line"))


def by_grade(rows: pd.DataFrame, grades: Grades) -> pd.DataFrame:
    """The master scale with the test of each grade; blank for a grade without rows."""
    return grades.table().join(jeffreys(rows, grades.places(rows["pd"])))


def by_band(rows: pd.DataFrame) -> pd.DataFrame:
    """Back-test equal-sized bands of pd, fewer if defaults are few. Equal pds share a band."""
    count = np.clip(rows["label"].sum() // DEFAULTS_PER_BAND, 2, MOST_BANDS)
    below = rows["pd"].rank(method="min").to_numpy() - 1
    return jeffreys(rows, (below * count // len(rows)).astype(int))


def through_time(rows: pd.DataFrame, period: pd.Series) -> pd.DataFrame:
    """Back-test each period, and give the `auc` within it."""
    aucs = {name: auc(part["label"], part["pd"]) for name, part in rows.groupby(period)}
    table = jeffreys(rows, period).assign(auc=pd.Series(aucs))
    return table.rename_axis("period").reset_index()


def by_part(table: pd.DataFrame, when: str) -> pd.DataFrame:
    """The size, default rate and span of dates of each `part` of the modelling table."""
    parts = (
        table.assign(label=table["label"].where(table["label"] >= 0))
        .groupby("part")
        .agg(
            rows=("label", "size"),
            borrowers=("borrower_id", "nunique"),
            defaults=("label", "sum"),
            rate=("label", "mean"),
            first=(when, "min"),
            last=(when, "max"),
        )
    )
    parts["defaults"] = parts["defaults"].where(parts["rate"].notna())
    return parts.loc[[part for part in PARTS if part in parts.index]].reset_index()


def by_period(table: pd.DataFrame, period: pd.Series) -> pd.DataFrame:
    """For each period, the rows of each part, and the `defaults` and `rate` of those labelled.

    `low` and `high` are the rate's interval.
    """
    known = (table["label"] >= 0).to_numpy()
    rates = jeffreys(table[known].assign(pd=0.0), period[known])
    counts = table.groupby([period, "part"]).size().unstack(fill_value=0)
    periods = counts.reindex(columns=PARTS, fill_value=0)
    periods = periods.join(rates[["defaults", "rate", "low", "high"]])
    return periods.set_axis(periods.index.astype("str")).rename_axis("period").reset_index()


def vintages(opened: pd.Series) -> pd.Series:
    """Each loan's month of opening, or its quarter or year if months are too many to chart."""
    for unit in "MQY":
        periods = opened.dt.to_period(unit)
        if periods.nunique() <= MOST_PERIODS:
            break
    return periods


def _design_effect(totals: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """The variance of a group's defaults over what independent rows would give (Rao and Scott).

    It is at most what it would be if all of a borrower's rows shared one outcome, and is taken to
    be that where a group has only one outcome to judge by.
    """
    surprise = totals["defaults"] - totals["rows"].mul(table["rate"], level=0)
    independent = table["defaults"] * (1 - table["rate"])
    seen = (surprise**2).groupby(level=0).sum() / independent.where(independent > 0)
    most = (totals["rows"] ** 2).groupby(level=0).sum() / table["rows"]
    return seen.fillna(most).clip(1, most)
