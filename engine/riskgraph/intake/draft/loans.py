"""The draft's [loans] table, and the links that the loans file holds."""

import pandas as pd

from riskgraph.intake.draft.book import LoanBook
from riskgraph.intake.draft.hindsight import unusable
from riskgraph.intake.draft.outcomes import YES, is_flag, likeness
from riskgraph.intake.draft.profiles import AMOUNT, CURRENCY, Field, is_full_time, is_number
from riskgraph.intake.draft.tapes import TapeProfile
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.parsing.cells import quoted

SIZE = (
    AMOUNT,
    "(loan|orig|original|disbursed|sanctioned)+(principal)?(amount|amnt|amt|balance|upb)(orig.*)?",
    "principal|exposure|loan|amtcredit|disbursementgross",
)


def loans_table(book: LoanBook, others: list[DraftTable]) -> DraftTable:
    profile = book.profile
    purpose = "Each loan as its first row on the tape shows it." * bool(book.tape)
    table = profile.table("loans", purpose or "One row for each loan.")
    _add_ids(book, table, others)
    _add_dates(book, table)
    _add_outcome(book, table, any(other.sort == "default" for other in others))
    table.set("exposure", profile.claim(*SIZE, where=_is_size))
    table.set("lgd", profile.claim("lgd|lossgivendefault", where=_is_share))
    table.set("return", profile.claim("(annual|annualised|net)?return", where=is_number))
    table.set("currency", profile.claim(CURRENCY))
    if score := profile.find("(credit|risk|internal)?(grade|rating|score)"):
        table.suggest("benchmark", score.name, "CHECK: if this is your present score")
    _add_ignored(book, table)
    profile.add_doubts(table, attributes=True)
    return table


def _add_ids(book: LoanBook, table: DraftTable, others: list[DraftTable]) -> None:
    # Tables that repeat the split describe a separate snapshot for each of its values.
    ids = [value for other in others for value in other.values.values() if isinstance(value, list)]
    within = [book.split] if book.split and any(id_[0] == book.split.name for id_ in ids) else []

    def named(found: Field) -> str | list[str]:
        return [part.name for part in [*within, found]] if within else found.name

    key = book.id
    if book.borrower and not (key or book.opened):
        rows = pd.DataFrame({part.name: part.texts for part in [*within, book.borrower]})
        key = None if rows.duplicated().any() else book.borrower
    if key:
        table.set("id", named(key))
    elif (tape := book.profile.tape) and not tape.named:
        table.suggest("id", "...", f"CHECK: loans recur for each {tape.period}; name their id")
    else:
        table.remark("No column is a loan's id, so its row number is.")
    if book.period:
        table.set("period", book.period.name, "CHECK: each loan has a row for each of these")
    if book.borrower:
        table.set("borrower", named(book.borrower))
    else:
        table.remark("No column names the borrower, so each loan is its own.")


def _add_dates(book: LoanBook, table: DraftTable) -> None:
    if book.opened:
        table.set("opened", book.opened.name)
    elif other := book.profile.find(".*", where=is_full_time):
        table.suggest("opened", other.name, "CHECK: if this is when the loan was granted")
    else:
        table.remark("No opening date was found, so results cannot be out of time.")
    table.set("closed", book.closed and book.closed.name)
    table.set("defaulted", book.defaulted and book.defaulted.name, "when it became known")
    table.set("matures", book.matures and book.matures.name, "as agreed at the opening")
    if book.term:
        table.set("term", book.term.name, "" if book.in_days(book.term) else "in months")
        table.set("term_unit", book.in_days(book.term) and "days")


def _add_outcome(book: LoanBook, table: DraftTable, from_tape: bool) -> None:
    found, values = book.outcome, book.values
    dated = bool(book.defaulted or from_tape)
    if found and dated and (found.is_unnamed or not (values.bad or values.good)):
        book.profile.used.discard(found.name)
        book.outcome = found = None
    if found is None:
        if not dated:
            table.suggest("outcome", "...", "CHECK: nothing was found that tells a default")
        return
    check = f"CHECK {values.doubt}" * bool(values.doubt)
    if is_flag(found) and values.bad and values.bad[0].lower() in YES:
        table.set("outcome", found.name, check or "1, true or yes means a default")
        return
    rest = sorted(set(found.levels) - {*values.bad, *values.good})
    told = dated or bool(values.bad and values.good)
    table.set("outcome", found.name, f"still running: {quoted(rest)}" * bool(told and rest))
    for key, listed, meaning in (
        ("bad", values.bad, "a default"),
        ("good", values.good, "repaid"),
    ):
        if listed or told:
            table.set(key, listed, check)
        else:
            table.leave_blank(key, f"CHECK: which of {quoted(rest, 20)} mean {meaning}?")


def _add_ignored(book: LoanBook, table: DraftTable) -> None:
    reasons = {found.name: "names a party" for found in book.ties.values() if found}
    reasons |= unusable(book.profile.free, book.opened, _labels(book))
    others = [f.name for f in book.profile.free if likeness(f) >= (6 if book.outcome else 4)]
    reasons |= dict.fromkeys(others, "looks like an outcome")
    if book.tape:
        reasons |= _of_later_months(book, book.tape)
    for name, reason in reasons.items():
        table.remark(f"CHECK: {name} {reason}.")
    if reasons:
        table.set("ignore", list(reasons), "stored, but never features")
    else:
        table.suggest("ignore", ["..."], "CHECK: list any column not known at application")


def _of_later_months(book: LoanBook, tape: TapeProfile) -> dict[str, str]:
    """A tape's columns that do not describe the opening, as a loan may join it long after."""
    apart = book.opened and book.opened is not book.period
    names = [found.name for found in book.profile.free if apart and tape.changes(found)]
    if book.default:
        names += [name for name in book.default.values.values() if isinstance(name, str)]
    periods = dict.fromkeys(tape.other_periods(), "is a period, not a measure")
    return dict.fromkeys(names, "changes from month to month") | periods


def _labels(book: LoanBook) -> pd.Series | None:
    if book.outcome and book.values.bad:
        return book.values.labels(book.outcome)
    if book.defaulted and book.defaulted.times is not None:
        return book.defaulted.times.notna().astype(float)
    return None


def links_tables(book: LoanBook) -> list[DraftTable]:
    """Ties that the loans file itself holds, such as who referred the borrower."""
    tables = []
    for kind, found in book.ties.items():
        if found and book.party:
            table = book.profile.table("links", f"The {kind}s named in the loans file.", kind)
            table.set("source", found.name)
            table.set("target", book.party.name)
            table.set("date", book.opened and book.opened.name)
            tables.append(table)
    return tables


def _is_size(found: Field) -> bool:
    return is_number(found) and (found.numbers is None or not (found.numbers < 0).any())


def _is_share(found: Field) -> bool:
    return found.numbers is not None and bool(found.numbers.dropna().between(0, 1).all())
