"""What loans that are younger than the horizon have shown so far."""

import numpy as np
import pandas as pd

from riskgraph.models.lifetime.hazard import DEFAULTED, PREPAID, SeasonedHazards
from riskgraph.moments import end_of
from riskgraph.pipeline.lifetime.forecast import watched_lives
from riskgraph.timeline.lifetimes import months_between
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus

# A smaller share of young loans adds too little to be worth resting on the hazards.
FEWEST_YOUNG = 0.25


def outcomes_so_far(status: LoanStatus, rows: pd.DataFrame) -> pd.DataFrame:
    """A `label` for each young application among labelled `rows`, and the `share` it counts for.

    Let p be the pd over the horizon, and f the part of it that falls before a loan's age. Of such
    loans, p f have failed and 1 - p f have not. The first count in full and the others for
    f (1 - p) / (1 - p f), so that the odds among them are again p to 1 - p.
    """
    now, horizon = end_of(status.book.date), status.settings.model.horizon_months
    young = rows[(rows["label"] == UNLABELLED) & (rows["known"] > now)]
    few = status.monitoring or len(young) < FEWEST_YOUNG * len(rows)
    if few or (lives := watched_lives(status)).empty:
        return pd.DataFrame({"label": 0, "share": 0.0}, rows.index[:0])
    # Maturity ends the risk as prepayment does.
    ended = ~lives["defaulted"] & (lives["until"] < now) & (lives["duration"] > lives["entry"])
    event = DEFAULTED * lives["defaulted"] + PREPAID * ended
    # Smoothing would move risk into the first months, in which a loan can hardly be 90 days late.
    hazards = SeasonedHazards(step=3.0).fit(None, lives["duration"], event, lives["entry"])
    curve = np.r_[0, hazards.cumulative_pd(None, horizon)[0]]
    whole = lives[lives["entry"] == 0]
    failed = young["id"].map(whole["defaulted"].set_axis(status.book.loans["id"][whole.index]))
    young, failed = young[failed.notna()], failed.dropna().astype(int)
    seen = np.interp(months_between(young["moment"], now), np.arange(horizon + 1), curve)
    share = seen / curve[-1] * (1 - curve[-1]) / (1 - seen)
    return pd.DataFrame({"label": failed, "share": np.where(failed, 1.0, share)})
