"""The book in memory, and the view of it from an earlier date."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from riskgraph.intake.tables import empty_table
from riskgraph.timeline.ties import TieRecords, no_ties


@dataclass(frozen=True)
class Load:
    """One load that changed the book. `changed_from` is `None` where it changed every date.

    `date` is the book's date as the load left it.
    """

    token: str
    changed_from: pd.Timestamp | None
    date: pd.Timestamp | None = None


@dataclass(frozen=True)
class Book:
    """What the store holds.

    Tables are as `riskgraph.intake.tables` describes, each sorted by its keys, with its attribute
    columns sorted by name.

    Attributes:
        date: The book's date; `None` for a book without dates.
        parties: Only the parties that have a row in the parties file.
        replaced: For loans, parties and regions, undated values that a later load changed:
            `id`, `column` (as the table names it), `until` (the book's date at that load, from
            which the next value holds) and `value` (missing where there was none).
        events, history: By the table's name in the settings.
        loads: Oldest first.
        ties: Reads the payments and links when first called. No cut shortens them, so only
            `network.ties.sums.TieReader`, which takes a date, may look at them.
    """

    date: pd.Timestamp | None
    loans: pd.DataFrame
    parties: pd.DataFrame = field(default_factory=lambda: empty_table("parties"))
    replaced: dict[str, pd.DataFrame] = field(default_factory=dict)
    events: dict[str, pd.DataFrame] = field(default_factory=dict)
    history: dict[str, pd.DataFrame] = field(default_factory=dict)
    transactions: pd.DataFrame = field(default_factory=lambda: empty_table("transactions"))
    overrides: pd.DataFrame = field(default_factory=lambda: empty_table("overrides"))
    series: pd.DataFrame = field(default_factory=lambda: empty_table("series"))
    regions: pd.DataFrame = field(default_factory=lambda: empty_table("regions"))
    loads: tuple[Load, ...] = ()
    ties: Callable[[], TieRecords] = field(default_factory=lambda: no_ties)

    def version(self, date: pd.Timestamp | None) -> str:
        """A token that changes whenever anything known by the end of `date` does."""
        for load in reversed(self.loads):
            if date is None or load.changed_from is None or load.changed_from <= date:
                return load.token
        return ""
