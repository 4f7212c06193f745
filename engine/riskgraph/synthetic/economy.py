"""A generated economy of firms that trade, borrow and bring each other down."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from riskgraph.errors import InputError
from riskgraph.moments import TIME
from riskgraph.synthetic import trade
from riskgraph.synthetic.exports import write_project
from riskgraph.synthetic.failures import INCOMING_HAZARDS, NEVER, FailureModel, Mechanism

START = np.datetime64("2021-01-01")
TAX_OFFICE = "TAX-OFFICE"
SECTORS = {
    "construction": 0.3,
    "farming": 0,
    "manufacturing": -0.15,
    "retail": 0.15,
    "services": -0.2,
    "transport": 0.05,
}
YEARLY_OWN_HAZARD = 0.034

SETTINGS = """\
# A generated economy. Values name columns of the files beside this one.

[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
closed = "closed"
term = "months"
defaulted = "defaulted"  # the day the default became known
exposure = "amount"
lgd = 0.45               # loss given default
benchmark = "rating"     # the lender's present grade, 1 (best) to 10; never a feature

[parties]                # borrowers and their counterparties; other columns are features
file = "parties.csv"
id = "firm"
churned = "churned"      # the day it left for another bank

[payments]
file = "payments.csv"
payer = "payer"
payee = "payee"
amount = "amount"
date = "date"

[[links]]                # the source guarantees or owns the target
file = "links.csv"
source = "source"
target = "target"
kind = "kind"
date = "date"

[model]
horizon_months = 12
"""


@dataclass(frozen=True)
class Economy:
    """What a lender would have on file at the end of `date`, and the true risks behind it.

    Attributes
    ----------
    loans, parties, payments, links : DataFrame
        The lender's four tables.
    chains, joined : Series
        By firm id, its true supply chain and the day on which it first appears.

    Examples
    --------
    >>> list(generate(firms=100, months=12).tables(until="2021-06-30"))
    ['loans', 'parties', 'payments', 'links']
    """

    date: pd.Timestamp
    loans: pd.DataFrame
    parties: pd.DataFrame
    payments: pd.DataFrame
    links: pd.DataFrame
    chains: pd.Series
    joined: pd.Series
    fates: FailureModel = field(repr=False)
    history: tuple[np.ndarray, np.ndarray] = field(repr=False)

    def truth(
        self, date: pd.Timestamp | str, horizon_months: int = 12, runs: int = 100
    ) -> pd.Series:
        """Each firm's chance of default within the horizon, given all that happened by `date`.

        `date` is a month's last day. The future is simulated `runs` times under the generator's own
        laws. Firms that have failed or left, or never borrow, have 0.
        """
        day = pd.Timestamp(date)
        if not (day.is_month_end and START <= day <= self.date):
            raise InputError(
                f"The truth is known at month ends up to {self.date:%F}, not {day:%F}."
            )
        passed = int((np.datetime64(day, "M") - START.astype("datetime64[M]")).astype(int)) + 1
        state, rng = self.fates.replay(*self.history, passed), np.random.default_rng(0)
        batches = np.array_split(np.arange(runs), min(runs, 1 + runs * len(self.chains) // 500_000))
        ahead = range(passed, passed + horizon_months)
        total = sum(
            len(batch) * self.fates.outlook(state.repeated(len(batch)), ahead, rng)
            for batch in batches
        )
        return pd.Series(np.minimum(total / runs, 1), index=self.chains.index, name="truth")

    def tables(self, until: pd.Timestamp | str | None = None) -> dict[str, pd.DataFrame]:
        """The four tables as they would have been exported at the end of `until`."""
        day = self.date if until is None else pd.Timestamp(until)
        return {
            "loans": _as_known_on(self.loans[self.loans["opened"] <= day], day),
            "parties": _as_known_on(self.parties[self.joined.to_numpy() <= day], day),
            "payments": self.payments[self.payments["date"] <= day],
            "links": self.links[self.links["date"] <= day],
        }

    def write(self, folder: Path | str, until: pd.Timestamp | str | None = None) -> None:
        """Write a project: `tables(until)` as CSV files, and their riskgraph.toml."""
        write_project(folder, self.tables(until), SETTINGS)


def generate(
    firms: int = 1500,
    months: int = 48,
    seed: int = 0,
    contagion: float = 1.0,
    mechanism: Mechanism = "mixed",
    *,
    rewired: bool = False,
    customers: float = 2.6,
    instalments: int = 1,
    noise: float = 0.3,
    tax_months: int = 3,
) -> Economy:
    """Generate an economy of firms that trade, borrow and default, starting in January 2021.

    A firm makes about `0.4 * customers * instalments + 0.6 * (noise + 1 / tax_months)` payments
    a month.

    Parameters
    ----------
    firms, months, seed : int
        The number of firms (at least 20), the months of history, and the random seed.
    contagion : float, default=1.0
        The strength of contagion; with 0, firms fail only by themselves.
    mechanism : {"mixed", "customer", "supplier", "guarantee", "threshold"}, default="mixed"
        What hurts a firm: a lost customer or supplier, in proportion to its share; a called
        guarantee; a mix of all three; or only a loss of income beyond a threshold.
    rewired : bool, default=False
        Whether the payments and links on file are unrelated to those that carry contagion.
    customers : float, default=2.6
        The mean number of regular customers of a firm; at least 1.
    instalments : int, default=1
        Payments for each monthly order.
    noise : float, default=0.3
        One-off payments to strangers, per firm and month.
    tax_months : int, default=3
        Months between a firm's payments to the tax office.

    Returns
    -------
    Economy
        Its `write` method makes a project, and `truth` gives each firm's true pd.

    Examples
    --------
    >>> generate(firms=100, months=12).date
    Timestamp('2021-12-31 00:00:00')
    """
    if mechanism not in INCOMING_HAZARDS:
        raise InputError(
            f"The mechanism is one of {', '.join(INCOMING_HAZARDS)}, not {mechanism!r}."
        )
    if (
        firms < trade.CHAIN
        or min(months, customers, instalments, tax_months) < 1
        or min(contagion, noise) < 0
    ):
        raise InputError(
            f"An economy needs at least {trade.CHAIN} firms; months, customers, instalments and "
            "tax_months of at least 1; and contagion and noise of at least 0."
        )
    rng = np.random.default_rng(seed)
    first_days = (START.astype("datetime64[M]") + np.arange(months + 1)).astype("datetime64[D]")
    starts = (first_days - START).astype(int)
    days = int(starts[-1])
    parties, hidden = _firms(firms, months, rng)
    size, joined = hidden["size"].to_numpy(), starts[hidden["joined"]]

    def wiring() -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
        chains = rng.permutation(firms) // trade.CHAIN
        guaranteed = 0.9 if mechanism == "guarantee" else 0.12
        ties = trade.supply_ties(chains, size, customers, rng)
        return chains, ties, trade.links(chains, joined, guaranteed, days, rng)

    chains, ties, links = wiring()
    fates = _failure_model(hidden, ties, links, contagion, mechanism)
    history = fates.history(months, rng)
    failed, churned, borrowed = (
        _day_in(month, starts, rng) for month in (*history, fates.borrowed)
    )
    if rewired:
        chains, ties, links = wiring()
    payments = pd.concat(
        [
            trade.orders(ties, starts, instalments, rng),
            trade.one_offs(size, int(noise * firms * months), days, rng),
            trade.taxes(size, starts[tax_months - 1 : -1 : tax_months] + 19, rng),
        ]
    )
    gone = np.minimum(failed, churned)
    payments = _in_business(payments, np.append(joined, 0), np.append(gone, NEVER))
    links = _in_business(links, joined, gone)
    loans = _loans(hidden["risk"].to_numpy(), size, borrowed, failed, churned, days, rng)

    ids = pd.Index([f"F{firm:0{len(str(firms))}}" for firm in range(1, firms + 1)] + [TAX_OFFICE])
    parties = parties.assign(churned=churned)
    parties.insert(0, "firm", np.arange(firms))
    return Economy(
        date=pd.Timestamp(START + days - 1).as_unit("s"),
        loans=_named(loans, ids, days),
        parties=_named(parties, ids, days),
        payments=_named(payments.round({"amount": 2}), ids, days),
        links=_named(links, ids, days),
        chains=pd.Series(chains, index=ids[:-1], name="chain"),
        joined=pd.Series((START + joined).astype(TIME), index=ids[:-1], name="joined"),
        fates=fates,
        history=history,
    )


def _firms(firms: int, months: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What the lender knows of each firm, and what only the generator does."""
    sector = rng.integers(len(SECTORS), size=firms)
    age, debt, profit, cash = rng.normal(size=(4, firms))
    size = rng.lognormal(0, 1, firms)
    known = pd.DataFrame(
        {
            "sector": np.array(list(SECTORS))[sector],
            "company_age": np.exp(2 + 0.7 * age).round(1),
            "employees": np.ceil(12 * size * rng.lognormal(0, 0.4, firms)).astype(int),
            "leverage": (1 / (1 + np.exp(-0.8 * debt))).round(3),
            "margin": (0.07 + 0.06 * profit).round(3),
            "liquidity": np.exp(0.3 + 0.4 * cash).round(2),
        }
    )
    sector_risk = np.array(list(SECTORS.values()))[sector]
    risk = 0.66 * debt - 0.5 * profit - 0.36 * cash - 0.25 * age + sector_risk
    newcomer = rng.random(firms) < min(0.006 * months, 0.6)
    joined = np.where(newcomer, rng.integers(months, size=firms), 0)
    borrowed = np.where(rng.random(firms) < 0.88, joined + rng.integers(4, size=firms), NEVER)
    hidden = pd.DataFrame({"size": size, "risk": risk, "fragility": np.exp(-0.2 * age)})
    return known, hidden.assign(joined=joined, borrowed=borrowed)


def _failure_model(
    hidden: pd.DataFrame,
    ties: pd.DataFrame,
    links: pd.DataFrame,
    contagion: float,
    mechanism: Mechanism,
) -> FailureModel:
    shape = (len(hidden), len(hidden))
    backed = links[links["kind"] == "guarantee"]
    odds = np.exp(hidden["risk"].to_numpy())
    # Without contagion, own risk makes up for it, so that default rates stay alike.
    level = YEARLY_OWN_HAZARD / 12 * (1 + 0.7 * max(0, 1 - contagion))
    return FailureModel(
        mechanism=mechanism,
        income=sparse.csr_array((ties["amount"], (ties["payee"], ties["payer"])), shape),
        guarantees=sparse.csr_array(
            (np.ones(len(backed)), (backed["source"], backed["target"])), shape
        ),
        joined=hidden["joined"].to_numpy(),
        borrowed=hidden["borrowed"].to_numpy(),
        own_hazard=level * odds / odds.mean(),
        fragility=contagion * hidden["fragility"].to_numpy(),
    )


def _loans(
    risk: np.ndarray,
    size: np.ndarray,
    borrowed: np.ndarray,
    failed: np.ndarray,
    churned: np.ndarray,
    days: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Each borrower renews its loan on the day it matures, for as long as it is a client."""
    rounds: list[pd.DataFrame] = []
    firm, opened = np.arange(len(risk)), borrowed
    while not rounds or len(firm):
        client = opened < np.minimum(np.minimum(failed, churned)[firm], days)
        firm, opened = firm[client], opened[client]
        term = rng.choice([12, 24, 36, 48], len(firm))
        dates = pd.DatetimeIndex(START + opened)
        due_month = (dates.to_period("M") + term).to_timestamp().to_numpy("datetime64[D]")
        due = (due_month - START).astype(int) + np.minimum(dates.day.to_numpy(), 28) - 1
        rounds.append(pd.DataFrame({"firm": firm, "opened": opened, "closed": due, "months": term}))
        opened = due
    loans = pd.concat(rounds).sort_values(["opened", "firm"], ignore_index=True)
    firm, count = loans["firm"].to_numpy(), len(loans)
    bad = failed[firm] <= loans["closed"]
    loans.insert(0, "loan", [f"L{loan:06}" for loan in range(1, count + 1)])
    return loans.assign(
        closed=np.where(bad, NEVER, np.minimum(loans["closed"], churned[firm])),
        defaulted=np.where(bad, failed[firm], NEVER),
        amount=100 * np.ceil(600 * size[firm] * rng.lognormal(0, 0.5, count)),
        purpose=rng.choice(["equipment", "property", "working capital"], count),
        collateral_share=rng.beta(2, 2, count).round(2),
        rating=np.clip(
            np.round(5.5 + 1.5 * (risk[firm] + rng.normal(0, 0.7, count))), 1, 10
        ).astype(int),
    )


def _day_in(month: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A day in each month; `NEVER` for months past the end."""
    last = len(starts) - 2
    within = np.minimum(month, last)
    return np.where(month <= last, rng.integers(starts[within], starts[within + 1]), NEVER)


def _in_business(table: pd.DataFrame, joined: np.ndarray, gone: np.ndarray) -> pd.DataFrame:
    """The rows dated while the firms in the first two columns both traded, oldest first."""
    date, kept = table["date"].to_numpy(), np.ones(len(table), dtype=bool)
    for column in table.columns[:2]:
        firm = table[column].to_numpy()
        kept &= (joined[firm] <= date) & (date < gone[firm])
    return table[kept].sort_values("date", kind="stable", ignore_index=True)


def _named(table: pd.DataFrame, ids: pd.Index, days: int) -> pd.DataFrame:
    """Positions turned into ids, and days into dates, empty past the end."""
    calendar = np.append(START + np.arange(days), np.datetime64("NaT", "D")).astype(TIME)
    firms = table.columns.intersection(["firm", "payer", "payee", "source", "target"])
    dates = table.columns.intersection(["opened", "closed", "defaulted", "churned", "date"])
    return table.assign(
        **{column: ids.take(table[column]) for column in firms},
        **{column: calendar[np.minimum(table[column], days)] for column in dates},
    )


def _as_known_on(table: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """The table with every date after `day` left empty."""
    dates = table.select_dtypes("datetime")
    return table.assign(**dates.where(dates <= day))
