"""A stored run's scores, each with what followed it within its own horizon."""

import numpy as np
import pandas as pd

from riskgraph.features.past import positions
from riskgraph.moments import DAY, add_months, end_of
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.view import Date
from riskgraph.timeline.follow_up import FollowUp, defaults_since
from riskgraph.timeline.loan_status import UNLABELLED


def followed(
    scores: pd.DataFrame, date: Date, model: SavedModel, follow_up: FollowUp
) -> pd.DataFrame:
    """The scores as of `date` that the book can judge, with the same index.

    `loan` is the position in the book's loans. `label` is 1 for a default within the horizon so
    far, `forecast` is the chance that the score gave to that, and `passed` says that the whole
    horizon has. A loan that closed without default counts as good, as it does in training.
    """
    place = positions(scores["loan_id"], follow_up.status.book.loans["id"])
    scores = scores.assign(loan=place)[place >= 0]
    loans = follow_up.status.book.loans.iloc[scores["loan"]].set_axis(scores.index)
    if model.horizon_months is None or date is None:
        label = follow_up.status.label(loans.assign(moment=loans["opened"]))["label"]
        return scores.assign(label=label, forecast=scores["pd"], passed=True)[label != UNLABELLED]

    moment, until, months = end_of(date), follow_up.until, model.horizon_months
    start = pd.Series(moment, scores.index)
    if model.scoring == "application":
        start = (loans["opened"].dt.normalize() + DAY).fillna(start)
    end = add_months(start, months)
    defaults = defaults_since(follow_up.status, date, scores["loan_id"])
    which = positions(scores["loan_id"], defaults.index.to_series())
    began = np.append(defaults.to_numpy(), np.datetime64("NaT"))[which]
    # The pd of an opening also covered the time before the run, which the loan has survived.
    spent, shown = ((each - start) / (end - start) for each in (moment, end.clip(upper=until)))
    if model.scoring == "monitoring" and moment < until and (end > until).any():
        shown = follow_up.share_shown(loans["borrower"], moment, months)
    forecast = scores["pd"] * (shown - spent) / (1 - scores["pd"] * spent)
    rows = scores.assign(label=(end > began).astype(int), forecast=forecast, passed=end <= until)
    undated = (which >= 0) & np.isnat(began)
    return rows[(end.clip(upper=until) > moment) & ~undated]
