"""A scorecard's reasons as SQL, chosen and worded as `explaining.wording` does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from riskgraph.deployment.card import Card, Characteristic
from riskgraph.deployment.sql_text import NO_NUMBER, NO_TEXT, Query, case, number, rounded, text
from riskgraph.deployment.sql_values import Values
from riskgraph.models.explaining.phrases import VALUE, Phrase, capitalised
from riskgraph.models.explaining.wording import LEAST_REASON, REASONS


@dataclass(frozen=True)
class Speaker:
    """A feature or a counterparty that may give a reason. All but `facts` are SQL.

    Attributes
    ----------
    facts
        The fact that it tells under each condition, of which the first that holds counts.
    sentence, shown, whole
        What it says, the number that stands for `{value}` there, and whether that is rounded.
    """

    added: str
    facts: list[tuple[str, str]]
    sentence: str
    shown: str = NO_NUMBER
    whole: bool = False


def reasons(card: Card, values: Values, added: dict[str, str], rejected: str) -> list[str]:
    """The reasons, strongest first, given what each characteristic `added`."""
    query, speakers = values.query, list(_speakers(card, values, added))
    names = sorted({fact.lower() for each in speakers for _, fact in each.facts})
    facts = [
        query.let(case([(when, str(names.index(f.lower()))) for when, f in each.facts], "0"))
        for each in speakers
    ]
    strengths = _strengths(query, speakers, facts)
    places = []
    for strength, fact in zip(strengths, facts, strict=True):
        ahead = (
            case([(f"{other} > {strength} OR {other} = {strength} AND {its} < {fact}", "1")], "0")
            for other, its in zip(strengths, facts, strict=True)
        )
        place = query.let(" + ".join(ahead))
        counts = f"{strength} >= {LEAST_REASON} OR {place} = 0 AND {strength} > 0 AND {rejected}"
        places.append(query.let(case([(counts, place)], "-1")))
    return [
        _reason(query, speakers, [f"{each} = {at}" for each in places]) for at in range(REASONS)
    ]


def _strengths(query: Query, speakers: list[Speaker], facts: list[str]) -> list[str]:
    """The total of each speaker's fact; -1 unless it is the strongest that tells that fact."""
    told = [{fact.lower() for _, fact in each.facts} for each in speakers]
    totals, beaten = [[each.added] for each in speakers], [list[tuple]() for _ in speakers]
    for one, other in permutations(range(len(speakers)), 2):
        if told[one] & told[other]:
            same, theirs = f"{facts[one]} = {facts[other]}", speakers[other].added
            totals[one].append(case([(same, theirs)], "0"))
            sign = ">=" if other < one else ">"
            beaten[one].append((f"{same} AND {theirs} {sign} {speakers[one].added}", "-1"))
    return [query.let(case(b, " + ".join(total))) for b, total in zip(beaten, totals, strict=True)]


def _reason(query: Query, speakers: list[Speaker], chosen: list[str]) -> str:
    pairs = list(zip(chosen, speakers, strict=True))
    sentence = query.let(case([(when, each.sentence) for when, each in pairs], NO_TEXT))
    shown = query.let(case([(when, each.shown) for when, each in pairs], NO_NUMBER))
    whole = " OR ".join(when for when, each in pairs if each.whole) or "1 = 0"
    figure = query.figure(shown, whole)
    return case([(f"{shown} IS NULL", sentence)], f"REPLACE({sentence}, {text(VALUE)}, {figure})")


def _speakers(card: Card, values: Values, added: dict[str, str]) -> Iterator[Speaker]:
    added, named = dict(added), list(_counterparties(card, values, added))
    for name in card.theirs if named else []:
        added[name] = values.query.let(case([(f"{named[0].added} > 0", "0")], added[name]))
    for each in card.characteristics:
        yield _speaker(each, _shown(card, each, values), added[each.name], values.query)
    yield from named


def _counterparties(card: Card, values: Values, added: dict[str, str]) -> Iterator[Speaker]:
    """Each party's first counterparties, whose shares and sentences go in the table."""
    terms, decider = card.terms, card.model.decider
    if not card.theirs or (blame := terms.network[1]) is None:
        return
    shares, sentences, names = decider.reasoner.counterparties(blame, len(terms.parties))
    total = values.query.let(" + ".join(added[name] for name in card.theirs))
    phrases = decider.reasoner.wording(names, decider.codes).phrases
    for at, (name, phrase) in enumerate(phrases.items()):
        share = values.of(terms.of_party(f"share of {name}", shares[:, at]))
        said = values.of(terms.of_party(name, sentences[:, at]))
        part = values.query.let(case([(f"{total} > 0", f"{total} * {share}")], "0"))
        yield Speaker(
            part, [("1 = 1", phrase.fact)], _saying(phrase.plain, f"COALESCE({said}, '')")
        )


def _shown(card: Card, each: Characteristic, values: Values) -> str:
    """A group shows the borrower's own category, not our name for it."""
    sources = card.model.groupings.sources.get(each.name)
    if not sources:
        return values.of(each.term)
    parts = [values.of(card.terms.category(name)) for name in sources]
    crossed = " || ' / ' || ".join(f"COALESCE({part}, 'blank')" for part in parts)
    return parts[0] if len(parts) == 1 else values.query.let(crossed)


def _speaker(each: Characteristic, value: str, added: str, query: Query) -> Speaker:
    phrase, blank = each.phrase, f"{value} IS NULL"
    facts, fixed = [(blank, phrase.blank_fact)], [(blank, text(capitalised(phrase.blank)))]
    if phrase.unit == "category":
        sentence = case(fixed, _saying(phrase.plain, value))
        return Speaker(added, [*facts, ("1 = 1", phrase.fact)], query.let(sentence))
    if phrase.zero:
        facts.append((f"{value} = 0", phrase.zero[1]))
        fixed.append((f"{value} = 0", text(capitalised(phrase.zero[0]))))
    if phrase.unit in ("number", "whole"):
        cents = query.let(f"{value} * 100")
        coarse = [(f"ABS({value}) >= 100", rounded(value))]
        value = query.let(
            case([*coarse, (f"ABS({value}) >= 0.1", f"({rounded(cents)}) / 100")], value)
        )
    sentence = query.let(case([*fixed, *_by_size(phrase, value)], text(capitalised(phrase.plain))))
    shown = f"ABS({value})" if phrase.signed else value
    if phrase.unit == "percent":
        shown = case([(f"ABS({value}) >= 0.01", rounded(f"(100 * {shown})"))], f"100 * {shown}")
        sentence = f"REPLACE({sentence}, {text(VALUE)}, {text(VALUE + '%')})"
    return Speaker(added, [*facts, ("1 = 1", phrase.fact)], sentence, shown, phrase.unit == "whole")


def _by_size(phrase: Phrase, value: str) -> Iterator[tuple[str, str]]:
    special = text(capitalised(f"{phrase.subject} has the special code {VALUE}"))
    yield from ((f"{value} = {number(code)}", special) for code in phrase.special_codes)
    if usual := (0, 0) if phrase.signed else phrase.usual:
        yield f"{value} < {number(usual[0])}", text(capitalised(phrase.low))
        yield f"{value} > {number(usual[1])}", text(capitalised(phrase.high))


def _saying(sentence: str, value: str) -> str:
    return f"REPLACE({text(capitalised(sentence))}, {text(VALUE)}, {value})"
