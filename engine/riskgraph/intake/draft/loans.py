"""The draft's [loans] and [model] tables."""

from collections import Counter
from pathlib import PurePath

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.draft.outcomes import find_outcome, is_flag, likeness, sort_outcomes
from riskgraph.intake.draft.profiles import (
    AMOUNT,
    CURRENCY,
    ID,
    PARTY,
    Field,
    Profile,
    is_full_time,
    is_identifier,
    is_later,
    is_number,
    is_time,
)
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.loans import read_terms
from riskgraph.intake.parsing.cells import quoted
from riskgraph.moments import add_months

LOAN = f".*(loan|contract|facility|application|agreement){ID}|loan|contract|facility"
OPENED = ".*(open|originat|issue|approv|disburs|start|grant|funded|booked).*"
DEFAULTED = ".*(default|chargeoff|writeoff|writtenoff).*"
CLOSED = ".*(close|closing|repaid|settled|paidoff).*"
TERM = "(loan)?(term|duration|tenor)(in)?(months?|days?)?|months"
TIES = {"referral": ".*referr.*", "guarantee": ".*(guarantor|cosigner).*"}
AFTERMATH = (
    ".*(pymnt|recover|writeoff|writtenoff|chargeoff|collectionfee|totalrec|outprncp).*"
    "|(total|amount|principal|interest)(re)?paid|dpd|dayspastdue|arrears|outstanding.*"
)
SPLITS = {"train", "training", "valid", "validation", "val", "test"}


def choose_loans(profiles: list[Profile]) -> Profile:
    """The table most like a list of loans: one row each, with something that tells a default."""

    def evidence(profile: Profile) -> int:
        outcome, loan = find_outcome(profile), profile.find(LOAN, where=lambda f: not is_number(f))
        return (
            (likeness(outcome) if outcome else 0)
            + 4 * bool(profile.find(DEFAULTED, where=is_time))
            + 3 * bool(profile.find(LOAN, where=lambda found: found.unique))
            + 2 * ("loan" in PurePath(profile.files[0]).name.lower())
            - 6 * bool(loan and len(loan.levels) < profile.rows / 2)
        )

    return max(profiles, key=evidence)


