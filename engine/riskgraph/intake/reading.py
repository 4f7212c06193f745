"""From a table's sheets to its typed, checked frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.intake import loans, rules, tapes
from riskgraph.intake.parsing.cells import NO_VALUE, CellError, Column, Sheet, folded
from riskgraph.intake.parsing.conventions import UNREADABLE
from riskgraph.intake.parsing.dates import read_times
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.labels import joined, read_categories, read_flags, read_ids
from riskgraph.intake.parsing.numbers import read_numbers
from riskgraph.intake.parsing.periods import in_its_century
from riskgraph.intake.project import listed
from riskgraph.intake.settings import (
    History,
    Links,
    Loans,
    Overrides,
    Payments,
    Source,
    Transactions,
)
from riskgraph.intake.tables import ATTRIBUTE, DTYPES, ROLES, Kind

IDS = ("id", "borrower", "payer", "payee", "party", "subject", "source", "target")
# Roles that every row must fill, once the settings name a column for them.
REQUIRED = (*IDS, "opened", "date", "amount")
OPTIONAL_IN_LINKS = ("source", "target", "date")
# The columns of these roles are also offered as features.
TWINS = ("exposure", "term")
WITH_ATTRIBUTES = ("loans", "parties", "events", "history", "series", "regions")
# Both sides of a transfer may give it the same id in a ledger.
KEYS = {
    "overrides": ["subject", "date"],
    "history": ["subject", "date", "known"],
    "series": ["date"],
    "transactions": ["id", "party"],
}


@dataclass(frozen=True)
class ReadingPlan:
    """All that decides how a table's files are read.

    Attributes:
        roles: The user's columns for each role that has any.
        unread: Columns that are neither read nor attributes.
        text, times, numbers, flags: Attributes whose kind the settings fix.
        operands: The attributes that `[derived]` reads.
        by_file: Whether row numbers that serve as ids take their file's name in front.
        other_evidence: Whether anything but `outcome` can show a loan to be good.
        applications: Whether the rows are new applications, which may lack an opening date.
        days_past_due: The column that `[default]` takes to count days.
    """

    table: str
    settings: Source
    roles: dict[str, list[str]]
    unread: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    operands: tuple[str, ...] = ()
    by_file: bool = False
    other_evidence: bool = False
    applications: bool = False
    days_past_due: str | None = None

    @cached_property
    def named(self) -> list[str]:
        """The columns that have a role."""
        return [name for names in self.roles.values() for name in names]

    def frames(self, sheets: list[Sheet], kinds: dict[str, Kind]) -> list[pd.DataFrame]:
        """A frame for each sheet, with the same kind for an attribute in all of them."""
        for sheet in sheets:
            for name in self.named:
                sheet[name]  # a missing column is the first thing to tell
        is_tape = "period" in self.roles
        if self.table == "loans" and not (is_tape or self.applications):
            tapes.refuse_tape(sheets, self.roles)
        attributes = self._attributes(sheets, kinds) if self.table in WITH_ATTRIBUTES else {}
        frames = [self._frame(sheet, attributes) for sheet in sheets]
        return tapes.first_rows(frames) if is_tape and frames else frames

    def uses(self, name: str) -> bool:
        """Whether an attribute may be a feature, or is needed whatever the settings' lists say."""
        settings = self.settings
        if name not in settings.ignore and name in (settings.features or [name]):
            return True
        # The series' columns may be exchange rates, and [default] reads its own.
        return self.table == "series" or _has([*self.numbers, *self.flags, *self.operands], name)

    def _attributes(self, sheets: list[Sheet], kinds: dict[str, Kind]) -> dict[str, Kind]:
        """Find each attribute's kind, under its name in the book, the settings or a file."""
        stored = {name.removeprefix(ATTRIBUTE): kind for name, kind in kinds.items()}
        chosen = [*(self.settings.features or []), *self.settings.ignore]
        found = [column.name for sheet in sheets for column in sheet.columns.values()]
        fixed = [*self.text, *self.times, *self.numbers, *self.flags]
        spellings = [*reversed(found), *fixed, *chosen, *self.named, *stored]
        spelling = {folded(name): name for name in spellings}
        if not self.applications:
            self._check_listed(sheets, [spelling[folded(name)] for name in [*found, *stored]])
        others = [n for role, names in self.roles.items() if role not in TWINS for n in names]
        barred = set(map(folded, [*others, *self.unread]))
        names = [spelling[key] for key in dict.fromkeys(map(folded, found)) if key not in barred]
        return {name: self._kind(name, sheets, stored) for name in names}

    def _check_listed(self, sheets: list[Sheet], known: list[str]) -> None:
        """Refuse unknown column names: a typo in `ignore` would let a column into the model."""
        missing = self.settings.missing
        lists = {
            "features": self.settings.features or [],
            "ignore": self.settings.ignore,
            "categorical": self.settings.categorical,
            "dates": self.settings.dates,
            "missing": list(missing) if isinstance(missing, dict) else [],
        }
        for key, names in lists.items():
            for name in names:
                exact = key in ("features", "ignore") and not _has(self.named, name)
                if sheets and not (name in known if exact else _has(known, name)):
                    raise InputError(
                        f"{sheets[0].label} has no column {name!r}, which [{self.table}] lists in "
                        f"`{key}`.{nearest(name, known)}"
                    )

    def _kind(self, name: str, sheets: list[Sheet], stored: dict[str, Kind]) -> Kind:
        if self.applications and name in stored:
            return stored[name]
        if _has([*self.numbers, *self.flags], name):
            return "number"
        if _has(self.text, name):
            return "text"
        if _has(self.times, name):
            return "time"
        if _has(self.named, name):
            return "number"
        return stored.get(name) or infer_kind([(s, s[name]) for s in sheets if name in s])

    def _frame(self, sheet: Sheet, attributes: dict[str, Kind]) -> pd.DataFrame:
        frame = pd.DataFrame(self._columns(sheet, attributes), copy=False)
        key = KEYS.get(self.table, ["id"])
        for name in self.roles.get("period", []):
            frame["period"], key = tapes.read_periods(sheet, name), ["id", "period"]
            sheet.refuse(name, frame["period"].isna(), "every row needs its period")
        left_out = self._settle(sheet, frame)
        frame.index = pd.Index(sheet.rows, name="row")
        if left_out is not None and left_out.any():
            frame = frame[~left_out.to_numpy()]
        if key[0] in self.roles:
            names = [name for role in key for name in self.roles.get(role, [])]
            frame = rules.without_repeats(sheet, frame, key, list(dict.fromkeys(names)))
        frame.attrs = {"file": sheet.label, "notes": sheet.notes}
        return frame

    def _columns(self, sheet: Sheet, attributes: dict[str, Kind]) -> dict[str, Any]:
        """Every column's values, or one refusal with a line for each column that has a fault."""
        columns: dict[str, Any] = {}
        twins = {folded(self.roles[role][0]): role for role in TWINS if role in self.roles}
        faults: list[str] = []
        for role, kind in ROLES[self.table].items():
            with _noting(faults):
                columns[role] = self._role(sheet, role, kind)
        for name, kind in attributes.items():
            if folded(name) in twins and kind == "number":
                columns[ATTRIBUTE + name] = copy(columns.get(twins[folded(name)]))
            elif name in sheet:
                with _noting(faults):
                    columns[ATTRIBUTE + name] = self._attribute(sheet, name, kind)
                    if kind == "time":
                        found, opened = columns[ATTRIBUTE + name], columns.get("opened")
                        columns[ATTRIBUTE + name] = in_its_century(sheet[name], found, opened)
        if faults:
            raise InputError("\n".join(dict.fromkeys(faults)))
        return columns

    def _role(self, sheet: Sheet, role: str, kind: Kind) -> pd.Series:
        names = self.roles.get(role)
        if role == "amount" and "credit" in self.roles:
            return rules.net_amounts(sheet, self.roles["credit"][0], self.roles["debit"][0])
        if not names:
            return pd.Series(index=pd.RangeIndex(len(sheet.rows)), dtype=DTYPES[kind])
        optional = (self.table == "links" and role in OPTIONAL_IN_LINKS) or (
            self.applications and role == "opened"
        )
        if role in IDS:
            marks = NO_VALUE if optional else []
            parts = [read_ids(sheet, name, marks) for name in names]
        else:
            parts = [pd.Series(self._values(sheet, role, kind, names[0]), dtype=DTYPES[kind])]
        if role in REQUIRED and not optional:
            what = {"opened": "opening date", "subject": "id"}.get(role, role)
            for name, part in zip(names, parts, strict=True):
                sheet.refuse(name, part.isna(), f"every row needs its {what}")
        return joined(parts)

    def _values(self, sheet: Sheet, role: str, kind: Kind, name: str) -> Any:
        settings = self.settings
        if isinstance(settings, Loans) and role == "outcome":
            return loans.read_outcomes(sheet, settings, name, self.other_evidence)
        if isinstance(settings, Loans) and role == "term":
            return loans.read_terms(sheet, name, settings.term_unit)
        if isinstance(settings, Transactions) and role == "counterparty":
            return rules.read_counterparties(sheet, settings)
        if role == "benchmark":
            return loans.read_benchmark(sheet, name, _has(self.text, name))
        if kind == "time":
            # What happened in a month is known when it ends; a loan sees nothing of its month.
            return read_times(sheet, sheet[name], period_end=role != "opened")
        if kind == "number":
            return read_numbers(sheet, sheet[name])
        texts = read_categories(sheet, sheet[name])
        return texts.str.upper() if role == "currency" else texts

    def _attribute(self, sheet: Sheet, name: str, kind: Kind) -> pd.Series | np.ndarray:
        """An attribute's values. In one that nothing uses, what cannot be read is missing."""
        column = sheet[name]
        while True:
            try:
                return self._parsed(sheet, column, name, kind)
            except CellError as error:
                if self.uses(name):
                    raise
                sheet.conventions.record(UNREADABLE, name)
                what = f"what cannot be read in {column.name}, which is no feature, is missing"
                sheet.note_rows(sheet.rows[error.rows], what)
                column = column.emptied(error.rows)

    def _parsed(
        self, sheet: Sheet, column: Column, name: str, kind: Kind
    ) -> pd.Series | np.ndarray:
        advice = f"; if the column holds categories, list {name!r} in `categorical`"
        if _has(self.flags, name):
            return read_flags(sheet, column, "")
        if kind == "number":
            return read_numbers(sheet, column, "" if _has(self.numbers, name) else advice)
        if kind == "time":
            return read_times(sheet, column, period_end=False, advice=advice)
        return read_categories(sheet, column)

    def _settle(self, sheet: Sheet, frame: pd.DataFrame) -> pd.Series | None:
        """Apply the table's own rules, and say which rows they leave out."""
        match settings := self.settings:
            case Loans():
                self._fill_loan_ids(sheet, frame)
                for name in self.roles.get("matures", []):
                    frame["term"] = loans.terms_until(sheet, name, frame["opened"], settings)
                loans.check_loans(sheet, frame, settings)
            case Transactions():
                rules.settle_transactions(sheet, frame, settings)
            case Overrides():
                rules.settle_overrides(sheet, frame, settings)
            case Payments():
                return rules.settle_payments(sheet, frame, settings)
            case Links():
                return rules.settle_links(sheet, frame, settings)
            case History():
                if self.days_past_due and ATTRIBUTE + self.days_past_due in frame:
                    rules.refuse_months_as_days(sheet, frame, self.days_past_due)
                return rules.settle_history(sheet, frame, settings)
        return None

    def _fill_loan_ids(self, sheet: Sheet, frame: pd.DataFrame) -> None:
        if "id" not in self.roles:
            prefix = f"{PurePath(sheet.label).name}:" if self.by_file else ""
            frame["id"] = loans.row_ids(len(frame), prefix)
        if "borrower" not in self.roles:
            frame["borrower"] = frame["id"]


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(str(error))


def _has(names: list[str] | tuple[str, ...], name: str) -> bool:
    return folded(name) in map(folded, names)


def roles_of(table: str, settings: Source) -> dict[str, list[str]]:
    """The user's columns for each role that a table's own settings fill."""
    keys = settings.model_dump(by_alias=True)
    keys["subject"] = keys.get("loan") or keys.get("party")
    return {
        role: listed(keys[role])
        for role in [*ROLES[table], "period", "matures", "direction", "credit", "debit"]
        if isinstance(keys.get(role), str | list)
    }
