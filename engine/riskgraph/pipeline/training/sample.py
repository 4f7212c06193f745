"""The rows that training works on, labelled and split."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.moments import end_of
from riskgraph.pipeline.training import running
from riskgraph.pipeline.view import BookView, Visibility
from riskgraph.timeline import schedule, splits
from riskgraph.timeline.asof import has_records, outcomes_are_given
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus
from riskgraph.timeline.splits import Split

# More good or unlabelled rows than this add time but no accuracy.
MOST_ROWS = 100_000
# Ties need a few months of payments before they say anything.
WARM_UP = pd.DateOffset(months=5)


@dataclass(frozen=True)
class Sample:
    """Rows with a `label`, the end of their horizon (`known`), and a `weight`, 0 if not drawn.

    Attributes
    ----------
    rows
        Labels and weights are those of the tested model and of its test.
    refit
        The `label` and `weight` of each row in the refit.
    matured
        The labels over whole horizons. A young row may have one in `rows` or `refit`, but not here.
    early
        Marks the training rows that were young when the test began.
    notes
        What was learned and judged from less than a whole horizon, in sentences.
    """

    rows: pd.DataFrame
    split: Split
    refit: pd.DataFrame
    matured: np.ndarray
    early: np.ndarray
    notes: list[str]

    def seen(self, held_out: bool) -> pd.DataFrame:
        """The rows, with the labels and weights that a fit may see."""
        weight = (self.rows if held_out else self.refit)["weight"]
        return self.rows.assign(label=self.labels(held_out), weight=weight)

    def labels(self, held_out: bool) -> np.ndarray:
        """The labels that a fit may see: the training rows' only, or all."""
        if held_out:
            return np.where(self.split.train, self.rows["label"], UNLABELLED)
        return self.refit["label"].to_numpy()

    def fitted_on(self, held_out: bool) -> np.ndarray:
        """The rows, labelled or not, that a fit may see."""
        if held_out:
            return (self.rows["weight"] > 0).to_numpy() & (self.split.train | self.split.unlabelled)
        # The young rows that were not drawn as good are all survivors, so no fair sample.
        left_over = (self.labels(False) == UNLABELLED) & self._young_in_refit.any()
        return (self.refit["weight"] > 0).to_numpy() & ~left_over

    def usual(self) -> np.ndarray:
        """The rows that stand for those which the saved model learned from."""
        counted = (self.matured != UNLABELLED) | self._young_in_refit.any()
        return counted & (self.refit["weight"] > 0).to_numpy()

    def whole_horizons(self) -> tuple[pd.DataFrame, Split]:
        """The rows and the split, were no young row to count."""
        split = replace(self.split, train=self.split.train & ~self.early)
        return self.rows.assign(label=self.matured), split

    def parts(self) -> np.ndarray:
        """Each row's part: `young` (in training), `train`, `test`, `refit` or `unlabelled`."""
        masks = [self.early, self.split.train, self.split.test, self.matured != UNLABELLED]
        return np.select(masks, ["young", "train", "test", "refit"], "unlabelled")

    def table(self) -> pd.DataFrame:
        """The modelling table without its features; `Findings` describes it."""
        rows = self.rows.rename(columns={"id": "loan_id", "borrower": "borrower_id"})
        return rows[["loan_id", "borrower_id", "opened", "snapshot"]].assign(
            label=np.where(self.split.test, rows["label"], self.matured),
            part=self.parts(),
            weight=rows["weight"],
            benchmark=rows["benchmark"],
            training_label=self.labels(held_out=True),
            refit_label=self.labels(held_out=False),
        )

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
            "training rows that count for the months seen when the test began": self.early.sum(),
            "left out of training: outcome not known when the test began": (parts == "refit").sum(),
            "test rows": (parts == "test").sum(),
            "rows left out of fitting by sampling": (rows["weight"] == 0).sum(),
            "young rows that count in the refit for the months seen": self._young_in_refit.sum(),
        }
        return {step: int(n) for step, n in counts.items() if n or "months seen" not in step}

    @property
    def _young_in_refit(self) -> np.ndarray:
        return self.labels(held_out=False) != self.matured


def draw_sample(view: BookView) -> tuple[BookView, Sample]:
    """Make, label and split the rows. The view that is returned sees what the split allows.

    Other loans' outcomes become visible only where the test lies after the training period.
    """
    status, model = view.status, view.settings.model
    _check_dates(view)
    young, step = running.is_young(status), 1
    if status.dated and not status.monitoring:
        limit = model.snapshots or schedule.application_limit(view.book.loans["borrower"])
        step = schedule.application_step(view.book.loans["opened"], limit)
    view = view.seeing(Visibility(step, outcomes=False))
    rows = _monitored(view, young) if status.monitoring else view.rows(view.book.loans, view.date)
    sample = sample_of(status, rows, young)
    return view.seeing(Visibility(step, status.dated and sample.split.out_of_time)), sample


