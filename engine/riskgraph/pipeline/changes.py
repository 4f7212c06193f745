"""What changed in the book between an earlier run and today's scores."""

from dataclasses import dataclass

import pandas as pd

from riskgraph.keys import within
from riskgraph.models.grades import Grades
from riskgraph.moments import end_of
from riskgraph.pipeline.baseline import Baseline
from riskgraph.pipeline.score_history import final_grades, migration
from riskgraph.pipeline.scorer import Scorer
from riskgraph.pipeline.watchlist import ScoreDrivers, watchlist
from riskgraph.store.scores import HISTORY, SEEN, Run
from riskgraph.timeline.follow_up import defaults_since


@dataclass(frozen=True)
class Changes:
    """What changed since an earlier run.

    Attributes
    ----------
    previous
        That run; `None` before the first.
    moves
        How many loans are `new` to the scores, have `defaulted`, or have otherwise `ended`.
    defaulted
        The ids of all the loans that defaulted, even if they opened, cured or closed in between.
    watchlist
        The performing loans that worsened, the largest rise in expected loss first.
    migration
        How many loans went from each grade to each grade, to default, or were closed.
    """

    previous: Run | None
    moves: dict[str, int]
    defaulted: pd.Index
    watchlist: pd.DataFrame
    migration: pd.DataFrame


def changes_since(
    scorer: Scorer, scores: pd.DataFrame, drivers: ScoreDrivers, baseline: Baseline | None
) -> Changes:
    """Compare the scores of the position's performing loans with those of an earlier run."""
    position, grades = scorer.position, Grades(scorer.settings.model.grades)
    before = scores[:0].reindex(columns=[*HISTORY, *SEEN])
    defaulted = failed = pd.Index([], dtype="str")
    then, unknown = None, "The model changed"
    previous = None
    if baseline is not None:
        previous, before = baseline
        defaulted = defaults_since(scorer.status, previous.as_of, before["loan_id"]).index
        failed = position.failed.index[position.failed >= end_of(previous.as_of)]
        if previous.model == scorer.model.version:
            then = ScoreDrivers.kept(scorer.view.folder, previous.as_of, before)
            unknown = "The earlier features are not kept"
    gone = before["loan_id"][~within(before["loan_id"], scores["loan_id"])]
    moves = {
        "new": len(scores) - len(before) + len(gone),
        "defaulted": len(defaulted),
        "ended": int((~within(gone, defaulted)).sum()),
    }
    loans = _side_by_side(scores, position.performing, before, grades)
    loans = loans[: 0 if previous is None else None]
    listed = watchlist(loans, scorer.decider, grades, drivers, then or unknown, failed)
    moved = migration(before, scores, defaulted, position.loans["loan_id"], grades)
    return Changes(previous, moves, defaulted, listed, moved)


def _side_by_side(
    scores: pd.DataFrame, performing: pd.DataFrame, before: pd.DataFrame, grades: Grades
) -> pd.DataFrame:
    """Each loan's score and position, and as `*_before` what the earlier run had, if anything."""
    earlier = before[["loan_id", "pd", "decision", "days_past_due", "override_reason"]]
    earlier = earlier.astype({"pd": float, "days_past_due": float, "decision": "str"})
    earlier = earlier.assign(grade=final_grades(before, grades)).set_index("loan_id")
    owed = performing[["exposure", "lgd", "days_past_due"]].set_axis(scores.index)
    return scores.join(owed).join(earlier.add_suffix("_before"), on="loan_id")
