"""The part of a row's `cascade pd` that comes from its own features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.features.attributes import MONTHS_LEFT
from riskgraph.models.ensemble.vote import Vote, Votes
from riskgraph.timeline.splits import folds

# The log-odds of the least prior, 1e-9.
LEAST = np.log(1e-9 / (1 - 1e-9))


@dataclass(frozen=True)
class OwnRisk:
    """The priors, with a member for each fold of borrowers, and the cascade's refit of them.

    Attributes
    ----------
    contagious
        Whether any contagion was found. If not, `cascade pd` is 0.
    given
        Whether `cascade pd` is the party's own, as in a book without dates, and not the row's.
    horizon, power
        As in `before_maturity`.
    balanced
        As in `Contagion`.
    """

    vote: Vote
    seed: int
    intercept: float
    slope: float
    contagious: bool
    given: bool
    decimals: int
    horizon: int = 0
    power: float = 0.0
    balanced: bool = False

    def refitted(self, values: Mapping[str, np.ndarray], borrowers: np.ndarray) -> Votes:
        """The log-odds of failing by oneself, taken apart."""
        prior = self._prior(values, borrowers)
        return prior._replace(
            log_odds=self._refit(prior.log_odds),
            base=self.intercept + self.slope * prior.base,
            contributions=self.slope * prior.contributions,
        )

    def cascade_pd(
        self, values: Mapping[str, np.ndarray], borrowers: np.ndarray, contagion: np.ndarray
    ) -> np.ndarray:
        """The chance of failing by oneself or by `contagion`."""
        return self.from_prior(self._prior(values, borrowers).log_odds, values, contagion)

    def from_prior(
        self, log_odds: np.ndarray, values: Mapping[str, np.ndarray], contagion: np.ndarray
    ) -> np.ndarray:
        """The same, for rows whose priors have these `log_odds`."""
        if not self.contagious:
            return np.zeros(len(log_odds))
        own = chance_of(self._refit(log_odds))
        chance = own + contagion * (1 - own)
        return before_maturity(chance, values, self.horizon, self.power).round(self.decimals)

    def _prior(self, values: Mapping[str, np.ndarray], borrowers: np.ndarray) -> Votes:
        fold = folds(pd.Index(borrowers), len(self.vote.intercepts), self.seed)
        return self.vote.cast(values, len(borrowers), fold)

    def _refit(self, log_odds: np.ndarray) -> np.ndarray:
        return self.intercept + self.slope * log_odds.clip(LEAST, -LEAST)


def open_share(values: Mapping[str, np.ndarray], horizon: int) -> np.ndarray | float:
    """The share of the horizon before each loan matures; 1 without a horizon or a maturity."""
    if not horizon or MONTHS_LEFT not in values:
        return 1.0
    left = np.nan_to_num(np.asarray(values[MONTHS_LEFT], float), nan=horizon)
    return left.clip(0.5, horizon) / horizon


def before_maturity(
    chance: np.ndarray, values: Mapping[str, np.ndarray], horizon: int, power: float
) -> np.ndarray:
    """The part of a borrower's `chance` of failing that falls while the loan is still open.

    The hazard is that of the horizon, times the `open_share` to a learned `power`.

    >>> before_maturity(np.array([0.75, 0.75]), {MONTHS_LEFT: np.array([6, 12])}, 12, 1).tolist()
    [0.5, 0.75]
    """
    return 1 - (1 - chance) ** (open_share(values, horizon) ** power)


def chance_of(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))
