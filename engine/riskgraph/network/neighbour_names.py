"""The names of the features that describe a party's neighbours.

Each is a *reach*, which says who counts and for how much, a measure, and the attribute that is
measured, if any, as in "customers: typical leverage".
"""

import re
from typing import NamedTuple

NEAR, CLOSE, FAR = "neighbours", "close neighbours", "second neighbours"
TYPICAL, HIGHEST, LOWEST = "typical", "highest", "lowest"
TIES, DEFAULTS = "number of ties", "default share"
ATTRIBUTES, BY_TIE, OUTCOMES = "neighbours' attributes", "attributes by tie", "neighbours' outcomes"
REACHES = rf"{NEAR}|{CLOSE}|{FAR}|customers|suppliers|links (?:in|out) \(.*?\)"
NAME = re.compile(f"({REACHES}): (?:({TYPICAL}|{HIGHEST}|{LOWEST}) (.*)|({TIES}|{DEFAULTS}))", re.S)


class Parts(NamedTuple):
    reach: str
    measure: str
    attribute: str | None


def parts_of(name: str) -> Parts | None:
    """The parts of a feature's name, if it is one of these.

    >>> parts_of("links in (guarantee): typical leverage")
    Parts(reach='links in (guarantee)', measure='typical', attribute='leverage')
    """
    found = NAME.fullmatch(name)
    return Parts(found[1], found[2] or found[4], found[3]) if found else None


def group_of(name: str) -> str | None:
    """The group of a feature, if it is one of these."""
    if (parts := parts_of(name)) is None:
        return None
    if parts.measure == DEFAULTS:
        return OUTCOMES
    return ATTRIBUTES if parts.reach in (NEAR, CLOSE, FAR) else BY_TIE
