"""The applications that a person must decide: the unfamiliar, and those of borrowers in default."""

import pandas as pd

from riskgraph.features.measure import Measured
from riskgraph.models.explaining.referral import Familiar
from riskgraph.pipeline.explainer import Explainer
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.timeline.asof import defaults_are_dated
from riskgraph.timeline.loan_status import LoanStatus

# The features that matter are the first that make up this share of the importance.
IMPORTANT = 0.98
# The most recent rows, which stand for those to come.
LATEST = 0.1


def learn_familiar(
    model: SavedModel, rows: pd.DataFrame, X: pd.DataFrame, measured: Measured
) -> Familiar:
    """What the rows of training were like, in the features that an application brings.

    Every number on the application has its range checked, since a feature without effect within
    its range is not known to have none outside it. A monitoring model learned from loans with a
    history, which no application has, so it checks nothing that is measured from one.
    """
    own, values = model.pipeline.own, measured.values
    stated = [name for name in own if name in measured.undated and measured.layer[name] != "events"]
    shares = Explainer(model).importance(X, values[own], rows["borrower"], {}).features
    leading = shares["feature"][shares["share"].cumsum() - shares["share"] < IMPORTANT]
    made_from = model.pipeline.groupings.sources | {
        each.name: [each.first, each.second] for each in model.committee.combinations
    }
    important = dict.fromkeys(name for each in leading for name in made_from.get(each, [each]))
    checked = stated if model.scoring == "monitoring" else own
    first = [name for name in important if name in checked]
    columns, codes = list(dict.fromkeys([*first, *stated])), model.settings.model.special_codes
    latest = (rows["opened"] > rows["opened"].quantile(1 - LATEST)).to_numpy()
    return Familiar.learn(
        values[columns],
        first,
        rows["borrower"].factorize()[0],
        latest if latest.any() else None,
        codes if isinstance(codes, dict) else dict.fromkeys(columns, codes),
    )


def borrowers_defaults(status: LoanStatus) -> pd.DataFrame:
    """Each default's `loan` and `borrower`, and when its `start` and being `cured` became known.

    A bad outcome without a date starts when the loan ended, or else on the book's date.
    """
    book, spells = status.book, status.spells[["loan", "borrower", "start", "cured"]]
    if status.settings.loans.borrower is None:
        return spells[:0]
    if defaults_are_dated(status.settings):
        return spells
    start = status.ended if book.date is None else status.ended.fillna(book.date)
    bad = book.loans[["id", "borrower"]].assign(start=start)[book.loans["outcome"] == 1]
    return pd.concat([spells[:0], bad.rename(columns={"id": "loan"})])