def sample_of(status: LoanStatus, rows: pd.DataFrame, young_book: bool) -> Sample:
    """Label and split the rows. Each fit counts young rows for what they had shown by its day."""
    rows, now = rows.join(status.label(rows)), end_of(status.book.date)
    today = rows
    if young_book or running.young_rows_count(status, rows, now):
        today = running.seen_by(status, rows, now)
    if young_book:
        running.check_horizon(status, today)
    split = _split(status, rows, today, young_book)
    matured, early = rows["label"].to_numpy(), np.zeros(len(rows), dtype=bool)
    label, notes = np.where(split.test, today["label"], matured), []
    past = split.train | split.unlabelled
    if split.known_by and (
        young_book or running.young_rows_count(status, rows[past], split.known_by)
    ):
        then = running.seen_by(status, rows[past], split.known_by)
        early[past] = (then["label"] != UNLABELLED) & ~split.train[past]
        label[early] = then["label"][early[past]]
        split = replace(split, train=split.train | early, unlabelled=np.zeros_like(early))
        notes += _foreseen(then["months"].max(), status.settings.model.horizon_months)
    if (matured[split.test] == UNLABELLED).any():
        split, note = _judged_so_far(split, today[split.test], status)
        notes.append(note)
    tested, refit = (
        each.assign(weight=splits.sample_weights(each, MOST_ROWS, status.settings.model.seed))
        for each in (rows.assign(label=label), today)
    )
    split = splits.checked(tested, split)
    return Sample(tested, split, refit[["label", "weight"]], matured, early, notes)


def _split(status: LoanStatus, rows: pd.DataFrame, today: pd.DataFrame, young_book: bool) -> Split:
    """The first split that the book can support. `today` has the young rows' labels too."""
    model = status.settings.model
    young_book = young_book and model.split is None
    if young_book and (split := splits.split_young_by_time(today, model)):
        return split
    try:
        return splits.split_rows(rows, model, status.dated)
    except InputError:
        if today is rows or model.split or model.test_from:
            raise
        return splits.split_young_by_borrower(today, model.seed, end_of(status.book.date))


def _foreseen(months: float, horizon: int) -> list[str]:
    note = (
        f"When the test began, no row had been watched for more than {months:.0f} of the {horizon} "
        "months. The tested model assumes a level hazard after that, so its mean pd is rougher "
        "than the saved model's."
    )
    return [note] if months < horizon else []


def _judged_so_far(split: Split, test: pd.DataFrame, status: LoanStatus) -> tuple[Split, str]:
    """The split of a test on young rows, with a method and a note that say so."""
    least, most = (f"{months:.0f}" for months in test["months"].agg(["min", "max"]))
    months = most if least == most else f"{least} to {most}"
    horizon = status.settings.model.horizon_months
    note = (
        f"The test judges young loans on the first {months} of their {horizon} months. It holds "
        "all that failed, and a draw of the others that gives the default rate of a whole horizon. "
        "Early defaults are often easier to foresee, so a back-test may show a lower AUC."
    )
    return replace(split, method=f"{split.method}, on {months} of {horizon} months"), note


def _check_dates(view: BookView) -> None:
    settings = view.settings
    if view.book.loans.empty:
        raise InputError("No loan had been opened by the as-of date.")
    if not view.status.dated and not outcomes_are_given(settings) and has_records(settings):
        raise InputError(
            "Without opening dates, records from after a loan's outcome would be used to predict "
            "it; set [loans] opened."
        )


def _monitored(view: BookView, young: bool) -> pd.DataFrame:
    """Every performing loan at each training snapshot, and at the as-of date."""
    model, status = view.settings.model, view.status
    if view.date is None or status.spells.empty:
        raise InputError("The book has too few defaults: none is known by the as-of date.")
    test_from = model.test_from and pd.Timestamp(model.test_from)
    first = _first_snapshot(view, view.date)
    failures = status.spells.drop_duplicates("borrower")["start"]
    usual = schedule.monitoring_limit(failures, first, view.date, model.horizon_months)
    limit = model.snapshots or (schedule.MONITORING_SNAPSHOTS if young else usual)
    plan = schedule.young_dates if young else schedule.monitoring_dates
    dates = plan(first, view.date, model.horizon_months, limit, test_from)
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
