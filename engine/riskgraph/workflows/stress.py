"""What if these parties fail: each loan's new pd, the paths, and the book's losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.history import exposure
from riskgraph.moments import end_of
from riskgraph.network.contagion.losses import CORRELATION, Shock, StressTest
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.progress import log
from riskgraph.report.output import check_output, printed, write_table
from riskgraph.timeline.asof import DateLike

SHOWN = 10
EDGE = {"source": int, "target": int, "probability": float, "if_failed_now": float}


@dataclass(frozen=True)
class Stress:
    """The effect of the `failed` parties failing on the as-of date.

    Attributes
    ----------
    loans
        Every open loan, the worst hit first, with its new `pd`, its `pd_before`, and the likeliest
        `path` from a failed party.
    losses
        Expected loss, VaR and expected shortfall, `before` and `after`.
    costliest
        The parties whose failure would cost most; no rows unless they were asked for.
    """

    failed: list[str]
    model: str
    as_of: pd.Timestamp | None
    loans: pd.DataFrame
    losses: pd.DataFrame
    costliest: pd.DataFrame
    notes: list[str]
    out: Path | None

    @property
    def hit(self) -> pd.DataFrame:
        """The loans whose pd rises."""
        return self.loans[self.loans["pd_rise"] > 0]

    def to_dict(self) -> dict[str, Any]:
        return {
            "failed": self.failed,
            "model": self.model,
            "as_of": self.as_of and f"{self.as_of:%Y-%m-%d}",
            "loans": len(self.loans),
            "loans_hit": len(self.hit),
            "losses": self.losses.rename(lambda name: name.replace(" ", "_")).to_dict(),
            "worst_hit": self.hit.head(SHOWN).to_dict("records"),
            "costliest": self.costliest.to_dict("records"),
            "notes": self.notes,
            "out": self.out and str(self.out),
        }

    def summary(self) -> str:
        parts, losses = [], self.losses
        if self.failed:
            parts.append(
                f"With {', '.join(self.failed)} failed, the pd of {len(self.hit):,} of "
                f"{len(self.loans):,} open loans rises."
            )
            shown = self.hit.head(SHOWN)[["loan_id", "borrower_id", "pd_before", "pd", "path"]]
            parts += [printed(shown)] if len(shown) else []
        else:
            losses = losses[["before"]].set_axis(["as things stand"], axis=1)
        parts.append(f"Loss over the horizon\n{losses.to_string(float_format='{:,.0f}'.format)}")
        if len(self.costliest):
            table = self.costliest.to_string(index=False, float_format="{:,.0f}".format)
            parts.append(f"The failures that would add most to the expected loss\n{table}")
        return "\n\n".join([*parts, *self.notes, *([f"Written: {self.out}"] if self.out else [])])

    def __repr__(self) -> str:
        return self.summary()


def stress(
    folder: Path,
    parties: Sequence[str] = (),
    as_of: DateLike | None = None,
    out: Path | None = None,
    rank: int = 0,
    correlation: float | None = None,
) -> Stress:
    """Let `parties` fail, and `rank` so many of the costliest. Nothing is stored.

    `out` gets the loans or, if no party is named and a ranking is asked for, the ranking.
    """
    failed = list(dict.fromkeys(parties))
    with open_scorer(folder, as_of) as scorer:
        if out is not None:
            check_output(out, folder, scorer.settings)
        ids, edges, priors = _network(scorer)
        positions = _positions(failed, ids, scorer)
        loans, notes = _open_loans(scorer)
    notes += [
        f"{ids[party]} is in default already, so its failure is in the pd before."
        for party in positions
        if priors[party] == 1
    ]
    if edges.empty:
        notes.append("The model found no contagion, so a failure reaches no other borrower.")
    log.info("Simulating losses")
    party = ids.get_indexer(loans["borrower_id"])
    test = StressTest(edges, priors, loans.assign(party=party))
    correlation = CORRELATION if correlation is None else correlation
    losses = test.losses(positions, correlation, scorer.view.seed)
    costliest = pd.DataFrame(columns=["party_id", "cost", "direct", "contagion"])
    if rank:
        costliest = test.costliest(rank).rename(columns={"party": "party_id"})
        costliest["party_id"] = ids[costliest["party_id"]]
    shocked = _shocked(scorer, loans, party, test.shock(positions), ids)
    if out is not None:
        write_table(costliest if rank and not failed else shocked, out)
    version, date = scorer.model.version, scorer.view.date
    return Stress(failed, version, date, shocked, losses, costliest, notes, out)


def _network(scorer: Scorer) -> tuple[pd.Index, pd.DataFrame, np.ndarray]:
    """The parties, the cascade's edges between their positions, and their priors."""
    book = scorer.view.book
    ids, priors = pd.Index([], dtype="str"), np.empty(0)
    edges = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in EDGE.items()})
    if scorer.contagion is not None:
        edges, own = scorer.cascade()
        ids, priors = own.index, own["prior"].to_numpy()
    untied = pd.Index(pd.concat([book.loans["borrower"], book.parties["id"]])).difference(ids)
    return ids.append(untied), edges, np.r_[priors, np.zeros(len(untied))]


