"""The position, and the exposure to each group of connected clients. Neither needs a model."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.intake.project import read_settings
from riskgraph.intake.settings import Settings
from riskgraph.network.groups import Groups, find_groups
from riskgraph.network.structure import Network
from riskgraph.pipeline.view import BookView
from riskgraph.progress import log
from riskgraph.report.output import check_output, companion, write_table
from riskgraph.store.connection import connect
from riskgraph.store.locks import locked
from riskgraph.store.position import publish_position
from riskgraph.store.reading import check_unchanged
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.position import Position, position_of

SHOWN = 10
SHOWN_TIES = 3


@dataclass(frozen=True)
class Exposures:
    """The exposure to each group of connected clients.

    Attributes
    ----------
    groups
        A row for each group, lone borrowers too, the largest exposure first.
    ties
        A row for each tie that joins a group, with its `reason`, and `why` in words.
    position
        The open loans that the groups add up to.
    written
        The files of the groups and of the ties; none unless they were asked for.
    """

    groups: pd.DataFrame
    ties: pd.DataFrame
    position: Position
    notes: list[str]
    written: list[Path]

    def to_dict(self) -> dict[str, Any]:
        date, totals = self.position.date, self.position.totals()
        return {
            "as_of": date and f"{date:%Y-%m-%d}",
            "groups": len(self.groups),
            "groups_of_several": int((self.groups["borrowers"] > 1).sum()),
            "exposure": float(totals["exposure"]["total"]),
            "position": totals.to_dict("index"),
            "largest": self.groups.head(SHOWN).to_dict("records"),
            "notes": self.notes,
            "out": str(self.written[0]) if self.written else None,
            "ties": str(self.written[1]) if self.written else None,
        }

    def summary(self) -> str:
        facts, amount = self.to_dict(), "{:,.0f}".format
        when = f" on {facts['as_of']}" if facts["as_of"] else ""
        totals = self.position.totals().to_string(formatters=[amount] * 2)
        parts = [f"The position{when}\n{totals}"]
        if len(self.groups):
            largest = self.groups.head(SHOWN).drop(columns=["members", "parties", "ties"])
            largest = largest.rename(columns=lambda name: name.removeprefix("exposure_"))
            percent = {"share_of_book": "{:.1%}".format}
            parts.append(
                f"{self.groups['borrowers'].sum():,} borrowers form {facts['groups']:,} groups, "
                f"{facts['groups_of_several']:,} with more than one borrower. The largest:\n"
                + largest.to_string(index=False, float_format=amount, formatters=percent)
            )
            name = largest["group"].iloc[0]
            if len(why := self.ties["why"][self.ties["group"] == name]):
                first = "\n".join(f"  {line}" for line in why.head(SHOWN_TIES))
                parts.append(f"Among the ties of {name}'s group, {len(why):,} in all:\n{first}")
        written = [f"Written: {path}" for path in self.written]
        return "\n\n".join(filter(None, [*parts, "\n".join([*self.notes, *written])]))

    def __repr__(self) -> str:
        return self.summary()


def position(folder: Path, as_of: DateLike | None = None) -> Position:
    """The open loans on a date."""
    with _open_book(folder, as_of) as view:
        return position_of(view.status)


def exposures(folder: Path, as_of: DateLike | None = None, out: Path | None = None) -> Exposures:
    """Find the groups. Without `as_of`, they also go on the graph, with the position."""
    settings = read_settings(folder)
    written = [] if out is None else [out, companion(out, "ties")]
    for path in written:
        check_output(path, folder, settings)
    with locked(folder) if as_of is None else nullcontext(), _open_book(folder, as_of) as view:
        log.info("Finding the groups")
        found = groups_of(view, settings, position_of(view.status))
        if as_of is None:
            publish_position(view.db, found.position, found.members)
    for table, path in zip((found.table, found.ties), written, strict=False):
        write_table(table, path)
    notes = [*found.position.exposure_notes, *found.notes]
    return Exposures(found.table, found.ties, found.position, notes, written)


def groups_of(view: BookView, today: Settings, position: Position) -> Groups:
    """The groups under today's settings, whichever those of the view are."""
    network = Network(view.db, view.book, today.network, view.cache, today.model.seed)
    return find_groups(network, position, today.groups.links)


@contextmanager
def _open_book(folder: Path, as_of: DateLike | None) -> Iterator[BookView]:
    settings = read_settings(folder)
    with connect(folder) as db:
        view = BookView.open(db, folder, settings, as_of)
        yield view
        check_unchanged(db, view.book)
