"""A second generator, which shares no code and few assumptions with `riskgraph.synthetic`.

Own features are weak. A lost customer raises a firm's monthly odds of default, by its share
of the firm's regular inflow; the effect starts after a delay and then fades. There are no links.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

START, CHAIN, NEVER = pd.Period("2020-01"), 20, 10_000
SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
defaulted = "defaulted"

[payments]
file = "payments.csv"
payer = "payer"
payee = "payee"
amount = "amount"
date = "date"

[model]
scoring = "{scoring}"
horizon_months = {horizon}
"""


@dataclass
class OtherEconomy:
    """`delay` and `fading` are months. `hazard` is what losing every customer adds to the monthly
    log odds of default or, if `additive`, to its chance.
    """

    firms: int
    months: int
    seed: int
    hazard: float = 7.0
    additive: bool = False
    delay: int = 3
    fading: float = 9.0
    noise: float = 0.6
    scoring: str = "monitoring"
    horizon: int = 12

    def __post_init__(self) -> None:
        rng, firms = np.random.default_rng(self.seed), self.firms
        self.ids = pd.Index([f"C{firm}" for firm in rng.permutation(firms)])
        self.ratios = rng.normal(size=(firms, 5))
        self.own = -5.7 + self.ratios @ [0.4, -0.3, 0.2, 0, 0]
        payee = np.repeat(np.arange(firms), rng.integers(1, 5, firms))
        payer = payee // CHAIN * CHAIN + (payee + rng.integers(1, CHAIN, len(payee))) % CHAIN
        self.income = sparse.csr_array(
            (rng.lognormal(8, 1, len(payee)), (payee, payer % firms)), (firms, firms)
        )
        self.shares = sparse.diags_array(1 / self.income.sum(axis=1)) @ self.income
        self.failed = np.full(firms, NEVER)
        for month in range(self.months):
            self.failed[rng.random(firms) < self._risk(self.failed[:, None], month)[:, 0]] = month

    def truth(self, date: pd.Timestamp, horizon_months: int, runs: int = 100) -> pd.Series:
        """Each firm's chance of default within the horizon, given all up to a month's end."""
        rng, first = np.random.default_rng(0), (date.to_period("M") - START).n + 1
        failed = np.tile(np.where(self.failed < first, self.failed, NEVER)[:, None], runs)
        chance = np.zeros(self.firms)
        for month in range(first, first + horizon_months):
            risk = self._risk(failed, month)
            chance += risk.mean(axis=1)
            failed[rng.random(risk.shape) < risk] = month
        return pd.Series(chance.clip(max=1), self.ids)

    def write(self, folder: Path) -> None:
        rng = np.random.default_rng(self.seed + 1)
        self._payments(rng).to_csv(folder / "payments.csv", index=False)
        self._loans(rng).to_csv(folder / "loans.csv", index=False)
        (folder / "riskgraph.toml").write_text(SETTINGS.format(**vars(self)))

    def _risk(self, failed: np.ndarray, month: int) -> np.ndarray:
        since = month - failed - self.delay
        felt = np.exp(-np.abs(since) / self.fading) * (since >= 0)
        own, pressure = self.own[:, None], self.hazard * (self.shares @ felt)
        return (expit(own) + pressure if self.additive else expit(own + pressure)) * (
            failed == NEVER
        )

    def _payments(self, rng: np.random.Generator) -> pd.DataFrame:
        ties, count = self.income.tocoo(), int(self.noise * self.firms * self.months)
        tie, month = np.nonzero(rng.random((ties.nnz, self.months)) < 0.85)
        payer, payee = (
            np.append(end[tie], rng.integers(self.firms, size=count)) for end in ties.coords[::-1]
        )
        month = np.append(month, rng.integers(self.months, size=count))
        amount = np.append(ties.data[tie], rng.lognormal(7.5, 1.2, count))
        table = {
            "payer": self.ids[payer],
            "payee": self.ids[payee],
            "amount": (amount * rng.lognormal(0, 0.2, len(amount))).round(2),
            "date": _days(month, rng.integers(28, size=len(month))),
        }
        return pd.DataFrame(table)[(month < self.failed[payer]) & (payer != payee)]

    def _loans(self, rng: np.random.Generator) -> pd.DataFrame:
        """One loan for each firm from the start or, for applications, three at any time."""
        applying = self.scoring == "application"
        firm = np.tile(np.arange(self.firms), 3 if applying else 1)
        month = rng.integers(self.months if applying else 1, size=len(firm))
        failed = self.failed[firm]
        table = pd.DataFrame(self.ratios[firm].round(3)).add_prefix("ratio_")
        return table.assign(
            loan=[f"K{number}" for number in rng.permutation(len(firm))],
            firm=self.ids[firm],
            opened=_days(month, 0),
            defaulted=_days(np.minimum(failed, self.months), 14).where(failed < NEVER),
        )[month <= failed]


def _days(month: np.ndarray, day: np.ndarray | int) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((np.datetime64(str(START)) + month).astype("datetime64[D]") + day)
