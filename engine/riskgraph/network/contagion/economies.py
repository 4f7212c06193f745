"""A stress test in each of several economies, and in their weighted mixture."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskgraph.network.contagion.losses import Positions, Shock, StressTest, loss_figures


def stress_economies(
    test: StressTest,
    economies: pd.DataFrame,
    failed: Positions,
    segment: tuple[np.ndarray, np.ndarray] | None,
    correlation: float | None,
    seed: int,
) -> tuple[pd.DataFrame, pd.Series, Shock]:
    """Each economy's losses as a row, the mixture's losses, and the shock with weighted pds.

    `economies` has a `weight` and the `odds` of each. The `failed` parties and the multipliers of
    a `segment` strike in all of them. The tail is that of the pooled simulations, which a mean of
    the economies' quantiles would understate.
    """
    rows, shocks, losses, chances = [], [], [], []
    for weight, odds in economies[["weight", "odds"]].to_numpy():
        there = test.in_economy(odds)
        shift = there.shift(*segment) if segment else None
        found = there.simulate(failed, correlation, seed, shift)
        shocks.append(there.shock(failed, shift))
        rows.append(loss_figures(test.expected_loss(shocks[-1].loan_pd), found.after, found.weight))
        losses.append(found.after)
        chances.append(weight * found.weight)
    pds = economies["weight"].to_numpy() @ np.array([shock.loan_pd for shock in shocks])
    mixture = loss_figures(test.expected_loss(pds), np.concatenate(losses), np.concatenate(chances))
    table = economies.join(pd.DataFrame(rows, economies.index))
    return table, pd.Series(mixture), replace(shocks[0], loan_pd=pds)
