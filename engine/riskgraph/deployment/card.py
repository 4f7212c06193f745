"""A scorecard as plain rules, from which SQL and PMML are written."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from riskgraph.deployment.terms import Term, Terms
from riskgraph.models.explaining.phrases import Phrase
from riskgraph.network.wording import COUNTERPARTIES
from riskgraph.pipeline.columns import frame_of
from riskgraph.pipeline.origination import ApplicationModel

PARTY_ID = "party_id"


@dataclass(frozen=True)
class Characteristic:
    """One feature, and what each of its bins adds to the log-odds of default.

    Attributes
    ----------
    below
        For a number: each bin's upper edge and log-odds, in order, but for the last bin.
    categories
        For a category: the categories and the log-odds of each bin, but for that of any other.
    rest, blank
        The log-odds of that remaining bin, and of a blank.
    """

    name: str
    term: Term
    phrase: Phrase
    below: list[tuple[float, float]]
    categories: list[tuple[list[str], float]]
    rest: float
    blank: float


@dataclass(frozen=True)
class Card:
    """A scorecard: its points are `at_even_odds` less `per_log_odds` times the log-odds."""

    model: ApplicationModel
    terms: Terms
    characteristics: list[Characteristic]
    at_even_odds: float
    per_log_odds: float

    @classmethod
    def of(cls, model: ApplicationModel, scale: tuple[float, float]) -> Self:
        decider, terms, found = model.decider, Terms(model), []
        vote = decider.vote
        phrases = decider.reasoner.wording(list(decider.reasoner.phrases), decider.codes).phrases
        for cells, added in zip(
            vote.features, np.split(vote.added[:, 0], vote.starts[1:]), strict=True
        ):
            if not added.any():
                continue
            name, (*inner, rest, blank) = cells.name, added.tolist()
            below, bins = [], dict[float, list[str]]()
            if cells.edges is not None:
                steps = zip(cells.edges.tolist(), inner, [*inner[1:], rest], strict=False)
                below = [(edge, value) for edge, value, after in steps if value != after]
            for category, value in zip(cells.categories, inner, strict=False):
                bins.setdefault(value, []).append(category)
            categories = [(names, value) for value, names in bins.items() if value != rest]
            term = terms.category(name) if cells.edges is None else terms.of(name)
            phrase = phrases.get(name) or Phrase.of("the risk of the borrower and its partners")
            found.append(Characteristic(name, term, phrase, below, categories, rest, blank))
        return cls(model, terms, found, float(scale[0]), float(scale[1]))

    @property
    def intercept(self) -> float:
        return float(self.model.decider.vote.intercepts[0])

    @cached_property
    def theirs(self) -> list[str]:
        """The features whose log-odds go to named counterparties, where there are any."""
        reasoner = self.model.decider.reasoner
        names = [each.name for each in self.characteristics if each.name not in reasoner.own]
        return [
            n for n in names if n in reasoner.phrases and reasoner.phrases[n].fact == COUNTERPARTIES
        ]

    def parties(self) -> pd.DataFrame | None:
        """The table that the terms read, if they read any. Write the rules first."""
        if not self.terms.table:
            return None
        return frame_of({PARTY_ID: self.terms.parties} | self.terms.table)[:-1]

    def stranger(self) -> pd.DataFrame:
        """The values of a party that the table does not have."""
        return frame_of({name: column[-1:] for name, column in self.terms.table.items()})
