"""Control totals: the figures by which a lender checks the book against its own systems."""

from dataclasses import dataclass

import pandas as pd

from riskgraph.store.undated import current_version


@dataclass(frozen=True)
class ControlTotals:
    """One table as the book holds it. Payments include those that only a ledger shows.

    Attributes
    ----------
    amount
        The sum of amounts or exposures, in the base currency; `None` if the table has neither.
    first, last
        Its first and last date or, for loans, opening, as YYYY-MM-DD; `None` without dates.
    """

    rows: int
    amount: float | None
    first: str | None
    last: str | None

    def shown(self) -> dict[str, str]:
        amount = "" if self.amount is None else f"{self.amount:,.2f}"
        return {"amount": amount, "first": self.first or "", "last": self.last or ""}


def control_totals(table: pd.DataFrame) -> ControlTotals:
    table = current_version(table)
    amounts = table.get("amount", table.get("exposure", pd.Series()))
    days = table.get("date", table.get("opened", pd.Series()))
    first, last = (None if pd.isna(day) else f"{day:%Y-%m-%d}" for day in (days.min(), days.max()))
    amount = round(float(amounts.sum()), 2) if amounts.notna().any() else None
    return ControlTotals(len(table), amount, first, last)