class LoanBook:
    """The loans table, and the columns by which other tables refer to it."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.split = profile.pick(".*", where=_is_split)
        self.id = profile.pick(LOAN, ID, where=_is_key)
        self.borrower = profile.pick(
            PARTY, where=lambda found: found.filled and len(found.levels) > 2
        )
        self.defaulted = profile.pick(DEFAULTED, where=is_time)
        self.closed = profile.pick(CLOSED, where=is_time)
        self.opened = profile.pick(OPENED, "(loan)?date|month", where=is_full_time)
        self.outcome = find_outcome(profile)
        profile.take(self.outcome)
        self.term = profile.pick(TERM, where=lambda found: self._terms(found) is not None)
        self.ties = {
            kind: profile.pick(pattern, where=self._names_parties) for kind, pattern in TIES.items()
        }

    @property
    def party(self) -> Field | None:
        """The column whose values other tables know borrowers by."""
        return self.borrower or self.id

    def _names_parties(self, found: Field) -> bool:
        if self.party is None or len(found.levels) <= 2:
            return False
        return is_identifier(found) or found.overlap(self.party) > 0.5

    def table(self, others: list[DraftTable]) -> DraftTable:
        profile = self.profile
        table = profile.table("loans", "One row for each loan.")
        self._add_ids(table, others)
        self._add_dates(table)
        self._add_outcome(table, any(other.sort == "default" for other in others))
        table.set("exposure", profile.claim(AMOUNT, "principal|exposure|ead|loan", where=_is_size))
        table.set("lgd", profile.claim("lgd|lossgivendefault", where=is_number))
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
        else:
            table.remark("No column is a loan's id, so its row number is.")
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

    def _add_outcome(self, table: DraftTable, from_history: bool) -> None:
        if self.outcome and is_flag(self.outcome):
            table.set("outcome", self.outcome.name, "CHECK that 1, true or yes means a default")
        elif self.outcome:
            values = sort_outcomes(self.outcome, self.opened)
            running = f"still running: {quoted(values.running)}" if values.running else ""
            table.set("outcome", self.outcome.name, running)
            guess = "CHECK: a guess from how common and how recent each value is" * values.guessed
            table.set("bad", values.bad, guess)
            table.set("good", values.good, guess)
        elif not (self.defaulted or from_history):
            table.suggest("outcome", "...", "CHECK: nothing was found that tells a default")

    def _add_ignored(self, table: DraftTable) -> None:
        reasons = {found.name: "names a party" for found in self.ties.values() if found}
        for found in self.profile.free:
            if is_identifier(found):
                reasons[found.name] = "looks like an id"
            elif found.is_named(AFTERMATH) or is_later(found, self.opened):
                reasons[found.name] = "seems to be known only after the loan was granted"
            elif self._gives_outcome_away(found):
                reasons[found.name] = "all but gives the outcome away"
        for name, reason in reasons.items():
            table.remark(f"CHECK: {name} {reason}.")
        if reasons:
            table.set("ignore", list(reasons), "stored, but never features")
        else:
            table.suggest("ignore", ["..."], "CHECK: list any column not known at application")

    def _gives_outcome_away(self, found: Field) -> bool:
        if not self.outcome or self.profile.rows < 100 or found.numbers is None:
            return False
        # The AUC of the column alone for the rarest outcome, from its ranks.
        rarest = self.outcome.texts == self.outcome.texts.value_counts().idxmin()
        ranks = found.numbers.rank(na_option="bottom", pct=True)
        return bool(rarest.sum() >= 10 and abs(ranks[rarest].mean() - ranks[~rarest].mean()) > 0.48)

    def links(self) -> list[DraftTable]:
        """Ties that the loans file itself holds, such as who referred the borrower."""
        tables = []
        for kind, found in self.ties.items():
            if found and self.party:
                table = self.profile.table("links", f"The {kind}s named in the loans file.")
                table.set("name", kind)
                table.set("source", found.name)
                table.set("target", self.party.name)
                table.set("date", self.opened and self.opened.name)
                tables.append(table)
        return tables

    def model(self, others: list[DraftTable]) -> DraftTable:
        table = DraftTable("model", "What is predicted, and how it is tested.")
        if self.opened and any(other.sort == "default" for other in others):
            table.set("scoring", "monitoring", 'or "application", to score from the opening')
        elif self.opened and self.defaulted:
            table.set("scoring", "application", 'or "monitoring", to rescore open loans')
        if self.defaulted or not self.outcome:
            table.set("horizon_months", 12)
        table.set("split", self.split and self.split.name)
        if matured := self._last_maturity():
            why = "CHECK: every loan has an outcome, so the files seem no older than this"
            table.set("exported", matured.date(), why)
        elif self.opened:
            table.remark("Set `exported` to the date of the files if it is past their last date.")
        table.set("special_codes", self._special_codes(), "CHECK: these look like codes")
        return table

    def _last_maturity(self) -> pd.Timestamp | None:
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
        return [term for part in terms for term in part.tolist()]

    def _special_codes(self) -> list[int]:
        """Negative whole numbers that recur in columns which otherwise count something."""
        seen: Counter[int] = Counter()
        for found in self.profile.free:
            if found.numbers is not None and (found.numbers.dropna() % 1 == 0).all():
                negative = found.numbers[found.numbers < 0].unique()
                if len(negative) <= 3 and len(found.levels) > 10:
                    seen.update(map(int, negative))
        return sorted(code for code, columns in seen.items() if columns > 1)


def _is_split(found: Field) -> bool:
    return 1 < len(found.levels) <= len(SPLITS) and set(found.levels.str.lower()) <= SPLITS


def _is_key(found: Field) -> bool:
    return found.unique and not found.is_time and not found.texts.str.contains(r"\.\d*[1-9]").any()


def _is_size(found: Field) -> bool:
    return is_number(found) and (found.numbers is None or not (found.numbers < 0).any())


def _in_days(term: Field) -> bool:
    return term.is_named(".*days?") or bool(term.levels.str.contains("day", case=False).any())
