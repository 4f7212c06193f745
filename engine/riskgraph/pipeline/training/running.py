"""Labels for rows whose horizon has not passed, from the months that have.

Let p be a row's pd over the horizon, and q its pd over the months seen. Of such rows, q have failed
and are bad. Of the other 1 - q, the share q (1 - p) / (p (1 - q)) is drawn as good and the rest
stay unlabelled, so the odds among those with a label are again p to 1 - p. That share depends on
when defaults fall, and hardly on how many there are, so a rough model of the hazard will do.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from riskgraph.errors import InputError
from riskgraph.features.history import delinquency
from riskgraph.models.lifetime.hazard import KNOTS, life_table, seasoning
from riskgraph.models.logistic import fit_logistic
from riskgraph.moments import add_months, end_of
from riskgraph.timeline.asof import defaults_are_dated, maturity
from riskgraph.timeline.lifetimes import months_between
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus
from riskgraph.timeline.splits import MIN_TO_TEST, lottery

# A smaller share of young rows adds too little to be worth resting on the hazard.
FEWEST_YOUNG = 0.25
# A book is young if more than this share of its loans are.
MOSTLY_YOUNG = 0.5
VINTAGES, MOST_LATE, FIRST_MONTHS = 6, 3, 6
# The priors' standard deviations, in log-odds, for a step of a curve and for a jump.
GENTLE, ABRUPT = 0.5, 2.0


def is_young(status: LoanStatus) -> bool:
    """Whether most loans are younger than the horizon. A book in which all are is refused."""
    if not (status.settings.loans.opened and defaults_are_dated(status.settings)):
        return False
    horizon, ages = status.settings.model.horizon_months, _ages(status)
    if ages.max() < horizon:
        raise InputError(f"No loan has lived a whole horizon{_unmeasurable(status)}")
    return bool((ages < horizon).mean() > MOSTLY_YOUNG)


def check_horizon(status: LoanStatus, seen: pd.DataFrame) -> None:
    """Refuse rows, as `seen_by` gives them, that say next to nothing of the horizon's end."""
    long = seen["months"] >= 0.75 * status.settings.model.horizon_months
    if (count := seen["id"][long & (seen["label"] == 1)].nunique()) < MIN_TO_TEST:
        raise InputError(
            f"The book has too few defaults, {count}, among loans that were watched for most of a "
            f"horizon{_unmeasurable(status)}"
        )


def young_rows_count(status: LoanStatus, rows: pd.DataFrame, moment: pd.Timestamp) -> bool:
    """Whether enough of the rows from before `moment` were too young then to have a label."""
    young = rows["known"][rows["moment"] < moment] > moment
    return status.dated and defaults_are_dated(status.settings) and young.mean() >= FEWEST_YOUNG


def seen_by(status: LoanStatus, rows: pd.DataFrame, moment: pd.Timestamp) -> pd.DataFrame:
    """The labelled `rows` as they stood at `moment`, with labels for the young among them.

    `months` are the whole months of the horizon that had been seen, and `showed` is the end of the
    month in which a bad row failed. Nothing that became known after `moment` has a say.
    """
    horizon, start = status.settings.model.horizon_months, status.horizon_start(rows)
    young, until = rows["known"] > moment, min(moment, status.recorded_until())
    months = _whole_months(start, until).clip(0, horizon).where(young, horizon)
    label = status.label(rows, months)["label"].where(months > 0, UNLABELLED)
    failed_in = _whole_months(start, status.next_default(rows)).clip(lower=0) + 1
    failed_in = failed_in.where(label == 1)
    if (label == 1).any():
        used = (label != UNLABELLED).to_numpy()
        watched = failed_in.fillna(months)[used].to_numpy(int)
        curves, kind = _pd_curves(_traits(status, rows[used]), watched, label[used], horizon)
        so_far, whole = curves[kind, months[used].to_numpy(int) - 1], curves[kind, -1]
        share = so_far * (1 - whole) / (whole * (1 - so_far))
        # A borrower's loans are drawn together, since the cascade labels borrowers.
        keys = rows["borrower"] + rows["snapshot"].astype("int64").astype("str")
        luck = lottery(keys[used], status.settings.model.seed, "young")
        label[used] = label[used].mask((label[used] == 0) & (luck >= share), UNLABELLED)
    return rows.assign(label=label, months=months, showed=add_months(start, failed_in))


