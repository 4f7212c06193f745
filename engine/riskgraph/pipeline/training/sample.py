"""The rows that training works on, labelled and split."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.pipeline.training.running import outcomes_so_far
from riskgraph.pipeline.view import BookView, Visibility
from riskgraph.timeline import schedule
from riskgraph.timeline.asof import has_records, outcomes_are_given
from riskgraph.timeline.loan_status import UNLABELLED
from riskgraph.timeline.splits import Split, sample_weights, split_rows

# More good or unlabelled rows than this add time but no accuracy.
MOST_ROWS = 100_000
# Ties need a few months of payments before they say anything.
WARM_UP = pd.DateOffset(months=5)


@dataclass(frozen=True)
class Sample:
    """Rows with a `label`, when it was `known`, and a `weight` that is 0 for those not drawn.

    `young` is what `outcomes_so_far` gives for the rows whose horizon has not passed.
    """

    rows: pd.DataFrame
    split: Split
    young: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["label", "share"]))

    def labels(self, held_out: bool) -> np.ndarray:
        """The labels that a fit may see: the training rows' only, or all."""
        label = self.rows["label"].to_numpy()
        return np.where(self.split.train, label, UNLABELLED) if held_out else label

    def outcomes(self, held_out: bool) -> tuple[np.ndarray, np.ndarray]:
        """The estimator's labels and weights. In the refit, young loans count for what was seen."""
        label, weight = self.labels(held_out).copy(), self.rows["weight"].to_numpy(copy=True)
        if not held_out:
            at = self.rows.index.get_indexer(self.young.index)
            label[at] = self.young["label"]
            weight[at] *= self.young["share"].to_numpy(float)
        return label, weight

    def fitted_on(self, held_out: bool) -> np.ndarray:
        """The rows, labelled or not, that a fit may see."""
        drawn = self.rows["weight"].to_numpy() > 0
        return drawn & (self.split.train | self.split.unlabelled) if held_out else drawn

    def parts(self) -> np.ndarray:
        """What became of each row: `train`, `test`, `refit` (used by that only) or `unlabelled`."""
        masks = [self.split.train, self.split.test, self.rows["label"] != UNLABELLED]
        return np.select(masks, ["train", "test", "refit"], "unlabelled")

    def funnel(self, view: BookView) -> dict[str, int]:
        """How many loans, then rows, were kept or left out at each step."""
        rows, parts = self.rows, self.parts()
        unlabelled = parts == "unlabelled"
        young = unlabelled & (rows["known"] > view.date if view.date else False)
        counts = {
            "loans in the book": len(view.book.loans),
            "loans left out: not performing at any snapshot": (
                len(view.book.loans) - rows["id"].nunique()
            ),
            "rows (a loan at a moment)": len(rows),
            "unlabelled: the horizon has not passed": young.sum(),
            "unlabelled: no outcome is on record": (unlabelled & ~young).sum(),
            "training rows": (parts == "train").sum(),
            "left out of training: outcome not known when the test began": (parts == "refit").sum(),
            "test rows": (parts == "test").sum(),
            "rows left out of fitting by sampling": (rows["weight"] == 0).sum(),
        }
        if len(self.young):
            counts["young loans that count in the refit for the months seen"] = len(self.young)
        return {step: int(count) for step, count in counts.items()}


def draw_sample(view: BookView) -> tuple[BookView, Sample]:
    """Make, label and split the rows. The view that is returned sees what the split allows.

    Other loans' outcomes become visible only where the test lies after the training period.
    """
    status, model = view.status, view.settings.model
    _check_dates(view)
    step = 1
    if status.dated and not status.monitoring:
        limit = model.snapshots or schedule.APPLICATION_SNAPSHOTS
        step = schedule.application_step(view.book.loans["opened"], limit)
    view = view.seeing(Visibility(step, outcomes=False))
    rows = _monitored(view) if status.monitoring else view.rows(view.book.loans, view.date)
    rows = rows.join(status.label(rows))
    rows["weight"] = sample_weights(rows, MOST_ROWS, view.seed)
    split = split_rows(rows, model, status.dated)
    sample = Sample(rows, split, outcomes_so_far(status, rows))
    return view.seeing(Visibility(step, status.dated and split.out_of_time)), sample


def _check_dates(view: BookView) -> None:
    settings = view.settings
    if view.book.loans.empty:
        raise InputError("No loan had been opened by the as-of date.")
    if not view.status.dated and not outcomes_are_given(settings) and has_records(settings):
        raise InputError(
            "Without opening dates, records from after a loan's outcome would be used to predict "
            "it; set [loans] opened."
        )


def _monitored(view: BookView) -> pd.DataFrame:
    """Every performing loan at each training snapshot, and at the as-of date."""
    model, status = view.settings.model, view.status
    if view.date is None or status.spells.empty:
        raise InputError("The book has too few defaults: none is known by the as-of date.")
    limit = model.snapshots or schedule.MONITORING_SNAPSHOTS
    test_from = model.test_from and pd.Timestamp(model.test_from)
    first = _first_snapshot(view, view.date)
    dates = schedule.monitoring_dates(first, view.date, model.horizon_months, limit, test_from)
    if not dates:
        raise InputError(
            f"No horizon of {model.horizon_months} months has passed between {first:%Y-%m-%d} and "
            f"{view.date:%Y-%m-%d}; load a longer history or shorten [model] horizon_months."
        )
    loans = view.book.loans
    rows = [view.rows(loans[status.performing(date)], date) for date in [*dates, view.date]]
    return pd.concat(rows, ignore_index=True)


def _first_snapshot(view: BookView, as_of: pd.Timestamp) -> pd.Timestamp:
    first = pd.Series([view.book.loans["opened"].min(), view.status.recorded_from()]).max()
    paid = view.network.first_payment(as_of)
    if paid is None:
        return first
    # Wait for the payments, unless that leaves no room to test out of time.
    latest = as_of - pd.DateOffset(months=2 * view.settings.model.horizon_months + 1)
    return max(first, min(paid + WARM_UP, latest))
