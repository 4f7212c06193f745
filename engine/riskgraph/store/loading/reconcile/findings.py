"""What reconciling has found: notes on what was decided, and doubts that stop the load."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskgraph.errors import InputError

SHOWN = 5


@dataclass
class Findings:
    """Doubts are gathered to the end, so that a refusal shows all that `--accept` would accept."""

    notes: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)

    def note(self, *notes: str) -> None:
        self.notes.extend(note for note in dict.fromkeys(notes) if note not in self.notes)

    def doubt(self, fault: str, remedy: str, if_right: str) -> None:
        """Record a `fault`, how to mend it, and the case in which it is none."""
        self.doubts[fault] = f"{remedy} or, if {if_right}, run `riskgraph load --accept`"

    def settle(self, accept: bool) -> None:
        """Refuse the load if anything is in doubt, unless the user has accepted it."""
        if self.doubts and not accept:
            raise InputError("\n".join(f"{fault}; {way}." for fault, way in self.doubts.items()))
        self.note(*(f"Accepted: {fault}." for fault in self.doubts))


def some(values: list[str], count: int) -> str:
    """The first few of `count` things, for a message.

    >>> some(["4", "9"], 7)
    '4, 9 and 5 more'
    """
    shown = values[:SHOWN]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def rows_of(name: str, numbers: pd.Index | np.ndarray) -> str:
    """Rows of a file, as a message names them."""
    listed = some([str(number) for number in numbers[:SHOWN]], len(numbers))
    return f"{name}, row{'s' * (len(numbers) > 1)} {listed}"


def described(rows: pd.DataFrame, columns: list[str]) -> str:
    """Stored rows, which have no row number, by their values."""
    shown = rows[columns].head(SHOWN).astype("str").fillna("")
    return some([f"({', '.join(filter(None, row))})" for row in shown.to_numpy()], len(rows))
