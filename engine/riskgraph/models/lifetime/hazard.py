"""Monthly hazards of default and of prepayment, by a loan's age."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from riskgraph.errors import InputError
from riskgraph.models.logistic import fit_logistic

CENSORED, DEFAULTED, PREPAID = 0, 1, 2
# The ages, in months, at which seasoning may bend. It is level after the last.
KNOTS = np.array([0, 2, 4, 6, 9, 12, 18, 24, 36, 48, 60, 84, 120, 180, 240])
# Over these first months a column may have another effect than later, as a score goes stale.
EARLY = 12


class SeasonedHazards(BaseEstimator):
    """A discrete-time model of two competing exits from a loan book: default and prepayment.

    In each month a loan first defaults or not, and if it does not, it may prepay. The log-odds of
    each exit are a curve in the loan's age plus a slope on each column, with an extra slope in the
    first year. A loan counts only in the months in which it was watched, so loans that are still
    running or entered late bias nothing. Beyond the ages seen, the hazards stay level.

    Parameters
    ----------
    step : float, default=0.5
        The standard deviation of the prior on each slope, and on the change in log-odds from one
        knot of the curve to the next. Smaller is smoother.

    Attributes
    ----------
    coef_ : ndarray of shape (2, n_terms)
        For default and for prepayment: the curve's steps, the slopes, and the extra early slopes.
    intercept_ : ndarray of shape (2,)
    centre_ : ndarray of shape (n_columns,)
        The columns' means, from which slopes are measured.
    events_ : ndarray of shape (2,)
        How many defaults and prepayments were seen.
    oldest_ : int
        The greatest age that was watched, in months.

    Examples
    --------
    >>> month = np.random.default_rng(0).geometric(0.01, 20_000)
    >>> model = SeasonedHazards().fit(None, np.minimum(month, 24), month <= 24)
    >>> model.cumulative_pd(None, 12)[0, -1].round(2), round(1 - 0.99**12, 2)
    (np.float64(0.11), 0.11)
    """

    def __init__(self, step: float = 0.5) -> None:
        self.step = step

    def fit(self, X: Any, duration: Any, event: Any, entry: Any = 0) -> Self:
        """Learn from loans that were watched from the age `entry` to the age `duration`.

        Parameters
        ----------
        X : array-like of shape (n_loans, n_columns), or None
            Numbers known at each opening. Equal rows are counted together, so rounding saves time.
        duration, entry : array-like of int
            Ages in whole months.
        event : array-like of int
            How the last month ended: 1 in default, 2 in prepayment, and 0 in neither, as for a
            loan that matured or is still running.
        """
        duration, event, entry = _checked(duration, event, entry)
        X = _matrix(X, len(duration))
        self.centre_, self.oldest_ = X.mean(axis=0), int(duration.max())
        kinds, kind = np.unique(X, axis=0, return_inverse=True)
        watched, *exits = life_table(kind, len(kinds), entry, duration, event)
        cells = np.nonzero(watched)
        terms = np.hstack([seasoning(cells[1]), self._effects(kinds[cells[0]], cells[1] < EARLY)])
        defaults, prepayments = (counts[cells] for counts in exits)
        fits = [
            self._fit_exit(terms, defaults, watched[cells]),
            self._fit_exit(terms, prepayments, watched[cells] - defaults),
        ]
        self.coef_, self.intercept_ = (np.array(part) for part in zip(*fits, strict=True))
        self.events_ = np.array([defaults.sum(), prepayments.sum()])
        return self

    def log_odds(self, X: Any) -> np.ndarray:
        """The log-odds of default and of prepayment, of shape (2, rows, ages).

        The ages are the months from 0 to the last knot, whose value holds for all later ones.
        """
        check_is_fitted(self)
        X, ages = _matrix(X, 1), np.arange(KNOTS[-1] + 1)
        steps, slopes = np.split(self.coef_, [len(KNOTS) - 1], axis=1)
        early, later = (slopes @ self._effects(X, np.full(len(X), on)).T for on in (True, False))
        curve = self.intercept_[:, None] + steps @ seasoning(ages).T
        return curve[:, None, :] + np.where(ages < EARLY, early[..., None], later[..., None])

    def cumulative_pd(self, X: Any, months: int, age: int = 0) -> np.ndarray:
        """Each row's chance of default by the end of each of the next `months`, from `age` on."""
        ages = np.minimum(age + np.arange(months), KNOTS[-1])
        default, prepay = expit(self.log_odds(X)[..., ages])
        staying = (1 - default) * (1 - prepay)
        reached = np.cumprod(np.hstack([np.ones((len(staying), 1)), staying[:, :-1]]), axis=1)
        return np.cumsum(reached * default, axis=1)

    def _effects(self, X: np.ndarray, early: np.ndarray) -> np.ndarray:
        return np.hstack([X - self.centre_, (X - self.centre_) * early[:, None]])

    def _fit_exit(
        self, terms: np.ndarray, exits: np.ndarray, at_risk: np.ndarray
    ) -> tuple[np.ndarray, float]:
        if not exits.any():
            return np.zeros(terms.shape[1]), -np.inf
        weight, left = np.r_[exits, at_risk - exits], np.repeat([1.0, 0.0], len(exits))
        used = weight > 0
        rows = np.vstack([terms, terms])[used]
        return fit_logistic(rows, left[used], weight[used].astype(float), ridge=self.step**-2)


def seasoning(ages: np.ndarray) -> np.ndarray:
    """How far each age has come between each pair of knots, from 0 to 1."""
    return np.clip((ages[:, None] - KNOTS[:-1]) / np.diff(KNOTS), 0, 1)


def life_table(
    kind: np.ndarray, kinds: int, entry: np.ndarray, duration: np.ndarray, event: np.ndarray
) -> list[np.ndarray]:
    """The loans watched, the defaults and the prepayments, by kind of loan and month of age."""
    width = duration.max() + 1

    def count(age: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        cell = (kind * width + age)[chosen]
        return np.bincount(cell, minlength=kinds * width).reshape(kinds, width)

    seen = duration > entry
    watched = np.cumsum(count(entry, seen) - count(duration, seen), axis=1)
    return [watched, *(count(duration - 1, event == way) for way in (DEFAULTED, PREPAID))]


def _matrix(X: Any, rows: int) -> np.ndarray:
    X = np.zeros((rows, 1)) if X is None else np.asarray(X, dtype=float)
    if X.ndim != 2 or not np.isfinite(X).all():
        raise InputError("X must be a table of numbers without blanks.")
    return X


def _checked(duration: Any, event: Any, entry: Any) -> list[np.ndarray]:
    given = np.array(np.broadcast_arrays(duration, event, entry), dtype=float)
    if not (np.isfinite(given) & (given >= 0) & (given == given.round())).all():
        raise InputError("Durations, events and entries must be whole numbers, 0 or more.")
    duration, event, entry = given.astype(np.int64)
    if (event > PREPAID).any():
        raise InputError("An event must be 1 for default, 2 for prepayment or 0 for neither.")
    if (duration < entry + (event != CENSORED)).any() or not (duration > entry).any():
        raise InputError("A loan must be watched for a month from its entry before it can exit.")
    return [duration, event, entry]
