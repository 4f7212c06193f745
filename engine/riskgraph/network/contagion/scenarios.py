"""Simulated years of a loan book: a common economy, failures by themselves, and their cascades."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import ndtri

from riskgraph.network.contagion.calibrated import Calibrated, beyond

# The number of scenarios falls with the size of the book, so that this much work is done.
WORK, FEWEST, MOST = 1e8, 1000, 100_000
BATCH_CELLS = 2_000_000
# Economies are drawn from this wider normal with a worse mean, and reweighted, to fill the tail.
GLOOM, WIDTH = -0.8, 1.4


class Scenarios(NamedTuple):
    """The loss in each scenario without the shock and with it, and weights that sum to 1."""

    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray


def simulate(
    cascade: Calibrated,
    failed: np.ndarray,
    party: np.ndarray,
    pds: np.ndarray,
    at_stake: np.ndarray,
    correlation: float,
    seed: int,
) -> Scenarios:
    """The losses on loans, given by their party, pd and loss if they default.

    A party fails by itself when sqrt(rho) Z + sqrt(1 - rho) e falls below the normal quantile of
    its own risk (Vasicek), where Z is the economy and e its luck. The shock then strikes the same
    scenario, so `after` is never below `before`.
    """
    parties, rng = len(cascade.own), np.random.default_rng(seed)
    count = int(np.clip(WORK / (parties + len(party) + len(cascade.source) / 10 + 1), FEWEST, MOST))
    strata = ndtri((np.arange(count) + 0.5) / count)
    economy = GLOOM + WIDTH * strata
    weight = np.exp((strata**2 - economy**2) / 2)
    # A loan may be riskier than its party's safest: the same bad luck reaches it sooner.
    bars = ndtri(cascade.own), ndtri(beyond(pds, cascade.received[party]))
    jolt = cascade.jolt(failed)
    book = party, at_stake, (cascade.own < 1)[party]
    losses = []
    for batch in np.array_split(economy, min(count, 1 + count * parties // BATCH_CELLS)):
        fortune = rng.standard_normal((len(batch), parties), dtype=np.float32)
        fortune *= np.float32(np.sqrt(1 - correlation))
        fortune += (np.sqrt(correlation) * batch[:, None]).astype(np.float32)
        edges = cascade.starts, cascade.target, cascade.probability
        losses.append(_losses(fortune, *bars, *edges, np.flatnonzero(jolt), jolt, *book, rng))
    before, after = np.concatenate(losses).T
    return Scenarios(before, after, weight / weight.sum())


def tail(losses: np.ndarray, weight: np.ndarray, level: float) -> tuple[float, float]:
    """Value at risk and expected shortfall: the quantile, and the mean of the worst `1 - level`.

    >>> tail(np.array([0.0, 10.0, 50.0]), np.array([0.5, 0.375, 0.125]), 0.75)
    (10.0, 30.0)
    """
    order = np.argsort(losses, kind="stable")
    value = losses[order[np.searchsorted(np.cumsum(weight[order]), level)]]
    return float(value), float(value + (weight * np.maximum(losses - value, 0)).sum() / (1 - level))


@njit(cache=True)
def _losses(
    fortune: np.ndarray,
    party_bar: np.ndarray,
    loan_bar: np.ndarray,
    starts: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    jolted: np.ndarray,
    jolt: np.ndarray,
    party: np.ndarray,
    at_stake: np.ndarray,
    sound: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    losses = np.zeros((len(fortune), 2))
    failed, queue = np.empty(len(party_bar), np.bool_), np.empty(len(party_bar) + 1, np.int64)
    for scenario in range(len(fortune)):
        queued = tried = 0
        for one in range(len(failed)):
            failed[one], queue[queued] = fortune[scenario, one] < party_bar[one], one
            queued += failed[one]
        for shocked in range(2):
            for one in jolted[: shocked * len(jolted)]:
                if not failed[one] and rng.random() < jolt[one]:
                    failed[one], queue[queued] = True, one
                    queued += 1
            while tried < queued:
                for edge in range(starts[queue[tried]], starts[queue[tried] + 1]):
                    if rng.random() < probability[edge] and not failed[target[edge]]:
                        failed[target[edge]], queue[queued] = True, target[edge]
                        queued += 1
                tried += 1
            loss = 0.0
            for loan in range(len(party)):
                # Where the party is in default already, only the loan's own pd counts.
                one = party[loan]
                loss += at_stake[loan] * (
                    (failed[one] & sound[loan]) | (fortune[scenario, one] < loan_bar[loan])
                )
            losses[scenario, shocked] = loss
    return losses
