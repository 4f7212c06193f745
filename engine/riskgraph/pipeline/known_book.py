"""What the book knows that bears on a new application: live from a project, or as exported."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Settings
from riskgraph.intake.spellings import Spellings
from riskgraph.intake.tables import ATTRIBUTE, Kind, attributes, kind_of
from riskgraph.moments import DAY, TIME, end_of
from riskgraph.pipeline.columns import Columns, PartyTable, arrays
from riskgraph.timeline.asof import values_at
from riskgraph.timeline.book import Book
from riskgraph.timeline.schedule import last_snapshot_before

Date: TypeAlias = pd.Timestamp | None
PARTY = "party_"
BLANKS: dict[Kind, np.ndarray] = {
    "text": np.array([None]),
    "number": np.array([np.nan]),
    "time": np.array(["NaT"], TIME),
}


@dataclass(frozen=True)
class Calendar:
    """The moment from which an application is seen, and the snapshot of the network that it sees.

    Attributes
    ----------
    date
        The book's date, on which an application without one is taken to be made.
    reach
        The last day of which records are seen. If it is later than `date`, an application dated
        after the book is seen from its own moment.
    latest
        An application dated after this day is refused.
    at_opening
        Whether an application is seen from its opening, and not from the end of `date`.
    """

    date: Date
    reach: Date
    latest: Date
    dated: bool
    at_opening: bool
    step_months: int
    trained: Date

    def times(self, ids: np.ndarray, opened: np.ndarray) -> Columns:
        """The rows' `opened`, with blanks filled, and their `moment`."""
        today, end, last = self._ends
        if (late := opened >= last).any():
            raise InputError(
                f"Application {ids[late][0]!r} is dated {opened[late][0].astype('M8[D]')}, too "
                f"long past the book's date, {self.date:%Y-%m-%d}, and silence would be read as "
                f"a clean record. The last date that can be scored is {self.latest:%Y-%m-%d}; load "
                "newer files (and export again), or give `score` an --as-of."
            )
        opened = np.where(np.isnat(opened), today, opened)
        if not self.at_opening:
            return {"opened": opened, "moment": np.full(len(ids), end)}
        ahead = self.reach != self.date
        return {"opened": opened, "moment": opened if ahead else np.fmin(opened, end)}

    def snapshots(self, moments: np.ndarray) -> np.ndarray:
        """The date of the snapshot that each moment sees."""
        if not self.at_opening:
            return np.full(len(moments), _stamp(self.date))
        seen = pd.Series(np.fmin(moments, _stamp(end_of(self.reach))))
        monthly, stepped = (last_snapshot_before(seen, n).to_numpy() for n in (1, self.step_months))
        return np.where(seen.to_numpy() >= _stamp(end_of(self.trained)), monthly, stepped)

    @cached_property
    def _ends(self) -> tuple[np.datetime64, ...]:
        today = end_of(self.date) if self.at_opening else self.date
        blank = today if self.dated and self.date is not None else None
        return tuple(map(_stamp, (blank, end_of(self.date), end_of(self.latest))))


@dataclass(frozen=True)
class Ties:
    """One snapshot of the network: the parties' `features`, and whom each may `blame`."""

    features: PartyTable
    blame: pd.DataFrame | None

    def blamed(self, rows: np.ndarray, borrowers: np.ndarray) -> pd.DataFrame | None:
        """The rows of `blame` that are about these borrowers, each with its `row`."""
        if self.blame is None:
            return None
        spans, order = self._by_party
        places = [order[slice(*spans.get(borrower, (0, 0)))] for borrower in borrowers.tolist()]
        if not any(counts := list(map(len, places))):
            return None
        return self.blame.iloc[np.concatenate(places)].assign(row=rows.repeat(counts))

    @cached_property
    def _by_party(self) -> tuple[dict[str, tuple[int, int]], np.ndarray]:
        """Where each party's rows start and end, once `blame` is in this order."""
        assert self.blame is not None
        codes, parties = self.blame["party"].factorize()
        spans = pairwise([0, *np.bincount(codes).cumsum().tolist()])
        return dict(zip(parties.tolist(), spans, strict=True)), codes.argsort(kind="stable")


