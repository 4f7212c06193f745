"""The names of the features that describe a party's neighbours.

Each is a *reach*, which says who counts and for how much, and a measure, as in
"customers: typical leverage".
"""

import re

NEAR, FAR = "neighbours", "second neighbours"
TYPICAL, TIES, DEFAULTS = "typical ", "number of ties", "default share"
ATTRIBUTES, BY_TIE, OUTCOMES = "neighbours' attributes", "attributes by tie", "neighbours' outcomes"
REACHES = rf"{NEAR}|{FAR}|customers|suppliers|links (?:in|out) \(.*?\)"
NAME = re.compile(f"({REACHES}): ({TYPICAL}.*|{TIES}|{DEFAULTS})", re.DOTALL)


def parts_of(name: str) -> tuple[str, str] | None:
    """The reach and the measure of a feature, if it is one of these.

    >>> parts_of("links in (guarantee): typical leverage")
    ('links in (guarantee)', 'typical leverage')
    """
    found = NAME.fullmatch(name)
    return (found[1], found[2]) if found else None


def group_of(name: str) -> str | None:
    """The group of a feature, if it is one of these."""
    if (parts := parts_of(name)) is None:
        return None
    return OUTCOMES if parts[1] == DEFAULTS else ATTRIBUTES if parts[0] in (NEAR, FAR) else BY_TIE
