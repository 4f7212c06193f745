"""The open loans' pd curves: today's, and those that were expected when they opened."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskgraph.features.attributes import MONTHS_LEFT
from riskgraph.models.lifetime.curves import PERSISTENCES, PdCurves, learn_persistence
from riskgraph.models.lifetime.hazard import DEFAULTED, PREPAID, SeasonedHazards
from riskgraph.moments import end_of
from riskgraph.pipeline.lifetime.terms import life_left
from riskgraph.pipeline.scorer import Scorer
from riskgraph.progress import counted, log
from riskgraph.timeline import schedule
from riskgraph.timeline.asof import defaults_are_dated
from riskgraph.timeline.lifetimes import lifetimes, months_begun, months_between
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.rows import rows_at

# Any odds will do for a level hazard, as each loan's pd then scales them.
LEVEL_ODDS = np.array([[[0.001]], [[0.0]]])
# Persistence is learned from the scores of so many horizons ago, if records began well before.
HORIZONS_BACK, WARM_UP_MONTHS = 3, 3
# With so many defaults in loans' last horizon, a model's pd there is good to about a tenth.
LATE_DEFAULTS = 300
FEWEST_TO_LEVEL = 20
CUT_SHORT = "{} within the model's horizon, so each pd covers only the months that are left."
NO_NEWS = (
    "The model scores applications only, so each pd is that of the opening, carried forward to "
    "the loan's age, and no rise in it can move a loan to stage 2."
)


@dataclass(frozen=True)
class Forecast:
    """Curves for the performing loans, over the life that each has left.

    Attributes
    ----------
    today
        They agree with `score` over the scoring model's horizon.
    expected
        What was expected at each loan's opening for the same months, had it survived until now.
    score, score_at_opening
        The pds that the two rest on.
    hazards
        `None` where the book does not date its defaults.
    firm
        The share of today's pd that counts towards stage 2. A model's bins are too coarse for a
        loan's last months, so a rise must also show when it is scored with the whole horizon left.
    """

    today: PdCurves
    expected: PdCurves
    score: np.ndarray
    score_at_opening: np.ndarray
    hazards: SeasonedHazards | None
    notes: list[str]
    firm: np.ndarray | float = 1.0


def forecast(scorer: Scorer, opening: Scorer, plan: pd.DataFrame, loans: pd.Index) -> Forecast:
    """Forecast the book's `loans`. `opening` scores applications; `plan` is from `schedule`."""
    view, settings = scorer.view, scorer.settings
    lives = watched_lives(view.status)
    log.info("Scoring the loans as they stood at their openings")
    plan = plan.loc[loans.union(lives.index)]
    first = _scores_at_opening(opening, plan)
    term = np.ceil(plan["term"].round(1)).clip(lower=1).fillna(settings.ecl.life_months)
    term = term.to_numpy(np.int64)
    horizon = np.broadcast_to(opening.model.horizon_months or term, term.shape)
    hazards, odds, kind = _fit(lives, plan.index, first, np.minimum(term, horizon), term)
    # The hazards know the opening score, so it has nothing to add later. That fails where they
    # are level, or were learned at another default rate than the scores are set to.
    lasts = float(hazards is None or view.settings.model.default_rate is not None)
    at, life = plan.index.get_indexer(loans), life_left(plan.loc[loans], view.date, settings)
    age, left = life["age_months"].to_numpy(), life["months_left"].to_numpy()
    expected = PdCurves.matching(odds, kind[at], 0 * age, term[at], first[at], horizon[at], lasts)
    expected, notes = expected.at(age, left), _notes(hazards, age + left)
    if scorer.model.scoring != "monitoring":
        return Forecast(expected, expected, first[at], first[at], hazards, [*notes, NO_NEWS])
    if not lasts:
        # The opening score only ranks the loans, lest an error in its level pass for a rise.
        expected = replace(expected, multiple=np.ones(len(loans)))
    log.info("Scoring the open loans")
    persistence = lasts or _persistence(scorer, lives, plan, odds, pd.Series(kind, plan.index))
    months = view.settings.model.horizon_months
    # A loan in arrears will not end on schedule, so its whole score stands.
    current = ~(scorer.position.loans["days_past_due"][loans] > 0).to_numpy()
    short = (left < months) & current
    score, whole = _scores(scorer, loans, view.date, short)
    span = np.where(short, months, left)
    cut = PdCurves.matching(odds, kind[at], age, span, whole, months, persistence).at(age, left)
    if not _knows_maturity(scorer, lives, plan):
        notes += [CUT_SHORT.format(counted(short.sum(), "loan", "mature"))] if short.any() else []
        cut = replace(cut, multiple=levelled(cut.multiple, left, short, current & ~short))
        return Forecast(cut, expected, score, first[at], hazards, notes)
    today = PdCurves.matching(odds, kind[at], age, left, score, months, persistence)
    firm = np.minimum(cut.multiple / today.multiple, 1)
    return Forecast(today, expected, score, first[at], hazards, notes, firm)


