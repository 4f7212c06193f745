"""The draft's [loans] table."""

import datetime
from pathlib import PurePath

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.draft.hindsight import unusable
from riskgraph.intake.draft.outcomes import (
    YES,
    OutcomeValues,
    find_outcome,
    is_flag,
    likeness,
    sort_outcomes,
)
from riskgraph.intake.draft.profiles import (
    AMOUNT,
    CURRENCY,
    Field,
    Profile,
    is_full_time,
    is_identifier,
    is_named_id,
    is_number,
    is_time,
)
from riskgraph.intake.draft.tapes import TapeProfile
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.loans import read_terms
from riskgraph.intake.parsing.cells import quoted
from riskgraph.intake.tapes import ID, LOAN, PARTY
from riskgraph.moments import add_months

# Best first: the day of the loan itself, then days close to it.
OPENED = (
    "(loan)?(originat|orig|issue|open|grant|funded|booked|approv)[a-z]{0,3}(date|dt|d|at|on|time)?"
    "|(date)(of)?(loan|originat|issue|open|grant|approv).*|(loan|contract|effective)date",
    ".*(originat|issue|approv|disburs|grant|funded|booked).*",
    "(?!.*(credit|trade|line|employ|job)).*(open|start).*",
    "date|month|.*(appl|listing|listed|decision).*|first(payment|pay|instal+ment|due).*",
)
DEFAULTED = ".*(default|ch(ar)?ge?d?off|writeoff|writtenoff).*"
CLOSED = "(?!first).*(close|closing|repaid|settled|paidoff|payoff|redemption|redeemed).*"
TERM = "(orig|original)?(loan)?(term|duration|tenor)s?(in)?(months?|days?)?|months"
SIZE = (
    AMOUNT,
    "(loan|orig|original|disbursed|sanctioned)+(principal)?(amount|amnt|amt|balance|upb)(orig.*)?",
    "principal|exposure|loan|amtcredit|disbursementgross",
)
TIES = {"referral": ".*referr.*", "guarantee": ".*(guarantor|cosigner).*"}
FIRST_PERIOD = datetime.date(2000, 1, 1)
SPLITS = {"train", "training", "valid", "validation", "val", "test"}


def choose_loans(profiles: list[Profile]) -> Profile:
    """The table most like a list of loans: one row each, with something that tells a default."""

    def evidence(profile: Profile) -> int:
        outcome = find_outcome(profile)
        return (
            (likeness(outcome) if outcome else 0)
            + 4 * bool(profile.find(DEFAULTED, where=is_time))
            + 3 * bool(profile.find(LOAN, where=lambda found: found.unique))
            + 2 * ("loan" in PurePath(profile.files[0]).name.lower())
            - 20 * any(_lists_loans_of(other, profile) for other in profiles)
        )

    return max(profiles, key=evidence) if profiles[1:] else profiles[0]


def _lists_loans_of(listing: Profile, tape: Profile) -> bool:
    """Whether one table has a single row for each of the loans that recur in another."""
    loan = tape.find(LOAN, where=lambda found: len(found.levels) < tape.rows / 2)
    loan = loan or (tape[tape.tape.loan] if tape.tape else None)
    return bool(loan) and any(
        found.unique and (found.name == loan.name or found.kind == "text" or found.is_named(LOAN))
        for found in listing.fields
        if loan and listing is not tape and len(found.levels) > 1 and found.overlap(loan) > 0.5
    )


