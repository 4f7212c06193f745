"""Signs, in one column, that it was recorded after the outcome. Each gives a reason, or None."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom

from riskgraph.models.metrics import sweep
from riskgraph.models.screening.column_power import ColumnPower

# Share of defaults caught less share of goods caught with them. An honest score with an AUC of 0.92
# reaches 0.68; a copy of the outcome with one value in ten wrong reaches 0.80.
RESTATING_GAP = 0.76
PURE = 0.95
LOPSIDED = 50  # times as common with one outcome as with the other
BY_CHANCE = 1e-7


def restates_outcome(power: ColumnPower, name: str) -> str | None:
    if split := giveaway(power, power.risk(name)):
        return (
            f"it restates the outcome: alone it picks out {split[0]:.0%} of defaults "
            f"and {split[1]:.0%} of good loans"
        )
    return None


def giveaway(power: ColumnPower, risk: np.ndarray) -> tuple[float, float] | None:
    """The shares of defaults and of goods over a threshold, if one gives the outcome away.

    It does if it all but separates the outcomes, or has most defaults and little else above it.
    """
    bads, goods = power.defaulted.sum(), (~power.defaulted).sum()
    wrong, caught = sweep(power.defaulted, risk)[["goods", "bads"]].to_numpy().T
    error = np.sqrt(_variance(caught, bads) + _variance(wrong, goods))
    separates = caught - wrong - error >= RESTATING_GAP
    pure = caught * power.default_rate * (1 - PURE) >= wrong * (1 - power.default_rate) * PURE
    isolates = pure & (caught >= 0.5) & (caught >= 2 * LOPSIDED * (wrong + 1 / goods))
    if not (separates | isolates).any():
        return None
    best = np.argmax(np.where(separates | isolates, caught - wrong, 0))
    return caught[best], wrong[best]


def _variance(share: np.ndarray, rows: int) -> np.ndarray:
    share = (share * rows + 1) / (rows + 2)  # a share of 0 or 1 is uncertain too
    return share * (1 - share) / rows


def set_by_outcome(column: pd.Series, defaulted: np.ndarray) -> str | None:
    """The column is blank, or at its usual value, until one of the outcomes."""
    rate = defaulted.mean()
    for state, (marked,) in _states(column):
        count, bads = marked.sum(), defaulted[marked].sum()
        of_bads, of_goods = marked[defaulted].mean(), marked[~defaulted].mean()
        only_bads = bads >= max(PURE * count, 10) and of_bads >= max(LOPSIDED * of_goods, 0.05)
        only_goods = of_goods >= max(LOPSIDED * of_bads, 0.25)
        if (only_bads and binom.sf(bads - 1, count, rate) < BY_CHANCE) or (
            only_goods and binom.cdf(bads, count, rate) < BY_CHANCE
        ):
            return (
                f"it is {state} only after the outcome: for {of_bads:.0%} of defaults "
                f"and {of_goods:.0%} of good loans"
            )
    return None


def unset_while_running(
    column: pd.Series, defaulted: np.ndarray, running: pd.Series | None
) -> str | None:
    """The column is set for loans with an outcome, and hardly ever for those without."""
    if running is None or running.empty:
        return None
    for state, (marked, marked_running) in _states(column, running):
        share, share_running = marked.mean(), marked_running.mean()
        # A flag for a product no longer sold is also unset now, but says little about default.
        telling = state == "filled" or marked[defaulted].mean() >= 5 * marked[~defaulted].mean()
        rare = binom.cdf(marked_running.sum(), len(running), share) < BY_CHANCE
        if telling and rare and share_running <= share / 10:
            return (
                f"it is {state} only after the outcome: for {share:.0%} of loans that have one "
                f"and {share_running:.0%} of those still running"
            )
    return None


def _states(column: pd.Series, *others: pd.Series) -> Iterator[tuple[str, list[np.ndarray]]]:
    """The ways in which a column can be set, each with the rows that are, here and in `others`."""
    parts = (column, *others)
    yield "filled", [part.notna().to_numpy() for part in parts]
    usual_values = [0] if column.dtype == float and (column == 0).any() else column.mode()[:1]
    for usual in usual_values:
        state = "non-zero" if usual == 0 else f"other than {usual!r}"
        yield state, [(part.notna() & (part != usual)).to_numpy() for part in parts]


def dated_after_opening(power: ColumnPower, name: str) -> str | None:
    """A date after the opening that tells of default, and that no schedule could have fixed.

    The column holds days before the opening. A due date falls at one of a few terms.
    """
    months = (-power.X[name].dropna() / 30.44).round()
    scheduled = months.value_counts(normalize=True).head(8).sum() >= 0.9
    if (months > 0).mean() < 0.5 or scheduled or power.alone(name) < 0.6:
        return None
    return f"it is a date after the loan opened, and alone gives an AUC of {power.alone(name):.2f}"
