"""Applications' cells, from a file, a DataFrame or JSON.

A few applications whose cells are plainly numbers, ISO dates and ordinary text are taken as they
are. Anything else goes to the reader of files, which knows every spelling and words every refusal.
"""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.parsing.cells import NO_VALUE, folded
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE, ROLES, Kind
from riskgraph.moments import TIME

FEW_ROWS = 50
MOST_LAYOUTS = 100
ARRAY_TYPES: dict[Kind, Any] = {"text": object, "number": float, "time": TIME}
# The roles that scoring reads or checks, and those whose columns are also features.
READ, TWINS = ("id", "borrower", "opened", "exposure", "term", "lgd"), ("exposure", "term")
# Not what a spreadsheet makes of a number or a flag, a regulator's code, or a row of totals.
ODD = r"(?i:true|false)$|ND,?\d|-?\d+[.,]00?$|[\d.,]+[eE]\+|=|(?i:.*(?:total|sum))"
PLAIN_TEXT = re.compile(rf"(?!{ODD})[!-~](?:[ -~]{{0,98}}[!-~])?")
PLAIN_TIME = re.compile(r"(?:19[89]|20[0-8])\d-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?")

# Each column to make: its name, the place of its cells, and their kind.
Layout = list[tuple[str, int, Kind]]


@dataclass(frozen=True)
class Form:
    """The columns that an application may have: the loans' `roles`, and attributes' `kinds`."""

    settings: Settings
    roles: dict[str, list[str]]
    kinds: dict[str, Kind]
    _layouts: dict[tuple, Layout | None] = field(default_factory=dict, init=False, compare=False)

    def read(self, data: Path | pd.DataFrame) -> pd.DataFrame:
        """The applications as a loans table."""
        from riskgraph.intake.sources import read_applications  # brings in every file format

        return read_applications(data, self.settings, self.kinds)

    def plain_frame(self, frame: pd.DataFrame) -> dict[str, np.ndarray] | None:
        """What `read` would give, if every cell is plain; else None."""
        if len(frame) > FEW_ROWS or any(frame.index.names):
            return None
        if any(each.kind == "f" and getattr(each, "itemsize", 0) != 8 for each in frame.dtypes):
            return None  # a narrow float means its shortest spelling
        return self.plain(frame.columns.tolist(), frame.to_numpy(object).tolist())

    def plain(self, names: Sequence, rows: Sequence[Sequence]) -> dict[str, np.ndarray] | None:
        """The same for rows of cells under `names`."""
        layout = self._layout(tuple(names)) if 0 < len(rows) <= FEW_ROWS else None
        if layout is None or self._marks.intersection(self._spelled(rows)):
            return None
        try:
            cells = {name: [PLAIN[kind](row[at]) for row in rows] for name, at, kind in layout}
            columns = {name: np.array(cells[name], ARRAY_TYPES[kind]) for name, _, kind in layout}
        except ValueError:
            return None
        ids = cells.get("id") or [str(number + 1) for number in range(len(rows))]
        borrowers = cells.get("borrower", ids)
        amounts = [*cells.get("exposure", ()), *cells.get("term", ()), *cells.get("lgd", ())]
        if (
            None in ids + borrowers
            or len(set(ids)) < len(ids)
            or any(amount < 0 for amount in amounts)
            or any(share > 1 for share in cells.get("lgd", ()))
            or any(all(cell is None or cell != cell for cell in row) for row in _rows(cells))
        ):
            return None
        return columns | {"id": np.array(ids, object), "borrower": np.array(borrowers, object)}

    def _layout(self, names: tuple) -> Layout | None:
        if names not in self._layouts:
            if len(self._layouts) >= MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[names] = layout = self._new_layout([folded(str(n)) for n in names])
            return layout
        return self._layouts.get(names)

    def _new_layout(self, keys: list[str]) -> Layout | None:
        loans, places = self.settings.loans, {key: at for at, key in enumerate(keys)}
        roles = {role: list(map(folded, names)) for role, names in self.roles.items()}
        ids = [roles[role] for role in ("id", "borrower") if role in roles]
        barred = {key for role, names in roles.items() if role not in TWINS for key in names}
        stored = {folded(name.removeprefix(ATTRIBUTE)): name for name in self.kinds}
        if (
            loans.date_format
            or loans.time_zone
            or loans.period_unit
            or "currency" in roles
            or len(places) < len(keys)
            or any(len(names) > 1 or names[0] not in places for names in ids)
            # An unknown column beside an absent one may be its misspelling.
            or (places.keys() - stored.keys() - barred and stored.keys() - places.keys())
        ):
            return None
        given = [role for role in READ if role in roles and roles[role][0] in places]
        return [(role, places[roles[role][0]], ROLES["loans"][role]) for role in given] + [
            (name, places[key], self.kinds[name])
            for key, name in stored.items()
            if key in places and key not in barred
        ]

    @cached_property
    def _marks(self) -> set[str]:
        """What the settings call missing, in any column."""
        missing = self.settings.loans.missing
        lists = missing.values() if isinstance(missing, dict) else [missing]
        return {str(mark).lower().removesuffix(".0") for marks in lists for mark in marks}

    def _spelled(self, rows: Sequence[Sequence]) -> list[str]:
        cells = (cell for row in rows for cell in row) if self._marks else ()
        return [str(cell).lower().removesuffix(" 00:00:00").removesuffix(".0") for cell in cells]


def _rows(cells: dict[str, list]) -> list[tuple]:
    return list(zip(*cells.values(), strict=True)) or [()]


def _number(cell: Any) -> float:
    if type(cell) in (float, int, bool) and not abs(cell) >= 1e15:
        return cell + 0.0
    if cell is None or cell is pd.NA:
        return np.nan
    raise ValueError(cell)


def _text(cell: Any) -> str | None:
    if type(cell) is str and PLAIN_TEXT.fullmatch(cell) and cell not in NO_VALUE:
        return cell
    if type(cell) is bool:
        return str(cell).lower()
    if (number := _number(cell)) != number:
        return None
    if number.is_integer():
        return str(int(number))
    raise ValueError(cell)


def _time(cell: Any) -> str | None:
    if cell is None or cell is pd.NaT or (type(cell) is float and cell != cell):
        return None
    if isinstance(cell, str | datetime.date) and PLAIN_TIME.fullmatch(text := str(cell)):
        return text
    raise ValueError(cell)


PLAIN: dict[Kind, Callable[[Any], Any]] = {"number": _number, "text": _text, "time": _time}
