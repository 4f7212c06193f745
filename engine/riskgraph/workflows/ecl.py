"""IFRS 9 stages and expected credit losses of the open loans."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.project import read_settings
from riskgraph.keys import within
from riskgraph.pipeline.lifetime import terms
from riskgraph.pipeline.lifetime.allowance import SUMS, Allowance
from riskgraph.pipeline.lifetime.forecast import forecast
from riskgraph.pipeline.lifetime.scenarios import UNCHANGED, Outlook, read_outlook
from riskgraph.pipeline.lifetime.stages import default_trigger, failures, stage_performing
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.progress import log
from riskgraph.report.output import check_output, write_table
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.position import Position

COLUMNS = [
    *("loan_id", "borrower_id", "stage", "trigger", "exposure", "lgd"),
    *("pd_12m", "pd_lifetime", "ecl", "ecl_12m", "ecl_lifetime"),
    *("pd_lifetime_at_opening", "score", "score_at_opening"),
    *("days_past_due", "age_months", "months_left", "rate"),
]
MOST_CURVE_ROWS = 10_000_000
NO_ARREARS = "No tape gives days past due, so arrears move no loan to stage 2."


@dataclass(frozen=True)
class CreditLosses:
    """The stage and expected credit loss of each open loan.

    Attributes
    ----------
    loans
        A row for each open loan, as in the file.
    scenarios
        Each scenario's `weight` and `ecl`; no rows without a scenario file.
    notes
        What was assumed.
    """

    loans: pd.DataFrame
    scenarios: pd.DataFrame
    model: str
    as_of: pd.Timestamp | None
    notes: list[str]
    allowance: Allowance | None
    out: Path | None

    @property
    def stages(self) -> pd.DataFrame:
        """The number of `loans`, their `exposure` and their `ecl`, by stage and in `total`."""
        sums = self.loans.assign(loans=1).groupby("stage")[["loans", "exposure", "ecl"]].sum()
        sums = sums.reindex([1, 2, 3], fill_value=0).rename("stage {}".format)
        sums.loc["total"] = sums.sum()
        return sums.astype({"loans": int}).rename_axis(None)

    def curves(self, loans: str | Sequence[str] = ()) -> pd.DataFrame:
        """A row for each remaining month of these performing loans; by default, of all.

        A loan's `loss` adds up to its `ecl_lifetime`, and over the first year to its `ecl_12m`.
        """
        if self.allowance is None:
            raise InputError("Every open loan is in default, so none has a curve.")
        known = self.allowance.loans
        named = pd.Series([loans] if isinstance(loans, str) else loans, dtype="str")
        for loan in named[~within(named, known["loan_id"])]:
            hint = nearest(loan, known["loan_id"][:20_000])
            raise InputError(f"No performing loan is called {loan!r}.{hint}")
        chosen = np.flatnonzero(within(known["loan_id"], named) | named.empty)
        if (rows := known["months_left"].iloc[chosen].sum()) > MOST_CURVE_ROWS:
            raise InputError(
                f"The curves have {rows:,} rows, and the limit is {MOST_CURVE_ROWS:,}; name the "
                "loans with --loan."
            )
        return self.allowance.curves(chosen)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "as_of": self.as_of and f"{self.as_of:%Y-%m-%d}",
            **self.stages.to_dict("index")["total"],
            "stages": self.stages[:3].set_axis([1, 2, 3]).to_dict("index"),
            "scenarios": self.scenarios.to_dict("index"),
            "notes": self.notes,
            "out": self.out and str(self.out),
        }

    def summary(self) -> str:
        stages, amount = self.stages, "{:,.0f}".format
        stages["coverage"] = (stages["ecl"] / stages["exposure"]).fillna(0).map("{:.2%}".format)
        when = f" as of {self.as_of:%Y-%m-%d}" if self.as_of else ""
        table = stages.to_string(formatters=dict.fromkeys(["loans", "exposure", "ecl"], amount))
        parts = [f"Expected credit losses{when}, with model {self.model}\n{table}"]
        if len(self.scenarios):
            parts.append(self.scenarios.to_string(formatters={"ecl": amount}))
        parts.append("\n".join([*self.notes, *([f"Written: {self.out}"] if self.out else [])]))
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.summary()


def ecl(
    folder: Path,
    as_of: DateLike | None = None,
    out: Path | None = None,
    scenario: Path | None = None,
    curves: Path | None = None,
    loans: Sequence[str] = (),
) -> CreditLosses:
    """Stage the open loans and work out their losses. Nothing is stored.

    `curves` gets the months of the named `loans`, or of all.
    """
    if loans and curves is None:
        raise InputError("--loan chooses whose curves are written; add --curves PATH.")
    settings, written = read_settings(folder), [path for path in (out, curves) if path is not None]
    for place, path in enumerate(written):
        check_output(path, folder, settings, *written[:place])
    with open_scorer(folder, as_of, refuse_stale=True) as scorer:
        view, position = scorer.view, scorer.position
        if position.loans.empty:
            raise InputError("No loan is open, so there is no loss to expect.")
        outlook = UNCHANGED if scenario is None else read_outlook(scenario, view.status, settings)
        by_scenario = {name: f"ecl_in_{name}" for name in outlook.weights if scenario}
        table, allowance, notes = _defaulted(position, outlook), None, list[str]()
        if len(position.performing):
            opening = scorer.beside(Registry(folder).current(applications=True))
            performing, allowance, notes = _performing(scorer, opening, outlook)
            table = pd.concat([performing, table]).sort_index()
    table = table.reindex(columns=[*COLUMNS, *by_scenario.values()]).reset_index(drop=True)
    table = table.astype({"stage": int, "age_months": "Int64", "months_left": "Int64"})
    totals = {name: (outlook.weights[name], table[key].sum()) for name, key in by_scenario.items()}
    scenarios = pd.DataFrame.from_dict(totals, orient="index", columns=["weight", "ecl"])
    notes = [*position.notes, *notes, *outlook.notes]
    result = CreditLosses(table, scenarios, scorer.model.version, view.date, notes, allowance, out)
    if curves is not None:
        write_table(result.curves(loans), curves)
    if out is not None:
        write_table(table, out)
    return result


def _defaulted(position: Position, outlook: Outlook) -> pd.DataFrame:
    """Stage 3: the default has happened, so the loss is the exposure times the lgd."""
    loans = position.defaulted
    losses = ["ecl", "ecl_12m", "ecl_lifetime", *(f"ecl_in_{name}" for name in outlook.weights)]
    return loans.assign(
        stage=3,
        trigger=default_trigger(loans["default_date"]),
        pd_12m=1.0,
        pd_lifetime=1.0,
        **dict.fromkeys(losses, loans["exposure"] * loans["lgd"]),
    )


def _performing(
    scorer: Scorer, opening: Scorer, outlook: Outlook
) -> tuple[pd.DataFrame, Allowance, list[str]]:
    """Stages 1 and 2, the curves behind them, and what was assumed."""
    view, settings, loans = scorer.view, scorer.settings, scorer.position.performing
    rate, of_rates = terms.rates(view.book.loans, loans.index, settings)
    plan = terms.schedule(view.status, settings)
    life = terms.life_left(plan.loc[loans.index], view.date, settings)
    found = forecast(scorer, opening, plan, loans.index)
    loans = loans.join(life).assign(
        rate=rate, score=found.score, score_at_opening=found.score_at_opening, firm=found.firm
    )
    log.info("Working out the losses")
    allowance = Allowance(loans, found, outlook, settings.ecl.repayment == "linear")
    sums = allowance.sums()
    weighted = sum(outlook.weights[name] * each for name, each in sums.items())
    loans = loans.join(pd.DataFrame(weighted, columns=SUMS))
    loans["pd_lifetime_at_opening"] = allowance.expected_at_opening()
    loans = loans.join(stage_performing(loans, settings.ecl, lambda rose: failures(scorer, rose)))
    for column, each in {"ecl": loans, **{f"ecl_in_{name}": sums[name] for name in sums}}.items():
        loans[column] = each["ecl_12m"].where(loans["stage"] == 1, each["ecl_lifetime"])
    notes = [
        *terms.life_notes(view.book.loans.loc[loans.index], life, plan, settings),
        *of_rates,
        *([NO_ARREARS] if loans["days_past_due"].isna().all() else []),
        *found.notes,
    ]
    return loans, allowance, notes
