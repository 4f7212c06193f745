"""What a book's history shows of the economy's effect on default.

All loans of one period share one economy, so the evidence is the number of periods, however
many loans there are.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_PERIODS = 12
# Slow series fool even the widened interval, so it is a strict one.
CONFIDENCE = 0.99


@dataclass(frozen=True)
class Effect:
    """The change in the log-odds of default for each unit of a series, with its interval.

    `periods` counts those with a value of the series; without enough, the figures are missing.
    """

    periods: int
    slope: float = np.nan
    margin: float = np.nan

    @property
    def shown(self) -> bool:
        """Whether the interval leaves out zero."""
        return bool(abs(self.slope) > self.margin)

    def describe(self) -> str:
        """The finding, in words that follow the name of the series."""
        if np.isnan(self.slope):
            return (
                f"is known in {self.periods} of the quarters with outcomes, where its effect "
                f"needs {FEWEST_PERIODS} over which it moves"
            )
        if self.shown:
            low, high = np.exp([self.slope - self.margin, self.slope + self.margin])
            return (
                f"multiplies the odds of default by {np.exp(self.slope):.3g} for each unit "
                f"({CONFIDENCE:.0%} interval {low:.3g} to {high:.3g}, from {self.periods} quarters)"
            )
        return f"has no effect on default that {self.periods} quarters can tell from chance"


def learn_effects(
    defaults: np.ndarray, expected: np.ndarray, levels: pd.DataFrame
) -> dict[str, Effect]:
    """Regress each period's defaults, over those `expected`, on the `levels` of some series.

    The standard errors come from the scatter of the periods. They are widened where both a series
    and the scatter move slowly, since two trends agree by chance too easily (Bartlett's formula).

    >>> level = pd.DataFrame({"jobless": 5 + np.sin(np.arange(24))})
    >>> defaults = (100 * 1.3 ** level["jobless"]).round().to_numpy()
    >>> effect = learn_effects(defaults, np.full(24, 300.0), level)["jobless"]
    >>> effect.shown, round(float(np.exp(effect.slope)), 1)
    (True, 1.3)
    """
    used = levels.notna().all(axis=1).to_numpy() & (expected > 0)
    defaults, expected, count = defaults[used], expected[used], int(used.sum())
    terms = np.column_stack([np.ones(count), levels[used]])
    if count < FEWEST_PERIODS or np.linalg.matrix_rank(terms) < terms.shape[1]:
        return dict.fromkeys(levels, Effect(count))
    terms[:, 1:] -= terms[:, 1:].mean(axis=0)
    # The halves keep a period without defaults in, and take out the bias of the logarithm.
    excess = np.log((defaults + 0.5) / expected)
    root = np.sqrt(expected / expected.mean())
    slopes = np.linalg.lstsq(terms * root[:, None], excess * root)[0]
    scatter = (excess - terms @ slopes) * root
    spread = np.diag(np.linalg.inv(terms.T * root**2 @ terms))
    effects = {}
    for place, name in enumerate(levels, start=1):
        memory = np.clip(_memory(scatter) * _memory(terms[:, place]), 0, 0.99)
        free = max(count * (1 - memory) / (1 + memory) - terms.shape[1], 0.5)
        error = np.sqrt(spread[place] * (scatter @ scatter) / free)
        margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, free)
        effects[name] = Effect(count, float(slopes[place]), float(margin))
    return effects


def seasoned(defaults: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each period's expected defaults, from tables by (band of age, period).

    A bad period raises the hazard of the ages that loans had in it. Fitting the level of each
    band and of each period in turn gives that back to the period.
    """
    period = np.ones(expected.shape[1])
    for _ in range(200):
        band = (defaults.sum(axis=1) + 1) / (expected @ period + 1)
        period = (defaults.sum(axis=0) + 0.5) / (band @ expected + 0.5)
    return band @ expected


def _memory(values: np.ndarray) -> float:
    """The correlation of each value with the one before, less Kendall's bias in a short series."""
    centred = values - values.mean()
    seen = centred[1:] @ centred[:-1] / max(centred @ centred, np.finfo(float).tiny)
    return float(np.clip(seen + (1 + 3 * seen) / len(values), 0, 1))
