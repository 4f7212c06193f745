"""What a tape's columns say of default, and which of them change from month to month."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.intake.draft.outcomes import NOT_THE_OUTCOME, YES, is_flag, names_default
from riskgraph.intake.draft.profiles import Field, Profile, words
from riskgraph.intake.draft.text import DraftTable
from riskgraph.intake.parsing.cells import folded

LATE = "(pastdue|overdue|late|arrears|delinq[a-z]*|dlq)"
DAYS_LATE = f"(current|loan)?dpd|.*days.*{LATE}|.*{LATE}days"
MONTHS_LATE = f".*(months?|mths|payments|instal+ments|cycles).*{LATE}|.*{LATE}(months|status)|mia"
IN_MONTHS = "CHECK: counted in months, so 3 or more is a default"


@dataclass
class TapeProfile:
    """A table with a row for each `loan` and `period`."""

    profile: Profile
    loan: Field
    period: Field

    @cached_property
    def _order(self) -> pd.Index:
        period = self.period
        values = next(v for v in (period.times, period.numbers, period.texts) if v is not None)
        return values.sort_values(kind="stable").index

    @cached_property
    def _first_rows(self) -> np.ndarray:
        """For each row, the position of its loan's first."""
        _, first, loans = np.unique(self.loan.texts.factorize()[0], True, True)
        return first[loans]

    def changes(self, found: Field) -> bool:
        """Whether a column changes from one period to the next for any loan."""
        codes = found.texts.factorize()[0]
        return bool((codes != codes[self._first_rows]).any())

    def precedes(self, found: Field) -> bool:
        """Whether a column holds, for each loan, a numbered period that is not after its rows."""
        numbers, periods = found.numbers, self.period.numbers
        if numbers is None or periods is None or self.changes(found):
            return False
        return bool((numbers % 1 == 0).all() and (numbers <= periods).mean() > 0.95)

    def other_periods(self) -> list[str]:
        """Columns such as `first_time` beside `time`, which would tell a model only the vintage."""
        pattern = f"(first|last|end|mat|maturity){re.escape(folded(self.period.name))}"
        return [found.name for found in self.profile.free if found.is_named(pattern)]

    def starts_at(self, loans: Field, found: Field) -> bool:
        """Whether most of `loans` join the tape within three months of their time in `found`."""
        if self.period.times is None or found.times is None or not found.filled:
            return False
        if loans is self.loan and self.changes(found):
            return False
        joined = self.period.times.groupby(self.loan.texts).min().reindex(loans.texts)
        waits = (joined.to_numpy() - found.times).dropna()
        return bool((waits.abs() <= pd.Timedelta(days=93)).mean() > 0.5)

    def default_table(self) -> DraftTable | None:
        """The [default] table, if a column counts arrears or flags the month of a default."""
        profile = self.profile
        table = DraftTable("default", "When the tape shows a default.")
        named = profile.find(DAYS_LATE, MONTHS_LATE, f"(current)?{LATE}", where=_is_count)
        late = named or profile.find(".*", where=lambda f: f.is_unnamed and self._counts_months(f))
        if late and late.is_named(DAYS_LATE):
            table.set("days_past_due", late.name)
            table.set("threshold", 90, "CHECK: days")
        elif late and (late.is_named(MONTHS_LATE) or self._counts_months(late)):
            table.set("months_past_due", late.name, IN_MONTHS)
        if late and table.values:
            profile.take(late)
            profile.counts.add(late.name)
        table.set("flag", profile.claim(".*", where=self._flags_default))
        return table if table.values else None

    def _flags_default(self, found: Field) -> bool:
        """A flag that is the same in all of a loan's rows tells its end, not when that came."""
        if not names_default(found) or re.search(NOT_THE_OUTCOME, words(found.name)):
            return False
        return is_flag(found) and (
            self.changes(found) or not found.texts.str.lower().isin(YES).any()
        )

    def _counts_months(self, found: Field) -> bool:
        """Arrears in months are mostly nought, and grow by one month at a time."""
        if not (_is_count(found) and len(found.levels) > 3):
            return False
        counts = _counts(found)[self._order]
        steps = counts.groupby(self.loan.texts).diff()
        rises = steps[steps > 0]
        return bool((counts == 0).mean() > 0.5 and len(rises) >= 5 and (rises == 1).mean() > 0.9)


def _counts(found: Field) -> pd.Series:
    return found.texts.map(pd.Series(pd.to_numeric(found.levels, errors="coerce"), found.levels))


def _is_count(found: Field) -> bool:
    """Whether nearly all values are whole numbers. Tapes put codes such as XX among them."""
    whole = _counts(found) % 1 == 0
    return not found.is_time and whole.sum() > 0.8 * found.texts.count()
