"""Which column tells how a loan ended, and which of its values are defaults."""

import re
from dataclasses import dataclass

from riskgraph.intake.draft.profiles import Field, Profile

STRONG = "(is|has|loan)?(default|defaulted|bad|goodbad|bankrupt|chargedoff|failed)(flag|ind|12m)?"
WEAK = ".*(outcome|performance|default|dlq).*|(loan)?(status|state)|target|label|class|y"
FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n"}
BAD = r"\b(bad|default(ed)?|charged?[ -]?off|writ(e|ten)[ -]?off|bankrupt|unpaid|loss|failed)\b"
GOOD = r"\b(good|paid|repaid|settled|closed|completed|matured|(no|non|not)[ -]?default(ed)?)\b"
MOST_LEVELS = 12
RARE = 0.15


@dataclass(frozen=True)
class OutcomeValues:
    """A column's values, sorted into outcomes; `guessed` if their words did not tell."""

    bad: list[str]
    good: list[str]
    running: list[str]
    guessed: bool


def find_outcome(profile: Profile) -> Field | None:
    best = max(profile.free, key=likeness, default=None)
    return best if best and likeness(best) else None


def likeness(found: Field) -> int:
    """How much a column looks like an outcome, by its name and its values; 0 for not at all."""
    if not 2 <= len(found.levels) <= MOST_LEVELS or found.kind == "time":
        return 0
    name = 4 if found.is_named(STRONG) else 2 if found.is_named(WEAK) else 0
    worded = all(_worded(found)) * (3 if name or len(found.levels) == 2 else 1)
    return name + worded + (name > 0 and is_flag(found))


def is_flag(found: Field) -> bool:
    return set(found.levels.str.lower()) <= FLAGS


def sort_outcomes(found: Field, opened: Field | None) -> OutcomeValues:
    """Sort values by their wording or else guess: rare ones are bad, the newest is running."""
    bad, good = _worded(found)
    guessed = not (bad and good)
    if not bad:
        shares = found.texts.value_counts(normalize=True).drop(good)
        bad = sorted(shares.index[shares < RARE]) or list(shares.index[-1:])
        bad = bad if len(bad) < len(found.levels) else bad[-1:]
    if not good:
        good = sorted(set(found.levels) - set(bad))
        if len(good) > 1 and opened and opened.times is not None:
            good.remove(opened.times.groupby(found.texts).median()[good].idxmax())
    return OutcomeValues(bad, good, sorted(set(found.levels) - {*bad, *good}), guessed)


def _worded(found: Field) -> tuple[list[str], list[str]]:
    words = {level: level.lower().replace("_", " ") for level in sorted(found.levels)}
    negated = {level for level, word in words.items() if re.search(r"\bno[nt]?[ -]?paid", word)}
    good = [
        level for level, word in words.items() if re.search(GOOD, word) and level not in negated
    ]
    bad = [level for level, word in words.items() if re.search(BAD, word) or level in negated]
    bad = [level for level in bad if not re.match("no[nt]?[ -]?default", words[level])]
    return bad, [level for level in good if level not in bad]
