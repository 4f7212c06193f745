"""Keep the groups of features that raise the AUC on validation rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.models.ensemble.quick import QuickModel
from riskgraph.models.metrics import delong, standard_errors_ahead
from riskgraph.models.rows import Rows

# What a group that must prove itself has to gain: in AUC, and in standard errors of that gain.
# Up to ten are tried, and neighbours fail together, so each must pass a one-sided test at 1%.
LEAST_GAIN = 0.001
LEAST_ERRORS = 2.3


@dataclass(frozen=True)
class Validation:
    """Labelled rows, with those to fit on in each round and the round that judges each row.

    Without `trees`, features are judged by what they give a linear model.
    """

    label: np.ndarray
    weight: np.ndarray
    borrower: pd.Series
    rounds: list[np.ndarray]
    judged_in: np.ndarray
    seed: int
    trees: bool = True

    def scores(self, X: pd.DataFrame) -> np.ndarray:
        """Each judged row's probability of default, from a model that did not see it."""
        scores = np.zeros(len(X))
        for number, fit in enumerate(self.rounds if X.shape[1] else []):
            judged = self.judged_in == number
            model = QuickModel(self.seed, self.trees).fit(X[fit], self.label[fit], self.weight[fit])
            scores[judged] = model.predict_proba(X[judged])[:, 1]
        return scores[self.judged_in >= 0]

    def gain(self, challenger: np.ndarray, holder: np.ndarray) -> tuple[float, float]:
        """How much more AUC the challenger has, and that in standard errors."""
        judged = np.flatnonzero(self.judged_in >= 0)
        borrower = pd.factorize(self.borrower.iloc[judged], sort=True)[0]
        rows = Rows(pd.DataFrame(), self.label[judged], self.weight[judged], borrower, judged, 1.0)
        gain = delong(challenger, rows)[0] - delong(holder, rows)[0]
        return gain, standard_errors_ahead(challenger, holder, rows)


def clear(gain: float, errors: float) -> bool:
    """Whether a gain is more than noise."""
    return gain >= LEAST_GAIN and errors >= LEAST_ERRORS


def choose_groups(
    X: pd.DataFrame,
    base: list[str],
    groups: dict[str, list[str]],
    validation: Validation,
    must_prove: Collection[str],
    proven: Collection[str] = (),
) -> pd.DataFrame:
    """Add groups to the `base` columns, the most promising first, while they raise the AUC.

    Groups in `must_prove` are tried after the others, and need a `clear` gain. Those of them that
    are `proven` have passed a test of their own: they come first, and any gain will do. Returns a
    row for each `group`: its number of `features`, its `gain` over what had been kept when it was
    tried, that gain in `standard_errors`, and whether it is `kept`.
    """
    stages: list[tuple[list[str], Callable[[float, float], bool]]] = [
        ([group for group in groups if group not in must_prove], _any_gain),
        ([group for group in groups if group in must_prove and group in proven], _any_gain),
        ([group for group in groups if group in must_prove and group not in proven], clear),
    ]
    columns, verdicts = list(base), []
    held = validation.scores(X[columns]) if groups else np.empty(0)
    for stage, enough in stages:
        first = {group: validation.scores(X[columns + groups[group]]) for group in stage}
        promise = {group: validation.gain(first[group], held) for group in stage}
        grown = False
        for group in sorted(stage, key=lambda group: -promise[group][0]):
            scores, gain = first[group], promise[group]
            # A group that adds too little by itself is not worth another fit beside others.
            if grown and enough(*gain):
                scores = validation.scores(X[columns + groups[group]])
                gain = validation.gain(scores, held)
            verdicts.append((group, len(groups[group]), *gain, enough(*gain)))
            if enough(*gain):
                columns, held, grown = columns + groups[group], scores, True
    return pd.DataFrame(verdicts, columns=["group", "features", "gain", "standard_errors", "kept"])


def _any_gain(gain: float, errors: float) -> bool:
    return gain > 0
