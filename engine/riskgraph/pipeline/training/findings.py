"""What one training found: all that its summary and its report say."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Settings
from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
from riskgraph.models.metrics import Estimate, auc_draws
from riskgraph.models.reasons import Importance
from riskgraph.network.communities.history import CommunityHistory
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.protection import Protection
from riskgraph.pipeline.training.benchmark import Benchmark, compare_with_benchmark
from riskgraph.pipeline.training.fitted_features import FittedFeatures

# The AUC of a guess. A model beats it only if its whole interval lies above.
CHANCE = 0.5
NO_BETTER_THAN_CHANCE = "The test cannot tell the model's ranking from chance."


@dataclass(frozen=True)
class HeldOut:
    """The test rows, scored by models that saw nothing of them.

    Attributes:
        rows: `loan_id`, `borrower_id`, `label`, `pd`, `pd_without_network` and `benchmark` (text).
        estimator: The model behind `pd`, before it was refitted on every label.
        method: How the test rows were chosen, in words.
    """

    rows: pd.DataFrame
    estimator: SemiSupervisedCutoff
    method: str
    out_of_time: bool

    def draws(self, score: pd.Series) -> np.ndarray:
        return auc_draws(self.rows["label"], score, self.rows["borrower_id"])

    @cached_property
    def aucs(self) -> dict[str, Estimate]:
        """The AUC `with` the network and `without` it, and the paired `gain`."""
        full, own = (self.draws(self.rows[name]) for name in ("pd", "pd_without_network"))
        draws = {"with": full, "without": own, "gain": full - own}
        return {name: Estimate.of(values) for name, values in draws.items()}

    @property
    def network_helps(self) -> bool:
        """Whether the whole interval of the gain lies above 0."""
        return self.aucs["gain"].low > 0

    def figures(self) -> dict[str, Any]:
        """The headline results of the test, in JSON's types."""
        rows, aucs = self.rows, self.aucs
        bad, rejected = rows["label"] == 1, rows["pd"] >= self.estimator.cutoff_
        return {
            "auc": aucs["with"].value,
            "auc_interval": [aucs["with"].low, aucs["with"].high],
            "auc_without_network": aucs["without"].value,
            "network_gain": asdict(aucs["gain"]),
            "g_mean": float(np.sqrt(rejected[bad].mean() * (~rejected[~bad]).mean())),
            "mean_pd": float(rows["pd"].mean()),
            "default_rate": float(bad.mean()),
            "test_rows": len(rows),
            "test_defaults": int(bad.sum()),
            "split": self.method,
            "out_of_time": self.out_of_time,
        }


@dataclass(frozen=True)
class NetworkFindings:
    """The edge rule, the communities up to the as-of date, and the cascade's weights."""

    rule: EdgeRule
    history: CommunityHistory
    weights: pd.DataFrame
    outcomes_used: bool


@dataclass(frozen=True)
class Findings:
    """A training's results.

    Attributes:
        target: `"default"` or `"churn"`.
        table: The modelling table, a row for each loan at each moment: `loan_id`, `borrower_id`,
            `opened`, `snapshot`, `label` (-1 for none), `part` (`train`, `young`, `test`, `refit`
            or `unlabelled`) and `weight` (0 where not drawn). `training_label` and `refit_label`
            are what the tested and the saved model learned from, young rows included.
        X: The features of the rows that the tested model was fitted and tested on. `features` can
            make the table of all rows, with the network's groups that validation dropped.
        estimator: The saved model, refitted on every label. `layers` names its features.
        importance: Of the tested model's features, on the test rows.
        funnel: How many loans and rows there were at each step.
        left_out: Columns that were screened out, each with the reason.
        protection: The protected columns, and the groups of people that the rows belong to.
        undated: The undated columns and link tables that the model uses.
        directions: Each `feature`, its `direction` and `why` it has that one.
        groups: The verdict of validation on each group of features; `validation` is its method.
        coverage: How much the ledger covers in each period; `None` without a ledger.
        returns: The mean squared errors of the forecasts of return; `None` without that target.
    """

    target: str
    version: str
    as_of: pd.Timestamp | None
    settings: Settings
    table: pd.DataFrame
    X: pd.DataFrame
    features: FittedFeatures
    estimator: SemiSupervisedCutoff
    layers: dict[str, str]
    held_out: HeldOut
    importance: Importance
    funnel: dict[str, int]
    left_out: dict[str, str]
    protection: Protection
    undated: list[str]
    directions: pd.DataFrame
    groups: pd.DataFrame
    validation: str
    network: NetworkFindings | None
    coverage: pd.DataFrame | None
    returns: pd.DataFrame | None
    notes: list[str]

    @cached_property
    def benchmark(self) -> Benchmark | None:
        """The comparison with the lender's own score, if there is one to compare with."""
        if self.settings.loans.benchmark is None:
            return None
        train = self.table.assign(label=self.table["training_label"]).query("label >= 0")
        return compare_with_benchmark(train, self.held_out.rows)

    @property
    def benchmark_gain(self) -> Estimate | None:
        """The model's AUC less the benchmark's, paired on the test rows that have a benchmark."""
        return self.benchmark.gain if self.benchmark else None

    def benchmark_verdict(self) -> str | None:
        """How the model compares with the benchmark, in one sentence; `None` if none is set."""
        name, gain = self.settings.loans.benchmark, self.benchmark_gain
        if name is None:
            return None
        if gain is None:
            return (
                f"The benchmark {name} cannot be compared: the training rows and the test rows "
                "that have one must each hold both outcomes."
            )
        if gain.low > 0 or gain.high < 0:
            side = "better" if gain.low > 0 else "worse"
            return f"The model ranks {side} than the benchmark {name}: {_in_words(gain)}."
        return f"The test cannot tell the model from the benchmark {name}: {_in_words(gain)}."

    def network_verdict(self) -> str:
        """What the network adds, in one sentence."""
        measured = _in_words(self.held_out.aucs["gain"])
        if not self.groups["network"].any():
            return "No network was used."
        if not (self.groups["network"] & self.groups["kept"]).any():
            return "The network adds nothing: validation kept none of its features."
        if not self.held_out.network_helps:
            return f"The network adds nothing that the test can tell from chance: {measured}."
        return f"The network adds {measured}."


def _in_words(gain: Estimate) -> str:
    return f"{gain.value:+.3f} AUC (95% interval {gain.low:+.3f} to {gain.high:+.3f})"
