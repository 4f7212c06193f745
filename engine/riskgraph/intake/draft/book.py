"""Which table lists the loans, and which of its columns are their ids, dates and outcome."""

import datetime
from functools import partial
from pathlib import PurePath

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.draft.outcomes import OutcomeValues, find_outcome, likeness, sort_outcomes
from riskgraph.intake.draft.profiles import (
    UNNAMED,
    Field,
    Profile,
    is_full_time,
    is_identifier,
    is_named_id,
    is_number,
    is_time,
)
from riskgraph.intake.draft.tapes import TapeProfile
from riskgraph.intake.loans import read_terms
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
MATURES = "(orig|original|loan)?(mat|maturity|matures)(date|dt|time|period|month|on|at)?"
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
        self.period = self.tape.period if self.tape else None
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
        # Where nothing dates the defaults, a term would put off every outcome until maturity.
        wanted = not self.term and (self.defaulted or not self.outcome)
        self.matures = profile.pick(MATURES, where=self._ends_term) if wanted else None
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
        starts = partial(tape.starts_at, tape.loan)
        self.opened = self.opened or self.profile.pick(UNNAMED, where=starts) or tape.period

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
        opened = self.opened.times if self.opened else None
        if opened is None or found.times is None:
            return found.is_time
        return not (found.times < opened.dt.normalize()).any()

    def _ends_term(self, found: Field) -> bool:
        """Whether a column has dates, or numbered periods, that are never before the opening."""
        if self.opened is None:
            return False
        if "period_unit" not in self.profile.source:
            return self._follows_opening(found)
        due, opened = found.numbers, self.opened.numbers
        return due is not None and opened is not None and not (due < opened).any()

    def _dates_defaults(self, found: Field) -> bool:
        """Dates before the opening stop a load, so they are used only if nothing else will do."""
        past = found.is_named(".*(prev|prior|last).*")
        return not past and (self._follows_opening(found) if self.values.bad else found.is_time)

    def _names_parties(self, found: Field) -> bool:
        if self.party is None or len(found.levels) <= 2:
            return False
        return is_identifier(found) or found.overlap(self.party) > 0.5

    def last_maturity(self) -> pd.Timestamp | None:
        """When the last loan was due, if all have an outcome though some seem still to run."""
        opened, outcome = self.opened.times if self.opened else None, self.outcome
        if opened is None or not (self.term and outcome) or self.closed or self.defaulted:
            return None
        if not outcome.filled or len(outcome.levels) > 2:
            return None
        terms = pd.Series(self._terms(self.term))
        days = opened + pd.to_timedelta(terms, unit="D")
        due = (days if self.in_days(self.term) else add_months(opened, terms)).max()
        return due if due > opened.max() else None

    def in_days(self, term: Field) -> bool:
        """Whether a term's name or values say so, or it is the days from opening to maturity."""
        if term.is_named(".*days?") or term.levels.str.contains("day", case=False).any():
            return True
        due = self.profile.find(".*(due|maturity).*", where=is_time)
        if not (due and self.opened) or any(
            v is None for v in (due.times, self.opened.times, term.numbers)
        ):
            return False
        days = pd.Series(due.times).sub(self.opened.times).dt.days
        return bool(days.div(term.numbers).between(0.5, 2).mean() > 0.5)

    def _terms(self, found: Field) -> list[float] | None:
        unit = "days" if self.in_days(found) else "months"
        try:
            terms = [read_terms(sheet, column.name, unit) for sheet, column in found.parts]
        except InputError:
            return None
        return None if any((part < 0).any() for part in terms) else [*np.concatenate(terms)]


def _is_split(found: Field) -> bool:
    return 1 < len(found.levels) <= len(SPLITS) and set(found.levels.str.lower()) <= SPLITS


def _is_key(found: Field) -> bool:
    return found.unique and not found.is_time and not found.texts.str.contains(r"\.\d*[1-9]").any()
