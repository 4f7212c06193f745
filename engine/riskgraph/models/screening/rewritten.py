"""Signs that an amount went on changing after the opening. Each gives a reason, or None.

Such an amount need not be very strong. What shows it is a pattern that follows the outcome, and
that nothing known at the opening could have: a term that is round unless the loan defaulted, or a
last payment that equals the instalment only if it did.
"""

import numpy as np
import pandas as pd

from riskgraph.models.metrics import auc

# The steps in which terms, amounts and rates are agreed, from the coarsest.
GRIDS = (1000, 500, 100, 50, 30, 12, 10, 6, 5, 1, 0.25)
FEWEST_ODD_VALUES = 12
# A pattern follows the outcome if its shares among defaults and goods are this far apart, at these
# odds, and by this many standard errors.
LEAST_GAP, LEAST_ODDS, LEAST_ERRORS = 0.3, 15, 5
# A ratio is tied if this share of one outcome lies within this factor, and the other outcome needs
# a band this many times as wide.
TIED_SHARE, TIED_WITHIN, WIDER = 0.6, 1.5, 4
# The AUCs with which an accruing ratio tells repaid loans from running ones, and from defaults.
APART_FROM_RUNNING, APART_FROM_DEFAULTS = 0.85, 0.7
FEWEST_LOANS = 20


def off_its_grid(column: pd.Series, defaulted: np.ndarray) -> str | None:
    """The column holds round figures for one outcome, and scattered ones for the other."""
    if column.dtype != float:
        return None
    given = (np.isfinite(column) & (column != 0)).to_numpy()  # zero is on every grid
    values, defaulted, found = column.to_numpy()[given], defaulted[given], {}
    for step in GRIDS:
        off = np.abs(values / step - (values / step).round()) > 1e-6
        if _is_grid(values, off) and (shares := _follows_outcome(off, defaulted)):
            found[step] = shares
    if not found:
        return None
    step = max(found, key=lambda step: abs(found[step][0] - found[step][1]))
    return (
        f"it is off its grid of {step:g} for {_of_each(found[step])}: it seems to have been "
        "rewritten after the loan opened"
    )


def tied_by_outcome(ratio: np.ndarray, defaulted: np.ndarray) -> str | None:
    """The ratio of two amounts is all but fixed for one outcome, and loose for the other."""
    given = np.isfinite(ratio) & (ratio > 0)
    logs, defaulted = np.log(ratio[given]).round(4), defaulted[given]
    if min(defaulted.sum(), (~defaulted).sum()) < FEWEST_LOANS:
        return None
    (low, high), loose = sorted((_band(logs[rows]) for rows in (defaulted, ~defaulted)), key=np.ptp)
    if high - low > min(np.log(TIED_WITHIN), np.ptp(loose) / WIDER):
        return None
    shares = _follows_outcome((low <= logs) & (logs <= high), defaulted)
    return shares and f"keeps in step for {_of_each(shares)}"


def still_accruing(ratio: np.ndarray, defaulted: np.ndarray, running: np.ndarray) -> str | None:
    """The ratio of two amounts sets repaid loans apart from defaults and running loans alike.

    Both have stopped short of where the repaid ones ended.
    """
    goods, bads, running = (
        v[np.isfinite(v)] for v in (ratio[~defaulted], ratio[defaulted], running)
    )
    if min(len(goods), len(bads), len(running)) < FEWEST_LOANS:
        return None
    from_running, from_bads = (_above(goods, others) for others in (running, bads))
    if from_running < 0.5:
        from_running, from_bads = 1 - from_running, 1 - from_bads
    if from_running < APART_FROM_RUNNING or from_bads < APART_FROM_DEFAULTS:
        return None
    return (
        f"tells repaid loans from defaults (AUC {from_bads:.2f}) and from loans that are still "
        f"running ({from_running:.2f})"
    )


def _is_grid(values: np.ndarray, off: np.ndarray) -> bool:
    """Whether the rest are scattered around several round figures, and are not a product or two."""
    on_grid, odd = (np.unique(values[rows], return_counts=True)[1] for rows in (~off, off))
    scattered = len(odd) >= FEWEST_ODD_VALUES and odd.max() <= odd.sum() / 4
    return scattered and len(on_grid) > 1 and on_grid.max() <= 0.9 * on_grid.sum()


def _follows_outcome(marked: np.ndarray, defaulted: np.ndarray) -> tuple[float, float] | None:
    """The shares of defaults and of goods that are marked, if no honest flag would give them."""
    counts = np.bincount(2 * defaulted + marked, minlength=4) + 0.5
    log_odds = abs(np.log(counts) @ [1, -1, -1, 1])
    if log_odds < max(np.log(LEAST_ODDS), LEAST_ERRORS * np.sqrt((1 / counts).sum())):
        return None
    of_bads, of_goods = marked[defaulted].mean(), marked[~defaulted].mean()
    return (of_bads, of_goods) if abs(of_bads - of_goods) >= LEAST_GAP else None


def _band(values: np.ndarray) -> tuple[float, float]:
    """The narrowest range that holds `TIED_SHARE` of the values."""
    values, held = np.sort(values), int(TIED_SHARE * len(values))
    first = np.argmin(values[held:] - values[:-held])
    return values[first], values[first + held]


def _above(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a value of the first lies above one of the second."""
    return auc(np.arange(len(first) + len(second)) < len(first), np.append(first, second))


def _of_each(shares: tuple[float, float]) -> str:
    return f"{shares[0]:.0%} of defaults and {shares[1]:.0%} of good loans"
