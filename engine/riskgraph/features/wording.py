"""The borrower's own features in the lender's words.

Features' names are the keys of saved models and never change, so each is recognised by its name.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from riskgraph.features.attributes import ages_stand_still
from riskgraph.intake.expressions import columns_of, parse
from riskgraph.intake.settings import Settings
from riskgraph.models.explaining.phrases import Phrase, Unit

# By the pattern of a feature's name. A `{word}` in a pattern stands for the same in its phrase.
Phrases = dict[str, Phrase]
Words = dict[str, Any]

LAST = "in the last {n} months"
ANY_LOAN = "on one of the borrower's loans"
HAS_LOANS = ("the borrower already has loans on record", "other loans")


def _time(subject: str, fact: str, unit: str, **others: Any) -> Phrase:
    ends: Words = {"low": f"{subject} is short ({{value}} {unit})"}
    ends |= {"high": f"{subject} is long ({{value}} {unit})"}
    phrase = Phrase.of(subject, fact, f"{subject} is {{value}} {unit}", **ends | others)
    digits: Unit = "number" if unit == "years" else "whole"
    return replace(phrase, subject=f"{subject}, in {unit}", unit=digits)


def _change(subject: str, fact: str, when: str, **others: Any) -> Phrase:
    """The phrase of a feature that says how far `subject` rose or fell."""
    words: Words = {
        "low": f"{subject} fell by {{value}} {when}",
        "high": f"{subject} rose by {{value}} {when}",
    }
    unchanged = f"{subject} did not change {when}"
    return replace(
        Phrase.of(f"the change in {subject}", fact, unchanged, **words | others), signed=True
    )


ATTRIBUTES: Phrases = {
    "years since {column}": _time(
        "the time since {column}", "{column}", "years", blank="{column} is not given"
    ),
    "{column} is filled": Phrase.of(
        "whether {column} is given",
        "{column}",
        "{column} is given",
        low="{column} is not given",
        usual=(0.5, 0.5),
    ),
    "months on book": _time("the time since the loan was opened", "age of the loan", "months"),
    # It is counted no further than the horizon.
    "months to maturity": Phrase.of(
        "the months left to run, up to the horizon",
        "time left",
        "the loan has at least {value} months left to run",
        blank="the loan is past its maturity, or has no term",
    ),
    "opened on day {n} to {m} of the month": Phrase.of(
        "whether the loan dates from day {n} to {m} of a month",
        says="the loan dates from day {n} to {m} of a month",
        low="the loan does not date from day {n} to {m} of a month",
        blank="the loan has no opening date",
        usual=(0.5, 0.5),
    ),
}

FIRST_LOAN: Words = {"blank": "the borrower has had no other loan", "blank_fact": "other loans"}
_earlier: Callable[..., Phrase] = partial(Phrase.of, **FIRST_LOAN)
EARLIER_LOANS: Phrases = {
    "earlier loans": _earlier("the number of earlier loans", "other loans"),
    "earlier loans in the last year": _earlier(
        "the number of other loans taken in the last year", "other loans"
    ),
    "earlier loans still open": _earlier("the number of other open loans", "other loans"),
    "days since the first loan": _time(
        "the time since the first loan", "other loans", "days", **FIRST_LOAN
    ),
    "days since the previous loan": _time(
        "the time since the previous loan", "other loans", "days", **FIRST_LOAN
    ),
    "earlier loans that defaulted": _earlier(
        "the number of earlier loans that defaulted",
        "earlier defaults",
        "{value} of the borrower's other loans defaulted",
        zero=HAS_LOANS,
    ),
    "earlier loans ended without default": _earlier(
        "the number of earlier loans repaid", "other loans"
    ),
    "{column} against the previous loan": _earlier(
        "{column} against the previous loan",
        "{column}",
        "{column} is {value} times that of the previous loan",
        blank="there is no earlier {column} to compare with",
    ),
    "{column} of earlier loans still open": _earlier(
        "the total {column} of other open loans", "other loans"
    ),
}

# For a running loan whose ages are those of its opening.
AT_OPENING: Phrases = {
    "years since {column}": _time(
        "the time from {column} to the loan", "{column}", "years", blank="{column} is not given"
    ),
    **{
        f"days since the {which} loan": _time(
            f"the time from the {which} loan to this one", "other loans", "days", **FIRST_LOAN
        )
        for which in ("first", "previous")
    },
}

NO_RECORD: Words = {"blank": "there is no recent record in {table}", "blank_fact": "{table}"}
NO_VALUE: Words = {"blank": "there is no recent {column} on record", "blank_fact": "{table}"}
NO_EARLIER: Words = NO_VALUE | {"blank": "there is no earlier {column} to compare with"}
_recorded: Callable[..., Phrase] = partial(Phrase.of, fact="{column}", **NO_VALUE)
HISTORY: Phrases = {
    "days since the latest record": _time(
        "the time since the latest record in {table}", "{table}", "days", **NO_RECORD
    ),
    "overdue": Phrase.of(
        "whether a record in {table} is overdue",
        "{table}",
        "the next record in {table} is overdue",
        low="no record in {table} is overdue",
        usual=(0.5, 0.5),
        **NO_RECORD,
    ),
    "records": Phrase.of("the number of records in {table}", "{table}", **NO_RECORD),
    "records in {n} months": Phrase.of(
        f"the number of records in {{table}} {LAST}", "{table}", **NO_RECORD
    ),
    "highest {column} on any of the borrower's loans, latest": _recorded(
        "the highest {column} on the borrower's loans",
        says=f"{{column}} is {{value}} {ANY_LOAN}",
        low="{column} is low on all the borrower's loans ({value} at most)",
        high=f"{{column}} is high ({{value}}) {ANY_LOAN}",
        zero=HAS_LOANS,
    ),
    "highest {column} on any of the borrower's loans, in {n} months": _recorded(
        f"the highest {{column}} on the borrower's loans {LAST}",
        says=f"{{column}} reached {{value}} {ANY_LOAN} {LAST}",
        low=f"{{column}} stayed low on all the borrower's loans {LAST} ({{value}} at most)",
        zero=HAS_LOANS,
    ),
    "highest {column} in {n} months": _recorded(
        f"the highest {{column}} {LAST}",
        says=f"{{column}} reached {{value}} {LAST}",
        low=f"{{column}} stayed low {LAST} ({{value}} at most)",
    ),
    "lowest {column} in {n} months": _recorded(
        f"the lowest {{column}} {LAST}",
        says=f"{{column}} was as low as {{value}} {LAST}",
        high=f"{{column}} stayed high {LAST} ({{value}} at least)",
    ),
    "mean {column} in {n} months": _recorded(
        f"the average {{column}} {LAST}",
        says=f"{{column}} averaged {{value}} {LAST}",
        low=f"{{column}} was low {LAST} ({{value}} on average)",
        high=f"{{column}} was high {LAST} ({{value}} on average)",
    ),
    **{
        f"{summary} days from {{start}} to {{column}}": _time(
            f"the {word} time from {{start}} to {{column}}", "{column}", "days", **NO_VALUE
        )
        for summary, word in {
            "latest": "latest",
            "lowest": "shortest",
            "highest": "longest",
            "mean": "average",
        }.items()
    },
    "latest {column}": _recorded("{column}"),
    "previous {column}": Phrase.of("{column} in the record before", "{column}", **NO_EARLIER),
    "change in {column}": _change("{column}", "{column}", "since the record before", **NO_EARLIER),
}

NO_EVENT: Words = {"blank": "no {table} are on record", "blank_fact": "{table}"}
EVENTS: Phrases = {
    ": days since the last": _time(
        "the time since the latest of the {table}", "{table}", "days", **NO_EVENT
    ),
    **{
        f": {summary} {{column}}": Phrase.of(
            f"the {word} {{column}} of the {{table}}",
            "{table} {column}",
            blank="no {table} with {column} are on record",
            blank_fact="{table}",
        )
        for summary, word in {
            "lowest": "lowest",
            "highest": "highest",
            "mean": "average",
            "total": "total",
        }.items()
    },
    **{
        f" {which}": Phrase.of(f"the number of {{table}} {which}", "{table}", **NO_EVENT)
        for which in ("on record", "in the last {period}", "with {kind}")
    },
}

NO_LEDGER: Words = {"blank": "the account has too little recent history", "blank_fact": "no ledger"}
_account: Callable[..., Phrase] = partial(Phrase.of, **NO_LEDGER)
LEDGER: Phrases = {
    "days since the last transaction": _time(
        "the time since the last transaction", "activity", "days", **NO_LEDGER
    ),
    "monthly debits over {n} months": _account(f"the number of debits a month {LAST}", "activity"),
    "monthly {flow} over {n} months": _account(f"the account's monthly {{flow}} {LAST}", "{flow}"),
    "outflow against inflow over {n} months": _account(
        f"the account's outflow against its inflow {LAST}",
        "spending",
        f"the account paid out {{value}} of its inflow {LAST}",
        unit="percent",
    ),
    "trend of {flow}": _change(
        "the account's {flow}", "{flow}", "a month in the last year", unit="percent", **NO_LEDGER
    ),
    "volatility of {flow}": _account(
        "the variation in the account's {flow}",
        "volatility",
        "the account's {flow} varies by {value} from month to month",
        unit="percent",
    ),
    "latest balance": _account("the account's balance", "account balance"),
    "lowest balance on record": _account(
        "the account's lowest balance on record", "account balance"
    ),
    "lowest balance in {n} months": _account(
        f"the account's lowest balance {LAST}", "account balance"
    ),
    "mean balance over {n} months": _account(
        f"the account's average balance {LAST}", "account balance"
    ),
    "days overdrawn in {n} months": _account(
        f"the number of days overdrawn {LAST}", "account balance"
    ),
}

SERIES: Phrases = {
    "latest {column}": Phrase.of("{column}", says="{column} stands at {value}", **NO_VALUE),
    "{column} against its {n}-day median": Phrase.of(
        "{column} against its usual level",
        "{column}",
        "{column} stands at {value} of its usual level in the last {n} days",
        blank="there is no recent {column} on record",
        unit="percent",
    ),
}


def own_phrase(name: str, settings: Settings) -> Phrase:
    """The words for a measured feature. Any that is not recognised is a column of the lender's.

    >>> settings = Settings(loans={"file": "a"}, history=[dict(name="tape", file="b", date="d")])
    >>> own_phrase("tape: highest days_late in 3 months", settings).sentence(30)
    'Days late reached 30 in the last 3 months'
    """
    if name in settings.derived:
        read = columns_of(parse(settings.derived[name]))
        plain = [column.removeprefix("borrower ") for column in read]
        return replace(Phrase.of_column(name), sources=(name, *read, *plain))
    # `measure` puts the family before a name that is taken.
    bare = re.sub("^(account behaviour|earlier loans|economy|events|history|loan): ", "", name)
    for table, prefix, phrases in _families(settings):
        for spelling in (name, bare):
            rest = spelling.removeprefix(prefix)
            if spelling.startswith(prefix) and (phrase := recognised(rest, phrases, table)):
                return phrase
    return replace(Phrase.of_column(name), sources=(name, name.removeprefix("borrower ")))


def recognised(name: str, phrases: Phrases, table: str) -> Phrase | None:
    """The first of the phrases of a `table` whose pattern fits the name, filled in from it."""
    for pattern, phrase in phrases.items():
        expression = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(pattern))
        if found := re.fullmatch(expression, name, re.DOTALL):
            names = found.groupdict()
            sources = tuple(filter(None, [table, names.get("column")]))
            return replace(phrase.filled(**names, table=table), sources=sources)
    return None


def _families(settings: Settings) -> Iterator[tuple[str, str, Phrases]]:
    """Each table that gives features, the start of their names, and their phrases."""
    yield from ((table.name, f"{table.name}: ", HISTORY) for table in settings.history)
    yield from ((table.name, table.name, EVENTS) for table in settings.events)
    if settings.transactions:
        yield "transactions", "", LEDGER
    if settings.series:
        yield "series", "", SERIES
    ages = AT_OPENING if ages_stand_still(settings) else {}
    if settings.thin_file:
        yield "thin_file", "", {name: ages.get(name, each) for name, each in EARLIER_LOANS.items()}
    yield "", "", {name: ages.get(name, each) for name, each in ATTRIBUTES.items()}
