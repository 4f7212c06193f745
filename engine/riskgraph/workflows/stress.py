"""What if parties fail or a segment worsens: each loan's new pd, the paths, and the losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake.project import read_settings
from riskgraph.network.contagion.economies import stress_economies
from riskgraph.network.contagion.losses import Shock, StressTest
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.segments import Segment, Where
from riskgraph.progress import log
from riskgraph.report.output import check_output, printed, write_table
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.position import DEFAULT
from riskgraph.workflows.score import note_on

SHOWN = 10
INCLUDED = (
    "Every figure includes a loss of {expected_loss:,.0f} on the {loans:,} in default, "
    "which owe {exposure:,.0f}."
)
EDGE = {"source": int, "target": int, "probability": float, "if_failed_now": float}


@dataclass(frozen=True)
class Stress:
    """The effect of the `failed` parties failing on the as-of date, and of a `segment`'s shock.

    Attributes
    ----------
    loans
        Every open loan, the worst hit first, with its new `pd`, its `pd_before`, and the likeliest
        `path` from a failed or shocked party. A loan in default has a pd of 1.
    losses
        Expected loss, VaR and expected shortfall, `before` and `after`. Each includes the loss on
        the loans in default.
    scenarios
        Each scenario's `weight`, its multiple of the `odds`, and its losses; no rows without a
        scenario file. With one, `after` and `pd` are those of the weighted scenarios.
    costliest
        The parties whose failure would cost most; no rows unless they were asked for.
    """

    failed: list[str]
    segment: Segment | None
    model: str
    as_of: pd.Timestamp | None
    loans: pd.DataFrame
    losses: pd.DataFrame
    scenarios: pd.DataFrame
    costliest: pd.DataFrame
    notes: list[str]
    out: Path | None

    @property
    def hit(self) -> pd.DataFrame:
        """The loans whose pd rises."""
        return self.loans[self.loans["pd_rise"] > 0]

    def _in_default(self) -> dict[str, float]:
        loans = self.loans[self.loans["status"] == DEFAULT]
        return {"loans": len(loans), **loans[["exposure", "expected_loss"]].sum()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "failed": self.failed,
            "where": self.segment and self.segment.conditions,
            "odds": self.segment and self.segment.odds,
            "model": self.model,
            "as_of": self.as_of and f"{self.as_of:%Y-%m-%d}",
            "loans": len(self.loans),
            "exposure": float(self.loans["exposure"].sum()),
            "in_default": self._in_default(),
            "loans_hit": len(self.hit),
            "losses": self.losses.rename(_key).to_dict(),
            "scenarios": self.scenarios.rename(columns=_key).to_dict("index"),
            "worst_hit": self.hit.head(SHOWN).to_dict("records"),
            "costliest": self.costliest.to_dict("records"),
            "notes": self.notes,
            "out": self.out and str(self.out),
        }

    def summary(self) -> str:
        parts, losses = [], self.losses
        causes = [self.failed and f"{', '.join(self.failed)} failed", self.segment]
        causes.append("the weighted scenarios" if len(self.scenarios) else None)
        if any(causes):
            cause = " and ".join(map(str, filter(None, causes)))
            parts.append(
                f"With {cause}, the pd of {len(self.hit):,} of "
                f"{len(self.loans):,} open loans rises."
            )
            shown = self.hit.head(SHOWN)[["loan_id", "borrower_id", "pd_before", "pd", "path"]]
            parts += [printed(shown)] if len(shown) else []
        else:
            losses = losses[["before"]].set_axis(["as things stand"], axis=1)
        parts.append(f"Loss over the horizon\n{losses.to_string(float_format='{:,.0f}'.format)}")
        if len(self.scenarios):
            each = self.scenarios[["weight", "odds", "expected loss", "VaR 99%"]]
            ratios = dict.fromkeys(["weight", "odds"], "{:.3g}".format)
            parts.append(each.to_string(formatters=ratios, float_format="{:,.0f}".format))
        defaulted = self._in_default()
        lost = INCLUDED.format(**defaulted) if defaulted["loans"] else "None is in default."
        parts.append(
            f"{len(self.loans):,} loans are open, with an exposure of "
            f"{self.loans['exposure'].sum():,.0f}. {lost}"
        )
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
    where: Where = (),
    odds: float | None = None,
    scenario: Path | None = None,
) -> Stress:
    """Let `parties` fail, multiply the `odds` of a segment, and `rank` the costliest failures.

    All of it happens in each path of a `scenario` file. Nothing is stored. `out` gets the loans
    or, if only a ranking is asked for, the ranking.
    """
    failed, segment = list(dict.fromkeys(parties)), Segment.of(where, odds)
    if out is not None:
        check_output(out, folder, read_settings(folder))
    with open_scorer(folder, as_of, refuse_stale=True) as scorer:
        ids, edges, priors = _network(scorer)
        positions = _positions(failed, ids, scorer)
        position, book = scorer.position, scorer.view.book
        performing = position.performing.index
        multipliers = segment and segment.odds_of(book, scorer.settings, performing, ids)
        outlook = None
        if scenario:
            from riskgraph.pipeline.lifetime.scenarios import read_outlook  # slow to import

            outlook = read_outlook(scenario, scorer.view.status, scorer.settings)
        loans = _scored(scorer)
    log.info("Simulating losses")
    party = ids.get_indexer(loans["borrower_id"])
    test = StressTest(edges, priors, loans.assign(party=party))
    shift = test.shift(*multipliers) if multipliers else None
    # What is in default already is lost in every scenario.
    lost = (position.defaulted["exposure"] * position.defaulted["lgd"]).sum()
    losses = test.losses(positions, correlation, scorer.view.seed, shift) + lost
    shock, scenarios = test.shock(positions, shift), pd.DataFrame()
    if outlook:
        economies = outlook.over(scorer.view.settings.model.horizon_months)
        scenarios, mixture, shock = stress_economies(
            test, economies, positions, multipliers or None, correlation, scorer.view.seed
        )
        scenarios[losses.index] += lost
        losses["after"] = mixture + lost
    costliest = pd.DataFrame(columns=["party_id", "cost", "direct", "contagion"])
    if rank:
        costliest = test.costliest(rank).rename(columns={"party": "party_id"})
        costliest["party_id"] = ids[costliest["party_id"]]
    after = _after(scorer, loans, party, shock, ids)
    if out is not None:
        write_table(costliest if rank and not (failed or segment or scenario) else after, out)
    notes = _notes(scorer, ids[positions[priors[positions] == 1]], edges.empty)
    notes += outlook.notes if outlook else []
    version, date = scorer.model.version, scorer.view.date
    return Stress(failed, segment, version, date, after, losses, scenarios, costliest, notes, out)


def _key(name: str) -> str:
    return name.replace(" ", "_")


def _scored(scorer: Scorer) -> pd.DataFrame:
    """The position's performing loans, with their pds."""
    rows = scorer.open_rows()
    if rows.empty:
        raise InputError("No loan is open with its outcome unknown, so there is nothing to stress.")
    return scorer.position.performing.assign(pd=scorer.probabilities(rows, scorer.features(rows)))


