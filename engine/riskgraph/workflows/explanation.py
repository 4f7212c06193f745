"""What `explain` returns: a score with its reasons, contributions, votes and counterparties."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.explaining.phrases import Phrase
from riskgraph.pipeline.columns import arrays
from riskgraph.pipeline.workings import Workings
from riskgraph.report.output import printed

SHOWN = 12
ANY = Phrase.of("any value")


@dataclass(frozen=True)
class Explanation:
    """Why a loan has its score.

    Attributes
    ----------
    score
        The loan's row of the score file.
    stamp
        The score's model, question, horizon and date.
    loan_pd
        The median of the votes. It is the pd, unless a borrower's loans share one or the loan is
        in default.
    sub_features
        Each `feature` or counterparty, what it is `about` in words, its `value`, its bin and its
        `contribution`. Those and `base_log_odds` add up to the log-odds of `loan_pd`.
    counterparties
        Each one's `pd_part`; those and `own_risk` add up to the pd, or in default to `loan_pd`.
    out
        The page that was written, if any.
    """

    score: dict[str, Any]
    stamp: dict[str, Any]
    cutoff: float
    loan_pd: float
    base_log_odds: float
    sub_features: pd.DataFrame
    votes: pd.DataFrame
    counterparties: pd.DataFrame
    note: str | None = None
    out: Path | None = None

    @classmethod
    def of(cls, workings: Workings) -> Self:
        """Take apart the riskiest of the workings' loans."""
        facts, members = workings.facts, workings.votes.drop(columns="base")
        row = members.median(axis=1).idxmax()
        one, chances = workings.only([row]), members.loc[row].to_numpy()
        score, others = one.scores.astype(object), ", ".join(workings.scores["loan_id"].drop(row))
        note = others and f"This is the borrower's riskiest loan; it also has {others}."
        votes = np.where(chances >= facts["cutoff"], "reject", "accept")
        return cls(
            score=score.where(score.notna(), None).to_dict("records")[0],
            stamp=facts["stamp"],
            cutoff=facts["cutoff"],
            loan_pd=float(np.median(chances)),
            base_log_odds=one.votes["base"].item(),
            sub_features=_parts(one),
            votes=pd.DataFrame(facts["members"]).assign(pd=chances, vote=votes),
            counterparties=one.blame.reset_index(drop=True),
            note=" ".join(filter(None, [note, facts["note"]])) or None,
        )

    @property
    def model(self) -> str:
        return self.stamp["model"]

    @property
    def as_of(self) -> pd.Timestamp | None:
        return self.stamp["as_of"] and pd.Timestamp(self.stamp["as_of"])

    @property
    def in_default(self) -> bool:
        return self.score["decision"] == "default"

    @property
    def own_risk(self) -> float:
        whole = self.loan_pd if self.in_default else self.score["pd"]
        return float(whole - self.counterparties["pd_part"].sum())

    @property
    def reasons(self) -> list[str]:
        return [why for name, why in self.score.items() if name.startswith("reason_") and why]

    def contributions(self) -> pd.DataFrame:
        """What each part that moves the score is `about`, its `value` as text, and its amount."""
        parts = self.sub_features[self.sub_features["contribution"] != 0]
        return parts[["about", "value", "contribution"]].assign(value=parts["value"].map(ANY.shown))

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: value for name, value in self.score.items() if not name.startswith("reason_")},
            **self.stamp,
            "cutoff": self.cutoff,
            "reasons": self.reasons,
            "loan_pd": self.loan_pd,
            "base_log_odds": self.base_log_odds,
            "sub_features": self.sub_features.to_dict("records"),
            "votes": self.votes.to_dict("records"),
            "own_risk": self.own_risk,
            "counterparties": self.counterparties.to_dict("records"),
            "note": self.note,
            "out": self.out and str(self.out),
        }

    def summary(self) -> str:
        score = self.score
        when = "" if self.as_of is None else f" as of {self.as_of:%Y-%m-%d}"
        lines = [
            f"Loan {score['loan_id']} of {score['borrower_id']}{when}, by "
            f"{self.stamp['scoring']} model {self.model}",
            *self._verdict(),
            *(f"  {place}. {why}" for place, why in enumerate(self.reasons, 1)),
            *filter(None, [self.note]),
            f"\nContributions, in log-odds from a base of {self.base_log_odds:.4f}",
            printed(self.contributions()),
            "\nVotes",
            printed(self.votes),
            f"\nOwn risk {self.own_risk:.4f}; "
            f"counterparties {self.counterparties['pd_part'].sum():.4f}",
        ]
        if len(self.counterparties):
            lines.append(printed(self.counterparties.head(SHOWN)))
        if len(self.counterparties) > SHOWN:
            lines.append(f"and {len(self.counterparties) - SHOWN} more, which --json lists")
        if self.out:
            lines.append(f"\nPage: {self.out}")
        return "\n".join(lines)

    def _verdict(self) -> Iterator[str]:
        score = self.score
        if self.in_default:
            yield f"pd 1: in default. Before that, its pd was {self.loan_pd:.4f}."
            return
        yield (
            f"pd {score['pd']:.4f}, grade {score['grade']}: {score['decision']} "
            f"(cutoff {self.cutoff:.4f})"
        )
        if why := score.get("override_reason"):
            who = f" by {score['override_by']}" if score["override_by"] else ""
            yield f"The model's grade, {score['model_grade']}, was overridden{who}: {why}"
        if score.get("referral"):
            yield f"Referred: {score['referral']}."
        if not np.isclose(self.loan_pd, score["pd"]):
            yield f"The borrower's loans share their mean pd; this one's is {self.loan_pd:.4f}."

    def __repr__(self) -> str:
        return self.summary()


def _parts(one: Workings) -> pd.DataFrame:
    """One loan's features and named counterparties, most adverse first."""
    about, labels = one.facts["about"], one.facts["labels"]
    bins = {name: labels[name][code.item()] for name, code in one.bins.items()}
    parts = [
        (name, about[name], value[0], bins.get(name), one.contributions[name].item())
        for name, value in arrays(one.values).items()
    ]
    for party, who, failed, contribution in one.named.itertuples(index=False):
        parts.append((party, who, "in default" if failed else "not in default", None, contribution))
    table = pd.DataFrame(
        parts, columns=["feature", "about", "value", "sub_feature", "contribution"]
    )
    return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)