def _positions(failed: list[str], ids: pd.Index, scorer: Scorer) -> np.ndarray:
    positions, date = ids.get_indexer(pd.Index(failed, dtype="str")), scorer.view.date
    for name in np.array(failed, dtype=object)[positions < 0]:
        loans = scorer.view.book.loans
        borrower = loans["borrower"][loans["id"] == name].tolist()
        hint = f" That is a loan of {borrower[0]!r}." if borrower else nearest(name, ids[:20_000])
        when = "" if date is None else f" on {date:%Y-%m-%d}"
        raise InputError(f"No party {name!r} has a loan or a tie{when}.{hint}")
    return positions


def _open_loans(scorer: Scorer) -> tuple[pd.DataFrame, list[str]]:
    """Each open loan's pd, exposure and lgd, and what had to be assumed."""
    view, rows = scorer.view, scorer.open_rows()
    if rows.empty:
        raise InputError("No loan is open with its outcome unknown, so there is nothing to stress.")
    loans = scorer.decisions(rows, scorer.probabilities(rows, scorer.features(rows)))
    # An application's row is seen from its opening, but what is at stake is today's.
    today = view.book.loans[view.status.undecided()].reset_index(drop=True)
    lgd = scorer.settings.loans.lgd
    stakes = {
        "exposure": exposure(view.book, today.assign(moment=end_of(view.date)), scorer.settings),
        "lgd": today["lgd"] if isinstance(lgd, str) else pd.Series(lgd, today.index),
    }
    notes = []
    for name, values in stakes.items():
        usual = values.mean() if values.notna().any() else 1.0
        loans[name] = values.fillna(usual).clip(lower=0)
        if blank := int(values.isna().sum()):
            notes.append(f"{blank:,} open loans have no {name}; each counts with {usual:,.6g}.")
    return loans, notes


def _shocked(
    scorer: Scorer, loans: pd.DataFrame, party: np.ndarray, shock: Shock, ids: pd.Index
) -> pd.DataFrame:
    named = loans.rename(columns={"loan_id": "id", "borrower_id": "borrower"})
    reached = np.unique(party[shock.uplift[party] > 0])
    paths = pd.Series([" -> ".join(ids[shock.path(at)]) for at in reached], reached, dtype="str")
    after = np.where(shock.uplift[party] > 0, shock.loan_pd, loans["pd"])
    table = scorer.decisions(named, after).assign(
        pd_before=loans["pd"],
        pd_rise=after - loans["pd"],
        exposure=loans["exposure"],
        lgd=loans["lgd"],
        expected_loss=after * loans["exposure"] * loans["lgd"],
        path=paths.reindex(party).array,
    )
    return table.sort_values("pd_rise", ascending=False, kind="stable", ignore_index=True)
