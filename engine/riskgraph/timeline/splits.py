"""Which rows train, which validate and which test."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import ModelSettings
from riskgraph.keys import within
from riskgraph.timeline.loan_status import UNLABELLED

TEST_SHARES = (0.25, 0.15, 0.35)
LEAST_TEST_SHARE = 0.03
# A split by time leaves out outcomes of unknown date. More than this share would bias training.
MOST_UNTIMED = 0.05
MIN_TO_TRAIN = 15
MIN_TO_TEST = 5
# With fewer of either class on a side, one later period is too noisy to choose features on.
MIN_TO_VALIDATE_LATER = 100
VALIDATION_FOLDS = 3
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "dev", "development"], "train"),
    **dict.fromkeys(["valid", "validation", "val"], "valid"),
    **dict.fromkeys(["test", "testing", "holdout", "oot"], "test"),
}


@dataclass(frozen=True)
class Split:
    """Masks over the rows. `unlabelled` marks rows without an outcome that training may use.

    Training may also use what those rows had shown by the moment `known_by`, if there is one.
    """

    train: np.ndarray
    test: np.ndarray
    unlabelled: np.ndarray
    out_of_time: bool
    method: str
    known_by: pd.Timestamp | None = None


def lottery(keys: pd.Series | pd.Index, seed: int, purpose: str) -> np.ndarray:
    """Draw a number in [0, 1) for each key from its hash, so that other rows cannot change it."""
    salted = f"{purpose}:{seed}:" + pd.Series(keys, dtype="str")
    hashes = pd.util.hash_array(salted.to_numpy(dtype=object), categorize=False)
    return (hashes >> np.uint64(11)) / 2.0**53


def folds(borrowers: pd.Series | pd.Index, count: int, seed: int) -> np.ndarray:
    """The cross-fitting fold of each borrower."""
    return (lottery(borrowers, seed, "fold") * count).astype(int)


def split_rows(rows: pd.DataFrame, model: ModelSettings, dated: bool) -> Split:
    """Hold out a test set: a later period if the dates allow, and the nearest thing if not."""
    labelled = (rows["label"] != UNLABELLED).to_numpy()
    _require(rows, labelled, MIN_TO_TRAIN + MIN_TO_TEST, "The book")
    if marked := _by_column(rows, labelled, model):
        split = marked
    elif not dated:
        if model.test_from is not None:
            raise InputError("[model] test_from needs loans with dates; set [loans] opened.")
        split = _by_borrower(rows, labelled, model.seed)
    else:
        split = _by_time(rows, labelled, model) or _by_opening(rows, labelled, model)
    return checked(rows, split)


def split_young_by_time(rows: pd.DataFrame, model: ModelSettings) -> Split | None:
    """Hold out a later period of a young book, to be judged on the `months` seen so far.

    Rows are labelled by those months, and a bad one says when that `showed`. The period holds about
    a quarter of the defaults and, if it can, half a horizon. None if there are too few defaults.
    """
    labelled, bad = (rows["label"] != UNLABELLED).to_numpy(), rows[rows["label"] == 1]
    monitoring, half = model.scoring == "monitoring", model.horizon_months // 2
    days = bad["moment"] if monitoring else bad["moment"].dt.to_period("M").dt.start_time
    ranks = {}
    for start in days.unique() if model.test_from is None else [_test_from(model)]:
        before, after = bad[bad["showed"] <= start], bad[bad["moment"] >= start]
        train, test = before["id"].nunique(), after["id"].nunique()
        if train >= MIN_TO_TRAIN and test >= (MIN_TO_TEST if model.test_from is None else 1):
            ranks[start] = after["months"].max() < half, abs(test / (train + test) - TEST_SHARES[0])
    if not ranks:
        return None
    start = min(sorted(ranks), key=ranks.__getitem__)
    train, test = _either_side(rows, labelled, start)
    if monitoring:
        # The next few months' defaults are mostly loans already in arrears, and too easy to tell.
        test = test & (rows["months"] >= min(half, rows["months"][test].max())).to_numpy()
    return _out_of_time(rows, train, test, start, model)


def split_young_by_borrower(rows: pd.DataFrame, seed: int, now: pd.Timestamp) -> Split:
    """Hold out a quarter of the borrowers of a young book that is too small to be split by time."""
    labelled = (rows["label"] != UNLABELLED).to_numpy()
    _require(rows, labelled, MIN_TO_TRAIN + MIN_TO_TEST, "The book")
    split, matured = _by_borrower(rows, labelled, seed), (rows["known"] <= now).to_numpy()
    method = "by borrower; not out of time, which needs more defaults"
    running = split.unlabelled | (split.train & ~matured)
    return Split(split.train & matured, split.test, running, False, method, now)


def checked(rows: pd.DataFrame, split: Split) -> Split:
    """The split, if each side has enough of both outcomes."""
    _require(rows, split.train, MIN_TO_TRAIN, f"The training set ({split.method})")
    _require(rows, split.test, 1, f"The test set ({split.method})")
    return split


def validation_folds(rows: pd.DataFrame, seed: int) -> tuple[list[np.ndarray], np.ndarray, str]:
    """How choices are validated within the training rows.

    Returns the rows to fit on in each round, the round in which each row is judged (-1 for
    never), and the method in words.
    """
    everything = np.ones(len(rows), dtype=bool)
    for start in _period_starts(rows, everything):
        earlier, later = _either_side(rows, everything, start)
        if min(_rarer(rows, earlier), _rarer(rows, later)) >= MIN_TO_VALIDATE_LATER:
            return [earlier], np.where(later, 0, -1), "a later part of the training period"
    fold = (lottery(rows["borrower"], seed, "validation") * VALIDATION_FOLDS).astype(int)
    rounds = [fold != number for number in range(VALIDATION_FOLDS)]
    return rounds, fold, "cross-validation by borrower within the training rows"


def sample_weights(rows: pd.DataFrame, limit: int, seed: int) -> np.ndarray:
    """Keep every bad row and about `limit` of each other sort, weighted up; the rest weigh 0."""
    label = rows["label"].to_numpy()
    weight = np.ones(len(rows))
    for sort in (label == 0, label == UNLABELLED):
        if sort.sum() > limit:
            keys = rows["id"][sort] + rows["moment"][sort].astype("int64").astype("str")
            share = limit / sort.sum()
            weight[sort] = (lottery(keys, seed, "sample") < share) / share
    return weight


def _rarer(rows: pd.DataFrame, chosen: np.ndarray) -> int:
    """The number of loans in the rarer class among the chosen rows."""
    return min(rows["id"][chosen & (rows["label"] == label)].nunique() for label in (0, 1))


def _require(rows: pd.DataFrame, chosen: np.ndarray, least: int, what: str) -> None:
    if _rarer(rows, chosen) >= least:
        return
    good, bad = (rows["id"][chosen & (rows["label"] == label)].nunique() for label in (0, 1))
    young = int(((rows["label"] == UNLABELLED) & rows["known"].notna()).sum())
    hint = f" ({young:,} more rows are too young: their horizon has not passed)" if young else ""
    raise InputError(
        f"{what} has too few defaults or good loans: {bad:,} bad and {good:,} good with a known "
        f"outcome, where at least {least} of each are needed{hint}."
    )


def _period_starts(rows: pd.DataFrame, labelled: np.ndarray) -> list[pd.Timestamp]:
    untimed = rows["known"][labelled].isna().groupby(rows["label"][labelled]).mean()
    if untimed.max() > MOST_UNTIMED or rows["moment"].nunique() == 1:
        return []
    moments = rows["moment"][labelled]
    starts = [moments.quantile(1 - share, interpolation="higher") for share in TEST_SHARES]
    # The last of several snapshots may hold less than any of those shares.
    last = moments.max()
    return [*starts, last] if (moments == last).mean() >= LEAST_TEST_SHARE else starts


def _either_side(
    rows: pd.DataFrame, labelled: np.ndarray, start: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose outcome was known when a period starts, and the rows of that period."""
    later = labelled & (rows["moment"] >= start).to_numpy()
    return labelled & (rows["known"] <= start).to_numpy() & ~later, later


