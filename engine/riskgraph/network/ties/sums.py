"""Payments summed per pair and window, and links in force, read from Neo4j."""

import datetime
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.moments import end_of
from riskgraph.network.ties.windows import PaymentWindow, months_on_file
from riskgraph.store.connection import Database

# Lists are built in the server's transaction memory, so it reads this many parties' ties at once.
PAGE = 10_000
ALWAYS = datetime.date(1700, 1, 1)

# `earlier` and `later` are the amounts in the window's halves, `span` is its length in months,
# `months` counts those with a payment, and `ago_days` is how long before the snapshot it ended.
NUMBERS = "earlier later payments months span age_days silent_days ago_days weight".split()  # noqa: SIM905
SUMS = {"source": "str", "target": "str", "payment": "bool", "kind": "str"} | dict.fromkeys(
    NUMBERS, "float64"
)


class TieReader:
    """Reads tables with the columns `SUMS`, a row a tie, in no particular order."""

    def __init__(self, db: Database) -> None:
        self.db = db

    @property
    def first_payment(self) -> pd.Timestamp | None:
        return self._beginnings["payments"]

    def has_ties(self, date: pd.Timestamp | None) -> bool:
        """Whether any payment or link is known by the end of `date`."""
        return self.months_on_file(date) > 0 or self._has_links(date)

    def months_on_file(self, date: pd.Timestamp | None) -> int:
        """How many months of payments there are by the end of `date`."""
        first = self.first_payment
        return 0 if date is None or first is None else months_on_file(first, date)

    def ties(self, date: pd.Timestamp | None, months: int) -> pd.DataFrame:
        """The pairs that paid in the `months` that end with `date`, and the links then in force."""
        tables = []
        if date is not None and self.months_on_file(date):
            ends = pd.Series(date, index=self._party_ids)
            tables.append(self._pairs(ends, date, months, outgoing=True))
        if self._has_links(date):
            tables.append(self._links(date))
        return _stacked(tables)

    def before_failure(self, failed: pd.Series, date: pd.Timestamp, months: int) -> pd.DataFrame:
        """The pairs of each failed party in the `months` that end with its failure.

        Where both ends failed, the earlier failure holds.
        """
        ends = failed[failed >= (self.first_payment or end_of(date))]
        pairs = _stacked([self._pairs(ends, date, months, outgoing) for outgoing in (True, False)])
        return pairs.sort_values("ago_days").drop_duplicates(["source", "target"], keep="last")

    def _pairs(
        self, ends: pd.Series, date: pd.Timestamp, months: int, outgoing: bool
    ) -> pd.DataFrame:
        """The pairs of each party in `ends`, in a window that ends on the party's own day."""
        which, days = pd.factorize(ends)
        # A window reaches no further back than the file, or young books would look irregular.
        windows = [PaymentWindow(day, min(months, self.months_on_file(day))) for day in days]
        table = self._paged(
            "network/ties",
            {"parties": ends.index.tolist(), "window": which.tolist()},
            windows=[window.bounds() for window in windows],
            outgoing=outgoing,
        )
        row = table["row"].to_numpy(int)
        own, other = ("source", "target") if outgoing else ("target", "source")
        return table.rename(columns={"other": other}).assign(
            **{own: ends.index[row]},
            payment=True,
            span=np.array([window.months for window in windows])[which[row]],
            ago_days=np.array([(date - day).days for day in days])[which[row]],
        )

    def _links(self, date: pd.Timestamp | None) -> pd.DataFrame:
        ids = self._party_ids
        table = self._paged("network/links", {"parties": ids.tolist()}, until=end_of(date).date())
        if date is None:
            table["age_days"] = np.nan
        return table.assign(
            source=ids[table["row"].to_numpy(int)], target=table["other"], payment=False
        )

    def _paged(self, query: str, by_party: dict[str, list[Any]], **params: Any) -> pd.DataFrame:
        """A query's columns over all pages of parties; `row` is a position among the parties."""
        pages = []
        for first in range(0, max(len(by_party["parties"]), 1), PAGE):
            page = {name: values[first : first + PAGE] for name, values in by_party.items()}
            columns = self.db.columns(query, **page, **params)
            pages.append(columns | {"row": (np.array(columns["row"], int) + first).tolist()})
        table = {}
        for name in pages[0]:
            values = list(chain.from_iterable(page[name] for page in pages))
            table[name] = pd.Series(values, dtype="str" if name in ("other", "kind") else "float64")
        return pd.DataFrame(table)

    def _has_links(self, date: pd.Timestamp | None) -> bool:
        first = self._beginnings["links"]
        return first is not None and first < end_of(date)

    @cached_property
    def _beginnings(self) -> dict[str, pd.Timestamp | None]:
        (days,) = self.db.read("network/beginnings", always=ALWAYS)
        return {sort: day and pd.Timestamp(day.to_native()) for sort, day in days.items()}

    @cached_property
    def _party_ids(self) -> pd.Index:
        return pd.Index(self.db.columns("network/party_ids")["ids"], dtype="str")


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    typed = [table.reindex(columns=list(SUMS)).astype(SUMS) for table in [pd.DataFrame(), *tables]]
    return pd.concat(typed, ignore_index=True).fillna({"kind": ""})
