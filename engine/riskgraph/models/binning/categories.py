"""Group a feature's categories: set aside those too rare to judge, and bin the rest by risk."""

import numpy as np

from riskgraph.models.binning.cuts import EXACT_VALUES, Limits
from riskgraph.models.binning.evidence import FEWEST_CLEAR_ROWS, clearly_differ
from riskgraph.models.binning.partition import TRENDS, Slices

# Up to this many categories, each is taken at its own default rate.
FEW_CATEGORIES = 20


def best_groups(
    good: np.ndarray, bad: np.ndarray, rows: np.ndarray, limits: Limits
) -> list[np.ndarray]:
    """The positions of the categories in each bin, safest bin first.

    Rare categories stay together. If they fill a bin they are in no group, and so share the bin of
    categories never seen, to which they are the best guide.
    """
    clear = clearly_differ(good, bad, good.sum() - good, bad.sum() - bad, limits.totals)
    judged = clear | _credible(good, bad, limits)
    rare = np.flatnonzero(~judged)
    rare_bin = bool(limits.fills((good + bad)[rare].sum(), rows[rare].sum()))
    max_bins = limits.most_bins(int(clear.sum())) - int(rare_bin)
    if max_bins == 0 or not judged.any():
        return []
    units = list(np.flatnonzero(judged)[:, None])
    counts = np.array([good, bad, rows])
    of_units, alone = counts[:, judged], clear[judged]
    if len(rare) and not rare_bin:
        units.append(rare)
        of_units = np.column_stack([of_units, counts[:, rare].sum(axis=1)])
        alone = np.append(alone, False)
    order = np.argsort((of_units[1] / of_units[:2].sum(axis=0)).round(12), kind="stable")
    edges = _best_edges(of_units[:, order], alone[order], limits, max_bins)
    return [np.sort(np.concatenate([units[u] for u in part])) for part in np.split(order, edges)]


def _credible(good: np.ndarray, bad: np.ndarray, limits: Limits) -> np.ndarray:
    """Which categories' own default rates predict them better than the overall rate would.

    Among many, that takes Buhlmann credibility of a half: the true rates must vary more between
    categories than chance moves the category's own.
    """
    goods, bads = limits.totals.rows(good, bad)
    rows = goods + bads
    if len(rows) <= FEW_CATEGORIES:
        return rows > 1 + 1e-9
    rate = bads.sum() / rows.sum()
    chance = rate * (1 - rate)
    excess = rows @ (bads / rows - rate) ** 2 - (len(rows) - 1) * chance
    spread = excess / (rows.sum() - rows @ rows / rows.sum())
    credible = (rows * spread >= chance) | (
        good + bad >= max(limits.min_weight, limits.totals.weight / FEW_CATEGORIES)
    )
    return credible & (rows >= FEWEST_CLEAR_ROWS)


def _best_edges(counts: np.ndarray, alone: np.ndarray, limits: Limits, max_bins: int) -> np.ndarray:
    """Where to split categories that are in order of default rate, given goods, bads and rows."""
    good, bad, rows = (np.append(0, part).cumsum() for part in counts)
    edges = np.arange(len(good))
    if len(edges) > 4 * EXACT_VALUES:
        steps = np.linspace(0, good[-1] + bad[-1], 4 * EXACT_VALUES)
        edges = np.unique(np.searchsorted(good + bad, steps))
    allowed = limits.roomy((good + bad)[edges], rows[edges])
    single = np.flatnonzero((np.diff(edges) == 1) & alone[edges[:-1]])
    allowed[single, single + 1] = True
    slices = Slices(good[edges], bad[edges], allowed, limits.totals)
    return edges[slices.best(TRENDS[None], max_bins).edges]
