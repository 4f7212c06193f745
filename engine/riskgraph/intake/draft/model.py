"""The draft's [model] table: the horizon, the book's date, and codes among the numbers."""

import math
from collections import Counter

import pandas as pd

from riskgraph.intake.draft.book import LoanBook
from riskgraph.intake.draft.profiles import Field, Profile
from riskgraph.intake.draft.text import DraftTable

# Dates on which something was recorded, unlike those on which something falls due.
RECORDED = (
    "(last|latest).*(pymnt|pay|paid|pull|update|report).*|.*(asof|snapshot|cutoff|extract|export).*"
    "|report.*|.*(default|chargeoff|chgoff|writeoff|writtenoff|closed|paidoff).*"
)
YEAR = pd.Timedelta(days=365)
# A horizon must hold at least this many defaults, or else half of them, to learn from.
ENOUGH_DEFAULTS = 100


def model_table(book: LoanBook, others: list[DraftTable]) -> DraftTable:
    table = DraftTable("model", "What is predicted, and how it is tested.")
    if (months := _horizon(book)) > 12:
        table.set("horizon_months", months, "CHECK: few defaults come within 12 months")
    elif book.opened and (book.defaulted or any(other.sort == "default" for other in others)):
        table.set("horizon_months", 12)
    table.set("split", book.split and book.split.name)
    if book.opened:
        _add_exported(table, book, any("date" in other.values for other in others))
    table.set("special_codes", _special_codes(book.profile), "CHECK: these look like codes")
    return table


def _horizon(book: LoanBook) -> int:
    """The fewest whole years, in months, within which enough of the dated defaults fall."""
    opened, defaulted = (found.times if found else None for found in (book.opened, book.defaulted))
    if opened is None or defaulted is None:
        return 12
    years = ((defaulted - opened) / YEAR).dropna().sort_values()
    enough = min(max(ENOUGH_DEFAULTS, len(years) // 10), len(years) // 2)
    return 12 * math.ceil(years.iloc[enough]) if len(years) >= 20 else 12


def _add_exported(table: DraftTable, book: LoanBook, other_dates: bool) -> None:
    """The book's date is that of its last opening, closing or default, unless `exported` is set."""
    roles = [book.opened, book.closed, book.defaulted]
    own = max((day for found in roles if (day := _last_day(found))), default=None)
    recorded = [f for f in book.profile.fields if f.is_named(RECORDED) or f is book.period]
    days = [(day, found.name) for found in recorded if (day := _last_day(found))]
    last, name = max(days, default=(None, ""))
    opened = _last_day(book.opened)
    if last and own and last > own and not other_dates:
        table.set("exported", last.date(), f"CHECK: the files are no older than the last {name}")
    elif last and opened and last > opened + YEAR:
        why = f"CHECK: set this if the files are newer than the last {name}"
        table.suggest("exported", last.date(), why)
    elif matured := book.last_maturity():
        why = "CHECK: every loan has an outcome, so the files seem no older than this"
        table.set("exported", matured.date(), why)
    else:
        table.remark("Set `exported` to the date of the files if it is past their last date.")


def _last_day(found: Field | None) -> pd.Timestamp | None:
    """A column's last day that has come, passing over a few slips far beyond the rest."""
    if found is None or found.times is None:
        return None
    times = found.times[found.times <= pd.Timestamp.now()]
    return times[times <= times.quantile(0.99) + YEAR].max().normalize() if len(times) else None


def _special_codes(profile: Profile) -> list[int]:
    """Negative whole numbers that recur in columns which otherwise count something."""
    seen: Counter[int] = Counter()
    for found in profile.free:
        if found.numbers is not None and (found.numbers.dropna() % 1 == 0).all():
            negative = found.numbers[found.numbers < 0].unique()
            if len(negative) <= 3 and len(found.levels) > 10:
                seen.update(map(int, negative))
    return sorted(code for code, columns in seen.items() if columns > 1)
