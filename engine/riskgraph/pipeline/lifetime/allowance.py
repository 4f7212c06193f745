"""The performing loans' losses month by month, and their sums over a year and over life."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.models.lifetime.losses import discount, expected_losses, run_off
from riskgraph.pipeline.lifetime.forecast import Forecast
from riskgraph.pipeline.lifetime.scenarios import Outlook

YEAR = 12
BATCH_LOANS = 2000
SUMS = ["pd_12m", "pd_lifetime", "ecl_12m", "ecl_lifetime"]


@dataclass(frozen=True)
class Allowance:
    """The curves behind the expected credit losses.

    Attributes
    ----------
    loans
        `loan_id`, `exposure`, `lgd`, `rate`, `months_left` and `runs_off`, in the forecast's order.
    linear
        Whether balances fall in a straight line, and not by level instalments.
    """

    loans: pd.DataFrame
    forecast: Forecast
    outlook: Outlook
    linear: bool

    def sums(self) -> dict[str, pd.DataFrame]:
        """For each scenario, each loan's pd and discounted loss over 12 months and over life."""
        found = {name: np.empty((len(self.loans), len(SUMS))) for name in self.outlook.shocks}
        for part in self._batches(np.arange(len(self.loans))):
            loans, curves = self.loans.iloc[part], self.forecast.today.of(part)
            worth = expected_losses(1.0, self._owed(loans), loans["lgd"], loans["rate"])
            for name, shock in self.outlook.shocks.items():
                chance = curves.marginal(shock)
                both = chance, chance * worth
                sums = [each[:, :months].sum(axis=1) for each in both for months in (YEAR, None)]
                found[name][part] = np.column_stack(sums)
        return {name: pd.DataFrame(sums, self.loans.index, SUMS) for name, sums in found.items()}

    def expected_at_opening(self) -> np.ndarray:
        """The lifetime pd that was expected at each opening, for the life that is left."""
        found = np.empty(len(self.loans))
        for part in self._batches(np.arange(len(self.loans))):
            found[part] = self.forecast.expected.of(part).marginal().sum(axis=1)
        return found

    def curves(self, chosen: np.ndarray) -> pd.DataFrame:
        """A row for each remaining month of the loans at these positions."""
        tables = [self._months(part) for part in self._batches(chosen)]
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def _months(self, part: np.ndarray) -> pd.DataFrame:
        loans, curves, outlook = self.loans.iloc[part], self.forecast.today.of(part), self.outlook
        weighted = [outlook.weights[n] * curves.marginal(s) for n, s in outlook.shocks.items()]
        chance, owed = np.sum(weighted, axis=0), self._owed(loans)
        columns = {
            "marginal_pd": chance,
            "cumulative_pd": chance.cumsum(axis=1),
            "cumulative_pd_at_opening": self.forecast.expected.of(part).marginal().cumsum(axis=1),
            "exposure": owed,
            "lgd": np.broadcast_to(loans[["lgd"]], owed.shape),
            "discount": discount(loans["rate"], owed.shape[1]),
            "loss": expected_losses(chance, owed, loans["lgd"], loans["rate"]),
        }
        loan, month = np.nonzero(np.arange(owed.shape[1]) < curves.months[:, None])
        keys = {"loan_id": loans["loan_id"].array[loan], "month": month + 1}
        cells = {name: values[loan, month] for name, values in columns.items()}
        return pd.DataFrame(keys | cells, index=part[loan])

    def _batches(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """Loans of like remaining life, so that a batch's table is little wider than each needs."""
        order = chosen[np.argsort(self.loans["months_left"].to_numpy()[chosen], kind="stable")]
        return (order[at : at + BATCH_LOANS] for at in range(0, len(order), BATCH_LOANS))

    def _owed(self, loans: pd.DataFrame) -> np.ndarray:
        rate = loans["rate"] * (not self.linear)
        falling = run_off(loans["exposure"], loans["months_left"], rate)
        return np.where(loans[["runs_off"]], falling, loans[["exposure"]])
