"""Each loan's pd month by month, from seasoned hazards and a scoring model's pd."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit

# No loan's odds of default are raised or lowered by more than e to this power.
WIDEST = 30.0
PERSISTENCES = np.linspace(0.025, 0.975, 20)
NO_SHOCK = np.ones(0)


@dataclass(frozen=True)
class PdCurves:
    """The pd curves of some loans. Arrays have a value for each loan, unless they say otherwise.

    Attributes
    ----------
    odds
        The monthly odds of default and of prepayment, of shape (2, kinds of loan, ages). The last
        age stands for all later ones.
    kind
        The loan's row in `odds`.
    age
        Its age in months when the curve starts.
    months
        The length of its curve: the months to maturity.
    multiple
        Its odds of default over those of its kind, as a score has it.
    held
        For how many more months that score speaks; negative if its horizon has passed.
    persistence
        The share of `multiple - 1` that is left in each further year; one number.
    """

    odds: np.ndarray
    kind: np.ndarray
    age: np.ndarray
    months: np.ndarray
    multiple: np.ndarray
    held: np.ndarray
    persistence: float

    @classmethod
    def matching(
        cls,
        odds: np.ndarray,
        kind: np.ndarray,
        age: np.ndarray,
        months: np.ndarray,
        pds: np.ndarray,
        horizon: int | np.ndarray,
        persistence: float,
    ) -> Self:
        """The curves that reach `pds` at the end of `horizon` months, or at maturity if sooner.

        >>> odds, one = np.array([[[0.01]], [[0.02]]]), np.ones(1, dtype=int)
        >>> curves = PdCurves.matching(odds, 0 * one, one, 36 * one, np.array([0.05]), 12, 0.5)
        >>> curves.marginal()[0, :12].sum().round(6)
        np.float64(0.05)
        """
        held = np.zeros(len(kind), dtype=np.int64) + horizon
        multiple = _matching(odds, kind, age, np.minimum(held, months), np.asarray(pds, float))
        return cls(odds, kind, age, months, multiple, held, persistence)

    def at(self, age: np.ndarray, months: np.ndarray) -> Self:
        """What the same curves expect of loans that have reached `age` with `months` to run."""
        return replace(self, age=age, months=months, held=self.held - (age - self.age))

    def of(self, loans: np.ndarray) -> Self:
        """The curves of the loans at these positions."""
        names = ("kind", "age", "months", "multiple", "held")
        return replace(self, **{name: getattr(self, name)[loans] for name in names})

    def marginal(self, shock: np.ndarray = NO_SHOCK) -> np.ndarray:
        """The chance of default in each coming month, of shape (loans, longest curve).

        `shock` multiplies every loan's odds of default in the first months.
        """
        return self._monthly(shock, surviving=True)

    def hazard(self) -> np.ndarray:
        """The same for a loan that is still there when the month begins."""
        return self._monthly(NO_SHOCK, surviving=False)

    def _monthly(self, shock: np.ndarray, surviving: bool) -> np.ndarray:
        loans = self.kind, self.age, self.months, self.multiple, self.held
        return _monthly(self.odds, *loans, float(self.persistence), shock, surviving)


def learn_persistence(watched: PdCurves, defaulted: np.ndarray) -> float:
    """How much of what a score says still holds a year after its horizon, from 0 to 1.

    `watched` are curves made at a past date, each cut to the months for which its loan was then
    watched, and `defaulted` marks those that ended in default. Only the defaults after the
    horizon count, and only which loans had them, so that a change in the economy is not taken for
    persistence. The result is the posterior mean under a flat prior: a half without evidence.
    """
    lasted = np.flatnonzero(watched.months > watched.held)
    watched, failed = watched.of(lasted), np.flatnonzero(defaulted[lasted])
    if not len(failed):
        return 0.5
    later = np.arange(watched.months.max()) >= watched.held[:, None]
    fit = np.empty(len(PERSISTENCES))
    for place, persistence in enumerate(PERSISTENCES):
        hazard = replace(watched, persistence=persistence).hazard()
        month = watched.months[failed] - 1
        fit[place] = np.log(hazard[failed, month] / (hazard * later).sum(axis=0)[month]).sum()
    return float(np.average(PERSISTENCES, weights=np.exp(fit - fit.max())))


@njit(cache=True)
def _monthly(
    odds: np.ndarray,
    kind: np.ndarray,
    age: np.ndarray,
    months: np.ndarray,
    multiple: np.ndarray,
    held: np.ndarray,
    persistence: float,
    shock: np.ndarray,
    surviving: bool,
) -> np.ndarray:
    result = np.zeros((len(kind), months.max() if len(kind) else 0))
    for loan in range(len(kind)):
        there, years, factor = 1.0, 0, multiple[loan]
        for month in range(months[loan]):
            if month >= held[loan] + 12 * years:
                years = (month - held[loan]) // 12 + 1
                factor = 1 + (multiple[loan] - 1) * persistence**years
            at = min(age[loan] + month, odds.shape[2] - 1)
            default = odds[0, kind[loan], at] * factor * (shock[month] if month < len(shock) else 1)
            result[loan, month] = there * default / (1 + default)
            if surviving:
                there /= (1 + default) * (1 + odds[1, kind[loan], at])
    return result


@njit(cache=True)
def _matching(
    odds: np.ndarray, kind: np.ndarray, age: np.ndarray, months: np.ndarray, pds: np.ndarray
) -> np.ndarray:
    """Bisect for the multiple of each loan's odds that gives its pd over `months`."""
    multiple = np.empty(len(kind))
    for loan in range(len(kind)):
        low, high = -WIDEST, WIDEST
        for _ in range(40):
            multiple[loan], there, total = np.exp((low + high) / 2), 1.0, 0.0
            for month in range(months[loan]):
                at = min(age[loan] + month, odds.shape[2] - 1)
                default = odds[0, kind[loan], at] * multiple[loan]
                total += there * default / (1 + default)
                there /= (1 + default) * (1 + odds[1, kind[loan], at])
            low, high = ((low + high) / 2, high) if total < pds[loan] else (low, (low + high) / 2)
    return multiple
