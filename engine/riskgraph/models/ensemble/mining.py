"""Find the differences and ratios of the strongest features that tell what the features do not.

Trees cut along one feature at a time, so they are slow to learn that risk lies in debt over income.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtri, expit

from riskgraph.models.binning.bins import Intervals
from riskgraph.models.ensemble.combinations import Combination, amounts, widened
from riskgraph.models.ensemble.directions import LEAST_GAIN, Survey
from riskgraph.models.ensemble.probe import CLEAR
from riskgraph.models.monotone import DIRECTIONS, SIGNS, together
from riskgraph.models.rows import Rows

STRONGEST = 14
# Features whose normal scores correlate this closely are twins. Trees cannot see how they differ.
TWINS = 0.7
MOST_TWINS = 100
MOST_KEPT = 20
SHORTLIST = 100
FEWEST_VALUES = 10
FEWEST_OF_EACH_OUTCOME = 50
# Where one feature spreads this many times as far as another, their difference is all but itself.
UNLIKE_SCALES = 10
SLICES = 16
ZERO, BLANK = SLICES, SLICES + 1  # the slices that come after those by rank
WORTH_KEEPING = 0.02  # the chance of so great a misfit where there is none
LUCKY_FINDS = 0.5  # the number of candidates that may be expected to stand out by chance
RIDGE = 3.0


def find_combinations(survey: Survey, allowed: Collection[str]) -> tuple[list[Combination], Survey]:
    """The combinations of `allowed` features that validate, and the survey that includes them."""
    columns = _amount_columns(survey, allowed)
    defaults = int(survey.rows.defaulted.sum())
    if len(columns) < 2 or min(defaults, len(survey.rows) - defaults) < FEWEST_OF_EACH_OUTCOME:
        return [], survey
    candidates = [
        each
        for each in _candidates(survey.rows.frame, _pairs(survey, list(columns)), columns)
        if _direction(each, survey.given) and each.name not in survey.rows.frame
    ]
    if not (found := _validated(candidates, survey)):
        return [], survey
    directions = {each.name: str(_direction(each, survey.given)) for each in found}
    wider = survey.of_wider(widened(survey.rows.frame, found), directions)
    found = [each for each in found if wider.gain(each.name) >= LEAST_GAIN]
    return found, wider if found else survey


def overall_directions(
    directions: Mapping[str, str], combinations: Sequence[Combination]
) -> dict[str, str]:
    """How each feature moves the pd by itself and through the combinations, taken together."""
    overall = dict(directions)
    for each in combinations:
        sign = SIGNS.get(overall.pop(each.name), 0)
        for name, slope in each.slopes.items():
            overall[name] = together(overall[name], sign * slope)
    return overall


def _direction(combination: Combination, required: Mapping[str, str]) -> str | None:
    """The direction that keeps to those `required` of its features; None if there is none."""
    ways = {
        slope * SIGNS[required[name]]
        for name, slope in combination.slopes.items()
        if required.get(name) in SIGNS
    }
    if not ways:
        return (
            "free" if all(required.get(name) == "free" for name in combination.slopes) else "auto"
        )
    return DIRECTIONS[ways.pop()] if ways in ({1}, {-1}) else None


def _amount_columns(survey: Survey, allowed: Collection[str]) -> dict[str, list[float]]:
    """The features that can be combined, each with its special codes."""
    return {
        name: bins.special_codes
        for name, bins in survey.bins.items()
        if name in allowed and name not in survey.fixed and survey.given.get(name) != "none"
        if isinstance(bins, Intervals) and bins.kind == "number"
        if len(survey.ranks.codings[name].knots) >= FEWEST_VALUES
    }


def _pairs(survey: Survey, names: list[str]) -> list[tuple[str, str]]:
    """Every pair of the strongest features, and the closest twins, however weak each one is."""
    strongest = sorted(names, key=lambda name: -survey.evidence[name].gain["free"])[:STRONGEST]
    scores = survey.matrix[:, [survey.ranks.columns[name].start for name in names]]
    alike = np.triu(np.corrcoef(scores, rowvar=False), 1)
    closest = np.argsort(-alike, axis=None, kind="stable")[: min(MOST_TWINS, (alike > TWINS).sum())]
    twins = [(names[at // len(names)], names[at % len(names)]) for at in closest]
    return list(dict.fromkeys([*combinations(sorted(strongest, key=names.index), 2), *twins]))


def _candidates(
    frame: pd.DataFrame, pairs: Sequence[tuple[str, str]], codes: Mapping[str, list[float]]
) -> Iterator[Combination]:
    """Each pair's difference and ratio. The larger amount is the minuend, and the divisor."""
    least, middle, spread = {}, {}, {}
    for name in {name for pair in pairs for name in pair}:
        values = amounts(frame[name], codes[name])
        ends = np.quantile(values[np.isfinite(values)], [0, 0.05, 0.5, 0.95])
        least[name], middle[name], spread[name] = ends[0], ends[2], ends[3] - ends[1]
    for pair in pairs:
        small, large = sorted(pair, key=middle.__getitem__)
        forward, backward = [codes[small], codes[large]], [codes[large], codes[small]]
        narrow, wide = sorted([spread[small], spread[large]])
        if wide <= UNLIKE_SCALES * narrow:
            yield Combination(large, small, "difference", backward)
        if min(least[small], least[large]) >= 0:
            yield Combination(small, large, "ratio", forward)
        else:
            yield Combination(small, large, "signed ratio", forward)
            yield Combination(large, small, "signed ratio", backward)


