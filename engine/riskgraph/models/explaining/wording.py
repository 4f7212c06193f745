"""From contributions to reasons: the facts that raised a pd most, each said once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.explaining.phrases import Phrase, capitalised

# A fact that raises the odds of default by less than about 5% is no reason to give a borrower.
LEAST_REASON = 0.05
REASONS = 4
ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Wording:
    """The phrase of each feature, in the order of the columns of contributions.

    Examples
    --------
    >>> late, worst = (Phrase.of(name, "arrears") for name in ("days late", "most days late"))
    >>> wording = Wording({"debt": Phrase.of("debt"), "late": late, "worst": worst})
    >>> values = [np.array([0.9]), np.array([30.0]), np.array([60.0])]
    >>> wording.reasons(np.array([[0.5, 0.4, 0.2]]), values, np.array([True])).tolist()
    [['Days late is 30', 'Debt is 0.9', None, None]]
    """

    phrases: dict[str, Phrase]

    def coded(self, code: str, names: Collection[str], text: str) -> Self:
        """With the lender's code and sentence for these features, and those made from these names.

        A blank or a special code keeps its own sentence, since the lender's would be untrue of it.
        """
        said = f"{code}: {text}"

        def recoded(phrase: Phrase) -> Phrase:
            return replace(
                phrase,
                **dict.fromkeys(("plain", "low", "high"), said),  # type: ignore[arg-type]
                blank=f"{code}: {capitalised(phrase.blank)}",
                fact=said,
                blank_fact=said,
            )

        phrases = {
            name: recoded(phrase) if {name, *phrase.sources} & set(names) else phrase
            for name, phrase in self.phrases.items()
        }
        return replace(self, phrases=phrases)

    def reasons(
        self,
        contributions: np.ndarray,
        values: Sequence[Any],
        rejected: np.ndarray,
        count: int = REASONS,
    ) -> np.ndarray:
        """Each row's reasons, strongest first, and None where there are fewer than `count`.

        `values` has an array for each feature. A `rejected` row is owed a reason, however slight.
        """
        phrases = list(self.phrases.values())
        states = np.array(list(map(_states, phrases, values))).T
        leading = np.full((len(contributions), count), -1)
        for start in range(0, len(leading), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            found = self._leading(contributions[rows], states[rows], rejected[rows], count)
            leading[rows, : found.shape[1]] = found
        reasons = np.full(leading.shape, None)
        for at in np.flatnonzero(np.bincount(leading[leading >= 0])).tolist():
            found, places = np.nonzero(leading == at)
            reasons[found, places] = phrases[at].sentences(np.asarray(values[at][found]))
        return reasons

    @cached_property
    def _facts(self) -> np.ndarray:
        """The number of each feature's fact in each of its `_states`: states by features."""
        facts = [
            (phrase.fact, phrase.blank_fact, phrase.zero[1] if phrase.zero else phrase.fact)
            for phrase in self.phrases.values()
        ]
        return np.unique(np.char.lower(facts), return_inverse=True)[1].reshape(-1, 3).T

    def _leading(
        self, contributions: np.ndarray, states: np.ndarray, rejected: np.ndarray, count: int
    ) -> np.ndarray:
        """The feature that speaks for each of a row's strongest facts; -1 for one too slight."""
        fact, facts = np.choose(states, self._facts), self._facts.max() + 1
        cells = fact + facts * np.arange(len(fact))[:, None]
        totals = np.bincount(cells.ravel(), contributions.ravel(), facts * len(fact))
        totals = totals.reshape(-1, facts).round(9)
        strongest = np.argsort(-totals, axis=1, kind="stable")[:, :count]
        raised = np.take_along_axis(totals, strongest, axis=1)
        counts = raised >= LEAST_REASON
        counts[:, 0] |= rejected & (raised[:, 0] > 0)
        speakers = [
            np.where(fact == chosen[:, None], contributions, -np.inf).argmax(axis=1)
            for chosen in strongest.T
        ]
        return np.where(counts, np.column_stack(speakers), -1)


def _states(phrase: Phrase, values: Any) -> np.ndarray:
    """1 for a blank, 2 for a 0 that has a sentence of its own, and else 0."""
    states = pd.isna(values).astype(np.int8)
    if phrase.zero:
        states[np.asarray(values) == 0] = 2
    return states
