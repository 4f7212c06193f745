"""The directions that settings and policy require, and those that all of a model must share.

The cascade's priors, groups, crosses and the factor network read the same columns as the vote
does. A direction holds for the final pd only if none of them can work against it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.features.measure import Measured
from riskgraph.intake.settings import Settings, ThinFile
from riskgraph.models.arrears import arrears_direction
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.ensemble.directions import choose_directions
from riskgraph.models.ensemble.probe import CLEAR
from riskgraph.models.ensemble.regressions import fit_binner
from riskgraph.models.monotone import OPPOSITE, SIGNS
from riskgraph.models.rows import Rows
from riskgraph.network.neighbour_names import OUTCOMES
from riskgraph.pipeline.contagion import CASCADE_PD
from riskgraph.pipeline.derived import Ways, inherited_directions, slopes_of, through_derived
from riskgraph.threads import working_on
from riskgraph.timeline.loan_status import UNLABELLED

# The layers whose features are a user's column, or a plain summary of one.
FROM_COLUMNS = ("loan", "borrower", "history", "earlier loans")
CONTAGION_GROUPS = ("cascade", "neighbourhood risk")
CHANGE = ": change in "
FOLLOWS = "It goes the way of the latest value's trend, if that is clear"
SET, ARREARS, CONTAGION = "It is set in [monotone]", "It measures arrears", "It measures contagion"
AGE = "Being older never counts against a person"
NESTED = "It has a model of the application inside it, which a scorecard could not show"
BY_EVIDENCE = {
    "ascending": "Held-out rows do not object",
    "descending": "Held-out rows do not object",
    "free": "It holds categories, its trend turns, held-out rows object to one way, or it "
    "also acts through another feature",
    "none": "It adds nothing on held-out rows, and tells nothing alone",
}


class Rule(NamedTuple):
    """A feature's direction and its cause. Without a direction, the estimator knows it by name."""

    direction: str | None
    why: str


@dataclass(frozen=True)
class Directions:
    """The `rules` for a book's own features, which hold whatever the evidence.

    `slopes` says how each derived column moves with each column that it reads. Unless
    `defaults_cluster` in the network, the evidence decides which way neighbours' outcomes count.
    """

    rules: dict[str, Rule]
    settings: Settings
    slopes: dict[tuple[str, str], Ways] = field(default_factory=dict)
    defaults_cluster: bool = True

    @classmethod
    def of(
        cls, measured: Measured, settings: Settings, target: str, ages: Mapping[str, str]
    ) -> Self:
        """The rules for a target. Settings and arrears speak of default, and not of churn."""
        slopes = slopes_of(measured, settings)
        if target != "default":
            unbound = settings.model_copy(update={"monotone": {}})
            return cls(dict.fromkeys(measured.values, Rule("auto", "")), unbound, slopes)
        rules = dict(_of_arrears(measured, settings))
        rules |= {name: Rule(direction, AGE) for name, direction in ages.items()}
        # A column speaks for its summaries, unless one of them is named itself.
        for name in sorted(settings.monotone, key=measured.values.columns.__contains__):
            rules |= dict(_from_column(name, Rule(settings.monotone[name], SET), measured))
        for name, (direction, column) in inherited_directions(measured, settings).items():
            rules[name] = Rule(direction, f"It must keep to the direction of {column}")
        for name, setting in _regrouped(settings).items():
            if name in cls(rules, settings).bound:
                raise InputError(
                    f"{setting} would let {name!r} move the pd either way. {rules[name].why}, so "
                    f'take it out of that setting, or set it to "free" in [monotone].'
                )
            rules[name] = Rule("free", f"It is named in {setting}")
        return cls(rules, settings, slopes)

    @property
    def bound(self) -> list[str]:
        """The features that no step may read unless it keeps to their direction."""
        return [name for name, rule in self.rules.items() if rule.direction not in ("free", "auto")]

    @property
    def required(self) -> dict[str, str]:
        return required_by(self.rules)

    @property
    def without_outcomes(self) -> dict[str, str]:
        """The directions that settings and names give, in which no outcome has a say."""
        ways = {
            name: rule.direction or arrears_direction(name) for name, rule in self.rules.items()
        }
        return {name: way for name, way in ways.items() if way and way != "auto"}

    def given(self, values: pd.DataFrame, label: np.ndarray) -> dict[str, str]:
        """The `required` directions, and for a history's changes those of their latest values.

        A rising margin is then never a reason to reject. What a poor record before it says, the
        model can learn from the previous value.
        """
        known, ways = label != UNLABELLED, {}
        for name in values.columns[values.columns.astype(str).str.contains(CHANGE)]:
            if (level := name.replace(CHANGE, ": latest ", 1)) in values:
                ways[name] = _clear_trend(values[level][known], label[known])
        return {name: way for name, way in ways.items() if way} | self.required

    def chosen(self, rows: pd.DataFrame, values: pd.DataFrame, label: np.ndarray) -> dict[str, str]:
        """The direction of every own feature, for the priors and the vote to share."""
        known = (label != UNLABELLED) & (rows["weight"].to_numpy() > 0)
        if not values.shape[1]:
            return {}
        seen = Rows.of(values[known], label[known], rows["weight"][known], rows["borrower"][known])
        with working_on(len(seen)):
            binner, model = (
                fit_binner(seen, binner_for(values.columns, self.settings)),
                self.settings.model,
            )
            return choose_directions(
                seen,
                binner,
                among(self.given(values, label), values),
                model.seed,
                model.kind == "scorecard",
            )

    def of_network(self, groups: Mapping[str, str]) -> dict[str, Rule]:
        """The rules for network features, given the group of each."""
        rules = {
            name: Rule(arrears_direction(name) or "ascending", CONTAGION)
            for name, group in groups.items()
            if group in CONTAGION_GROUPS or (group == OUTCOMES and self.defaults_cluster)
        }
        model = self.settings.model
        if (
            model.kind == "scorecard"
            and model.scoring == "application"
            and self.settings.loans.opened
        ):
            rules |= among({CASCADE_PD: Rule("none", NESTED)}, groups)
        named = among(self.settings.monotone, groups)
        return rules | {name: Rule(direction, SET) for name, direction in named.items()}

    def table(
        self, fitted: Mapping[str, str], groups: Mapping[str, str], in_factors: Collection[str]
    ) -> pd.DataFrame:
        """Each `feature`, its `direction` and `why`. Those `in_factors` have a second effect."""
        rules, lines = self.rules | self.of_network(groups), []
        for name, direction in through_derived(fitted, self.slopes).items():
            why = FOLLOWS if CHANGE in name and direction in SIGNS else ""
            why = rules[name].why if name in rules else why
            if name in in_factors and direction != "free":
                direction, why = (
                    "free",
                    "The factor network reads it, and held-out rows favour that",
                )
            lines.append((name, direction, why or BY_EVIDENCE[direction]))
        return pd.DataFrame(lines, columns=["feature", "direction", "why"])


