"""The tables of the report, worked out from a training's findings.

Every test row is scored, drawn for fitting or not, so no figure on the test needs weights. Nor does
a count of the modelling table, which has every row. The bins' training figures are weighted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskgraph.models.grades import Grades
from riskgraph.models.metrics import Estimate, brier, ks, sweep
from riskgraph.models.reasons import Importance, importance
from riskgraph.pipeline.training.findings import Findings
from riskgraph.report import backtest
from riskgraph.report.bins import Bin, Tally
from riskgraph.report.plots import Curve

# Importance is measured on at most this many test rows.
MOST_FOR_IMPORTANCE = 2_000
FEW_DEFAULTS = 30
# The usual mark of a population that has shifted.
HIGH_PSI = 0.25
EVENTS = ["birth", "death", "merge", "split"]


class Feature(NamedTuple):
    """A feature's bins in the tested model, on training and test rows, and in the saved model."""

    name: str
    layer: str
    share: float
    trained: Tally
    tested: Tally
    saved: Tally

    @property
    def psi(self) -> float:
        return self.tested.psi(self.trained)

    def bins(self) -> list[tuple[Bin, Bin]]:
        """The tested model's bins that hold any row: on the training rows, and on the test."""
        pairs = zip(self.trained.bins(), self.tested.bins(), strict=True)
        return [(trained, tested) for trained, tested in pairs if trained.rows or tested.rows]


