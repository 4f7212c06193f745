"""A scorecard as one SELECT from the table `applications`."""

from collections.abc import Iterator

import numpy as np

from riskgraph.deployment.card import PARTY_ID, Card, Characteristic
from riskgraph.deployment.sql_reasons import reasons
from riskgraph.deployment.sql_text import (
    NO_TEXT,
    Query,
    as_text,
    case,
    double,
    listed,
    number,
    quoted,
    text,
)
from riskgraph.deployment.sql_values import Values
from riskgraph.models.explaining.phrases import capitalised
from riskgraph.models.explaining.referral import limits
from riskgraph.pipeline.columns import arrays, frame_of
from riskgraph.pipeline.overrides import with_overrides

ROW_NUMBER = as_text("ROW_NUMBER() OVER ()")


def scorecard_sql(card: Card, parties: str) -> str:
    """The query. If it reads features of the book, it joins the table named `parties`."""
    query, decider = Query("applications AS a"), card.model.decider
    values = Values(query, card.terms)
    loan, borrower = values.id("id"), values.id("borrower") or values.id("id")
    added = {each.name: query.let(_added(each, values)) for each in card.characteristics}
    log_odds = query.let(" + ".join([double(number(card.intercept)), *added.values()]))
    chance = query.let(f"1 / (1 + EXP(-1 * {log_odds}))")
    rejected, grades = f"{chance} >= {number(decider.cutoff)}", decider.grades
    bands = zip(grades.bounds[:-1], grades.names, strict=False)
    grade = case(
        [(f"{chance} < {number(top)}", text(name)) for top, name in bands], text(grades.names[-1])
    )
    referral = query.let(case(_referrals(card, values), NO_TEXT))
    columns = [
        ("loan_id", query.read(loan or ROW_NUMBER)),
        ("borrower_id", query.read(borrower or f"'application ' || {ROW_NUMBER}")),
        ("points", f"{number(card.at_even_odds)} - {number(card.per_log_odds)} * {log_odds}"),
        ("pd", chance),
        (
            "decision",
            case([(f"{referral} IS NOT NULL", "'refer'"), (rejected, "'reject'")], "'accept'"),
        ),
        ("grade", _overridden(card, values, grade)),
        *(
            (f"reason_{at}", why)
            for at, why in enumerate(reasons(card, values, added, rejected), 1)
        ),
        ("referral", referral),
        ("model", text(card.model.stamp["model"])),
    ]
    if card.terms.table:
        party = as_text(f"p.{PARTY_ID}")
        query.source += f" LEFT JOIN {quoted(parties)} AS p ON {party} = {borrower or 'NULL'}"
    return query.select(columns) + "\n"


def _added(each: Characteristic, values: Values) -> str:
    value = values.of(each.term)
    branches = [(f"{value} IS NULL", number(each.blank))]
    before = None
    for edge, added in each.below:
        # The bin of a special code ends at the next double, which not every engine can spell.
        alone = before is not None and edge == np.nextafter(before, np.inf)
        top = f"<= {number(before)}" if alone and before is not None else f"< {number(edge)}"
        branches.append((f"{value} {top}", number(added)))
        before = edge
    branches += [(f"{value} IN {listed(names)}", number(added)) for names, added in each.categories]
    return double(case(branches, number(each.rest)))


def _referrals(card: Card, values: Values) -> Iterator[tuple[str, str]]:
    """Each cause of a referral: its condition and its sentence."""
    model, terms = card.model, card.terms
    if (familiar := model.familiar) is None:
        return
    if len(model.known.defaults) and any(causes := model.known.in_default(terms.rows)):
        cause = values.of(terms.of_party("referral", causes))
        yield f"{cause} IS NOT NULL", cause
    phrases = model.decider.reasoner.phrases
    for name, ends in familiar.ranges.items():
        value, (low, high) = values.of(terms.of(name)), map(number, limits(ends, familiar.reach))
        ordinary = "".join(
            f" AND {value} <> {number(c)}" for c in familiar.special_codes.get(name, [])
        )
        cause = f"{capitalised(phrases[name].subject)} is far outside the range of training"
        yield f"({value} < {low} OR {value} > {high}){ordinary}", text(cause)
    for name, seen in familiar.categories.items():
        cause = f"{capitalised(phrases[name].subject)} was never seen in training"
        value = values.of(terms.of(name))
        yield f"{value} NOT IN {listed(seen)}" if seen else f"{value} IS NOT NULL", text(cause)
    for name in familiar.filled:
        cause = f"{phrases[name].sentence(None)}, which never happened in training"
        yield f"{values.of(terms.of(name))} IS NULL", text(cause)


def _overridden(card: Card, values: Values, grade: str) -> str:
    """The grade, unless a credit officer has put another in its place for the borrower."""
    model, parties = card.model, card.terms.parties
    if model.form.settings.overrides is None:
        return grade
    blank = frame_of(
        {"loan_id": parties, "borrower_id": parties, "grade": np.full(len(parties), None)}
    )
    given = arrays(with_overrides(blank, model.known.shown, model.form.settings, True))["grade"]
    return f"COALESCE({values.of(card.terms.of_party('grade by override', given))}, {grade})"