def required_by(rules: Mapping[str, Rule]) -> dict[str, str]:
    """The rules as the `monotone` of an estimator."""
    return {name: rule.direction for name, rule in rules.items() if rule.direction}


def binner_for(columns: Collection[str], settings: Settings) -> SubFeatureBinner:
    """An unfitted binner with the special codes and fixed bins of these columns."""
    codes = settings.model.special_codes
    if isinstance(codes, list) and codes and settings.derived:
        codes = {name: codes for name in columns if name not in settings.derived}
    codes = among(codes, columns) if isinstance(codes, dict) else codes
    return SubFeatureBinner(
        special_codes=codes or None, fixed_bins=among(settings.bins, columns) or None
    )


def among(by_name: Mapping, names: Collection[str]) -> dict:
    """The entries of these names."""
    return {name: value for name, value in by_name.items() if name in names}


def _of_arrears(measured: Measured, settings: Settings) -> Iterator[tuple[str, Rule]]:
    """Features that are named like arrears, and those made from the columns of `[default]`."""
    for name in measured.values.select_dtypes("number"):
        if arrears_direction(name):
            yield name, _of_summary(name, Rule(None, ARREARS))
    for column in (settings.default.past_due, settings.default.flag) if settings.default else ():
        if column is not None:
            made = _from_column(column, Rule("ascending", ARREARS), measured)
            yield from ((name, rule) for name, rule in made if measured.layer[name] == "history")


def _from_column(column: str, rule: Rule, measured: Measured) -> Iterator[tuple[str, Rule]]:
    """A column's rule for the feature of that name, and for each number that is made from it."""
    for name in measured.values.select_dtypes("number"):
        if measured.source[name] == column and measured.layer[name] in FROM_COLUMNS:
            if name.startswith("years since ") and rule.direction in SIGNS:
                yield name, rule._replace(direction=OPPOSITE[str(rule.direction)])
            elif not name.endswith(" is filled"):
                yield name, _of_summary(name, rule)
    if column in measured.values:
        yield column, rule


def _of_summary(name: str, rule: Rule) -> Rule:
    """A change rises with the latest value and falls with the one before, so cannot be one-way."""
    if CHANGE in name and rule.direction in (None, *SIGNS):
        return Rule("none", "It would reverse the direction of the earlier value")
    return rule


def _clear_trend(column: pd.Series, label: np.ndarray) -> str | None:
    """The way in which defaults run with a column's ranks, if by two standard errors."""
    ranks = column.rank().to_numpy()
    ranks, label = ranks[~np.isnan(ranks)], label[~np.isnan(ranks)]
    if not (len(ranks) and np.ptp(ranks) and np.ptp(label)):
        return None
    rise = np.corrcoef(ranks, label)[0, 1] * np.sqrt(len(ranks))
    return next((way for way, sign in SIGNS.items() if sign * rise >= CLEAR), None)


def _regrouped(settings: Settings) -> dict[str, str]:
    """The features that a setting puts to use without their order, each with the setting."""
    thin = settings.thin_file or ThinFile()
    named = {
        "[thin_file] group": thin.group or [],
        "[thin_file] mapping": list(thin.mapping),
        "[thin_file] cross": [name for names in thin.cross for name in names],
        "[network] traits": settings.network.traits,
    }
    return {name: setting for setting, names in named.items() for name in names}
