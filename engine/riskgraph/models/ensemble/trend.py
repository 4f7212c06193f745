"""How the default rate runs with one feature alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc

from riskgraph.models.ensemble.probe import slots
from riskgraph.models.rows import Rows

BY_CHANCE = 0.01


@dataclass(frozen=True)
class Trend:
    """How clearly defaults `rise` with a feature, in standard errors, and whether it `turns`."""

    rise: float
    turns: bool

    @classmethod
    def of(cls, columns: np.ndarray, rows: Rows) -> Self:
        """From a feature's score and then its flags of blanks and codes, whose rows have no say."""
        plain = ~columns[:, 1:].any(axis=1)
        score, defaulted, weight = columns[plain, 0], rows.defaulted[plain], rows.weight[plain]
        if len(np.unique(defaulted)) < 2:
            return cls(0.0, False)
        excess = defaulted - np.average(defaulted, weights=weight)
        # The variance of a default rate, were it measured on a weight of 1.
        variance = weight**2 @ excess**2 / weight.sum()
        centred = score - np.average(score, weights=weight)
        rise = weight @ (centred * excess) / np.sqrt(variance * (weight @ centred**2) + 1e-12)
        slot = slots(score[:, None], ordered=True)[0]
        sizes = np.bincount(slot, weight)
        return cls(
            float(rise), _turns(np.bincount(slot, weight * excess) / sizes, sizes / variance)
        )


def chance_alone(columns: np.ndarray, rows: Rows) -> float:
    """The p-value of a score test that defaults run with a feature's columns: its score and flags.

    Where a borrower's rows repeat each other, the statistic shrinks as Rao and Scott's does.
    """
    excess = rows.defaulted - np.average(rows.defaulted, weights=rows.weight)
    variance = rows.weight**2 @ excess**2 / rows.weight.sum()
    centred = columns - np.average(columns, axis=0, weights=rows.weight)
    spreads, axes = np.linalg.eigh(variance * (centred.T * rows.weight) @ centred)
    if not (varies := spreads > 1e-6).any():
        return 1.0
    scaled = centred @ axes[:, varies] / np.sqrt(spreads[varies])
    sums = np.array([np.bincount(rows.borrower, rows.weight * excess * x) for x in scaled.T])
    repetition = max((sums**2).sum() / len(sums), 1)
    return float(chdtrc(len(sums), (sums.sum(axis=1) ** 2).sum() / repetition))


def _turns(rates: np.ndarray, precision: np.ndarray) -> bool:
    """Whether the rates lie clearly off the nearest rising curve, and the nearest falling one."""
    curves = (isotonic_regression(rates, weights=precision, increasing=up) for up in (True, False))
    off = min(precision @ (rates - curve.x) ** 2 for curve in curves)
    return bool(chdtrc(max(len(rates) - 2, 1), off) < BY_CHANCE)