def _validated(candidates: list[Combination], survey: Survey) -> list[Combination]:
    """The best candidates, if choosing in this way helps on rows that had no say in the choice.

    The best of hundreds look good by luck. So each fold's model gets those that the other folds
    choose, and must beat the model without any on its own held-out rows.
    """
    if not candidates:
        return []
    probe = survey.probe
    held, log_odds = probe.held, probe.log_odds
    slices = np.array([_slices(each.values(held.frame)) for each in candidates])
    if _misfit(slices, held, log_odds)[0].max() < chdtri(SLICES, LUCKY_FINDS / len(slices)):
        return []

    def chosen_by(rows: np.ndarray) -> list[Combination]:
        return [candidates[at] for at in _best(slices[:, rows], held.take(rows), log_odds[rows])]

    by_fold = [chosen_by(np.flatnonzero(probe.fold != k)) for k in np.unique(probe.fold)]
    return chosen_by(np.arange(len(held))) if probe.lead_with(by_fold) >= CLEAR else []


def _slices(values: np.ndarray) -> np.ndarray:
    """Each value's slice by rank. A common value has one to itself, as have zero and blanks.

    A difference of exactly zero may say much on few rows, such as that a firm filed no detail.
    """
    blank, zero = np.isnan(values), values == 0
    ordered, twice = np.sort(values[~(blank | zero)]), np.zeros(len(values), np.uint8)
    for cut in ordered[np.arange(1, SLICES) * len(ordered) // SLICES] if len(ordered) else ():
        twice += (values > cut).view(np.uint8) + (values >= cut).view(np.uint8)
    return np.select([blank, zero], [np.uint8(BLANK), np.uint8(ZERO)], twice // 2)


def _misfit(slices: np.ndarray, rows: Rows, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate, how far its slices' defaults lie from the forecast, as a chi-squared.

    With it comes the change of log-odds in each slice that would mend the forecast.
    """
    probability = expit(log_odds)
    curvature = rows.weight * probability * (1 - probability)
    excess, curvature, variance = (
        np.array([np.bincount(each, weights, BLANK + 1) for each in slices])
        for weights in (
            rows.weight * (rows.defaulted - probability),
            curvature,
            rows.weight * curvature,
        )
    )
    return (excess**2 / (variance + 1))[:, :BLANK].sum(axis=1), excess / (curvature + RIDGE)


def _best(slices: np.ndarray, rows: Rows, log_odds: np.ndarray) -> list[int]:
    """The candidates that mend the forecast most, each after those before it have had their say."""
    left = np.argsort(-_misfit(slices, rows, log_odds)[0], kind="stable")[:SHORTLIST].tolist()
    chosen: list[int] = []
    while left and len(chosen) < MOST_KEPT:
        misfit, change = _misfit(slices[left], rows, log_odds)
        if chosen and misfit.max() < chdtri(SLICES, WORTH_KEEPING):
            break
        chosen.append(left.pop(at := int(misfit.argmax())))
        log_odds = log_odds + change[at][slices[chosen[-1]]]
    return chosen