@dataclass(frozen=True)
class KnownBook:
    """The records from which an application's features are measured.

    Attributes
    ----------
    settings
        Those of training, under which features are measured.
    loan_kinds
        The columns of the loans table. `book` need not hold the stored loans' attributes.
    spells
        The default spells that features may use, if any.
    defaults
        From `borrowers_defaults`.
    shown
        The book on its own date, of which the overrides, exchange rates and regions are read.
    ties
        By the snapshot's date, as text.
    standing
        Each party's `community` and `contagion` on the book's date, if there is a network.
    """

    calendar: Calendar
    settings: Settings
    book: Book
    loan_kinds: dict[str, Kind]
    spellings: dict[str, Spellings]
    spells: pd.DataFrame | None
    defaults: pd.DataFrame
    shown: Book
    ties: Mapping[str, Ties]
    standing: PartyTable | None

    def rows(self, cells: Columns) -> Columns:
        """Rows for applications, as `timeline.rows` describes them, but for their `snapshot`."""
        blanks = {kind: blank.repeat(len(cells["id"])) for kind, blank in BLANKS.items()}
        rows = {name: cells.get(name, blanks[kind]) for name, kind in self.loan_kinds.items()}
        rows |= self.calendar.times(rows["id"], rows["opened"])
        for name, stored in self._party_columns(rows["borrower"], rows["moment"]).items():
            # An application may describe its borrower in the columns of the parties file.
            given = None if ATTRIBUTE + name in rows else cells.get(ATTRIBUTE + name)
            rows[PARTY + name] = (
                stored if given is None else np.where(pd.isna(given), stored, given)
            )
        return rows

    def network(self, rows: Columns) -> tuple[Columns, pd.DataFrame | None]:
        """The rows' features of the network, and the counterparties that each may blame."""
        dates = self.calendar.snapshots(rows["moment"]).astype("M8[D]").astype(str)
        features: Columns = {}
        blamed = []
        for date in sorted(set(dates.tolist())):
            its = np.flatnonzero(dates == date)
            try:
                ties = self.ties[date]
            except KeyError:
                raise InputError(
                    f"Application {rows['id'][its[0]]!r} must see the network of {date}, and the "
                    f"export has none before {min(self.ties)}; score it with `riskgraph score`."
                ) from None
            for name, column in ties.features.rows(rows["borrower"][its]).items():
                features.setdefault(name, np.empty(len(dates), column.dtype))[its] = column
            blamed.append(ties.blamed(its, rows["borrower"][its]))
        found = [part for part in blamed if part is not None]
        return features, pd.concat(found, ignore_index=True) if found else None

    def in_default(self, rows: Columns) -> np.ndarray:
        """The referral of each application whose borrower was in default at its moment."""
        causes = np.full(len(rows["id"]), None)
        for row, borrower in enumerate(rows["borrower"].tolist()):
            for loan, start, cured in self._defaults.get(borrower, ()):
                moment = rows["moment"][row]
                # A stored loan that is scored as an application must not be told its own outcome.
                if not (start >= moment or cured < moment or loan == rows["id"][row]):
                    causes[row] = f"The borrower is in default on loan {loan}"
                    break
        return causes

    def strangers(self, borrowers: np.ndarray) -> int:
        """How many of these borrowers are not in the parties file."""
        return sum(borrower not in self._parties.places for borrower in borrowers.tolist())

    def _party_columns(self, borrowers: np.ndarray, moments: np.ndarray) -> Columns:
        if self._settled is None or (moments >= self._settled).all():
            return self._parties.rows(borrowers)
        asked = pd.DataFrame({"id": borrowers}, dtype="str")
        parties = asked.merge(self.book.parties, on="id", how="left")
        held = values_at(parties, self.book.replaced["parties"], pd.Series(moments))
        return arrays(attributes(held))

    @cached_property
    def _settled(self) -> np.datetime64 | None:
        """The moment from which the parties have had their present values, if any changed."""
        replaced = self.book.replaced.get("parties")
        return None if replaced is None or replaced.empty else _stamp(replaced["until"].max() + DAY)

    @cached_property
    def _parties(self) -> PartyTable:
        return PartyTable.of(attributes(self.book.parties).set_axis(self.book.parties["id"]))

    @cached_property
    def _defaults(self) -> dict[str, list[tuple]]:
        spells, found = self.defaults.sort_values(["start", "loan"]), dict[str, list[tuple]]()
        times = (spells[name].to_numpy(TIME) for name in ("start", "cured"))
        for borrower, *spell in zip(spells["borrower"], spells["loan"], *times, strict=True):
            found.setdefault(borrower, []).append(tuple(spell))
        return found


def spellings_of(loans: pd.DataFrame, parties: pd.DataFrame) -> dict[str, Spellings]:
    """The book's spellings of its borrowers, and of each column of categories."""
    return {"borrower": Spellings.of(loans["borrower"], parties["id"])} | {
        name: Spellings.of(table[name])
        for table in (parties, loans)
        for name in table
        if name.startswith(ATTRIBUTE) and kind_of(table[name]) == "text"
    }


def _stamp(time: Date) -> np.datetime64:
    return np.datetime64("NaT", "s") if time is None else time.as_unit("s").to_datetime64()