@dataclass(frozen=True)
class Review:
    """What a validator works out from the held-out scores."""

    found: Findings

    @cached_property
    def table(self) -> pd.DataFrame:
        """The modelling table, with numbers for borrowers, by which it groups much faster."""
        return self.found.table.assign(borrower_id=self.found.table["borrower_id"].factorize()[0])

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.found.held_out.rows.assign(borrower_id=self.table["borrower_id"])

    @property
    def monitoring(self) -> bool:
        return self.found.settings.model.scoring == "monitoring"

    @cached_property
    def parts(self) -> pd.DataFrame:
        return backtest.by_part(self.table, "snapshot" if self.monitoring else "opened")

    @cached_property
    def periods(self) -> dict[str, pd.DataFrame]:
        """The modelling table by `snapshot` and by `vintage`, where it has them."""
        table, periods = self.table, {}
        if self.monitoring:
            periods["snapshot"] = table["snapshot"].dt.to_period("D")
        if table["opened"].notna().any():
            periods["vintage"] = backtest.vintages(table["opened"])
        return {unit: backtest.by_period(table, period) for unit, period in periods.items()}

    @cached_property
    def curves(self) -> list[Curve]:
        """Of the model, then of it without the network and of the benchmark, where they exist."""
        test, benchmark = self.test, self.found.benchmark
        curves = [Curve("Model", "model", sweep(test["label"], test["pd"]))]
        if not test["pd"].equals(test["pd_without_network"]):
            own = sweep(test["label"], test["pd_without_network"])
            curves.append(Curve("Without the network", "own", own))
        if benchmark:
            theirs = sweep(test["label"][benchmark.risk.index], benchmark.risk)
            curves.append(Curve("Benchmark", "benchmark", theirs))
        return curves

    @cached_property
    def scores(self) -> list[dict[str, Any]]:
        """`name`, `auc`, `gini`, `ks` and `brier` of each of `curves`."""
        aucs, benchmark = self.found.held_out.aucs, self.found.benchmark
        auc = {"model": aucs["with"], "own": aucs["without"]}
        auc |= {"benchmark": benchmark.auc} if benchmark else {}
        chance = {"model": self.test["pd"], "own": self.test["pd_without_network"]}
        return [
            {
                "name": name,
                "auc": auc[style],
                "gini": 2 * auc[style].value - 1,
                "ks": ks(curve),
                "brier": brier(self.test["label"], chance[style]) if style in chance else np.nan,
            }
            for name, style, curve in self.curves
        ]

    @property
    def comparisons(self) -> list[tuple[str, Estimate, Estimate, Estimate]]:
        """Each rival's name and AUC, the model's AUC on the same rows, and the paired gain."""
        aucs, benchmark, rivals = self.found.held_out.aucs, self.found.benchmark, []
        if any(curve.style == "own" for curve in self.curves):
            rivals.append(("Without the network", aucs["without"], aucs["with"], aucs["gain"]))
        if benchmark:
            rivals.append(("Benchmark", benchmark.auc, benchmark.model_auc, benchmark.gain))
        return rivals

    @cached_property
    def grades(self) -> pd.DataFrame:
        return backtest.by_grade(self.test, Grades(self.found.settings.model.grades))

    @cached_property
    def bands(self) -> pd.DataFrame:
        return backtest.by_band(self.test)

    @cached_property
    def test_periods(self) -> pd.DataFrame:
        """The back-test and the `auc` of each snapshot or vintage of a dated test."""
        rows = self.table.loc[self.test.index]
        if self.monitoring:
            return backtest.through_time(self.test, rows["snapshot"].dt.to_period("D"))
        return backtest.through_time(self.test, backtest.vintages(rows["opened"]))

    @cached_property
    def level(self) -> dict[str, Any]:
        """The back-test of all test rows together."""
        return backtest.jeffreys(self.test, np.zeros(len(self.test))).to_dict("records")[0]

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """`rows`, `defaults` and their `rate` below the tested model's cutoff, then from it up."""
        above = self.test["pd"] >= self.found.held_out.estimator.cutoff_
        sides = self.test["label"].groupby(above).agg(rows="size", defaults="sum")
        sides = sides.reindex([False, True], fill_value=0).reset_index(drop=True)
        return sides.assign(
            share=sides["rows"] / len(above), rate=sides["defaults"] / sides["rows"]
        )

    @cached_property
    def importance(self) -> Importance:
        """Of the tested model, on a fixed sample of the test rows."""
        rows = self.test.sample(min(len(self.test), MOST_FOR_IMPORTANCE), random_state=0)
        X = self.found.X.loc[rows.index]
        return importance(self.found.held_out.estimator, X, self.found.layers)

    @cached_property
    def features(self) -> list[Feature]:
        """Most important first."""
        found = self.found
        binner, X = found.held_out.estimator.estimator_.binner_, found.X[list(found.layers)]
        trained, saved = Tally.fitted(binner), Tally.fitted(found.estimator.estimator_.binner_)
        tested = Tally.of(binner, X.loc[self.test.index], self.test["label"])
        return [
            Feature(name, layer, share, trained[name], tested[name], saved[name])
            for name, layer, share in self.importance.features.itertuples(index=False)
        ]

    @cached_property
    def communities(self) -> pd.DataFrame:
        """The history's periods, with how many communities met each of `EVENTS`."""
        assert self.found.network is not None
        history = self.found.network.history
        counts = pd.crosstab(history.events["period"], history.events["event"])
        counts = counts.reindex(history.periods["period"], columns=EVENTS, fill_value=0)
        return history.periods.join(counts.reset_index(drop=True))

    @property
    def cautions(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        found, level, cautions = self.found, self.level, []
        if not found.held_out.out_of_time:
            cautions.append("The test is not out of time, so later loans may be forecast worse.")
        rarer = self.test.groupby("label")["borrower_id"].nunique().min()
        if rarer < FEW_DEFAULTS:
            cautions.append(
                f"The rarer outcome has only {rarer} of the test's borrowers. Every figure is "
                "rough, and the intervals may be too narrow."
            )
        if found.held_out.aucs["with"].low <= 0.5:
            cautions.append("The test cannot tell the model's ranking from chance.")
        if level["verdict"] != "in line":
            cautions.append(
                f"The mean pd of {level['pd']:.2%} is {level['verdict']} for the test's "
                f"{found.target} rate of {level['rate']:.2%}."
            )
        if low := self.grades["grade"][self.grades["verdict"] == "too low"].tolist():
            cautions.append(f"Grades whose pd is too low in the back-test: {', '.join(low)}.")
        if shifted := [each.name for each in self.features if each.psi > HIGH_PSI and each.share]:
            more = f" and {len(shifted) - 5} more" if len(shifted) > 5 else ""
            cautions.append(
                f"Shifted between training and test (PSI above {HIGH_PSI}): "
                f"{', '.join(shifted[:5])}{more}."
            )
        return cautions
