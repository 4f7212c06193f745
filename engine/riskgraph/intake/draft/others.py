"""The draft's other tables, each told by its columns and by how it refers to the loans."""

import re
from dataclasses import dataclass, field
from functools import partial

from riskgraph.intake.draft.book import FIRST_PERIOD, LoanBook
from riskgraph.intake.draft.profiles import (
    AMOUNT,
    CURRENCY,
    Field,
    Profile,
    is_full_time,
    is_identifier,
    is_later,
    is_number,
    is_time,
)
from riskgraph.intake.draft.tapes import TapeProfile
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.tapes import ID, LOAN, PARTY

PAYER = (
    f"(payer|sender|from|source|src|debtor|buyer|originator)({PARTY}|{ID})?"
    f"|({PARTY}|name)(from|orig|origin)"
)
PAYEE = (
    f"(payee|receiver|recipient|to|target|dst|creditor|seller|beneficiary)({PARTY}|{ID})?"
    f"|({PARTY}|name)(to|dest|destination)"
)
CREDIT = "(credit|deposit|paidin|moneyin|inflow|cr)s?(amount|amt)?"
DEBIT = "(debit|withdrawal|paidout|moneyout|outflow|dr)s?(amount|amt)?"
NUMBERED = "step|period|time|t|(hour|day|week|month|quarter)(no|number|index)?"
HOLDER = f"(guarantor|owner|director|parent|referrer|supplier|shareholder){ID}?"
OWN_ID = f"(trans|transaction|txn|tx|payment)?{ID}"
KIND = "kind|type|category|.*(kind|type)|relation|relationship|operation"
REGION = f".*(region|district|area|state|county|province|city|zip|postcode){ID}?"
KNOWN = ".*(known|filed|filing|publish|received).*"
OUTFLOW = r"\b(debit|withdrawal|out|outflow|outgoing|dr?|dbit)\b"
BALANCE = ".*(balance|exposure|outstanding|upb)|balance.*"
SINGLE = ("parties", "payments", "transactions", "series", "regions", "default")


def other_tables(profiles: list[Profile], book: LoanBook) -> tuple[list[DraftTable], list[Profile]]:
    """The tables that the files make, and the files that make none."""
    guesser = _Guesser(book, [book.profile])
    if book.tape and book.default:
        guesser.tables += [_own_history(book.tape), book.default]
    unplaced = [profile for profile in profiles if not guesser.place(profile)]
    # Regions come last, as the parties may be what names them.
    return guesser.tables, [profile for profile in unplaced if not guesser.place_regions(profile)]


def _own_history(tape: TapeProfile) -> DraftTable:
    """The loans file read once more, for what changes from month to month."""
    profile = tape.profile
    table = profile.table("history", "The same rows as a tape.", "tape")
    table.set("loan", tape.loan.name)
    table.set("date", tape.period.name)
    others = [f for f in profile.fields if f is not tape.loan and f is not tape.period]
    steady = [found.name for found in others if not tape.changes(found)]
    balance = profile.find(BALANCE, where=lambda f: is_number(f) and f.name not in steady)
    table.set("exposure", balance and balance.name)
    later = [found.name for found in others if is_later(found, tape.period)]
    table.set("ignore", [*dict.fromkeys(steady + later)], "these do not tell of the row's month")
    profile.add_doubts(table, attributes=True)
    return table


