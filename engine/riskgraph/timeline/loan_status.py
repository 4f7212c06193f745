"""The status of each loan over time: when it is open, when in default, and how it turned out."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from riskgraph.intake.settings import Settings
from riskgraph.keys import within
from riskgraph.moments import DAY, TIME, add_months, end_of
from riskgraph.timeline.asof import defaults_are_dated, maturity
from riskgraph.timeline.book import Book
from riskgraph.timeline.defaults import default_spells
from riskgraph.timeline.tapes import comebacks, resolved, tapes, watched

UNLABELLED = -1
Months: TypeAlias = pd.Series | int


@dataclass(frozen=True)
class LoanStatus:
    """What a book, cut at its as-of date, says about its loans over time."""

    book: Book
    settings: Settings

    @property
    def dated(self) -> bool:
        """Whether rows have moments of their own. If not, the book is one snapshot."""
        return self.settings.loans.opened is not None or self.monitoring

    @property
    def monitoring(self) -> bool:
        return self.settings.model.scoring == "monitoring"

    @cached_property
    def spells(self) -> pd.DataFrame:
        """Spells of default: `loan`, `borrower`, and when `start` and `cured` became known."""
        return default_spells(self.book, self.settings)

    @cached_property
    def ended(self) -> pd.Series:
        """When each loan left the book; missing while it runs."""
        return resolved(self.book, self.settings)

    @cached_property
    def _comebacks(self) -> pd.DataFrame:
        return comebacks(self.book, self.settings, self.ended)

    @cached_property
    def _editions(self) -> list[pd.Timestamp]:
        """When each tape's first and last reports became known, if only tapes give defaults."""
        if self.settings.loans.defaulted is not None:
            return []
        found = [tape for each in (True, False) for tape in tapes(self.book, self.settings, each)]
        return [time for reports in found for time in reports["known"].agg(["min", "max"])]

    def in_default(self, date: pd.Timestamp | None) -> pd.DataFrame:
        """The spells of default that were running at the end of `date`."""
        spells, moment = self.spells, end_of(date)
        return spells[(spells["start"] < moment) & ~(spells["cured"] < moment)]

    def on_book(self, date: pd.Timestamp | None) -> pd.Series:
        """Which loans had been opened, and had not ended, at the end of `date`."""
        loans, moment = self.book.loans, end_of(date)
        back = self._comebacks
        returned = back["loan"][(back["known"] < moment) & ~(back["left"] < moment)]
        running = ~(self.ended < moment) | within(loans["id"], returned)
        return ~(loans["opened"] >= moment) & running

    def performing(self, date: pd.Timestamp | None) -> pd.Series:
        """Which loans were open and not in default at the end of `date`."""
        return self.on_book(date) & ~within(self.book.loans["id"], self.in_default(date)["loan"])

    def failed(self, date: pd.Timestamp) -> pd.Series:
        """For each borrower known to be in default at the end of `date`, the day it began."""
        if defaults_are_dated(self.settings):
            spells = self.in_default(date)
            return spells.groupby("borrower")["start"].min().dt.normalize()
        loans = self.book.loans
        known = (loans["outcome"] == 1) & (self.ended < end_of(date))
        return self.ended[known].groupby(loans["borrower"][known]).max().dt.normalize()

    def recorded_from(self) -> pd.Timestamp:
        """Return the time from which defaults are on record; earlier, all loans would look good."""
        if self._editions:
            return min(self._editions)
        return self.spells["start"].min() - pd.DateOffset(months=1)

    def recorded_until(self) -> pd.Timestamp:
        """Return the moment up to which defaults are on record."""
        return end_of(max(self._editions, default=self.book.date))

    def horizon_start(self, rows: pd.DataFrame) -> pd.Series:
        """The midnight from which each row's months are counted."""
        return rows["moment"] if self.monitoring else rows["moment"].dt.normalize() + DAY

    def next_default(self, rows: pd.DataFrame) -> pd.Series:
        """When each row's loan next went into default; missing if it has not."""
        pairs = rows[["id", "moment"]].rename_axis("row").reset_index()
        pairs = pairs.merge(self.spells, left_on="id", right_on="loan")
        # A default stamped with a day alone can precede, by the clock, an opening on that day.
        later = pairs[pairs["start"] >= pairs["moment"].dt.normalize()]
        return later.groupby("row")["start"].min().reindex(rows.index)

    def label(self, rows: pd.DataFrame, months: Months | None = None) -> pd.DataFrame:
        """Each row's `label` (1 bad, 0 good, -1 unlabelled) and the moment it was `known`.

        A row is labelled only once its whole horizon has passed, even if it is already bad:
        defaults show before repayments do, so labelling early would overstate the default rate.
        `known` is missing where the book does not say. `months` stands in for the horizon.
        """
        if not defaults_are_dated(self.settings):
            outcome, known = rows["outcome"], self._end_of_life(rows)
        elif self.dated:
            months = self.settings.model.horizon_months if months is None else months
            outcome, known = self._default_within(rows, months)
        else:
            outcome, known = self._ever_defaulted(rows), pd.Series(pd.NaT, rows.index, TIME)
        label = outcome.mask(known > end_of(self.book.date)).fillna(UNLABELLED).astype(int)
        return pd.DataFrame({"label": label, "known": known})

    def _end_of_life(self, rows: pd.DataFrame) -> pd.Series:
        last = pd.concat([maturity(rows, self.settings), rows["closed"]], axis=1).max(axis=1)
        return last.astype(TIME).dt.normalize() + DAY

    def _ever_defaulted(self, rows: pd.DataFrame) -> pd.Series:
        defaulted = pd.Series(within(rows["id"], self.spells["loan"]), rows.index, float)
        if self.settings.loans.outcome is None:
            return defaulted
        return rows["outcome"].mask(defaulted == 1, 1.0)

    def _default_within(self, rows: pd.DataFrame, months: Months) -> tuple[pd.Series, pd.Series]:
        known = add_months(self.horizon_start(rows), months)
        bad = (self.next_default(rows) < known).astype(float)
        undated_default = (rows["outcome"] == 1) & ~within(rows["id"], self.spells["loan"])
        if self.settings.loans.defaulted is None:
            bad = bad.where(watched(self.book, self.settings, rows, known))
        return bad.mask(undated_default), known
