"""What followed a date: which loans defaulted, and how soon such defaults usually show."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.moments import DAY, TIME, end_of, known_at
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.position import ONE_EDITION
from riskgraph.timeline.tapes import arrears, tapes

# The timing of defaults is learned from this many month starts, for each of these months in
# arrears. An even spread over the horizon counts as much as this many defaults.
COHORTS, MOST_MONTHS_LATE, EVEN_DEFAULTS = 24, 3, 5


def defaults_since(status: LoanStatus, date: pd.Timestamp | None, scored: pd.Series) -> pd.Series:
    """By loan id, the first default that was not known when the loans `scored` on `date` were.

    It counts even if the loan was opened, cured or closed since, and if news of it came late. It
    has the time at which it began, where the book says.
    """
    spells, loans, moment = status.spells, status.book.loans, end_of(date)
    missed = within(spells["loan"], scored) & ~(spells["cured"] < moment)
    dated = spells[(spells["start"] >= moment) | missed].groupby("loan")["start"].min()
    bad = loans[(loans["outcome"] == 1) & ~within(loans["id"], spells["loan"])]
    undated = bad["id"][within(bad["id"], scored) | (bad["opened"] >= moment)]
    return dated.reindex(dated.index.append(pd.Index(undated)))


@dataclass(frozen=True)
class FollowUp:
    """How far the book shows defaults, and how they spread over a horizon."""

    status: LoanStatus
    _waits: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    @cached_property
    def until(self) -> pd.Timestamp:
        """The moment up to which defaults are on record. A tape's silence after it says nothing."""
        book, settings = self.status.book, self.status.settings
        if settings.loans.defaulted is None and len(self._editions):
            return end_of(pd.Timestamp(self._editions[-1]))
        return end_of(book.date)

    def share_shown(self, borrowers: pd.Series, moment: pd.Timestamp, months: int) -> np.ndarray:
        """The share of the defaults within `months` of `moment` that should have shown by now.

        A loan that is up to date needs three months to fall 90 days behind, and one in arrears
        less. So the share is that of the book's earlier defaults whose borrowers were as late.
        """
        horizon = pd.DateOffset(months=months)
        even = (self.until - moment) / (moment + horizon - moment)
        if months not in self._waits:
            self._waits[months] = self._earlier_waits(horizon)
        waits = self._waits[months]
        # Months differ in length, so a wait of one month may be a few days more than this one.
        shown = waits["days"] <= (self.until - moment) / DAY + 3
        count, seen = (
            np.bincount(waits["late"], weights, MOST_MONTHS_LATE + 1) for weights in (None, shown)
        )
        shares = (seen + EVEN_DEFAULTS * even) / (count + EVEN_DEFAULTS)
        return shares[self._months_late(borrowers, moment)]

    def _earlier_waits(self, horizon: pd.DateOffset) -> pd.DataFrame:
        """For the defaults of past horizons, the `days` until they came and the months `late`."""
        status, parts = self.status, [pd.DataFrame({"days": [], "late": []})]
        opened = status.book.loans.set_index("id")["opened"].reindex(status.spells["loan"])
        spells, first = status.spells.assign(opened=opened.array), status.recorded_from()
        for moment in pd.date_range(end=self.until - horizon, periods=COHORTS, freq="MS"):
            if moment > first and len(self._editions):
                ahead = spells[~(spells["cured"] < moment) & ~(spells["opened"] >= moment)]
                ahead = ahead.sort_values("start").drop_duplicates("loan")
                ahead = ahead[ahead["start"].between(moment, moment + horizon, inclusive="left")]
                days = (ahead["start"] - moment) / DAY + 1
                late = self._months_late(ahead["borrower"], moment)
                parts.append(pd.DataFrame({"days": days, "late": late}))
        return pd.concat(parts).astype({"late": int})

    def _months_late(self, borrowers: pd.Series, moment: pd.Timestamp) -> np.ndarray:
        """Each borrower's worst arrears, in months begun, in the last edition before `moment`."""
        earlier = self._editions[self._editions < moment]
        if not len(earlier):
            return np.zeros(len(borrowers), int)
        edition = self._late[self._late["known"].between(earlier[-1] - ONE_EDITION, earlier[-1])]
        days = edition.groupby("borrower")["days"].max().reindex(borrowers, fill_value=0)
        return np.ceil(days.to_numpy() / 31).clip(max=MOST_MONTHS_LATE).astype(int)

    @cached_property
    def _editions(self) -> np.ndarray:
        book, settings = self.status.book, self.status.settings
        found = [tape for of_loans in (True, False) for tape in tapes(book, settings, of_loans)]
        known = [tape["known"].unique().to_numpy() for tape in found]
        return np.unique(np.concat([np.empty(0, TIME), *known]))

    @cached_property
    def _late(self) -> pd.DataFrame:
        """Every record of arrears: its `borrower`, its `days`, and when it was `known`."""
        book, settings = self.status.book, self.status.settings
        parts, borrower = [], book.loans.set_index("id")["borrower"]
        for table in settings.history:
            if settings.default and table.name in book.history:
                records = book.history[table.name]
                days = arrears(records, settings.default)[0]
                subjects, known = records["subject"][days > 0], records["known"][days > 0]
                whose = borrower.reindex(subjects) if table.loan else subjects
                late = {"borrower": whose.array, "days": days[days > 0], "known": known_at(known)}
                parts.append(pd.DataFrame(late))
        return pd.concat(parts)
