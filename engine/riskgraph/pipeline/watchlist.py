"""Which loans need a look since an earlier run, and because of what or whom."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from riskgraph.files import replacing
from riskgraph.keys import within
from riskgraph.models.explaining.phrases import VALUE, Phrase, capitalised
from riskgraph.models.grades import Grades
from riskgraph.network.wording import COUNTERPARTIES, counterparty_names
from riskgraph.pipeline.columns import arrays
from riskgraph.pipeline.decider import Decider
from riskgraph.pipeline.score_history import month_of
from riskgraph.pipeline.view import Date
from riskgraph.store.locks import state_folder

# With nothing else amiss, a pd must have grown by one of these multiples and by its least rise.
LEAPS = {1: 0.1, 4: 0.03, 10: 0.005}
# A counterparty's failure must have added a tenth to the pd, and this much.
LEAST_HIT, LEAST_HIT_RISE = 0.1, 0.001
# Any other counterparty is named if it accounts for at least this share of the rise.
LEAST_PART = 0.1
COLUMNS = [
    *["loan_id", "borrower_id", "pd", "decision", "grade"],
    *["pd_before", "decision_before", "grade_before", "pd_rise", "because"],
    *["counterparty", "relation", "counterparty_in_default", "trigger", "expected_loss_rise"],
    *["exposure", "lgd", "days_past_due", "days_past_due_before", "other_loans"],
    *["model", "scoring", "horizon_months", "as_of"],
]
PARTS = ("features", "blame")


@dataclass(frozen=True)
class ScoreDrivers:
    """What a run's scores rested on. The next refresh compares its own with them.

    Attributes
    ----------
    features
        By loan id: the model's features, and the own features that they are made from.
    blame
        By `loan_id` and `counterparty`: its `pd_part`, `relation` and `in_default`.
    """

    features: pd.DataFrame
    blame: pd.DataFrame

    def keep(self, folder: Path, date: Date, scores: pd.DataFrame) -> None:
        """Save the drivers under a digest of their scores, so that they match no other run."""
        for part, path in _paths(folder, date, scores).items():
            with replacing(path) as draft:
                getattr(self, part).to_parquet(draft)

    @classmethod
    def kept(cls, folder: Path, date: Date, scores: pd.DataFrame) -> Self | None:
        with suppress(OSError, pa.ArrowException):
            return cls(*map(pd.read_parquet, _paths(folder, date, scores).values()))
        return None

    @staticmethod
    def forget_earlier(folder: Path, date: Date, scores: pd.DataFrame) -> None:
        """Keep only the drivers of these scores, and those of the month that was scored before."""
        paths = _paths(folder, date, scores)
        month = paths[PARTS[0]].parent
        for path in set(month.iterdir()) - set(paths.values()):
            path.unlink()
        for earlier in sorted(set(month.parent.iterdir()) - {month})[:-1]:
            shutil.rmtree(earlier)


def _paths(folder: Path, date: Date, scores: pd.DataFrame) -> dict[str, Path]:
    hashes = pd.util.hash_pandas_object(scores[["loan_id", "pd"]], index=False)
    digest = hashlib.sha256(np.sort(hashes.to_numpy()).tobytes()).hexdigest()[:16]
    month = state_folder(folder) / "cache" / "drivers" / month_of(date)
    return {part: month / f"{digest}-{part}.parquet" for part in PARTS}


def watchlist(
    loans: pd.DataFrame,
    decider: Decider,
    grades: Grades,
    now: ScoreDrivers,
    then: ScoreDrivers | str,
    failed: pd.Index,
) -> pd.DataFrame:
    """The loans that worsened, the largest rise in expected loss first.

    `loans` has each loan's score and position, and its earlier ones as `*_before`. `then` is the
    earlier drivers, or says why there are none. The parties `failed` have done so since.
    """
    loans = loans.assign(pd_rise=loans["pd"] - loans["pd_before"].fillna(0))
    loans["expected_loss_rise"] = loans["pd_rise"] * loans["exposure"] * loans["lgd"]
    earlier = None if isinstance(then, str) else then.blame
    loans = loans.join(_counterparties(loans, now.blame, earlier, failed), on="loan_id")
    loans = loans.sort_values(["expected_loss_rise", "loan_id"], ascending=[False, True])
    loans = _triggered(loans, grades)
    loans["because"] = _because(loans, _moved(loans[loans["trigger"] == "pd"], decider, now, then))
    return loans[COLUMNS].reset_index(drop=True)


def _triggered(loans: pd.DataFrame, grades: Grades) -> pd.DataFrame:
    """The loans to list, each with its first `trigger`.

    One piece of news raises the pd of all a borrower's loans. It gets one row, which names them.
    """
    behind = loans["days_past_due"] > loans["days_past_due_before"].fillna(0)
    rank, rise = pd.Index(grades.names).get_indexer, loans["pd_rise"]
    known = loans["pd_before"].notna()
    overridden = loans.filter(like="override_reason").notna().any(axis=1)
    leaps = [(loans["pd"] >= n * loans["pd_before"]) & (rise >= by) for n, by in LEAPS.items()]
    triggers = {
        "arrears": behind,
        "counterparty": loans["hit"].eq(True) & (rise > 0),
        "override": known & overridden & (rank(loans["grade"]) > rank(loans["grade_before"])),
        "pd": np.any(leaps, axis=0),
    }
    trigger = pd.Series(np.select(list(triggers.values()), list(triggers), ""), loans.index, "str")
    borrower = loans["borrower_id"]
    leapt = borrower[trigger == "pd"]
    follows = leapt.duplicated() | within(leapt, borrower[behind])
    trigger[leapt.index[follows]] = ""
    others = loans[(trigger == "") & within(borrower, borrower[trigger != ""])]
    named = others.groupby("borrower_id")["loan_id"].agg("; ".join).rename("other_loans")
    return loans.assign(trigger=trigger)[trigger != ""].join(named, on="borrower_id")


def _counterparties(
    loans: pd.DataFrame, now: pd.DataFrame, then: pd.DataFrame | None, failed: pd.Index
) -> pd.DataFrame:
    """By loan, the counterparty whose failure `hit` it, or else whose part of its pd rose most."""
    key = ["loan_id", "counterparty"]
    blame = now.merge(loans[["loan_id", "pd_before", "pd_rise"]], on="loan_id")
    earlier = now[:0] if then is None else then
    blame = blame.merge(earlier, on=key, how="left", suffixes=("", "_before"))
    rise = blame["pd_part"] - blame["pd_part_before"].fillna(0)
    news = blame["in_default_before"].eq(False) | within(blame["counterparty"], failed)
    hit = (
        blame["in_default"] & news & (rise >= (LEAST_HIT * blame["pd_before"]).clip(LEAST_HIT_RISE))
    )
    hit &= blame["in_default_before"].ne(True)
    blame = blame.assign(hit=hit, rise=rise)[hit | (rise >= LEAST_PART * blame["pd_rise"].abs())]
    worst = blame.sort_values(["hit", "rise"]).drop_duplicates("loan_id", keep="last")
    worst["counterparty_in_default"] = worst["in_default"].astype("boolean")
    worst["who"] = counterparty_names(worst.assign(main=False)).map(capitalised)
    return worst.set_index("loan_id")[
        ["counterparty", "relation", "counterparty_in_default", "hit", "who"]
    ]


def _because(loans: pd.DataFrame, moved: pd.Series) -> pd.Series:
    """What befell each loan, in a sentence; in two, if a failure hit a loan that fell behind."""
    days, before = (
        loans[name].fillna(0).map("{:.0f}".format).astype("str")
        for name in ("days_past_due", "days_past_due_before")
    )
    late = "Days past due went from " + before + " to " + days
    failure = (loans["who"].astype("str") + " defaulted").where(loans["hit"].eq(True))
    reason = loans.reindex(columns=["override_reason"]).astype("str")["override_reason"]
    sentences = {
        "arrears": late + ("; " + failure).fillna(""),
        "counterparty": failure,
        "override": ("Overridden: " + reason).fillna("Its override has ended"),
    }
    because = moved.reindex(loans.index).astype("str")
    for trigger, sentence in sentences.items():
        because = because.mask(loans["trigger"] == trigger, sentence)
    return because


def _moved(
    loans: pd.DataFrame, decider: Decider, now: ScoreDrivers, then: ScoreDrivers | str
) -> pd.Series:
    """For each loan, the change in the fact whose contributions rose most."""
    if isinstance(then, str):
        return (f"{then}. " + loans["reason_1"].astype("str")).fillna(then)
    if loans.empty:
        return pd.Series(dtype="str")
    phrases, sides = decider.reasoner.phrases, []
    for side in (then, now):
        seen = arrays(side.features.loc[loans["loan_id"]])
        sides.append(decider.drivers(seen, loans["borrower_id"].to_numpy(), None)[1])
    old, new = (pd.DataFrame(side.values, loans.index) for side in sides)
    rise = (sides[1].contributions - sides[0].contributions).set_axis(loans.index)
    rise = rise.mask((old == new) | (old.isna() & new.isna()), 0)
    facts = np.array([phrases[name].fact for name in rise])
    strongest = rise.T.groupby(facts).sum().idxmax().to_numpy()
    speakers = rise.where(facts == strongest[:, None]).idxmax(axis=1)
    sentences = [
        change(phrases[name], old.at[row, name], new.at[row, name])
        if rise.at[row, name] > 0
        else "The borrower's open loans are riskier on average"
        for row, name in speakers.items()
    ]
    theirs = (strongest == COUNTERPARTIES) & loans["who"].notna()
    return pd.Series(sentences, loans.index, "str").mask(
        theirs, loans["who"].astype("str") + " grew riskier"
    )


def change(phrase: Phrase, old: Any, new: Any) -> str:
    """A feature's change in words or, where its figures would say nothing, its new state.

    >>> change(Phrase.of("leverage"), 0.412, 0.863), change(Phrase.of("leverage"), 0.4, None)
    ('Leverage went from 0.41 to 0.86', 'Leverage is not given')
    """
    if pd.isna(old) or pd.isna(new) or VALUE not in phrase.plain + phrase.high:
        return phrase.sentence(new)
    return capitalised(f"{phrase.subject} went from {phrase.shown(old)} to {phrase.shown(new)}")
