"""Tables of a riskgraph.toml, written with their comments."""

import datetime
import json
from dataclasses import dataclass, field
from typing import Any

from riskgraph.intake.project import REPEATED


def comment(text: str) -> str:
    """One line of comment, whatever a file's or column's name brings into it."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


@dataclass
class DraftTable:
    """A table of the drafted settings. `sort` is its heading; if `off`, it is commented out."""

    sort: str
    purpose: str
    values: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    off: bool = False

    def set(self, key: str, value: Any, why: str = "") -> None:
        """Add a setting, unless it has no value."""
        if value:
            self.values[key] = value
            self.lines.append(_line(key, value, why))

    def leave_blank(self, key: str, why: str) -> None:
        """Add a list that the user must fill in, since `load` refuses it while it is empty."""
        self.lines.append(_line(key, [], why))

    def suggest(self, key: str, value: Any, why: str) -> None:
        """Add a setting as a comment, for the user to switch on."""
        self.lines.append(f"# {_line(key, value, why)}")

    def remark(self, text: str) -> None:
        self.lines.append(comment(text))

    def __str__(self) -> str:
        heading = f"[[{self.sort}]]" if self.sort in REPEATED else f"[{self.sort}]"
        lines = [f"# {line}" if self.off else line for line in [heading, *self.lines]]
        return "\n".join([comment(self.purpose), *lines]) if self.lines else ""


def _line(key: str, value: Any, why: str) -> str:
    return f"{key} = {_written(value)}" + (f"  {comment(why)}" if why else "")


def _written(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_written(key)} = {_written(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return str(value) if isinstance(value, datetime.date) else json.dumps(value, ensure_ascii=False)
