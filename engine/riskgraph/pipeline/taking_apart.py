"""Making the workings of scores, and keeping them for `explain`."""

from typing import Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.keys import within
from riskgraph.network.wording import counterparty_names
from riskgraph.pipeline.columns import arrays
from riskgraph.pipeline.drawing import party_names
from riskgraph.pipeline.own_risk import chance_of
from riskgraph.pipeline.scorer import Scorer, Voted
from riskgraph.pipeline.workings import Workings, state_of
from riskgraph.store.reading import check_unchanged


def workings_of(
    scorer: Scorer, voted: Voted, scores: pd.DataFrame, note: str | None = None
) -> Workings:
    """All that is needed to explain these scores."""
    model, drivers, named = scorer.model, voted.drivers, voted.drivers.counterparties
    committee, phrases = model.committee, scorer.explainer.phrases
    seen, binned = scorer.decider.widened(arrays(voted.X)), committee.binner.bins
    facts: dict[str, Any] = {
        "stamp": model.stamp((scorer.shown or scorer).view.date),
        "cutoff": committee.cutoff,
        "target": model.target,
        "note": note,
        "members": [{key: each[key] for key in ("member", "kind")} for each in committee.records],
        "about": {name: phrases[name].subject for name in drivers.values},
        "labels": {name: bins.labels(name) for name, bins in binned.items()},
    }
    members = pd.DataFrame(chance_of(voted.votes.of_members))
    named = named.assign(who=counterparty_names(named) if len(named) else None).set_index("row")
    return Workings(
        facts,
        scores=scores.drop(columns=list(facts["stamp"]), errors="ignore").reset_index(drop=True),
        votes=members.rename(columns=str).assign(base=voted.votes.base),
        values=pd.DataFrame(drivers.values),
        bins=pd.DataFrame({n: bins.codes(pd.Series(seen[n])) for n, bins in binned.items()}),
        contributions=drivers.contributions,
        named=named.reindex(columns=["counterparty", "who", "in_default", "contribution"]),
        blame=voted.blame(scores["pd"]).drop(columns="loan_id"),
        names=party_names(scorer.view.book),
    )


def keep_workings(scorer: Scorer, workings: Workings, by_default: bool) -> None:
    """Keep them for each id that `explain` would answer with one of these scores.

    `by_default` says that their date is the one that commands take when given none.
    """
    view, scores = scorer.view, workings.scores
    state = state_of(view.db, view.folder, scorer.model.version)
    # The state must be the one that was scored.
    check_unchanged(view.db, view.book)
    if read_settings(view.folder) != scorer.settings:
        return
    # A loan's id comes before a borrower's, and a borrower's worst loan may be in default.
    borrowers, failed = scores["borrower_id"], scorer.position.defaulted["borrower_id"]
    borrowers = borrowers[~(within(borrowers, view.book.loans["id"]) | within(borrowers, failed))]
    workings.keep(view.folder, state, pd.concat([scores["loan_id"], borrowers]), by_default)
