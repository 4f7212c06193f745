"""One score, taken apart: its sub-features, the members' votes, and the counterparties."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.models.reasons import breakdown
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.view import Target
from riskgraph.report.output import printed
from riskgraph.timeline.asof import DateLike

SHOWN = 12


@dataclass(frozen=True)
class Explanation:
    """Why a loan has its score.

    Attributes
    ----------
    score
        The loan's row of the score file.
    loan_pd
        The median of the votes. It is the pd, unless a borrower's loans share one.
    sub_features
        Their contributions and `base_log_odds` add up to the log-odds of `loan_pd`.
    counterparties
        Each one's `pd_part`; those and `own_risk` add up to the pd.
    """

    score: dict[str, Any]
    model: str
    as_of: pd.Timestamp | None
    cutoff: float
    loan_pd: float
    base_log_odds: float
    sub_features: pd.DataFrame
    votes: pd.DataFrame
    counterparties: pd.DataFrame

    @property
    def own_risk(self) -> float:
        return float(self.score["pd"] - self.counterparties["pd_part"].sum())

    @property
    def reasons(self) -> list[str]:
        return [why for name, why in self.score.items() if name.startswith("reason_") and why]

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: value for name, value in self.score.items() if not name.startswith("reason_")},
            "model": self.model,
            "as_of": self.as_of and f"{self.as_of:%Y-%m-%d}",
            "cutoff": self.cutoff,
            "reasons": self.reasons,
            "loan_pd": self.loan_pd,
            "base_log_odds": self.base_log_odds,
            "sub_features": self.sub_features.to_dict("records"),
            "votes": self.votes.to_dict("records"),
            "own_risk": self.own_risk,
            "counterparties": self.counterparties.to_dict("records"),
        }

    def summary(self) -> str:
        score = self.score
        when = "" if self.as_of is None else f" as of {self.as_of:%Y-%m-%d}"
        lines = [
            f"Loan {score['loan_id']} of {score['borrower_id']}{when}, by model {self.model}",
            f"pd {score['pd']:.4f}, grade {score['grade']}: {score['decision']} "
            f"(cutoff {self.cutoff:.4f})",
        ]
        if not np.isclose(self.loan_pd, score["pd"]):
            lines.append(
                f"The borrower's loans share their mean pd; this one's is {self.loan_pd:.4f}."
            )
        lines += [f"  {place}. {why}" for place, why in enumerate(self.reasons, 1)]
        lines += [
            f"\nSub-features, in log-odds from a base of {self.base_log_odds:.4f}",
            printed(self.sub_features[self.sub_features["contribution"] != 0]),
            "\nVotes",
            printed(self.votes),
            f"\nOwn risk {self.own_risk:.4f}; counterparties {score['pd'] - self.own_risk:.4f}",
        ]
        if len(self.counterparties):
            lines.append(printed(self.counterparties.head(SHOWN)))
        if len(self.counterparties) > SHOWN:
            lines.append(f"and {len(self.counterparties) - SHOWN} more, which --json lists")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def explain(
    folder: Path, loan: str, as_of: DateLike | None = None, target: Target = "default"
) -> Explanation:
    """Explain the score that `score` gives an open loan."""
    with open_scorer(folder, as_of, target) as scorer:
        rows = _borrowers_rows(scorer, loan)
        (scores, X), it = scorer.scores(rows), (rows["id"] == loan).to_numpy()
        found = scores[it].astype(object)
        score = found.where(found.notna(), None).to_dict("records")[0]
        counterparties = scorer.blame(rows[it], scores["pd"][it]).drop(columns="loan_id")
    estimator = scorer.model.estimator
    members = estimator.estimator_.member_probabilities(X[it])[0]
    votes = estimator.estimator_.members_table()[["member", "kind"]].assign(
        pd=members, vote=np.where(members >= estimator.cutoff_, "reject", "accept")
    )
    sub_features = breakdown(estimator, X[it])
    return Explanation(
        score=score,
        model=scorer.model.version,
        as_of=scorer.view.date,
        cutoff=estimator.cutoff_,
        loan_pd=float(np.median(members)),
        base_log_odds=sub_features.attrs["base"],
        sub_features=sub_features,
        votes=votes,
        counterparties=counterparties,
    )


def _borrowers_rows(scorer: Scorer, loan: str) -> pd.DataFrame:
    """The rows of the loan and of its borrower's other open loans, which may share its pd."""
    view = scorer.view
    loans, scored = view.book.loans, view.status.undecided()
    it = loans["id"] == loan
    when = "" if view.date is None else f" on {view.date:%Y-%m-%d}"
    if not it.any():
        theirs = loans["id"][scored & (loans["borrower"] == loan)]
        hint = f" That borrower's open loans are {', '.join(theirs[:5])}." if len(theirs) else ""
        raise InputError(f"The book has no loan {loan!r}{when}.{hint}")
    if not scored[it].item():
        raise InputError(f"Loan {loan!r} has no score{when}: it has ended or its outcome is known.")
    return view.rows(loans[scored & (loans["borrower"] == loans["borrower"][it].item())], view.date)
