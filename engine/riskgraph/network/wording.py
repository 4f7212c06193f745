"""The network's features, and the counterparties behind them, in the lender's words."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.features.wording import Phrases, recognised
from riskgraph.models.explaining.phrases import Phrase, spoken
from riskgraph.network.neighbour_names import CLOSE, DEFAULTS, FAR, NEAR, parts_of

# The fact of all the features that measure counterparties' risk, which named ones can stand for.
COUNTERPARTIES = "counterparties"
# A counterparty is called risky from this many times the book's default rate.
RISKY = 2
PREFIX = "network "

_tied: Callable[..., Phrase] = partial(
    Phrase.of, blank="few or no payments and links are on record", blank_fact="trading partners"
)


def _risk(subject: str, says: str, **others: Any) -> Phrase:
    return _tied(subject, COUNTERPARTIES, says, **{"unit": "percent"} | others)


def _trend(subject: str, fact: str) -> Phrase:
    moves = {"low": f"{subject} is falling", "high": f"{subject} is rising"}
    return _tied(f"the trend of {subject}", fact, f"{subject} is flat", signed=True, **moves)


def _position(subject: str, fact: str, low: str, high: str) -> Phrase:
    """For a measure whose figure would tell a reader nothing."""
    return _tied(subject, fact, f"{subject} is middling", low=low, high=high)


CENTRAL = _position(
    "the borrower's place among its trading partners",
    "trading partners",
    "the borrower has few ties to well-connected businesses",
    "the borrower is closely tied to many other businesses",
)
CIRCLE = "the borrower's trading circle"
WHO = {
    NEAR: "its counterparties",
    CLOSE: "its closest counterparties",
    FAR: "its counterparties' own partners",
    "customers": "its customers",
    "suppliers": "its suppliers",
    "links in": "parties linked to it",
    "links out": "parties it is linked to",
}
SIMILAR = "the borrower's figures, taken together, resemble those of riskier borrowers"
_similar: Callable[..., Phrase] = partial(
    Phrase.of, fact="similar borrowers", says=SIMILAR, blank=SIMILAR
)

RISK: Phrases = {
    "contagion": _risk(
        "the risk from counterparties", "the chance that counterparties bring it down is {value}"
    ),
    "contagion from defaulters": _risk(
        "the risk from failed counterparties",
        "the chance that failed counterparties bring it down is {value}",
    ),
    "contagion from {role}": _risk(
        "the risk from {role}", "the chance that {role} bring it down is {value}"
    ),
    "contagion through links": _risk(
        "the risk from linked parties", "the chance that linked parties bring it down is {value}"
    ),
    "neighbours' mean pd": _risk(
        "the average risk of counterparties", "counterparties have an average risk of {value}"
    ),
    "community's mean pd": _tied(f"the average risk in {CIRCLE}", "circle's risk", unit="percent"),
    "community's default share": _tied(
        f"the share of {CIRCLE} that failed in the last year", "circle's risk", unit="percent"
    ),
    "{role}' mean pd": _risk(
        "the average risk of {role}", "{role} have an average risk of {value}"
    ),
    "recently defaulted neighbours": _risk(
        "the number of counterparties that failed in the last year",
        "{value} of its counterparties failed in the last year",
        unit="whole",
    ),
    "months since a neighbour defaulted": _risk(
        "the months since a counterparty failed",
        "a counterparty failed {value} months ago",
        unit="whole",
        blank="no counterparty is known to have failed",
        blank_fact=COUNTERPARTIES,
    ),
    "share of {flow} lost to defaults": _risk(
        "the share of {flow} lost to failed counterparties",
        "{value} of its {flow} was with counterparties that failed in the last year",
    ),
}

STRUCTURE: Phrases = {
    "customers": _tied("the number of customers", "customers"),
    "suppliers": _tied("the number of suppliers", "suppliers"),
    "stable {role}": _tied("the number of regular {role}", "{role}"),
    "links in": _tied("the number of links to the borrower", "links"),
    "links out": _tied("the number of links from the borrower", "links"),
    "link weight in": _tied("the weight of links to the borrower", "links"),
    "link weight out": _tied("the weight of links from the borrower", "links"),
    "monthly {flow}": _tied("the monthly {flow} of payments", "{flow}"),
    "largest {role}'s share": _tied(
        "the largest {role}'s share of trade", "{role}s", unit="percent"
    ),
    "change in customers' inflow": _trend("the income of its customers", "customers' trade"),
    "change in community's inflow": _trend(f"the income of {CIRCLE}", "customers' trade"),
    "change in {flow}": _trend("the {flow} of payments", "{flow}"),
    "silent {role}' share": _tied(
        "the share of trade with {role} who have gone quiet", "{role}", unit="percent"
    ),
    "PageRank": CENTRAL,
    "harmonic centrality": CENTRAL,
    "neighbours' mean degree": _tied(
        "the average number of its counterparties' own partners", "trading partners"
    ),
    "community size": _tied(f"the number of businesses in {CIRCLE}", "circle"),
    "community cohesion": _position(
        f"the closeness of {CIRCLE}",
        "circle",
        f"{CIRCLE} is loosely knit",
        f"{CIRCLE} is tightly knit",
    ),
    "share of ties inside community": _tied(
        f"the share of its ties that are inside {CIRCLE}", "circle", unit="percent"
    ),
    "community stability": _position(
        f"the stability of {CIRCLE}",
        "stability",
        f"{CIRCLE} changes often",
        f"{CIRCLE} seldom changes",
    ),
    "member stability": _position(
        f"the stability of its place in {CIRCLE}",
        "stability",
        "the borrower often moves between trading circles",
        "the borrower keeps to one trading circle",
    ),
    "tie stability": _position(
        "the stability of its trading relations",
        "stability",
        "the borrower's trading relations are short-lived",
        "the borrower's trading relations seldom change",
    ),
    "{kind} network degree": _similar("the number of similar borrowers"),
    "{kind} network harmonic centrality": _similar("the likeness to other borrowers"),
    "{kind} network community": _similar("the group of similar borrowers"),
}


def network_name(name: str, own: Collection[str]) -> str:
    """A network feature's name in a model, which must differ from those of the `own` features.

    >>> network_name("customers", own=["customers"]), network_name("suppliers", own=["customers"])
    ('network customers', 'suppliers')
    """
    return PREFIX + name if name in own else name


def network_phrase(name: str) -> Phrase | None:
    """The words for a feature of the network or of the factor network, if it is one.

    >>> network_phrase("links in (guarantee)").sentence(2)
    'The number of links (guarantee) to the borrower is 2'
    """
    name = name.removeprefix(PREFIX)
    if parts := parts_of(name):
        return _of_neighbours(*parts)
    name, _, kind = name.partition(" (")
    phrase = recognised(name, RISK, COUNTERPARTIES) or recognised(name, STRUCTURE, "network")
    if phrase and kind:
        subject = phrase.subject.replace("links", f"links ({spoken(kind)}", 1)
        return _tied(subject, phrase.fact, sources=phrase.sources)
    return phrase


def _of_neighbours(reach: str, measure: str, attribute: str | None) -> Phrase:
    """The words for a feature of neighbours.

    >>> _of_neighbours("links in (guarantee)", "typical", "debt_ratio").sentence(0.8)
    'The typical debt ratio of parties linked to it (guarantee) is 0.8'
    """
    way, _, kind = reach.partition(" (")
    who = WHO[way] + (f" ({spoken(kind)}" if kind else "")
    if measure == DEFAULTS:
        return _tied(
            f"the share of {who} that defaulted",
            "circle's risk" if reach == FAR else COUNTERPARTIES,
            f"{{value}} of {who} with a known outcome defaulted",
            unit="percent",
            blank=f"no outcome is known for any of {who}",
            sources=("network",),
        )
    if attribute is None:
        subject = f"the typical number of ties of {who}"
        return _tied(subject, "trading partners", unit="whole", sources=("network",))
    column = spoken(attribute)
    return _tied(
        f"the {measure} {column} of {who}",
        f"counterparties' {column}",
        blank=f"the {column} of {who} is not known",
        sources=("network",),
    )


def counterparty_names(blame: pd.DataFrame) -> pd.Series:
    """Each counterparty in rows of the network's `blame` table, with what it is to the borrower."""
    relation, party = blame["relation"], blame["counterparty"]
    role = ("main " + relation).where(blame["main"], relation)
    kind = relation.str.replace(r" \((source|target)\)$", "", regex=True).str.replace("_", " ")
    trade = relation.isin(["customer", "supplier"])
    return (role + " " + party).where(trade, "linked party " + party + " (" + kind + ")")


def counterparty_sentences(blame: pd.DataFrame, usual_pd: float, churn: bool) -> pd.Series:
    """What is the matter with each counterparty in rows of the network's `blame` table."""
    names = counterparty_names(blame)
    who = names.str[:1].str.upper() + names.str[1:]
    failed, failing = ("left", "leaving") if churn else ("defaulted", "default")
    codes, days = pd.factorize(blame["since"])
    when = np.array([*(f" in {day.month_name()} {day.year}" for day in days), ""])[codes]
    risky = blame["counterparty_pd"] >= RISKY * usual_pd
    ahead = (who + f" is at high risk of {failing}").where(
        risky, "The borrower depends on " + names
    )
    return (who + f" {failed}" + pd.Series(when, who.index, "str")).where(
        blame["in_default"], ahead
    )
