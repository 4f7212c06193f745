"""The tables of the report, worked out from a training's findings.

Every test row is scored, even where good rows were sampled for fitting, so figures on the test and
counts of the modelling table need no weights. Only the bins' training figures are weighted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskgraph.models.grades import Grades
from riskgraph.models.metrics import Estimate, brier, ks, sweep
from riskgraph.models.reasons import Importance, all_layers
from riskgraph.pipeline.training.findings import CHANCE, NO_BETTER_THAN_CHANCE, Findings
from riskgraph.report import backtest
from riskgraph.report.plots import Curve

FEW_DEFAULTS = 30
# The usual mark of a population that has shifted.
HIGH_PSI = 0.25
EVENTS = ["birth", "death", "merge", "split"]


class Feature(NamedTuple):
    """A feature's bin tables: the tested model's on training and test rows, and the saved one's."""

    name: str
    layer: str
    share: float
    trained: pd.DataFrame
    tested: pd.DataFrame
    saved: pd.DataFrame

    @property
    def psi(self) -> float:
        """The population stability index, from the training rows to the test rows."""
        return float(self.tested["psi"].sum())

    def bins(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The tested model's bins that hold any row: on the training rows, and on the test."""
        pairs = zip(self.trained.to_dict("records"), self.tested.to_dict("records"), strict=True)
        return [(train, test) for train, test in pairs if train["count"] or test["count"]]


@dataclass(frozen=True)
class Review:
    """The report's tables and figures, each computed from the findings when first needed."""

    found: Findings

    @cached_property
    def table(self) -> pd.DataFrame:
        """The modelling table, with borrower ids replaced by integers, which group faster."""
        return self.found.table.assign(borrower_id=self.found.table["borrower_id"].factorize()[0])

    @cached_property
    def test(self) -> pd.DataFrame:
        """The test rows, with their labels and the tested model's pds."""
        return self.found.held_out.rows.assign(borrower_id=self.table["borrower_id"])

    @property
    def monitoring(self) -> bool:
        return self.found.settings.model.scoring == "monitoring"

    @cached_property
    def parts(self) -> pd.DataFrame:
        table = self.table
        label = table["label"].mask(table["part"] == "young", table["training_label"])
        when = "snapshot" if self.monitoring else "opened"
        return backtest.by_part(table.assign(label=label), when)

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
        """The ROC points of the model and, if any, the model without network and the benchmark."""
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
                "auc": auc[kind],
                "gini": 2 * auc[kind].value - 1,
                "ks": ks(curve),
                "brier": brier(self.test["label"], chance[kind]) if kind in chance else np.nan,
            }
            for name, kind, curve in self.curves
        ]

    @property
    def comparisons(self) -> list[tuple[str, Estimate, Estimate, Estimate]]:
        """Each rival's name and AUC, the model's AUC on the same rows, and the paired gain."""
        aucs, benchmark, rivals = self.found.held_out.aucs, self.found.benchmark, []
        if any(curve.kind == "own" for curve in self.curves):
            rivals.append(("Without the network", aucs["without"], aucs["with"], aucs["gain"]))
        if benchmark:
            rivals.append(("Benchmark", benchmark.auc, benchmark.model_auc, benchmark.gain))
        return rivals

    @cached_property
    def grades(self) -> pd.DataFrame:
        """The back-test of each grade."""
        return backtest.by_grade(self.test, Grades(self.found.settings.model.grades))

    @cached_property
    def bands(self) -> pd.DataFrame:
        """The back-test of each band of pd."""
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
        """The size and default rate of the accepted test rows, then of the rejected ones."""
        above = self.test["pd"] >= self.found.held_out.estimator.cutoff_
        sides = self.test["label"].groupby(above).agg(rows="size", defaults="sum")
        sides = sides.reindex([False, True], fill_value=0).reset_index(drop=True)
        return sides.assign(
            share=sides["rows"] / len(above), rate=sides["defaults"] / sides["rows"]
        )

    @property
    def importance(self) -> Importance:
        return self.found.importance

    @cached_property
    def features(self) -> list[Feature]:
        """Each feature's importance and bins, most important first."""
        trial = self.found.held_out.estimator.estimator_
        tested, saved = trial.binner_, self.found.estimator.estimator_.binner_
        X, y = trial.with_combinations(self.found.X.loc[self.test.index]), self.test["label"]
        layers = all_layers(trial, self.found.layers)
        shares = self.importance.features.set_index("feature")["share"]
        # `cascade pd` has bins, but its share has gone to what it is made from.
        shares = shares.reindex(layers, fill_value=0)
        return [
            Feature(
                name,
                layers[name],
                share,
                tested.table(name),
                tested.table(name, X, y),
                saved.table(name) if name in saved.woe_ else tested.table(name)[:0],
            )
            for name, share in shares.sort_values(ascending=False, kind="stable").items()
        ]

    @cached_property
    def refit_combinations(self) -> dict[str, pd.DataFrame]:
        """The bins of the differences and ratios that the saved model has and the tested lacks."""
        saved, trial = self.found.estimator.estimator_, self.found.held_out.estimator.estimator_
        names = [name for name in saved.combinations_ if name not in trial.combinations_]
        return {name: saved.binner_.table(name) for name in names}

    @cached_property
    def communities(self) -> pd.DataFrame:
        """For each period: its communities, and how many were born, died, merged or split."""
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
        if found.held_out.aucs["with"].low <= CHANCE:
            cautions.append(NO_BETTER_THAN_CHANCE)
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
