"""Recognise the columns that measure arrears, more of which must never lower the pd."""

import re

ARREARS = re.compile(
    r"delinq|\bdelq|\bdlq|arrear|past ?due|\bdpd|overdue|derog|\blate\b|\bmissed\b"
    r"|\bdefault(s|ed)\b|charge[d ]*off|writ(e|ten) ?off|bankruptc|\bbounced\b"
)
# The days from a due date to a payment, which a history table gives by itself.
DAYS_LATE = re.compile(r"days from .*due.* to .*pa(id|y)")
TIME_SINCE = re.compile(r"since|\bago\b|recency")
# "Never late" and "share not overdue" count the opposite, and a date counts nothing.
SOMETHING_ELSE = re.compile(r"\b(never|not|non|without|free|date|year of)\b|\bno\b(?! of)")


def arrears_direction(name: str) -> str | None:
    """The way in which the pd must go with a column so named; None if it is not about arrears.

    A table's name before a colon says nothing about the column.

    >>> [arrears_direction(name) for name in ("delinq_2yrs", "NumberOfTimes90DaysLate", "latest")]
    ['ascending', 'ascending', None]
    >>> arrears_direction("mths_since_last_delinq"), arrears_direction("PercentNeverLate")
    ('descending', None)
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(": ")[2])
    words = " ".join(re.findall("[a-z]+", spaced.lower()))
    if DAYS_LATE.search(words):
        return "ascending"
    if not ARREARS.search(words) or SOMETHING_ELSE.search(words):
        return None
    return "descending" if TIME_SINCE.search(words) else "ascending"
