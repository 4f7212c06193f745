"""Columns of a loans table that must not be features: ids, and what is known only later."""

import re
from collections.abc import Iterator

import pandas as pd

from riskgraph.intake.draft.profiles import Field, has_marks, is_identifier, is_later, words

# Searched for in the words of a name.
AFTERMATH = (
    r"\b(recover(y|ies)|writ(e|ten) ?offs?|ch(ar)?ge?d? ?off|out prncp|total rec|post default"
    r"|collection (recovery )?fees?|(total|last|next) (pymnt|payment)|payments made|hardship"
    r"|settlement|default(ed)? (amount|balance|cycle)|(principal|net|gross) loss|last fico"
    r"|(days|months) since origination|current days|ead \d|restructured|late category"
    r"|(till|to) date|overdue by|penalty balance|servic\w+ (cost|fees)|payment reached"
    r"|customer (principal )?payments|interest ?and fees)\b"
    r"|^(total|amount|principal|interest) (re)?paid$|^(dpd|arrears|outstanding.*|ead)$"
    r"|^(number of )?(days (past due|in arrears)|past due days)$|^(principal|arrears) balance$"
    r"|^current (principal|balance|upb|debt days)"
)
EARLIER = r"\b(prev\w*|prior|before|within|since last)\b"
LATER = "seems to be known only after the loan was granted"
# So many loans must have a value, and as many of each outcome, before a pattern counts.
ENOUGH = 10


def unusable(
    fields: list[Field], opened: Field | None, labels: pd.Series | None
) -> Iterator[tuple[str, str]]:
    """The name of each column that cannot be a feature, and why. `labels` are 1 for a default."""
    later = [found for found in fields if is_later(found, opened)]
    events = [found.texts.notna() for found in later if found.texts.notna().mean() < 0.5]
    for found in fields:
        if is_identifier(found):
            yield found.name, "looks like an id"
        elif any(found is other for other in later) or _is_aftermath(found, events):
            yield found.name, LATER
        elif labels is not None and _gives_away(found, labels):
            yield found.name, "all but gives the outcome away"
        elif found.fault and not has_marks(found) and "is ambiguous" not in found.fault:
            yield found.name, f"cannot be read ({found.fault.partition(';')[0]})"


def _is_aftermath(found: Field, events: list[pd.Series]) -> bool:
    """Whether the name says so, or the column is filled just where a later date is."""
    name, filled = words(found.name), found.texts.notna()
    if re.search(AFTERMATH, name) and not re.search(EARLIER, name):
        return True
    return filled.sum() >= ENOUGH and any(
        (filled & event).sum() > 0.9 * (filled | event).sum() for event in events
    )


def _gives_away(found: Field, labels: pd.Series) -> bool:
    bad, good = labels == 1, labels == 0
    if labels.count() < 100 or min(bad.sum(), good.sum()) < ENOUGH:
        return False
    if len(found.levels) <= 20:
        scores = labels.groupby(found.texts.fillna("")).transform("mean")
    elif found.numbers is not None:
        scores = found.numbers
    else:
        scores = found.texts.isna()
    # The AUC of the column alone is a half plus this difference of mean ranks.
    ranks = scores[bad | good].rank(na_option="bottom", pct=True)
    return bool(abs(ranks[bad].mean() - ranks[good].mean()) > 0.48)
