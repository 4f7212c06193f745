"""Keep the groups of features that raise the AUC on validation rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from riskgraph.models.ensemble.quick import quick_member
from riskgraph.models.ensemble.ranks import Ranks
from riskgraph.models.ensemble.subsamples import draw
from riskgraph.models.metrics import delong, standard_errors_ahead
from riskgraph.models.rows import Rows
from riskgraph.threads import side_by_side

# What a group that must prove itself has to gain: in AUC, and in standard errors of that gain.
# Up to ten are tried, and neighbours fail together, so each must pass a one-sided test at 1%.
LEAST_GAIN = 0.001
LEAST_ERRORS = 2.3
# Once one has passed, the network is known not to be noise, and the others need only seem to help.
# A useless group lowers the AUC a little, so that is bar enough.
LATER_ERRORS = 0.5

FOLDS = 3
# Half of a model's correction keeps three quarters of its gain, and a quarter of its noise's cost.
SHRINKAGE = 0.5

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

    def coded(self, X: pd.DataFrame) -> np.ndarray:
        """The features as a matrix of numbers, in which no outcome has a say."""
        return Ranks.fit(X)[1] if X.shape[1] else np.empty((len(X), 0), np.float32)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Each row's log-odds of default, from a model that did not see its borrower."""
        scores, usable = np.zeros(len(matrix)), np.any(self.rounds, axis=0)
        fold = self._rows.folds(FOLDS, self.seed)

        def fill(k: int) -> None:
            scores[fold == k] = self._log_odds(matrix, usable & (fold != k), fold == k, False)

        side_by_side(fill, range(FOLDS) if matrix.shape[1] else [])
        return scores

    def improved(self, scores: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The judged rows' `scores`, with what a model of more features can add to them.

        A new model of all the features would differ by chance as well, which hides small gains.
        """
        wider, improved = np.column_stack([scores.astype(np.float32), matrix]), scores.copy()
        for number, fit in enumerate(self.rounds):
            judged = self.judged_in == number
            added = self._log_odds(wider, fit, judged, True) - scores[judged]
            # A round that judges more of the defaults has fitted on fewer, and so scores all lower.
            improved[judged] += SHRINKAGE * (added - added.mean())
        return improved

    def gain(self, challenger: np.ndarray, holder: np.ndarray) -> tuple[float, float]:
        """How much more AUC the challenger has on the judged rows, and that in standard errors."""
        judged = np.flatnonzero(self.judged_in >= 0)
        new, old, rows = challenger[judged], holder[judged], self._rows.take(judged)
        return delong(new, rows)[0] - delong(old, rows)[0], standard_errors_ahead(new, old, rows)

    @cached_property
    def _rows(self) -> Rows:
        position, unit = np.arange(len(self.label)), self.weight[self.label == 1].mean()
        borrower = pd.factorize(self.borrower, sort=True)[0]
        featureless = pd.DataFrame(index=position)
        return Rows(featureless, self.label * 1.0, self.weight / unit, borrower, position, unit)

    def _log_odds(
        self, matrix: np.ndarray, fit: np.ndarray, judged: np.ndarray, offset: bool
    ) -> np.ndarray:
        sample = draw(self._rows, matrix, ~fit, self.seed)
        member = quick_member(sample.seen, sample.seen_matrix, self.seed, self.trees, offset)
        return member.log_odds(self._rows.frame[judged], matrix[judged])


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
    required: Collection[str] = (),
) -> pd.DataFrame:
    """Add groups to the `base` columns, the most promising first, while they raise the AUC.

    Groups in `must_prove` are tried after the others. Those of them that are `proven` have passed
    a test of their own: they come first, and any gain will do. Of the rest, the first needs a
    `clear` gain and later ones a likely one; if none is clear, they are tried once more together.
    `required` groups come before all others, and are kept whatever they are found to gain.

    Returns a row for each `group`: its number of `features`, its `gain` over what had been kept
    when it was tried, that gain in `standard_errors`, and whether it is `kept`. Groups that were
    kept together have their joint figures.
    """
    search = _Search(X, base, groups, validation)
    search.one_by_one([group for group in groups if group in required], _always, _always)
    own = [group for group in groups if group not in {*must_prove, *required}]
    search.one_by_one(own, _any_gain, _any_gain)
    network = [group for group in groups if group in must_prove]
    search.one_by_one([group for group in network if group in proven], _any_gain, _any_gain)
    doubtful = [group for group in network if group not in proven]
    if not search.one_by_one(doubtful, clear, _likely):
        # All of them: to pick those that gained would let luck through the test.
        search.together(doubtful, clear)
    rows = [(group, len(groups[group]), *verdict) for group, verdict in search.verdicts.items()]
    return pd.DataFrame(rows, columns=["group", "features", "gain", "standard_errors", "kept"])


class _Search:
    """The columns kept so far, their validation scores, and the verdict on each group tried."""

    def __init__(
        self, X: pd.DataFrame, base: list[str], groups: dict[str, list[str]], validation: Validation
    ) -> None:
        self.validation, self.kept = validation, [validation.coded(X[base])]
        coded = side_by_side(lambda columns: validation.coded(X[columns]), groups.values())
        self.coded = dict(zip(groups, coded, strict=True))
        self.verdicts: dict[str, tuple[float, float, bool]] = {}

    @cached_property
    def held(self) -> np.ndarray:
        return self.validation.scores(np.hstack(self.kept))

    def one_by_one(self, stage: list[str], first: Bar, later: Bar) -> bool:
        """Hold each group to the bar `first` or, once one is kept, `later`. Says if any was."""
        promise = dict(zip(stage, self._gains([[group] for group in stage]), strict=True))
        grown = False
        for group in sorted(stage, key=lambda g: (not first(*promise[g]), -promise[g][0])):
            # A group that adds too little by itself is not worth another fit beside others.
            again = grown and later(*promise[group])
            gain = self._gains([[group]])[0] if again else promise[group]
            grown |= self._judge([group], gain, later if grown else first)
        return grown

    def together(self, names: list[str], enough: Bar) -> None:
        """Keep these groups if their small gains add up to enough."""
        if len(names) > 1:
            alone = dict(self.verdicts)
            if not self._judge(names, self._gains([names])[0], enough):
                self.verdicts = alone

    def _judge(self, names: list[str], gain: tuple[float, float], enough: Bar) -> bool:
        self.verdicts |= dict.fromkeys(names, (*gain, enough(*gain)))
        if enough(*gain):
            self.kept += [self.coded[name] for name in names]
            del self.held
        return enough(*gain)

    def _gains(self, trials: list[list[str]]) -> list[tuple[float, float]]:
        """What each list of groups adds to those that are kept."""
        held, validation = self.held if trials else np.empty(0), self.validation

        def gain(names: list[str]) -> tuple[float, float]:
            matrix = np.hstack([self.coded[name] for name in names])
            return validation.gain(validation.improved(held, matrix), held)

        return side_by_side(gain, trials)


def _always(gain: float, errors: float) -> bool:
    return True


def _any_gain(gain: float, errors: float) -> bool:
    return gain > 0


def _likely(gain: float, errors: float) -> bool:
    return errors >= LATER_ERRORS
