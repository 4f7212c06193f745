"""Keep the groups of features that raise the AUC on validation rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from riskgraph.models.ensemble.quick import QuickModel
from riskgraph.models.metrics import delong, standard_errors_ahead
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side

# What a group that must prove itself has to gain: in AUC, and in standard errors of that gain.
# Up to ten are tried, and neighbours fail together, so each must pass a one-sided test at 1%.
LEAST_GAIN = 0.001
LEAST_ERRORS = 2.3
# Once one has passed, the network is known not to be noise, and the others are tested at 10%.
LATER_ERRORS = 1.28

Bar: TypeAlias = Callable[[float, float], bool]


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

    Groups in `must_prove` are tried after the others. Those of them that are `proven` have passed
    a test of their own: they come first, and any gain will do. Of the rest, the first needs a
    `clear` gain and later ones a likely one; those that fail alone are tried once more together.

    Returns a row for each `group`: its number of `features`, its `gain` over what had been kept
    when it was tried, that gain in `standard_errors`, and whether it is `kept`. Groups that were
    kept together have their joint figures.
    """
    search = _Search(X, base, groups, validation)
    search.one_by_one([group for group in groups if group not in must_prove], _any_gain, _any_gain)
    network = [group for group in groups if group in must_prove]
    search.one_by_one([group for group in network if group in proven], _any_gain, _any_gain)
    doubtful = [group for group in network if group not in proven]
    if search.one_by_one(doubtful, clear, _likely):
        verdicts = {group: search.verdicts[group] for group in doubtful}
        near = [group for group, (gain, _, kept) in verdicts.items() if gain > 0 and not kept]
        search.together(near, _likely)
    else:
        # All of them: to pick those that gained would let luck through the test.
        search.together(doubtful, clear)
    rows = [(group, len(groups[group]), *verdict) for group, verdict in search.verdicts.items()]
    return pd.DataFrame(rows, columns=["group", "features", "gain", "standard_errors", "kept"])


class _Search:
    """The columns kept so far, their validation scores, and the verdict on each group tried."""

    def __init__(
        self, X: pd.DataFrame, base: list[str], groups: dict[str, list[str]], validation: Validation
    ) -> None:
        self.X, self.columns, self.groups, self.validation = X, list(base), groups, validation
        self.held = self._scores([]) if groups else np.empty(0)
        self.verdicts: dict[str, tuple[float, float, bool]] = {}

    def one_by_one(self, stage: list[str], first: Bar, later: Bar) -> bool:
        """Hold each group to the bar `first` or, once one is kept, `later`. Says if any was."""
        alone = dict(zip(stage, side_by_side(lambda g: self._scores([g]), stage), strict=True))
        promise = {group: self.validation.gain(alone[group], self.held) for group in stage}
        grown = False
        for group in sorted(stage, key=lambda g: (not first(*promise[g]), -promise[g][0])):
            # A group that adds too little by itself is not worth another fit beside others.
            if not (later if grown else first)(*promise[group]):
                self.verdicts[group] = (*promise[group], False)
            elif grown:
                self._judge([group], self._scores([group]), later)
            else:
                grown = self._judge([group], alone[group], first)
        return grown

    def together(self, names: list[str], enough: Bar) -> None:
        """Keep these groups if their small gains add up to enough."""
        if len(names) > 1:
            alone = dict(self.verdicts)
            if not self._judge(names, self._scores(names), enough):
                self.verdicts = alone

    def _judge(self, names: list[str], scores: np.ndarray, enough: Bar) -> bool:
        gain = self.validation.gain(scores, self.held)
        self.verdicts |= dict.fromkeys(names, (*gain, enough(*gain)))
        if enough(*gain):
            self.columns, self.held = self._with(names), scores
        return enough(*gain)

    def _with(self, names: list[str]) -> list[str]:
        return self.columns + [column for name in names for column in self.groups[name]]

    def _scores(self, names: list[str]) -> np.ndarray:
        return self.validation.scores(self.X[self._with(names)])


def _any_gain(gain: float, errors: float) -> bool:
    return gain > 0


def _likely(gain: float, errors: float) -> bool:
    return gain > 0 and errors >= LATER_ERRORS