def _traits(status: LoanStatus, rows: pd.DataFrame) -> pd.DataFrame:
    """What decides when in its horizon a row may fail, in whole months; and the loan's vintage."""
    settings, moment = status.settings, rows["moment"]
    late = pd.Series(0.0, rows.index)
    if status.monitoring:
        for then, borrowers in rows["borrower"].groupby(moment):
            days = delinquency(status.book, pd.Index(borrowers.unique()), then, settings)
            late[borrowers.index] = borrowers.map(days)
    left = months_between(moment, maturity(rows, settings)).fillna(np.inf)
    traits = {
        "age": months_between(rows["opened"], moment).clip(0, KNOTS[-1]),
        "left": left.clip(-MOST_LATE - 1, settings.model.horizon_months),
        "late": np.ceil(late / 30).clip(0, MOST_LATE),
        "vintage": np.ceil(rows["opened"].rank(pct=True) * VINTAGES),
    }
    return pd.DataFrame(traits).fillna(0).round().astype(int)


def _pd_curves(
    traits: pd.DataFrame, months: np.ndarray, label: pd.Series, horizon: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each kind of row, the pd by the end of each month of the horizon; and each row's kind.

    Rows were watched for `months`, and the bad failed in the last. One that was repaid stays in the
    count, as it does among the labels.
    """
    groups = traits.groupby(list(traits))
    kind, kinds = groups.ngroup().to_numpy(), groups.size().index.to_frame(index=False)
    counts = life_table(kind, len(kinds), np.zeros_like(months), months, label.to_numpy())[:2]
    watched, failed = (np.pad(each, [(0, 0), (0, horizon)])[:, :horizon].ravel() for each in counts)
    terms, deviation = _terms(kinds, horizon)
    weight = np.r_[failed, watched - failed].astype(float)
    cells = np.flatnonzero(weight)
    slopes, intercept = fit_logistic(
        terms[cells % len(terms)], 1.0 * (cells < len(terms)), weight[cells], ridge=deviation**-2
    )
    hazard = expit(intercept + terms @ slopes).reshape(len(kinds), horizon)
    return 1 - np.cumprod(1 - hazard, axis=1), kind


def _terms(kinds: pd.DataFrame, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """The terms of the hazard for each kind in each month, and the deviation of each one's prior.

    Each vintage has its own level, lest riskier new loans pass for risk that comes early.
    """
    month = np.tile(np.arange(horizon), len(kinds))[:, None]
    age, left, late, vintage = kinds.to_numpy().repeat(horizon, axis=0).T[..., None]
    curves = [seasoning((age + month).ravel()), vintage > np.arange(1, VINTAGES)]
    # Arrears take months to become a default, and may do so just after maturity.
    first = np.hstack([month <= np.arange(FIRST_MONTHS), np.ones_like(month)])
    jumps = [first * (late == level) for level in range(MOST_LATE + 1)]
    jumps.append(month >= left + np.array([0, MOST_LATE + 1]))
    gentle, abrupt = np.hstack(curves), np.hstack(jumps)
    deviation = np.repeat([GENTLE, ABRUPT], [gentle.shape[1], abrupt.shape[1]])
    return np.hstack([gentle, abrupt]), deviation


def _whole_months(start: pd.Series, end: pd.Series | pd.Timestamp) -> pd.Series:
    """The calendar months from `start` that were over at `end`."""
    nearest = months_between(start, end).round()
    return nearest - (add_months(start, nearest) > end)


def _ages(status: LoanStatus) -> pd.Series:
    start = status.book.loans["opened"].dropna().dt.normalize() + pd.Timedelta(days=1)
    return _whole_months(start, end_of(status.book.date))


def _unmeasurable(status: LoanStatus) -> str:
    horizon = status.settings.model.horizon_months
    lived = min(int(_ages(status).quantile(0.75)), horizon // 2 + horizon // 4)
    shorter = f", or set [model] horizon_months to {lived} or less" if lived > 0 else ""
    return f" of {horizon} months, so the pd over it cannot be measured; load older loans{shorter}."
