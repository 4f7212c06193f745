"""Paths of the economy, as multiples of every loan's odds of default in each coming month."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.series import level_at
from riskgraph.intake.scenarios import Scenario, ScenarioFile, SeriesTerms, read_scenarios
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import attributes
from riskgraph.models.lifetime.economy import Effect, learn_effects, seasoned
from riskgraph.models.lifetime.hazard import KNOTS
from riskgraph.moments import TIME, end_of
from riskgraph.pipeline.lifetime.forecast import watched_lives
from riskgraph.timeline.loan_status import LoanStatus

# A path that moves the odds further than this is in the wrong unit.
MOST_ODDS = 1000


@dataclass(frozen=True)
class Outlook:
    """Each scenario's `weights`, and its `shocks`: a multiple of the odds for each coming month."""

    weights: dict[str, float]
    shocks: dict[str, np.ndarray]
    notes: list[str]

    def over(self, months: int) -> pd.DataFrame:
        """Each scenario's `weight`, and its mean multiple of the `odds` over the first months."""
        odds = {
            name: np.r_[each, np.ones(months)][:months].mean() for name, each in self.shocks.items()
        }
        return pd.DataFrame({"weight": self.weights, "odds": odds})


UNCHANGED = Outlook({"": 1.0}, {"": np.ones(0)}, [])


def read_outlook(path: Path, status: LoanStatus, settings: Settings) -> Outlook:
    """The scenarios of a file. What it does not state about a series comes from the book."""
    file = read_scenarios(path)
    terms = {name: file.series.get(name, SeriesTerms()) for name in file.moved}
    today = {name: _today(name, stated, status, settings, path) for name, stated in terms.items()}
    slopes, found = _slopes(terms, status, settings, path)
    shocks = {name: _shock(each, file, today, slopes) for name, each in file.scenario.items()}
    for name, shock in shocks.items():
        if ((shock > MOST_ODDS) | (shock < 1 / MOST_ODDS)).any():
            raise InputError(
                f"{path}: scenario {name!r} moves the odds of default more than {MOST_ODDS:,} "
                "times over; write its paths in the units of the series."
            )
    total = sum(each.weight for each in file.scenario.values())
    weights = {name: each.weight / total for name, each in file.scenario.items()}
    notes = [f"The series {name}, {today[name]:g} today, {found[name]}." for name in terms]
    return Outlook(weights, shocks, notes)


def _shock(
    scenario: Scenario, file: ScenarioFile, today: dict[str, float], slopes: dict[str, float]
) -> np.ndarray:
    moves = [slopes[name] * (np.array(path) - today[name]) for name, path in scenario.paths.items()]
    moves.append(np.log(scenario.odds))
    steps = max(map(len, moves))
    total = sum(np.pad(move, (0, steps - len(move))) for move in moves)
    return np.repeat(np.exp(np.clip(total, -50, 50)), file.step_months)


def _levels(name: str, moments: pd.Series, status: LoanStatus, settings: Settings) -> np.ndarray:
    series = status.book.series
    values = attributes(series).select_dtypes("number").get(name)
    if settings.series is None or values is None:
        return np.full(len(moments), np.nan)
    return level_at(series["date"], values, moments, settings.series)


def _today(
    name: str, stated: SeriesTerms, status: LoanStatus, settings: Settings, path: Path
) -> float:
    if stated.today is not None:
        return stated.today
    (level,) = _levels(name, pd.Series([end_of(status.book.date)], dtype=TIME), status, settings)
    if np.isnan(level):
        others = attributes(status.book.series).columns.difference([name])
        raise InputError(
            f"{path} gives a path for {name!r}, and the book has no recent value of it; load it "
            f"as a [series], or state `today` under [series.{name}] in that file."
            f"{nearest(name, others)}"
        )
    return float(level)


def _slopes(
    terms: dict[str, SeriesTerms], status: LoanStatus, settings: Settings, path: Path
) -> tuple[dict[str, float], dict[str, str]]:
    """The change in log-odds for each unit of each series, and where it comes from in words."""
    stated = {name: each.odds_per_unit for name, each in terms.items() if each.odds_per_unit}
    slopes = {name: float(np.log(odds)) for name, odds in stated.items()}
    found = {
        name: f"multiplies the odds of default by {odds:g} for each unit, as the file states"
        for name, odds in stated.items()
    }
    unknown = [name for name in terms if name not in stated]
    for name, effect in (_learn(unknown, slopes, status, settings) if unknown else {}).items():
        if not effect.shown:
            raise InputError(
                f"The book's history cannot show the effect of {name}: it {effect.describe()}. "
                f"State it in {path}, as in `odds_per_unit = 1.2` under [series.{name}]."
            )
        slopes[name], found[name] = effect.slope, effect.describe()
    return slopes, found


def _learn(
    names: list[str], known: dict[str, float], status: LoanStatus, settings: Settings
) -> dict[str, Effect]:
    """The effects of the series `names`, beside those whose slopes are `known`."""
    lives = watched_lives(status)
    if lives.empty:
        return dict.fromkeys(names, Effect(0))
    months, defaults, watched = _by_quarter(lives)
    expected = seasoned(defaults, watched * defaults.sum() / watched.sum())
    levels = pd.DataFrame(
        {name: _levels(name, months, status, settings) for name in [*names, *known]}
    )
    levels = levels.groupby(levels.index // 3).mean()
    moved = (levels - levels.mean()).fillna(0)[list(known)].to_numpy() @ list(known.values())
    return learn_effects(defaults.sum(axis=0), expected * np.exp(moved), levels[names])


def _by_quarter(lives: pd.DataFrame) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """The starts of the months, and the defaults and months watched by (band of age, quarter)."""
    opened = lives["opened"].to_numpy().astype("datetime64[M]").astype(np.int64)
    start, end = (opened + lives[age].to_numpy() for age in ("entry", "duration"))
    months = np.arange(start.min() // 3 * 3, -(-end.max() // 3) * 3)
    defaults, watched = np.zeros((2, len(KNOTS), len(months) // 3))
    failed = lives["defaulted"].to_numpy()
    for place, month in enumerate(months):
        there = (start <= month) & (month < end)
        band = np.searchsorted(KNOTS, month - opened[there], side="right") - 1
        watched[:, place // 3] += np.bincount(band, minlength=len(KNOTS))
        defaults[:, place // 3] += np.bincount(
            band, (failed & (end == month + 1))[there], len(KNOTS)
        )
    return pd.Series(months.astype("datetime64[M]").astype(TIME)), defaults, watched
