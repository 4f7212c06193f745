"""Where to cut a probability of default into accept and reject."""

import numpy as np
import pandas as pd

from riskgraph.models.metrics import totals_by_score


def cutoff_curve(
    probability: np.ndarray, defaulted: np.ndarray, weight: np.ndarray
) -> pd.DataFrame:
    """Sensitivity, specificity and G-mean when the rows at or above a cutoff are rejected.

    Each cutoff lies midway between the probabilities that it separates. Those that a neighbour
    beats on one count and equals on the other are left out, as no criterion could choose them.

    >>> cutoff_curve(np.array([0.2, 0.6]), np.array([0, 1]), np.ones(2))
       cutoff  sensitivity  specificity  g_mean
    0     0.1          1.0          0.0     0.0
    1     0.4          1.0          1.0     1.0
    2     0.8          0.0          1.0     0.0
    """
    levels, bads, goods = totals_by_score(defaulted, probability, weight)
    bad, good = np.append(0, bads.cumsum()), np.append(0, goods.cumsum())
    below, above = np.append(0, levels), np.append(levels, 1)
    # Neighbouring floats have no midpoint, and the lower must still be accepted.
    cutoff = np.maximum((below + above) / 2, np.nextafter(below, 2))
    cutoff[0] = levels[0] / 2
    useful = np.append(True, np.diff(good) > 0) & np.append(np.diff(bad) > 0, True)
    useful[[0, -1]] = True
    sensitivity, specificity = 1 - bad[useful] / bad[-1], good[useful] / good[-1]
    return pd.DataFrame(
        {
            "cutoff": cutoff[useful],
            "sensitivity": sensitivity,
            "specificity": specificity,
            "g_mean": np.sqrt(sensitivity * specificity),
        }
    )


def best_cutoff(curve: pd.DataFrame, cost_ratio: float | None, default_rate: float) -> float:
    """The cutoff of highest G-mean, or of least cost where `cost_ratio` is given.

    `cost_ratio` is the cost of accepting a default over that of rejecting a good loan.
    """
    if cost_ratio is None:
        return float(curve["cutoff"][curve["g_mean"].idxmax()])
    accepted_defaults = default_rate * (1 - curve["sensitivity"])
    rejected_goods = (1 - default_rate) * (1 - curve["specificity"])
    return float(curve["cutoff"][(cost_ratio * accepted_defaults + rejected_goods).idxmin()])
