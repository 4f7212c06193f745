"""Which of the measured columns a model may use, and why not the others."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.features.attributes import MONTHS_LEFT, region_column
from riskgraph.features.measure import Measured, recorded_later
from riskgraph.features.series import LEVEL
from riskgraph.intake.settings import Settings, ThinFile
from riskgraph.keys import within
from riskgraph.models.leaks import screen
from riskgraph.models.lifetime.economy import learn_effects
from riskgraph.pipeline.derived import made_from_leaks
from riskgraph.pipeline.training.sample import Sample
from riskgraph.timeline.asof import defaults_are_dated
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus


@dataclass(frozen=True)
class Candidates:
    """The features that passed, and the reason for leaving out each of the user's columns."""

    columns: list[str]
    left_out: dict[str, str]


def screen_columns(sample: Sample, offered: Measured, status: LoanStatus) -> Candidates:
    """Screen for ids and leaks, on the training rows alone."""
    settings, measured = status.settings, _with_operands(offered)
    train = sample.split.train & sample.fitted_on(held_out=True)
    rows, values = sample.rows[train], measured.values[train]
    # A derived feature that never varies is no news to the user; a column of theirs is.
    columns = [name for name in values if name in measured.undated or _varies(values[name])]
    named = _named(settings)
    keep = {name for name in columns if measured.source[name] in named and _varies(values[name])}
    keep |= {name for name in columns if name in _grouped(settings)}
    late = {
        name: reason
        for name, reason in recorded_later(rows, settings).items()
        if name in columns and name not in keep
    }
    late |= _unproven_series(rows, measured)
    columns = [name for name in columns if name not in late]
    running = (sample.rows["label"] == UNLABELLED) & sample.rows["outcome"].isna()
    # A leak looks the same in a loan that defaulted after its horizon, and would hide in it.
    telling = (rows["label"] == 1) | ~within(rows["id"], status.spells["loan"])
    reasons = late | screen(
        values.loc[telling, columns],
        rows["label"][telling],
        keep=keep,
        suspects=measured.undated & set(columns),
        dates=[name for name in columns if name.startswith("years since ")],
        groups=rows["borrower"][telling],
        # Where defaults have dates, a young loan may already have defaulted.
        unlabelled=None if defaults_are_dated(settings) else measured.values.loc[running, columns],
        random_state=settings.model.seed,
    )
    if (term := settings.loans.term) in reasons and MONTHS_LEFT in values and _varies(values[term]):
        reasons[MONTHS_LEFT] = f"it is made from {term}"
    leaks = [name for name in reasons if _varies(values[name])]
    reasons = made_from_leaks(leaks, settings) | reasons
    left_out = {
        measured.source[name] if name in measured.undated else name: reason
        for name, reason in reasons.items()
    }
    passed = [name for name in columns if name in offered.values and name not in reasons]
    return Candidates(passed, measured.left_out | left_out)


def _with_operands(measured: Measured) -> Measured:
    """With the columns that only `[derived]` reads, since a leak in one would pass through it."""
    read = {name: each for name, each in measured.operands.items() if name not in measured.values}
    values = {name: np.asarray(each.values, float) for name, each in read.items()}
    return replace(
        measured,
        values=measured.values.join(pd.DataFrame(values, measured.values.index)),
        source=measured.source | {name: each.source for name, each in read.items()},
        undated=measured.undated | set(read),
    )


def _unproven_series(rows: pd.DataFrame, measured: Measured) -> dict[str, str]:
    """The levels of series whose effect the training quarters do not show, with the reason."""
    sources = {name: measured.source[name] for name in measured.values}
    names = [name for name, source in sources.items() if name == LEVEL.format(source)]
    quarter, weight = rows["moment"].dt.to_period("Q"), rows["weight"]
    loans, bad = (
        each.groupby(quarter).sum().to_numpy() for each in (weight, weight * rows["label"])
    )
    reasons = {}
    for name in names:
        level = measured.values.loc[rows.index, [name]].groupby(quarter).mean()
        effect = learn_effects(bad, loans * bad.sum() / loans.sum(), level)[name]
        if not effect.shown:
            reasons[name] = f"it {effect.describe()}; scenarios can still use it"
    return reasons


def _varies(column: pd.Series) -> bool:
    return column.nunique(dropna=False) > 1


def _named(settings: Settings) -> set[str]:
    tables = [settings.loans, settings.parties, *settings.history, *settings.events]
    return {column for table in tables if table for column in table.features or []}


def _grouped(settings: Settings) -> set[str | None]:
    """The columns that the settings ask to have grouped or crossed."""
    thin = settings.thin_file or ThinFile()
    crossed = [column for columns in thin.cross for column in columns]
    return {region_column(settings), *thin.mapping, *(thin.group or []), *crossed}
