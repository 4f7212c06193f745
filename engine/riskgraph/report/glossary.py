"""The meaning of each term, for the report. docs/glossary.md holds the same entries."""

import re

TERMS = {
    "application model": "The model that scores a loan from what was known at its opening.",
    "cascade": "The learned model of how failures pass along edges: each party may fail by "
    "itself, and each failure gets one chance to bring down each neighbour.",
    "cascade pd": "The chance of default from a row's prior and its contagion together. It is a "
    "feature of the model, and not the final pd.",
    "combination": "A difference or ratio of two features that the ensemble found and validated.",
    "community": "A group of parties that trade more with each other than with the rest.",
    "connected clients": "Borrowers that count as one risk, being joined by control, a guarantee "
    "or dependence on one payer.",
    "contagion": "The chance that a party is brought down by the failure of others.",
    "cutoff": "The pd from which a loan is rejected, or a party flagged for churn.",
    "derived column": "A feature that `[derived]` works out from a loan's and its borrower's "
    "columns.",
    "ecl": "Expected credit loss: the discounted pd \N{MULTIPLICATION SIGN} exposure "
    "\N{MULTIPLICATION SIGN} lgd of the next 12 months "
    "in stage 1, and of the loan's life otherwise.",
    "edge": "A tie as the network uses it. Communities use the ties that pass the edge rule. In "
    "the cascade a tie makes two edges, since either end's failure can hurt the other.",
    "edge rule": "The learned floors, such as on months with a payment, that a tie must pass to "
    "count towards communities. Links always pass.",
    "hazard": "Risk on a scale where separate causes add up. A hazard h is a chance of 1 - "
    "exp(-h). In a lifetime curve, the chance of an exit in a month for a loan that "
    "is there at its start.",
    "horizon": "The time within which a default counts: 12 months unless set otherwise.",
    "layer": "A named set of features, such as the loan's terms, whose importance is summed.",
    "link": "A tie that is stated rather than paid, such as a guarantee or a shareholding.",
    "monitoring model": "The model that scores an open loan from all that is known today.",
    "party": "A firm or person in the network, whether a borrower or not.",
    "pd": "Probability of default: the chance that a loan defaults within the horizon.",
    "position": "The loans that are open on a date, those in default included, each with its "
    "balance, arrears and status.",
    "prior": "A party's chance of failing by itself, before contagion. A borrower's comes from "
    "its own features; any other party has the book's default rate.",
    "refer": "The decision on an application that the model should not answer, such as one "
    "unlike any in training. A person decides it.",
    "snapshot": "The book and its network as they were known at the end of one day.",
    "stability": "Of a community, the overlap of its members with the closest community of the "
    "period before. Of a payment tie, what was paid in the window's weaker half over its "
    "stronger half. Both run from 0 to 1.",
    "stage": "Under IFRS 9: 3 in default, 2 once the risk has risen much since the opening, "
    "and otherwise 1.",
    "stand-in": "A feature of the model from which a protected group can be guessed.",
    "sub-feature": "One bin of a feature: a range of its values, or a group of its categories.",
    "tie": "Two parties with a payment between them within the window, or a link in force.",
    "vintage": "The loans opened in one month, quarter or year.",
    "window": "The months before a snapshot over which payments are summed: 12 unless set "
    "otherwise.",
    "young": "Of a loan or row: its horizon has not passed. Of a book: most of its loans are "
    "young.",
}


def terms_in(text: str) -> dict[str, str]:
    """The entries for the terms in `text`, and for the terms in those entries."""
    text += " ".join(["", *(TERMS[term] for term in _mentioned(text))])
    return {term: TERMS[term] for term in _mentioned(text)}


def _mentioned(text: str) -> list[str]:
    words = " ".join(["", *re.findall(r"[a-z-]+", text.lower()), ""])
    plurals = {term: re.sub("y$", "ie", term) + "s" for term in TERMS}
    return [term for term in TERMS if f" {term} " in words or f" {plurals[term]} " in words]