class LoanBook:
    """The loans table, and the columns by which other tables refer to it."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.split = profile.pick(".*", where=_is_split)
        self.opened = profile.find(*OPENED, where=is_full_time)
        self.tape = self._tape()
        self.id = self.tape.loan if self.tape else self._id()
        self.period = self.tape and self.tape.period
        for found in (self.id, self.period):
            profile.take(found)
        self.borrower = profile.pick(
            PARTY, where=lambda found: found.filled and len(found.levels) > 2
        )
        self.opened = profile.pick(*OPENED, where=self._opens)
        self.default = self.tape.default_table() if self.tape else None
        if self.tape and self.default:
            self._date_by_tape(self.tape)
        self.outcome = None if self.default else find_outcome(profile)
        self.values = sort_outcomes(self.outcome) if self.outcome else OutcomeValues()
        profile.take(self.outcome)
        self.defaulted = profile.pick(DEFAULTED, where=self._dates_defaults)
        self.closed = profile.pick(CLOSED, where=self._follows_opening)
        self.term = profile.pick(TERM, where=lambda found: self._terms(found) is not None)
        self.ties = {
            kind: profile.pick(pattern, where=self._names_parties) for kind, pattern in TIES.items()
        }

    @property
    def party(self) -> Field | None:
        """The column whose values other tables know borrowers by."""
        return self.borrower or self.id

    def _tape(self) -> TapeProfile | None:
        profile, tape = self.profile, self.profile.tape
        if not (tape and tape.named):
            return None
        loan, period = profile[tape.loan], profile[tape.period]
        # A borrower who takes a loan each month, or months that cannot be put in order.
        repeats = (
            loan.is_named(PARTY) and period is self.opened and not period.is_named("date|month")
        )
        return (
            None
            if repeats or not (period.is_time or is_number(period))
            else TapeProfile(profile, loan, period)
        )

    def _date_by_tape(self, tape: TapeProfile) -> None:
        """A tape's defaults are dated, so its loans need openings and its periods a calendar."""
        if not tape.period.is_time:
            self.profile.source |= {"period_unit": "months", "period_start": FIRST_PERIOD}
            self.opened = self.profile.pick(OPENED[0], where=tape.precedes)
        self.opened = self.opened or tape.period

    def _id(self) -> Field | None:
        profile, first = self.profile, self.profile.fields[0]
        named = profile.find(LOAN, ID, where=_is_key) or profile.find(
            f"(?!({PARTY})$).*", where=lambda found: is_named_id(found) and _is_key(found)
        )
        unnamed = (f for f in profile.free if f.is_unnamed and (f.kind == "text" or f is first))
        return named or next(filter(_is_key, unnamed), None)

    def _opens(self, found: Field) -> bool:
        return is_full_time(found) and not (self.tape and self.tape.changes(found))

    def _follows_opening(self, found: Field) -> bool:
        opened = self.opened and self.opened.times
        if opened is None or found.times is None:
            return found.is_time
        return not (found.times < opened.dt.normalize()).any()

    def _dates_defaults(self, found: Field) -> bool:
        """Dates before the opening stop a load, so they are used only if nothing else will do."""
        past = found.is_named(".*(prev|prior|last).*")
        return not past and (self._follows_opening(found) if self.values.bad else found.is_time)

    def _names_parties(self, found: Field) -> bool:
        if self.party is None or len(found.levels) <= 2:
            return False
        return is_identifier(found) or found.overlap(self.party) > 0.5

    def table(self, others: list[DraftTable]) -> DraftTable:
        profile = self.profile
        purpose = "Each loan as its first row on the tape shows it." * bool(self.tape)
        table = profile.table("loans", purpose or "One row for each loan.")
        self._add_ids(table, others)
        self._add_dates(table)
        self._add_outcome(table, any(other.sort == "default" for other in others))
        table.set("exposure", profile.claim(*SIZE, where=_is_size))
        table.set("lgd", profile.claim("lgd|lossgivendefault", where=_is_share))
        table.set("return", profile.claim("(annual|annualised|net)?return", where=is_number))
        table.set("currency", profile.claim(CURRENCY))
        if score := profile.find("(credit|risk|internal)?(grade|rating|score)"):
            table.suggest("benchmark", score.name, "CHECK: if this is your present score")
        self._add_ignored(table)
        profile.add_doubts(table, attributes=True)
        return table

    def _add_ids(self, table: DraftTable, others: list[DraftTable]) -> None:
        # Tables that repeat the split describe a separate snapshot for each of its values.
        ids = [
            value for other in others for value in other.values.values() if isinstance(value, list)
        ]
        within = (
            [self.split] if self.split and any(id_[0] == self.split.name for id_ in ids) else []
        )

        def named(found: Field) -> str | list[str]:
            return [part.name for part in [*within, found]] if within else found.name

        key = self.id
        if self.borrower and not (key or self.opened):
            rows = pd.DataFrame({part.name: part.texts for part in [*within, self.borrower]})
            key = None if rows.duplicated().any() else self.borrower
        if key:
            table.set("id", named(key))
        elif (tape := self.profile.tape) and not tape.named:
            table.suggest("id", "...", f"CHECK: loans recur for each {tape.period}; name their id")
        else:
            table.remark("No column is a loan's id, so its row number is.")
        if self.period:
            table.set("period", self.period.name, "CHECK: each loan has a row for each of these")
        if self.borrower:
            table.set("borrower", named(self.borrower))
        else:
            table.remark("No column names the borrower, so each loan is its own.")

    def _add_dates(self, table: DraftTable) -> None:
        if self.opened:
            table.set("opened", self.opened.name)
        elif other := self.profile.find(".*", where=is_full_time):
            table.suggest("opened", other.name, "CHECK: if this is when the loan was granted")
        else:
            table.remark("No opening date was found, so results cannot be out of time.")
        table.set("closed", self.closed and self.closed.name)
        table.set("defaulted", self.defaulted and self.defaulted.name, "when it became known")
        if self.term:
            table.set("term", self.term.name, "" if _in_days(self.term) else "in months")
            table.set("term_unit", _in_days(self.term) and "days")

    def _add_outcome(self, table: DraftTable, from_tape: bool) -> None:
        found, values = self.outcome, self.values
        dated = bool(self.defaulted or from_tape)
        if found and dated and (found.is_unnamed or not (values.bad or values.good)):
            self.profile.used.discard(found.name)
            self.outcome = found = None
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

    def _add_ignored(self, table: DraftTable) -> None:
        reasons = {found.name: "names a party" for found in self.ties.values() if found}
        reasons |= unusable(self.profile.free, self.opened, self._labels())
        if self.tape and self.default:
            # A loan may join the tape long after it opened.
            late = self.profile.free if self.opened is not self.period else []
            changing = [found.name for found in late if self.tape.changes(found)]
            told = [name for name in self.default.values.values() if isinstance(name, str)]
            reasons |= dict.fromkeys([*changing, *told], "is read month by month, as history")
            reasons |= dict.fromkeys(self.tape.other_periods(), "is a period, not a measure")
        for name, reason in reasons.items():
            table.remark(f"CHECK: {name} {reason}.")
        if reasons:
            table.set("ignore", list(reasons), "stored, but never features")
        else:
            table.suggest("ignore", ["..."], "CHECK: list any column not known at application")

    def _labels(self) -> pd.Series | None:
        if self.outcome and self.values.bad:
            return self.values.labels(self.outcome)
        if self.defaulted and self.defaulted.times is not None:
            return self.defaulted.times.notna().astype(float)
        return None

    def links(self) -> list[DraftTable]:
        """Ties that the loans file itself holds, such as who referred the borrower."""
        tables = []
        for kind, found in self.ties.items():
            if found and self.party:
                table = self.profile.table("links", f"The {kind}s named in the loans file.", kind)
                table.set("source", found.name)
                table.set("target", self.party.name)
                table.set("date", self.opened and self.opened.name)
                tables.append(table)
        return tables

    def last_maturity(self) -> pd.Timestamp | None:
        """When the last loan was due, if all have an outcome though some seem still to run."""
        opened, outcome = self.opened.times if self.opened else None, self.outcome
        if opened is None or not (self.term and outcome) or self.closed or self.defaulted:
            return None
        if not outcome.filled or len(outcome.levels) > 2:
            return None
        terms = pd.Series(self._terms(self.term))
        days = opened + pd.to_timedelta(terms, unit="D")
        due = (days if _in_days(self.term) else add_months(opened, terms)).max()
        return due if due > opened.max() else None

    def _terms(self, found: Field) -> list[float] | None:
        unit = "days" if _in_days(found) else "months"
        try:
            terms = [read_terms(sheet, column.name, unit) for sheet, column in found.parts]
        except InputError:
            return None
        return None if any((part < 0).any() for part in terms) else [*np.concatenate(terms)]


def _is_split(found: Field) -> bool:
    return 1 < len(found.levels) <= len(SPLITS) and set(found.levels.str.lower()) <= SPLITS


def _is_key(found: Field) -> bool:
    return found.unique and not found.is_time and not found.texts.str.contains(r"\.\d*[1-9]").any()


def _is_size(found: Field) -> bool:
    return is_number(found) and (found.numbers is None or not (found.numbers < 0).any())


def _is_share(found: Field) -> bool:
    return found.numbers is not None and bool(found.numbers.dropna().between(0, 1).all())


def _in_days(term: Field) -> bool:
    return term.is_named(".*days?") or bool(term.levels.str.contains("day", case=False).any())
