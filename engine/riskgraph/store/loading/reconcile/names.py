"""What the names of two files say of which is newer."""

import re
from dataclasses import dataclass
from functools import cache

MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])
TOKEN = re.compile(rf"\d+|(?<![a-z])(?:{_MONTH})(?![a-z])")
YEAR = r"(?:19|20)\d\d"
# Digits without separators, and the parts that they stand for.
COMPACT = [
    rf"({YEAR})(0\d|1[0-2])([0-3]\d)(\d{{4,6}})?",
    rf"([0-3]\d)([0-3]\d)({YEAR})",
    rf"({YEAR})(0\d|1[0-2])",
    rf"(0\d|1[0-2])({YEAR})",
]


@dataclass(frozen=True)
class Stamp:
    """The date or numbers in a name.

    Attributes:
        family: The rest of the name, which the exports of one source share.
        readings: Its numbers with the weightiest first, for each order that they may be in.
        dated: Whether they hold a year, so that they compare with another family's.
        month: A month that is named without its year.
    """

    family: str
    readings: dict[str, tuple[int, ...]]
    dated: bool = False
    month: int | None = None


@cache
def stamp_of(name: str) -> Stamp:
    name = re.sub(r"(\.[a-z]\w*)+$", "", name.lower())
    family = re.sub(r"[\W_]+", "", TOKEN.sub("", name))
    parts = [part for token in TOKEN.findall(name) for part in _parts(token)]
    month = next((_month(part) for part in parts if not part.isdigit()), None)
    digits = [part for part in parts if part.isdigit()]
    numbers = [int(part) for part in digits]
    place = next((i for i, part in enumerate(digits) if re.fullmatch(YEAR, part)), None)
    if place is None:
        return Stamp(family, _short_readings(digits), month=month)
    year, before, after = numbers[place], numbers[:place], numbers[place + 1 :]
    if month is None and len(before) == 2 and not after:
        orders = {"dmy": before[::-1], "mdy": before}
        fitting = {order: (year, *rest) for order, rest in orders.items() if rest[0] <= 12}
        return Stamp(family, fitting, dated=True)
    rest = [month, *before, *after] if month else [*after, *before]
    return Stamp(family, dict.fromkeys(["dmy", "mdy"], (year, *rest)), dated=True)


def _short_readings(digits: list[str]) -> dict[str, tuple[int, ...]]:
    """Numbers without a full year: as they stand, and as 31-03-24 or 0324 if they can be dates."""
    readings = {"plain": tuple(map(int, digits))}
    if len(digits) == 1 and len(digits[0]) in (4, 6):
        digits = re.findall("..", digits[0])
    if len(digits) in (2, 3) and all(len(part) <= 2 for part in digits):
        *start, year = map(int, digits)
        for order, (month, *day) in {"dmy": start[::-1], "mdy": start}.items():
            if 1 <= month <= 12 and all(1 <= each <= 31 for each in day):
                readings[order] = (year, month, *day)
        if len(start) == 1 and 1 <= year <= 12:
            readings["dm"] = (year, *start)
    return readings


def first_month(months: set[int]) -> int | None:
    """The month after the one longest gap in these, if that is over three months.

    >>> first_month({12, 1, 2}), first_month({*range(1, 9)}), first_month({3, 6, 9, 12})
    (12, 1, None)
    """
    gaps = {month: min((month - other - 1) % 12 + 1 for other in months) for month in months}
    starts = [month for month in months if gaps[month] == max(4, *gaps.values())]
    return starts[0] if len(starts) == 1 else None


def by_name(first: str, second: str, start: int | None = None) -> int:
    """1 if the first name is the later, -1 if the second is, and 0 if they do not say.

    Months without a year are counted from the month `start`.

    >>> by_name("loans_10.csv", "loans_9.csv"), by_name("loans_dec.csv", "loans_jan.csv", 12)
    (1, -1)
    >>> by_name("31-03-2024.csv", "01-04-2024.csv"), by_name("north.csv", "south.csv")
    (-1, 0)
    """
    mine, theirs = stamp_of(first), stamp_of(second)
    if mine.dated != theirs.dated or not (mine.dated or mine.family == theirs.family):
        return 0
    if mine.month and theirs.month and mine.month != theirs.month:
        if start is None:
            return 0
        return 1 if (mine.month - start) % 12 > (theirs.month - start) % 12 else -1
    pairs = [(mine.readings[o], theirs.readings[o]) for o in mine.readings if o in theirs.readings]
    verdicts = {(one > other) - (one < other) for one, other in pairs if one and other}
    return verdicts.pop() if len(verdicts) == 1 else 0


def _parts(token: str) -> list[str]:
    found = next(filter(None, (re.fullmatch(pattern, token) for pattern in COMPACT)), None)
    return [part for part in found.groups() if part] if found else [token]


def _month(word: str) -> int:
    return [month[:3] for month in MONTHS].index(word[:3]) + 1