def _notes(scorer: Scorer, defaulters: pd.Index, no_contagion: bool) -> list[str]:
    notes = list(scorer.position.notes)
    notes += [
        f"{party} is in default already, so its failure is in the pd before."
        for party in defaulters
    ]
    if no_contagion:
        notes.append("The model found no contagion, so a shock reaches no other borrower.")
    return [*notes, *filter(None, [note_on(scorer)])]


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


def _after(
    scorer: Scorer, loans: pd.DataFrame, party: np.ndarray, shock: Shock, ids: pd.Index
) -> pd.DataFrame:
    """Every open loan after the shock, the worst hit first. One in default has a pd of 1."""
    reached = np.unique(party[shock.loan_pd != loans["pd"]])
    names = ids.tolist()
    paths = [" -> ".join(names[step] for step in shock.path(at) or [at]) for at in reached]
    path = pd.Series(paths, reached, dtype="str").reindex(party).array
    performing = loans.assign(pd=shock.loan_pd, pd_before=loans["pd"], path=path)
    defaulted = scorer.position.defaulted.assign(pd=1.0, pd_before=1.0)
    book = pd.concat([performing, defaulted], ignore_index=True)
    named = book.rename(columns={"loan_id": "id", "borrower_id": "borrower"})
    table = scorer.decisions(named, book["pd"].to_numpy()).assign(
        pd_before=book["pd_before"],
        pd_rise=book["pd"] - book["pd_before"],
        exposure=book["exposure"],
        lgd=book["lgd"],
        expected_loss=book["pd"] * book["exposure"] * book["lgd"],
        path=book["path"],
        status=book["status"],
    )
    return table.sort_values("pd_rise", ascending=False, kind="stable", ignore_index=True)
