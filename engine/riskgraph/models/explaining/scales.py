"""Fitting a feature's words to a model: its usual values, and its combinations with others."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from riskgraph.models.binning.bins import Intervals
from riskgraph.models.ensemble.combinations import Combination
from riskgraph.models.ensemble.ranks import Coding
from riskgraph.models.explaining.phrases import Phrase

# Within this many standard deviations of the median rank, a value is neither low nor high.
USUAL = 0.25


def combined(combination: Combination, phrases: Mapping[str, Phrase]) -> Phrase:
    """The words for a difference or a ratio, from the `phrases` of its two features."""
    first, second = phrases[combination.first], phrases[combination.second]
    operation = "minus" if combination.kind == "difference" else "divided by"
    subject = f"{first.subject} {operation} {second.subject}"
    blank = f"{subject} cannot be worked out"
    return Phrase.of(subject, blank=blank, sources=(*first.sources, *second.sources))


def scaled(phrase: Phrase, coding: Coding) -> Phrase:
    """The phrase, knowing which of its feature's values were low or high in training."""
    bins = coding.bins
    if not isinstance(bins, Intervals):
        return replace(phrase, unit="category")
    if bins.kind == "flag":
        return replace(phrase, unit="flag")
    if bins.kind == "date":
        phrase = Phrase.of(phrase.subject, ends=("early", "late"), unit="date")
    usual = None
    if bins.cuts:
        usual = bins.cuts[0], float(np.nextafter(bins.cuts[-1], -np.inf))
    elif coding.knots and coding.knots != [0, 1]:
        low, high = np.interp([-USUAL, USUAL], coding.scores, coding.knots).tolist()
        usual = low, high
    return replace(phrase, usual=phrase.usual or usual, special_codes=tuple(bins.special_codes))