@dataclass
class _Guesser:
    book: LoanBook
    described: list[Profile]
    tables: list[DraftTable] = field(default_factory=list)
    default: DraftTable | None = None  # of the table that is being tried

    def place(self, profile: Profile) -> bool:
        guesses = (self._payments, self._tape, self._ledger, self._links, self._parties)
        for guess in (*guesses, self._accounts, self._events, self._series):
            profile.used.clear()
            self.default = None
            if (table := guess(profile)) and self._is_free(table.sort):
                profile.add_doubts(table, table.sort in ("parties", "history", "series"))
                _ask_for_calendar(table, profile)
                self.tables += [table, self.default] if self.default else [table]
                return True
        profile.used.clear()
        return False

    def place_regions(self, profile: Profile) -> bool:
        namers = [f for other in self.described for f in other.fields if f.is_named(REGION)]
        for key in (found for found in profile.fields if found.unique):
            for namer in namers:
                if self._is_free("regions") and namer.levels.isin(key.levels).mean() > 0.8:
                    table = profile.table("regions", "Indicators by which regions are grouped.")
                    table.set("id", key.name)
                    table.set("column", namer.name)
                    self.tables.append(table)
                    return True
        return False

    def _is_free(self, sort: str) -> bool:
        return sort not in SINGLE or all(table.sort != sort for table in self.tables)

    def _id(self, profile: Profile, found: Field) -> str | list[str]:
        """A column as an id: within the split, where the file repeats the loans' split."""
        profile.take(found)
        split = self.book.split
        if split and split.name in profile.sheets[0]:
            profile.used.add(profile.sheets[0][split.name].name)
            return [split.name, found.name]
        return found.name

    def _referring(self, profile: Profile, key: Field | None, pattern: str) -> Field | None:
        """The column that holds values of `key`. Numbers overlap by chance, so they need a name."""
        if key is None:
            return None
        alike = [
            found
            for found in profile.free
            if found.name == key.name or found.is_named(pattern) or found.kind == "text"
        ]
        name = None if key.is_unnamed else key.name
        best = max(alike, key=lambda f: (f.name == name) + f.overlap(key), default=None)
        return best if best and best.filled and best.overlap(key) > 0.2 else None

    def _party(self, profile: Profile) -> Field | None:
        return self._referring(profile, self.book.party, PARTY)

    def _payments(self, profile: Profile) -> DraftTable | None:
        payer, payee = profile.find(PAYER), profile.find(PAYEE)
        amount, date = profile.claim(AMOUNT, "value", where=is_number), _date(profile)
        if not (payer and payee and amount and date):
            return None
        table = profile.table("payments", "Who paid whom.")
        table.set("payer", self._id(profile, payer))
        table.set("payee", self._id(profile, payee))
        table.set("amount", amount)
        table.set("date", profile.take(date))
        table.set("id", profile.claim(OWN_ID, where=lambda found: found.unique))
        table.set("currency", profile.claim(CURRENCY))
        return table

    def _ledger(self, profile: Profile) -> DraftTable | None:
        party, date = self._party(profile), _date(profile)
        amount = profile.find(AMOUNT, where=is_number)
        direction = profile.find(".*", where=_outflows)
        signed = amount and amount.numbers is not None and (amount.numbers < 0).any()
        credit, debit = (profile.find(side, where=is_number) for side in (CREDIT, DEBIT))
        if not (party and date and ((credit and debit) or (amount and (direction or signed)))):
            return None
        table = profile.table("transactions", "The ledger of the borrowers' accounts.")
        table.set("party", self._id(profile, party))
        table.set("date", profile.take(date))
        if credit and debit:
            table.set("credit", profile.take(credit), "money in")
            table.set("debit", profile.take(debit), "money out")
        else:
            table.set("amount", profile.take(amount), "negative for an outflow" * (not direction))
        table.set("id", profile.claim(OWN_ID, where=lambda found: found.unique))
        if direction and "amount" in table.values:
            table.set("direction", profile.take(direction))
            table.set("outflow", _outflows(direction), "CHECK: any other value is an inflow")
        table.set("balance", profile.claim(".*balance.*", where=is_number))
        table.set("kind", profile.claim(KIND))
        bank = profile.claim(".*bank(code|to)?")
        account = profile.claim(f"counter(party)?(account)?{ID}?", PAYEE, ".*(account|iban)")
        table.set("counterparty", [bank, account] if bank and account else account)
        table.set("currency", profile.claim(CURRENCY))
        return table

    def _links(self, profile: Profile) -> DraftTable | None:
        source, target = profile.find(PAYER, HOLDER), profile.find(PAYEE)
        profile.take(source or target)
        source, target = source or self._party(profile), target or self._party(profile)
        if not (source and target) or source is target:
            return None
        table = profile.table("links", "Ties between parties.")
        table.set("source", self._id(profile, source))
        table.set("target", self._id(profile, target))
        table.set("kind", profile.claim(KIND, where=lambda found: found.kind == "text"))
        table.set("weight", profile.claim("weight|share|stake", AMOUNT, where=is_number))
        table.set("ended", profile.claim(".*(end|until|releas|expir).*", where=is_time))
        table.set("date", profile.claim(".*", where=is_time))
        if self.book.opened and "date" not in table.values:
            table.remark("CHECK: without a date, these count as known before every loan.")
            # Sums of money, such as standing orders, are likely to follow from the loans.
            table.off = any(found.is_named(AMOUNT) for found in profile.fields)
        return table

    def _parties(self, profile: Profile) -> DraftTable | None:
        party = self._party(profile) or self._referring(profile, self.book.party, ID)
        if not (party and _one_row_each(profile, party)):
            return None
        table = profile.table("parties", "One row for each borrower or counterparty.")
        table.set("id", self._id(profile, party))
        table.set("churned", profile.claim(".*(churn|left|exit).*", where=is_time))
        _add_attributes(table, profile, None)
        self.described.append(profile)
        return table

    def _tape(self, profile: Profile) -> DraftTable | None:
        book = self.book
        loan, date = self._referring(profile, book.id, LOAN), _date(profile)
        if not (book.id and loan and date):
            return None
        tape = TapeProfile(profile, loan, date)
        if self._is_free("default") and not book.defaulted:
            self.default = tape.default_table()
        if not (loan.is_named(LOAN) or self.default):
            return None
        if self.default and not book.opened:
            book.opened = book.profile.pick(".*", where=partial(tape.starts_at, book.id))
        return self._history(profile, "loan", loan)

    def _accounts(self, profile: Profile) -> DraftTable | None:
        party = self._party(profile)
        measures = [found for found in profile.free if found is not party and is_number(found)]
        return self._history(profile, "party", party) if party and measures else None

    def _history(self, profile: Profile, subject: str, key: Field) -> DraftTable | None:
        # On a tape, a date of closing is blank while the loan runs, and is not when a row came.
        known = profile.claim(KNOWN, *[".*(close|repaid).*"] * (subject == "party"), where=is_time)
        if not (date := _date(profile)):
            return None
        table = profile.table("history", f"Values of a {subject} that change over time.")
        table.set(subject, self._id(profile, key))
        table.set("date", profile.take(date))
        if known:
            table.set("known", known, "CHECK that the whole row was known by this date")
        elif len(date.levels) <= 1 + _years_spanned(date):
            table.set("lag_days", 180, "CHECK: how long after its date a yearly row reaches you")
        else:
            table.suggest("lag_days", 5, "CHECK: if rows reach you after their date")
        if subject == "loan":
            table.set("exposure", profile.claim(BALANCE, where=is_number))
        _add_attributes(table, profile, None if known else date)
        return table

    def _events(self, profile: Profile) -> DraftTable | None:
        if not (party := self._party(profile)):
            return None
        table = profile.table("events", "CHECK: read as events, which are counted for each party.")
        table.set("party", self._id(profile, party))
        table.set("date", profile.take(_date(profile)))
        if self.book.opened and "date" not in table.values:
            table.remark("CHECK: without a date, these would count as known before every loan.")
            table.off = True
        table.set("kind", profile.claim(KIND))
        return table

    def _series(self, profile: Profile) -> DraftTable | None:
        date = _date(profile)
        if not (date and date.unique and all(f is date or is_number(f) for f in profile.fields)):
            return None
        table = profile.table("series", "Daily series, such as exchange rates.")
        table.set("date", profile.take(date))
        table.suggest("base", "EUR", "to convert amounts, if these are rates per one of a currency")
        return table