def levelled(
    multiple: np.ndarray, left: np.ndarray, short: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The multiples, with those of the `short` loans brought to the same median as the `others`.

    A model can tell a loan's last months from its small balance, and scores it lower for them.
    Stopping its curve at maturity would then count the short life twice. So the score only ranks
    such a loan among those with as many quarters `left`, and the hazards give the level.

    >>> multiple, short = np.repeat([0.5, 1.0, 1.2], [29, 1, 30]), np.arange(60) < 30
    >>> levelled(multiple, np.where(short, 2, 24), short, ~short)[[0, 29, 30]].tolist()
    [1.2, 2.4, 1.2]
    """
    if others.sum() < FEWEST_TO_LEVEL:
        return multiple
    alike = pd.Series(multiple).where(short).groupby((left - 1) // 3)
    enough = short & (alike.transform("count") >= FEWEST_TO_LEVEL)
    level = np.median(multiple[others]) / alike.transform("median")
    return multiple * np.where(enough, level, 1)


def watched_lives(status: LoanStatus) -> pd.DataFrame:
    """The `lifetimes` that hazards can be learned from; none if no default has a date."""
    usable = status.dated and defaults_are_dated(status.settings) and len(status.spells)
    if usable and (lives := lifetimes(status))["defaulted"].any():
        return lives
    return pd.DataFrame(index=status.book.loans.index[:0])


def _knows_maturity(scorer: Scorer, lives: pd.DataFrame, plan: pd.DataFrame) -> bool:
    """Whether the model could learn how much less risk is left in a loan that is about to end."""
    if lives.empty or MONTHS_LEFT not in scorer.model.columns:
        return False
    failed = lives[lives["defaulted"]]
    early = months_between(failed["until"], plan["due"][failed.index])
    return bool((early < scorer.view.settings.model.horizon_months).sum() >= LATE_DEFAULTS)


def _scores(
    scorer: Scorer, loans: pd.Index, date: pd.Timestamp | None, stretched: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The loans' pds, and the same if those `stretched` had the whole horizon left to run."""
    rows = scorer.view.rows(scorer.view.book.loans.loc[loans], date)
    X = scorer.features(rows)
    score = scorer.probabilities(rows, X)
    if MONTHS_LEFT not in X or not np.any(stretched):
        return score, score
    X.loc[stretched, MONTHS_LEFT] = scorer.model.horizon_months
    return score, np.where(stretched, scorer.probabilities(rows, X), score)


def _scores_at_opening(scorer: Scorer, plan: pd.DataFrame) -> np.ndarray:
    """Each loan's pd from what was known before it opened."""
    view, loans = scorer.view, scorer.view.book.loans.loc[plan.index]
    if scorer.model.scoring == "monitoring":
        step = schedule.application_step(plan["opened"], schedule.APPLICATION_SNAPSHOTS)
        rows = rows_at(view.book, loans, plan["opened"], step, view.trained)
    else:
        rows = view.rows(loans, view.date)
    return scorer.probabilities(rows, scorer.features(rows), share=False)


def _fit(
    lives: pd.DataFrame, loans: pd.Index, pds: np.ndarray, months: np.ndarray, term: np.ndarray
) -> tuple[SeasonedHazards | None, np.ndarray, np.ndarray]:
    """The hazards, the odds of each kind of loan, and each loan's kind.

    Loans differ by their term, and by the monthly rate that their opening pd over `months` implies.
    """
    if lives.empty:
        return None, LEVEL_ODDS, np.zeros(len(loans), dtype=np.int64)
    log.info("Learning how loans season and prepay")
    risk = np.log(-np.log1p(-np.clip(pds, 1e-6, 0.999)) / months)
    X = np.column_stack([risk.round(1), (4 * np.log(term)).round() / 4])
    event = DEFAULTED * lives["defaulted"] + PREPAID * lives["prepaid"]
    seen = X[loans.get_indexer(lives.index)]
    hazards = SeasonedHazards().fit(seen, lives["duration"], event, lives["entry"])
    kinds, kind = np.unique(X, axis=0, return_inverse=True)
    return hazards, np.exp(hazards.log_odds(kinds)), kind


def _persistence(
    scorer: Scorer, lives: pd.DataFrame, plan: pd.DataFrame, odds: np.ndarray, kind: pd.Series
) -> float:
    """Score the loans of an earlier date, and see for how long those scores went on telling."""
    view, horizon = scorer.view, scorer.view.settings.model.horizon_months
    assert view.date is not None
    starts = [lives["since"].min(), *(rows["known"].min() for rows in view.book.history.values())]
    earliest = pd.Series(starts).max().to_period("M") + WARM_UP_MONTHS
    date = schedule.month_end(max(view.date.to_period("M") - HORIZONS_BACK * horizon, earliest))
    now = end_of(date)
    lives = lives[(lives["since"] < now) & (months_between(now, lives["until"]) > horizon + 0.5)]
    if not lives["defaulted"].any():
        return float(PERSISTENCES.mean())
    life = life_left(plan.loc[lives.index], date, scorer.settings)
    age, left = life["age_months"].to_numpy(), life["months_left"].to_numpy()
    score, kinds = _scores(scorer, lives.index, date)[0], kind[lives.index].to_numpy()
    curves = PdCurves.matching(odds, kinds, age, left, score, horizon, 0.0)
    watched = months_begun(now, lives["until"]).to_numpy(np.int64)
    return learn_persistence(curves.at(age, watched), lives["defaulted"].to_numpy())


def _notes(hazards: SeasonedHazards | None, ages: np.ndarray) -> list[str]:
    if hazards is None:
        return [
            "The book does not date its defaults, so each pd is spread evenly over the loan's "
            "life and no prepayment is assumed; set [loans] `defaulted` or [default]."
        ]
    notes = [] if hazards.events_[1] else ["No loan is seen to close early, so none is taken to."]
    if beyond := int((ages > hazards.oldest_).sum()):
        notes.append(
            f"{counted(beyond, 'loan', 'run')} past the oldest age on record, "
            f"{hazards.oldest_} months; from there hazards are taken to stay level."
        )
    return notes
