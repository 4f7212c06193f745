"""IFRS 9 stages, each with the trigger that put the loan there."""

from collections.abc import Callable

import pandas as pd

from riskgraph.intake.settings import Ecl
from riskgraph.network.wording import counterparty_names
from riskgraph.pipeline.scorer import Scorer

# A failed counterparty is named if it accounts for so much of the borrower's risk.
LEAST_SHARE, MOST_NAMED = 0.05, 3


def stage_performing(
    loans: pd.DataFrame, rule: Ecl, causes: Callable[[pd.DataFrame], pd.Series]
) -> pd.DataFrame:
    """The `stage`, 1 or 2, and `trigger` of loans that are not in default.

    They need `days_past_due`, `days_overdue`, `pd_lifetime`, its `firm` share, and
    `pd_lifetime_at_opening`. Where no tape gives a loan's arrears, the days past its maturity
    count. `causes` gives phrases on the loans whose pd rose.
    """
    days, overdue, limit = loans["days_past_due"], loans["days_overdue"], rule.days_past_due
    now, then = loans["pd_lifetime"], loans["pd_lifetime_at_opening"]
    firm = now * loans["firm"]
    rose = (firm >= rule.pd_multiple * then) & (firm - then > rule.pd_rise)
    rise = "lifetime pd rose to {:.2%} from the {:.2%} expected at the opening".format
    triggers = [
        days[days > limit].map("{:.0f} days past due".format),
        overdue[days.isna() & (overdue > limit)].map("{:.0f} days past maturity".format),
        pd.Series(map(rise, now[rose], then[rose]), loans.index[rose]),
        *([causes(loans[rose])] if rose.any() else []),
    ]
    phrases = pd.concat([each.astype("str") for each in triggers])
    trigger = (phrases + "; ").astype(object).groupby(level=0).sum().astype("str")
    trigger = trigger.str.removesuffix("; ").reindex(loans.index)
    return pd.DataFrame({"stage": trigger.notna() + 1, "trigger": trigger})


def failures(scorer: Scorer, loans: pd.DataFrame) -> pd.Series:
    """A phrase for each failed counterparty that weighs on these loans, with the loan's index."""
    rows = scorer.view.rows(scorer.view.book.loans.loc[loans.index], scorer.view.date)
    blame = scorer.blamed(rows)
    blame = blame[blame["in_default"] & (blame["share"] >= LEAST_SHARE)]
    blame = blame.drop_duplicates(["row", "counterparty"]).groupby("row").head(MOST_NAMED)
    names = counterparty_names(blame) if len(blame) else blame["counterparty"]
    return (names + " is in default").set_axis(loans.index[blame["row"]])


def default_trigger(since: pd.Series) -> pd.Series:
    """The trigger of stage 3, from the dates of the defaults."""
    return ("in default since " + since.dt.strftime("%Y-%m-%d").astype("str")).fillna("in default")
