"""The arithmetic of an expected credit loss: run-off, discounting, and their sum."""

from typing import Any

import numpy as np


def run_off(exposure: Any, periods: Any, rate: Any, per_year: int = 12) -> np.ndarray:
    """What is owed at the start of each period, if level instalments repay it over `periods`.

    Parameters
    ----------
    exposure, periods, rate : array-like of shape (n_loans,)
        Today's balance, the instalments left, and the effective yearly rate. At a rate of 0 the
        balance falls in a straight line.
    per_year : int, default=12
        The periods in a year.

    Examples
    --------
    >>> run_off([100_000], [5], [0.07926], per_year=1).round().astype(int).tolist()
    [[100000, 82929, 64505, 44621, 23161]]
    """
    exposure, periods, rate = (np.asarray(each)[:, None] for each in (exposure, periods, rate))
    left = np.maximum(periods - np.arange(periods.max()), 0)
    # The formula is 0 over 0 at a rate of 0, and has the straight line as its limit.
    growth = np.where(rate == 0, 1e-12, np.log1p(rate) / per_year)
    return exposure * np.expm1(-growth * left) / np.expm1(-growth * periods)


def discount(rate: Any, periods: int, per_year: int = 12) -> np.ndarray:
    """What 1 lost at the end of each period is worth today, of shape (n_loans, periods)."""
    return np.exp(np.outer(np.log1p(rate), -np.arange(1, periods + 1) / per_year))


def expected_losses(
    marginal_pd: Any, exposure: Any, lgd: Any, rate: Any, per_year: int = 12
) -> np.ndarray:
    """Each period's pd x exposure x lgd, discounted from the period's end.

    Parameters
    ----------
    marginal_pd, exposure : array-like of shape (n_loans, n_periods)
        The chance, seen from today, of default in each period, and what is owed at its start.
    lgd, rate : array-like of shape (n_loans,)
        The loss given default, and the effective yearly rate.
    per_year : int, default=12

    Examples
    --------
    >>> expected_losses([[0.1, 0.1]], [[1100, 605]], [0.5], [0.1], per_year=1).round(6).tolist()
    [[50.0, 25.0]]
    """
    at_stake = np.asarray(exposure) * np.asarray(lgd)[:, None]
    return np.asarray(marginal_pd) * at_stake * discount(rate, at_stake.shape[1], per_year)
