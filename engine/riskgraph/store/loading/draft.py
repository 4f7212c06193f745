"""The book as a load will leave it, while that is being worked out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskgraph.keys import within
from riskgraph.moments import TIME
from riskgraph.store.cache import StoredTables
from riskgraph.store.catalog import SourceEntry, sort_of, table_key, timestamp
from riskgraph.store.loading.ledger import listed_payments, with_ledger
from riskgraph.store.loading.merging import IDENTITY
from riskgraph.store.tables.links import in_force
from riskgraph.store.tables.rows import numbered, stacked
from riskgraph.store.undated import (
    Arrival,
    current_version,
    in_kinds,
    link_versions,
    no_later_than,
    replaced_values,
    with_added,
)

# The columns whose latest day is the book's date.
DATING = {
    "loans": ["opened", "closed", "defaulted"],
    "payments": ["date"],
    "transactions": ["date"],
    "history": ["date"],
}
# The tables with one row for each id, whose replaced values are kept.
KEYED = ("loans", "parties", "regions")
# The prefix of a column that keeps amounts as their file stated them, before conversion.
STATED = "stated_"


@dataclass
class Draft:
    """The stored tables, overlaid with those that this load has revised.

    Attributes:
        reinterpreted: The tables whose files are as they were, but were read under new settings.
        date: The book's date, once `complete` has found it.
    """

    stored: StoredTables
    sources: dict[str, SourceEntry] = field(default_factory=dict)
    revised: dict[str, pd.DataFrame] = field(default_factory=dict)
    reinterpreted: set[str] = field(default_factory=set)
    date: pd.Timestamp | None = None

    def __getitem__(self, key: str) -> pd.DataFrame:
        return self.revised[key] if key in self.revised else self.stored[key]

    def keys_of(self, *sorts: str) -> list[str]:
        keys = dict.fromkeys([*self.sources, *self.stored.catalog.tables, *self.revised])
        return [key for sort in sorts for key in keys if sort_of(key) == sort]

    def as_filed(self, key: str) -> pd.DataFrame:
        """A stored table as its files would show it: without what the store itself has added."""
        table = self.stored[key]
        table = listed_payments(table) if key == "payments" else current_version(table)
        stated = {name.removeprefix(STATED): name for name in table if name.startswith(STATED)}
        amounts = {name: table[column].fillna(table[name]) for name, column in stated.items()}
        return table.drop(columns=list(stated.values())).assign(**amounts)

    def complete(self, exported: pd.Timestamp | None) -> None:
        """Derive ledger payments, the book's date, replaced values and the list of parties."""
        if "payments" in self.revised or "transactions" in self.revised:
            listed = listed_payments(self["payments"])
            self.revised["payments"] = with_ledger(listed, self["transactions"])
        self.date = exported or self.latest_day()
        for key in list(self.revised):
            self._keep_past(key)
        self._follow_date_back()
        if self.revised.keys() & self.keys_of("loans", "parties", "payments", "links"):
            self.revised = {"nodes": self._nodes()} | self.revised

    def arrival(self, key: str) -> Arrival:
        """Return the days from which this load's undated values count in a table."""
        catalog = self.stored.catalog
        # Once exports of several dates have come, today's do not show what held on the first.
        exports = [each for source in catalog.sources.values() for each in source.exports.values()]
        first_date = self.date == timestamp(catalog.date) and (
            all(export.arrived == 1 for export in exports)
            or all(load.date == catalog.date for load in catalog.loads)
        )
        if not catalog.loads or (key in self.reinterpreted and first_date):
            return Arrival(None, None)
        firsts = None if first_date else self.date
        return Arrival(self.date if key in catalog.sources else firsts, firsts)

    def known(self, key: str) -> pd.Series:
        """Return the ids that earlier scores may have used, with values or with blanks."""
        if key == "parties":
            return pd.concat([self.stored[key]["id"], self.stored["loans"]["borrower"]])
        # Any region may have been named by a loan or a party before it had a row.
        return (self if key == "regions" else self.stored)[key]["id"]

    def newly_listed(self) -> pd.Series:
        """By id, the day from which the first row of a party that had only ties counts.

        That is the book's date or, if earlier, the opening day of its first loan, which sees it.
        """
        ids, date = self["parties"]["id"], self.arrival("parties").firsts
        new = ids[within(ids, self.stored["nodes"]["id"]) & ~within(ids, self.known("parties"))]
        loans = self["loans"][within(self["loans"]["borrower"], new)]
        opened = loans.groupby("borrower")["opened"].min().dt.normalize().reindex(new)
        return opened[:0] if date is None else opened.fillna(date).clip(upper=date)

    def appearances(self) -> list[tuple[pd.Series, pd.Series]]:
        """Each column that names the parties to loans, payments or links, with its rows' days."""
        loans, payments = self["loans"], self["payments"]
        seen = [(loans["borrower"], loans["opened"])]
        seen += [(payments[end], payments["date"]) for end in ("payer", "payee")]
        for links in (self[key] for key in self.keys_of("links")):
            seen += [(links[end], in_force(links)["since"]) for end in ("source", "target")]
        return seen

    def latest_day(self) -> pd.Timestamp | None:
        """The day of the last thing that happened in the book."""
        keys = self.keys_of(*DATING)
        days = [self[key][name].max() for key in keys for name in DATING[sort_of(key)]]
        return max((day.normalize() for day in days if pd.notna(day)), default=None)

    def _keep_past(self, key: str) -> None:
        sort, before, table = sort_of(key), self.stored[key], self.revised[key]
        arrival = self.arrival(key)
        if sort == "links":
            self.revised[key] = link_versions(before, table, IDENTITY[sort], arrival.changes)
        elif sort == "events":
            self.revised[key], _ = with_added(before, table, IDENTITY[sort], arrival.changes)
        elif sort in KEYED and self.stored.catalog.loads:
            record = table_key("replaced", key)
            self.revised[record] = replaced_values(
                self.stored[record], in_kinds(before, table), table, self.known(key), arrival
            )
            if key == "parties":
                # A row that was not there yet is recorded as one whose id was blank.
                absent = self.newly_listed().rename("until").reset_index().assign(column="id")
                self.revised[record] = stacked([self.revised[record], absent])

    def _follow_date_back(self) -> None:
        """When a correction takes the book's date back, nothing may wait for the date it had."""
        was = timestamp(self.stored.catalog.date)
        if self.date is not None and was is not None and self.date < was:
            for key in self.keys_of("replaced", "links", "events"):
                self.revised[key] = no_later_than(self[key], self.date)

    def _nodes(self) -> pd.DataFrame:
        """Every party, with the day of its first loan, payment or dated link."""
        named, days = zip(*self.appearances(), strict=True)
        ids, places = numbered([*named, self["parties"]["id"]])
        # A missing day is the least integer, negated or not, so a maximum passes over it.
        negated = np.full(len(ids), "NaT", TIME).view(np.int64)
        for parties, times in zip(places, days, strict=False):
            np.maximum.at(negated, parties, -times.to_numpy(TIME).view(np.int64))
        since = pd.Series((-negated).view(TIME))
        return pd.DataFrame({"id": ids, "since": since.dt.normalize()})
