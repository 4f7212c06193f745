"""Churn, restated as default so that the same machinery forecasts it."""

from dataclasses import replace

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus


def churn_as_default(book: Book, settings: Settings) -> tuple[Book, Settings]:
    """A monitored book in which a loan "defaults" on the day its borrower leaves.

    A loan that really defaults leaves this book then: losing that borrower is not churn.
    """
    if settings.parties is None or settings.parties.churned is None:
        raise InputError("Forecasting churn needs the day each party left: set [parties] churned.")
    status, loans = LoanStatus(book, settings), book.loans
    left = book.parties.set_index("id")["churned"].reindex(loans["borrower"]).set_axis(loans.index)
    failed = status.spells.groupby("loan")["start"].min().reindex(loans["id"]).set_axis(loans.index)
    loans = loans.assign(
        defaulted=left.mask(failed < left),
        closed=status.ended.mask(failed.notna() & ~(status.ended < failed), failed),
        outcome=float("nan"),
    )
    roles = dict.fromkeys(["outcome", "benchmark", "return_"])
    roles |= dict.fromkeys(["defaulted", "closed"], settings.parties.churned)
    model = {"scoring": "monitoring", "default_rate": None, "cost_ratio": None}
    changes = {
        "loans": settings.loans.model_copy(update=roles),
        "model": settings.model.model_copy(update=model),
        "default": None,
    }
    stayed = loans[~(loans["opened"] > left)].reset_index(drop=True)
    return replace(book, loans=stayed), settings.model_copy(update=changes)
