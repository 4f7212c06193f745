"""Which column tells how a loan ended, and which of its values are defaults."""

import re
from dataclasses import dataclass, field

import pandas as pd

from riskgraph.intake.draft.profiles import Field, Profile, words

# These patterns are searched for in the words of a column's name or of a value.
FAILED = (
    r"bad|defaults?|default(ed|er)|dflt|charged? ?offs?|chg ?off|writ(e|ten) ?offs?|bankrupt(cy)?"
    r"|insolven(t|cy)|unpaid|(not|non) ?(fully )?(re)?paid|non ?performing|np[la]|failed"
    r"|foreclos\w+|repossess\w+"
)
REPAID = r"good|(re|pre|fully)?paid( ?(off|in full))?|pif|settled|redeemed|rdmd"
NEGATED = rf"\b(no|non|not|never) ?({FAILED}|risk|delinquent)\b"
BAD_NAME = rf"\b({FAILED}|dlq\w*|delinquent|risk flag|is ?(bad|default))\b"
GOOD_NAME = rf"^(is |loan )?(fully )?({REPAID})( loan| flag)?$|{NEGATED}"
# A name with one of these words tells of the applicant's past, or of something to do with default.
NOT_THE_OUTCOME = (
    r"\b(prev\w*|prior|past|earlier|hist\w*|file|ever|last|before|bureau|rec|records?|num\w*|count"
    r"|cnt|times|accts|amount|prob\w*|rate|reason|mths|since)\b"
)
BAD_VALUE = rf"\b({FAILED}|loss|collections?|reo|ndft|dtcr|dadb|high risk|risky)\b|^risk$"
GOOD_VALUE = rf"\b({REPAID}|closed|completed|matured|low risk)\b"
IN_ORDER = r"\b(current|performing|perf|active|open|live|ok|up to date|on time|regular)\b"
UNDER_WAY = (
    r"\b(late|arre\w*|past ?due|overdue|dpd|delinquent|grace|issued|cancell?ed|progress|part\w*)\b"
)
# These match a whole name, as in `Field.is_named`.
TARGET = "(target|label|class|y|response|outcome|gb|goodbad)(flag|ind|label|variable|var)?"
STATUS = (
    "(loan|account|mis|credit|repayment|contract|final|current|risk)*"
    "(status|state|outcome|performance|condition|result|risk)(code|flag)?|creditability"
)
YES, NO = {"1", "1.0", "true", "yes", "y", "t"}, {"0", "0.0", "false", "no", "n", "f"}
MOST_LEVELS = 20
# Of two codes the higher is taken for a default only up to this share of the loans. Where it is
# the commoner one, the column may as well mean "repaid" or "approved".
RARE, BALANCED = 0.35, 0.55


@dataclass(frozen=True)
class OutcomeValues:
    """A column's values, sorted. `bad` is empty if they do not tell; `doubt` is what to check."""

    bad: list[str] = field(default_factory=list)
    good: list[str] = field(default_factory=list)
    doubt: str = ""

    def labels(self, found: Field) -> pd.Series:
        """1 for bad, 0 for good, and missing for any other value."""
        return found.texts.map(dict.fromkeys(self.bad, 1.0) | dict.fromkeys(self.good, 0.0))


def find_outcome(profile: Profile) -> Field | None:
    """The likeliest column; of equals the last, where outcomes usually stand."""
    best = max(reversed(profile.free), key=likeness, default=None)
    if best and likeness(best):
        return best
    last = profile.fields[-1]
    coded = last.is_unnamed and len(last.levels) == 2 and last.kind == "number"
    return last if coded and last.name not in profile.used else None


def likeness(found: Field) -> int:
    """How much a column looks like an outcome, by its name and its values; 0 for not at all."""
    if not 2 <= len(found.levels) <= MOST_LEVELS or found.kind == "time":
        return 0
    if re.search(NOT_THE_OUTCOME, words(found.name)):
        return 0
    two = len(found.levels) == 2
    meanings = [_meaning(level) for level in found.levels]
    worded = bool({"bad", "good"} & {*meanings}) and meanings.count("") <= len(meanings) / 2
    if names_default(found) or re.search(GOOD_NAME, words(found.name)):
        name = 6 if two or worded else 0
    elif found.is_named(TARGET):
        name = 5 if two or worded else 1
    elif found.is_named(STATUS):
        name = 4 if two or worded else 1
    else:
        name = 0
    both = {"bad", "good"} <= {*meanings} and worded
    return name + (3 if both and (name or two) else both)


def names_default(found: Field) -> bool:
    name = words(found.name)
    return bool(re.search(BAD_NAME, name)) and not re.search(NEGATED, name)


def is_flag(found: Field) -> bool:
    return set(found.levels.str.lower()) <= YES | NO


def sort_outcomes(found: Field) -> OutcomeValues:
    """Sort values by their words or, if they are two codes, by the column's name and their shares.

    Codes such as A, B and C are never guessed at.
    """
    if len(found.levels) == 2 and (is_flag(found) or found.kind == "number"):
        return _sort_codes(found)
    bad, good, in_order, unknown = (
        [level for level in sorted(found.levels) if _meaning(level) == meaning]
        for meaning in ("bad", "good", "in order", "")
    )
    if bad and not good and in_order:
        return OutcomeValues(bad, in_order, "no value says repaid, so loans in order count as good")
    if not bad and len(found.levels) == 2 and (good or in_order):
        late = [level for level in found.levels if words(level) == "delinquent"]
        return OutcomeValues(late, good or in_order, "that these are your defaults" * bool(late))
    return OutcomeValues(bad, good, "that no other value ends a loan" * bool(unknown))


def _sort_codes(found: Field) -> OutcomeValues:
    if is_flag(found):
        low, high = sorted(found.levels, key=lambda level: level.lower() in YES)
    else:
        low, high = sorted(found.levels, key=lambda level: pd.to_numeric(level, errors="coerce"))
    name = words(found.name)
    both_ways = re.search(r"\bgood\b", name) and re.search(r"\bbad\b", name)
    if is_flag(found) and names_default(found) and not both_ways:
        return OutcomeValues([high], [low])
    if is_flag(found) and re.search(GOOD_NAME, name):
        return OutcomeValues([low], [high])
    share = (found.texts == high).sum() / found.texts.count()
    usual = is_flag(found) and found.is_named("target|label|y")
    if share <= (BALANCED if usual else RARE):
        return OutcomeValues([high], [low], f"that {high} ({share:.0%} of rows) means a default")
    return OutcomeValues()


def _meaning(level: str) -> str:
    """What a value says of a loan: "bad", "good", "in order", "under way", or "" if unknown.

    >>> [_meaning(v) for v in ("P I F", "COLLECTION", "Current", "Past Due (>120 days)", "B")]
    ['good', 'bad', 'in order', 'bad', '']
    """
    said = words(level)
    if re.search(NEGATED, said):
        return "good"
    days = re.search(r"\d+", said) if re.search(r"\b(days?|dpd)\b", said) else None
    if re.search(BAD_VALUE, said) or (days and int(days[0]) >= 90):
        return "bad"
    kinds = {"under way": UNDER_WAY, "in order": IN_ORDER, "good": GOOD_VALUE}
    return next((kind for kind, pattern in kinds.items() if re.search(pattern, said)), "")
