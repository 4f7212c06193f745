"""month-end.html: the position, migration, watchlist, drift and largest groups on one page."""

import pandas as pd

from riskgraph.keys import within
from riskgraph.network.groups import Groups
from riskgraph.pipeline.changes import Changes
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.report.templating import filled

# The page is for reading; the files beside it have every row.
MOST_LISTED, MOST_OTHERS = 50, 10


def month_end_page(
    model: SavedModel, scores: pd.DataFrame, groups: Groups, changes: Changes, drift: pd.DataFrame
) -> str:
    """The page, as HTML that needs no script and makes no request.

    `scores` are those of the performing loans of the groups' position, in its order.
    """
    position = groups.position
    # A loan in default has a pd of 1.
    chance = scores["pd"].set_axis(position.performing.index).reindex(position.loans.index)
    loans = position.loans.assign(
        loss=chance.fillna(1) * position.loans["exposure"] * position.loans["lgd"]
    )
    totals = position.totals()
    losses = loans.groupby("status")["loss"].sum().reindex(totals.index, fill_value=0)
    losses["total"] = loans["loss"].sum()
    return filled(
        "month_end.html",
        model=model,
        position=position,
        totals=totals.assign(loss=losses).to_dict("index"),
        mean_pd=scores["pd"].mean(),
        changes=changes,
        defaults=loans[within(loans["loan_id"], changes.defaulted)].nlargest(MOST_OTHERS, "loss"),
        listed=changes.watchlist.head(MOST_LISTED),
        drift=drift.head(1 + MOST_OTHERS),
        groups=groups.table.head(MOST_OTHERS),
        notes=groups.notes,
    )
