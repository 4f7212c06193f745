"""The measures of a tie: how large, how regular, how old and how stable it is."""

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.moments import DAYS_PER_MONTH


def ratio(part: np.ndarray | pd.Series, whole: np.ndarray | pd.Series) -> np.ndarray:
    """`part / whole`, and NaN where there is no whole."""
    return np.asarray(part, float) / np.where(np.asarray(whole) > 0, whole, np.nan)


def measure(
    sums: pd.DataFrame, parties: pd.Index, others: pd.Index, window_months: int
) -> tuple[pd.Index, pd.DataFrame]:
    """The sorted ids of `others` and of all ends of ties, and the sorted ties with their measures.

    The ends of `sums` are positions in `parties`. Ties between the same ends keep their order.
    """
    source, target = sums["source"].to_numpy(), sums["target"].to_numpy()
    tied = np.bincount(np.append(source, target), minlength=len(parties)) > 0
    ids = parties[tied].append(others).unique().sort_values()
    position = ids.get_indexer(parties)
    ties = sums.assign(source=position[source], target=position[target])
    order = np.argsort(source * len(parties) + target, kind="stable")
    ties = _with_own_measures(ties.take(order).reset_index(drop=True), window_months)
    return ids, _with_shares(ties, len(ids), window_months)


def among(members: pd.Index, ids: pd.Index, ties: pd.DataFrame) -> tuple[pd.Index, pd.DataFrame]:
    """Only the parties that are `members`, and the ties between them."""
    stays = within(ids, members)
    ties = ties[stays[ties["source"]] & stays[ties["target"]]].reset_index(drop=True)
    position = np.cumsum(stays) - 1
    return ids[stays], ties.assign(source=position[ties["source"]], target=position[ties["target"]])


def _with_own_measures(ties: pd.DataFrame, window_months: int) -> pd.DataFrame:
    """Add what depends on the tie alone. `earlier` and `later` become amounts a month."""
    amount, span = ties["earlier"] + ties["later"], ties["span"]
    earlier = ratio(ties["earlier"], span - span // 2)
    later = ratio(ties["later"], span // 2)
    age_months = ties["age_days"] / DAYS_PER_MONTH
    steadiness = ratio(np.minimum(earlier, later), np.maximum(earlier, later))
    lasted = (age_months / window_months).clip(upper=1).fillna(1)
    return ties.assign(
        amount=amount,
        monthly=amount / span,
        earlier=earlier,
        later=later,
        frequency=ties["payments"] / span,
        regularity=(ties["months"] / span).clip(upper=1),
        age_months=age_months,
        stability=np.where(ties["payment"], steadiness, lasted),
    )


def _with_shares(ties: pd.DataFrame, parties: int, window_months: int) -> pd.DataFrame:
    """Add each tie's share of its parties' flows.

    A tie read before a failure counts in the other party's total while the two windows overlap.
    After that it is compared with the party's present trade and takes no share from it.
    """
    source, target = ties["source"].to_numpy(), ties["target"].to_numpy()
    monthly, ago = ties["monthly"].to_numpy(), ties["ago_days"].to_numpy()
    latest = np.full(parties, np.inf)
    for end in (source, target):
        np.fmin.at(latest, end, ago)

    def flows(end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each party's total at this end of its ties, and each tie's amount left out of it."""
        counted = ago < latest[end] + window_months * DAYS_PER_MONTH
        total = np.bincount(end, np.where(counted, monthly, 0), parties)
        return total, np.where(counted, 0, monthly)

    (outflow, past_out), (inflow, past_in) = flows(source), flows(target)
    turnover = inflow + outflow
    smaller = np.minimum(turnover[source] + past_out, turnover[target] + past_in)
    return ties.assign(
        inflow_share=ratio(monthly, inflow[target] + past_in),
        outflow_share=ratio(monthly, outflow[source] + past_out),
        size_ratio=ratio(monthly, smaller),
    )
