"""Simulated years of a loan book: a common economy, failures by themselves, and their cascades."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import ndtri

from riskgraph.network.contagion.calibrated import Calibrated, beyond
from riskgraph.threads import CORES, side_by_side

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


class Outlook(NamedTuple):
    """A cascade, and the pd of each loan under it."""

    cascade: Calibrated
    pds: np.ndarray


def basel_correlation(pds: np.ndarray) -> np.ndarray:
    """Basel's asset correlation for corporate exposures: 0.24 for the safest, falling to 0.12.

    >>> basel_correlation(np.array([0, 0.01, 1])).round(4).tolist()
    [0.24, 0.1928, 0.12]
    """
    return 0.24 - 0.12 * np.expm1(-50 * pds) / np.expm1(-50)


def simulate(
    outlooks: tuple[Outlook, Outlook],
    failed: np.ndarray,
    party: np.ndarray,
    at_stake: np.ndarray,
    correlation: np.ndarray,
    seed: int,
) -> Scenarios:
    """The losses on loans, given by their party and loss if they default, under two outlooks.

    A party fails by itself when sqrt(rho) Z + sqrt(1 - rho) e falls below the normal quantile of
    its own risk (Vasicek), where rho is its `correlation`, Z the economy and e its luck. The second
    outlook, in which the `failed` also fail today, meets the same economy and the same luck, so a
    shock never lowers a scenario's loss.
    """
    cascade = outlooks[0].cascade
    parties = len(cascade.own)
    count = int(np.clip(WORK / (parties + len(party) + len(cascade.source) / 10 + 1), FEWEST, MOST))
    strata = ndtri((np.arange(count) + 0.5) / count)
    economy = GLOOM + WIDTH * strata
    weight = np.exp((strata**2 - economy**2) / 2)
    party_bars = ndtri([side.cascade.own for side in outlooks])
    # A loan may be riskier than its party's safest: the same bad luck reaches it sooner.
    loan_bars = ndtri([beyond(side.pds, side.cascade.received[party]) for side in outlooks])
    jolt = cascade.jolt(failed)
    shock = party_bars, loan_bars, np.flatnonzero(jolt), jolt
    edges = cascade.starts, cascade.target, cascade.probability
    book = party, at_stake, (cascade.own < 1)[party]
    shared, apart = np.sqrt([correlation, 1 - correlation]).astype(np.float32)
    batches = np.array_split(economy, min(count, 1 + count * parties // BATCH_CELLS))
    streams = np.random.default_rng(seed).spawn(len(batches))

    def losses_in(number: int) -> np.ndarray:
        batch, rng = batches[number], streams[number]
        fortune = rng.standard_normal((len(batch), parties), dtype=np.float32)
        fortune *= apart
        fortune += shared * batch[:, None].astype(np.float32)
        return _losses(fortune, *shock, *edges, *book, rng)

    before, after = np.concatenate(side_by_side(losses_in, range(len(batches)), CORES)).T
    return Scenarios(before, after, weight / weight.sum())


def tail(losses: np.ndarray, weight: np.ndarray, level: float) -> tuple[float, float]:
    """Value at risk and expected shortfall: the quantile, and the mean of the worst `1 - level`.

    >>> tail(np.array([0.0, 10.0, 50.0]), np.array([0.5, 0.375, 0.125]), 0.75)
    (10.0, 30.0)
    """
    order = np.argsort(losses, kind="stable")
    value = losses[order[np.searchsorted(np.cumsum(weight[order]), level)]]
    return float(value), float(value + (weight * np.maximum(losses - value, 0)).sum() / (1 - level))


@njit(cache=True, nogil=True)
def _losses(
    fortune: np.ndarray,
    party_bars: np.ndarray,
    loan_bars: np.ndarray,
    jolted: np.ndarray,
    jolt: np.ndarray,
    starts: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    party: np.ndarray,
    at_stake: np.ndarray,
    sound: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    losses, parties = np.zeros((len(fortune), 2)), len(jolt)
    failed, queue = np.empty(parties, np.bool_), np.empty(parties + 1, np.int64)
    # Whether an edge passes a failure on is drawn once in a scenario, for both outlooks.
    drawn_in, passes = np.full(parties, -1), np.empty(len(target), np.bool_)
    for scenario in range(len(fortune)):
        for side in range(2):
            queued = tried = 0
            for one in range(parties):
                failed[one], queue[queued] = fortune[scenario, one] < party_bars[side, one], one
                queued += failed[one]
            for one in jolted[: side * len(jolted)]:
                if not failed[one] and rng.random() < jolt[one]:
                    failed[one], queue[queued] = True, one
                    queued += 1
            while tried < queued:
                one = queue[tried]
                for edge in range(starts[one], starts[one + 1]):
                    if drawn_in[one] != scenario:
                        passes[edge] = rng.random() < probability[edge]
                    if passes[edge] and not failed[target[edge]]:
                        failed[target[edge]], queue[queued] = True, target[edge]
                        queued += 1
                drawn_in[one] = scenario
                tried += 1
            loss = 0.0
            for loan in range(len(party)):
                # Where the party is in default already, only the loan's own pd counts.
                one = party[loan]
                loss += at_stake[loan] * (
                    (failed[one] & sound[loan]) | (fortune[scenario, one] < loan_bars[side, loan])
                )
            losses[scenario, side] = loss
    return losses