def _by_time(rows: pd.DataFrame, labelled: np.ndarray, model: ModelSettings) -> Split | None:
    asked = model.test_from is not None
    starts = [_test_from(model)] if asked else _period_starts(rows, labelled)
    # A start that leaves plenty to train on comes before one that leaves just enough.
    for least, start in product((2 * MIN_TO_TRAIN, MIN_TO_TRAIN), starts):
        train, test = _either_side(rows, labelled, start)
        representative = asked or train.sum() >= 0.2 * labelled.sum()
        enough = _rarer(rows, train) >= least
        if representative and enough and _rarer(rows, test) >= (1 if asked else MIN_TO_TEST):
            return _out_of_time(rows, train, test, start, model)
    return None


def _out_of_time(
    rows: pd.DataFrame,
    train: np.ndarray,
    test: np.ndarray,
    start: pd.Timestamp,
    model: ModelSettings,
) -> Split:
    running = (rows["moment"] < start).to_numpy() & ~train
    first = rows["snapshot" if model.scoring == "monitoring" else "moment"][test].min()
    return Split(train, test, running, True, f"out of time, from {first:%Y-%m-%d}", start)


def _test_from(model: ModelSettings) -> pd.Timestamp:
    # A monitoring row's moment is the midnight that ends its snapshot date.
    days = 1 if model.scoring == "monitoring" else 0
    return pd.Timestamp(model.test_from) + pd.Timedelta(days=days)


