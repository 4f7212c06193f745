"""The settings of riskgraph.toml. Values name the user's columns unless they say otherwise."""

import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from riskgraph.intake.passwords import without_passwords

# An id may be made of several columns.
Id = str | list[str]
Value = str | int | float | bool
Question = Literal["application", "monitoring"]
# Saved models and reports hold the settings, so a password never leaves them.
Url = Annotated[str, PlainSerializer(without_passwords)]
DayOfMonth = Annotated[int, Field(ge=1, le=31)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class Source(Section):
    """What every table read from files or from a database takes."""

    file: str | list[str] | None = None
    url: Url | None = Field(default=None, repr=False)
    query: str | None = None
    features: list[str] | None = None
    ignore: list[str] = []
    categorical: list[str] = []
    dates: list[str] = []
    # How to read the files, where they do not show it themselves.
    columns: list[str] | None = None
    missing: list[Value] | dict[str, list[Value]] = []
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    date_format: str | None = None
    period_unit: Literal["hours", "days", "weeks", "months", "quarters", "years"] | None = None
    period_start: datetime.date | None = None
    time_zone: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class Loans(Source):
    id: Id | None = None
    borrower: Id | None = None
    period: str | None = None
    opened: str | None = None
    closed: str | None = None
    term: str | None = None
    matures: str | None = None
    term_unit: Literal["months", "days"] = "months"
    defaulted: str | None = None
    outcome: str | None = None
    bad: list[Value] | None = None
    good: list[Value] | None = None
    exposure: str | None = None
    lgd: float | str = 0.45
    rate: float | str | None = None
    return_: str | None = Field(default=None, alias="return")
    benchmark: str | None = None
    currency: str | None = None


class Parties(Source):
    id: Id
    churned: str | None = None


class Payments(Source):
    payer: Id
    payee: Id
    amount: str
    date: str
    id: Id | None = None
    currency: str | None = None
    refunds: Literal["refuse", "reverse", "drop"] = "refuse"


class Transactions(Source):
    party: Id
    date: str
    amount: str | None = None
    credit: str | None = None
    debit: str | None = None
    id: Id | None = None
    direction: str | None = None
    outflow: list[Value] | None = None
    balance: str | None = None
    kind: str | None = None
    counterparty: Id | None = None
    currency: str | None = None


class Repeated(Source):
    """A table that may stand several times, each under a name of its own."""

    name: str


class Links(Repeated):
    source: Id
    target: Id
    kind: str | None = None
    weight: str | None = None
    date: str | None = None
    ended: str | None = None


class Events(Repeated):
    party: Id
    date: str | None = None
    kind: str | None = None


class History(Repeated):
    date: str
    party: Id | None = None
    loan: Id | None = None
    known: str | None = None
    lag_days: int = Field(default=0, ge=0)
    max_age_months: int = Field(default=24, gt=0)
    exposure: str | None = None
    currency: str | None = None


class Overrides(Source):
    date: str
    grade: str
    reason: str
    party: Id | None = None
    loan: Id | None = None
    until: str | None = None
    by: str | None = None


class Default(Section):
    days_past_due: str | None = None
    months_past_due: str | None = None
    threshold: float = Field(default=90, ge=0)
    flag: str | None = None
    cure_months: int = Field(default=3, ge=0)
    level: Literal["borrower", "loan"] = "borrower"

    @property
    def past_due(self) -> str | None:
        """The column of arrears, whether it counts days or months."""
        return self.days_past_due or self.months_past_due


class Series(Source):
    date: str
    base: str | None = None
    window_days: int = Field(default=35, ge=7)
    max_gap_days: int = Field(default=10, ge=1)
    lag_days: int = Field(default=0, ge=0)


class Regions(Source):
    id: str
    column: str | None = None
    groups: int = Field(default=6, ge=2)


class ThinFile(Section):
    """Features for borrowers of whom little is known."""

    day_window: tuple[DayOfMonth, DayOfMonth] | Literal[False] = (9, 21)
    earlier_loans: bool = True
    filled: list[str] = []
    years: list[str] = []
    # By column: each group's values, or each value's group.
    mapping: dict[str, dict[str, list[Value] | str]] = {}
    group: list[str] | None = None
    groups: int = Field(default=5, ge=2)
    cross: list[Annotated[list[str], Field(min_length=2)]] = []


class FactorNetworkSettings(Section):
    columns: list[str] | None = None
    variance: float = Field(default=0.95, gt=0, le=1)
    gamma: float = Field(default=0.10, gt=0, lt=1)
    # Lower than the estimator's own, since this network is also written to the graph.
    max_edges: int = Field(default=1_000_000, ge=1)


class NetworkSettings(Section):
    window_months: int = Field(default=12, gt=0)
    traits: list[str] = []


class GroupSettings(Section):
    # The kinds of link that join connected clients, where their words do not show it.
    links: list[str] | None = None


class ModelSettings(Section):
    scoring: Question | None = None
    horizon_months: int = Field(default=12, gt=0)
    exported: datetime.date | None = None
    test_from: datetime.date | None = None
    split: str | None = None
    default_rate: float | None = Field(default=None, gt=0, lt=1)
    grades: int | list[float] | dict[str, float] | None = None
    kind: Literal["ensemble", "scorecard"] = "ensemble"
    cost_ratio: float | None = Field(default=None, gt=0)
    special_codes: list[float] | dict[str, list[float]] = []
    snapshots: int | None = Field(default=None, ge=2)
    seed: int = Field(default=0, ge=0)
    protected: list[str] = []
    approval: bool = False
    calendar: bool = False


class Ecl(Section):
    """The thresholds of stage 2, and how balances run off."""

    days_past_due: float = Field(default=30, ge=0)
    pd_multiple: float = Field(default=2, gt=1)
    pd_rise: float = Field(default=0.005, ge=0, lt=1)
    repayment: Literal["annuity", "linear", "bullet"] = "annuity"
    life_months: int = Field(default=36, ge=1, le=720)


class Reason(Section):
    """The lender's sentence for whatever these columns, tables or features add to a pd."""

    features: list[str] = Field(min_length=1)
    text: str = Field(min_length=1)


class ScorecardSettings(Section):
    """The scale of a scorecard's points."""

    base_points: float = Field(default=600, allow_inf_nan=False)
    base_odds: float = Field(default=50, gt=0, allow_inf_nan=False)
    points_to_double: float = Field(default=20, gt=0, allow_inf_nan=False)


class ExportSettings(Section):
    """The exports that `refresh` keeps current."""

    files: list[Annotated[str, Field(pattern=r"\.(riskgraph|sql|pmml)$")]] = []


class Settings(Section):
    loans: Loans
    parties: Parties | None = None
    payments: Payments | None = None
    transactions: Transactions | None = None
    links: list[Links] = []
    events: list[Events] = []
    history: list[History] = []
    default: Default | None = None
    overrides: Overrides | None = None
    series: Series | None = None
    regions: Regions | None = None
    thin_file: ThinFile | None = None
    factor_network: FactorNetworkSettings | None = None
    network: NetworkSettings = NetworkSettings()
    groups: GroupSettings = GroupSettings()
    model: ModelSettings = ModelSettings()
    ecl: Ecl = Ecl()
    export: ExportSettings = ExportSettings()
    derived: dict[str, str] = {}
    bins: dict[str, list[float] | list[list[Value]]] = {}
    monotone: dict[str, Literal["ascending", "descending", "free", "none", "auto"]] = {}
    scorecard: ScorecardSettings = ScorecardSettings()
    criteria: dict[str, list[str]] = {}
    reasons: dict[str, Reason] = {}
