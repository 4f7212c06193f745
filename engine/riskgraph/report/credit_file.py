"""The page for the credit file: one score with its history, reasons and counterparties."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from riskgraph.report import plots
from riskgraph.report.templating import filled
from riskgraph.store.drawing import RISK_BOUNDS, risk_level

# Counterparties past these are summed up.
MOST_DRAWN, MOST_LISTED = 7, 25
# A share or a contribution below this would be shown as zero.
LEAST_SHOWN = 0.0005


def credit_file_page(
    found: dict[str, Any],
    parts: pd.DataFrame,
    counterparties: pd.DataFrame,
    history: pd.DataFrame,
    names: Mapping[str, str],
    event: str,
) -> str:
    """The page, as HTML that needs no script and makes no request.

    Parameters
    ----------
    found, parts, counterparties
        An explanation as a dict, its contributions in words, and its counterparties.
    history
        The loan's `pd`, `grade` and `model` by `as_of` date, oldest first.
    names
        Of those parties that have one, by id.
    """
    parties = _by_party(counterparties, names)
    whole = found["own_risk"] + parties["pd_part"].sum()
    parties["share"] = parties["pd_part"] / whole
    telling = int((parties["share"] >= LEAST_SHOWN).sum())
    return filled(
        "credit_file.html",
        plots=plots,
        found=found,
        event=event,
        name=names.get(found["borrower_id"]),
        level=risk_level(whole, False),
        whole=whole,
        parts=parts[parts["contribution"].abs() >= LEAST_SHOWN],
        history=history,
        parties=parties,
        drawn=min(telling, MOST_DRAWN),
        listed=min(telling, MOST_LISTED),
        RISK_BOUNDS=RISK_BOUNDS,
    )


def _by_party(counterparties: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """A row for each counterparty, largest first. Several ties are described by the strongest."""
    first = dict.fromkeys(["relation", "in_default", "counterparty_pd"], "first")
    parties = counterparties.groupby("counterparty", as_index=False).agg(first | {"pd_part": "sum"})
    return parties.assign(
        name=[names.get(party) for party in parties["counterparty"]],
        level=list(map(risk_level, parties["counterparty_pd"], parties["in_default"])),
        relation=parties["relation"].str.replace(r" \((source|target)\)$", "", regex=True),
    ).sort_values("pd_part", ascending=False, kind="stable")