def _by_opening(rows: pd.DataFrame, labelled: np.ndarray, model: ModelSettings) -> Split:
    monitoring = model.scoring == "monitoring"
    if model.test_from is not None and not monitoring:
        later = (rows["opened"] >= _test_from(model)).to_numpy()
    else:
        # Monitored rows of one borrower share their default, so they stay on one side.
        opened = (
            rows.groupby("borrower")["opened"].transform("min") if monitoring else rows["opened"]
        )
        order = np.lexsort([lottery(rows["borrower"], model.seed, "test"), opened.to_numpy()])
        later = np.zeros(len(rows), dtype=bool)
        later[order] = np.cumsum(labelled[order]) > (1 - TEST_SHARES[0]) * labelled.sum()
        if monitoring:
            later = within(rows["borrower"], rows["borrower"][later])
    method = "by order of opening; not out of time, which the dates cannot support"
    return Split(labelled & ~later, labelled & later, ~labelled & ~later, False, method)


def _by_borrower(rows: pd.DataFrame, labelled: np.ndarray, seed: int) -> Split:
    held = lottery(rows["borrower"], seed, "test") < TEST_SHARES[0]
    method = "by borrower; not out of time, as the loans have no dates"
    return Split(labelled & ~held, labelled & held, ~labelled & ~held, False, method)


def _by_column(rows: pd.DataFrame, labelled: np.ndarray, model: ModelSettings) -> Split | None:
    if model.split is None:
        return None
    part = rows["split"].str.strip().str.lower().map(SPLIT_NAMES)
    unknown = rows["split"][labelled & part.isna().to_numpy()]
    if len(unknown):
        raise InputError(
            f"The split column {model.split!r} holds {unknown.fillna('').iloc[0]!r} for a loan "
            "with an outcome; its values must be train, valid or test."
        )
    name = next((n for n in ("test", "valid") if (labelled & (part == n)).any()), None)
    if name is None:
        return None
    test = labelled & (part == name).to_numpy()
    train = labelled & ~test
    in_time = bool((rows["known"][train] <= rows["moment"][test].min()).all())
    in_time &= rows["moment"].nunique() > 1
    method = f"rows marked {name} in {model.split}; {'' if in_time else 'not '}out of time"
    return Split(train, test, ~labelled & (part == "train").to_numpy(), in_time, method)