def _date(profile: Profile) -> Field | None:
    names = ("date|month|.*(period|report|asof|cutoff).*", ".*(approv|open|book).*", ".*")
    return profile.find(*names, where=is_full_time) or profile.find(NUMBERED, where=_is_numbered)


def _is_numbered(found: Field) -> bool:
    return found.filled and found.numbers is not None and bool((found.numbers % 1 == 0).all())


def _ask_for_calendar(table: DraftTable, profile: Profile) -> None:
    """A guess at when numbered periods were could show a model the future, so `load` asks."""
    if "date" in table.values and not profile[table.values["date"]].is_time:
        table.suggest("period_unit", "days", "CHECK: time is numbered here; how long is a period?")
        table.suggest("period_start", FIRST_PERIOD, "CHECK: the day on which period 0 begins")


def _years_spanned(date: Field) -> int:
    return -1 if date.times is None else date.times.max().year - date.times.min().year


def _outflows(found: Field) -> list[str]:
    """The values that mean money going out, if the column looks like a direction."""
    if len(found.levels) > 6 or not found.filled:
        return []
    return [level for level in sorted(found.levels) if re.search(OUTFLOW, level.lower())]


def _one_row_each(profile: Profile, key: Field) -> bool:
    """Whether rows with the same key are identical."""
    again = key.texts.duplicated(keep=False)
    return again.mean() < 0.5 and all(
        found.texts[again].groupby(key.texts[again]).nunique(dropna=False).le(1).all()
        for found in profile.fields
    )


def _add_attributes(table: DraftTable, profile: Profile, known: Field | None) -> None:
    """Say which other columns are dates, and which cannot be features."""
    digits = [found.name for found in profile.free if found.kind == "number" and found.is_time]
    table.set("dates", [name for name in digits if "year" not in name.lower()])
    unusable = [f.name for f in profile.free if is_identifier(f) or is_later(f, known)]
    table.set("ignore", unusable, "CHECK: these look like ids, or come after the row's date")
